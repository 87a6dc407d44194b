//! Runs the real binaries, with a socket folder that no other test shares.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

use crate::host::Host;
use crate::wait::wait_for;

/// Cargo builds another package's binary for no test, so the first test to need one builds it.
static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--workspace", "--bins", "--examples"]);
    cargo.args((!cfg!(debug_assertions)).then_some("--release"));
    // Left over from the cargo that runs us, these would make build scripts run again.
    let stale = ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"];
    for (key, _) in
        std::env::vars().filter(|(key, _)| stale.iter().any(|start| key.starts_with(start)))
    {
        cargo.env_remove(key);
    }
    assert!(cargo.current_dir(env!("CARGO_MANIFEST_DIR")).status().unwrap().success());
    std::env::current_exe().unwrap().ancestors().nth(2).unwrap().into()
});

pub fn phasetop_binary() -> String {
    BUILT.join("phasetop").to_str().unwrap().into()
}

/// The path of a program in `examples/`.
pub fn example(name: &str) -> String {
    BUILT.join("examples").join(name).to_str().unwrap().into()
}

/// A command that has run to its end.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn expect_status(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

pub struct Sandbox {
    folder: TempDir,
    temporary: TempDir,
}

impl Default for Sandbox {
    fn default() -> Self {
        let [folder, temporary] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        // Some tests run commands as another user.
        #[cfg(unix)]
        std::fs::set_permissions(&temporary, std::os::unix::fs::PermissionsExt::from_mode(0o1777))
            .unwrap();
        Self { folder, temporary }
    }
}

impl Sandbox {
    /// The working directory of its commands.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The `TMPDIR` of its commands, so that what a killed one leaves is removed with the sandbox.
    pub fn temporary(&self) -> &Path {
        self.temporary.path()
    }

    pub fn sockets(&self) -> PathBuf {
        self.path().join("sockets")
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (key, _) in std::env::vars().filter(|(key, _)| key.starts_with("PHASETOP")) {
            command.env_remove(key);
        }
        command.env("TMPDIR", self.temporary());
        command.env("PHASETOP_DIR", self.sockets()).current_dir(self.path()).stdin(Stdio::null());
        command
    }

    pub fn phasetop(&self, args: &[&str]) -> Ran {
        Ran::of(self.command(phasetop_binary()).args(args))
    }

    /// `phasetop report FLAGS -- EXAMPLE ARGS`, where `program` is the example and its arguments.
    pub fn report(&self, flags: &[&str], program: &[&str]) -> Ran {
        self.phasetop(&[&["report"], flags, &["--", &example(program[0])], &program[1..]].concat())
    }

    /// The whole JSON report of an example that succeeds.
    #[track_caller]
    pub fn report_json(&self, program: &[&str]) -> Value {
        self.report(&["--json", "--top", "0"], program).expect_status(0).json()
    }

    /// Starts an example, and waits until it prints `ready`.
    pub fn start(&self, program: &[&str]) -> Host {
        let mut host = Host::spawn(self.command(example(program[0])).args(&program[1..]));
        host.wait_for_line("ready");
        host
    }

    /// Attaches to a running host, again and again, until its report satisfies `is_wanted`.
    #[track_caller]
    pub fn report_when(&self, host: &Host, is_wanted: impl Fn(&Value) -> bool) -> Value {
        wait_for(|| {
            let ran = self.phasetop(&[
                "report",
                "--json",
                "--top",
                "0",
                "--pid",
                &host.pid().to_string(),
            ]);
            let report = serde_json::from_str(&ran.stdout).ok().filter(&is_wanted);
            report.ok_or_else(|| format!("{ran:#?}"))
        })
    }
}
