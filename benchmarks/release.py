"""This checkout beside an earlier release. Each part runs under one version and then the other, and gives ratios.

Usage: python benchmarks/release.py CHECKOUT DATA [PART...], where `git worktree add CHECKOUT COMMIT` has made the
first. The parts are train, asking, serving, throughput, cap, reading and ten-million. `serving` needs wrk.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import measuring
import scale

HERE = Path(__file__).parent


class Version:
    def __init__(self, checkout: Path, data: str, folder: Path) -> None:
        roots = os.pathsep.join(str(checkout.resolve() / root) for root in ("platform", "rllib_ext", "serve"))
        self._checkout, self._data, self._folder, self._environment = checkout, data, folder, {"PYTHONPATH": roots}
        self._python("-m", "nextstop_cli", "demo", "--out", folder / "demo")  # which compiles the kernels

    def train(self) -> dict[str, float]:
        start = time.perf_counter()
        self._python("-m", "nextstop_cli", "train", self._data, "--out", self._folder / "run", "--force")
        seconds, metrics = time.perf_counter() - start, json.loads((self._folder / "run/metrics.json").read_bytes())
        return {"train, seconds": seconds, "acc@1": metrics["methods"]["nextstop"]["acc@1"]}

    def asking(self) -> dict[str, float]:
        return self._script("asking.py", self._run(), self._data)

    def serving(self) -> dict[str, float]:
        return self._script("serving.py", self._run(), self._data)

    def throughput(self) -> dict[str, float]:
        return self._script("throughput.py", self._data)

    def cap(self) -> dict[str, float]:
        if self._checkout == HERE.parent:
            return self._script("runner_cap.py", scale.synthetic(self._folder.parent, 1_000_000))
        # The release projects its own cap, from the time of each stage.
        code = f"import nextstop as n, stages; stages.measure(n.read_checkins({self._data!r})[:100_000], n.Config())"
        said = self._python("-c", f"import sys; sys.path.append({str(self._checkout / 'benchmarks')!r}); {code}")
        return {
            "check-ins a second, with any number of runners": float(
                re.findall(r"learner ([\d,]+)\.$", said)[-1].replace(",", "")
            )
        }

    def reading(self) -> dict[str, float]:
        file = self._folder.parent / "10000000.csv"
        return self._script("reading.py", file) or self._script("reading.py", file)  # the first call may make it

    def ten_million(self) -> dict[str, float]:
        data, out = scale.synthetic(self._folder.parent, 10_000_000), self._folder / "huge"
        samples = measuring.train(data, "--preset", "large", "--out", out, environment=self._environment)
        return {"ten million, minutes": samples[-1].seconds / 60, "ten million, GB": measuring.peak_gb(samples)}

    def _run(self) -> Path:
        if not (self._folder / "run").exists():
            self.train()
        return self._folder / "run"

    def _script(self, name: str, *arguments: object) -> dict[str, float]:
        return json.loads(self._python(HERE / name, *arguments).splitlines()[-1])

    def _python(self, *arguments: object) -> str:
        command = [sys.executable, *map(str, arguments)]
        return subprocess.check_output(command, env=os.environ | self._environment, text=True)


def main(release: str, data: str, *parts: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        versions = [
            Version(path, data, Path(scratch, name)) for name, path in (("old", Path(release)), ("new", HERE.parent))
        ]
        for part in parts or ("train", "asking", "serving", "throughput", "cap", "reading", "ten-million"):
            theirs, ours = (getattr(version, part.replace("-", "_"))() for version in versions)
            for name, value in ours.items():
                before = theirs.get(name, next(iter(theirs.values())))  # what is new goes by the part's first figure
                beside = "" if name.startswith("times") else f" against {before:.5g}, a ratio of {value / before:.2f}"
                print(f"{name}: {value:.5g}{beside}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
