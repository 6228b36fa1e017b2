"""Lets a loop finish its step and save before Ctrl-C, SIGTERM or a closed terminal ends it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Yield a list that receives the first signal's number. A second signal acts at once."""
    received: list[int] = []
    can_handle = threading.current_thread() is threading.main_thread()
    numbers = [signal.SIGINT, signal.SIGTERM] if can_handle else []
    hangup = getattr(signal, "SIGHUP", None)  # Windows has none, and `nohup` ignores it.
    if can_handle and hangup and signal.getsignal(hangup) != signal.SIG_IGN:
        numbers.append(hangup)

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def defer(number: int, _frame: object) -> None:
        if received and number != hangup:  # A closing terminal sends that twice.
            restore()
            signal.raise_signal(number)
        received.append(number)

    previous = {number: signal.signal(number, defer) for number in numbers}
    try:
        yield received
    finally:
        restore()
