//! C and C++ programs, built with the system's compilers against the header and the libraries.

use phasetop_tests::{Linking, Ran, Sandbox, named, number, phasetop_binary, rows};
use serde_json::{Value, json};

/// Builds `./program` from a file in `examples/c`.
fn build(source: &str, linking: Linking) -> Sandbox {
    let sandbox = Sandbox::default();
    sandbox.compile(source, linking, "program");
    sandbox
}

fn report(sandbox: &Sandbox) -> Value {
    let mut command = sandbox.command(phasetop_binary());
    command.args(["report", "--json", "--", "./program"]).env("PHASETOP_VERBOSE_FOCUS", "f3");
    let report = Ran::of(&mut command).expect_status(0).json();
    assert_eq!((&report["status"], &report["warnings"]), (&json!("finished"), &json!([])));
    report
}

/// One field of every row, sorted.
fn column(list: &Value, field: &str) -> Value {
    let mut values: Vec<Value> = rows(list).iter().map(|row| row[field].clone()).collect();
    values.sort_by_key(Value::to_string);
    values.into()
}

#[test]
fn a_threaded_cpp_program_is_reported_with_the_static_library() {
    let report = report(&build("threads.cpp", Linking::Static));
    let workers = json!(["codegen-0", "codegen-1", "codegen-2", "codegen-3"]);
    assert_eq!(column(&report["workers"], "name"), workers);
    assert_eq!(column(&report["functions"], "count"), json!([4, 4, 4, 4, 4]));
    assert!(number(&named(&report["functions"], "f3")["self_ns"]) >= 79_000_000);
    for path in [json!(["Codegen", "RegAlloc"]), json!(["Codegen", "Recover"])] {
        let row = rows(&report["paths"]).iter().find(|row| row["path"] == path).unwrap();
        assert_eq!(row["count"], 20);
    }
    assert_eq!(rows(&report["counters"]).iter().map(|row| number(&row["value"])).sum::<u64>(), 40);
    assert_eq!(column(&report["verbose"], "text"), json!(vec!["2 spills in f3"; 4]));
}

#[test]
fn careless_c_is_harmless_with_the_shared_library() {
    let report = report(&build("careless.c", Linking::Shared));
    assert_eq!(column(&report["phases"], "name"), json!(["(null)", "Lower", "Outer"]));
    assert_eq!(column(&report["functions"], "name"), json!(["(null)", "caf\u{fffd}"]));
    assert_eq!(named(&report["counters"], "(null)")["value"], 1);
}

#[test]
fn a_call_site_keeps_its_phase_and_notes_its_line_only_if_its_name_is_a_literal() {
    for source in ["sites.c", "sites.cpp"] {
        let report = report(&build(source, Linking::Shared));
        let phase = |name| named(&report["phases"], name);
        for (name, line) in [("Literal", 16), ("Input", 17), ("Joined by a macro", 18)] {
            let location = phase(name)["location"].as_str().unwrap();
            assert!(location.ends_with(&format!("sites.c:{line}")), "{location}");
            assert_eq!(phase(name)["count"], 6);
        }
        assert_eq!(phase("Input")["wait_ns"], phase("Input")["self_ns"]);
        for name in ["odd", "even", "one", "two"] {
            assert_eq!(
                (&phase(name)["count"], &phase(name)["location"]),
                (&json!(3), &Value::Null)
            );
        }
    }
}

#[test]
fn the_forked_workers_of_a_c_server_are_counted() {
    let report = report(&build("prefork.c", Linking::Static));
    assert_eq!(named(&report["phases"], "Start")["count"], 1);
    assert_eq!(named(&report["phases"], "Serve")["count"], 3);
    assert_eq!(named(&report["counters"], "Requests")["value"], 15);
}

#[test]
fn a_disabled_header_needs_no_library() {
    for (source, output) in [("threads.cpp", ""), ("careless.c", "enabled: 0\n")] {
        let sandbox = build(source, Linking::None);
        let ran = Ran::of(&mut sandbox.command(sandbox.path().join("program")));
        assert_eq!(ran.expect_status(0).stdout, output);
    }
}
