"""Ctrl-C waits for a safe point in the compiler: a callback from LLVM would drop its exception."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

_SIGNALS = [getattr(signal, name, signal.SIGINT) for name in ("SIGINT", "SIGTERM", "SIGHUP")]
_waiting: list[Callable[[], object]] = []


@contextmanager
def held() -> Iterator[None]:
    handlers = {n: signal.getsignal(n) for n in _SIGNALS if _is_in_main_thread()}
    handlers = {n: h for n, h in handlers.items() if callable(h) and not isinstance(h, _Delayed)}
    try:
        for number, handler in handlers.items():
            signal.signal(number, _Delayed(handler))
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        deliver()


def deliver() -> None:
    """Run the handlers of the signals that have come in."""
    while _waiting and _is_in_main_thread():
        _waiting.pop(0)()


class _Delayed:
    def __init__(self, handler: Any) -> None:
        self._handler = handler

    def __call__(self, *arguments: Any) -> None:
        _waiting.append(partial(self._handler, *arguments))


def _is_in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
