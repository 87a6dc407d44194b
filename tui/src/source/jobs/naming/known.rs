//! Decides which words of a command line are known to be files or programs.
//!
//! Any other word may be a secret. A word's shape proves nothing, since a password or a host's name
//! can look just like a file's, so the file system is asked.

use std::path::{Path, PathBuf};

use super::paths::is_plain;
use super::shell::is_assignment;
use super::tools::{Tool, program_name};

/// The folder that a command runs in. Without it, only an absolute path can be looked up.
#[derive(Clone, Copy)]
pub struct Folder<'a>(pub Option<&'a Path>);

impl Folder<'_> {
    /// Whether the word names a regular file that exists.
    pub fn has_file(self, word: &str) -> bool {
        let path = Path::new(word);
        match self.0 {
            _ if word.starts_with('-') => false,
            Some(folder) => folder.join(path).is_file(),
            None => path.is_absolute() && path.is_file(),
        }
    }

    /// The part of a command's first word that is known to name a program: all of it, or its last
    /// component. A shell script can have any text in that place, as the lines of a `case` do.
    pub fn program(self, word: &str) -> Option<&str> {
        // An earlier command of the same script may be about to make `./gen`.
        let is_local = word.starts_with("./") && is_plain(word) && !word.contains(' ');
        if word.contains(std::path::is_separator) && (is_local || self.has_file(word)) {
            return Some(word);
        }
        let name = program_name(word);
        let is_known_tool = Tool::of(name) != Tool::Unknown && !name.contains([' ', '=', ':']);
        (is_known_tool || name == ":" || is_on_path(name)).then_some(name)
    }

    /// What a running process's program is called. Its first word is only a title, which `exec -a`
    /// or the program itself can set to any text. So the title is used only if it names a program,
    /// as `cc` does when the executable is `x86_64-linux-gnu-gcc-12`.
    pub fn running_program<'a>(self, title: &'a str, executable: &'a str) -> &'a str {
        self.program(title).unwrap_or(executable)
    }
}

pub const UNKNOWN_PROGRAM: &str = "?";

/// The file of this name in the first folder of our own `PATH`, which a command starts with, that has one.
pub fn on_path(name: &str) -> Option<PathBuf> {
    let name = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders).map(|folder| folder.join(&name)).find(|file| file.is_file())
}

pub fn is_on_path(name: &str) -> bool {
    on_path(name).is_some()
}

/// The word that names the program which a command runs, behind any wrappers such as `nice`.
pub fn inner_program(words: Vec<String>, folder: Folder<'_>) -> String {
    let commands = std::iter::successors(Some(words), |words| wrapped_command(words, folder));
    commands.last().and_then(|words| words.into_iter().next()).unwrap_or_default()
}

/// The command that one wrapper, such as `env` or `ccache`, is given.
///
/// `None` if `words` are no wrapper's, or have no known program.
pub fn wrapped_command(words: &[String], folder: Folder<'_>) -> Option<Vec<String>> {
    let is_wrapper = |word: &String| Tool::of(word) == Tool::Wrapper;
    let rest = match words {
        [wrapper, rest @ ..] if is_wrapper(wrapper) => rest,
        // libtool is a script.
        [shell, wrapper, rest @ ..] if Tool::of(shell) == Tool::Shell && is_wrapper(wrapper) => {
            rest
        }
        _ => return None,
    };
    let is_setting = |word: &String| {
        word.starts_with(|c: char| c == '-' || c == '%' || c.is_ascii_digit())
            || is_assignment(word)
    };
    // A word that names no program is an option's value, as the title after `exec -a` is.
    let is_output = |at: usize| at > 0 && matches!(&*rest[at - 1], "-o" | "--output");
    let mut candidates =
        rest.iter().enumerate().filter(|&(at, word)| !is_setting(word) && !is_output(at)).take(4);
    let (at, program) = candidates.find_map(|(at, word)| Some((at, folder.program(word)?)))?;
    Some([&[program.to_owned()], &rest[at + 1..]].concat())
}
