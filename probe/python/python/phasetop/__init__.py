"""Times the phases and functions of a running program, for the `phasetop` viewer.

    import phasetop

    phasetop.init()
    for path in paths:
        with phasetop.function(path), phasetop.phase("Parse"):
            ...

Before `init`, every call does nothing. A name may be a string, a path, bytes or a number.

`phase`, `wait` and `function` are context managers and decorators. An exception closes the span,
`KeyboardInterrupt` included. A decorator times each call of a function, a generator or a coroutine,
the one accessor of a `property` that is written below it, or each computation of a
`cached_property`. Any other callable, such as a `partial` or an `lru_cache`, is replaced by a proxy
that times its calls, a cache's hits included. A class is refused with a `TypeError`.
"""

from . import _decorators, _frame_events, _frames, _names, _native, _run
from ._native import (
    Counter,
    Gauge,
    Holding,
    Resource,
    Span,
    counter,
    expect,
    finish,
    function,
    gauge,
    is_enabled,
    is_verbose,
    name_worker,
    phase,
    resource,
    size,
    wait,
)
from ._run import init
from ._verbose import verbose

__all__ = [
    "Counter",
    "Gauge",
    "Holding",
    "Resource",
    "Span",
    "counter",
    "expect",
    "finish",
    "function",
    "gauge",
    "init",
    "is_enabled",
    "is_verbose",
    "name_worker",
    "phase",
    "resource",
    "size",
    "verbose",
    "wait",
]

_native.set_hooks(
    name_text=_names.name_text,
    span_or_decorated=_decorators.span_or_decorated,
    decorate=_decorators.decorate,
    thread_name=_run.thread_name,
    may_suspend=_frames.may_suspend,
    frame_of_block=_frames.frame_of_block,
    frame_to_watch=_frames.frame_to_watch,
    start_events=_frame_events.start_events,
    stop_events=_frame_events.stop_events,
)
_names.pickle_by_name()
_run.prepare_for_probed_children()
