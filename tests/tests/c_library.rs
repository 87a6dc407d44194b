//! C and C++ programs, built with the system's compilers against the header and the libraries.

use phasetop_tests::{Ran, Sandbox, named, number, phasetop_binary, rows};
use serde_json::{Value, json};

const HERE: &str = env!("CARGO_MANIFEST_DIR");

/// Where cargo has put the libraries, as a dependency of this test.
fn libraries() -> String {
    // That build may write them again, so it goes first.
    phasetop_binary();
    std::env::current_exe().unwrap().parent().unwrap().to_str().unwrap().into()
}

/// Builds `./program` from a file in `examples/c`.
fn build(source: &str, flags: &[&str]) -> Sandbox {
    let (compiler, standard) =
        if source.ends_with(".c") { ("cc", "-std=c99") } else { ("c++", "-std=c++11") };
    let sandbox = Sandbox::default();
    let mut command = sandbox.command(compiler);
    command.args([
        standard,
        "-Wall",
        "-Wextra",
        "-Werror",
        "-pedantic",
        "-pthread",
        "-o",
        "program",
    ]);
    command.arg(format!("-I{HERE}/../probe/c/include")).arg(format!("{HERE}/examples/c/{source}"));
    Ran::of(command.args(flags)).expect_status(0);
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
    let library = format!("{}/libphasetop_c.a", libraries());
    let report = report(&build("threads.cpp", &[&library, "-ldl", "-lm"]));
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
    let folder = libraries();
    let flags = ["-L", &folder, "-lphasetop_c", &format!("-Wl,-rpath,{folder}")];
    let report = report(&build("careless.c", &flags));
    assert_eq!(column(&report["phases"], "name"), json!(["(null)", "Lower", "Outer"]));
    assert_eq!(column(&report["functions"], "name"), json!(["(null)", "caf\u{fffd}"]));
    assert_eq!(named(&report["counters"], "(null)")["value"], 1);
}

#[test]
fn the_forked_workers_of_a_c_server_are_counted() {
    let library = format!("{}/libphasetop_c.a", libraries());
    let report = report(&build("prefork.c", &[&library, "-ldl", "-lm"]));
    assert_eq!(named(&report["phases"], "Start")["count"], 1);
    assert_eq!(named(&report["phases"], "Serve")["count"], 3);
    assert_eq!(named(&report["counters"], "Requests")["value"], 15);
}

#[test]
fn a_disabled_header_needs_no_library() {
    for (source, output) in [("threads.cpp", ""), ("careless.c", "enabled: 0\n")] {
        let sandbox = build(source, &["-DPHASETOP_DISABLED"]);
        let ran = Ran::of(&mut sandbox.command(sandbox.path().join("program")));
        assert_eq!(ran.expect_status(0).stdout, output);
    }
}
