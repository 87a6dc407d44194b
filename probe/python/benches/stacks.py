"""Compares the hottest functions of `phasetop --stacks` with py-spy's, on black.

`phasetop`, `py-spy` and a black that is not compiled must be installed. It exits with 1 if a
function in either top ten differs by more than 5 points of the self samples. py-spy shows no
native frames here, so the time in extensions counts for the Python function that called them.
"""

import collections
import importlib.util
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

RATE = "250"
MOST_POINTS = 5.0
MODULES = ["_pydecimal", "argparse", "inspect", "tarfile"]


def output_of(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def self_shares(folded: str, is_python: Callable[[str], bool]) -> dict[str, float]:
    """Charges each stack to its innermost Python function. The largest percentage comes first."""
    weights = collections.Counter[str]()
    for line in folded.splitlines():
        stack, weight = line.rsplit(" ", 1)
        functions = [name for name in stack.split(";") if is_python(name)]
        weights[functions[-1] if functions else "(native)"] += int(weight)
    return {name: 100 * weight / weights.total() for name, weight in weights.most_common()}


def by_phasetop(command: list[str], file: str) -> dict[str, float]:
    output_of("phasetop", "record", "--stacks", "--stack-rate", RATE, "-o", file, "--", *command)
    symbols = json.loads(output_of("phasetop", "report", "--json", "--top", "0", file))["symbols"]
    names = {row["name"] for row in symbols if row["module"].endswith((".py", ">"))}
    return self_shares(
        output_of("phasetop", "export", "--format", "folded", file), names.__contains__
    )


def by_py_spy(command: list[str], file: str) -> dict[str, float]:
    record = ["py-spy", "record", "--rate", RATE, "--format", "raw", "--output", file]
    # It can fail with its work done, when it finds that the command has ended.
    subprocess.run([*record, "--", *command], stdout=subprocess.DEVNULL)
    return self_shares(re.sub(r" \([^;\n]*\)", "", Path(file).read_text()), bool)


def main() -> int:
    files = [spec.origin for spec in map(importlib.util.find_spec, MODULES) if spec and spec.origin]
    # The garbage collector's pauses would fall into other functions in each run.
    script = f"""
import black, gc
gc.disable()
for file in {files * 2}:
    black.format_str(open(file).read(), mode=black.Mode())
    gc.collect()
"""
    command = [sys.executable, "-c", script]
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = (
            by_phasetop(command, f"{folder}/ours"),
            by_py_spy(command, f"{folder}/theirs"),
        )
    print("phasetop  py-spy")
    largest = 0.0
    for function in dict.fromkeys(list(theirs)[:10] + list(ours)[:10]):
        our, their = ours.get(function, 0), theirs.get(function, 0)
        largest = max(largest, abs(our - their))
        print(f"{our:7.1f}% {their:6.1f}%  {function}")
    print(f"The largest difference is {largest:.1f} points.")
    return int(largest > MOST_POINTS)


if __name__ == "__main__":
    sys.exit(main())
