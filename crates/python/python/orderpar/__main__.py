"""The `orderpar` command."""

import signal
import sys

from . import _core


def main() -> int:
    """Runs the command on this process's arguments, and returns its exit code."""
    # The command handles Ctrl-C itself, and Python would raise it once more afterwards.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _core.command(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
