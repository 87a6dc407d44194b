"""Prints the licences of the code of others that is linked into the files of a release."""

import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

MANIFESTS = ["tui/Cargo.toml", "probe/python/Cargo.toml"]
LICENCE_FILE = re.compile("licen[cs]e|copying|copyright|notice", re.IGNORECASE)


def output(*command):
    return subprocess.check_output(command, text=True)


def linked_crates(manifest):
    options = ["--locked", "--manifest-path", manifest]
    tree = output("cargo", "tree", *options, "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    metadata = ["metadata", "--format-version=1", "--filter-platform=x86_64-unknown-linux-gnu"]
    for crate in json.loads(output("cargo", *metadata, *options))["packages"]:
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
            yield crate


# Many crates have the same text, which is printed once.
users = defaultdict(set)
for manifest in MANIFESTS:
    for crate in linked_crates(manifest):
        folder = Path(crate["manifest_path"]).parent
        files = [file for file in folder.iterdir() if LICENCE_FILE.match(file.name)]
        texts = [file.read_text(errors="replace") for file in files if file.is_file()]
        for text in texts or [f"By {', '.join(crate['authors']) or 'its authors'}."]:
            users[text].add(f"{crate['name']} {crate['version']} ({crate['license']})")

glibc = output("dpkg-query", "--show", "--showformat=${Version}", "libc6-dev")
for path in ["/usr/share/doc/libc6/copyright", "/usr/share/common-licenses/LGPL-2.1"]:
    users[Path(path).read_text()].add(f"The GNU C Library, from Debian's source package {glibc}")
users["By the Rust Project Contributors."].add("Rust's standard library (MIT OR Apache-2.0)")

for names, text in sorted((sorted(names), text) for text, names in users.items()):
    print("=" * 80, *names, "", text.strip(), "", sep="\n")
