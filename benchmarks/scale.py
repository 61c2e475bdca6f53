"""How training with the preset `large` grows with the stream, and what that preset costs in accuracy.

Usage: python benchmarks/scale.py DATA [growth] [memory] [accuracy] [ten-million]
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import measuring

from nextstop import Checkins, Recommender, read_checkins

PARTS = "growth", "memory", "accuracy", "ten-million"
_ASKED = 500  # users, in each round


def synthetic(folder: Path, checkins: int, users: int | None = None, places: int | None = None) -> Path:
    """By default with 50 check-ins for a user and 20 for a place. Another process makes it, and takes the memory."""
    sizes = [str(size) for size in (checkins, users or checkins // 50, places or checkins // 20)]
    if not (path := folder / f"{'-'.join(sizes)}.parquet").exists():
        subprocess.run([sys.executable, Path(__file__).with_name("globe.py"), *sizes, path], check=True)
    return path


def growth(folder: Path) -> None:
    """Start-up would flatter the longer stream, so the time between the first tenth and the last is given too."""
    times = []
    for count in 150_000, 1_500_000:
        samples = measuring.train(synthetic(folder, count), "--preset", "large", "--out", folder / "growth", "--force")
        times.append((samples[-1].seconds / count, measuring.seconds_between(samples, 0.1, 1) / (0.9 * count)))
        print(f"{count:,} check-ins: {1e6 * times[-1][0]:.0f} us each in all, {1e6 * times[-1][1]:.0f} us under way")
    print("Ratios: " + " and ".join(f"{long / short:.2f}" for short, long in zip(*times, strict=True)))


def memory(folder: Path) -> None:
    """The windows of nearly all of the 500 users are full after 400,000 check-ins, as is the replay memory."""
    data = synthetic(folder, 1_200_000, users=500, places=2_000)
    samples = measuring.train(data, "--preset", "large", "--holdout", 0, "--out", folder / "memory", "--force")
    by_tenth = [[each.gb for each in samples if int(10 * each.share_done) == tenth] for tenth in range(10)]
    print("GB in each tenth of 1,200,000 check-ins:", *(f"{statistics.median(each):.2f}" for each in by_tenth))


def ten_million(folder: Path) -> Path:
    samples = measuring.train(synthetic(folder, 10_000_000), "--preset", "large", "--out", folder / "huge", "--force")
    print(f"Ten million check-ins: {samples[-1].seconds / 60:.1f} minutes, {measuring.peak_gb(samples):.1f} GB")
    tenths = [measuring.seconds_between(samples, tenth / 10, (tenth + 1) / 10) for tenth in range(10)]
    print("Seconds for each tenth:", *(f"{seconds:.0f}" for seconds in tenths))
    return folder / "huge"


def accuracy(folder: Path, data: Path) -> Path:
    """What the preset costs on real check-ins. Returns the default preset's run."""
    for preset in "large", "nextstop":
        samples = measuring.train(data, "--preset", preset, "--holdout", 0.2, "--out", folder / preset, "--force")
        scores = json.loads((folder / preset / "metrics.json").read_bytes())["methods"][preset]
        shown = ", ".join(f"{name} {scores[name]:.3f}" for name in ("acc@1", "acc@10", "mrr@20", "new_only_acc@10"))
        print(f"{preset}: {shown}; {samples[-1].seconds:.0f} s, {measuring.peak_gb(samples):.1f} GB")
    return folder / "nextstop"


def recommending(runs: dict[Path, Checkins]) -> None:
    """Each run is asked about the users of its last check-ins, the runs taking turns."""
    models, seconds = {run: Recommender.load(run) for run in runs}, {run: [] for run in runs}
    for turn in range(1, 6):
        for run, stream in runs.items():
            for checkin in stream[len(stream) - turn * _ASKED :][:_ASKED]:
                start = time.perf_counter()
                models[run].recommend(checkin.user_id, at=checkin.time_s + 86_400)
                seconds[run].append(time.perf_counter() - start)
    first = statistics.median(next(iter(seconds.values())))
    for run, times in seconds.items():
        median, slow = statistics.median(times), statistics.quantiles(times, n=100)[-1]
        print(
            f"recommend on {run.name}: p50 {1e3 * median:.2f} ms ({median / first:.2f} times), p99 {1e3 * slow:.2f} ms"
        )


def main(data: Path, parts: list[str], folder: Path) -> None:
    if "growth" in parts:
        growth(folder)
    if "memory" in parts:
        memory(folder)
    if "accuracy" in parts or "ten-million" in parts:
        city = accuracy(folder, data)
    if "ten-million" in parts:
        huge = ten_million(folder)
        recommending({city: read_checkins(data), huge: read_checkins(synthetic(folder, 10_000_000))})


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), sys.argv[2:] or list(PARTS), Path(scratch))
