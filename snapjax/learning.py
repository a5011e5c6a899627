"""Learning features from scans that have no labels."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, fields, replace
from itertools import count
from pathlib import Path
from typing import Any

from snapjax.devices import platform
from snapjax.errors import SnapjaxError
from snapjax.geometry.channels import on_one_scale
from snapjax.geometry.grid import Grid
from snapjax.geometry.pyramid import Pyramid
from snapjax.methods import PRESETS, method_for
from snapjax.methods.base import Training
from snapjax.methods.extractor import Extractor
from snapjax.model import Model, Perceived, load, load_unfitted, perceive
from snapjax.points import Chunk, further_channels
from snapjax.pretrained.network import Network
from snapjax.progress import Progress, silent
from snapjax.store import folder as model_folder
from snapjax.store.contents import describe_encoder, hash_with
from snapjax.store.weights import Weights, load_network
from snapjax.survey import Scans, Survey
from snapjax.survey.several import samples_of, surveys_of

log = logging.getLogger(__name__)


def learn(
    scans: Scans | Sequence[Scans],
    folder: str | Path | None = None,
    *,
    preset: str | None = None,
    start: Model | str | Path | None = None,
    channels: Sequence[str] | str = (),
    encoder: Any = None,
    objective: Callable[..., Any] | None = None,
    weights: Weights = None,
    progress: Progress = silent,
    **settings: Any,
) -> Model:
    """Learn features from the scans alone.

    Args:
        scans: A file, a folder of tiles, positions (points, 3) in metres, `Points`, a `Survey`, or a list of any of
            them. They may be of different places, CRSs and units.
        folder: Where to save the model. A run that was stopped there carries on from its last checkpoint.
        preset: "scene", the default, or "paper".
        start: A model to fine-tune, whose preset, settings and voxel sizes are kept.
        channels: Further attributes of the files to learn from, such as "nir". The model reads them from then on.
        encoder: Your own Flax module.
        objective: Your own loss for the `scene` preset, as a function of a `snapjax.methods.scene.objectives.Step`.
        settings: Fields of the preset, such as `seed` and `steps`.

    Returns:
        A model with no classes yet.

    >>> from snapjax.datasets.street import simulated_street
    >>> street = simulated_street(6000)
    >>> xyz, clicked = street.points.xyz, street.clicks(per_class=5)
    >>> model = learn(xyz, steps=0).fit(xyz, (xyz[clicked], street.classes[clicked]))
    >>> model.predict(xyz).classes.shape
    (6000,)
    """
    from snapjax.training.sharding import on_first_host

    base = start if start is None or isinstance(start, Model) else load(start, encoder=encoder)
    own = base.extractor if base else None
    if base and not own:
        raise SnapjaxError("The model to start from has learned nothing from a scan, so there is nothing to fine-tune")
    chosen, encoder = choose_settings(preset, settings, base), encoder or (own and own.encoder)
    network = base.network if base and weights is None else choose_network(chosen, weights)
    folder = None if folder is None else Path(folder)
    if folder is not None and model_folder.is_finished(folder):
        raise SnapjaxError(f"{folder}: already holds a finished model, which is never replaced. Choose another folder")

    method, surveys = method_for(chosen, encoder, objective), surveys_of(scans)
    asked = [channels] if isinstance(channels, str) else [*channels]
    asked += [name for survey in surveys for name in survey.options.channels]
    for survey in surveys:
        survey.including([*asked, *(base.grid.channels if base else ())]).read(progress)
        if base:
            base.check_channels(survey, estimate=False)
            base.accept(survey)
        if not survey.spacing:
            raise SnapjaxError(f"{survey.name}: has fewer than two distinct points, so there is nothing to learn from")
    samples = on_one_scale(samples_of(surveys))
    grid = method.calibrate(samples, base.grid if base else None)
    _check_read(grid, surveys, asked, is_free=not base and chosen.name == "scene" and not chosen.xyz_only)

    kept: list[Perceived] = []

    def pyramids() -> Iterator[Pyramid]:
        for index, sample in enumerate(samples):
            progress("snapshots", index, len(samples))
            perceived = perceive(Chunk(sample), grid, network)
            kept.extend([perceived] if len(samples) == 1 and surveys[0].fits_in_memory else [])
            yield perceived.pyramid
            del perceived
        progress("snapshots", len(samples), len(samples))

    platform()  # names a back end that cannot start
    if folder is not None:
        on_first_host(lambda: _claim(folder, _job(surveys, chosen, network, encoder, objective, base)))
    try:
        checkpoints, earlier = folder and folder / model_folder.CHECKPOINTS, own.learned if own else None
        learned = method.learn(Training(pyramids(), [*map(len, samples)], earlier, checkpoints, progress))
    except SnapjaxError:
        if folder is not None:
            model_folder.abandon(folder)
        raise
    names = {digest: name for survey in surveys for digest, name in survey.names.items()}
    units = "; ".join(dict.fromkeys(survey.frame.describe() for survey in surveys))
    model = Model(grid, Extractor(chosen, learned, encoder), names, units, network)
    if kept:
        model.remember(kept[0])
    if folder is not None:
        on_first_host(lambda: model_folder.finish(folder, model))
    return model


def learn_beside(
    survey: Survey, out: Path, settings: Any, network: Network | None, progress: Progress = silent
) -> tuple[Model, Path]:
    """The model for an output: one that an earlier run left beside it for these scans, or else a new one there."""
    out, job = out.resolve() if out.name in ("", "..") else out, _job([survey.read(progress)], settings, network)
    stem = out.name if survey.is_folder or out.is_dir() else out.stem
    for number in count(1):
        folder = out.with_name(f"{stem}.model" + (f"-{number}" if number > 1 else ""))
        if model_folder.is_free(folder) or model_folder.unfinished_job(folder) == job:
            break
        if model_folder.is_finished(folder):
            model = load_unfitted(folder)
            is_alike = model.extractor and model.extractor.settings == settings
            is_alike = is_alike and (model.units, _digest(model.network)) == (survey.frame.describe(), _digest(network))
            is_alike = is_alike and further_channels(model.grid.channels) == further_channels(survey.channels)
            if is_alike and not model.learned_from.keys().isdisjoint(job["scans"]):
                log.info("Using the features that were learned earlier, in %s.", folder)
                with suppress(SnapjaxError):  # a damaged head is fitted anew
                    model.head, model.clicks = model_folder.load_head(folder)
                return model, folder
    return learn(survey, folder, preset=settings.name, weights=network, progress=progress, **asdict(settings)), folder


def choose_settings(preset: str | None, changes: dict[str, Any], base: Model | None = None) -> Any:
    if preset is not None and preset not in PRESETS:
        raise SnapjaxError(f"'{preset}' is not a preset. Choose from {', '.join(PRESETS)}")
    defaults = base.extractor.settings if base and base.extractor else PRESETS[preset or "scene"]()
    if preset not in (None, defaults.name):
        raise SnapjaxError(f"The model to start from has the preset {defaults.name}, not {preset}")
    known = [each.name for each in fields(defaults)]
    if unknown := [name for name in changes if name not in known]:
        raise SnapjaxError(f"The {defaults.name} preset has no setting {unknown[0]}. It has {', '.join(known)}")
    return replace(defaults, **changes)


def choose_network(settings: Any, weights: Weights) -> Network | None:
    if settings.name == "scene":
        return load_network(weights)
    if weights is not None:
        raise SnapjaxError(f"The {settings.name} preset uses no pretrained weights")
    return None


def _check_read(grid: Grid, surveys: Sequence[Survey], asked: Sequence[str], is_free: bool) -> None:
    """That the model reads the channels that were asked for. `is_free` says whether it could choose its channels."""
    offered = further_channels(name for survey in surveys for tile in survey.tiles for name in tile.channels)
    for name in (name for name in (*asked, *offered) if name not in grid.channels):
        lacking = (tile.name for survey in surveys for tile in survey.tiles if name not in tile.channels)
        if (tile := next(lacking, None)) is not None:
            cause = f"{tile} has no such numeric attribute"
        elif is_free:
            cause = "it does not vary in every scan"
        else:
            cause = "the paper preset and --xyz-only read no channel, and --from keeps its model's"
        if name in asked:
            raise SnapjaxError(f"The channel {name} cannot be read: {cause}")
        if is_free:
            log.warning("The channel %s is not read: %s.", name, cause)


def _digest(network: Network | None) -> str | None:
    return hash_with(network.description, network.arrays) if network else None


def _job(
    surveys: Sequence[Survey],
    settings: Any,
    network: Network | None,
    encoder: Any = None,
    objective: Any = None,
    base: Model | None = None,
) -> dict[str, Any]:
    """All that decides what is learned, as it reads back from JSON."""
    job = {
        "scans": [tile.digest for survey in surveys for tile in survey.tiles],
        "units or columns": [part for survey in surveys for part in (asdict(survey.frame), survey.options.columns)],
        "settings": [settings.name, asdict(settings), describe_encoder(encoder), *(s.piece_points for s in surveys)],
        "channels": further_channels(name for survey in surveys for name in survey.channels) or None,
        "objectives": describe_encoder(objective),
        "pretrained weights": _digest(network),
        "starting models": base and base.digest,
    }
    return json.loads(json.dumps(job))


def _claim(folder: Path, job: dict[str, Any]) -> None:
    if model_folder.is_free(folder):
        return model_folder.begin(folder, job)
    stopped = model_folder.unfinished_job(folder)
    if stopped is None:
        raise SnapjaxError(f"{folder}: already exists, and is not an unfinished model. Choose another folder")
    if differs := [name for name in job if stopped.get(name) != job[name]]:
        raise SnapjaxError(
            f"{folder}: holds an unfinished model for other {differs[0]}. "
            "Run that command again to resume it, or choose another folder"
        )
    log.info("Resuming the unfinished model in %s.", folder)
