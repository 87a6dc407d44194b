#!/usr/bin/env python3
"""Measures what `--llvm` adds to the CPU time of real builds, and how true its times are.

usage: cost.py PHASETOP [cpp] [rust] [agreement] [memory]

PHASETOP is an optimised viewer. It needs clang++ in PATH, and Debian's package googletest.

Two builds differ by more than the cost, as the speed of a shared machine drifts. So the builds that
are compared run at the same time, and take turns on one core. A watched build's time includes the
probe's and the viewer's, whose periodic work is thus counted for a longer time than it would take.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
GTEST = "/usr/src/googletest/googletest"
SOURCES = [str(path) for path in sorted(Path(GTEST, "src").glob("gtest*.cc")) if path.stem != "gtest-all"]
CLANG = ["clang++", "-O2", "-g", f"-I{GTEST}", f"-I{GTEST}/include", "-c"]
CARGO = ["cargo", "build", "--quiet", "--release", "--offline", "-p", "regex-syntax", "--manifest-path",
         f"{ROOT}/Cargo.toml", "--target-dir", "target"]
WATCH = [os.path.abspath(sys.argv[1]), "report", "--llvm"]
misses = []


def show(text, is_met):
    print(text + ("" if is_met else "   MISSED"), flush=True)
    misses.extend([] if is_met else [text])


def usages(*commands):
    """Runs the commands side by side on one core, each in an empty folder."""
    core = {max(os.sched_getaffinity(0))}
    with tempfile.TemporaryDirectory() as scratch:
        start = lambda command: subprocess.Popen(
            command, cwd=tempfile.mkdtemp(dir=scratch), stdout=subprocess.DEVNULL,
            preexec_fn=lambda: os.sched_setaffinity(0, core))
        ended = [os.wait4(process.pid, 0) for process in list(map(start, commands))]
    assert all(status == 0 for _, status, _ in ended), commands
    return [usage for _, _, usage in ended]


def added(plain, *others):
    """The plain build's CPU time, and what each other adds to it in percent."""
    base, *rest = [usage.ru_utime + usage.ru_stime for usage in usages(plain, *others)]
    return base, *[100 * (time / base - 1) for time in rest]


def cpp():
    build = CLANG + SOURCES
    base, ours, theirs = added(build, WATCH + ["--"] + build, build + ["-ftime-trace"])
    show(f"googletest, {base:.1f} s: --llvm adds {ours:.1f}% (at most 3%)", ours <= 3)
    show(f"  -ftime-trace adds {theirs:.1f}% (at least twice as much)", 2 * ours <= theirs)


def rust():
    # Both builds have the symbols that RUSTC_BOOTSTRAP gives.
    base, ours = added(["env", "RUSTC_BOOTSTRAP=1"] + CARGO, WATCH + ["--"] + CARGO)
    show(f"regex-syntax, {base:.1f} s: --llvm adds {ours:.1f}% (at most 3%)", ours <= 3)


def agreement():
    """Both tools time the same compilation, by the wall clock, and without a pass's analyses."""
    command = WATCH + ["--json", "--"] + CLANG + [f"{GTEST}/src/gtest.cc", "-ftime-report", "-o", os.devnull]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    ours = {row["name"]: row["self_ns"] / 1e9 for row in json.loads(done.stdout)["phases"]}
    theirs = Counter()
    for wall, name in re.findall(r"([\d.]+) \( *[\d.]+%\)  ([A-Za-z].*?)(?: #\d+)?$", done.stderr, re.M):
        if name in ours and name != "front end":
            theirs[name] += float(wall)
    for name, time in theirs.most_common(10):
        error = 100 * (ours[name] / time - 1)
        show(f"{name}: {ours[name]:.3f} s, and {time:.3f} s by -ftime-report: {error:+.1f}%", abs(error) <= 10)


def memory():
    """A million functions, in 500 files. The viewer's peak is far above any one compiler's."""
    script = r"""for file in $(seq 500); do
        seq -f "int f${file}_%g(int x) { return x * 3; }" 2000 >$file.c && clang -c $file.c -o /dev/null || exit
    done"""
    [usage] = usages(WATCH + ["--", "sh", "-c", script])
    show(f"a million functions: peak RSS {usage.ru_maxrss >> 10} MiB (at most 2 GiB)", usage.ru_maxrss < 2 << 20)


# This builds the plugin, if that is still to do.
subprocess.run(WATCH + ["--", "true"], check=True, stdout=subprocess.DEVNULL)
for measure in [cpp, rust, agreement, memory]:
    if measure.__name__ in sys.argv[2:] or not sys.argv[2:]:
        measure()
sys.exit(bool(misses))
