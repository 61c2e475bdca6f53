"""Training with more and more runners, on a million synthetic check-ins. It needs a core for each, and three more.

Usage: python benchmarks/runners.py 1 4 8 12
"""

import sys
import tempfile
import time
from pathlib import Path

import scale

import nextstop
import nextstop_rllib


def main(*counts: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        stream = nextstop.read_checkins(scale.synthetic(Path(scratch), 1_000_000))
        for runners in map(int, counts):
            times_s, start = dict[int, float](), time.perf_counter()
            metrics = nextstop_rllib.train(
                stream,
                Path(scratch, "run"),
                nextstop.load_config(settings={"runners": runners}),
                force=True,
                progress=lambda at, times_s=times_s: times_s.update({at: time.perf_counter()}),
            )
            first, last = min(at for at in times_s if at), max(times_s)
            print(
                f"{runners} runners: {(last - first) / (times_s[last] - times_s[first]):,.0f} check-ins a second, "
                f"{time.perf_counter() - start:.0f} s in all, acc@1 {metrics['methods']['nextstop']['acc@1']}",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
