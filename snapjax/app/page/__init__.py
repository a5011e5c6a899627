"""`snapjax label`: a page in the browser in which a scan is seen classified, corrected and saved."""

import threading
import webbrowser
from collections.abc import Callable

from snapjax.app.page.address import Address
from snapjax.app.page.job import Job, default_labels, default_out
from snapjax.app.page.server import PageServer
from snapjax.app.page.session import Session
from snapjax.app.page.workers import Workers
from snapjax.progress import Progress

__all__ = ["Job", "default_labels", "default_out", "serve"]


def serve(job: Job, *, port: int, open_browser: bool, on_open: Callable[[str], None], progress: Progress) -> None:
    """Serve until interrupted. `on_open` gets the page's address, before any learning starts."""
    job.open(progress)
    session = Session(job)
    with PageServer(session, port, Address(job.labels)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            on_open(server.address())
            if open_browser:
                # With some browsers the call lasts as long as the browser does.
                threading.Thread(target=webbrowser.open, args=[server.invite()], daemon=True).start()
            Workers(session, progress).run()
        finally:
            server.shutdown()
