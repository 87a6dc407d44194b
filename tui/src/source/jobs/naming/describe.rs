//! Looks through shells and wrappers, to the command that does a job's work.

use std::path::{Path, PathBuf};

use phasetop_ledger::name;

use super::paths;
use super::shell::{inline_script, is_assignment, simple_commands};
use super::subject::{self, Rank};
use super::tools::{Tool, program_name};

/// Shells within shells are followed this deep.
const MOST_SHELLS: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It is a build tool, or a shell that runs one or that compiles several files.
    StartsJobs,
    /// It asks rustc for its version or its settings, as cargo does before each build.
    Asks,
    Compiles,
    Links,
    Other,
}

#[derive(Clone, Debug)]
pub struct Description {
    pub purpose: Purpose,
    pub name: String,
    rank: Rank,
}

#[derive(Debug)]
pub struct Namer {
    /// The folder of the whole build.
    pub base: Option<PathBuf>,
    /// Names may hold a few short arguments that are not files, as in `sleep 2`.
    pub shows_words: bool,
}

impl Namer {
    /// Describes a command that was started in `folder`.
    pub fn describe(&self, words: &[String], folder: Option<&Path>) -> Description {
        let description = self.describe_command(words, None, folder, MOST_SHELLS);
        Description { name: name::bounded_copy(&description.name), ..description }
    }

    fn describe_command(
        &self,
        words: &[String],
        output: Option<&str>,
        folder: Option<&Path>,
        shells_left: u32,
    ) -> Description {
        let words = unwrapped(words);
        let (program, arguments) = words.split_first().map_or(("?", words), |it| (it.0, it.1));
        if let Some(script) = inline_script(words) {
            let inner = shells_left.checked_sub(1);
            let inner = inner.and_then(|left| self.describe_script(script, folder, left));
            let name = program_name(program).into();
            return inner.unwrap_or(Description {
                purpose: Purpose::Other,
                name,
                rank: Rank::Program,
            });
        }
        let subject = subject::of(program, arguments, output, self.shows_words);
        let file = subject.file.map(|file| paths::shown(file, folder, self.base.as_deref()));
        let name = subject.label.into_iter().chain(file).collect::<Vec<_>>().join(" ");
        let purpose = match (Tool::of(program), subject.rank) {
            (Tool::Scheduler | Tool::Ninja | Tool::Go, _) => Purpose::StartsJobs,
            (Tool::CMake, _) if arguments.iter().any(|word| word == "--build") => {
                Purpose::StartsJobs
            }
            (_, Rank::Compiles) => Purpose::Compiles,
            (Tool::Rustc, _) => Purpose::Asks,
            (_, Rank::Links) => Purpose::Links,
            _ => Purpose::Other,
        };
        Description { purpose, name, rank: subject.rank }
    }

    /// `None` if the script has only commands that say nothing of it.
    fn describe_script(
        &self,
        script: &str,
        folder: Option<&Path>,
        shells_left: u32,
    ) -> Option<Description> {
        let (mut folder, mut all) = (folder.map(PathBuf::from), Vec::new());
        for command in simple_commands(script) {
            match &command.words[..] {
                [cd, to] if cd == "cd" => {
                    folder = folder.filter(|_| !to.contains('$')).map(|from| from.join(to));
                }
                [program, ..] if program.contains('$') => {}
                words => {
                    let output = command.output.as_deref();
                    all.push(self.describe_command(words, output, folder.as_deref(), shells_left));
                }
            }
        }
        let count = |purpose| all.iter().filter(|command| command.purpose == purpose).count();
        let starts_jobs = count(Purpose::StartsJobs) > 0 || count(Purpose::Compiles) > 1;
        // Of equals the last is taken, which is the one that puts the result in its place.
        let best = all.into_iter().filter(|it| it.rank > Rank::Trivial).max_by_key(|it| it.rank)?;
        Some(if starts_jobs { Description { purpose: Purpose::StartsJobs, ..best } } else { best })
    }
}

/// The command that wrappers such as `env` and `ccache` are given, or `words` if there are none.
fn unwrapped(mut words: &[String]) -> &[String] {
    let is_wrapper = |word: &String| Tool::of(word) == Tool::Wrapper;
    loop {
        let rest = match words {
            [wrapper, rest @ ..] if is_wrapper(wrapper) => rest,
            // libtool is a script.
            [shell, wrapper, rest @ ..]
                if Tool::of(shell) == Tool::Shell && is_wrapper(wrapper) =>
            {
                rest
            }
            _ => return words,
        };
        let is_program = |word: &String| {
            let is_setting = word.starts_with(|c: char| c == '-' || c == '%' || c.is_ascii_digit());
            !is_setting && !is_assignment(word)
        };
        match rest.iter().position(is_program) {
            Some(at) => words = &rest[at..],
            None => return words,
        }
    }
}
