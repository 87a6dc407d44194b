"""Has the interpreter tell when a watched frame is suspended, and when it goes on.

Python 3.12 does that for one function at no cost to others. Earlier versions have only
`sys.setprofile`, which slows the whole thread. There it is on only while a `with` block that has a
`yield` or an `await` in it is open.
"""

import functools
import sys
from types import CodeType, FrameType

from ._native import Activity

watched: dict[FrameType, Activity] = {}


def _suspend(frame: FrameType) -> None:
    """A frame whose spans have all been ended from elsewhere need not be watched any longer."""
    if (activity := watched.get(frame)) and not activity.suspend():
        del watched[frame]


if sys.version_info >= (3, 12):
    _EVENTS = sys.monitoring.events

    def ask_for_events(frame: FrameType) -> bool:
        """Says whether the frame's activity will be suspended and resumed with it."""
        tool = _claim_tool()
        if tool is not None:
            events = _EVENTS.PY_YIELD | _EVENTS.PY_RESUME
            sys.monitoring.set_local_events(tool, frame.f_code, events)
        return tool is not None

    @functools.cache
    def _claim_tool() -> int | None:
        """Takes one of the two ids that are not set aside for a kind of tool, if one is free."""
        tool = next((tool for tool in (4, 3) if sys.monitoring.get_tool(tool) is None), None)
        if tool is not None:
            sys.monitoring.use_tool_id(tool, "phasetop")
            sys.monitoring.register_callback(tool, _EVENTS.PY_YIELD, _on_yield)
            sys.monitoring.register_callback(tool, _EVENTS.PY_RESUME, _on_resume)
            sys.monitoring.register_callback(tool, _EVENTS.PY_THROW, _on_resume)
            # This event cannot be asked for one function alone.
            sys.monitoring.set_events(tool, _EVENTS.PY_THROW)
        return tool

    def _on_yield(_code: CodeType, *_: object) -> None:
        _suspend(sys._getframe(1))

    def _on_resume(_code: CodeType, *_: object) -> None:
        if activity := watched.get(sys._getframe(1)):
            activity.resume()

else:

    def ask_for_events(frame: FrameType) -> bool:
        """A thread has one profile function, and another profiler keeps it."""
        if not _may_yield_in_block(frame.f_code, frame.f_lasti):
            return False
        if sys.getprofile() is None:
            sys.setprofile(_on_event)
        return sys.getprofile() is _on_event

    def _on_event(frame: FrameType, event: str, _: object) -> None:
        activity = watched.get(frame)
        if activity is None:
            if not watched:
                sys.setprofile(None)
        elif event == "call":
            activity.resume()
        elif event == "return":
            _suspend(frame)

    @functools.lru_cache(maxsize=1024)
    def _may_yield_in_block(code: CodeType, start: int) -> bool:
        """In these versions, a `with` block lies between its first instruction and its handler."""
        import dis

        bytecode = dis.Bytecode(code)
        first, *rest = (one for one in bytecode if one.offset >= start)
        if first.opname == "SETUP_WITH":
            end = first.argval
        elif first.opname == "BEFORE_WITH":
            entries = getattr(bytecode, "exception_entries")  # noqa: B009
            handlers = (one.target for one in entries if one.start <= rest[0].offset < one.end)
            end = next(handlers, len(code.co_code))
        else:
            return True
        return any(one.opname.startswith("YIELD_") and one.offset < end for one in rest)
