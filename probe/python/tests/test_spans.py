"""The API, in one process."""

from pathlib import Path

from watching import MS, report, run, watch, write


def test_blocks_nest_and_an_exception_closes_them(tmp_path: Path) -> None:
    watched = watch(
        tmp_path,
        """
        files = phasetop.counter("Files")
        with phasetop.phase("Early"):
            phasetop.init()
            phasetop.init("again")
        for name in ["a.py", "b.py", "a.py"]:
            with contextlib.suppress(KeyError), phasetop.function(name), phasetop.phase("Parse"):
                with phasetop.phase("Lex"):
                    time.sleep(0.01)
                    files.add()
                    raise KeyError
        with phasetop.phase("Link"):
            files.add(10)
        """,
    )
    assert watched.paths() == {"Parse": 3, "Parse/Lex": 3, "Link": 1}
    assert watched.counts("functions") == {"a.py": 2, "b.py": 1}
    assert watched.row("phases", "Lex")["self_ns"] >= 29 * MS
    assert watched.row("counters", "Files")["value"] == 13
    assert (watched.names("processes"), watched.names("workers")) == (["program.py"], ["main"])


def test_sizes_give_exponents_also_in_coroutines(tmp_path: Path) -> None:
    watched = watch(
        tmp_path,
        """
        def work(phase, size):
            with phasetop.phase(phase):
                sum(range(size * size))

        async def resumed(size):
            with phasetop.function(f"resumed{size}"):
                phasetop.size(size)
                for _ in range(2):
                    work("Resumed", size)
                    await asyncio.sleep(0)

        async def main():
            await asyncio.gather(*map(resumed, sizes))

        phasetop.init()
        sizes = [int(30 * 1.06**step) for step in range(50)]
        for size in sizes:
            with phasetop.function(f"plain{size}"):
                work("Plain", size)
                phasetop.size(size)
        asyncio.run(main())
        """,
    )
    assert watched.row("functions", "plain30")["size"] == 30
    for phase in ["Plain", "Resumed"]:
        growth = watched.row("growth", phase)
        assert growth["runs"] == 50
        assert abs(growth["exponent"] - 2) < 0.3


def test_expect_counts_plain_functions_and_coroutines(tmp_path: Path) -> None:
    watched = watch(
        tmp_path,
        """
        async def resumed():
            with phasetop.function("resumed"):
                await asyncio.sleep(0)

        phasetop.init()
        phasetop.expect(5)
        with phasetop.function("file"), phasetop.function("item"):
            pass
        asyncio.run(resumed())
        """,
    )
    assert watched.json["progress"] == {"done": 2, "total": 5, "remaining_ns": 0}


def test_decorators_keep_what_they_wrap(tmp_path: Path) -> None:
    watched = watch(
        tmp_path,
        """
        import inspect

        @phasetop.phase("Walk")
        def walk(depth: int, *, leaf: str = "") -> str:
            "Walks."
            return walk(depth - 1, leaf=leaf) if depth else leaf

        class Pass:
            @phasetop.function
            def run(self): return self

            @phasetop.phase("Make")
            @classmethod
            def make(cls): return cls()

        phasetop.init()
        assert walk(2, leaf="x") == "x" and isinstance(Pass.make().run(), Pass)
        assert (walk.__name__, walk.__doc__) == ("walk", "Walks.")
        assert list(inspect.signature(walk).parameters) == ["depth", "leaf"]
        """,
    )
    assert watched.paths() == {"Walk": 1, "Walk/Walk": 1, "Walk/Walk/Walk": 1, "Make": 1}
    assert watched.counts("functions") == {"Pass.run": 1}


def test_threads_are_workers_and_can_share_a_span(tmp_path: Path) -> None:
    watched = watch(
        tmp_path,
        """
        phasetop.init()
        job, together = phasetop.phase("Job"), threading.Barrier(3)

        def work(name):
            if name:
                phasetop.name_worker(name)
            for _ in range(1000):
                with job:
                    pass
            with job:
                together.wait()

        threads = [
            threading.Thread(target=work, name=f"a long name for thread {number}", args=[name])
            for number, name in enumerate(["", "", "own"])
        ]
        for thread in threads:
            thread.start()
        """,
    )
    assert watched.paths() == {"Job": 3003}
    assert watched.names("workers") == [
        "a long name for thread 0",
        "a long name for thread 1",
        "own",
    ]


