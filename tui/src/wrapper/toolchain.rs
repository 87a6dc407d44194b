//! Turns rustc's pass timers on, in the way that the compiler's release needs.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

use super::call::Call;
use super::differences::BootstrapCheck;
use super::memo::remembered;

/// Rust 1.70 is the first release with `-Ztime-passes-format`.
const OLDEST_MINOR_VERSION: u32 = 70;

/// Adds the timers' options to `command`, or returns the reason why the crate must do without.
///
/// A stable compiler takes those options only with `RUSTC_BOOTSTRAP`. If this function has set that
/// variable, it returns the check that tells whether doing so may have changed the result.
pub fn turn_timers_on(
    command: &mut Command,
    call: &Call,
    folder: &Path,
) -> Result<Option<BootstrapCheck>, String> {
    if call.values("-Z").any(|option| option.replace('_', "-").starts_with("time-passes")) {
        return Err("-Ztime-passes is given already, and its lines are left as they are".into());
    }
    let release = release(call, folder).ok_or("the compiler does not tell its version")?;
    let minor_version = release.split('.').nth(1).and_then(|minor| minor.parse().ok());
    if minor_version < Some(OLDEST_MINOR_VERSION) {
        return Err("that takes Rust 1.70 or later".into());
    }
    command.args(["-Ztime-passes", "-Ztime-passes-format=json"]);

    let name = call.crate_name().unwrap_or_default();
    let takes_unstable_options = match env::var("RUSTC_BOOTSTRAP").as_deref() {
        Ok("-1") => false,
        Ok(crates) if crates.split(',').any(|allowed| allowed == "1" || allowed == name) => true,
        _ => release.contains("-nightly") || release.contains("-dev"),
    };
    if takes_unstable_options {
        return Ok(None);
    }
    if call.values("-Z").next().is_some() {
        return Err("it has a -Z option, which a stable compiler must be left to refuse".into());
    }
    let unstable_cfgs = unstable_cfgs(call, folder).ok_or("the compiler does not list its cfgs")?;
    let check = BootstrapCheck::new(call, &unstable_cfgs, folder)?;
    // With these options rustc reports every `#![feature]`: an unstable one as an error, and one
    // that has become stable as a warning that the crate cannot silence.
    command.env("RUSTC_BOOTSTRAP", name);
    command.args(["-Zallow-features=", "--force-warn=stable_features"]);
    Ok(Some(check))
}

/// The compiler's release, such as `1.95.0` or `1.97.0-nightly`.
fn release(call: &Call, folder: &Path) -> Option<String> {
    let answer = ask(call, &["-vV".into()], false, folder)?;
    answer.lines().find_map(|line| line.strip_prefix("release: ")).map(String::from)
}

/// The cfgs that are set for this call's target only with `RUSTC_BOOTSTRAP`, as rustc prints them.
fn unstable_cfgs(call: &Call, folder: &Path) -> Option<Vec<String>> {
    let mut arguments = vec!["--print=cfg".to_owned()];
    arguments.extend(call.values("--target").map(|target| format!("--target={target}")));
    for option in ["target-cpu", "target-feature"] {
        arguments.extend(call.codegen_values(option).map(|value| format!("-C{option}={value}")));
    }
    let stable = ask(call, &arguments, false, folder)?;
    let all = ask(call, &arguments, true, folder)?;
    let is_unstable = |cfg: &&str| !stable.lines().any(|line| line == *cfg);
    Some(all.lines().filter(is_unstable).map(String::from).collect())
}

/// Returns what the compiler prints for `arguments`. Each question is asked once in a build.
fn ask(call: &Call, arguments: &[String], with_bootstrap: bool, folder: &Path) -> Option<String> {
    // Behind rustup, one command stands for several compilers.
    let key = (call.compiler(), env::var_os("RUSTUP_TOOLCHAIN"), arguments, with_bootstrap);
    remembered(folder, key, || {
        let (program, rest) = call.compiler().split_first()?;
        let mut command = Command::new(program);
        command.args(rest).args(arguments).envs(with_bootstrap.then_some(("RUSTC_BOOTSTRAP", "1")));
        let output = command.stdin(Stdio::null()).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    })
}
