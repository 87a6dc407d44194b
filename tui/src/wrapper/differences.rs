//! Finds the crates that `RUSTC_BOOTSTRAP` could make compile to other code.
//!
//! Plain cargo would take such code as fresh, so these crates must be compiled without the
//! variable. A crate can notice it by reading it with `env!`, which rustc records in the dep-info
//! file, or by testing a cfg that only an unstable compiler sets, such as `target_feature = "x87"`.
//! rustc does not record which cfgs it has tested. For those we can only search the source files
//! that the dep-info file lists. That is a guess, in which a false alarm costs only time.

use std::fs;
use std::path::{Path, PathBuf};

use memchr::memmem;

use super::call::Call;
use super::memo::remembered;

pub struct BootstrapCheck {
    /// Where rustc lists the files and variables that it has read, once it has expanded macros.
    dep_info: PathBuf,
    /// The unstable cfgs that a crate can test without `#![feature]`.
    cfgs: Vec<String>,
}

impl BootstrapCheck {
    /// Fails, with the reason, if a dependency's macro could put a test of such a cfg in the crate.
    pub fn new(call: &Call, unstable_cfgs: &[String], folder: &Path) -> Result<Self, String> {
        let is_ungated =
            |cfg: &&String| cfg.starts_with("target_feature=") || *cfg == "target_has_atomic";
        let out_dir = Path::new(call.values("--out-dir").next().unwrap_or_default());
        let suffix = call.codegen_values("extra-filename").last().unwrap_or_default();
        let check = Self {
            dep_info: out_dir.join(format!("{}{suffix}.d", call.crate_name().unwrap_or_default())),
            cfgs: unstable_cfgs.iter().filter(is_ungated).cloned().collect(),
        };
        let mut libraries = call.values("--extern").filter_map(|library| library.split_once('='));
        let Some(cfg) = libraries.find_map(|(_, path)| check.cfg_in_macros(path.as_ref(), folder))
        else {
            return Ok(check);
        };
        // This crate may export the macro again, so its own dependents get the same answer.
        remembered(folder, &check.dep_info, || Some(cfg.clone()));
        Err(format!("a dependency's macro may test `{cfg}`, which RUSTC_BOOTSTRAP would turn on"))
    }

    /// Says how the compilation may differ from a plain one. It fails if there is no dep-info file.
    pub fn difference(&self) -> std::io::Result<Option<String>> {
        let dep_info = fs::read_to_string(&self.dep_info)?;
        let variables = dep_info.lines().filter_map(|line| line.strip_prefix("# env-dep:"));
        if variables.filter_map(|set| set.split('=').next()).any(|name| name == "RUSTC_BOOTSTRAP") {
            return Ok(Some("it reads RUSTC_BOOTSTRAP, which the timers need".into()));
        }
        let cfg = sources(&dep_info).find_map(|source| self.cfg_in(&source));
        Ok(cfg.map(|cfg| format!("it may test `{cfg}`, which RUSTC_BOOTSTRAP turns on")))
    }

    /// Searches those of a compiled library's source files that can define macros for other crates.
    fn cfg_in_macros(&self, library: &Path, folder: &Path) -> Option<String> {
        let stem = library.file_stem()?.to_str()?;
        let is_proc_macro = library.extension()? == std::env::consts::DLL_EXTENSION;
        let prefix = if is_proc_macro { std::env::consts::DLL_PREFIX } else { "lib" };
        let dep_info = library.with_file_name(format!("{}.d", stem.strip_prefix(prefix)?));
        remembered(folder, &dep_info, || {
            sources(&fs::read_to_string(&dep_info).ok()?)
                .filter(|source| is_proc_macro || memmem::find(source, b"macro_export").is_some())
                .find_map(|source| self.cfg_in(&source))
        })
    }

    fn cfg_in(&self, source: &[u8]) -> Option<String> {
        self.cfgs.iter().find(|cfg| may_test(source, cfg)).cloned()
    }
}

/// The contents of the files in a dep-info file, where each has a line `PATH:` to itself.
fn sources(dep_info: &str) -> impl Iterator<Item = Vec<u8>> + use<'_> {
    let paths = dep_info.lines().filter_map(|line| line.strip_suffix(':'));
    paths.filter_map(|path| fs::read(path.replace("\\ ", " ")).ok())
}

/// Whether a source file may test a cfg, which is given as `name` or as `name="value"`.
fn may_test(source: &[u8], cfg: &str) -> bool {
    let Some((name, quoted)) = cfg.split_once('=') else {
        // A name that is followed by `=` is a test of a value, and those values are stable.
        return occurrences(source, cfg).any(|(before, after)| {
            memmem::find(before, b"cfg").is_some()
                && !before.ends_with(b"_")
                && matches!(after.trim_ascii_start(), [b')' | b',', ..])
        });
    };
    // RISC-V has features such as "d", which mean nothing in a file that never names the cfg.
    let value = quoted.trim_matches('"');
    if value.len() == 1 && memmem::find(source, name.as_bytes()).is_none() {
        return false;
    }
    // The value counts after the cfg's name, or where it may be a macro's argument. It does not
    // count in a table of all features, such as the widely used `cpufeatures` has.
    occurrences(source, &format!("\"{value}")).any(|(before, after)| {
        let is_in_place = memmem::find(before, name.as_bytes()).is_some()
            || before.contains(&b'!')
            || before.trim_ascii().is_empty();
        is_in_place && matches!(after, [b'"', ..] | [b'\\', b'"', ..])
    })
}

/// For each occurrence of `text` outside a line of comment, the start of its line and what follows.
fn occurrences<'a>(source: &'a [u8], text: &'a str) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
    memmem::find_iter(source, text).filter_map(move |start| {
        let line_start = memchr::memrchr(b'\n', &source[..start]).map_or(0, |newline| newline + 1);
        let before = &source[line_start..start];
        let is_comment = before.trim_ascii_start().starts_with(b"//");
        (!is_comment).then(|| (before, &source[start + text.len()..]))
    })
}

#[test]
fn a_cfg_is_found_in_code_and_not_in_comments() {
    let (x87, atomic) = (r#"target_feature="x87""#, "target_has_atomic");
    for (source, cfg, is_found) in [
        (r#"#[cfg(target_feature = "x87")]"#, x87, true),
        (r#"detect!("x87");"#, x87, true),
        (r#""cfg!(target_feature = \"x87\")".parse()"#, x87, true),
        (r#"  /// Needs "x87"."#, x87, false),
        (r#"    ("x87", "", 0, edx, 0),"#, x87, false),
        ("assert_eq!(target_has_atomic, other);", atomic, false),
        (r#"let unit = "x87 FPU";"#, x87, false),
        (r#"let letter = "d";"#, r#"target_feature="d""#, false),
        ("#[cfg(target_has_atomic)]", atomic, true),
        (r#"#[cfg(target_has_atomic = "64")]"#, atomic, false),
        ("#[cfg(no_cfg_target_has_atomic)]", atomic, false),
    ] {
        assert_eq!(may_test(source.as_bytes(), cfg), is_found, "{source}");
    }
}
