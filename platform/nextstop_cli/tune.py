"""`nextstop tune`: a study of settings."""

import sys
from typing import Annotated, Any

import typer

from nextstop.files.result_folders import JOURNAL, check_study_folder
from nextstop_cli import display, options, reading

_STUDY = (
    "hyperparameters, sampling, reward-weights, ablations, robustness, geo-neighbours, geo-region-width, "
    "feedback, or a YAML file of your own."
)
_OWN = "the study's"


def tune(
    study: Annotated[str, typer.Argument(metavar="STUDY", help=_STUDY, show_default=False)],
    data: reading.Data,
    out: options.Out,
    samples: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="How many variants to try.", show_default=_OWN)
    ] = None,
    protocol: Annotated[
        str | None,
        typer.Option(metavar="stream|paper", help="All the check-ins, or the first 15,000.", show_default=_OWN),
    ] = None,
    parallel: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="At most this many trials at once.", show_default=_OWN)
    ] = None,
    gpus_per_trial: Annotated[
        float, typer.Option(metavar="N", help="A GPU, or a share of one, for each trial's learner.")
    ] = 0,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the study in DIR.")] = False,
    word_vectors: options.WordVectors = None,
    address: options.Address = None,
    force: options.Force = False,
    *,
    settings: options.SettingsOptions,
    reader: reading.Reader,
) -> None:
    """Try many settings, pick the best on a validation slice, and score it on the held-out part."""
    check_study_folder(out, resume, force)

    from nextstop.tuning.study import load_study

    extent: dict[str, Any] = {"samples": samples, "protocol": protocol, "parallel": parallel}
    chosen = load_study(study, settings.preset, settings.config_file, settings.singles(), **extent)
    if samples and chosen.samples < samples:
        _tell(f"Note: this study has only {chosen.samples} variants.")
    checkins = reader.read(data, chosen.base.privacy)

    import nextstop_rllib

    try:
        outcome = nextstop_rllib.tune(
            chosen,
            checkins,
            out,
            word_vectors=word_vectors,
            address=address,
            gpus_per_trial=gpus_per_trial,
            resume=resume,
            force=force,
            announce=_tell,
        )
    except KeyboardInterrupt:
        if (out / JOURNAL).exists():
            _tell("Interrupted. To go on, run the same command with --resume.")
        raise
    display.show_study(outcome)
    print(f"The winner's settings are in {out / 'best.yaml'}. The report is {out / 'report.html'}.")


def _tell(news: str) -> None:
    print(display.printable(news), file=sys.stderr)
