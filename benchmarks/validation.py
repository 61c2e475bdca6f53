"""Compare settings on the validation slice: the last fifth of the check-ins before the held-out part.

Usage: python benchmarks/validation.py DATA SEEDS [VARIANT...], as in `... 3 "" representation.enabled=false`.
A variant is settings separated by spaces. The held-out part is cut off before anything is learned.
"""

import statistics
import sys
import time

import nextstop
from nextstop.config import parse_settings
from nextstop.evaluation import StreamProtocol, first_held_out
from nextstop.learning import Agent
from nextstop.numerics.determinism import one_thread


def validate(checkins: nextstop.Checkins, config: nextstop.Config) -> dict[str, float | None]:
    known = checkins[: first_held_out(len(checkins), config.holdout)]
    scored_from = first_held_out(len(known), config.holdout)
    started = time.process_time()
    with one_thread(), StreamProtocol(known, scored_from, config.preset, {}) as scores:
        for block, experience in Agent.untrained(config).run(known, scored_from):
            scores.add(block, experience)
    return scores.metrics()["methods"][config.preset] | {"cpu_seconds": time.process_time() - started}


def main(data: str, seeds: str, *variants: str) -> None:
    checkins = nextstop.read_checkins(data)
    for variant in variants or [""]:
        settings = parse_settings(variant.split())
        runs = [validate(checkins, nextstop.load_config(settings=settings | {"seed": n})) for n in range(int(seeds))]
        print(variant or "default", flush=True)
        for metric in (
            "acc@1",
            "acc@10",
            "mrr@20",
            "candidate_recall",
            "new_only_acc@10",
            "calibration_gap",
            "cpu_seconds",
        ):
            values = [run[metric] for run in runs]
            print(f"  {metric}: {statistics.mean(values):.4f} ({min(values):.4f} to {max(values):.4f})", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
