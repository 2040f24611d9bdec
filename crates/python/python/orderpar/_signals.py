"""Lets SIGTERM save a folder's work, as it does for the command."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


class Terminated(BaseException):
    """Stops a call as Ctrl-C does."""


def interrupt(_number: int, _frame: FrameType | None) -> None:
    raise Terminated


@contextmanager
def saving_on_termination() -> Iterator[None]:
    """Puts off the end of the process until the call within has saved.

    A handler of the user's own is left alone, and so is a call outside the main thread, where
    Python takes no signals.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    except Terminated:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
        raise
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
