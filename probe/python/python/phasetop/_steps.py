"""Runs generators, coroutines and asyncio's tasks step by step, with their spans open only then."""

import sys
import types
import weakref
from collections.abc import Generator
from typing import Any

from ._native import Activity


def drive(steps: Any, activity: Activity) -> Generator[Any, Any, Any]:
    """As `yield from steps`, with the activity suspended between the steps."""
    advance, value = steps.send, None
    while True:
        activity.resume()
        try:
            # The list lets go of the value before the caller has it, as `yield from` would.
            yielded = [advance(value)]
        except StopIteration as stop:
            return stop.value
        finally:
            value = None
            activity.suspend()
        try:
            advance, value = steps.send, (yield yielded.pop())
        except BaseException as error:
            advance, value = steps.throw, error


class Driven:
    """`drive`, for `await`."""

    def __init__(self, steps: Any, activity: Activity) -> None:
        self._steps = drive(steps, activity)

    def __await__(self) -> Generator[Any, Any, Any]:
        return self._steps


# The code that calls a generator or a coroutine with an activity running for it.
DRIVERS: set[types.CodeType] = {drive.__code__}


def follow_asyncio_tasks() -> None:
    """Gives each task an activity, on the versions of Python where watching its frames is slow."""
    if sys.version_info >= (3, 12) or "asyncio" not in sys.modules:
        return
    import asyncio

    run = asyncio.Handle._run
    suspended: weakref.WeakKeyDictionary[Any, Activity] = weakref.WeakKeyDictionary()

    def run_step(handle: Any) -> None:
        task = getattr(handle._callback, "__self__", None)
        if not isinstance(task, asyncio.Task):
            return run(handle)
        activity = suspended.pop(task, None) or Activity()
        activity.resume()
        try:
            run(handle)
        finally:
            if activity.suspend():
                suspended[task] = activity

    DRIVERS.add(run.__code__)
    asyncio.Handle._run = run_step  # type: ignore[method-assign,assignment]
