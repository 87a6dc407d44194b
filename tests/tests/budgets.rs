//! `--budget`, with each command that takes it.
#![cfg(target_os = "linux")]

use phasetop_tests::{Host, Sandbox, Terminal, example, named, number, phasetop_binary, rows};

#[test]
fn a_line_names_the_worker_the_function_and_the_phase_while_it_still_runs() {
    let sandbox = Sandbox::default();
    let script = r#""$0" run --budget 'function:parse_*=100ms' -- "$1" stuck 2>&1"#;
    let mut run = Host::spawn(sandbox.command("sh").args([
        "-c",
        script,
        &phasetop_binary(),
        &example("workload"),
    ]));
    // The workload stays in its function until its input ends.
    let line = run.wait_for_line("over budget: `parse_expr`");
    assert!(line.contains("main is in parse_expr · Codegen › RegAlloc"), "{line}");
    let (status, rest) = run.finish();
    assert_eq!(status.code(), Some(1));
    assert!(rest.contains("Over budget") && !rest.contains("over budget:"), "{rest}");
}

#[test]
fn the_screen_marks_the_row_and_leaves_with_status_1() {
    let sandbox = Sandbox::default();
    let host = sandbox.start(&["workload", "stuck"]);
    let mut command = sandbox.command(phasetop_binary());
    command.args(["--budget=function:parse*=0.1", "--budget=phase:Reg*=0.1"]);
    let mut terminal = Terminal::open(command.arg(host.pid().to_string()), 80, 24);
    terminal.wait_for(&["Over budget (1 of 2): parse_expr has run for", "!●"]);
    terminal.press("2");
    terminal.wait_for(&["!RegAlloc"]);
    terminal.press("q");
    assert_eq!(terminal.wait_for_exit(), 1);
}

#[test]
fn every_command_judges_a_recording_alike() {
    let sandbox = Sandbox::default();
    let (over, workload) = ("--budget=function:f7=150ms", example("workload"));
    let recorded = sandbox.phasetop(&["record", "-o", "run", over, "--", &workload, "pipeline"]);
    assert!(recorded.expect_status(1).stderr.contains("over budget: `f7`"));

    let report = |flags: &[&str]| sandbox.phasetop(&[&["report"], flags, &["./run"]].concat());
    let json = report(&["--json", over, "--budget=phase:Low?r=0.5", "--budget=rss=1KiB"]);
    let json = json.expect_status(1).json();
    let overruns = rows(&json["over_budget"]);
    assert_eq!(Vec::from_iter(overruns.iter().map(|row| &row["name"])), ["f7", "Lower", "rss"]);
    assert_eq!(overruns[0]["budget"], "function:f7=150ms");
    assert!(number(&overruns[0]["value"]) >= 199_000_000);
    assert!((150_000_000..number(&json["wall_ns"])).contains(&number(&overruns[0]["time_ns"])));
    assert_eq!(overruns[2]["value"], json["rss_peak_bytes"]);

    for flags in [&[over][..], &[over, "--markdown"], &[over, "--timing"]] {
        let text = report(flags).expect_status(1).stdout;
        assert!(text.lines().take(6).any(|line| line.contains("Over budget")), "{text}");
    }
    for format in ["html", "chrome", "folded", "prometheus"] {
        let ran = sandbox.phasetop(&["export", "--format", format, over, "./run"]).expect_status(1);
        assert!(ran.stderr.contains("function:f7=150ms") && !ran.stdout.is_empty());
        assert_eq!(ran.stdout.contains("Over budget"), format == "html");
    }
    let kept = ["--budget=function:*=1h", "--budget=rss=64GiB"];
    let line = "phasetop: within budget: function:*=1h, rss=64GiB\n";
    let ran = report(&kept).expect_status(0);
    assert!(ran.stderr == line && !ran.stdout.contains("budget"), "{ran:#?}");
    assert_eq!(report(&[kept[0], over, kept[1]]).expect_status(1).stderr, line);
    let exported = sandbox.phasetop(&["export", "--format=chrome", kept[0], kept[1], "./run"]);
    assert!(exported.expect_status(0).stderr.contains(line));
    let unchecked = report(&["--budget=phase:Lwoer=1s"]).expect_status(2).stderr;
    assert!(unchecked.contains("`Lower`") && !unchecked.contains("within"), "{unchecked}");
    assert!(report(&["--budget=rss=much"]).expect_status(2).stderr.contains("must be a size"));
}

#[test]
fn a_thousand_overruns_in_a_trace_give_a_short_report() {
    let sandbox = Sandbox::default();
    let lines = (0..1000).map(|job| format!("0\t{}\t0\t{job}.o\t{job:x}\n", 1001 + job));
    let log = format!("# ninja log v5\n{}", String::from_iter(lines));
    std::fs::write(sandbox.path().join("log"), log).unwrap();
    let report = |format| {
        sandbox.phasetop(&["report", format, "--budget=function:*=1s", "./log"]).expect_status(1)
    };
    let text = report("--timing").stdout;
    assert!(text.lines().count() < 40 && text.contains("and 990 more"), "{text}");
    let json = report("--json").json();
    assert_eq!(rows(&json["over_budget"]).len(), 1000);
    assert_eq!(json["over_budget"][0]["name"], "999.o");
    assert_eq!(json["over_budget"][0]["time_ns"], 1_000_000_000);
}

#[test]
fn only_a_phase_that_surely_grows_faster_is_over() {
    let flags = ["--json", "--budget=growth:Parse=1.5", "--budget=growth:Clos*=n^2"];
    let report = Sandbox::default().report(&flags, &["growth", "1"]).expect_status(1).json();
    let [over] = rows(&report["over_budget"]) else { panic!("{}", report["over_budget"]) };
    assert_eq!(over["name"], "Closure");
    assert!(over["value"].as_f64().unwrap() > 2.0);
}

#[test]
fn every_kind_of_recording_is_judged_by_the_figures_of_its_report() {
    let frozen = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("frozen");
    for name in ["build", "cargo", "clang-folder", "sources-with-jobs"] {
        let path = frozen.join(format!("v1-{name}.ptop"));
        let flags = ["--json", "--top=0", "--budget=function:*=0", "--budget=phase:*=0"];
        let ran = Sandbox::default()
            .phasetop(&[&["report", path.to_str().unwrap()], &flags[..]].concat());
        let report = ran.expect_status(1).json();
        for over in rows(&report["over_budget"]) {
            let is_phase = over["budget"] == "phase:*=0";
            let (list, key) =
                if is_phase { ("phases", "total_ns") } else { ("functions", "max_ns") };
            assert_eq!(
                over["value"],
                named(&report[list], over["name"].as_str().unwrap())[key],
                "{name}"
            );
            assert!(number(&over["time_ns"]) <= number(&report["wall_ns"]), "{name}: {over}");
        }
    }
}

#[test]
fn the_jobs_of_a_build_have_budgets_and_a_failed_command_keeps_its_status() {
    let sandbox = Sandbox::default();
    let makefile = "all:\n\tsleep 0.5\nbad: all\n\tfalse\n";
    std::fs::write(sandbox.path().join("Makefile"), makefile).unwrap();
    for (target, status) in [("all", 1), ("bad", 2)] {
        let ran = sandbox.phasetop(&["run", "--budget=function:*=0.2", "--", "make", target]);
        assert!(ran.expect_status(status).stderr.contains("over budget: `sleep"));
    }
}
