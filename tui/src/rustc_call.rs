//! What cargo's call of rustc, rustdoc or a build script says of the job: its name and its needs.
//!
//! The viewer reads a call from outside, and the wrapper of `--passes` reads its own.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The variables that tell which package and target a call is for. No other is kept.
const VARIABLES: [&str; 6] = [
    "CARGO_BIN_NAME",
    "CARGO_MANIFEST_DIR",
    "CARGO_PKG_NAME",
    "CARGO_PKG_VERSION",
    "CARGO_TARGET_TMPDIR",
    "OUT_DIR",
];

/// The options and variables that cargo has given to rustc, rustdoc or a build script.
pub struct CargoCall {
    compiler: Vec<OsString>,
    /// The words after the compiler, with cargo's `@FILE` replaced by the arguments in it.
    arguments: Vec<String>,
    variables: Vec<(&'static str, String)>,
}

impl CargoCall {
    pub fn new(words: &[impl AsRef<OsStr>]) -> Self {
        let words = words.iter().map(AsRef::as_ref);
        let is_program =
            |word: &&OsStr| !matches!(word.as_encoded_bytes().first(), Some(b'-' | b'@'));
        let compiler: Vec<OsString> =
            words.clone().take_while(is_program).map(Into::into).collect();
        let mut arguments = Vec::new();
        for word in words.skip(compiler.len()).map(OsStr::to_string_lossy) {
            match argument_file(&word) {
                Some(file) => arguments.extend(file.lines().map(String::from)),
                None => arguments.push(word.into_owned()),
            }
        }
        Self { compiler, arguments, variables: Vec::new() }
    }

    /// Takes the variables that matter from the call's `environment`.
    pub fn with_environment<T: AsRef<OsStr>>(
        self,
        environment: impl IntoIterator<Item = (T, T)>,
    ) -> Self {
        let variables = environment.into_iter().filter_map(|(name, value)| {
            let name = VARIABLES.into_iter().find(|&wanted| name.as_ref() == wanted)?;
            Some((name, value.as_ref().to_string_lossy().into_owned()))
        });
        Self { variables: variables.collect(), ..self }
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        debug_assert!(VARIABLES.contains(&name));
        self.variables.iter().find(|(set, _)| *set == name).map(|(_, value)| &**value)
    }

    /// The path of rustc, preceded by the workspace's wrapper if it has one, such as clippy.
    pub fn compiler(&self) -> &[OsString] {
        &self.compiler
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.arguments.iter().any(|word| word == flag)
    }

    /// The values of an option, given as `--long value`, `--long=value`, `-S value` or `-Svalue`.
    pub fn values(&self, option: &'static str) -> impl Iterator<Item = &str> {
        self.arguments.iter().enumerate().filter_map(move |(index, word)| {
            match word.strip_prefix(option)? {
                "" => self.arguments.get(index + 1).map(String::as_str),
                joined if option.starts_with("--") => joined.strip_prefix('='),
                joined => Some(joined),
            }
        })
    }

    /// The values of a `-C` option, in whose name rustc takes `_` for `-`.
    pub fn codegen_values(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.values("-C").chain(self.values("--codegen")).filter_map(move |setting| {
            let (key, value) = setting.split_once('=')?;
            (key.replace('_', "-") == name).then_some(value)
        })
    }

    pub fn crate_name(&self) -> Option<&str> {
        self.values("--crate-name").next()
    }

    /// The crate's root source file.
    pub fn root_file(&self) -> Option<&str> {
        self.arguments.iter().map(String::as_str).find(|word| word.ends_with(".rs"))
    }

    pub fn emits(&self, kind: &str) -> bool {
        self.values("--emit").flat_map(|kinds| kinds.split(',')).any(|emitted| emitted == kind)
    }

    pub fn output_folder(&self) -> Option<&Path> {
        self.values("--out-dir").next().map(Path::new)
    }

    fn job_folder(&self) -> Option<&Path> {
        self.output_folder().or_else(|| Path::new(self.compiler().first()?).parent())
    }

    /// The name of the files that rustc writes, without their prefix and extension.
    pub fn output_stem(&self) -> Option<String> {
        let suffix = self.codegen_values("extra-filename").next().unwrap_or_default();
        Some(format!("{}{suffix}", self.crate_name()?))
    }

