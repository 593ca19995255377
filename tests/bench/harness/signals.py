"""Turns the signals that end a run into an exit that cleans up."""

import contextlib
import signal
import sys
from collections.abc import Iterator

ENDING = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


def _handle(handler) -> None:
    for number in ENDING:
        signal.signal(number, handler)


def ignore() -> None:
    _handle(signal.SIG_IGN)


def _leave(number: int, _frame=None) -> None:
    ignore()  # a second Ctrl-C must not cut the clean-up short
    sys.exit(128 + number)


def exit_on_them() -> None:
    _handle(_leave)


@contextlib.contextmanager
def deferred() -> Iterator[None]:
    """Finish starting something first, since only then can it be stopped."""
    arrived = []
    _handle(lambda number, _frame: arrived.append(number))
    try:
        yield
    finally:
        exit_on_them()
        if arrived:
            _leave(arrived[0])
