//! The reports of programs that reach the probe through `timed`, futures, rayon and `tracing`.

use phasetop_tests::{Ran, Sandbox, example, named, number, phasetop_binary, rows};
use serde_json::{Value, json};

const MS: u64 = 1_000_000;

/// The report of an example whose spans all nest and end.
fn report(program: &[&str]) -> Value {
    let report = Sandbox::default().report_json(program);
    assert_eq!(report["warnings"], json!([]));
    assert!(rows(&report["functions"]).iter().all(|function| function["running"] == false));
    report
}

/// Each row as `name count` or `outer/inner count`, sorted.
fn counts(list: &Value) -> Vec<String> {
    let label = |row: &Value| match row["name"].as_str() {
        Some(name) => name.to_owned(),
        None => Vec::from_iter(rows(&row["path"]).iter().filter_map(Value::as_str)).join("/"),
    };
    let labelled = rows(list).iter().filter(|row| row["path"] != json!([]));
    let mut counts: Vec<_> =
        labelled.map(|row| format!("{} {}", label(row), row["count"])).collect();
    counts.sort();
    counts
}

/// A function's self time in a path, which is 0 if it was never there.
fn time_in(function: &Value, path: &[&str]) -> u64 {
    let parts = rows(&function["paths"]).iter().filter(|part| part["path"] == json!(path));
    parts.map(|part| number(&part["self_ns"])).sum()
}

#[test]
fn timed_names_functions_by_their_rust_paths() {
    let report = report(&["timed"]);
    let functions = [
        "<timed::Parser as core::fmt::Display>::fmt 1",
        "any statement 1",
        "timed::Parser::expression 1",
        "timed::resolve 3",
    ];
    assert_eq!(counts(&report["functions"]), functions);
    assert_eq!(counts(&report["phases"]), ["Check 1", "timed::emit 1"]);
    assert!(number(&named(&report["functions"], "timed::resolve")["self_ns"]) >= 19 * MS);
}

#[test]
fn a_future_counts_once_and_is_charged_for_its_polls_only() {
    let report = report(&["with_tokio"]);
    let functions = ["a.toml 1", "cancelled 1", "panics 1", "save 1", "with_tokio::handle 16"];
    assert_eq!(counts(&report["functions"]), functions);
    assert_eq!(counts(&report["paths"]), ["Load 1", "Query 16"]);
    let function = |name| named(&report["functions"], name);
    assert!(time_in(function("with_tokio::handle"), &["Query"]) >= 16 * 5 * MS);
    assert!(time_in(function("a.toml"), &["Load"]) >= 5 * MS);

    // These two ran one after the other, and each waited for 100 ms.
    let polled = number(&function("a.toml")["self_ns"]) + number(&function("save")["self_ns"]);
    assert!(polled + 190 * MS <= number(&report["wall_ns"]));
    // The longest call is all three polls of it.
    assert!(number(&function("save")["max_ns"]) >= 5 * MS);
    assert!(number(&named(&report["phases"], "Query")["max_ns"]) >= 5 * MS);
    assert_eq!(named(&report["phases"], "Query").get("p50_ns"), Some(&Value::Null));
}

#[test]
fn a_context_follows_nested_joins_and_parallel_iterators() {
    let report = report(&["with_rayon"]);
    assert_eq!(counts(&report["functions"]), ["lex 1", "lower 1", "parse 1"]);
    let blocks =
        rows(&report["paths"]).iter().filter(|row| row["path"].to_string().contains("Block"));
    assert_eq!(counts(&blocks.cloned().collect()), ["Optimize/Block 96"]);
    assert_eq!(counts(&report["phases"]), ["Block 96", "Optimize 3"]);
    for function in rows(&report["functions"]) {
        assert!(counts(&function["paths"]).contains(&"Optimize/Block 32".into()), "{function}");
        assert!(time_in(function, &["Optimize", "Block"]) >= 31 * MS);
    }
}

#[test]
fn a_stolen_job_is_not_charged_to_the_function_that_waits() {
    let report = report(&["with_rayon", "steal"]);
    assert_eq!(counts(&report["functions"]), ["owner 1", "stolen 1", "waiter 1"]);
    assert_eq!(counts(&report["paths"]), ["Own 1", "Wait 1"]);
    let function = |name| named(&report["functions"], name);
    let waiter = function("waiter");
    assert!(number(&waiter["total_ns"]) - number(&waiter["self_ns"]) >= 199 * MS);
    assert!(number(&function("stolen")["self_ns"]) >= 99 * MS);
    // 200 ms on its own thread, and 100 ms on the waiter's.
    assert!(time_in(function("owner"), &["Own"]) >= 298 * MS);
    let wait = named(&report["phases"], "Wait");
    assert_eq!(wait["total_ns"], wait["self_ns"]);
}

#[test]
fn tracing_spans_are_phases_and_their_fields_are_functions() {
    let report = report(&["with_tracing"]);
    let paths = ["Late 1", "Link 1", "Serve 10", "compile 2", "compile/RegAlloc 2"];
    assert_eq!(counts(&report["paths"]), paths);
    let functions = ["a.out 1", "late 1", "lex 1", "parse 1", "request 10"];
    assert_eq!(counts(&report["functions"]), functions);
    let function = |name| named(&report["functions"], name);
    assert!(time_in(function("lex"), &["compile", "RegAlloc"]) >= 9 * MS);
    assert!(time_in(function("a.out"), &["Link"]) >= 14 * MS);
    assert!(time_in(function("late"), &["Late"]) >= 4 * MS);
    assert_eq!(report["verbose"], json!([]));
}

#[test]
fn tracing_events_are_verbose_lines_in_the_focused_function() {
    let sandbox = Sandbox::default();
    let mut command = sandbox.command(phasetop_binary());
    command.args(["report", "--json", "--", &example("with_tracing")]);
    let report = Ran::of(command.env("PHASETOP_VERBOSE_FOCUS", "parse")).expect_status(0).json();
    let lines: Vec<_> = rows(&report["verbose"]).iter().map(|line| &line["text"]).collect();
    assert_eq!(lines, ["DEBUG with_tracing: allocated parse spills=3"]);
}

#[test]
fn every_route_works_with_the_probe_off() {
    let sandbox = Sandbox::default();
    for name in ["timed", "with_tokio", "with_rayon", "with_tracing"] {
        let ran = Ran::of(sandbox.command(example(name)).env("PHASETOP", "off")).expect_status(0);
        assert_eq!(ran.stderr, "");
    }
    assert!(!sandbox.sockets().exists());
}
