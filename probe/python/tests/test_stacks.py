"""Python's frames in the samples of `--stacks`, the wait for the GIL, and pools."""

import platform
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest
from watching import MS, Report, Row, report, run, write

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="stacks need Linux on x86-64"
)
IS_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
with_gil = pytest.mark.skipif(IS_FREE_THREADED, reason="a free-threaded build has native frames")
GIL_WAIT = "(waiting for the GIL)"
# Half a second has 50 samples. On a busy machine, many of them have unknown frames.
ENOUGH = 8

SPIN = """
def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(200_000))  # hot
def parse(): spin(0.5)
def emit(): spin(0.5)
"""


def program(folder: Path, source: str) -> list[str]:
    return ["--", *write(folder, SPIN + textwrap.dedent(source))]


def samples(watched: Report, name: str, key: str = "samples", **wanted: object) -> int:
    def is_wanted(row: Row) -> bool:
        return all(row[field] == value for field, value in {"name": name, **wanted}.items())

    return sum(row[key] for row in watched.json["symbols"] if is_wanted(row))


def findings(watched: Report) -> str:
    return str(watched.json["findings"])


@with_gil
@pytest.mark.parametrize("method", ["perf", "ptrace"])
def test_functions_files_and_lines_are_under_their_phases(tmp_path: Path, method: str) -> None:
    source = """
        phasetop.init()
        with phasetop.phase("Parse"): parse()
        with phasetop.phase("Emit"): emit()
    """
    watched = report(tmp_path, "--stacks", "--stack-method", method, *program(tmp_path, source))
    script = tmp_path / "program.py"
    line = script.read_text().split("# hot")[0].count("\n") + 1
    for function, phase, other in [("parse", "Parse", "Emit"), ("emit", "Emit", "Parse")]:
        misplaced = samples(watched, function, path=[other])
        assert samples(watched, function, path=[phase]) > max(ENOUGH, 5 * misplaced)
        # On a busy machine, ptrace mostly finds a thread where it has asked for the time.
        place = {"file": str(script), **({"line": line} if method == "perf" else {})}
        assert samples(watched, "spin", "self_samples", path=[phase], **place) > ENOUGH
    assert samples(watched, "spin", "self_samples") > 0.8 * samples(watched, "spin")


@with_gil
def test_a_stack_that_changes_while_it_is_read_keeps_its_callers(tmp_path: Path) -> None:
    source = """
        def leaf(number): return number
        def walk():
            yield leaf(2)
            yield from sorted(range(2), key=leaf)
        def count():
            while time.thread_time() < 0.4: pass
            while time.thread_time() < 2.4:
                for _ in range(5000): sum(walk())
        count()
    """
    export = ["phasetop", "export", "--format", "folded", "--stacks", *program(tmp_path, source)]
    stacks = [line for line in run(tmp_path, export).splitlines() if ";walk" in line]
    times = [(";<module>;count;" in stack, int(stack.split()[-1])) for stack in stacks]
    torn = sum(time for is_whole, time in times if not is_whole)
    # A reading that is still torn after several tries is taken for whole.
    assert stacks and torn * 40 <= sum(time for _, time in times), stacks


@with_gil
def test_no_sample_gets_the_frames_of_a_later_moment(tmp_path: Path) -> None:
    # Each call takes microseconds, and a thread tends to give way when it asks for the time.
    source = """
        import zlib
        def pack(data=bytes(1 << 15)): zlib.adler32(data)
        def count():
            for _ in range(1000): pass
        def clock(): return time.thread_time()
        while clock() < 2:
            for _ in range(10): pack(), count()
    """
    record = ["phasetop", "record", "--stacks", "--stack-rate", "250", "-o", "run.ptop"]
    run(tmp_path, [*record, *program(tmp_path, source)])
    watched = report(tmp_path, "run.ptop")
    work = samples(watched, "pack") + samples(watched, "count")
    assert work > 50
    # Where perf events are refused, there are no native frames, and a thread is found anywhere.
    if not any("perf events" in text for text in watched.json["warnings"]):
        assert samples(watched, "clock") * 5 < work
        # Only the extension's frames can be on top of a function that calls nothing.
        assert (samples(watched, "count") - samples(watched, "count", "self_samples")) * 40 < work


@with_gil
def test_frames_are_read_after_an_exec_and_where_perf_events_are_refused(tmp_path: Path) -> None:
    # A seccomp filter that fails `perf_event_open`, number 298, with EPERM, as Docker's does.
    refusing = """
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 298), (6, 0, 0, 0x50001), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl, NO_NEW_PRIVS, SECCOMP = ctypes.CDLL(None).prctl, 38, 22
assert prctl(NO_NEW_PRIVS, 1, 0, 0, 0) == 0
assert prctl(SECCOMP, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execvp("phasetop", sys.argv[1:])
"""
    source = """
        if sys.argv[1:]: emit()
        else: parse(), os.execv(sys.executable, [sys.executable, __file__, "again"])
    """
    command = ["phasetop", "report", "--json", "--top", "0", "--stacks", *program(tmp_path, source)]
    watched = Report(run(tmp_path, [sys.executable, "-c", refusing, *command]))
    assert "perf events are refused" in str(watched.json["warnings"])
    assert min(samples(watched, "parse"), samples(watched, "emit")) > 20


