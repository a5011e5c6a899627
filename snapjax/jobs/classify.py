"""From scans to classified files: the `classify` command."""

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from snapjax.errors import SnapjaxError
from snapjax.io import ClassTable
from snapjax.jobs import cluster, ledger
from snapjax.jobs.blocks import BlockJob, Written
from snapjax.jobs.outputs import Outputs
from snapjax.labelling.layers import check_heights, check_layers
from snapjax.learning import choose_network, choose_settings, learn_beside
from snapjax.model import Model, load, pretrained_model
from snapjax.progress import Progress, silent
from snapjax.store.weights import Weights
from snapjax.survey import AnyLabels, Rules, Scans, Survey
from snapjax.survey.adding import place_beside
from snapjax.survey.chunks import plan_blocks
from snapjax.survey.clicks import label_files
from snapjax.survey.tiles import array_digest


@dataclass
class Outcome:
    model: Model
    table: ClassTable
    model_folder: Path | None = None
    """Where the model was saved, if none was given."""
    written: list[Path] = field(default_factory=list)
    current: list[Path] = field(default_factory=list)
    """Outputs that an earlier run had made from the same inputs."""
    failures: dict[str, str] = field(default_factory=dict)
    """The message for each tile that has no new output."""
    counts: Counter[int] = field(default_factory=Counter)
    """The points of each class in the written files."""
    kept: Counter[int] = field(default_factory=Counter)
    """Of those, the points that kept the class that they had."""
    doubtful: int = 0
    """The points that are likelier wrong than right, by their confidence."""

    def describe_kept(self) -> str:
        return ", ".join(f"{self.table.name(code)} ({count:,} points)" for code, count in sorted(self.kept.items()))

    def describe(self) -> str:
        titles = {code: f"{code:>5} {self.table.name(code)}" for code in sorted(self.counts)}
        width, lines = max(map(len, titles.values()), default=0), []
        for code, title in titles.items():
            kept = f"  ({self.kept[code]:,} kept from the input)" if self.kept[code] else ""
            lines.append(f"{title:<{width}} {self.counts[code]:>13,}{kept}")
        if self.doubtful > 0.005 * self.counts.total():
            lines.append(f"{self.doubtful / self.counts.total():.0%} of the points have a confidence under 0.5.")
        if self.written:
            files = (
                self.written[0] if len(self.written) == 1 else f"{len(self.written)} files in {self.written[0].parent}"
            )
            lines.append(f"Wrote {self.counts.total():,} points to {files}.")
        if self.current:
            lines.append(f"Left as they were, being up to date: {len(self.current)} of the files.")
        if self.model_folder:
            lines.append(f"The fitted model is in {self.model_folder}.")
        return "\n".join(lines)


