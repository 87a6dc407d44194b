"""Keeps the last moments of processes that end without running their exit handlers.

A probe sends its totals every 50 ms, and at a normal exit. But the children of `multiprocessing`
end by `os._exit`, or by SIGTERM when their pool is left, often just after their last task. A
handler for that signal would change how the program behaves, so the sender gives notice instead.
"""

import functools
import os
import sys
import weakref
from collections.abc import Callable
from typing import Any

from . import _native

# The `Popen` objects of the children that have had their notice.
_notified: weakref.WeakSet[Any] = weakref.WeakSet()


def _call_first(owner: object, name: str, first: Callable[..., None]) -> None:
    """Makes a function or method of the standard library call `first`, with its own arguments."""
    original = vars(owner).get(name)
    if original is None:
        return
    is_class_method = isinstance(original, classmethod)
    function = original.__func__ if is_class_method else original

    @functools.wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        try:
            first(*arguments)
        finally:
            # Ctrl-C during the wait must not keep a process from ending.
            result = function(*arguments, **keywords)
        return result

    setattr(owner, name, classmethod(wrapper) if is_class_method else wrapper)


def finish_before_exit() -> None:
    _call_first(os, "_exit", lambda *_: _native.finish())


@functools.cache
def give_notice_before_terminating() -> None:
    from multiprocessing.pool import Pool

    if sys.platform == "win32":
        from multiprocessing.popen_spawn_win32 import Popen
    else:
        from multiprocessing.popen_fork import Popen

    _call_first(Popen, "terminate", _notify)
    _call_first(Popen, "kill", _notify)
    # A pool terminates its workers one by one. With notice given to all at once, it waits once.
    _call_first(Pool, "_terminate_pool", _notify_workers)


def _notify_workers(
    _pool: object, _tasks: object, _inbox: object, _outbox: object, workers: list[Any], *_: object
) -> None:
    _notify(*(getattr(worker, "_popen", None) for worker in list(workers)))


def _notify(*children: Any) -> None:
    """Each child is a `Popen`, or None for a thread. The id of one that has ended may be reused."""
    alive = [one for one in children if one and one not in _notified and one.returncode is None]
    if alive:
        _notified.update(alive)
        _native.give_notice([child.pid for child in alive])
