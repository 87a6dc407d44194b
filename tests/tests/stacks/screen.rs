//! The keys for native stacks, on a real terminal.

use phasetop_tests::{Sandbox, Terminal, example, phasetop_binary};

use crate::viewer::working_method;

#[test]
fn keys_start_and_stop_sampling_and_lead_from_a_function_down_to_its_code() {
    let sandbox = Sandbox::default();
    let host = sandbox.start(&["sampled", "until-input"]);
    let arguments = [
        "--timing-focus",
        "input.c",
        "--stack-method",
        working_method(),
        "--pid",
        &host.pid().to_string(),
    ];
    let mut terminal = Terminal::open(sandbox.command(phasetop_binary()).args(arguments), 120, 40);
    assert!(!terminal.wait_for(&["Focus: input.c", "Lex"]).contains("Hottest code"));

    terminal.press("t");
    terminal.wait_for(&["Stack of compiler", "open then"]);
    terminal.press("j");
    terminal.wait_for(&["Stack of main", "blocked in read on pipe:[", "sampled::wait_for_input"]);
    terminal.press("\x1b");
    terminal.wait_for(&["Focus: input.c"]);
    terminal.press("p");
    let focus =
        terminal.wait_for(&["Hottest code in input.c", "sampled::scan_tokens", "sampled.rs:"]);
    assert!(!focus.contains("write_code"), "{focus}");
    terminal.press("dm");
    terminal.wait_for(&["Call tree in input.c", "sampled::alternate"]);
    terminal.press("i");
    terminal.wait_for(&["Callers of the hottest code in input.c", "- sampled::scan_tokens"]);
    terminal.press("p");
    terminal.wait_for(&["not sampling"]);
    terminal.press("q");
    assert_eq!(terminal.wait_for_exit(), 0);
    assert!(host.finish().0.success());
}

#[test]
fn a_program_with_no_probe_opens_on_its_threads_and_its_code() {
    let sandbox = Sandbox::default();
    let mut command = sandbox.command(phasetop_binary());
    command.env("PHASETOP", "off").args([
        "run",
        "--stacks",
        "--stack-method",
        working_method(),
        "--",
        &example("sampled"),
        "alternate",
        "60000",
    ]);
    let mut terminal = Terminal::open(&command, 80, 30);
    terminal.wait_for(&[
        "Threads",
        "running",
        "Hottest code",
        "sampled::scan_tokens",
        "sampled::write_code",
    ]);
    terminal.press("1");
    terminal.wait_for(&["No probe has been heard from", "The code view has"]);
    terminal.press("qy");
    terminal.wait_for_exit();
}

#[test]
fn so_does_one_that_ends_after_a_few_samples() {
    let sandbox = Sandbox::default();
    let mut command = sandbox.command(phasetop_binary());
    command.env("PHASETOP", "off").args(["run", "--stacks", "--stack-method", working_method()]);
    command.args(["--", &example("sampled"), "alternate", "100"]);
    let mut terminal = Terminal::open(&command, 100, 30);
    terminal.wait_for(&["finished", "Hottest code"]);
    terminal.press("q");
    terminal.wait_for_exit();
}