def classify(
    scans: Scans,
    out: str | Path,
    *,
    model: Model | str | Path | None = None,
    labels: AnyLabels | None = None,
    classes: ClassTable | str | Path | None = None,
    afresh: bool = False,
    find: Sequence[str] | str = (),
    vegetation_heights: Sequence[float] | None = None,
    weights: Weights = None,
    rules: Rules | None = None,
    height_above_ground: bool = False,
    overwrite: bool = False,
    scheduler: str | None = None,
    preset: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Outcome:
    """Write each scan with a class and a confidence for every point: to the file `out`, or for several, into it.

    Args:
        model: A model or its folder. Without one, a model is learned with `preset` and `settings`, fitted on `labels`
            and saved beside `out`.
        labels: As for `Model.fit`, with `classes` and `afresh`. They are added to a `model`'s for this run alone.
        find: With neither `model` nor `labels`, the pretrained network gives the standard classes, and these too.
        vegetation_heights: Where low and medium vegetation end, in metres.
        weights: Pretrained weights of your own.
        rules: Which points keep the class that they have.
        height_above_ground: Also write PDAL's `HeightAboveGround`, in the scan's vertical unit.
        overwrite: Also replace files that snapjax did not write, or that were edited since.
        scheduler: The address of a dask cluster to spread the tiles over.

    Returns:
        What was written, and the fitted model. A bad tile goes to `failures` and ends nothing.
    """
    if classes is not None and labels is None:
        raise SnapjaxError("--classes gives the codes for the names in --labels. A fitted model has its own table")
    if afresh and labels is None:
        raise SnapjaxError("--afresh drops a model's labels for new ones, so it needs --labels")
    is_unaided = model is None and labels is None
    if find and not is_unaided:
        raise SnapjaxError("--find is for a run with no labels and no model. Otherwise, click a point of that class")
    if is_unaided and (preset or settings):
        raise SnapjaxError("A preset and its settings are for learning, which needs --labels")
    model = None if model is None else _given_model(model, labels, bool(preset or settings or weights))
    chosen, rules, folder = choose_settings(preset, settings), rules or Rules(), None
    survey = scans if isinstance(scans, Survey) else Survey(scans, skip_bad=True)
    if scheduler:
        survey.use_absolute_paths()
        out = Path(out).absolute()
    outputs = Outputs(survey, Path(out), label_files(labels, classes), overwrite)
    if height_above_ground and Path(out).suffix.lower() == ".labels":
        raise SnapjaxError(f"{out}: holds only classes, so it cannot take the height above ground")
    if is_unaided:
        options: dict[str, Any] = {"find": find, "vegetation_heights": vegetation_heights, "weights": weights}
        model = pretrained_model(survey, progress=progress, **options)
    survey = model.accept(survey, progress) if model else survey.read(progress)
    earlier = model.earlier_labels if model and not afresh else None
    clicks = model.fitted()[1] if model and labels is None else place_beside(survey, labels, classes, earlier)  # type: ignore[arg-type]
    taught = sorted({*clicks.names, *(earlier.names if earlier else ())})
    outputs.check_classes(survey.tiles, clicks.table, taught or list(clicks.table.names), rules)
    heights = None if vegetation_heights is None or is_unaided else check_heights(vegetation_heights)
    if heights:
        check_layers(taught)
    if heights and model and labels is None:
        model = replace(model, head=model.head.with_heights(heights))  # type: ignore[union-attr]

    with cluster.connect(scheduler) if scheduler else nullcontext() as spread:
        if model is None:
            model, folder = learn_beside(survey, Path(out), chosen, choose_network(chosen, weights), progress)
        # A refitted head is not part of the recipe: it shifts a little with any tile, and would make them all stale.
        head = array_digest(*model.fitted()[0].arrays().values()) if labels is None else None
        taught_by = clicks.digest, earlier and earlier.digest, clicks.names, heights
        recipe = [model.digest, head, taught_by, rules.key, asdict(survey.options), height_above_ground]
        current, recipes = outputs.sort_out(survey, model.margin.far, recipe)
        is_fitted = (
            folder and model.clicks and (model.clicks.digest, model.clicks.table) == (clicks.digest, clicks.table)
        )
        if labels is not None and (recipes or not is_fitted):
            model = replace(model) if earlier else model.unfitted()
            model.fit(survey, clicks, vegetation_heights=heights, progress=progress)
            if folder:
                model.save(folder)
        todo = [block for block in plan_blocks(survey, model.margin) if recipes.keys() & set(block.tiles)]
        done = dict(BlockJob(model, survey, todo, rules, outputs, recipes, height_above_ground).run(spread, progress))

    outcome = Outcome(model, clicks.table, folder, current=current, failures=survey.failures | outputs.refused)
    for name, result in sorted(done.items()):
        if isinstance(result, Written):
            outcome.written.append(result.path)
            outcome.counts += result.counts
            outcome.kept += result.kept
            outcome.doubtful += result.doubtful
        elif survey.is_folder:
            outcome.failures[name] = result
        else:
            raise SnapjaxError(result)
    ledger.write_recorded(outputs.table, clicks.table.write, overwrite)
    return outcome


def _given_model(model: Model | str | Path, labels: AnyLabels | None, has_settings: bool) -> Model:
    if has_settings:
        raise SnapjaxError("A preset, its settings and weights are for learning, and a model that is given has its own")
    loaded = model if isinstance(model, Model) else load(model)
    if labels is None and loaded.head is None:
        name = "The model" if loaded is model else f"{model}:"
        raise SnapjaxError(f"{name} has no classes yet. Give --labels, or run `snapjax fit` first")
    return loaded
