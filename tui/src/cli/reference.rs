//! Generates the manual's list of commands and flags, and checks that the manual has it.

use std::fmt::Write;

use clap::{Arg, Command};

use super::help::offered_grammar;
use super::topics::{PROGRAM, TOPICS};

const INTRODUCTION: &str = "\
<!-- Generated from tui/src/cli: INSTA_UPDATE=always cargo test --workspace --lib flags_md -->
# Commands and flags

`phasetop COMMAND -h` shows a command's common flags, and `--help` all of them.
";

const SOURCES: &str = "\
A SOURCE is a process id, a probed process's name, a recording, another tool's trace or log, a folder of those, or `-` for
standard input. A word of digits is a process id, and a word with a `/` in it is a path. Any other word is tried as a command of
phasetop, then as a process's name, and then as a file. Several sources add up, and `NAME=SOURCE` names one. With no source and no
`-- COMMAND`, the one probed process is meant.
";

const COLUMNS: &str = "\
In the tables below, *watch* is `phasetop` with no command, and *all* is every command but `list` and `completions`.
";

/// Text as the cell of a table.
fn cell(text: &str) -> String {
    text.replace('*', "\\*").replace('|', "\\|")
}

fn short_name(command: &Command) -> &str {
    if command.get_name() == PROGRAM.name { "watch" } else { command.get_name() }
}

fn meaning(flag: &Arg) -> String {
    let mut text = format!("{}.", flag.get_help().unwrap());
    if !flag.get_action().takes_values() {
        return text;
    }
    let values = flag.get_possible_values();
    for alike in values.chunk_by(|a, b| a.get_help() == b.get_help()) {
        let names = Vec::from_iter(alike.iter().map(|value| format!("`{}`", value.get_name())));
        let help = alike[0].get_help().map(|help| format!(": {help}")).unwrap_or_default();
        write!(text, " {}{help}.", names.join(", ")).unwrap();
    }
    for default in flag.get_default_values() {
        write!(text, " The default is `{}`.", default.display()).unwrap();
    }
    text
}

/// A flag's row. `commands` are all that have any flags.
fn row(name: &str, commands: &[&Command]) -> String {
    let (mut takers, mut others, mut flags) = (Vec::new(), Vec::new(), Vec::new());
    for command in commands {
        match command.get_arguments().find(|flag| flag.get_long() == Some(name)) {
            Some(flag) => {
                takers.push(short_name(command));
                flags.push(flag);
            }
            None => others.push(short_name(command)),
        }
    }
    let mut text = meaning(flags[0]);
    for (taker, flag) in takers.iter().zip(&flags) {
        if meaning(flag) != meaning(flags[0]) {
            write!(text, " For `{taker}`: {}", meaning(flag)).unwrap();
        }
    }
    let takers = match others.len() {
        0 => "all".into(),
        1 | 2 => format!("all but {}", others.join(", ")),
        _ => takers.join(", "),
    };
    let short = flags[0].get_short().map(|letter| format!("`-{letter}`, ")).unwrap_or_default();
    let spelling = flags[0].to_string().replace(['<', '>'], "");
    format!("| {short}`{}` | {takers} | {} |\n", cell(&spelling), cell(&text))
}

fn reference() -> String {
    let mut grammar = offered_grammar().disable_help_subcommand(true);
    grammar.build();
    let mut commands = Vec::from_iter([&grammar].into_iter().chain(grammar.get_subcommands()));
    let mut text = format!("{INTRODUCTION}\n| command | what it does |\n|---|---|\n");
    for &command in &commands {
        let usage = command.clone().render_usage().to_string().replace(['<', '>'], "");
        let forms = usage.trim_start_matches("Usage:").lines().map(str::trim);
        let forms = Vec::from_iter(forms.filter(|&form| form != "phasetop COMMAND"));
        let about = match short_name(command) {
            "watch" => "Watch a running process, or replay a recording or a trace".into(),
            _ => command.get_about().unwrap().to_string(),
        };
        writeln!(text, "| `{}` | {about} |", forms.join("`, `")).unwrap();
    }
    write!(text, "\n{SOURCES}\n{}\n\n{COLUMNS}", PROGRAM.notes).unwrap();
    commands.retain(|command| command.get_opts().next().is_some());
    for (heading, names) in TOPICS {
        write!(text, "\n## {heading}\n\n| flag | commands | meaning |\n|---|---|---|\n").unwrap();
        text.extend(names.iter().map(|name| row(name, &commands)));
    }
    text
}

#[test]
fn flags_md_is_what_the_grammar_generates() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/reference/flags.md");
    if std::env::var_os("INSTA_UPDATE").is_some_and(|value| value == "always") {
        std::fs::write(path, reference()).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == reference();
    assert!(is_current, "{path} is out of date: run this test with INSTA_UPDATE=always");
}
