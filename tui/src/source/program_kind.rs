//! Tells what kind of program a file is, so that advice about it fits.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use memchr::memmem;
use phasetop_model::language::Language;

use super::jobs::naming::{self, Tool, program_name};

/// How executables begin: ELF, and Mach-O for one processor or for several.
const SIGNATURES: [&[u8]; 3] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];
/// A larger executable is not searched for signs of its language.
const MOST_SEARCHED_BYTES: u64 = 256 << 20;
const PIECE_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProgramKind {
    /// A shell, or an interpreter of a language that has no probe, or a script for one.
    Script,
    Python,
    Executable,
}

impl ProgramKind {
    /// `None` if the file is no program, or cannot be read.
    pub fn of(path: &Path) -> Option<Self> {
        // Reading from a pipe would take its first bytes away.
        let file = File::open(Some(path).filter(|path| path.is_file())?).ok()?;
        let mut head = Vec::new();
        file.take(128).read_to_end(&mut head).ok()?;
        let first_line = head.split(|&byte| byte == b'\n').next()?;
        let (name, is_script) = (path.to_string_lossy(), head.starts_with(b"#!"));
        let kind = match Tool::of(&name) {
            Tool::Interpreter if program_name(&name).starts_with("py") => Self::Python,
            Tool::Interpreter | Tool::Shell => Self::Script,
            _ if is_script && memmem::find(first_line, b"python").is_some() => Self::Python,
            _ if is_script => Self::Script,
            _ => Self::Executable,
        };
        let is_program = is_script
            || SIGNATURES.iter().any(|&it| head.starts_with(it))
            || name.ends_with(".exe");
        if name.ends_with(".py") { Some(Self::Python) } else { is_program.then_some(kind) }
    }
}

/// The file that a command's first word names.
pub fn locate(program: &str) -> PathBuf {
    let on_path = (!program.contains(std::path::is_separator)).then(|| naming::on_path(program));
    on_path.flatten().unwrap_or_else(|| program.into())
}

/// Whether a word names a program, as a path, in `PATH` or in the current folder.
pub fn is_program(word: &str) -> bool {
    ProgramKind::of(&locate(word)).is_some()
}

/// What a program with no probe must do for its phases to be seen, if its language has a probe.
pub fn how_to_get_phases(program: &Path) -> Option<String> {
    let language = match ProgramKind::of(program) {
        Some(ProgramKind::Script) => return None,
        Some(ProgramKind::Python) => Some(Language::Python),
        Some(ProgramKind::Executable) => language_of_executable(program),
        None => None,
    };
    let how = language.map_or("start the probe, as `phasetop --help` says", Language::how_to_start);
    Some(format!("for its own phases, the program must {how}"))
}

/// This is a guess. Rust's standard library holds the name of its variable even when it is stripped,
/// but so does a C program that has the probe linked in. All other languages can call C.
fn language_of_executable(path: &Path) -> Option<Language> {
    let mut file = File::open(path).ok()?;
    if file.metadata().ok()?.len() > MOST_SEARCHED_BYTES {
        return None;
    }
    // It is read in pieces, since a command that is started later inherits our peak of RSS.
    let (mut piece, mut has_rust) = (Vec::new(), false);
    while (&mut file).take(PIECE_BYTES).read_to_end(&mut piece).ok()? > 0 {
        if memmem::find(&piece, b"phasetop_begin_").is_some() {
            return Some(Language::C);
        }
        has_rust |= memmem::find(&piece, b"RUST_BACKTRACE").is_some();
        // A name may lie across two pieces.
        piece.drain(..piece.len().saturating_sub(16));
    }
    Some(if has_rust { Language::Rust } else { Language::C })
}

/// The likely mistake behind a failure to start `program`, with what to do instead.
pub fn why_not_started(program: &str, error: &io::Error) -> Option<String> {
    let path = Path::new(program);
    let is_missing = error.kind() == ErrorKind::NotFound;
    let is_bare = !program.contains(std::path::is_separator);
    let extension = path.extension().and_then(|extension| extension.to_str());
    Some(match ProgramKind::of(path) {
        Some(_) if extension == Some("py") => {
            format!("put its interpreter before it, as in `-- python3 {program}`")
        }
        Some(_) if is_missing && is_bare => format!("it is not in PATH, so write `./{program}`"),
        Some(_) if is_missing => "the interpreter or the loader that it names is missing".into(),
        Some(_) if error.kind() == ErrorKind::PermissionDenied => {
            format!("it may need `chmod +x {program}`")
        }
        Some(_) => return None,
        None if path.is_file() && matches!(extension, Some("ptop" | "json" | "gz")) => {
            format!("to open a recording or a trace, use `phasetop {program}`")
        }
        None if !is_missing || path.exists() => return None,
        None if program.parse::<u32>().is_ok() => {
            format!("to watch a process that runs already, use `phasetop {program}`")
        }
        None if program.contains(char::is_whitespace) => {
            "give the program and its arguments as separate words, or put `sh -c` before them"
                .into()
        }
        None if naming::is_assignment(program) => {
            "set a variable before `phasetop`, or put `env` before it".into()
        }
        None if is_bare => "it is not in PATH".into(),
        None => return None,
    })
}
