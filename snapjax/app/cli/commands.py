"""What each command does with its options, and what it prints. Each imports only what it needs."""

import json
import logging
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

import snapjax
from snapjax.errors import SnapjaxError
from snapjax.io import ClassTable, ReadOptions, atomic_write, find_scans, write_places
from snapjax.jobs import ledger
from snapjax.labelling.head import Head
from snapjax.progress import Progress
from snapjax.survey import Rules, Survey
from snapjax.survey.adding import place_beside
from snapjax.survey.clicks import label_files
from snapjax.survey.scans import PIECE_POINTS
from snapjax.survey.several import surveys_of

log = logging.getLogger(__name__)


def demo(given: Namespace, progress: Progress) -> None:
    from snapjax.app.demo import run

    print(run(given.folder, progress))


def info(given: Namespace, progress: Progress) -> None:
    logging.getLogger("snapjax").setLevel(logging.WARNING)  # the notes would repeat the result
    paths, failures = find_scans(given.scans), {}
    for path in paths:
        try:
            print(snapjax.info(path, _options(given), progress=progress).describe())
        except SnapjaxError as error:
            failures[str(path)] = str(error)
    _name_failures(failures, len(paths))


def learn(given: Namespace, progress: Progress) -> None:
    surveys = surveys_of(given.scans, _options(given), piece_points=_piece_points(given), skip_bad=True)
    options = {name: getattr(given, name) for name in ("preset", "start", "weights")}
    snapjax.learn(surveys, given.model, **options, progress=progress, **given.settings)
    print(f"Saved the model in {given.model}.")
    failures = {name: message for survey in surveys for name, message in survey.failures.items()}
    _name_failures(failures, sum(len(survey.paths) for survey in surveys))


def fit(given: Namespace, progress: Progress) -> None:
    from snapjax.store import folder as model_folder

    model = snapjax.load(given.model)
    model_folder.check_head_writable(given.model, label_files(given.labels, given.classes))
    with _survey(given) as survey:
        options = {name: getattr(given, name) for name in ("classes", "afresh", "vegetation_heights")}
        model.fit(survey, given.labels, **options, progress=progress).save(given.model)
        print(f"{_describe_fit(model)}\nSaved the head in {given.model}.")


def classify(given: Namespace, progress: Progress) -> None:
    rules = _rules(given)
    if given.channels and (given.model or not given.labels):
        raise SnapjaxError("--channels is for learning, with --labels and no --model. A model reads its own by itself")
    with _survey(given) as survey:
        if given.report:
            if given.out.suffix.lower() == ".labels":
                raise SnapjaxError(f"{given.out}: has no positions, and --report needs them")
            _check_out(given, given.report, survey)
        if given.model and given.model.resolve() in (given.out.resolve(), given.out.resolve().parent):
            raise SnapjaxError(f"{given.out}: is in the model's folder, which `classify` only reads")
        names = (
            "model",
            "labels",
            "classes",
            "afresh",
            "find",
            "vegetation_heights",
            "weights",
            "overwrite",
            "scheduler",
        )
        options = {name: getattr(given, name) for name in names}
        options["height_above_ground"] = given.height_above_ground
        outcome = snapjax.classify(
            survey, given.out, rules=rules, preset=given.preset, progress=progress, **options, **given.settings
        )
        if given.labels and outcome.written:
            print(_describe_fit(outcome.model))
            if given.model:
                print(f"The labels were fitted for this run alone; {given.model} is unchanged.")
        print(outcome.describe())
        if given.report and (outputs := sorted(outcome.written + outcome.current)):
            from snapjax.app.reporting import report_on

            # Outputs name their own columns.
            classified = Survey(outputs, ReadOptions(given.units, given.z_units, up=given.up))
            _write_report(
                given,
                partial(report_on, classified, model=outcome.model, scans=survey.paths, kept=outcome.describe_kept()),
            )
        survey.failures |= outcome.failures


def terrain(given: Namespace, progress: Progress) -> None:
    with _survey(given) as survey:
        if given.report:
            _check_out(given, given.report, survey)
        options = {name: getattr(given, name) for name in ("cell", "kind", "weights", "overwrite")}
        made = snapjax.terrain(survey, given.out, progress=progress, **options)
        print(made.describe())
        if given.report:
            from snapjax.app.reporting import report_on_terrain

            _write_report(given, partial(report_on_terrain, made, survey))


