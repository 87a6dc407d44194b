"""Follows a page of the manual as a reader would, one fenced block after another.

An `sh` block is run, line by line. A `diff` block is applied to `src/main.rs`. A `rust` block
becomes that file if it is a whole program, and must otherwise be a part of it. A `text` block is an
excerpt of the latest output.
"""

import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
TUTORIAL = REPOSITORY / "docs" / "tutorial.md"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

# What the tutorial's prose says of its outputs. No figure is among these, since figures vary.
TUTORIAL_CLAIMS = [
    r"`CSE` grows (as n\^(1\.[6-9]|2\.\d)|faster than size)",
    r"Hottest lines\n.*\n.*main\.rs:\d+ .* let found = ",
    r"Verdict: faster",
    r"growth:\*=1\.5 +CSE",
]


class Reader:
    """A shell in an empty folder, beside a checkout, with `viewer` installed."""

    def __init__(self, scratch: Path, viewer: Path) -> None:
        self.folder = scratch
        self.output = ""
        (scratch / "phasetop").symlink_to(REPOSITORY)
        (scratch / "bin").mkdir()
        (scratch / "bin" / "phasetop").symlink_to(viewer)
        self.variables = os.environ | {
            "PATH": f"{scratch / 'bin'}:{os.environ['PATH']}",
            "PHASETOP_DIR": str(scratch / "sockets"),
            "COLUMNS": "120",
        }
        self.variables.pop("CARGO_TARGET_DIR", None)

    def run(self, command: str) -> None:
        print(f"$ {command}", flush=True)
        if command.startswith("cd "):
            self.folder /= command.removeprefix("cd ")
            return
        ran = subprocess.run(
            ["bash", "-c", command],
            cwd=self.folder,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        assert ran.returncode == 0, f"status {ran.returncode}:\n{ran.stdout}"
        self.output += ran.stdout

    def follow(self, page: Path, run: Callable[[str], None]) -> str:
        """Gives the page with this run's output in its `text` blocks. `run` takes each command."""

        def follow_block(block: re.Match[str]) -> str:
            language, text = block.groups()
            source = self.folder / "src" / "main.rs"
            if language == "sh":
                self.output = ""
                for line in text.splitlines():
                    run(re.sub(r" +# .*", "", line))
            elif language == "rust" and "fn main()" in text:
                source.write_text(text)
            elif language == "rust":
                assert text in source.read_text(), f"the program does not have:\n{text}"
            elif language == "diff":
                source.write_text(patched(source.read_text(), text))
            elif language == "text":
                text = "\n".join(excerpt(self.output, shown) for shown in text.split("\n\n"))
            else:
                raise AssertionError(f"{page} has a block of {language}, which is not checked")
            return f"```{language}\n{text}```"

        return BLOCK.sub(follow_block, page.read_text())

    def follow_tutorial(self) -> str:
        def run(command: str) -> None:
            self.run(command)
            # This is the tutorial's own advice.
            if "--stacks" in command and "--stack-method ptrace" in self.output:
                self.output = ""
                self.run(command.replace("--stacks", "--stacks --stack-method ptrace"))
            self.tutorial_output += self.output

        self.tutorial_output = ""
        page = self.follow(TUTORIAL, run)
        expect_claims(self.tutorial_output)
        return page


def expect_claims(text: str) -> None:
    for claim in TUTORIAL_CLAIMS:
        assert re.search(claim, text), f"nothing matches {claim} in:\n{text}"


def patched(source: str, diff: str) -> str:
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
    assert source.count(old) == 1, f"the program does not have:\n{old}"
    return source.replace(old, new)


def excerpt(output: str, shown: str) -> str:
    """The section of `output` that has the same title as `shown`, cut to as many lines.

    A list is not cut, since the order of findings varies.
    """
    title = re.split(r"[.(\n]", shown)[0]
    section = re.search(rf"^{re.escape(title)}.*\n(.+\n)*", output, re.MULTILINE)
    assert section, f"no line begins with {title!r} in:\n{output}"
    length = None if "\n  - " in shown else len(shown.splitlines())
    return "".join(section[0].splitlines(keepends=True)[:length])
