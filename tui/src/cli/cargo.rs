//! Tells our flags from cargo's on the command line of `phasetop cargo`, where they may be mixed.

use std::ffi::OsString;

use clap::{Arg, Command};

/// Cargo's commands that build. `run` is left out: with `-- cargo run`, the user wants to watch the
/// program and not its build.
pub const CARGO_BUILDS: [&str; 13] = [
    "build", "b", "check", "c", "test", "t", "clippy", "bench", "doc", "d", "rustdoc", "install",
    "rustc",
];

/// Cargo's flags that go before its command, and whose value may be the next word.
const TAKE_A_VALUE: [&str; 5] = ["--color", "--config", "--explain", "-C", "-Z"];

/// Puts our flags first, then `--`, and then cargo's words in their order.
///
/// Cargo's own commands have none of our flags. A plugin or an alias may, and so may the program
/// under `cargo run`, so from there on every word is cargo's.
pub fn ours_first(grammar: &Command, words: Vec<OsString>) -> Vec<OsString> {
    let own_flags =
        || grammar.find_subcommand("cargo").into_iter().flat_map(Command::get_arguments);
    let (mut ours, mut cargos) = (Vec::new(), Vec::<OsString>::new());
    let (mut words, mut is_build) = (words.into_iter(), false);
    while let Some(word) = words.next() {
        let text = word.to_string_lossy().into_owned();
        let name = text.strip_prefix("--").and_then(|rest| rest.split('=').next());
        let flag = own_flags().find(|flag| name.is_some() && flag.get_long() == name);
        if let Some(flag) = flag {
            ours.push(word);
            if flag.get_action().takes_values() && !text.contains('=') {
                let Some(value) = words.next() else { return ours };
                ours.push(value);
            }
        } else if cargos.is_empty()
            && (matches!(&*text, "-h" | "--help")
                || name.is_some_and(|it| is_like_ours(grammar, it)))
        {
            ours.push(word);
        } else if text == "--" {
            cargos.extend((!cargos.is_empty()).then_some(word));
            break;
        } else {
            let is_value = cargos.last().is_some_and(|last| TAKE_A_VALUE.iter().any(|f| last == f));
            let is_running = cargos.iter().any(|word| word == "run" || word == "r");
            cargos.push(word);
            if is_build || is_value || text.starts_with(['-', '+']) {
                continue;
            }
            is_build = CARGO_BUILDS.contains(&&*text);
            if is_running || !(is_build || matches!(&*text, "run" | "r")) {
                break;
            }
        }
    }
    ours.into_iter().chain(["--".into()]).chain(cargos).chain(words).collect()
}

/// Whether a flag is a misspelling of ours, or another command's, which our own error explains best.
/// None of the flags that cargo takes before its command is so alike.
fn is_like_ours(grammar: &Command, name: &str) -> bool {
    let flags = grammar.get_subcommands().flat_map(Command::get_arguments);
    flags.filter_map(Arg::get_long).any(|own| strsim::osa_distance(own, name) <= 1)
}

#[test]
fn our_flags_go_anywhere_and_cargo_keeps_its_own() {
    let grammar = <super::commands::Cli as clap::CommandFactory>::command();
    for (given, sorted) in [
        ("--stacks --record F build", "--stacks --record F -- build"),
        ("build -r --record=F -p x --top 3 -v", "--record=F --top 3 -- build -r -p x -v"),
        (
            "+beta --color never --passes check --llvm",
            "--passes --llvm -- +beta --color never check",
        ),
        ("--record build test", "--record build -- test"),
        ("bench --stacks -- --baseline main", "--stacks -- bench -- --baseline main"),
        ("run --stacks input --top 3", "--stacks -- run input --top 3"),
        ("run build --top 3", "-- run build --top 3"),
        ("--stacks criterion --baseline main", "--stacks -- criterion --baseline main"),
        ("--stacks -- build --top 3", "--stacks -- build --top 3"),
        ("--stack --locked --list", "--stack -- --locked --list"),
        ("--offline --verbose --version", "-- --offline --verbose --version"),
        ("-h", "-h --"),
        ("build --help", "-- build --help"),
        ("build --record", "--record"),
    ] {
        let words = given.split(' ').map(OsString::from).collect();
        let words = ours_first(&grammar, words);
        assert_eq!(words.join(" ".as_ref()), sorted, "{given}");
    }
}
