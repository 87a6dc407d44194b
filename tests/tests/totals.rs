//! What a probed program's report says, against what the program did.

use phasetop_tests::{Ran, Sandbox, example, named, number, rows};
use serde_json::{Value, json};

const MS: u64 = 1_000_000;

fn path<'a>(list: &'a Value, names: &[&str]) -> &'a Value {
    rows(list).iter().find(|row| row["path"] == json!(names)).unwrap()
}

#[test]
fn recursion_counts_once_in_a_total() {
    let report = Sandbox::default().report_json(&["workload", "recursion"]);
    let (a, b) = (named(&report["phases"], "A"), named(&report["phases"], "B"));
    let total = |names| number(&path(&report["paths"], names)["total_ns"]);
    assert_eq!((&a["count"], &b["count"]), (&json!(2), &json!(1)));
    assert!(
        total(&["A"]) >= 99 * MS
            && total(&["A", "B"]) >= 59 * MS
            && total(&["A", "B", "A"]) >= 29 * MS
    );
    assert_eq!(number(&a["total_ns"]), total(&["A"]));
    assert_eq!(number(&b["self_ns"]), total(&["A", "B"]) - total(&["A", "B", "A"]));
    assert_eq!(number(&a["self_ns"]) + number(&b["self_ns"]), total(&["A"]));
    assert!(total(&["A"]) <= number(&report["wall_ns"]));
    assert_eq!((&report["status"], &report["warnings"]), (&json!("finished"), &json!([])));
}

#[test]
fn functions_add_up_over_workers_and_break_down_by_path() {
    let report = Sandbox::default().report_json(&["workload", "pipeline"]);
    let slowest = &report["functions"][0];
    assert_eq!((&slowest["name"], &slowest["count"]), (&json!("f7"), &json!(3)));
    assert!(number(&path(&slowest["paths"], &["Codegen", "Lower"])["self_ns"]) >= 599 * MS);
    assert_eq!(rows(&report["functions"]).len(), 10);
    for function in rows(&report["functions"]) {
        let parts: u64 = rows(&function["paths"]).iter().map(|part| number(&part["self_ns"])).sum();
        assert_eq!(parts, number(&function["self_ns"]));
    }
    let workers: Vec<&Value> =
        rows(&report["workers"]).iter().map(|worker| &worker["name"]).collect();
    assert_eq!(workers, ["codegen-0", "codegen-1", "codegen-2"]);
    assert!(number(&report["workers"][0]["cpu_ns"]) > 0);
}

#[test]
fn top_cuts_only_the_functions_and_phase_reranks_them() {
    let ran = Sandbox::default()
        .report(&["--json", "--top", "1", "--phase", "Emit"], &["workload", "pipeline"]);
    let report = ran.expect_status(0).json();
    assert_eq!((rows(&report["functions"]).len(), rows(&report["phases"]).len()), (1, 3));
    let first = &report["functions"][0];
    assert_eq!(first["phase_ns"], path(&first["paths"], &["Codegen", "Emit"])["self_ns"]);
    assert!(number(&first["phase_ns"]) >= 59 * MS);
}

#[test]
fn totals_are_exact_when_spans_outrun_the_stream() {
    let report = Sandbox::default().report_json(&["workload", "many-spans"]);
    let tiny = named(&report["phases"], "Tiny");
    assert_eq!((&tiny["count"], &tiny["exact"]), (&json!(800_000), &json!(true)));
    assert_eq!(named(&report["counters"], "Steps")["value"], 2_400_000);
    assert!(number(&report["thinned_spans"]) > 0);
}

#[test]
fn passes_in_sequence_are_counted_and_leave_no_gap() {
    let report = Sandbox::default().report_json(&["workload", "passes"]);
    let paths = &report["paths"];
    for looped in [&["Parse"][..], &["Lower"], &["Lower", "Inline"], &["Check"], &["Emit"]] {
        assert_eq!(path(paths, looped)["count"], 100_000);
    }
    assert_eq!(["Setup", "Link", "Free"].map(|once| &path(paths, &[once])["count"]), [1; 3]);
    assert!(number(&path(paths, &["Link"])["total_ns"]) >= 29 * MS);
    let outermost = rows(paths).iter().filter(|row| rows(&row["path"]).len() == 1);
    let sum: u64 = outermost.map(|row| number(&row["total_ns"])).sum();
    assert_eq!((sum, &report["warnings"]), (number(&report["workers"][0]["busy_ns"]), &json!([])));
}

#[test]
fn a_spike_between_samples_is_in_the_peak() {
    let report = Sandbox::default().report_json(&["workload", "spike"]);
    assert!((200 << 20..260 << 20).contains(&number(&report["rss_peak_bytes"])));
    assert!(number(&report["rss_bytes"]) < 100 << 20);
}

#[test]
fn calls_before_init_and_a_second_init_do_nothing() {
    let report = Sandbox::default().report_json(&["workload", "before-init"]);
    assert_eq!(rows(&report["phases"]).len(), 1);
    assert_eq!(named(&report["phases"], "InTime")["count"], 1);
    assert_eq!(named(&report["counters"], "Early")["value"], 1);
    assert_eq!(report["warnings"], json!([]));
}

#[test]
fn a_dormant_probe_wakes_only_when_asked() {
    let sandbox = Sandbox::default();
    let with = |switch| {
        Ran::of(sandbox.command(example("workload")).arg("dormant").env("PHASETOP", switch)).stdout
    };
    assert_eq!([with(""), with("off")], ["enabled: false\n"; 2]);
    assert!(!sandbox.sockets().exists());
    assert_eq!(with("on"), "enabled: true\n");
    assert_eq!(sandbox.report(&[], &["workload", "dormant"]).stderr, "enabled: true\n");
}

#[test]
fn the_source_tree_example_ranks_files_and_their_functions() {
    let sources = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");
    let report = Sandbox::default().report_json(&["source_tree", sources]);
    assert_eq!(named(&report["functions"], "source_tree.rs")["count"], 1);
    let function = named(&report["functions"], "source_tree.rs::longest_repeat");
    assert_eq!(path(&function["paths"], &["Lint", "FindRepeats"])["count"], 1);
}
