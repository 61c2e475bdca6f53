"""Following the Dockerfile with no container engine. `python tests/dockerfile.py ROOT` runs its steps in ROOT."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]


def instructions(root):
    """Give each instruction and its argument, with the image's own folders moved under `root`."""
    text = re.sub(r"\\\n|(?m:^#.*)", "", (CHECKOUT / "Dockerfile").read_text())
    text = re.sub(r"(?<=[ =])/(opt|data)\b", rf"{root}/\1", text)
    return [line.split(" ", 1) for line in text.splitlines() if line]


def build(root):
    """This machine's Python and pip settings stand in for FROM and ARG."""
    for instruction, argument in instructions(root):
        if instruction == "RUN":
            subprocess.run(argument, shell=True, check=True)
        elif instruction == "COPY":
            *sources, target = argument.split()
            Path(target).mkdir(parents=True, exist_ok=True)
            for source in map(CHECKOUT.joinpath, sources):
                if source.is_dir():
                    ignored = shutil.ignore_patterns("__pycache__", "*.egg-info")
                    shutil.copytree(source, target, ignore=ignored, dirs_exist_ok=True)
                else:
                    shutil.copy(source, target)


if __name__ == "__main__":
    build(Path(sys.argv[1]).resolve())
