//! Lays out the grammar for `-h`, `--help`, man pages and completions.

use std::ffi::OsString;

use clap::builder::{Resettable, StyledStr};
use clap::{Arg, ArgAction, Command, CommandFactory};
use clap_complete::Shell;

use super::commands::Cli;
use super::topics::{COMMANDS, CommandGuide, PROGRAM, TOPICS};

/// How many examples `-h` shows.
const FEW_EXAMPLES: usize = 3;

/// The commands and flags that users are offered, without those that are only accepted. It is for
/// generating man pages and completions, which would otherwise list hidden flags, and not for parsing.
pub fn offered_grammar() -> Command {
    let grammar = Cli::command();
    let commands = COMMANDS.iter().map(|guide| offered(&grammar, guide));
    offered(&grammar, &PROGRAM)
        .version(env!("CARGO_PKG_VERSION"))
        .args_conflicts_with_subcommands(true)
        .subcommands(commands)
}

/// One command, with its common flags first and the others under the headings of their topics.
fn offered(grammar: &Command, guide: &CommandGuide) -> Command {
    let command = grammar.find_subcommand(guide.name).unwrap_or(grammar);
    let visible = || command.get_arguments().filter(|argument| !argument.is_hide_set());
    let common = guide.common.iter().map(|name| (None, name));
    let others = TOPICS.iter().flat_map(|&(heading, names)| {
        let names = names.iter().filter(|name| !guide.common.contains(name));
        names.map(move |name| (Some(heading), name))
    });
    let flags = common.chain(others).enumerate().filter_map(|(order, (heading, &name))| {
        let flag = visible().find(|flag| flag.get_long() == Some(name))?;
        Some(flag.clone().help_heading(heading).display_order(order))
    });
    let positionals = visible().filter(|argument| argument.is_positional()).cloned();
    // A relation may name an argument that is left out.
    let arguments = (positionals.chain(flags))
        .map(|argument| argument.conflicts_with(Resettable::Reset).requires(Resettable::Reset));
    let help = Arg::new("help").short('h').long("help").action(ArgAction::Help);
    let after = format!("Examples:\n{}\n\n{}", guide.examples, guide.notes);
    Command::new(guide.name)
        .about(command.get_about().cloned().unwrap_or_default())
        .override_usage(
            command.get_overridden_usage().cloned().map_or(Resettable::Reset, Resettable::Value),
        )
        .args(arguments)
        .disable_help_flag(true)
        .arg(help.help("Print help: -h for the common flags, --help for all"))
        .after_help(after.trim_end().to_owned())
}

/// The script that completes the command line in a shell.
pub fn completions(shell: Shell) -> String {
    // With positional arguments before it, zsh would look for the command in the third word.
    let offered = offered_grammar();
    let mut grammar = Command::new(PROGRAM.name)
        .args(offered.get_arguments().filter(|argument| !argument.is_positional()))
        .subcommands(offered.get_subcommands())
        .version(env!("CARGO_PKG_VERSION"))
        .disable_help_flag(true)
        .disable_help_subcommand(true);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut grammar, PROGRAM.name, &mut script);
    let script = String::from_utf8_lossy(&script);
    // The first word may be a file as well as a command.
    match shell {
        Shell::Zsh => script.replace(":_phasetop_commands\"", ":{_phasetop_commands; _files}\""),
        Shell::Fish => {
            format!("{script}complete -c phasetop -n __fish_phasetop_needs_command -F\n")
        }
        _ => script.into(),
    }
}

/// The help that a command line asks for. `words` follow the program's name.
///
/// clap's own long help takes three lines or more for each flag, so both are in its short form.
pub fn asked_for(words: &[OsString]) -> StyledStr {
    let name = words.iter().take(2).find(|&word| word != "help");
    let guide = COMMANDS.iter().find(|guide| name.is_some_and(|name| name == guide.name));
    let flag = words.iter().find(|&word| word == "-h" || word == "--help");
    page(guide.unwrap_or(&PROGRAM), flag.is_some_and(|flag| flag == "-h")).render_help()
}

fn page(guide: &CommandGuide, is_summary: bool) -> Command {
    let mut command = offered_grammar();
    if let Some(subcommand) = command.find_subcommand(guide.name) {
        command = subcommand.clone().bin_name(format!("phasetop {}", guide.name));
    }
    if !is_summary {
        return command;
    }
    let examples = Vec::from_iter(guide.examples.lines().take(FEW_EXAMPLES));
    let only_common = |argument: Arg| {
        let is_rare = argument.get_help_heading().is_some();
        argument.hide(is_rare)
    };
    command.mut_args(only_common).after_help(format!("Examples:\n{}", examples.join("\n")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(command: &Command) -> Vec<&str> {
        let visible = command.get_arguments().filter(|flag| !flag.is_hide_set());
        let mut names: Vec<_> = visible.filter_map(Arg::get_long).collect();
        names.retain(|&name| name != "help");
        names.sort_unstable();
        names
    }

    #[test]
    fn every_command_has_a_guide_and_every_flag_a_topic() {
        let (grammar, offered) = (Cli::command(), offered_grammar());
        offered.clone().debug_assert();
        assert_eq!(flags(&grammar), flags(&offered));
        for command in grammar.get_subcommands().filter(|command| !command.is_hide_set()) {
            let name = command.get_name();
            assert_eq!(Some(flags(command)), offered.find_subcommand(name).map(flags), "{name}");
        }
    }

    #[test]
    fn a_summary_fits_in_40_lines_of_80_columns() {
        for guide in COMMANDS.iter().chain([&PROGRAM]) {
            let text = page(guide, true).term_width(80).render_help().to_string();
            assert!(text.lines().count() <= 40, "{text}");
            assert!(
                text.lines().chain(guide.examples.lines()).all(|line| line.len() <= 80),
                "{text}"
            );
            for flag in guide.common {
                assert!(text.contains(&format!(" --{flag} ")), "--{flag} is not in:\n{text}");
            }
        }
    }

    #[test]
    fn completions_offer_commands_and_files_and_nothing_hidden() {
        let [bash, zsh, fish] = [Shell::Bash, Shell::Zsh, Shell::Fish].map(completions);
        assert!(zsh.contains("case $line[1] in") && zsh.contains("{_phasetop_commands; _files}"));
        assert!(fish.contains("function __fish_phasetop_needs_command"));
        // The generator does not escape a `$` in a value's help, and fish then refuses the script.
        let mut completing = fish.lines().skip_while(|line| !line.starts_with("complete "));
        assert_eq!(completing.find(|line| line.contains('$')), None);
        assert!(!fish.lines().any(|line| line.contains("demo\"") && line.contains("-l forecast")));
        assert!([bash, zsh, fish].iter().all(|script| !script.contains("demo-workload")));
    }

    #[test]
    fn the_examples_are_valid_command_lines() {
        for line in COMMANDS.iter().chain([&PROGRAM]).flat_map(|guide| guide.examples.lines()) {
            let command = line[line.find("phasetop").unwrap()..].split("  ").next().unwrap();
            let words = shlex::split(command.split(['|', ')']).next().unwrap()).unwrap();
            if let Err(error) = Cli::command().try_get_matches_from(words) {
                panic!("{line}: {error}");
            }
        }
    }
}
