"""This checkout beside an earlier release: `train` from start to report, and answers in process.

Usage: python benchmarks/release.py CHECKOUT DATA..., where `git worktree add CHECKOUT COMMIT` has made the first.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# It runs under each version, and prints the milliseconds of a request for each way of asking that the version has.
ASKING = """
import json, sys, time, torch, nextstop
torch.set_num_threads(1)
model, latest = nextstop.Recommender.load(sys.argv[1]), list(nextstop.read_checkins(sys.argv[2])[-2048:])
requests = [{"user_id": each.user_id, "at": latest[-1].time_s + 3600} for each in latest]
ways = {"recommend": lambda: [model.recommend(**each) for each in requests]}
if hasattr(model, "recommend_many"):
    ways["recommend_many"] = lambda: [model.recommend_many(requests[at : at + 256]) for at in range(0, 2048, 256)]
    ways["suggest"] = lambda: [model.recommend(**each, suggest=True) for each in requests]
def ms(way):
    start = time.perf_counter()
    way()
    return 1000 * (time.perf_counter() - start) / len(requests)
print(json.dumps({name: min(ms(way), ms(way)) for name, way in ways.items()}))
"""


def measure(checkout: Path, data: str, run: Path) -> dict[str, float]:
    def python(*arguments: object) -> str:
        path = os.pathsep.join(str(checkout.resolve() / root) for root in ("platform", "rllib_ext", "serve"))
        command, environment = [sys.executable, *map(str, arguments)], os.environ | {"PYTHONPATH": path}
        return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout

    if not run.with_name("demo").exists():
        python("-m", "nextstop_cli", "demo", "--out", run.with_name("demo"))  # which compiles the kernels
    start = time.perf_counter()
    python("-m", "nextstop_cli", "train", data, "--out", run, "--force")
    figures = {"train": time.perf_counter() - start} | json.loads(python("-c", ASKING, run, data))
    return figures | {"acc@1": json.loads((run / "metrics.json").read_bytes())["methods"]["nextstop"]["acc@1"]}


def main(release: str, *files: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for data in files:
            theirs = measure(Path(release), data, Path(scratch, "release", "run"))
            ours = measure(Path(__file__).parents[1], data, Path(scratch, "now", "run"))
            print(data)
            for name, value in ours.items():
                before = theirs.get(name, theirs["recommend"])
                print(f"  {name}: {value:.4g} against {before:.4g}, a ratio of {value / before:.2f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
