"""Times the phases and functions of a running program, for the `phasetop` viewer.

    import phasetop

    phasetop.init()
    for path in paths:
        with phasetop.function(path), phasetop.phase("Parse"):
            ...

Before `init`, every call does nothing.
"""

from . import _decorators, _frames, _native, _run
from ._native import (
    Counter,
    Gauge,
    Holding,
    Resource,
    Span,
    counter,
    finish,
    function,
    gauge,
    is_enabled,
    is_verbose,
    name_worker,
    phase,
    resource,
    verbose,
    wait,
)
from ._run import init

__all__ = [
    "Counter",
    "Gauge",
    "Holding",
    "Resource",
    "Span",
    "counter",
    "finish",
    "function",
    "gauge",
    "init",
    "is_enabled",
    "is_verbose",
    "name_worker",
    "phase",
    "resource",
    "verbose",
    "wait",
]

_native.set_hooks(
    decorate=_decorators.decorate,
    thread_name=_run.thread_name,
    may_suspend=_frames.may_suspend,
    watch=_frames.watch,
    unwatch=_frames.unwatch,
)
_run.prepare_for_probed_children()
