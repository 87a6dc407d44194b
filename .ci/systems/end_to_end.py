"""Watches the probe's example `three_workers` in each of the ways that a user would."""

import argparse
import fcntl
import json
import os
import pty
import select
import struct
import subprocess
import tempfile
import termios
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path

PATIENCE_S = 120
FROZEN = Path(__file__).resolve().parents[2] / "tests" / "frozen"


@dataclass
class System:
    viewer: list[str]
    program: list[str]
    # The program's command, as the viewer starts it.
    watched: list[str]
    is_windows: bool

    def phasetop(self, *arguments: str) -> str:
        command = [*self.viewer, *arguments]
        return subprocess.check_output(
            command, stdin=subprocess.DEVNULL, text=True, timeout=PATIENCE_S
        )

    def report(self, *arguments: str) -> dict:
        return json.loads(self.phasetop("report", "--json", "--top", "0", *arguments))


def check_totals(report: dict, status: str = "finished") -> None:
    phases = {row["name"]: row for row in report["phases"]}
    assert (report["status"], report["warnings"]) == (status, []), report["warnings"]
    assert (phases["Compile"]["count"], phases["Link"]["count"]) == (300, 1), phases
    # Each job sleeps for a millisecond, and each of three workers is in one job at a time.
    assert 0.3e9 <= phases["Compile"]["total_ns"] <= 3 * report["wall_ns"], report
    assert [row["count"] for row in report["functions"]] == [30] * 10, report["functions"]
    assert [(row["name"], row["value"]) for row in report["counters"]] == [("Jobs", 300)]
    assert {"worker-0", "worker-1", "worker-2"} <= {row["name"] for row in report["workers"]}
    assert report["rss_peak_bytes"] > 0, report


def report_of_a_command(system: System) -> None:
    check_totals(system.report("--", *system.watched))


def a_command_that_calls_exit(system: System) -> None:
    report = system.report("--", *system.watched, "exit")
    if system.is_windows:
        # `ExitProcess` ends the probe's thread before any handler runs.
        assert "totals may be short" in report["warnings"][0], report["warnings"]
        assert not any(row["exact"] for row in report["phases"]), report["phases"]
    else:
        check_totals(report)


def recording_by_the_probe(system: System) -> None:
    subprocess.run(system.program, env={**os.environ, "PHASETOP_RECORD": "own.ptop"}, check=True)
    check_totals(system.report("own.ptop"))


def recording_by_the_viewer(system: System) -> None:
    system.phasetop("record", "-o", "watched.ptop", "--", *system.watched)
    check_totals(system.report("watched.ptop"))
    assert "Compile" in system.phasetop("export", "--format", "folded", "watched.ptop")


def several_sources(system: System) -> None:
    both = system.report("own.ptop", "watched.ptop")
    assert [row["value"] for row in both["counters"]] == [600], both["counters"]
    assert {row["source"] for row in both["workers"]} == {"own.ptop", "watched.ptop"}


def a_scrape(system: System) -> None:
    serve = [*system.viewer, "export", "--format", "prometheus", "--listen", "0", "--"]
    pipe = subprocess.PIPE
    command = [*serve, *system.watched, "stay"]
    with subprocess.Popen(command, stdin=pipe, stderr=pipe, text=True) as server:
        assert server.stderr
        url = next(line for line in server.stderr if "serving" in line).split()[-1]
        loopback = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        deadline = time.monotonic() + PATIENCE_S
        while b'counter="Jobs"} 300\n' not in (page := loopback.open(url).read()):
            assert time.monotonic() < deadline, page
            time.sleep(0.1)
        server.communicate("\n", timeout=PATIENCE_S)
    assert server.returncode == 0


def recording_from_another_system(system: System) -> None:
    Path("frozen.ptop").write_bytes((FROZEN / "v1-packed.ptop").read_bytes())
    then, now = json.loads((FROZEN / "v1-packed.json").read_text()), system.report("frozen.ptop")
    totals = [[(row["name"], row["total_ns"]) for row in one["phases"]] for one in (then, now)]
    assert totals[0] == totals[1], totals


def attaching_to_a_running_program(system: System) -> None:
    pipe = subprocess.PIPE
    with subprocess.Popen([*system.program, "stay"], stdin=pipe, stdout=pipe, text=True) as host:
        assert host.stdout
        pid = host.stdout.readline().split()[1]
        assert "three_workers" in system.phasetop("list")
        check_totals(system.report("--pid", pid), "running")


def the_screen_of_run(system: System) -> None:
    pid, terminal = pty.fork()
    if pid == 0:
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 30, 120, 0, 0))
        command = [*system.viewer, "run", "--", *system.watched]
        os.execvpe(command[0], command, {**os.environ, "TERM": "xterm-256color"})
    drawn, deadline, has_quit = b"", time.monotonic() + PATIENCE_S, False
    while (ended := os.waitpid(pid, os.WNOHANG))[0] == 0:
        if time.monotonic() > deadline:
            os.kill(pid, 9)
            raise AssertionError(drawn[-4000:])
        if select.select([terminal], [], [], 0.1)[0]:
            try:
                drawn += os.read(terminal, 1 << 16)
            except OSError:  # The viewer has closed the terminal.
                continue
        if not has_quit and all(word in drawn for word in (b"Compile", b"file_", b"finished")):
            has_quit = os.write(terminal, b"q") == 1
    assert has_quit and ended[1] == 0, (ended, drawn[-4000:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runner", help="an emulator, which the viewer too needs for the program")
    parser.add_argument("--wine", action="store_true")
    parser.add_argument("viewer")
    parser.add_argument("program")
    given = parser.parse_args()
    runner = ["wine"] if given.wine else [given.runner] if given.runner else []
    program = [*runner, given.program]
    watched = [f"Z:{given.program}"] if given.wine else program
    system = System([*runner, given.viewer], program, watched, given.wine)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["PHASETOP_DIR"] = "sockets"
        for check in (
            report_of_a_command,
            a_command_that_calls_exit,
            recording_by_the_probe,
            recording_by_the_viewer,
            several_sources,
            a_scrape,
            recording_from_another_system,
            attaching_to_a_running_program,
            the_screen_of_run,
        ):
            print(check.__name__.replace("_", " "), flush=True)
            check(system)


main()
