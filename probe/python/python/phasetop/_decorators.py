"""Wraps a function in a span. The wrapper is the same kind of function as what it wraps."""

import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any

from ._native import Activity, Span
from ._steps import Driven, drive


def decorate(span: Span, function: Any) -> Any:
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(decorate(span, function.__func__))
    if not callable(function):
        raise TypeError(f"phasetop can decorate a function, but not {function!r}")
    if inspect.isgeneratorfunction(function):
        wrap = _wrap_generator
    elif inspect.iscoroutinefunction(function):
        wrap = _wrap_coroutine
    elif inspect.isasyncgenfunction(function):
        wrap = _wrap_async_generator
    else:
        wrap = _wrap_function
    return functools.wraps(function)(wrap(span, function))


def _wrap_function(span: Span, function: Callable[..., Any]) -> Callable[..., Any]:
    def timed(*arguments: Any, **keywords: Any) -> Any:
        with span:
            return function(*arguments, **keywords)

    return timed


def _wrap_generator(span: Span, function: Callable[..., Any]) -> Callable[..., Any]:
    def timed(*arguments: Any, **keywords: Any) -> Generator[Any, Any, Any]:
        return (yield from drive(function(*arguments, **keywords), Activity(span)))

    return timed


def _wrap_coroutine(span: Span, function: Callable[..., Any]) -> Callable[..., Any]:
    async def timed(*arguments: Any, **keywords: Any) -> Any:
        return await Driven(function(*arguments, **keywords), Activity(span))

    return timed


def _wrap_async_generator(span: Span, function: Callable[..., Any]) -> Callable[..., Any]:
    async def timed(*arguments: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        items, activity = function(*arguments, **keywords), Activity(span)
        step = _first_step(items)
        while True:
            try:
                item = await Driven(step, activity)
            except StopAsyncIteration:
                return
            try:
                step = items.asend((yield item))
            except BaseException as error:
                step = items.athrow(error)

    return timed


def _first_step(items: AsyncGenerator[Any, Any]) -> Any:
    """Hides a wrapped generator from the event loop, which closes all that it knows of at once when
    it shuts down. Only the wrapper may close this one."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return items.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)