@with_gil
def test_extensions_lie_between_the_functions_around_them(tmp_path: Path) -> None:
    source = """
        import sqlite3, zlib
        def pack():
            data, end = os.urandom(1 << 22), time.thread_time() + 0.5
            while time.thread_time() < end: zlib.compress(data)
        def query():
            database = sqlite3.connect(":memory:")
            database.create_function("emit", 0, emit)
            database.execute("select emit()")
        pack()
        query()
    """
    record = ["phasetop", "record", "--stacks", "-o", "run.ptop", *program(tmp_path, source)]
    run(tmp_path, record)
    folded = run(tmp_path, ["phasetop", "export", "--format", "folded", "run.ptop"])
    stacks = [line.rsplit(" ", 1)[0].split(";") for line in folded.splitlines()]

    def has_in_order(*names: str) -> bool:
        return any([name for name in stack if name in names] == list(names) for stack in stacks)

    assert has_in_order("<module>", "pack", "deflate"), folded
    assert has_in_order("<module>", "query", "sqlite3_step", "emit", "spin"), folded


@with_gil
def test_each_thread_has_its_own_frames_and_waits_for_the_gil_with_no_probe(tmp_path: Path) -> None:
    source = """
        threads = [threading.Thread(target=work) for work in (parse, emit, emit)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
    """
    watched = report(tmp_path, "--stacks", *program(tmp_path, source))
    assert samples(watched, "emit") > samples(watched, "parse") > ENOUGH
    assert samples(watched, GIL_WAIT, "blocked_self_samples") > 20
    # The main thread's wait for the others is neither work nor a wait for the GIL.
    assert samples(watched, "<module>") < samples(watched, "parse")
    assert "waited for Python's GIL" in findings(watched)


@with_gil
@pytest.mark.parametrize("flags", [[], ["--stacks"]])
def test_the_wait_for_the_gil_is_told_from_other_waits(tmp_path: Path, flags: list[str]) -> None:
    source = """
        phasetop.init()
        threads = [threading.Thread(target=phasetop.phase("Parse")(parse)) for _ in range(4)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        with phasetop.phase("Sleep"): time.sleep(0.15), threading.Event().wait(0.15)
    """
    watched = report(tmp_path, *flags, *program(tmp_path, source))
    bound = watched.row("phases", "Parse")
    assert 0.5 * bound["blocked_ns"] < bound["gil_ns"] <= bound["blocked_ns"]
    assert bound["gil_ns"] > 500 * MS
    assert watched.row("phases", "Sleep")["gil_ns"] == 0
    found = findings(watched)
    assert "waited for Python's GIL" in found and "mostly in the phase `Parse`" in found
    assert "look for a lock" not in found and "cores" not in found
    if flags:
        assert samples(watched, GIL_WAIT, path=["Parse"]) > 20
        assert samples(watched, GIL_WAIT, path=["Sleep"]) == 0


@pytest.mark.parametrize("has_probe", [False, True])
@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_a_pool_is_sampled_and_is_no_build(tmp_path: Path, method: str, has_probe: bool) -> None:
    source = f"""
        def task(_):
            with phasetop.phase("Parse"): parse()
        if __name__ == "__main__":
            if {has_probe}: phasetop.init()
            with multiprocessing.get_context("{method}").Pool(2) as pool:
                pool.map(task, range(2))
    """
    watched = report(tmp_path, "--stacks", *program(tmp_path, source))
    assert len(watched.json["jobs"]) >= 3
    assert not any(process["is_job"] for process in watched.json["jobs"])
    assert not watched.json["critical_path"]
    if not IS_FREE_THREADED:
        assert samples(watched, "parse") > 2 * ENOUGH
        assert (samples(watched, "parse", path=["Parse"]) > 2 * ENOUGH) == has_probe


def test_only_an_unknown_interpreter_gets_native_frames_and_a_sentence(tmp_path: Path) -> None:
    watched = report(tmp_path, "--stacks", *program(tmp_path, "parse(), emit()"))
    told = [text for text in watched.json["warnings"] if "only native frames" in text]
    assert len(told) == IS_FREE_THREADED
    assert (samples(watched, "_PyEval_EvalFrameDefault") > 50) == IS_FREE_THREADED
    assert (samples(watched, "spin") > 2 * ENOUGH) != IS_FREE_THREADED


@with_gil
def test_the_memory_of_an_installed_program_goes_to_its_distribution(tmp_path: Path) -> None:
    site = tmp_path / "lib/python3.99/site-packages"
    files = {
        tmp_path
        / "bin/tool": f"import sys\nsys.path.append({str(site)!r})\nimport tool\ntool.run()",
        site / "tool.py": "import helper, time\n"
        + SPIN
        + "def run(): parse(), helper.take(), emit()",
        site / "helper.py": "import other\ndef take():\n    global kept\n    kept = other.fill()",
        site / "other.py": "def fill(): return [bytes([1]) * 4000 for _ in range(50_000)]",
        site / "tool-1.dist-info/RECORD": "../../../bin/tool,,\ntool.py,,\nhelper.py,,\n",
        site / "other-1.dist-info/RECORD": "other.py,,\n",
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    watched = report(tmp_path, "--stacks", "--", sys.executable, str(tmp_path / "bin/tool"))
    # Where perf events are refused, page faults are not sampled.
    if not any("perf events" in text for text in watched.json["warnings"]):
        largest = watched.json["held_at_peak"][0]
        assert (largest["symbol"], largest["line"], largest["callers"][0]) == ("take", 4, "run")
