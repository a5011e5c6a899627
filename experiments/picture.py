"""The README's picture: the IGN scene, classified with no clicks, and with `--find vehicle`.

    python -m experiments.picture --data DATA --out runs/picture

Copy aerial-dense.png from there to docs/images. `smoke` draws the simulated street.
"""

import snapjax
from experiments import entry
from experiments.scenes import labelled_scene
from snapjax.app.report import Classified, save_picture
from snapjax.labelling.metrics import Confusion


def picture(run: entry.Run) -> entry.Results:
    # The model gets arrays without the file's classes, so every class in the picture is its own.
    points = (scan := labelled_scene(run, "aerial-dense.laz")).points
    model = snapjax.pretrained_model(points, find="vehicle")
    classes, names = model.predict(points, progress=run.progress).classes, model.fitted()[1].table.names
    source = "Simulated" if run.budget == "smoke" else "Scan: IGN LiDAR HD"
    title = f"{len(classes):,} points classified with no clicks. {source}"
    save_picture(run.out / "aerial-dense.png", Classified(points.xyz, classes), title=title, names=names)
    scored = scan.classes > 0
    return {"miou": 100 * Confusion.of(scan.classes[scored], classes[scored]).miou}


if __name__ == "__main__":
    entry.main(picture)
