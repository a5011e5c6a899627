"""The files behind the page: the model that it loads or learns, and what saving writes."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from snapjax.app.page.draft import Draft
from snapjax.errors import SnapjaxError
from snapjax.io import NOISE, check_writable, output_name
from snapjax.jobs.classify import Outcome, classify
from snapjax.jobs.outputs import Outputs
from snapjax.labelling.head import Head
from snapjax.learning import choose_network, choose_settings, learn, learn_beside
from snapjax.model import Model, load, pretrained_model
from snapjax.progress import Progress
from snapjax.store import folder as model_folder
from snapjax.survey import Clicks, Rules, Survey
from snapjax.survey.adding import elsewhere


def default_labels(scan: Path, is_folder: bool) -> Path:
    """In the working folder, since a delivery's own is often not ours to write in."""
    return Path(f"{_stem(scan, is_folder)}.clicks.csv")


def default_out(scan: Path, labels: Path, is_folder: bool) -> Path:
    """Beside the clicks, since a file beside the scans would be read as one more tile."""
    return labels.parent / f"{_stem(scan, is_folder)}-classified{'' if is_folder else Path(output_name(scan)).suffix}"


def _stem(scan: Path, is_folder: bool) -> str:
    if is_folder:
        return scan.resolve().name if scan.is_dir() else "tiles"
    return Path(output_name(scan)).stem


def _taught_elsewhere(model: Model, survey: Survey) -> Model:
    """On these scans the page's labels are the whole truth, or one that was deleted there would go on teaching."""
    if not isinstance(model.head, Head) or not model.clicks:
        return model
    clicks, seen = elsewhere(survey, model.clicks, model.head.labels, model.grid.sizes[0])
    return replace(model, head=replace(model.head, labels=seen), clicks=clicks) if len(seen.codes) else model.unfitted()


@dataclass
class Job:
    survey: Survey
    model: Path | None
    """With None, the model is kept beside `out`, as `classify` keeps its own."""
    labels: Path
    out: Path
    classes: Path | None = None
    rules: Rules = field(default_factory=Rules)
    overwrite: bool = False
    preset: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    device: str | None = None
    learned: Model | None = field(default=None, init=False)
    _outputs: Outputs = field(init=False, repr=False)

    @property
    def title(self) -> str:
        return f"{len(self.survey.tiles)} tiles" if len(self.survey.tiles) > 1 else Path(self.survey.name).name

    def open(self, progress: Progress) -> None:
        """Read the scans, and refuse now whatever would stop the saving after an hour of clicks."""
        check_writable(self.labels, self.survey.paths, overwrite=True)
        if self.labels.suffix.lower() not in (".csv", ".txt"):
            raise SnapjaxError(f"{self.labels}: clicks are kept in a .csv or .txt file")
        self._outputs = Outputs(self.survey, self.out, [self.labels], self.overwrite)
        clicks = self.labels.resolve()
        if self.out.resolve() == clicks or (self.model and clicks.parent == self.model.resolve()):
            raise SnapjaxError(f"{self.labels}: saving would write over the clicks. Keep them out of --model and --out")
        if not (self.model and model_folder.is_finished(self.model)):
            choose_settings(self.preset, self.settings)
            self.survey.read(progress)
            return
        self.learned = load(self.model)
        if self.learned.extractor is None:
            raise SnapjaxError(f"{self.model}: has learned from no scan. Leave --model out, or name a new folder")
        if choose_settings(self.preset, self.settings, self.learned) != self.learned.extractor.settings:
            raise SnapjaxError(f"{self.model}: was learned with other settings. Leave them out, or name a new folder")
        model_folder.check_head_writable(self.model, [])
        self.learned.accept(self.survey, progress)
        self.learned = _taught_elsewhere(self.learned, self.survey)

    @property
    def taught(self) -> Clicks | None:
        """What the model was taught on other scans. The page's labels are added to that."""
        return self.learned.earlier_labels if self.learned else None

    def check_classes(self, draft: Draft) -> None:
        """That the listed classes' codes, and their table, can be saved."""
        self._outputs.check_classes(self.survey.tiles, draft.clicks.table, list(draft.by_code), self.rules)

    @property
    def has_network(self) -> bool:
        return (
            bool(self.learned.network) if self.learned else choose_settings(self.preset, self.settings).name == "scene"
        )

    def pretrained(self) -> Model | None:
        """What serves until the scan is learned from."""
        return pretrained_model(self.survey) if self.has_network and not self.learned else None

    def learn(self, progress: Progress) -> Model:
        if self.learned is None and self.model:
            self.learned = learn(self.survey, self.model, preset=self.preset, progress=progress, **self.settings)
        if self.learned is None:
            settings = choose_settings(self.preset, self.settings)
            model, self.model = learn_beside(self.survey, self.out, settings, choose_network(settings, None), progress)
            self.learned = model.unfitted()
        return self.learned

    def rules_for(self, draft: Draft) -> Rules:
        return self.rules if draft.edits.keep else replace(self.rules, reclassify_all=True)

    def save(self, draft: Draft, fitting: Progress, writing: Progress) -> Outcome:
        """What `snapjax fit` and then `snapjax classify` do, or for no labels `classify` alone."""
        assert self.learned and self.model, "saving waits for the learning"
        if self.taught and not draft.labelled:
            model = self.learned
        elif draft.is_standard and self.learned.network:
            model = replace(pretrained_model(self.survey), network=self.learned.network)
            model.clicks = replace(model.fitted()[1], table=draft.clicks.table.including(model.fitted()[1].table.names))
        else:
            model = replace(self.learned).fit(self.survey, draft.labels(), progress=fitting)
            model.save(self.model)
        rules = self.rules_for(draft)
        return classify(self.survey, self.out, model=model, rules=rules, overwrite=self.overwrite, progress=writing)

    def describe_untaught(self, draft: Draft, taught: Collection[int]) -> str:
        """The words beside the Keep box, or none if it would change nothing."""
        present = sum((tile.outline.classes for tile in self.survey.tiles), Counter[int]())
        asked_for = {*self.rules.keep_classes, *NOISE}
        kept = [code for code in sorted(present) if self.rules.keeps(code, taught) and code not in asked_for]
        count, names = sum(present[code] for code in kept), ", ".join(map(draft.clicks.table.name, kept))
        return f"Keep the scan's own {names} ({count:,} points)" if kept else ""
