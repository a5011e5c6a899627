"""The `snapjax` command. Results go to stdout; progress, notes and the one message of a failure go to stderr."""

import sys
from collections.abc import Sequence

from snapjax.app.cli.arguments import parse
from snapjax.app.cli.process import prepare_process
from snapjax.errors import SnapjaxError

INTERRUPTED = 130


def main(words: Sequence[str] | None = None) -> int:
    arguments = parse(words)
    if words is None:
        prepare_process()
    from snapjax.app.cli import commands, device, terminal

    try:
        with terminal.reporting() as shown, device.on_device(arguments, shown) as progress:
            getattr(commands, arguments.command)(arguments, progress)
    except KeyboardInterrupt:
        print("snapjax: interrupted. The same command carries on from here.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        return 1
    except (SnapjaxError, OSError) as error:
        print(f"snapjax: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("snapjax: out of memory. A lower --piece-points needs less.", file=sys.stderr)
        return 1
    return 0
