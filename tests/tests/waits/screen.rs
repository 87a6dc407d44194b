//! What the real viewer shows of waits, in a terminal.

use phasetop_tests::{Host, Sandbox, Terminal, phasetop_binary};

fn attach(sandbox: &Sandbox, host: &Host) -> Terminal {
    let mut command = sandbox.command(phasetop_binary());
    Terminal::open(command.args(["--pid", &host.pid().to_string()]), 80, 24)
}

#[test]
fn a_deadlock_is_on_the_first_screen() {
    let sandbox = Sandbox::default();
    let host = sandbox.start(&["waits", "ring", "2"]);
    attach(&sandbox, &host).wait_for(&["eadlock", "holds  wants", "L0     L1", "L1     L0"]);
}

#[test]
fn waiting_has_a_bar_of_its_own_and_focus_names_who_was_kept_waiting() {
    let sandbox = Sandbox::default();
    let host = sandbox.start(&["waits", "slow-lock"]);
    let mut terminal = attach(&sandbox, &host);
    terminal.wait_for(&["waits for Symbols", "┄┄┄", "███", " wait "]);
    terminal.press("\r");
    terminal.wait_for(&["hog", "kept", "first", "second"]);
}
