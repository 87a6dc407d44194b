//! The real viewer on a pseudo-terminal, against real probed programs.

use std::io::{BufRead, BufReader};
use std::process::Command;

use phasetop_tests::{Sandbox, Terminal, example, named, phasetop_binary, signal, wait_for};

const ENTER: &str = "\r";
const DOWN: &str = "\x1b[B";
const LEFT: &str = "\x1b[D";

fn viewer(sandbox: &Sandbox, args: &[&str]) -> Command {
    let mut command = sandbox.command(phasetop_binary());
    command.args(args);
    command
}

fn open(sandbox: &Sandbox, args: &[&str]) -> Terminal {
    Terminal::open(&viewer(sandbox, args), 80, 24)
}

fn line_with<'a>(screen: &'a str, text: &str) -> &'a str {
    screen.lines().find(|line| line.contains(text)).unwrap_or_default()
}

#[test]
fn a_stuck_function_is_the_top_row_and_enter_shows_its_phases() {
    let sandbox = Sandbox::default();
    let host = sandbox.start(&["workload", "stuck"]);
    let mut terminal = open(&sandbox, &[]);
    let screen = terminal.wait_for(&[
        "live",
        "Workers",
        "RSS",
        "50 of 501",
        "▶ parse_expr",
        "parse_expr › RegAlloc",
    ]);
    let top_row = line_with(&screen, "▶ parse_expr").to_owned();
    assert!(top_row.contains('●'), "{screen}");
    terminal.wait_until(|later| line_with(later, "▶ parse_expr") != top_row);

    terminal.press(ENTER);
    terminal.wait_for(&[
        "Focus: parse_expr",
        "rank 1 of 501",
        "Codegen",
        "Spills 42",
        "ran on main",
    ]);
    terminal.press("\x1b");
    terminal.wait_for(&["Slowest functions"]);
    terminal.press("/QUICK_49\r");
    terminal.wait_for(&["11 of 11"]);
    terminal.resize(140, 40);
    terminal.wait_for(&["longest", "total"]);

    host.finish();
    terminal.wait_for(&["The program has finished"]);
    terminal.press("q");
    assert_eq!(terminal.wait_for_exit(), 0);
    terminal.wait_until_restored();
}

#[test]
fn the_viewer_waits_for_a_program_and_stays_up_when_it_dies() {
    let sandbox = Sandbox::default();
    let terminal = open(&sandbox, &[]);
    terminal.wait_for(&["Waiting for a probed process", "feature enabled of"]);
    let host = sandbox.start(&["workload", "stuck"]);
    terminal.wait_for(&["parse_expr › RegAlloc"]);
    signal(host.pid(), "STOP");
    terminal.wait_for(&["may be stopped"]);
    drop(host);
    terminal.wait_for(&["died", "parse_expr › RegAlloc"]);
}

#[test]
fn several_processes_are_offered_and_can_be_watched_together() {
    let sandbox = Sandbox::default();
    let hosts = [sandbox.start(&["workload", "stuck"]), sandbox.start(&["workload", "stuck"])];
    let mut terminal = open(&sandbox, &[]);
    terminal.wait_for(&[
        "Probed processes",
        &hosts[0].pid().to_string(),
        &hosts[1].pid().to_string(),
    ]);
    terminal.press("a\r");
    terminal.wait_for(&["2 processes", "▶ parse_expr"]);
}

#[test]
fn the_mouse_selects_opens_and_turns_pages() {
    let sandbox = Sandbox::default();
    let _host = sandbox.start(&["workload", "stuck"]);
    let mut terminal = open(&sandbox, &[]);
    let click = |terminal: &mut Terminal, text: &str| {
        let screen = terminal.wait_for(&[text]);
        let (row, line) = screen.lines().enumerate().find(|(_, line)| line.contains(text)).unwrap();
        let column = line[..line.find(text).unwrap()].chars().count();
        terminal.press(&format!("\x1b[<0;{};{}M", column + 2, row + 1));
    };
    terminal.wait_for(&["▶ parse_expr"]);
    terminal.press("\x1b[<65;50;12M");
    terminal.wait_for(&["▶ quick_"]);
    click(&mut terminal, "  parse_expr ●");
    click(&mut terminal, "▶ parse_expr");
    terminal.wait_for(&["Focus: parse_expr"]);
    click(&mut terminal, "2 phases");
    terminal.wait_for(&["by path", "total", "count"]);
    terminal.press(&[DOWN, DOWN, ENTER].concat());
    terminal.wait_for(&["Slowest in Parse", "50 of 500"]);
}

