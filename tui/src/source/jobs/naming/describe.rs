//! Looks through shells and wrappers, to the command that does a job's work.

use std::path::{Path, PathBuf};

use phasetop_ledger::name;

use super::known::{Folder, UNKNOWN_PROGRAM, wrapped_command};
use super::paths;
use super::shell::{MOST_SHELLS, inline_script, simple_commands};
use super::subject::{self, Rank};
use super::tools::{Tool, program_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobRole {
    /// It is a build tool, or a shell that runs one, that compiles several files, or that has yet to
    /// work out which file it compiles.
    StartsJobs,
    /// It asks rustc for its version or its settings, as cargo does before each build.
    Asks,
    Compiles,
    Links,
    Other,
}

#[derive(Clone, Debug)]
pub struct Description {
    pub purpose: JobRole,
    pub name: String,
    rank: Rank,
}

#[derive(Debug, Default)]
pub struct JobNamer {
    /// The folder of the whole build.
    pub base: Option<PathBuf>,
    /// A name may end in a few arguments that are not known to be files, as in `sleep 2`.
    pub keeps_arguments: bool,
}

impl JobNamer {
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
        if let Some(left) = shells_left.checked_sub(1)
            && let Some(inner) = wrapped_command(words, Folder(folder))
        {
            return self.describe_command(&inner, output, folder, left);
        }
        let (program, arguments) =
            words.split_first().map_or((UNKNOWN_PROGRAM, words), |it| (it.0, it.1));
        if let Some(script) = inline_script(words) {
            let inner = shells_left.checked_sub(1);
            let inner = inner.and_then(|left| self.describe_script(script, folder, left));
            let name = program_name(program).into();
            return inner.unwrap_or(Description {
                purpose: JobRole::Other,
                name,
                rank: Rank::Program,
            });
        }
        let subject = subject::of(program, arguments, output, Folder(folder));
        let telling = subject.is_vague().then(|| subject::telling_words(arguments, &subject));
        let telling = telling.filter(|_| self.keeps_arguments).unwrap_or_default();
        let file = subject.file.map(|file| paths::shown(file, folder, self.base.as_deref()));
        let name =
            subject.label.into_iter().chain(file).chain(telling).collect::<Vec<_>>().join(" ");
        let purpose = match (Tool::of(program), subject.rank) {
            (Tool::Scheduler | Tool::Ninja | Tool::Go, _) => JobRole::StartsJobs,
            (Tool::CMake, _) if arguments.iter().any(|word| word == "--build") => {
                JobRole::StartsJobs
            }
            (_, Rank::Compiles) => JobRole::Compiles,
            (Tool::Rustc, _) => JobRole::Asks,
            (_, Rank::Links) => JobRole::Links,
            _ => JobRole::Other,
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
        // A shell may be seen before or after it has replaced itself with the compiler. If only the
        // compiler's arguments will name the source, as under automake, the compiler is the job.
        let mut hides_source = false;
        for command in simple_commands(script) {
            match &command.words[..] {
                [cd, to] if cd == "cd" => {
                    folder = folder.filter(|_| !to.contains('$')).map(|from| from.join(to));
                }
                [first, arguments @ ..] => {
                    let (output, folder) = (command.output.as_deref(), folder.as_deref());
                    let Some(program) = Folder(folder).program(first) else { continue };
                    let words = [&[program.to_owned()], arguments].concat();
                    let description = self.describe_command(&words, output, folder, shells_left);
                    hides_source |= (description.purpose == JobRole::Compiles
                        || Tool::of(program) == Tool::Compiler)
                        && arguments.iter().any(|word| word == "-c")
                        && subject::source_of(arguments).is_none();
                    all.push(description);
                }
                [] => {}
            }
        }
        let count = |purpose| all.iter().filter(|command| command.purpose == purpose).count();
        let starts_jobs =
            hides_source || count(JobRole::StartsJobs) > 0 || count(JobRole::Compiles) > 1;
        // Of equals the last is taken, which is the one that puts the result in its place.
        let best = all.into_iter().filter(|it| it.rank > Rank::Trivial).max_by_key(|it| it.rank)?;
        Some(if starts_jobs { Description { purpose: JobRole::StartsJobs, ..best } } else { best })
    }
}

/// The names of the programs and scripts that a command line runs, in order.
pub fn programs_of(line: &str) -> Vec<String> {
    let (mut programs, mut commands) = (Vec::new(), simple_commands(line));
    commands.reverse();
    while let Some(mut command) = commands.pop() {
        // A redacted line has `…` where settings were left out.
        command.words.retain(|word| word != "…");
        if let Some(script) = inline_script(&command.words) {
            commands.extend(simple_commands(script).into_iter().rev());
            continue;
        }
        let runs_another = |word: &&String| {
            matches!(Tool::of(word), Tool::Wrapper | Tool::Shell | Tool::Interpreter)
        };
        let runners = command.words.iter().take_while(runs_another).count();
        let names = command.words.iter().take(runners + 1);
        programs.extend(names.map(|word| program_name(word).to_owned()));
    }
    programs
}
