"""A classified scan as one HTML page that needs nothing else, or as one picture."""

from snapjax.app.report.document import write_report, write_terrain_report
from snapjax.app.report.picture import save_picture
from snapjax.app.report.relief import draw_relief
from snapjax.app.report.sample import Classified

__all__ = ["Classified", "draw_relief", "save_picture", "write_report", "write_terrain_report"]