#[test]
fn the_v_key_turns_lines_on_in_a_running_function_until_the_viewer_leaves() {
    let sandbox = Sandbox::default();
    let mut host = sandbox.start(&["workload", "chatty"]);
    let mut terminal = open(&sandbox, &[]);
    terminal.wait_for(&["▶ parse_expr"]);
    terminal.press("v");
    terminal.wait_for(&["main RegAlloc live ranges: [0..4, 2..9]"]);
    host.wait_for_line("verbose: true");
    terminal.press("q");
    host.wait_for_line("verbose: false");
}

#[test]
fn a_focus_waits_for_its_function() {
    let sandbox = Sandbox::default();
    let _host = sandbox.start(&["workload", "stuck"]);
    open(&sandbox, &["--timing-focus=later"]).wait_for(&[
        "Focus: later",
        "has not run yet",
        "live",
    ]);
}

#[test]
fn a_pause_holds_the_picture_and_loses_nothing() {
    let sandbox = Sandbox::default();
    let host = sandbox.start(&["workload", "stuck"]);
    let mut terminal = open(&sandbox, &[]);
    terminal.wait_for(&["▶ parse_expr"]);
    terminal.press(" ");
    terminal.wait_for(&["paused"]);
    host.finish();
    terminal.press("s");
    assert!(terminal.wait_for(&["Functions by total"]).contains("parse_expr › RegAlloc"));
    terminal.press(" ");
    terminal.wait_for(&["The program has finished"]);
}

#[test]
fn run_shows_the_output_asks_before_quitting_and_prints_it_all() {
    let sandbox = Sandbox::default();
    let mut terminal = open(&sandbox, &["run", "--", &example("workload"), "noisy"]);
    terminal.wait_for(&[
        "Output",
        "first line of output",
        "a line of errors",
        "parse_expr › RegAlloc",
    ]);
    terminal.press("q");
    terminal.wait_for(&["still running", "Stop it?"]);
    terminal.press("y");
    assert_eq!(terminal.wait_for_exit(), 143);
    terminal.wait_until_restored();
    terminal.wait_for(&["first line of output\na line of errors", "Open when it was cut off"]);
}

#[test]
fn a_command_can_be_left_to_run_on() {
    let sandbox = Sandbox::default();
    let mut terminal =
        Terminal::open(&viewer(&sandbox, &["run", "--", &example("workload"), "noisy"]), 100, 50);
    terminal.wait_for(&["a line of errors"]);
    terminal.press("qn");
    terminal.wait_until_restored();
    std::fs::write(sandbox.path().join("go"), "").unwrap();
    assert_eq!(terminal.wait_for_exit(), 3);
    terminal.wait_for(&["first line of output", "last line of output", "Slowest functions"]);
}

#[test]
fn a_command_that_prompts_on_the_terminal_is_said_to_wait_and_can_be_given_it() {
    let sandbox = Sandbox::default();
    let args = [
        "run",
        "--",
        "sh",
        "-c",
        "read word </dev/tty; stty raw </dev/tty; echo \"got $word\"; exit 4",
    ];
    let mut terminal = open(&sandbox, &args);
    terminal.wait_for(&["stopped until it has the terminal"]);
    terminal.press("qn");
    terminal.wait_for(&["the command has the terminal now"]);
    terminal.press("secret\r");
    assert_eq!(terminal.wait_for_exit(), 4);
    terminal.wait_for(&["got secret"]);
    terminal.wait_until_restored();

    let mut terminal = open(&sandbox, &args);
    terminal.wait_for(&["stopped until it has the terminal"]);
    terminal.press("qy");
    assert_eq!(terminal.wait_for_exit(), 143);
}

