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
fn a_build_is_titled_by_its_tool_and_opens_with_its_slowest_job_if_failures_were_tolerated() {
    let makefile = "all: a b\n\tsleep 1; touch slowest\na b:\n\t-sleep 0.2; exit 1\n";
    let sandbox = sandbox_with(&[("Makefile", makefile)]);
    let words = ["report", "--top", "1", "--", "nice", "-n", "1", "env", "A=1", "make", "-s"];
    let text = sandbox.phasetop(&words).expect_status(0).stdout;
    assert!(text.starts_with("make · "), "{text}");
    let first_job = text.split_once("Jobs, by weighted time").unwrap().1.lines().nth(2);
    assert!(first_job.unwrap().contains("slowest"), "{text}");
}
