import os
from collections.abc import Callable
from types import CodeType, FrameType, TracebackType
from typing import Any, Protocol, TypeAlias, TypeVar, final, overload

_Name: TypeAlias = str | bytes | int | os.PathLike[str] | os.PathLike[bytes]

class _Descriptor(Protocol):
    def __get__(self, instance: Any, owner: Any, /) -> Any: ...

_Function = TypeVar("_Function", bound=Callable[..., Any] | _Descriptor)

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
    @property
    def _maker(self) -> str: ...
    @property
    def _name(self) -> str: ...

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
    @property
    def _name(self) -> str: ...
    def add(self, value: int = 1, /) -> None:
        """Adds a number that is not negative, in this thread's current phase and function."""

def counter(name: _Name, /) -> Counter:
    """The sum of this name. Keep the handle: one made before `init` works after it."""

@final
class Gauge:
    @property
    def _name(self) -> str: ...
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
    @property
    def _name(self) -> str: ...
    def holding(self, lock: _Lock, /) -> Holding:
        """Does what `with lock` does, and tells the viewer of the wait and the hold.

        It takes the locks and semaphores of `threading` and `multiprocessing`, but not `asyncio`'s.
        """

def resource(name: _Name, /) -> Resource:
    """What a lock or a semaphore is called in the viewer."""

def size(size: int, /) -> None:
    """The size of this run of the innermost function, in any unit, at any time before it ends."""

def expect(functions: int, /) -> None:
    """So many more functions are to come. The viewer then shows the time left."""

def is_verbose() -> bool:
    """Whether this thread is inside a function that has verbose focus."""

def is_enabled() -> bool:
    """Whether a run has begun and not ended."""

def name_worker(name: _Name, /) -> None:
    """Names this thread in the viewer. The default is the thread's own name."""

def finish() -> None:
    """Ends the run now, as is needed before `os.exec`. It cannot be started again."""

# The rest is for the package's own modules.

def send_verbose(line: str, /) -> None: ...
def is_wanted(only_when_asked: bool) -> bool:
    """Whether the environment allows a run with this setting."""

def start(label: str, record: str | None, only_when_asked: bool) -> bool:
    """Starts the run, and says whether one is on."""

def start_when_used(label: str, record: str | None) -> None:
    """Has a child of a probed process start its own run at its first span or count."""

def after_fork() -> None:
    """As `start_when_used`, in a forked child, if its parent had a run."""

def give_notice(pids: list[int]) -> None:
    """Waits, for 500 ms at most, until the probes of these processes have sent all they have."""

@final
class Activity:
    """A generator or a task. The spans that begin in its steps are suspended between them."""

    def __new__(cls, span: Span | None = None) -> Activity:
        """It starts suspended, inside `span` if that is given."""

    def run(
        self, step: Callable[..., Any], first: Any = ..., second: Any = ..., third: Any = ..., /
    ) -> Any:
        """Calls `step` with the arguments that follow it, while the activity's spans are open."""

def on_yield(code: CodeType, _offset: int, _value: object, /) -> None:
    """A callback for `sys.monitoring`, which suspends the spans of the calling frame."""

def on_resume(code: CodeType, _offset: int, _error: object = None, /) -> None:
    """A callback for `sys.monitoring`, which resumes the spans of the calling frame."""

def on_profile_event(frame: FrameType, event: str, _argument: object, /) -> None:
    """A callback for `sys.setprofile`, which does both."""

def on_raise(code: CodeType, _offset: int, _error: object, /) -> None:
    """A callback for `sys.monitoring`, which ends a span if its `with` block will never begin."""

def expect_raises() -> None:
    """Has each span note what `on_raise` needs."""

def forget_frames() -> None:
    """Stops watching all frames, in a forked child."""

def set_hooks(
    name_text: Callable[[Any], str],
    span_or_decorated: Callable[[str, Any], Any],
    decorate: Callable[[Span, Any], Any],
    thread_name: Callable[[], str],
    may_suspend: Callable[[CodeType], bool],
    frame_of_block: Callable[[FrameType], FrameType | None],
    frame_to_watch: Callable[[FrameType], FrameType | None],
    start_events: Callable[[], object],
    stop_events: Callable[[], object],
) -> None:
    """Gives this module the functions that it calls back.

    `name_text` converts a name that is not a plain string, and `span_or_decorated` takes such an
    argument of `phase`, `wait` or `function`. `decorate` wraps a function in a span. `thread_name`
    names a new worker.

    When code for which `may_suspend` is true opens a span, `frame_to_watch` gets its frame, and
    gives the frame whose suspensions the span is to follow, if any. `start_events` is called then,
    and `stop_events` when no frame is watched any longer. Those two must run no Python code.
    `frame_of_block` gives the frame whose `with` block a span belongs to.
    """