#[test]
fn a_command_that_prints_without_end_stops_at_ctrl_c() {
    let sandbox = Sandbox::default();
    let script = "yes | head -n 300000; touch much; exec yes";
    let mut terminal = open(&sandbox, &["run", "--", "sh", "-c", script]);
    wait_for(|| sandbox.path().join("much").metadata().map_err(|error| error.to_string()));
    terminal.press("\x03");
    terminal.wait_for(&["Stop it?"]);
    terminal.press("\x03");
    assert_eq!(terminal.wait_for_exit(), 143);
    terminal.wait_until_restored();
}

#[test]
fn every_way_of_leaving_restores_the_terminal() {
    let sandbox = Sandbox::default();
    let _host = sandbox.start(&["workload", "stuck"]);
    for (way, status) in [("\x03", 0), ("TERM", 143), ("INT", 130), ("QUIT", 131)] {
        let mut terminal = open(&sandbox, &[]);
        terminal.wait_for(&["parse_expr"]);
        if status == 0 {
            terminal.press(way)
        } else {
            signal(terminal.pid(), way)
        }
        assert_eq!(terminal.wait_for_exit(), status);
        terminal.wait_until_restored();
    }
    std::fs::write(sandbox.path().join("newer"), b"\x89PHASETOP\r\n\x1a\x09\0\0\0").unwrap();
    for (args, cause) in
        [(&["run", "--", "./missing"][..], "cannot start"), (&["./newer"], "version 9")]
    {
        let mut terminal = open(&sandbox, args);
        assert_eq!(terminal.wait_for_exit(), 2);
        terminal.wait_until_restored();
        terminal.wait_for(&[cause]);
    }
}

#[test]
fn ctrl_z_gives_the_terminal_back_until_fg() {
    let sandbox = Sandbox::default();
    let _host = sandbox.start(&["workload", "stuck"]);
    let mut shell = sandbox.command("sh");
    let script = format!("set -m; '{}'; echo suspended; read line; fg", phasetop_binary());
    let mut terminal = Terminal::open(shell.args(["-c", &script]), 80, 24);
    terminal.wait_for(&["parse_expr"]);
    terminal.press("\x1a");
    terminal.wait_for(&["suspended"]);
    terminal.wait_until_restored();
    terminal.press(ENTER);
    terminal.wait_for(&["Slowest functions", "parse_expr"]);
    terminal.press("q");
    assert_eq!(terminal.wait_for_exit(), 0);
}

#[test]
fn without_colour_or_unicode_phases_differ_by_glyph() {
    let sandbox = Sandbox::default();
    let _host = sandbox.start(&["workload", "stuck"]);
    let terminal =
        Terminal::open(viewer(&sandbox, &[]).env("NO_COLOR", "1").env("LC_ALL", "C"), 80, 24);
    let screen = terminal.wait_for(&["> parse_expr", "# RegAlloc", "= Parse"]);
    assert!(screen.is_ascii(), "{screen}");
    let cells = terminal.screen();
    assert!((0..24).all(|row| {
        (0..80).all(|column| cells.cell(row, column).unwrap().fgcolor() == vt100::Color::Default)
    }));
}

#[test]
fn the_cursor_says_what_was_running_as_rss_climbed() {
    let sandbox = Sandbox::default();
    let _host = sandbox.start(&["workload", "climb"]);
    let mut terminal = Terminal::open(&viewer(&sandbox, &[]), 120, 40);
    terminal.wait_for(&["huge_switch › RegAlloc"]);
    terminal.press("c");
    terminal.wait_for(&["huge_switch › Inline", "at ", "MiB"]);
}

