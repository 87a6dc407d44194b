//! What a build and its rows are called, and which rows come first.

use phasetop_tests::{named, number};

use crate::{names, report, sandbox_with};

/// Logs as autoconf's scripts do. A script that sleeps stands for the compiler.
const CONFIGURE: &str = r#"#!/bin/sh
echo "  $ $0 $*" > config.log
for header in stdio.h math.h; do
    echo "configure:7: checking for $header with $1" >> config.log
    ./cc -c conftest.c
done
"#;

#[test]
fn the_checks_of_a_configure_script_are_told_apart_without_its_arguments() {
    let files = [
        ("configure", CONFIGURE),
        ("cc", "#!/bin/sh\nsleep 0.4"),
        ("Makefile", "a:; ./configure hunter2"),
    ];
    let sandbox = sandbox_with(&files);
    let chmod = sandbox.command("chmod").args(["+x", "configure", "cc"]).status();
    assert!(chmod.unwrap().success());
    let checks = ["checking for stdio.h with …", "checking for math.h with …"];

    let alone = report(&sandbox, &["--", "./configure", "hunter2"], 0);
    assert!(checks.iter().all(|check| names(&alone["functions"]).contains(check)), "{alone}");

    let in_build = report(&sandbox, &["--", "make"], 0);
    assert_eq!(names(&in_build["functions"]), ["configure"]);
    assert!(number(&named(&in_build["functions"], "configure")["total_ns"]) > 750_000_000);
    assert!(checks.iter().all(|check| names(&in_build["phases"]).contains(check)), "{in_build}");
    assert!(!format!("{alone}{in_build}").contains("hunter2"));
}

#[test]
fn a_builds_rows_are_called_jobs_and_repeat_no_figure() {
    let makefile = "all: slow quick\nslow:; sleep 1.5; touch $@\nquick:; sleep 0.3; touch $@\n";
    let sandbox = sandbox_with(&[("Makefile", makefile)]);
    let text = sandbox.phasetop(&["report", "--", "make", "-s"]).expect_status(0).stdout;
    assert!(text.contains("The job `slow` is "), "{text}");
    let headings = text.split_once("Slowest jobs (").unwrap().1.lines().nth(1).unwrap();
    let headings = Vec::from_iter(headings.split_whitespace().take(6));
    assert_eq!(headings, ["self", "≈cpu", "weighted", "peak", "RSS", "job"], "{text}");
    assert!(!text.contains("Jobs") && !text.contains("function"), "{text}");
    assert!(text.contains("sleep …; touch slow"), "{text}");
}

#[test]
fn jobs_are_sorted_by_cpu_time_and_a_failure_is_listed_however_short() {
    // The loop ends when it has had 1 s of CPU time, and the sleeper outlasts it.
    let makefile = "all: asleep busy\n\tsleep 0.2; exit 3\n\
        asleep:; until [ -e busy ]; do sleep 0.5; done; sleep 0.5; touch $@\n\
        busy:; (trap exit XCPU; ulimit -St 1; while :; do :; done); touch $@\n";
    let sandbox = sandbox_with(&[("Makefile", makefile)]);
    sandbox.phasetop(&["record", "-o", "run.ptop", "--", "make", "-sj2"]).expect_status(2);
    for (order, first) in [("self", "asleep"), ("cpu", "busy")] {
        let built = report(&sandbox, &["--sort", order, "run.ptop"], 0);
        assert_eq!(names(&built["functions"])[0], first, "{built}");
        let text = sandbox.phasetop(&["report", "--top=1", "--sort", order, "run.ptop"]).stdout;
        let first_row = |title| text.split_once(title).unwrap().1.lines().nth(2).unwrap();
        assert!(first_row("Slowest jobs").contains(first), "{text}");
        assert!(first_row("Failed jobs").contains("exit 3"), "{text}");
    }
}

