#!/usr/bin/env python3
"""Measures what `--llvm` adds to the CPU time of real builds, and how true its times are.

usage: cost.py PHASETOP [--small] [cpp] [rust] [agreement] [memory]

PHASETOP is an optimised viewer. It needs clang++ in PATH, and Debian's package googletest.

It takes under 4 minutes on 2 cores. --small takes seconds, and only shows that the script works.

The builds that are compared take turns, and the median of ROUNDS rounds counts (3, unless that
variable is set). A watched build's time includes the probe's threads and the viewer.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[3]
GTEST = "/usr/src/googletest/googletest"
SOURCES = [
    str(path) for path in sorted(Path(GTEST, "src").glob("gtest*.cc")) if path.stem != "gtest-all"
]
CLANG = ["clang++", "-O2", "-g", f"-I{GTEST}", f"-I{GTEST}/include", "-c"]
CARGO = [
    "cargo",
    "build",
    "--quiet",
    "--release",
    "--offline",
    "-p",
    "regex-syntax",
    "--manifest-path",
    f"{ROOT}/Cargo.toml",
    "--target-dir",
    "target",
]
WATCH = [os.path.abspath(sys.argv[1]), "report", "--llvm"]
IS_SMALL = "--small" in sys.argv
ROUNDS = int(os.environ.get("ROUNDS", 1 if IS_SMALL else 3))
misses = []


def show(text, is_met):
    print(text + ("" if is_met else "   MISSED"), flush=True)
    misses.extend([] if is_met else [text])


def usage_of(command):
    """Runs the command in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return usage


def added(plain, *others):
    """The plain build's CPU time, and what each other adds to it in percent."""
    rounds = [[sum(usage_of(command)[:2]) for command in [plain, *others]] for _ in range(ROUNDS)]
    shares = ([100 * (time / times[0] - 1) for time in times[1:]] for times in rounds)
    return median(times[0] for times in rounds), *map(median, zip(*shares, strict=True))


def cpp():
    build = CLANG + (SOURCES[:2] if IS_SMALL else SOURCES)
    base, ours, theirs = added(build, WATCH + ["--"] + build, build + ["-ftime-trace"])
    show(f"googletest, {base:.1f} s: --llvm adds {ours:.1f}% (at most 3%)", ours <= 3)
    show(f"  -ftime-trace adds {theirs:.1f}% (at least twice as much)", 2 * ours <= theirs)


def rust():
    # Both builds have the symbols that RUSTC_BOOTSTRAP gives.
    base, ours = added(["env", "RUSTC_BOOTSTRAP=1"] + CARGO, WATCH + ["--"] + CARGO)
    show(f"regex-syntax, {base:.1f} s: --llvm adds {ours:.1f}% (at most 3%)", ours <= 3)


def agreement():
    """Compares the CPU time of passes, with their analyses.

    Both tools time the same compilation, since -ftime-report's own timers slow some passes by half.
    """
    build = CLANG + [f"{GTEST}/src/gtest.cc", "-ftime-report", "-o", os.devnull]
    watched = subprocess.run(
        WATCH + ["--json", "--"] + build, check=True, capture_output=True, text=True
    )
    ours, theirs = Counter(), Counter()
    for row in json.loads(watched.stdout)["paths"]:
        ours.update(dict.fromkeys(row["path"], row["cpu_ns"] / 1e9))
    # The last two columns are the CPU time and the wall time.
    for cpu, name in re.findall(
        r"([\d.]+) \( *[\d.]+%\) +[\d.]+ \( *[\d.]+%\)  ([A-Za-z].*?)(?: #\d+)?$",
        watched.stderr,
        re.M,
    ):
        if name in ours:
            theirs[name] += float(cpu)
    for name, time in theirs.most_common(10):
        error = 100 * (ours[name] / time - 1)
        show(
            f"{name}: {ours[name]:.3f} s, and {time:.3f} s by -ftime-report: {error:+.1f}%",
            abs(error) <= 10,
        )


def memory():
    """A million functions, in 500 files. The viewer's peak is far above any one compiler's."""
    files = 4 if IS_SMALL else 500
    one = 'seq -f "int f$0_%g(int x) { return x * 3; }" 2000 >$0.c && clang -c $0.c -o /dev/null'
    peak = (
        usage_of(WATCH + ["--", "sh", "-c", f"seq {files} | xargs -P2 -n1 sh -c '{one}'"]).ru_maxrss
        >> 10
    )
    show(f"{2000 * files:,} functions: peak RSS {peak} MiB (at most 1280)", peak <= 1280)


# This builds the plugin, if that is still to do.
subprocess.run(WATCH + ["--", "true"], check=True, stdout=subprocess.DEVNULL)
measures = [cpp, rust, agreement, memory]
for measure in [it for it in measures if it.__name__ in sys.argv[2:]] or measures:
    measure()
sys.exit(bool(misses))
