//! One report for every probed process under a build tool.

use std::collections::BTreeSet;

use phasetop_tests::{Sandbox, example, named, number, rows};
use serde_json::json;

#[test]
fn a_thousand_short_processes_under_make_lose_nothing() {
    const FILES: usize = 1000;
    let sandbox = Sandbox::default();
    let files: String = (0..FILES).map(|file| format!(" {file}.unit")).collect();
    let makefile = format!("all:{files}\n%.unit:\n\t@{} $@\n", example("one_file"));
    std::fs::write(sandbox.path().join("Makefile"), makefile).unwrap();

    let ran = sandbox.phasetop(&["report", "--json", "--top", "0", "--", "make", "-j8"]);
    let report = ran.expect_status(0).json();
    assert_eq!((&report["status"], &report["warnings"]), (&json!("finished"), &json!([])));
    let parse = named(&report["phases"], "Parse");
    assert_eq!((&parse["count"], &parse["exact"]), (&json!(2 * FILES), &json!(true)));
    assert_eq!(rows(&report["functions"]).len(), FILES + 1);
    assert_eq!(named(&report["functions"], "prelude.h")["count"], FILES);
    let lines: u64 = rows(&report["counters"]).iter().map(|row| number(&row["value"])).sum();
    assert_eq!(lines, 10 * FILES as u64);
    let ids: BTreeSet<u64> =
        rows(&report["workers"]).iter().map(|row| number(&row["id"])).collect();
    assert_eq!(ids.len(), FILES);
    assert_eq!(std::fs::read_dir(sandbox.sockets()).unwrap().count(), 0);
}