def suggest(given: Namespace, progress: Progress) -> None:
    model = snapjax.load(given.model)
    with _survey(given) as survey:
        _check_out(given, given.out, survey)
        clicks = given.labels and place_beside(
            survey.read(progress), given.labels, given.classes, model.earlier_labels, to_fit=False
        )
        places = model.suggest(survey, given.count, clicks, progress=progress)
        ledger.write_recorded(given.out, lambda path: write_places(path, places), given.overwrite)
        if clicks and clicks.can_fit:
            print(f"The labels were fitted for this run alone; {given.model} is unchanged.")
        print(f"Wrote {len(places)} places to {given.out}. Fill in their class and add the file to --labels.")


def label(given: Namespace, progress: Progress) -> None:
    from snapjax.app.page import Job, default_labels, default_out, serve

    def on_open(address: str) -> None:
        print(f"Label at {address}\nEach label is stored at once, with {labels}. Ctrl+C stops.", flush=True)

    with _survey(given) as survey:
        labels = given.labels or default_labels(given.scans[0], survey.is_folder)
        out = given.out or default_out(given.scans[0], labels, survey.is_folder)
        options = {name: getattr(given, name) for name in ("classes", "overwrite", "preset", "settings", "device")}
        job = Job(survey, given.model, labels, out, rules=_rules(given), **options)
        serve(job, port=given.port, open_browser=not given.no_browser, on_open=on_open, progress=progress)


def embed(given: Namespace, progress: Progress) -> None:
    model = snapjax.load(given.model)
    with _survey(given) as survey:
        _check_out(given, given.out, survey)
        found = model.embed(survey, progress=progress)
        scans = {"scans": [tile.name for tile in survey.tiles], "counts": [tile.count for tile in survey.tiles]}
        with atomic_write(given.out, ledger.recorder(given.out, given.overwrite)) as file:
            np.savez(file, allow_pickle=False, **found._asdict(), **scans)  # type: ignore[arg-type]
        print(f"Wrote {found.features.shape[1]} features at each of {len(found.anchors):,} anchors to {given.out}.")


def evaluate(given: Namespace, progress: Progress) -> None:
    survey, model = Survey(given.scans, _options(given)), given.model and snapjax.load(given.model)
    if given.report:
        _check_out(given, given.report, survey)
    scores = snapjax.evaluate(survey, given.truth, classes=given.classes, predicted_only=bool(model), progress=progress)
    print(json.dumps(scores.summary()) if given.json else scores.describe())
    if given.report:
        from snapjax.app.reporting import report_on

        _write_report(given, partial(report_on, survey, truth=given.truth, table=scores.table, model=model))


def _rules(given: Namespace) -> Rules:
    return Rules([code for codes in given.keep_classes for code in codes], given.reclassify_all, given.min_confidence)


def _options(given: Namespace) -> ReadOptions:
    channels = [name.strip() for word in getattr(given, "channels", ()) for name in word.split(",") if name.strip()]
    return ReadOptions(given.units, given.z_units, given.columns, given.up, tuple(channels))


def _piece_points(given: Namespace) -> int:
    return PIECE_POINTS if given.piece_points is None else given.piece_points


@contextmanager
def _survey(given: Namespace) -> Iterator[Survey]:
    """Bad tiles do not end the work, but once it is done they fail the command."""
    survey = Survey(given.scans, _options(given), piece_points=_piece_points(given), skip_bad=True)
    yield survey
    _name_failures(survey.failures, len(survey.paths))


def _name_failures(failures: dict[str, str], scans: int) -> None:
    if failures:
        heading = [f"{len(failures)} of {scans} scans failed:"] if scans > 1 else []
        raise SnapjaxError("\n  ".join([*heading, *failures.values()]))


def _check_out(given: Namespace, path: Path, survey: Survey) -> None:
    labels = label_files(getattr(given, "labels", None), getattr(given, "classes", None))
    in_model = list(given.model.glob("*")) if getattr(given, "model", None) else []
    ledger.check_replaceable(path, [*survey.paths, *labels, *in_model], given.overwrite)


def _write_report(given: Namespace, write: "partial[None]") -> None:
    ledger.write_recorded(given.report, write, given.overwrite)
    log.info("Wrote the report %s.", given.report)


def _describe_fit(model: "snapjax.Model") -> str:
    head, clicks = model.fitted()
    assert isinstance(head, Head)
    table = ClassTable({code: clicks.table.name(code) for code in head.codes.tolist()})
    fitted = f"Fitted on {len(clicks.codes):,} labelled points. Classes: {table.describe()}."
    return f"{fitted}\n{head.quality.describe()}"
