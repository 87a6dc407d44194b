"""Compares the hottest functions of `phasetop --stacks` with py-spy's, in one run of black.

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
MODULES = ["_pydecimal", "argparse", "inspect", "tarfile"] * 2


def phasetop(*arguments: str) -> str:
    ran = subprocess.run(["phasetop", *arguments], capture_output=True, text=True)
    return ran.stdout


def self_shares(folded: str, is_python: Callable[[str], bool]) -> dict[str, float]:
    """Charges each stack to its innermost Python function. The largest percentage comes first."""
    weights = collections.Counter[str]()
    for line in folded.splitlines():
        stack, weight = line.rsplit(" ", 1)
        if functions := [name for name in stack.split(";") if is_python(name)]:
            weights[functions[-1]] += int(weight)
    assert weights, "no sample has a Python frame"
    return {name: 100 * weight / weights.total() for name, weight in weights.most_common()}


def main() -> int:
    files = [spec.origin for spec in map(importlib.util.find_spec, MODULES) if spec and spec.origin]
    script = f"import black\nfor f in {files}: black.format_str(open(f).read(), mode=black.Mode())"
    with tempfile.TemporaryDirectory() as folder:
        recording, raw = f"{folder}/run.ptop", f"{folder}/py-spy.txt"
        record = ["record", "--stacks", "--stack-rate", RATE, "-o", recording, "--"]
        py_spy = ["py-spy", "record", "--rate", RATE, "--format", "raw", "--output", raw, "--"]
        phasetop(*record, *py_spy, sys.executable, "-c", script)
        symbols = json.loads(phasetop("report", "--json", "--top", "0", recording))["symbols"]
        names = {row["name"] for row in symbols if row["module"].endswith((".py", ">"))}
        ours = self_shares(phasetop("export", "--format", "folded", recording), names.__contains__)
        theirs = self_shares(re.sub(r" \([^;\n]*\)", "", Path(raw).read_text()), bool)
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
