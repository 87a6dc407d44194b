"""The build backend: maturin's, which builds the probe, and the `phasetop` command added to that.

The command is the viewer's own executable, with no Python in between to change signals or exit
statuses. PHASETOP_BINARY names one that is already built. If that is empty, there is no command.
"""

import argparse
import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import maturin

REPOSITORY = Path(__file__).resolve().parents[3]
PACKAGE = "probe/python"

# Without this, maturin would download a Rust of its own, which the viewer's build cannot find.
os.environ["MATURIN_NO_INSTALL_RUST"] = "1"
os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"

prepare_metadata_for_build_wheel = maturin.prepare_metadata_for_build_wheel


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    name = maturin.build_wheel(wheel_directory, config_settings, metadata_directory)
    add_command(Path(wheel_directory, name), config_settings)
    return name


def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    name = maturin.build_editable(wheel_directory, config_settings, metadata_directory)
    add_command(Path(wheel_directory, name), config_settings)
    return name


def add_command(wheel, config_settings):
    binary = os.environ.get("PHASETOP_BINARY")
    if binary == "":
        return
    with tempfile.TemporaryDirectory() as scratch:
        run(sys.executable, "-m", "wheel", "unpack", "--dest", scratch, wheel)
        (contents,) = Path(scratch).iterdir()
        scripts = contents / f"{contents.name}.data" / "scripts"
        scripts.mkdir(parents=True)
        shutil.copy(binary or build_viewer(scratch, config_settings), scripts)
        run(sys.executable, "-m", "wheel", "pack", "--dest-dir", wheel.parent, contents)


def build_viewer(root, config_settings):
    """Builds it with the profile and for the target that maturin was given."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--profile")
    parser.add_argument("--target")
    given, _ = parser.parse_known_args(maturin.get_maturin_pep517_args(config_settings))
    options = [f"--{name}={value}" for name, value in vars(given).items() if value]
    run("cargo", "install", "--locked", "--path", REPOSITORY / "tui", "--root", root, *options)
    (viewer,) = Path(root, "bin").iterdir()
    return viewer


def build_sdist(sdist_directory, config_settings=None):
    """Packs the files that git tracks. maturin's own would leave out the viewer's crates."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, prepare_metadata_for_build_wheel(scratch, config_settings))
        metadata = (folder / "METADATA").read_bytes()
    # pip looks for this file at the top, so the paths in it must start from there.
    project = (REPOSITORY / PACKAGE / "pyproject.toml").read_text().replace('"./', f'"{PACKAGE}/')
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=REPOSITORY, text=True)
    paths = sorted(set(tracked.split("\0")) - {"", f"{PACKAGE}/pyproject.toml"})

    top = folder.stem
    with tarfile.open(Path(sdist_directory, f"{top}.tar.gz"), "w:gz") as archive:
        files = {path: (REPOSITORY / path).read_bytes() for path in paths}
        for path, data in {
            **files,
            "PKG-INFO": metadata,
            "pyproject.toml": project.encode(),
        }.items():
            entry = tarfile.TarInfo(f"{top}/{path}")
            entry.size = len(data)
            entry.mtime = int((REPOSITORY / "Cargo.toml").stat().st_mtime)
            entry.mode = 0o755 if data.startswith(b"#!/") else 0o644
            archive.addfile(entry, io.BytesIO(data))
    return f"{top}.tar.gz"


def run(*command):
    subprocess.run(command, check=True)