    /// The `.rmeta` file, if rustc is asked for one.
    pub fn metadata_file(&self) -> Option<PathBuf> {
        let folder = self.output_folder().filter(|_| self.emits("metadata"))?;
        Some(folder.join(format!("lib{}.rmeta", self.output_stem()?)))
    }
}

/// Cargo moves a command line that is too long into a file, one argument to a line. Another
/// program's `@FILE` is never opened, since reading a pipe would take its contents away.
fn argument_file(word: &str) -> Option<String> {
    let path = Path::new(word.strip_prefix('@')?);
    let is_cargos = path.file_name()?.to_str()?.starts_with("cargo-argfile.") && path.is_file();
    is_cargos.then(|| fs::read_to_string(path).ok())?
}

/// One run of rustc, of rustdoc or of a build script.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CargoJob {
    pub kind: JobKind,
    pub name: String,
    /// The crate's root file, or a build script's package folder. Jobs that have the same name and
    /// different sources are different crates.
    pub source: String,
    /// The folder of the package's `Cargo.toml`.
    pub package: Option<String>,
    /// It waits for its package's build script to be compiled, or to have run.
    pub needs_script: bool,
    /// For a library, the name of its files without their prefix and extension.
    pub output: Option<String>,
    /// The names of the files on its `--extern` options.
    pub libraries: Vec<String>,
    pub writes_code: bool,
    /// The folder that rustc writes to, or that a build script is in.
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JobKind {
    Compilation,
    ScriptCompilation,
    ScriptRun,
    Rustdoc,
}

impl JobKind {
    /// Returns `None` for a version query, a build script's test for a feature or any other
    /// program. Only cargo's own calls have all the options that are asked for here.
    pub fn of(call: &CargoCall) -> Option<Self> {
        let program_name = |path| Path::new(path).file_name().unwrap_or_default().to_string_lossy();
        // The script `build.rs` runs as `build-script-build` or as `build_script_build`.
        if program_name(call.compiler().first()?).replace('_', "-").starts_with("build-script-") {
            return Some(Self::ScriptRun);
        }
        let crate_name = call.crate_name().filter(|_| call.values("--print").next().is_none())?;
        if call.values("--json").any(|kinds| kinds.contains("artifacts"))
            && call.emits("dep-info")
            && call.output_folder().is_some()
        {
            let is_script = crate_name.starts_with("build_script_");
            return Some(if is_script { Self::ScriptCompilation } else { Self::Compilation });
        }
        let is_rustdoc = call.compiler().iter().any(|word| program_name(word).contains("rustdoc"))
            || call.has_flag("--crate-version")
            || call.has_flag("--test-run-directory");
        let has_library_folder = call.values("-L").any(|path| path.starts_with("dependency="));
        (is_rustdoc && has_library_folder).then_some(Self::Rustdoc)
    }

    pub fn is_rustc(self) -> bool {
        matches!(self, Self::Compilation | Self::ScriptCompilation)
    }
}

impl CargoJob {
    /// The job of a call whose kind is `kind`.
    pub fn new(kind: JobKind, call: &CargoCall) -> Self {
        let crate_name = call.crate_name().unwrap_or_default();
        let is_library = call.values("--crate-type").any(|kind| kind != "bin");
        let name = match kind {
            JobKind::Compilation => target_name(crate_name, is_library, call),
            JobKind::ScriptCompilation => script_name(&with_version(package_name(call), call)),
            JobKind::ScriptRun => script_name(package_name(call)),
            JobKind::Rustdoc => {
                let what = if call.has_flag("--test") { "doctests" } else { "doc" };
                format!("{} ({what})", with_version(crate_name, call))
            }
        };
        let package = call.variable("CARGO_MANIFEST_DIR");
        let source = if kind == JobKind::ScriptRun { package } else { call.root_file() };
        let file_name =
            |option: &str| Some(Path::new(option.split_once('=')?.1).file_name()?.to_str()?.into());
        Self {
            kind,
            name: if kind == JobKind::ScriptRun { script_run_name(&name) } else { name },
            source: source.unwrap_or_default().into(),
            package: package.map(String::from),
            // Cargo sets this variable for the crates of a package that has a build script.
            needs_script: kind == JobKind::ScriptRun || call.variable("OUT_DIR").is_some(),
            output: call.output_stem().filter(|_| is_library && kind.is_rustc()),
            libraries: call.values("--extern").filter_map(file_name).collect(),
            writes_code: call.emits("link"),
            folder: call.job_folder().map(Into::into),
        }
    }

    /// Names a build script's run after its compilation, which may have the package's version too.
    pub fn name_after(&mut self, compilation: &str) {
        self.name = script_run_name(compilation);
    }
}

fn script_name(package: &str) -> String {
    format!("{package} (build script)")
}

fn script_run_name(compilation: &str) -> String {
    compilation.replace("(build script)", "(build script, run)")
}

/// A process that ends just as it is seen may leave no variables to read. The folder in which a
/// build script is compiled and run is `PACKAGE-HASH`, which gives the name then.
fn package_name(call: &CargoCall) -> &str {
    let from_folder = || Some(call.job_folder()?.file_name()?.to_str()?.rsplit_once('-')?.0);
    call.variable("CARGO_PKG_NAME").or_else(from_folder).unwrap_or("?")
}

/// Names a library, a binary, a test, a benchmark or an example.
fn target_name(crate_name: &str, is_library: bool, call: &CargoCall) -> String {
    let name = with_version(crate_name, call);
    let is_test = call.has_flag("--test") || call.values("--cfg").any(|cfg| cfg == "test");
    let is_binary = call.variable("CARGO_BIN_NAME").is_some();
    // Cargo offers this folder to integration tests and benchmarks alone.
    let is_integration_test = is_test && call.variable("CARGO_TARGET_TMPDIR").is_some();
    let is_example = call.output_folder().is_some_and(|folder| folder.ends_with("examples"));
    let links_library_of_same_name =
        call.values("--extern").any(|library| library.split('=').next() == Some(crate_name));
    // The names of tests and examples are unique only within a package, so they get its name too.
    let package = package_name(call);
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
fn with_version(name: &str, call: &CargoCall) -> String {
    match call.values("--cap-lints").next().and(call.variable("CARGO_PKG_VERSION")) {
        Some(version) => format!("{name} {version}"),
        None => name.into(),
    }
}