def test_paths_bytes_and_numbers_are_names_and_stay_distinct(tmp_path: Path) -> None:
    watched = watch(
        tmp_path,
        r"""
        import pathlib
        phasetop.init()
        for name in [pathlib.Path("src/é.py"), b"caf\xe9", "caf\udce8", 7, ""]:
            with phasetop.function(name):
                pass
        """,
    )
    assert watched.names("functions") == ["", "7", r"caf\udce8", r"caf\udce9", "src/é.py"]


def test_verbose_lines_are_formatted_only_under_focus(tmp_path: Path) -> None:
    watched = watch(
        tmp_path,
        """
        phasetop.init()
        with phasetop.function("other"):
            assert not phasetop.is_verbose()
            phasetop.verbose("%d", "no number")
        with phasetop.function("chosen"):
            phasetop.verbose("%d spills", 2)
            phasetop.verbose("100%")
        """,
        PHASETOP_VERBOSE_FOCUS="chosen",
    )
    assert [line["text"] for line in watched.json["verbose"]] == ["2 spills", "100%"]


def test_waits_and_gauges(tmp_path: Path) -> None:
    watched = watch(
        tmp_path,
        """
        depth = phasetop.gauge("QueueDepth")
        phasetop.init()

        @phasetop.function("reader")
        def lines():
            with phasetop.wait("Disk"):
                time.sleep(0.02)
            yield

        with phasetop.function("main"), phasetop.wait("Input"):
            time.sleep(0.02)
        list(lines())
        depth.set(7)
        depth.add(-4.5)
        """,
    )
    assert watched.paths() == {"Input": 1, "Disk": 1}
    for function in ["main", "reader"]:
        assert watched.row("functions", function)["wait_ns"] >= 19 * MS
    gauge = watched.row("gauges", "QueueDepth")
    assert (gauge["value"], gauge["max"]) == (2.5, 7)


def test_the_holder_of_a_lock_is_blamed_for_the_wait(tmp_path: Path) -> None:
    watched = watch(
        tmp_path,
        """
        lock = threading.Lock()
        cache = phasetop.resource("Cache").holding(lock)
        with cache:
            assert lock.locked()
        phasetop.init()

        @phasetop.function
        def waiter():
            with contextlib.suppress(KeyError), cache:
                raise KeyError

        thread = threading.Thread(target=waiter)
        with phasetop.function("holder"), cache:
            thread.start()
            while sys._current_frames()[thread.ident].f_code.co_name != "waiter":
                time.sleep(0.01)
            time.sleep(0.3)
        thread.join()
        assert not lock.locked()
        """,
    )
    cache = watched.row("resources", "Cache")
    assert (cache["acquired"], cache["contended"]) == (2, 1)
    assert watched.row("functions", "holder")["blame_ns"] > 0


def test_a_dormant_probe_leaves_the_standard_library_alone(tmp_path: Path) -> None:
    program = write(
        tmp_path,
        """
        plain_exit = os._exit
        phasetop.init(only_when_asked=True)
        with phasetop.phase("Work"):
            print(phasetop.is_enabled(), os._exit is plain_exit)
        """,
    )
    assert run(tmp_path, program) == "False True\n"
    assert run(tmp_path, program, PHASETOP="on") == "True False\n"


def test_the_last_spans_survive_ctrl_c_and_a_hard_exit(tmp_path: Path) -> None:
    for ending, status in [("raise KeyboardInterrupt", -2), ("os._exit(3)", 3)]:
        source = f"phasetop.init(record='run.ptop')\nwith phasetop.phase('Last'): pass\n{ending}"
        run(tmp_path, write(tmp_path, source), status)
        recorded = report(tmp_path, "run.ptop")
        assert (recorded.json["status"], recorded.paths()) == ("finished", {"Last": 1})
