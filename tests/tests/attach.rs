//! Finding and attaching to a running program, and the commands without a screen.

use phasetop_tests::{
    Host, Ran, Sandbox, example, named, number, phasetop_binary, rows, signal, wait_for,
};
use serde_json::json;

#[test]
fn a_late_viewer_sees_the_whole_run_and_what_is_stuck_now() {
    let sandbox = Sandbox::default();
    let host = sandbox.start(&["workload", "stuck"]);
    let first = sandbox.report_when(&host, |report| report["functions"][0]["name"] == "parse_expr");
    assert_eq!(first["status"], "running");
    assert_eq!(named(&first["phases"], "Parse")["count"], 500);
    assert_eq!(rows(&first["functions"]).len(), 501);
    let (stuck, worker) = (&first["functions"][0], &first["workers"][0]);
    assert_eq!(
        (&stuck["running"], &stuck["paths"][0]["path"]),
        (&json!(true), &json!(["Codegen", "RegAlloc"]))
    );
    assert_eq!((&worker["function"], &worker["pid"]), (&json!("parse_expr"), &json!(host.pid())));
    assert_eq!(
        (&worker["open"][0]["name"], &worker["open"][1]["name"]),
        (&json!("Codegen"), &json!("RegAlloc"))
    );

    let grown = number(&stuck["self_ns"]) + 100_000_000;
    sandbox.report_when(&host, |later| number(&later["functions"][0]["self_ns"]) > grown);
    assert!(host.finish().0.success());
    assert_eq!(sandbox.sockets().read_dir().unwrap().count(), 0);
}

#[test]
fn several_viewers_see_the_same_totals() {
    let sandbox = Sandbox::default();
    let host = sandbox.start(&["workload", "stuck"]);
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| {
                assert_eq!(
                    named(&sandbox.report_when(&host, |_| true)["counters"], "Spills")["value"],
                    42
                )
            });
        }
    });
}

#[test]
fn a_process_is_found_by_name_by_id_or_as_the_only_one() {
    let sandbox = Sandbox::default();
    let host = sandbox.start(&["workload", "stuck"]);
    let pid = host.pid().to_string();
    for args in [
        &["report", "workload"][..],
        &["report", "--name", "workload"],
        &["report", &pid],
        &["report"],
        &[],
    ] {
        let report = sandbox.phasetop(args).expect_status(0).stdout;
        assert!(report.contains("Running now") && report.contains("parse_expr"), "{report}");
    }

    let other = sandbox.start(&["workload", "stuck"]);
    let other_pid = other.pid().to_string();
    let list = sandbox.phasetop(&["list"]).expect_status(0).stdout;
    assert!(
        list.contains(&pid) && list.contains(&other_pid) && list.contains("workload …"),
        "{list}"
    );
    assert!(sandbox.phasetop(&["report", "workload"]).expect_status(2).stderr.contains(&other_pid));
    let both = sandbox.phasetop(&["report", "--json", "--pid", &pid, "--pid", &other_pid]).json();
    assert_eq!(named(&both["phases"], "Parse")["count"], 1000);

    drop(other);
    assert!(!sandbox.phasetop(&["list"]).stdout.contains(&other_pid));
    assert_eq!(sandbox.sockets().read_dir().unwrap().count(), 1);
}

#[test]
fn bad_usage_gets_one_line_and_status_2() {
    let sandbox = Sandbox::default();
    for (args, cause) in [
        (&["4194305"][..], "4194305"),
        (&["99999999999999999999"], "99999999999999999999"),
        (&["nobody\x1b[2J"], r"nobody\u{1b}[2J"),
        (&["report", "--name", "nobody"], "nobody"),
        (&["report"], "no probed process"),
        (&["run", "--", "./missing"], "cannot start `./missing`"),
        (&["report", "--", "./missing"], "cannot start `./missing`"),
        (&["report", "./missing"], "cannot open ./missing"),
    ] {
        let Ran { stdout, stderr, .. } = sandbox.phasetop(args).expect_status(2);
        assert!(
            stdout.is_empty() && stderr.lines().count() == 1 && stderr.contains(cause),
            "{stderr}"
        );
    }
}

#[test]
fn run_without_a_terminal_passes_output_through_and_says_what_is_going_on() {
    let sandbox = Sandbox::default();
    let log = sandbox.path().join("log");
    let mut command = sandbox.command(phasetop_binary());
    command
        .args(["run", "--", &example("workload"), "noisy"])
        .stderr(std::fs::File::create(&log).unwrap());
    let run = Host::spawn(&mut command);
    let read = || std::fs::read_to_string(&log).unwrap();
    wait_for(|| {
        Some(read())
            .filter(|log| log.contains("1 of 1 worker busy") && log.contains("RegAlloc"))
            .ok_or_else(read)
    });
    std::fs::write(sandbox.path().join("go"), "").unwrap();

    let (status, output) = run.finish();
    assert_eq!(
        (status.code(), &*output),
        (Some(3), "\x1b[31mfirst\x1b[0m line of output\nlast line of output\n")
    );
    assert!(
        ["a line of errors", "exit status 3", "Slowest functions"]
            .iter()
            .all(|part| read().contains(part)),
        "{}",
        read()
    );
}

#[test]
fn an_interrupted_report_stops_its_command_and_names_what_was_open() {
    let sandbox = Sandbox::default();
    let mut command = sandbox.command(phasetop_binary());
    let report = Host::spawn(command.args(["report", "--", &example("workload"), "noisy"]));
    wait_for(|| {
        Some(sandbox.phasetop(&["report"]).stdout)
            .filter(|text| text.contains("RegAlloc"))
            .ok_or("nothing".into())
    });
    signal(report.pid(), "TERM");
    let (status, text) = report.finish();
    assert_eq!(status.code(), Some(143));
    assert!(
        ["cut off at", "killed by SIGTERM", "parse_expr", "RegAlloc"]
            .iter()
            .all(|part| text.contains(part)),
        "{text}"
    );
}

#[test]
fn under_nohup_the_command_ignores_a_hang_up_too() {
    let sandbox = Sandbox::default();
    let mut nohup = sandbox.command("nohup");
    nohup.current_dir("/").args([
        &phasetop_binary(),
        "run",
        "--",
        "sh",
        "-c",
        "kill -HUP $$; echo alive",
    ]);
    assert_eq!(Ran::of(&mut nohup).expect_status(0).stdout, "alive\n");
}

#[test]
fn a_closed_pipe_is_a_quiet_exit() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    for args in [&["report", "--", &example("workload"), "recursion"][..], &["completions", "bash"]]
    {
        let ran = Ran::of(
            Sandbox::default()
                .command(phasetop_binary())
                .args(args)
                .stdout(writer.try_clone().unwrap()),
        );
        assert_eq!(ran.expect_status(0).stderr, "");
    }
}

#[test]
fn help_has_examples_and_completions_know_the_flags() {
    let sandbox = Sandbox::default();
    assert!(sandbox.phasetop(&["--help"]).expect_status(0).stdout.contains("phasetop run -- "));
    assert!(
        sandbox.phasetop(&["completions", "fish"]).expect_status(0).stdout.contains("timing-focus")
    );
}

#[test]
fn the_demo_compiles_and_counts() {
    let report = Sandbox::default().phasetop(&["demo", "--seconds", "0"]).expect_status(0).stdout;
    assert!(
        ["regexc", "finished", "Minimise", "NfaStates"].iter().all(|part| report.contains(part)),
        "{report}"
    );
}
