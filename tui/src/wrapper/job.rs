//! Decides whether a call is a job of the build, and gives the job its name.

use std::env;
use std::path::Path;

use super::call::Call;
use super::journal::{Job, Package};

/// Returns `None` for a version query, a build script's test for a feature or a call of a C
/// compiler, which must all run unchanged. Only cargo's own compilations have all of these options.
pub fn of_rustc(call: &Call) -> Option<Job> {
    let asks_for_artifacts = call.values("--json").any(|kinds| kinds.contains("artifacts"));
    if !asks_for_artifacts || !call.emits("dep-info") || call.values("--print").next().is_some() {
        return None;
    }
    let crate_name = call.crate_name()?;
    let is_library = call.values("--crate-type").any(|kind| kind != "bin");
    let script_of = crate_name.starts_with("build_script_").then(|| Package {
        folder: variable("CARGO_MANIFEST_DIR"),
        label: with_version(&variable("CARGO_PKG_NAME"), call),
    });
    let name = match &script_of {
        Some(package) => format!("{} (build script)", package.label),
        None => target_name(crate_name, is_library, call),
    };
    let suffix = call.codegen_values("extra-filename").next().unwrap_or_default();
    Some(Job {
        name,
        source: call.root_file().unwrap_or_default().into(),
        script_of,
        output: is_library.then(|| format!("{crate_name}{suffix}")),
        writes_metadata: is_library,
        writes_code: call.emits("link"),
        ..with_dependencies(call)
    })
}

/// Returns `None` for a call that names no crate, such as a version query.
pub fn of_rustdoc(call: &Call) -> Option<Job> {
    let kind = if call.has_flag("--test") { "doctests" } else { "doc" };
    Some(Job {
        name: format!("{} ({kind})", with_version(call.crate_name()?, call)),
        source: call.root_file().unwrap_or_default().into(),
        ..with_dependencies(call)
    })
}

fn with_dependencies(call: &Call) -> Job {
    let file_name =
        |option: &str| Some(Path::new(option.split_once('=')?.1).file_name()?.to_str()?.into());
    Job {
        libraries: call.values("--extern").filter_map(file_name).collect(),
        // Cargo sets this variable for the crates of a package that has a build script.
        needs_script_of: env::var_os("OUT_DIR").map(|_| variable("CARGO_MANIFEST_DIR")),
        ..Job::default()
    }
}

/// Names a library, a binary, a test, a benchmark or an example.
fn target_name(crate_name: &str, is_library: bool, call: &Call) -> String {
    let name = with_version(crate_name, call);
    let is_test = call.has_flag("--test") || call.values("--cfg").any(|cfg| cfg == "test");
    let is_binary = env::var_os("CARGO_BIN_NAME").is_some();
    // Cargo offers this folder to integration tests and benchmarks alone.
    let is_integration_test = is_test && env::var_os("CARGO_TARGET_TMPDIR").is_some();
    let is_example = call.values("--out-dir").any(|folder| Path::new(folder).ends_with("examples"));
    let links_library_of_same_name =
        call.values("--extern").any(|library| library.split('=').next() == Some(crate_name));
    // The names of tests and examples are unique only within a package, so they get its name too.
    let package = variable("CARGO_PKG_NAME");
    if is_integration_test {
        format!("{package}/{name} (test)")
    } else if is_example {
        format!("{package}/{name} (example{})", if is_test { ", test" } else { "" })
    } else if is_test && is_binary && links_library_of_same_name {
        format!("{name} (bin, test)")
    } else if is_test {
        format!("{name} (test)")
    } else if links_library_of_same_name && !is_library {
        format!("{name} (bin)")
    } else {
        name
    }
}

/// Adds the version if cargo has downloaded the package, since a build may hold several versions
/// of it. Those are the packages whose lints cargo caps.
fn with_version(name: &str, call: &Call) -> String {
    match call.values("--cap-lints").next().and(env::var("CARGO_PKG_VERSION").ok()) {
        Some(version) => format!("{name} {version}"),
        None => name.into(),
    }
}

fn variable(name: &str) -> String {
    env::var_os(name).unwrap_or_default().to_string_lossy().into_owned()
}
