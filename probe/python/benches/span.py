"""The cost of one empty `with` block, as a ratio to `contextlib.nullcontext` in the same run.

It exits with 1 if `with phasetop.phase(...)` costs more than that.
"""

import contextlib
import statistics
import sys
import timeit

import phasetop

ROUNDS = 41
BLOCKS = 20_000
BASELINE = "with contextlib.nullcontext(): pass"
TARGET = 'with phasetop.phase("Parse"): pass'
STATEMENTS = [
    BASELINE,
    TARGET,
    'with phasetop.function("lexer.py"): pass',
    "with kept: pass",
    "call_with_nothing()",
    "call_with_phase()",
    "files.add(1)",
]


def call_with_nothing() -> None:
    with contextlib.nullcontext():
        pass


def call_with_phase() -> None:
    """The first span of a call also pays for a look at the call's frame."""
    with phasetop.phase("Parse"):
        pass


def main() -> int:
    phasetop.init()
    names = {
        **globals(),
        "kept": phasetop.phase("Parse"),
        "files": phasetop.counter("Files"),
    }
    timers = {statement: timeit.Timer(statement, globals=names) for statement in STATEMENTS}
    # Each round times every statement, so that a busy moment of the machine spoils few ratios.
    rounds = [{text: timer.timeit(BLOCKS) for text, timer in timers.items()} for _ in range(ROUNDS)]
    ratios = {}
    print(f"Python {sys.version.split()[0]}")
    for statement in STATEMENTS:
        ratios[statement] = statistics.median(one[statement] / one[BASELINE] for one in rounds)
        nanoseconds = statistics.median(one[statement] for one in rounds) / BLOCKS * 1e9
        print(f"{statement:44} {nanoseconds:6.0f} ns {ratios[statement]:6.2f}")
    return int(ratios[TARGET] > 1)


if __name__ == "__main__":
    sys.exit(main())
