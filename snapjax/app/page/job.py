"""The files behind the page: the model that it loads or learns, and what saving writes."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from snapjax.errors import SnapjaxError
from snapjax.io import NOISE, Labels, output_name
from snapjax.jobs.classify import classify
from snapjax.jobs.outputs import Outputs
from snapjax.learning import choose_settings, learn
from snapjax.model import Model, load_unfitted
from snapjax.progress import Progress
from snapjax.store import folder as model_folder
from snapjax.survey import Rules, Survey


def default_out(scan: Path, labels: Path, is_folder: bool) -> Path:
    """Beside the clicks, since a file beside the scans would be read as one more tile."""
    if is_folder:
        return labels.parent / f"{scan.resolve().name if scan.is_dir() else 'tiles'}-classified"
    name = Path(output_name(scan))
    return labels.parent / f"{name.stem}-classified{name.suffix}"


@dataclass
class Job:
    survey: Survey
    model: Path
    labels: Path
    out: Path
    classes: Path | None = None
    rules: Rules = field(default_factory=Rules)
    overwrite: bool = False
    preset: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    _learned: Model | None = field(default=None, init=False)
    _outputs: Outputs = field(init=False, repr=False)

    @property
    def title(self) -> str:
        return f"{len(self.survey.tiles)} tiles" if len(self.survey.tiles) > 1 else Path(self.survey.name).name

    def open(self, progress: Progress) -> None:
        """Read the scans, and refuse now whatever would stop the saving after an hour of clicks."""
        self._outputs = Outputs(self.survey, self.out, [self.labels], self.overwrite)
        if self.out.resolve() == self.labels.resolve() or self.labels.resolve().parent == self.model.resolve():
            raise SnapjaxError(f"{self.labels}: saving would write over the clicks. Keep them out of --model and --out")
        if not model_folder.is_finished(self.model):
            choose_settings(self.preset, self.settings)
            self.survey.read(progress)
            return
        self._learned = load_unfitted(self.model)
        if choose_settings(self.preset, self.settings, self._learned) != self._learned.extractor.settings:
            raise SnapjaxError(f"{self.model}: was learned with other settings. Leave them out, or name a new folder")
        model_folder.check_head_writable(self.model, [])
        self._learned.accept(self.survey, progress)

    def check_classes(self, labels: Labels) -> None:
        """The rest of `open`, once the clicks are read: that their codes and their table can be saved."""
        self._outputs.check_classes(self.survey.tiles, labels.table, labels.codes, self.rules)

    def learned(self, progress: Progress) -> Model:
        if self._learned is None:
            self._learned = learn(self.survey, self.model, preset=self.preset, progress=progress, **self.settings)
        return self._learned

    def save(self, labels: Labels, keep_untaught: bool, progress: Progress) -> str:
        """What `snapjax fit` and then `snapjax classify` do."""
        model = self.learned(progress).unfitted().fit(self.survey, labels, progress=progress)
        model.save(self.model)
        rules = self.rules if keep_untaught else replace(self.rules, reclassify_all=True)
        outcome = classify(self.survey, self.out, model=model, rules=rules, overwrite=self.overwrite, progress=progress)
        return "\n".join([outcome.describe(), f"Saved the head in {self.model}.", *outcome.failures.values()])

    def describe_untaught(self, labels: Labels) -> str:
        """The page shows the model's classes, so it has to say where the saved file would keep the scan's own."""
        present = sum((tile.outline.classes for tile in self.survey.tiles), Counter[int]())
        asked_for = {*self.rules.keep_classes, *NOISE}
        kept = [code for code in sorted(present) if self.rules.keeps(code, labels.codes) and code not in asked_for]
        count, names = sum(present[code] for code in kept), ", ".join(map(labels.table.name, kept))
        return f"Keep the scan's own {names} ({count:,} points)" if kept else ""
