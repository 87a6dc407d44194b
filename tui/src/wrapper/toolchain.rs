//! Turns rustc's pass timers on, or loads the plugin for LLVM, in the way that the compiler's release needs.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

use super::links::Instruments;
use super::memo::remembered;
use crate::rustc_call::CargoCall;

/// Rust 1.70 is the first release with `-Ztime-passes-format`.
const OLDEST_MINOR_VERSION: u32 = 70;

/// Adds the instruments' options to `command`, or returns the reason why the crate must do without.
pub fn add_options(
    command: &mut Command,
    instruments: &Instruments,
    call: &CargoCall,
    folder: &Path,
) -> Result<(), String> {
    let is_timer = |option: &str| option.replace('_', "-").starts_with("time-passes");
    if instruments.times_passes && call.values("-Z").any(is_timer) {
        return Err("-Ztime-passes is given already, and its lines are left as they are".into());
    }
    let release = release(call, folder).ok_or("the compiler does not tell its version")?;
    let minor_version = release.split('.').nth(1).and_then(|minor| minor.parse().ok());
    if minor_version < Some(OLDEST_MINOR_VERSION) {
        return Err("that takes Rust 1.70 or later".into());
    }
    if instruments.times_passes {
        command.args(["-Ztime-passes", "-Ztime-passes-format=json"]);
    }
    command
        .args(instruments.llvm_loader.iter().map(|it| format!("-Zllvm-plugins={}", it.display())));

    let name = call.crate_name().unwrap_or_default();
    let takes_unstable_options = match env::var("RUSTC_BOOTSTRAP").as_deref() {
        Ok("-1") => false,
        Ok(crates) if crates.split(',').any(|allowed| allowed == "1" || allowed == name) => true,
        _ => release.contains("-nightly") || release.contains("-dev"),
    };
    if takes_unstable_options {
        return Ok(());
    }
    if call.values("-Z").next().is_some() {
        return Err("it has a -Z option, which a stable compiler must be left to refuse".into());
    }
    // A stable compiler takes the options only with this variable. That would also let the crate
    // use `#![feature]`, so the empty list of features forbids it again.
    command.env("RUSTC_BOOTSTRAP", name).arg("-Zallow-features=");
    Ok(())
}

/// The compiler's release, such as `1.95.0` or `1.97.0-nightly`. It is asked once in a build.
fn release(call: &CargoCall, folder: &Path) -> Option<String> {
    // Behind rustup, one command stands for several compilers.
    remembered(folder, (call.compiler(), env::var_os("RUSTUP_TOOLCHAIN")), || {
        let (program, rest) = call.compiler().split_first()?;
        let output =
            Command::new(program).args(rest).arg("-vV").stdin(Stdio::null()).output().ok()?;
        let answer = String::from_utf8_lossy(&output.stdout);
        answer.lines().find_map(|line| line.strip_prefix("release: ")).map(String::from)
    })
}