#[test]
fn the_rows_of_a_ninja_log_are_called_jobs() {
    let log = "# ninja log v5\n0\t400\t0\ta.o\t1\n400\t1500\t0\tapp\t2\n";
    let text = sandbox_with(&[("log", log)]).phasetop(&["report", "./log"]).expect_status(0).stdout;
    assert!(text.contains("Slowest jobs") && !text.contains("function"), "{text}");
}

#[test]
fn time_in_the_compiler_comes_last_with_the_next_step_and_without_commands_that_are_cut_twice() {
    let long = "an_object_file_with_a_name_that_fills_the_whole_column";
    // A program dominates only beside another, which must last long enough to be seen.
    let recipe = "./clang-22 0.7; sleep 0.2; touch $@";
    let makefile = format!("all: {long}1 {long}2 {long}3\n{long}%:; {recipe}\n");
    let sandbox = sandbox_with(&[("Makefile", &makefile)]);
    let copy = sandbox.command("cp").args(["/bin/sleep", "clang-22"]).status();
    assert!(copy.unwrap().success());
    sandbox.phasetop(&["record", "-o", "run.ptop", "--", "make", "-s"]).expect_status(0);

    let built = report(&sandbox, &["run.ptop"], 0);
    let last = phasetop_tests::rows(&built["findings"]).last().unwrap().as_str().unwrap();
    assert!(last.starts_with("The compiler `clang-22` is "), "{}", built["findings"]);
    assert!(last.contains("-ftime-trace"), "{last}");

    let headings_of_jobs = |words: &[&str]| {
        let text = sandbox.phasetop(words).expect_status(0).stdout;
        let mut lines = text.split_once("Slowest jobs").unwrap().1.lines();
        lines.find(|line| line.contains("peak RSS")).unwrap().to_owned()
    };
    assert!(!headings_of_jobs(&["report", "run.ptop"]).contains("command"));
    assert!(headings_of_jobs(&["report", "--markdown", "run.ptop"]).contains("command"));
}

#[test]
fn a_rise_of_rss_that_is_usual_for_a_job_is_no_finding() {
    let fill = "dd if=/dev/zero of=/dev/null bs=200M count=20 status=none";
    let makefile = format!("all: a b\na:; sleep 0.3; touch $@\nb:; {fill}; touch $@\n");
    let built = report(&sandbox_with(&[("Makefile", &makefile)]), &["--", "make", "-s"], 0);
    assert!(number(&built["rss_peak_bytes"]) > 128 << 20, "{built}");
    assert!(!built["findings"].to_string().contains("RSS rose"), "{}", built["findings"]);
}

#[test]
fn a_command_that_is_too_short_to_measure_is_not_said_to_take_no_memory() {
    let text = sandbox_with(&[]).phasetop(&["report", "--", "true"]).expect_status(0).stdout;
    assert!(!text.contains("peak RSS 0 B"), "{text}");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_systems_tools_that_only_wait_get_no_warning_for_being_stripped() {
    let words = ["--stacks", "--stack-method", "ptrace", "--", "make", "-s"];
    let built = report(&sandbox_with(&[("Makefile", "a:; sleep 0.5; touch $@")]), &words, 0);
    let warnings = built["warnings"].to_string();
    assert!(warnings.starts_with('[') && !warnings.contains("is stripped"), "{warnings}");
}

#[test]
fn a_build_is_titled_by_its_tool_and_opens_with_its_slowest_job_if_failures_were_tolerated() {
    let makefile = "all: a b\n\tsleep 1; touch slowest\na b:\n\t-sleep 0.2; exit 1\n";
    let sandbox = sandbox_with(&[("Makefile", makefile)]);
    let words = ["report", "--top", "1", "--", "nice", "-n", "1", "env", "A=1", "make", "-s"];
    let text = sandbox.phasetop(&words).expect_status(0).stdout;
    assert!(text.starts_with("make · "), "{text}");
    let first_job = text.split_once("Slowest jobs").unwrap().1.lines().nth(2);
    assert!(first_job.unwrap().contains("slowest"), "{text}");
}
