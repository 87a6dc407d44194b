//! Finds the versions of LLVM that a command may use, by the programs near it and in `PATH`.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The loader has the same range.
const SUPPORTED: RangeInclusive<u32> = 19..=22;

/// The development files of one version of LLVM.
pub struct LlvmHeaders {
    /// The folder of its programs.
    pub programs: PathBuf,
    /// The options for a C++ compiler.
    pub options: Vec<String>,
}

#[derive(Default)]
pub struct Installed {
    /// The first that was found of each supported major version.
    pub headers: BTreeMap<u32, LlvmHeaders>,
    pub oldest_clang: Option<u32>,
}

impl Installed {
    /// Looks beside each clang that `words`, `CC` or `CXX` names by its path, and then in `PATH`.
    pub fn find<'a>(words: impl Iterator<Item = &'a OsStr>) -> Self {
        let variables = ["CC", "CXX"].into_iter().filter_map(env::var_os);
        let texts = Vec::from_iter(words.map(OsStr::to_owned).chain(variables));
        let named = (texts.iter().filter_map(|text| text.to_str()))
            .flat_map(|text| text.split([' ', '=']).map(PathBuf::from));
        let path = env::var_os("PATH").unwrap_or_default();
        let in_path = env::split_paths(&path).flat_map(|folder| entries(&folder));

        let (mut installed, mut seen) = (Self::default(), BTreeSet::new());
        for program in named.chain(in_path).filter(|program| is_of_llvm(program)) {
            // Debian's are links into a folder for each version.
            let Ok(program) = program.canonicalize() else { continue };
            let Some(folder) = program.parent().filter(|&it| seen.insert(it.to_owned())) else {
                continue;
            };
            if folder.join("clang").is_file() {
                let own_headers = entries(&folder.join("../lib/clang"));
                let versions =
                    own_headers.filter_map(|it| major_version(it.file_name()?.to_str()?));
                installed.oldest_clang =
                    versions.max().into_iter().chain(installed.oldest_clang).min();
            }
            if let Some((version, headers)) = ask_llvm_config(folder) {
                installed.headers.entry(version).or_insert(headers);
            }
        }
        installed
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn is_of_llvm(program: &Path) -> bool {
    let name = program.file_name().and_then(OsStr::to_str).unwrap_or_default();
    let unversioned = name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '-');
    matches!(unversioned, "llvm-config" | "clang" | "clang++")
}

fn major_version(version: &str) -> Option<u32> {
    version.split('.').next()?.parse().ok()
}

fn ask_llvm_config(folder: &Path) -> Option<(u32, LlvmHeaders)> {
    let mut command = Command::new(folder.join("llvm-config"));
    command.args(["--version", "--includedir", "--cxxflags"]).stdin(Stdio::null());
    let answer = String::from_utf8(command.output().ok()?.stdout).ok()?;
    let mut lines = answer.lines();
    let version = major_version(lines.next()?).filter(|it| SUPPORTED.contains(it))?;
    // Debian has this program and the headers in two packages.
    Path::new(lines.next()?).join("llvm/Passes/PassBuilder.h").is_file().then_some(())?;
    let options = lines.next()?.split_whitespace().map(String::from).collect();
    Some((version, LlvmHeaders { programs: folder.into(), options }))
}
