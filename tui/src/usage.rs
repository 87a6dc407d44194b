//! Parses the command line, and spots a command that is misspelt or missing. To clap, either is
//! only a SOURCE with something unexpected after it.

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, Parser};

use crate::cli::Cli;

/// Exits on an error, and after `--help`.
pub fn parse() -> Cli {
    Cli::try_parse().unwrap_or_else(|mut error| {
        let first = std::env::args_os().nth(1).unwrap_or_default();
        if let Some(tip) = tip(&error, &first.to_string_lossy()) {
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
        }
        error.exit()
    })
}

fn tip(error: &clap::Error, first: &str) -> Option<String> {
    let cli = Cli::command();
    if error.kind() != ErrorKind::UnknownArgument || cli.find_subcommand(first).is_some() {
        return None;
    }
    let unknown = error.get(ContextKind::InvalidArg)?.to_string();
    let has_flag = |command: &&clap::Command| {
        let mut flags = command.get_arguments().filter_map(clap::Arg::get_long);
        flags.any(|flag| unknown.strip_prefix("--") == Some(flag))
    };
    misspelt_command(first).or_else(|| suggest(has_flag))
}

/// A tip, if this word is close to the name of a command.
pub fn misspelt_command(word: &str) -> Option<String> {
    suggest(|command| {
        let name = command.get_name();
        (1..=name.len() / 3).contains(&strsim::osa_distance(name, word))
    })
}

fn suggest(is_meant: impl Fn(&&clap::Command) -> bool) -> Option<String> {
    let cli = Cli::command();
    let meant = cli.get_subcommands().filter(|command| !command.is_hide_set()).find(is_meant)?;
    Some(format!("did you mean 'phasetop {}'?", meant.get_name()))
}

#[test]
fn a_misspelt_or_missing_command_is_named() {
    for (line, meant) in [
        ("reprot --json a.ptop", Some("report")),
        ("dif --json a.ptop b.ptop", Some("diff")),
        ("--json a.ptop", Some("report")),
        ("a.ptop --format chrome", Some("export")),
        ("list --json", None),
    ] {
        let error = Cli::try_parse_from(["phasetop"].into_iter().chain(line.split(' ')));
        let tip = tip(&error.unwrap_err(), line.split(' ').next().unwrap());
        assert_eq!(tip, meant.map(|meant| format!("did you mean 'phasetop {meant}'?")), "{line}");
    }
}
