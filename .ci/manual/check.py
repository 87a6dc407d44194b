#!/usr/bin/env python3
"""Runs the commands of the README and the tutorial with the debug viewer, and checks their output.

There is no terminal, so a command that would open the screen prints its report instead.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True

from pages import REPOSITORY, TUTORIAL, Reader, expect_claims  # noqa: E402

# The README's commands that take minutes or need more tools, and the check that runs each.
LEFT_TO = {
    "cargo install --locked --path tui": ".ci/install",
    "cargo test --workspace": ".ci/run",
    "phasetop run --llvm -- make -j8": ".ci/llvm",
}

# What each of its other commands must print.
EXPECTED = {
    "phasetop demo": "Slowest functions",
    "cargo add phasetop-probe --path ../phasetop/probe --features enabled": "+ enabled",
    "phasetop run -- cargo run --release": "Count",
    "phasetop report --stacks -- cargo run --release": "Count",
    "phasetop run -- make -j8": "Critical path",
    "make clean": "rm ",
    "phasetop report --forecast 16 -- make -j8": "Forecast",
    "phasetop cargo build --release": "front end",
    "phasetop report --stacks 4182": "nanosleep",
}

# Stands for the reader's build. Each job lasts long enough to be seen.
MAKEFILE = """\
all.txt: one.txt two.txt
\tsleep 0.3; cat one.txt two.txt > all.txt
%.txt:
\tsleep 0.3; echo done > $@
clean:
\trm *.txt
"""

# The probe is compiled once, without optimisation, which takes a third of the time.
CARGO_CONFIG = """\
[build]
build-dir = "{scratch}/build"
[profile.release]
debug = 1
[profile.release.package."*"]
opt-level = 0
debug = false
"""


def follow_readme(reader: Reader, process_id: int) -> None:
    def run(command: str) -> None:
        if command in LEFT_TO:
            print(f"Left to {LEFT_TO[command]}: {command}")
            return
        if command.startswith("phasetop cargo"):
            reader.run("touch src/main.rs")
        reader.output = ""
        reader.run(command.replace("4182", str(process_id)).replace("demo", "demo --seconds 1"))
        assert EXPECTED[command] in reader.output, f"no {EXPECTED[command]} in:\n{reader.output}"

    reader.run("cargo new mine")
    reader.run("cd mine")
    (reader.folder / "Makefile").write_text(MAKEFILE)
    reader.follow(REPOSITORY / "README.md", run)


def main() -> None:
    # With an example, the crates get the same features as for the tests, and are not built again.
    build = "cargo build --quiet --locked --workspace --bins --example tinyopt"
    subprocess.run(build.split(), cwd=REPOSITORY, check=True)
    viewer = REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target") / "debug" / "phasetop"
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        (scratch / ".cargo").mkdir()
        (scratch / ".cargo" / "config.toml").write_text(CARGO_CONFIG.format(scratch=scratch))
        reader = Reader(scratch, viewer)
        expect_claims(TUTORIAL.read_text())
        reader.follow_tutorial()

        reader.folder = scratch
        with subprocess.Popen(["sleep", "600"]) as running:
            try:
                follow_readme(reader, running.pid)
            finally:
                running.kill()


if __name__ == "__main__":
    main()
