//! Tips for the usual mistakes on the command line. To clap, a command that is misspelt, misplaced
//! or lacks its `--` is only a SOURCE with something unexpected after it.

use clap::error::{ContextKind, ErrorKind};
use clap::{Command, Error};

use super::help::offered_grammar;

const RUN_BOTH: &str = "to compare commands, use `phasetop diff --runs 10 --old 'A' --new 'B'`";

/// What a user may try with one of the commands, or with any if it is `None`, and what to do instead.
/// The second part is a flag, or a value of `--format`.
#[rustfmt::skip]
const INSTEAD: &[(Option<&str>, &[&str], &str)] = &[
    (Some("export"), &["json", "--json"], "for the report as JSON, use `phasetop report --json`"),
    (Some("export"), &["text", "markdown", "--markdown"], "use `phasetop report`, with or without --markdown"),
    (Some("export"), &["svg", "flamegraph"], "--format html has a flame graph, and --format folded is for other tools"),
    (Some("record"), &["--record"], "`phasetop record` takes its file as -o FILE"),
    (Some("run"), &["-o", "--output"], "use --record FILE to save the run, or `phasetop report -o FILE -- COMMAND`"),
    (Some("report"), &["--format"], "use --json or --markdown; `phasetop export` has the other formats"),
    (None, &["--html"], "for a web page, use `phasetop export --format html`"),
    (None, &["-p"], "give a process's id by itself, as in `phasetop 4182`"),
    (None, &["-v"], "`phasetop -V` prints the version"),
];

/// Other tools' commands, and ours for the same job.
#[rustfmt::skip]
const OTHER_NAMES: &[(&[&str], &str)] = &[
    (&["attach", "top", "watch"], "to watch a process, give only its id or name: `phasetop 4182`"),
    (&["open", "replay", "show", "view"], "to open a file, give only its name: `phasetop run.ptop`"),
    (&["ls", "ps"], "did you mean 'phasetop list'?"),
    (&["compare"], "did you mean 'phasetop diff'?"),
    (&["version"], "did you mean 'phasetop --version'?"),
    (&["build", "check"], "for a build, use `phasetop cargo build` or `phasetop run -- make`"),
];

/// The words after the program's name.
pub fn given_words() -> Vec<String> {
    std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect()
}

/// A tip for a command line that the grammar refuses.
pub fn for_error(error: &Error, words: &[String]) -> Option<String> {
    let grammar = offered_grammar();
    let command = grammar.find_subcommand(words.first()?);
    let name = command.map(Command::get_name);
    let context = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let (argument, value) = (context(ContextKind::InvalidArg), context(ContextKind::InvalidValue));
    let operand = first_operand(command.unwrap_or(&grammar), &words[command.iter().count()..]);
    if name.is_none()
        && error.kind() != ErrorKind::InvalidValue
        && let Some(tip) = operand.and_then(for_first_word)
    {
        return Some(tip);
    }
    let instead = |given: &str| {
        let mut rows = INSTEAD.iter().filter(|row| row.0.is_none() || row.0 == name);
        rows.find(|row| row.1.contains(&given)).map(|row| row.2.to_owned())
    };
    let tip = match (error.kind(), name) {
        (ErrorKind::UnknownArgument, _) => {
            // A word that comes before the unknown flag may be a program, whose flag that is.
            let unknown = words.iter().position(|word| word.starts_with(&argument));
            let has_sources = matches!(name, None | Some("report" | "record" | "export"));
            let program = operand.filter(|&word| {
                let is_before = words[..unknown.unwrap_or(0)].iter().any(|it| it == word);
                has_sources && is_before && crate::source::is_program(word)
            });
            return (program.map(|program| how_to_start(program, words)))
                .or_else(|| instead(&argument))
                .or_else(|| commands_with(&grammar, &argument));
        }
        (ErrorKind::InvalidValue, _) => return instead(&value),
        (ErrorKind::MissingRequiredArgument | ErrorKind::ArgumentConflict, Some("record"))
            if !words.iter().any(|word| word.starts_with("-o") || word.starts_with("--output")) =>
        {
            "name the file with -o, as in `phasetop record -o run.ptop -- make`"
        }
        (ErrorKind::MissingRequiredArgument, Some("export")) => {
            "add --format html for a web page; the others are chrome, folded and prometheus"
        }
        (ErrorKind::MissingRequiredArgument, Some("run")) => "try `phasetop run -- make -j8`",
        (ErrorKind::MissingRequiredArgument, Some("cargo")) => "try `phasetop cargo build`",
        (ErrorKind::ArgumentConflict, Some("diff")) if argument.contains("--runs") => RUN_BOTH,
        (ErrorKind::ArgumentConflict, _) if argument == "[SOURCE]" => {
            "give one of these: sources, --pid, --name, or a command after `--`"
        }
        _ => return None,
    };
    Some(tip.into())
}

