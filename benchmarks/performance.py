"""Every figure of docs/performance.md about training. All parts together take about an hour on two cores.

Usage: python benchmarks/performance.py DATA [throughput] [stages] [growth] [memory] [accuracy] [ten-million]
"""

import sys
import tempfile
from pathlib import Path

import scale
import stages
import throughput

from nextstop import load_config, read_checkins

PARTS = "throughput", "stages", "growth", "memory", "accuracy", "ten-million"


def main(data: Path, parts: list[str], folder: Path) -> None:
    if "throughput" in parts:
        throughput.measure(read_checkins(data))
    if "stages" in parts:
        stages.measure(read_checkins(data)[:100_000], load_config())
        stages.measure(read_checkins(scale.synthetic(folder, 1_000_000)), load_config("large"))
    if "growth" in parts:
        scale.growth(folder)
    if "memory" in parts:
        scale.memory(folder)
    if "accuracy" in parts or "ten-million" in parts:
        city = scale.accuracy(folder, data)
    if "ten-million" in parts:
        huge = scale.ten_million(folder)
        scale.recommending({city: read_checkins(data), huge: read_checkins(scale.synthetic(folder, 10_000_000))})


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), sys.argv[2:] or list(PARTS), Path(scratch))
