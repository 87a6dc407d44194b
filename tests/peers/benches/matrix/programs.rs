//! Builds the two programs of each interface: phasetop's and its peer's.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use phasetop_peers::{build_examples, run};

/// Each interface, and how often it plays a script. The slowest ones do so less often.
pub const INTERFACES: [(&str, usize); 9] = [
    ("macros", 50),
    ("timed", 50),
    ("names", 50),
    ("async", 50),
    ("tracing", 10),
    ("C", 50),
    ("C++", 50),
    ("C++-shared", 50),
    ("Python", 2),
];

const TRACY_FLAGS: [&str; 6] = [
    "-DTRACY_ENABLE",
    "-DTRACY_ONLY_LOCALHOST",
    "-DTRACY_NO_BROADCAST",
    "-DTRACY_NO_SYSTEM_TRACING",
    "-DTRACY_NO_SAMPLING",
    "-DNDEBUG",
];

/// The first words of phasetop's command and of its peer's.
pub fn build(interface: &str) -> [Vec<OsString>; 2] {
    match interface {
        "Python" => {
            let python = build_python();
            let player = Path::new(env!("CARGO_MANIFEST_DIR")).join("programs/player.py");
            ["phasetop", "viztracer"]
                .map(|name| vec![(&python).into(), (&player).into(), name.into()])
        }
        "C" | "C++" | "C++-shared" => {
            build_native(interface).map(|program| vec![program.into(), interface.into()])
        }
        _ => {
            let examples = build_examples();
            ["phasetop", "tracy"].map(|name| vec![examples.join(name).into(), interface.into()])
        }
    }
}

/// The viewer that the variable `PHASETOP_BINARY` names, or else a release build of this tree's.
pub fn viewer() -> PathBuf {
    std::env::var_os("PHASETOP_BINARY").map(PathBuf::from).unwrap_or_else(|| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--release", "--manifest-path=../../tui/Cargo.toml", "--target-dir"]);
        run(cargo.arg(scratch()));
        scratch().join("release/phasetop")
    })
}

/// A folder that lasts from one run to the next.
pub fn scratch() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
}

fn build_python() -> PathBuf {
    let folder = scratch().join("python");
    run(Command::new("python3").args(["-m", "venv"]).arg(&folder));
    let mut pip = Command::new(folder.join("bin/pip"));
    pip.args(["install", "--quiet", "--disable-pip-version-check", "../../probe/python"]);
    // The benchmark has a viewer of its own, so the package need not build one.
    pip.env("PHASETOP_BINARY", "");
    run(pip.arg("viztracer==1.1.1").env("CARGO_TARGET_DIR", folder.join("target")));
    folder.join("bin/python")
}

fn build_native(interface: &str) -> [PathBuf; 2] {
    let is_shared = interface == "C++-shared";
    let (tracy, extension) = (tracy_sources(), if is_shared { "so" } else { "a" });
    // Cargo has built both forms of the C library beside this benchmark, as its dependency.
    let own = std::env::current_exe().unwrap().with_file_name(format!("libphasetop_c.{extension}"));
    let peer = scratch().join(if is_shared { "libtracy.so" } else { "tracy.o" });
    if !peer.exists() {
        let form: &[_] = if is_shared { &["-shared", "-fPIC"] } else { &["-c"] };
        let mut compiler = Command::new("c++");
        compiler.arg("-O3").args(TRACY_FLAGS).args(form).arg(tracy.join("TracyClient.cpp"));
        run(compiler.arg("-o").arg(&peer));
    }
    let sides = [
        ("phasetop", own, Path::new("../../probe/c/include"), &[][..]),
        ("tracy", peer, &tracy, &TRACY_FLAGS),
    ];
    sides.map(|(name, library, headers, flags)| {
        let program = scratch().join(format!("{name}-{interface}"));
        let mut compiler = Command::new("cc");
        compiler.args(if interface == "C" {
            ["-xc", "-std=gnu11"]
        } else {
            ["-xc++", "-std=c++17"]
        });
        compiler.args(["-O2", "programs/player.c", "-xnone", "-I"]).arg(headers).args(flags);
        run(compiler
            .arg(library)
            .args(["-lstdc++", "-lm", "-ldl", "-pthread", "-o"])
            .arg(&program));
        program
    })
}

/// The crate `tracy-client-sys` holds Tracy's own sources.
fn tracy_sources() -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--format-version=1"]).current_dir(env!("CARGO_MANIFEST_DIR"));
    let all: serde_json::Value = serde_json::from_slice(&cargo.output().unwrap().stdout).unwrap();
    let mut packages = all["packages"].as_array().unwrap().iter();
    let package = packages.find(|package| package["name"] == "tracy-client-sys").unwrap();
    Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("tracy")
}
