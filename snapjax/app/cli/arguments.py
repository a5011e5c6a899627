"""The commands and their options. Nothing heavy is imported here, so that `--help` is quick."""

import argparse
import glob
from collections.abc import Callable, Sequence
from dataclasses import Field, fields
from pathlib import Path
from typing import Any, NoReturn

from snapjax import __version__
from snapjax.methods import PRESETS


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    """The options. The preset's settings that were given are gathered in `settings`."""
    arguments = build_parser().parse_args(words)
    arguments.settings = {name: getattr(arguments, name) for name in _settings() if hasattr(arguments, name)}
    if hasattr(arguments, "scans"):  # Windows' shells leave *.laz as it is
        arguments.scans = [found for path in arguments.scans for found in _expanded(path)]
    return arguments


def _expanded(path: Path) -> list[Path]:
    return [path] if path.exists() else [*map(Path, sorted(glob.glob(str(path))))] or [path]  # noqa: PTH207


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """One line, where argparse would print every option."""
        hint = ". It goes before the options" if message.endswith(": SCAN") else ""
        self.exit(2, f"{self.prog}: {message}{hint}. See `{self.prog} --help`\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser("snapjax", description="Classify a LiDAR scan, with no clicks or from a few.")
    parser.add_argument("--version", action="version", version=f"snapjax {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        name: str, summary: str, *, scans: str | None = "SCAN", computes: bool = True
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if scans:
            sub.add_argument("scans", nargs="+", type=Path, metavar=scans, help="A file or a folder of tiles.")
            _reading(sub)
        if computes:
            _computing(sub, pieces=bool(scans))
        return sub

    demo = command("demo", "Classify a simulated street with no clicks, then with a few.", scans=None)
    demo.add_argument(
        "folder", nargs="?", type=Path, default=Path("snapjax-demo"), metavar="DIR", help="For its files."
    )

    command("info", "Show a scan's points, CRS, units, spacing, classes and problems.", computes=False)

    classify = command("classify", "Give every point a class and a confidence.")
    _model(classify, "Only read.", required=False)
    _labels(classify, required=False)
    _afresh(classify)
    _out(classify, "The output file; for several scans, a folder.")
    classify.add_argument("--height-above-ground", action="store_true", help="Also write HeightAboveGround.")
    _report(classify)
    classify.add_argument("--scheduler", metavar="ADDRESS", help="Spread the tiles over this dask cluster.")
    _unaided(classify)
    _rules(classify)
    _learning(classify)

    terrain = command("terrain", "Write one GeoTIFF of the terrain, the surface or the canopy's height.")
    _out(terrain, "A GeoTIFF, in the scans' CRS and units.", _named(".tif", ".tiff"))
    text = "In metres, whatever the scans' unit (default: a round length that suits their spacing)."
    terrain.add_argument("--cell", type=_length, metavar="M", help=text)
    text = "Bare earth (the default), the top of everything, or their difference."
    terrain.add_argument(
        "--kind", type=str.lower, choices=("terrain", "surface", "canopy"), default="terrain", help=text
    )
    _report(terrain)
    _weights(terrain)

    learn = command("learn", "Learn features from scans, with no labels. Resumes when run again.")
    _model(learn, "A new folder, or an unfinished one.")
    learn.add_argument("--from", dest="start", type=Path, metavar="MODEL", help="Fine-tune this model.")
    _weights(learn)
    _learning(learn, shown=True)

    fit = command("fit", "Add labels to the model, and fit and save its head.")
    _model(fit, "The head that it has is kept in earlier-heads.")
    _labels(fit)
    _afresh(fit)
    _vegetation_heights(fit)

    suggest = command("suggest", "Write the places that are most worth labelling next.")
    _model(suggest, "Only read.")
    _labels(suggest, required=False)
    suggest.add_argument("--count", type=int, default=30, metavar="N", help="How many places (default: 30).")
    _out(suggest, "A CSV of x, y, z and a blank class to fill in.", _named(".csv", ".txt"))

    label = command("label", "See the scan classified in the browser, correct it and save it.")
    _model(label, "Learned if it is new (default: beside OUT).", required=False)
    label.add_argument("--labels", type=Path, metavar="CSV", help="Takes each click (default: SCAN.clicks.csv, here).")
    _classes(label)
    label.add_argument("--out", type=Path, help="What saving writes (default: SCAN-classified, beside the clicks).")
    _overwrite(label)
    label.add_argument("--port", type=int, default=0, help="On this machine only (default: the last one, or any free).")
    label.add_argument("--no-browser", action="store_true", help="Only print the page's address.")
    _rules(label)
    _learning(label)

    embed = command("embed", "Write the learned features, for your own classifier.")
    _model(embed, "Only read.")
    _out(embed, "An .npz of anchors, features and anchor_index.", _named(".npz"))

    evaluate = command("evaluate", "Score classified files against the truth.", scans="OUT", computes=False)
    evaluate.add_argument("--truth", nargs="+", action="extend", required=True, help="As for --labels, or a folder.")
    _classes(evaluate)
    evaluate.add_argument("--json", action="store_true", help="Print the scores as JSON.")
    _report(evaluate)
    _model(evaluate, "Score only what it predicted, and show its training in the report.", required=False)
    _overwrite(evaluate)
    for sub in commands.choices.values():  # argparse would list every option twice
        needed = [each for each in sub._actions if each.required and each.option_strings]
        words = [
            f"{each.metavar}..." if each.required else f"[{each.metavar}]"
            for each in sub._actions
            if not each.option_strings
        ]
        words += [f"{each.option_strings[0]} {each.metavar or each.dest.upper()}" for each in needed]
        sub.usage = " ".join(["%(prog)s", *words, "[options]"])
    return parser


def _unaided(parser: argparse.ArgumentParser) -> None:
    text = "With no labels, also find these, such as vehicle, pole and fence."
    parser.add_argument("--find", nargs="+", action="extend", default=[], metavar="NAME", help=text)
    _vegetation_heights(parser)
    _weights(parser)


def _vegetation_heights(parser: argparse.ArgumentParser) -> None:
    text = "Where low and medium vegetation end (default: 0.5 1.5, or where the labels put it)."
    parser.add_argument("--vegetation-heights", nargs=2, type=float, metavar="M", help=text)


def _afresh(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--afresh", action="store_true", help="Use only these labels, not the model's earlier ones.")


def _weights(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--weights", type=Path, metavar="NPZ", help="Pretrained weights of your own.")


def _model(parser: argparse.ArgumentParser, text: str, required: bool = True) -> None:
    parser.add_argument("--model", type=Path, required=required, metavar="DIR", help=f"The model's folder. {text}")


def _labels(parser: argparse.ArgumentParser, required: bool = True) -> None:
    forms = "A CSV of x, y, z and class; a classified cloud; a .labels file; or CLASS=FILE for each class."
    parser.add_argument("--labels", nargs="+", action="extend", required=required, metavar="L", help=forms)
    _classes(parser)


def _classes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--classes", type=Path, metavar="TABLE", help="A CSV of the code for each class name.")


def _report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", type=_named(".html", ".htm"), metavar="HTML", help="Also write a report.")


def _out(parser: argparse.ArgumentParser, text: str, kind: Callable[[str], Path] = Path) -> None:
    parser.add_argument("--out", type=kind, required=True, help=text)
    _overwrite(parser)


def _named(*suffixes: str) -> Callable[[str], Path]:
    def checked(text: str) -> Path:
        if Path(text).suffix.lower() not in suffixes:
            raise argparse.ArgumentTypeError(f"{text} must end in {suffixes[0]}")
        return Path(text)

    return checked


def _overwrite(parser: argparse.ArgumentParser) -> None:
    text = "Also replace edited files, and those of others."
    parser.add_argument("--overwrite", action="store_true", help=text)


def _reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading")
    group.add_argument("--units", help="Of x and y, where there is no CRS: m, cm, mm, ft, us-ft or degrees.")
    group.add_argument("--z-units", metavar="UNITS", help="Of z, if they differ.")
    group.add_argument("--up", metavar="AXIS", help="The axis that points up, if not z: y for meshes and phones.")
    group.add_argument("--columns", help="A text scan's columns, such as x,y,z,-,intensity.")


def _computing(parser: argparse.ArgumentParser, pieces: bool) -> None:
    group = parser.add_argument_group("computing")
    group.add_argument("--device", choices=("cpu", "gpu", "tpu"), help="Fail without it (default: the best present).")
    if pieces:
        group.add_argument("--piece-points", type=int, metavar="N", help="Points held at once (default: 1.7 million).")


def _rules(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("classes that the scan already has")
    group.add_argument(
        "--keep-classes",
        nargs="+",
        action="extend",
        default=[],
        type=_codes,
        metavar="CODE",
        help="Keep these too. Noise, and classes that yours do not cover, are kept anyway.",
    )
    group.add_argument("--reclassify-all", action="store_true", help="Do not keep the classes that were not taught.")
    group.add_argument("--min-confidence", type=float, default=0.0, metavar="P", help="Below it, give class 1.")


def _length(text: str) -> float:
    try:
        return float(text.lower().removesuffix("m"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a length in metres, such as 0.5") from None


def _codes(text: str) -> list[int]:
    codes = text.replace(",", " ").split()
    if not all(map(str.isdecimal, codes)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a class code, such as 2")
    return [int(code) for code in codes]


def _learning(parser: argparse.ArgumentParser, shown: bool = False) -> None:
    """Every command that learns takes the presets' settings, and `learn` alone lists them."""
    group = parser.add_argument_group("learning")
    parser.epilog = None if shown else "It also takes --channels, --seed and the rest: see `snapjax learn --help`."
    text = "scene (the default) is for scans; paper is the paper's method."
    group.add_argument("--preset", choices=PRESETS, help=text if shown else argparse.SUPPRESS)
    text = "Also learn from these numeric attributes of the scans, such as nir." if shown else argparse.SUPPRESS
    group.add_argument("--channels", nargs="+", action="extend", default=[], metavar="NAME", help=text)
    for name, by_preset in _settings().items():
        first = next(iter(by_preset.values()))
        defaults = ", ".join(f"{preset}: {setting.default}" for preset, setting in by_preset.items())
        kind: dict[str, Any] = (
            {"action": argparse.BooleanOptionalAction}
            if isinstance(first.default, bool)
            else {"type": type(first.default), "metavar": "N" if isinstance(first.default, int) else "VALUE"}
        )
        text = f"{first.metadata['help']} ({defaults})".replace("%", "%%") if shown else argparse.SUPPRESS
        group.add_argument(f"--{name.replace('_', '-')}", default=argparse.SUPPRESS, help=text, **kind)


def _settings() -> dict[str, dict[str, Field[Any]]]:
    """Each setting, in each preset that has it."""
    found: dict[str, dict[str, Field[Any]]] = {}
    for preset, settings in PRESETS.items():
        for setting in fields(settings):
            found.setdefault(setting.name, {})[preset] = setting
    return found