#[test]
fn a_saved_run_replays_at_any_moment() {
    let sandbox = Sandbox::default();
    let mut terminal = open(&sandbox, &["run", "--", &example("workload"), "climb"]);
    terminal.wait_for(&["The program has finished"]);
    terminal.press("S");
    terminal.wait_for(&["Saved the run so far as phasetop-1.ptop"]);
    let saved = sandbox.phasetop(&["report", "--json", "phasetop-1.ptop"]).json();
    assert_eq!(named(&saved["phases"], "RegAlloc")["count"], 1);

    let mut replay = open(&sandbox, &["phasetop-1.ptop"]);
    replay.wait_for(&["finished", "huge_switch", "busy"]);
    replay.press(&LEFT.repeat(2));
    replay.wait_for(&["replay", "huge_switch › Inline"]);
    replay.press("[");
    replay.wait_until(|screen| screen.contains("replay") && !screen.contains("huge_switch"));
    replay.press("> ");
    replay.wait_for(&["finished", "×2"]);
}

#[test]
fn another_tools_trace_replays_too() {
    let trace = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/traces/optimizer.clang14.json");
    let sandbox = Sandbox::default();
    let mut terminal = open(&sandbox, &[trace]);
    terminal.wait_for(&["finished", "paused", "▶ hot::giant"]);
    terminal.press("[");
    terminal.wait_until(|screen| screen.contains("replay") && !screen.contains("▶ hot::giant"));
}

#[test]
fn a_file_that_is_still_being_written_is_followed() {
    let sandbox = Sandbox::default();
    let mut command = sandbox.command(example("workload"));
    let mut host =
        phasetop_tests::Host::spawn(command.arg("climb").env("PHASETOP_RECORD", "run.ptop"));
    host.wait_for_line("ready");
    let terminal = open(&sandbox, &["run.ptop"]);
    terminal.wait_for(&["live", "huge_switch › RegAlloc"]);
    drop(host);
    terminal.wait_for(&["died"]);
}

#[test]
fn a_recording_that_is_redirected_to_a_file_is_known_to_be_running() {
    let sandbox = Sandbox::default();
    let _host = sandbox.start(&["workload", "stuck"]);
    let script = "exec \"$0\" record -o - workload >run.ptop";
    let _recorder =
        phasetop_tests::Host::spawn(sandbox.command("sh").args(["-c", script, &phasetop_binary()]));
    let report = wait_for(|| {
        let ran = sandbox.phasetop(&["report", "--json", "./run.ptop"]);
        if ran.status == Some(0) { Ok(ran.json()) } else { Err(ran.stderr) }
    });
    assert_eq!(report["status"], "running");
}

#[test]
fn a_stream_from_a_pipe_takes_keys_from_the_terminal() {
    let sandbox = Sandbox::default();
    let _host = sandbox.start(&["workload", "stuck"]);
    let mut shell = sandbox.command("sh");
    let script = format!("'{0}' record -o - workload | '{0}' -", phasetop_binary());
    let mut terminal = Terminal::open(shell.args(["-c", &script]), 80, 24);
    terminal.wait_for(&["live", "▶ parse_expr"]);
    terminal.press(ENTER);
    terminal.wait_for(&["Focus: parse_expr"]);
    terminal.press("q");
    assert_eq!(terminal.wait_for_exit(), 0);
}

#[test]
fn the_viewer_leaves_when_its_terminal_goes_away() {
    let sandbox = Sandbox::default();
    let _host = sandbox.start(&["workload", "stuck"]);
    // Without a controlling terminal, no SIGHUP comes.
    for is_controlling in [true, false] {
        let pair = portable_pty::native_pty_system().openpty(Default::default()).unwrap();
        let mut command = portable_pty::CommandBuilder::new(phasetop_binary());
        command.env("PHASETOP_DIR", sandbox.sockets());
        command.env("TERM", "xterm");
        command.set_controlling_tty(is_controlling);
        let mut viewer = pair.slave.spawn_command(command).unwrap();
        let output = BufReader::new(pair.master.try_clone_reader().unwrap());
        assert!(output.split(b'_').any(|piece| piece.unwrap().ends_with(b"parse")));
        drop(pair);
        let status = wait_for(|| viewer.try_wait().unwrap().ok_or("it still runs".into()));
        assert_eq!(status.exit_code(), 129);
    }
}
