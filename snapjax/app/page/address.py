"""The page's port and secret, chosen so that a tab which is left open finds the program again after a restart.

The secret is new for each run: it is the run's public name, signed with a key that only the user and their tabs have.
The key is kept for as long as the port is, so a program that took the port in between learns nothing of use.
"""

import hashlib
import hmac
import json
import secrets
from contextlib import suppress
from pathlib import Path

from snapjax.app.cache import cache_folder


class Address:
    def __init__(self, labels: Path) -> None:
        self._name = hashlib.sha256(bytes(labels.resolve())).hexdigest()[:24]
        self.run, self.key, self.last_port = secrets.token_hex(16), secrets.token_hex(16), 0
        with suppress(OSError, RuntimeError, ValueError):  # with nothing kept, only old tabs are lost
            self.last_port, self.key = json.loads(self._path().read_bytes())

    @property
    def secret(self) -> str:
        return hmac.new(self.key.encode(), self.run.encode(), "sha256").hexdigest()[:32]

    def settle_on(self, port: int) -> None:
        if port != self.last_port:
            self.key, self.last_port = secrets.token_hex(16), port
            with suppress(OSError, RuntimeError):
                self._path().touch(0o600)
                self._path().write_text(json.dumps([port, self.key]))

    def _path(self) -> Path:
        return cache_folder("pages") / f"{self._name}.json"
