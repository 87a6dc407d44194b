import os
from collections.abc import Callable, Sequence
from types import CodeType, FrameType, TracebackType
from typing import Any, Protocol, TypeAlias, TypeVar, final, overload

_Name: TypeAlias = str | bytes | int | os.PathLike[str] | os.PathLike[bytes]
_Function = TypeVar("_Function", bound=Callable[..., Any])

@final
class Span:
    """A context manager and a decorator. It keeps no state, so it can be kept and shared."""

    def __enter__(self) -> None: ...
    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
        /,
    ) -> None: ...
    def __call__(self, function: _Function) -> _Function: ...

@overload
def phase(name: _Name, /) -> Span:
    """A phase: a named timer. Phases nest, and their names are kept for the whole run."""

@overload
def phase(name: _Function, /) -> _Function:
    """Decorates a function with a phase of its own name."""

@overload
def function(name: _Name, /) -> Span:
    """The unit of work, such as a file or a query. Any number of distinct names is fine."""

@overload
def function(name: _Function, /) -> _Function:
    """Decorates a function as a unit of work of its own name."""

@overload
def wait(name: _Name, /) -> Span:
    """A phase that is waiting and not work. It does not count towards its function's rank."""

@overload
def wait(name: _Function, /) -> _Function:
    """Decorates a function with a wait of its own name."""

@final
class Counter:
    def add(self, value: int = 1, /) -> None:
        """Adds a number that is not negative, in this thread's current phase and function."""

def counter(name: _Name, /) -> Counter:
    """The sum of this name. Keep the handle: one made before `init` works after it."""

@final
class Gauge:
    def set(self, level: float, /) -> None: ...
    def add(self, change: float, /) -> None:
        """Raises the level, or lowers it by a negative change. It starts at 0."""

def gauge(name: _Name, /) -> Gauge:
    """The level of this name, which all threads share, such as the depth of a queue."""

class _Lock(Protocol):
    def acquire(self, blocking: bool = ..., /) -> bool: ...
    def release(self) -> None: ...

@final
class Holding:
    def __enter__(self) -> None: ...
    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
        /,
    ) -> None: ...

@final
class Resource:
    def holding(self, lock: _Lock, /) -> Holding:
        """Does what `with lock` does, and tells the viewer of the wait and the hold.

        It takes the locks and semaphores of `threading` and `multiprocessing`, but not `asyncio`'s.
        """

def resource(name: _Name, /) -> Resource:
    """What a lock or a semaphore is called in the viewer."""

def is_verbose() -> bool:
    """Whether this thread is inside a function that has verbose focus."""

def verbose(message: object, /, *arguments: object) -> None:
    """Formats `message % arguments` and sends it to the viewer, only if `is_verbose()`."""

def is_enabled() -> bool:
    """Whether a run has begun and not ended."""

def name_worker(name: _Name, /) -> None:
    """Names this thread in the viewer. The default is the thread's own name."""

def finish() -> None:
    """Ends the run now, as is needed before `os.exec`. It cannot be started again."""

# The rest is for the package's own modules.

def is_wanted(only_when_asked: bool) -> bool:
    """Whether the environment allows a run with this setting."""

def start(label: str, record: str | None, only_when_asked: bool) -> bool:
    """Starts the run, and says whether one is on."""

def start_when_used(label: str, record: str | None) -> None:
    """Has a child of a probed process start its own run at its first span or count."""

def after_fork() -> None:
    """As `start_when_used`, in a forked child, if its parent had a run."""

def give_notice(pids: Sequence[int]) -> None:
    """Waits, for 500 ms at most, until the probes of these processes have sent all they have."""

@final
class Activity:
    """A generator or a task. The spans that begin while it is resumed are suspended with it."""

    def __new__(cls, span: Span | None = None) -> Activity:
        """It starts suspended, inside `span` if that is given."""

    def resume(self) -> None: ...
    def suspend(self) -> bool:
        """Says whether it has spans to resume."""

    def discard(self, span: Span) -> None:
        """Forgets a span that has ended while the activity was suspended."""

    def has_spans(self) -> bool: ...

def set_hooks(
    decorate: Callable[[Span, Any], Any],
    thread_name: Callable[[], str],
    may_suspend: Callable[[CodeType], bool],
    watch: Callable[[FrameType], bool],
    unwatch: Callable[[FrameType, Span | None], None],
) -> None:
    """Gives this module the functions that it calls back.

    `decorate` wraps a function in a span, and `thread_name` names a new worker. When code for which
    `may_suspend` is true opens a span, `watch` gets its frame. If that gives true, `unwatch` is
    called when the span ends, with the span if it was suspended at that moment.
    """
