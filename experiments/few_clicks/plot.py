"""The picture of mIoU against a person's clicks."""

from pathlib import Path

from matplotlib.figure import Figure

COLOURS = {
    "snapjax": "#00798c",
    "untrained on the scan": "#8fb8c0",
    "no pretrained network": "#d1495b",
    "random forest": "#c98f1b",
    "CGAL": "#777777",
}
COLUMNS = 4


def plot_curves(curves: dict[str, dict[str, list[float]]], path: Path) -> None:
    """`curves` maps a scene and a method to the mIoU after each round."""
    rows = -(-len(curves) // COLUMNS)
    figure = Figure(figsize=(10, 0.9 + 1.9 * rows), layout="constrained")
    panels = figure.subplots(rows, min(COLUMNS, len(curves)), sharex=True, sharey=True, squeeze=False).ravel()
    for panel, (scene, methods) in zip(panels, curves.items(), strict=False):
        for method in (each for each in COLOURS if each in methods):
            rounds = range(1, len(methods[method]) + 1)
            panel.plot(
                rounds, methods[method], "o-", color=COLOURS[method], ms=3, label=method, zorder=-len(panel.lines)
            )
        panel.set(title=scene, xticks=rounds)
        panel.grid(axis="y", color="#00000018")
        panel.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("a simulated person's clicks a class", fontsize="medium")
    figure.supylabel("mIoU, %", fontsize="medium")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
    figure.savefig(path, dpi=110)
