#!/usr/bin/python3
"""Takes the manual's pictures and the tutorial's output again: `refresh.py VIEWER`.

Use an optimised viewer on a quiet machine, and look at the result. It takes a minute and a half,
and needs Debian's tmux, python3-pil and fonts-dejavu-core.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.dont_write_bytecode = True

import screenshot  # noqa: E402
from pages import REPOSITORY, TUTORIAL, Reader, expect_claims  # noqa: E402

COLUMNS = 110


def take_picture(
    reader: Reader, name: str, command: str, rows: int, wait_s: int, keys: str
) -> None:
    """Starts `command` in a terminal, and presses `keys` after `wait_s` seconds."""
    variables = reader.variables | {"LC_ALL": "C.UTF-8"}
    variables.pop("NO_COLOR", None)

    def tmux(*arguments: str) -> str:
        server = ["tmux", "-f", "/dev/null", "-S", f"{name}.socket"]
        return subprocess.check_output(
            [*server, *arguments], cwd=reader.folder, env=variables, text=True
        )

    size = ["-x", str(COLUMNS), "-y", str(rows)]
    tmux("new-session", "-d", *size, "env", "TERM=xterm-256color", *command.split())
    try:
        time.sleep(wait_s)
        tmux("send-keys", "-l", keys)
        time.sleep(0.5)
        screen = tmux("capture-pane", "-p", "-e", "-N")
    finally:
        tmux("kill-server")
    screenshot.save(screen, COLUMNS, REPOSITORY / "docs" / f"{name}.png")


def main(viewer: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        reader = Reader(Path(scratch), Path(viewer).resolve())
        tutorial = reader.follow_tutorial()
        expect_claims(tutorial)
        TUTORIAL.write_text(tutorial)
        take_picture(reader, "tutorial", "phasetop slow.ptop", rows=24, wait_s=1, keys="2")
        take_picture(reader, "screen", "phasetop demo", rows=30, wait_s=30, keys="1")


if __name__ == "__main__":
    main(*sys.argv[1:])