/// The first word that is neither a flag nor a flag's value, if one comes before `--`.
fn first_operand<'a>(command: &Command, words: &'a [String]) -> Option<&'a str> {
    let takes_value = |word: &str| {
        command.get_arguments().filter(|flag| flag.get_action().takes_values()).any(|flag| {
            flag.get_long().is_some_and(|long| word == format!("--{long}"))
                || flag.get_short().is_some_and(|short| word == format!("-{short}"))
        })
    };
    let words = words.split(|word| word == "--").next()?;
    let is_operand =
        |&at: &usize| !words[at].starts_with('-') && (at == 0 || !takes_value(&words[at - 1]));
    (0..words.len()).find(is_operand).map(|at| words[at].as_str())
}

/// A tip, if a word that was taken for the first source seems to be meant as a command of ours.
pub fn for_first_word(word: &str) -> Option<String> {
    let grammar = offered_grammar();
    if grammar.find_subcommand(word).is_some() {
        return Some(format!("the command comes before its flags: `phasetop {word} [OPTIONS] …`"));
    }
    let other = OTHER_NAMES.iter().find(|(names, _)| names.contains(&word));
    let mut names = grammar.get_subcommands().map(Command::get_name);
    let similar = names.find(|name| strsim::osa_distance(name, word) <= name.len() / 3);
    let similar = similar.filter(|_| !crate::source::is_program(word));
    (other.map(|&(_, tip)| tip.into()))
        .or(similar.map(|name| format!("did you mean 'phasetop {name}'?")))
}

/// How to start a program that was given as a source. Its arguments may be secret, so they are not
/// repeated.
pub fn how_to_start(program: &str, words: &[String]) -> String {
    let command = match words.first().map_or("", String::as_str) {
        "diff" => return RUN_BOTH.into(),
        "record" => "record -o FILE",
        "export" => "export --format FORMAT",
        "report" => "report",
        _ => "run",
    };
    let is_local = std::path::Path::new(program).is_file();
    let before = match program {
        _ if is_local && program.ends_with(".py") => "python3 ",
        _ if is_local && !program.contains(std::path::is_separator) => "./",
        _ => "",
    };
    format!("to start it, put `--` before it: `phasetop {command} -- {before}{program} …`")
}

/// Names the commands that have a flag.
fn commands_with(grammar: &Command, flag: &str) -> Option<String> {
    let has_flag = |command: &&Command| {
        command.get_arguments().any(|own| match flag.strip_prefix("--") {
            Some(long) => own.get_long() == Some(long),
            None => own.get_short().is_some_and(|short| flag == format!("-{short}")),
        })
    };
    let names = grammar.get_subcommands().filter(has_flag).map(Command::get_name);
    let names = Vec::from_iter(names.map(|name| format!("`phasetop {name}`")));
    (!names.is_empty()).then(|| format!("{flag} is a flag of {}", names.join(", ")))
}
