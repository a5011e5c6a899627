"""A classified scan as one HTML page that needs nothing else, or as one picture."""

from snapjax.app.report.document import write_report
from snapjax.app.report.picture import save_picture
from snapjax.app.report.sample import Classified

__all__ = ["Classified", "save_picture", "write_report"]
