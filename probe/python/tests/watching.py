"""Runs a program under the real viewer, which must be on the PATH."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

MS = 1_000_000
PATIENCE_S = 120
PRELUDE = (
    "import asyncio, contextlib, multiprocessing, os, signal, sys, threading, time, phasetop\n"
)

Row = dict[str, Any]


class Report:
    def __init__(self, text: str) -> None:
        self.json: Row = json.loads(text)

    def row(self, table: str, name: str) -> Row:
        [row] = [row for row in self.json[table] if row["name"] == name]
        return dict(row)

    def counts(self, table: str) -> dict[str, int]:
        return {row["name"]: row["count"] for row in self.json[table]}

    def paths(self) -> dict[str, int]:
        return {"/".join(row["path"]): row["count"] for row in self.json["paths"] if row["path"]}

    def names(self, table: str) -> list[str]:
        return sorted(row["name"] for row in self.json[table])


def run(folder: Path, command: list[str], status: int = 0, **variables: str) -> str:
    """Gives the command's output. It must print no error."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("PHASETOP")}
    environment = {**inherited, "PHASETOP_DIR": str(folder / "sockets"), **variables}
    ran = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=PATIENCE_S
    )
    assert ran.returncode == status, ran.stderr
    assert status != 0 or "Traceback" not in ran.stderr, ran.stderr
    return ran.stdout


def write(folder: Path, source: str) -> list[str]:
    """Gives the command that runs the program."""
    (folder / "program.py").write_text(PRELUDE + textwrap.dedent(source))
    return [sys.executable, "program.py"]


def report(folder: Path, *source: str, status: int = 0, **variables: str) -> Report:
    command = ["phasetop", "report", "--json", "--top", "0", *source]
    return Report(run(folder, command, status, **variables))


def watch(folder: Path, source: str, *arguments: str, **variables: str) -> Report:
    """The report of a program that finishes, and whose totals the viewer has no doubts of."""
    watched = report(folder, "--", *write(folder, source), *arguments, status=0, **variables)
    warnings = [text for text in watched.json["warnings"] if "killed by SIGKILL" not in text]
    assert not warnings, warnings
    assert {one["status"] for one in [watched.json, *watched.json["processes"]]} == {"finished"}
    return watched
