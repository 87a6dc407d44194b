"""Generators and tasks are charged only while they run, and each of their spans counts once.

A path shows what was open around a span, so these tests need not trust a clock.
"""

from pathlib import Path

import pytest
from watching import MS, watch

# Each puts `Source` around the whole of a generator's body, or of a coroutine's.
WRAPPINGS = {
    "decorator": ('@phasetop.phase("Source")', "contextlib.nullcontext()"),
    "block": ("", 'phasetop.phase("Source")'),
    "block in a decorator": ('@phasetop.function("source")', 'phasetop.phase("Source")'),
    "context manager": ("", "source_phase()"),
    "class": ("", "SourcePhase()"),
}
HELPERS = """
        phasetop.init()

        @contextlib.contextmanager
        def source_phase():
            with phasetop.phase("Source"):
                yield

        class SourcePhase:
            span = phasetop.phase("Source")
            def __enter__(self): self.span.__enter__()
            def __exit__(self, *error): self.span.__exit__(*error)

        def mark(name):
            with phasetop.phase(name):
                pass
"""
each_wrapping = pytest.mark.parametrize(("decorator", "block"), WRAPPINGS.values(), ids=WRAPPINGS)


@each_wrapping
def test_a_generator(tmp_path: Path, decorator: str, block: str) -> None:
    watched = watch(
        tmp_path,
        f"""{HELPERS}
        {decorator}
        def source():
            with {block}:
                try:
                    while (yield) != "stop":
                        mark("Item")
                except KeyError:
                    mark("Caught")
                    yield
                finally:
                    mark("Last")
            return "result"

        stopped, thrown, dropped = source(), source(), source()
        for _ in range(3):
            next(stopped), next(thrown), next(dropped)
            with phasetop.phase("Consume"):
                time.sleep(0.1)
        try:
            stopped.send("stop")
        except StopIteration as stop:
            assert stop.value == "result"
            mark("Returned")
        thrown.throw(KeyError())
        thrown.close()
        del dropped
        mark("After")
        assert sys.getprofile() is None
        """,
    )
    inside = {"Source": 3, "Source/Item": 6, "Source/Caught": 1, "Source/Last": 3}
    assert watched.paths() == {**inside, "Consume": 3, "Returned": 1, "After": 1}
    assert watched.row("phases", "Source")["total_ns"] < 300 * MS


@each_wrapping
@pytest.mark.parametrize("start", ["asyncio.run(main())", "in_turns(source(), source())"])
def test_tasks(tmp_path: Path, decorator: str, block: str, start: str) -> None:
    watched = watch(
        tmp_path,
        f"""{HELPERS}
        async def step():
            with phasetop.phase("Step"):
                await asyncio.sleep(0)
                mark("Item")

        {decorator}
        async def source():
            with {block}:
                for _ in range(3):
                    await step()
            return "result"

        async def main():
            assert await asyncio.gather(source(), source()) == ["result"] * 2

        def in_turns(*coroutines):
            for _ in range(4):
                for coroutine in coroutines:
                    with contextlib.suppress(StopIteration):
                        coroutine.send(None)

        with phasetop.phase("Loop"):
            {start}
        mark("After")
        """,
    )
    inside = {"Loop/Source": 2, "Loop/Source/Step": 6, "Loop/Source/Step/Item": 6}
    assert watched.paths() == {"Loop": 1, **inside, "After": 1}


@each_wrapping
def test_an_async_generator_and_a_cancelled_task(
    tmp_path: Path, decorator: str, block: str
) -> None:
    watched = watch(
        tmp_path,
        f"""{HELPERS}
        {decorator}
        async def source():
            with {block}:
                try:
                    for number in range(3):
                        await asyncio.sleep(0)
                        mark("Item")
                        yield number
                finally:
                    await asyncio.sleep(0)
                    mark("Last")

        async def sleeper():
            with phasetop.phase("Sleep"):
                try:
                    await asyncio.sleep(1000)
                finally:
                    mark("Cancelled")

        async def main():
            task = asyncio.create_task(sleeper())
            async for _ in source():
                mark("Consume")
            await asyncio.sleep(0.3)
            assert await anext(unfinished) == 0
            task.cancel()

        unfinished = source()
        asyncio.run(main())
        """,
    )
    inside = {"Source": 2, "Source/Item": 4, "Source/Last": 2}
    assert watched.paths() == {**inside, "Consume": 3, "Sleep": 1, "Sleep/Cancelled": 1}
    assert watched.row("phases", "Sleep")["total_ns"] < 300 * MS


def test_a_block_that_does_not_yield_is_not_slowed(tmp_path: Path) -> None:
    watched = watch(
        tmp_path,
        f"""{HELPERS}
        def source():
            for _ in range(3):
                with phasetop.function("item"), phasetop.phase("Source"):
                    try:
                        profile = sys.getprofile()
                    finally:
                        mark("Item")
                yield profile

        assert list(source()) == [None] * 3
        """,
    )
    assert watched.paths() == {"Source": 3, "Source/Item": 3}


def test_a_decorated_generator_can_move_between_threads(tmp_path: Path) -> None:
    watched = watch(
        tmp_path,
        f"""{HELPERS}
        @phasetop.phase("Source")
        def source():
            while True:
                time.sleep(0.01)
                yield mark("Item")

        items = source()
        for name in "abc":
            thread = threading.Thread(target=next, args=[items], name=name)
            thread.start()
            thread.join()
        """,
    )
    assert watched.paths() == {"Source": 1, "Source/Item": 3}
    assert watched.row("phases", "Source")["max_ns"] >= 29 * MS
    assert {"a", "b", "c"} <= set(watched.names("workers"))
