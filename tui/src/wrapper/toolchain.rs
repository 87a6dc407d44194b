//! Turns rustc's timers on, without letting a stable compiler accept more than it did.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use super::call::Call;

/// The first release with `-Ztime-passes-format`.
const OLDEST_MINOR: u32 = 70;

/// Gives the reason if it leaves the command as it is.
pub fn turn_timers_on(
    compiler: &mut Command,
    call: &Call<'_>,
    folder: &Path,
) -> Result<(), &'static str> {
    if call
        .arguments()
        .any(|word| word.trim_start_matches("-Z").replace('_', "-").starts_with("time-passes"))
    {
        return Err("-Ztime-passes is given already, and its lines are left as they are");
    }
    let release = release(call, folder).ok_or("the compiler does not tell its version")?;
    if release.split('.').nth(1).and_then(|minor| minor.parse().ok()) < Some(OLDEST_MINOR) {
        return Err("that takes Rust 1.70 or later");
    }
    let name = call.crate_name().unwrap_or_default();
    let is_unstable = match env::var("RUSTC_BOOTSTRAP").as_deref() {
        Ok("-1") => false,
        Ok(crates) if crates.split(',').any(|allowed| allowed == "1" || allowed == name) => true,
        _ => release.contains("-nightly") || release.contains("-dev"),
    };
    if !is_unstable {
        if asks_for_features(call) {
            return Err("it has `#![feature]`, which this compiler must be left to refuse");
        }
        // For this crate alone, and with no unstable feature of the language.
        compiler.env("RUSTC_BOOTSTRAP", name).arg("-Zallow-features=");
    }
    compiler.args(["-Ztime-passes", "-Ztime-passes-format=json"]);
    Ok(())
}

/// `-Zallow-features=` would refuse it too, but in other words than the user knows.
fn asks_for_features(call: &Call<'_>) -> bool {
    let root = call
        .arguments()
        .find(|word| word.ends_with(".rs"))
        .and_then(|root| fs::read_to_string(root).ok());
    root.is_some_and(|source| source.lines().any(|line| line.starts_with("#![feature(")))
}

/// Such as `1.95.0` or `1.97.0-nightly`. Each compiler is asked once in a build.
fn release(call: &Call<'_>, folder: &Path) -> Option<String> {
    // Behind rustup, one command stands for several compilers.
    let key = (call.compiler(), env::var_os("RUSTUP_TOOLCHAIN"));
    let known = folder
        .join(format!("release-{:x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(key)));
    if let Some(release) = fs::read_to_string(&known).ok().filter(|text| text.ends_with('\n')) {
        return Some(release);
    }
    let (program, rest) = call.compiler().split_first()?;
    let answer = Command::new(program).args(rest).arg("-vV").stdin(Stdio::null()).output().ok()?;
    let answer = String::from_utf8_lossy(&answer.stdout);
    let release = format!("{}\n", answer.lines().find_map(|line| line.strip_prefix("release: "))?);
    let _ = fs::write(known, &release);
    Some(release)
}
