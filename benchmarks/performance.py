"""How training with the preset `large` grows with the stream, and what that preset costs in accuracy.

Usage: python benchmarks/performance.py DATA [growth] [memory] [accuracy] [ten-million]
"""

import sys
import tempfile
from pathlib import Path

import scale

from nextstop import read_checkins

PARTS = "growth", "memory", "accuracy", "ten-million"


def main(data: Path, parts: list[str], folder: Path) -> None:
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
