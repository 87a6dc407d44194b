"""All of the work of child processes is counted, however they start and end."""

from pathlib import Path

import pytest
from watching import Report, report, run, watch, write

each_method = pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
TASK = """
        tasks, latest = phasetop.counter("Tasks"), phasetop.gauge("Latest")
        guarded = phasetop.resource("Table").holding(threading.Lock())

        def task(number):
            assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
            with phasetop.function(f"input {number % 5}"), phasetop.phase("Task"), guarded:
                tasks.add()
                latest.set(number)
            return number

        if __name__ == "__main__":
            context = multiprocessing.get_context(sys.argv[1])
"""


def assert_tasks(watched: Report, count: int) -> None:
    assert watched.counts("phases")["Task"] == count
    assert watched.row("counters", "Tasks")["value"] == count
    assert watched.row("resources", "Table")["acquired"] == count
    assert set(watched.names("gauges")) == {"Latest"}
    assert sum(watched.counts("functions").values()) == count


@each_method
@pytest.mark.parametrize("place", ["guard", "module", "initializer"])
def test_a_pool_that_is_terminated(tmp_path: Path, method: str, place: str) -> None:
    watched = watch(
        tmp_path,
        f"""
        {"phasetop.init()" * (place == "module")}
        {TASK}
            {"phasetop.init()" * (place == "guard")}
            initializer = {"phasetop.init" if place == "initializer" else None}
            with phasetop.phase("Drive"), context.Pool(3, initializer) as pool:
                assert pool.map(task, range(500)) == list(range(500))
        """,
        method,
    )
    assert_tasks(watched, 500)
    assert watched.paths() == {"Task": 500} | ({} if place == "initializer" else {"Drive": 1})
    assert all("PoolWorker" in name or name == "main" for name in watched.names("workers"))


@each_method
def test_workers_that_exit_or_are_left_running(tmp_path: Path, method: str) -> None:
    watched = watch(
        tmp_path,
        f"""{TASK}
            from concurrent.futures import ProcessPoolExecutor
            phasetop.init()
            with ProcessPoolExecutor(2, context) as executor:
                list(executor.map(task, range(100)))
                executor.submit(tasks.add, 0).result()
            with context.Pool(2, maxtasksperchild=1) as pool:
                pool.map(task, range(4), chunksize=1)
            never_closed = context.Pool(2)
            never_closed.map(task, range(100))
        """,
        method,
    )
    assert_tasks(watched, 204)


@each_method
def test_a_process_that_is_terminated_or_killed(tmp_path: Path, method: str) -> None:
    watched = watch(
        tmp_path,
        f"""
        def serve(pipe, is_graceful):
            task(0)
            if is_graceful:
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
                signal.signal(signal.SIGTERM, lambda *_: None)
            pipe.send("done")
            if not is_graceful:
                time.sleep(1000)
            signal.sigwait([signal.SIGTERM])
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            task(1)
        {TASK}
            phasetop.init()
            ends = [("terminate", False, -15), ("kill", False, -9), ("terminate", True, 0)]
            for end, is_graceful, status in ends:
                ours, theirs = context.Pipe()
                child = context.Process(target=serve, args=[theirs, is_graceful])
                child.start()
                ours.recv()
                getattr(child, end)()
                child.join()
                assert child.exitcode == status
        """,
        method,
    )
    assert_tasks(watched, 4)


def test_plain_forks_and_grandchildren(tmp_path: Path) -> None:
    watched = watch(
        tmp_path,
        f"""{TASK}
            import subprocess
            phasetop.init("driver")
            subprocess.run(["true"], preexec_fn=lambda: None)
            with phasetop.phase("Fork"):
                child = os.fork()
            task(0)
            if child == 0:
                phasetop.counter("Late").add(2)
                with context.Pool(1) as pool:
                    pool.map(task, range(10))
                os._exit(0)
            os.wait()
        """,
        "spawn",
    )
    assert_tasks(watched, 12)
    assert (watched.counts("phases")["Fork"], watched.row("counters", "Late")["value"]) == (1, 2)
    assert watched.names("processes") == ["driver"] * 3


@each_method
def test_each_worker_records_to_a_file_of_its_own(tmp_path: Path, method: str) -> None:
    source = f"""{TASK}
            phasetop.init(record="run.ptop")
            with phasetop.phase("Drive"), context.Pool(2) as pool:
                pool.map(task, range(100))
        """
    run(tmp_path, [*write(tmp_path, source), method])
    assert report(tmp_path, "run.ptop").paths() == {"Drive": 1}
    workers = [report(tmp_path, str(file)) for file in tmp_path.glob("run.ptop.*")]
    assert sum(worker.counts("phases")["Task"] for worker in workers) == 100
    assert {worker.json["status"] for worker in workers} == {"finished"}
