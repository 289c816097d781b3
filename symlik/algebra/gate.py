"""The one door to SymPy's open-ended routines. Running out of time means undecided."""

from __future__ import annotations

import ctypes
import sys
import threading
import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

DEFAULT_SECONDS = 1.5
# The interruption is repeated this often, since mpmath has bare `except:` clauses that can swallow one.
WATCH_SECONDS = 0.05


def attempt(
    work: Callable[[], Result],
    seconds: float = DEFAULT_SECONDS,
    failures: tuple[type[Exception], ...] = (Exception,),
) -> Result | None:
    """The result of `work`, or None if it raises one of `failures` or runs out of time. Works in any thread.

    SymPy says "I cannot" with many unrelated exception types, so by default every one counts.
    """

    class OutOfTime(BaseException):
        """One class a call, so that a nested gate lets an outer gate's interruption through."""

    worker = ctypes.c_ulong(threading.get_ident())
    finished = threading.Event()
    firing = threading.Lock()
    interrupt = ctypes.pythonapi.PyThreadState_SetAsyncExc
    working = True

    def watch() -> None:
        # Processor time, less that of imports, so that a busy machine gives the answers of an idle one.
        spent, clock = 0.0, time.process_time()
        while not finished.wait(WATCH_SECONDS):
            before, clock = clock, time.process_time()
            with firing:
                if not working:
                    return
                if not _is_importing(worker.value) and (spent := spent + clock - before) >= seconds:
                    interrupt(worker, ctypes.py_object(OutOfTime))

    try:
        try:
            threading.Thread(target=watch, daemon=True).start()
            return work()
        finally:
            working = False
            with firing:
                # An interruption fired just now is delivered during this call, inside the `try`.
                finished.set()
    except OutOfTime:
        return None
    except failures:
        return None


def _is_importing(thread: int) -> bool:
    """Whether the gated work is loading a module, which an interruption could leave half made."""
    frame = sys._current_frames().get(thread)
    while frame is not None and frame.f_code is not attempt.__code__:
        if frame.f_code.co_name == "_find_and_load":
            return True
        frame = frame.f_back
    return False
