//! `--kind` and `--group`, and their keys, on a folder of clang's traces.

use std::fs;

use phasetop_tests::{Sandbox, Terminal, named, phasetop_binary};
use serde_json::{Value, json};

use crate::reports::{names, of_fixture, span, times};

/// Two files that include `map.h`, one through `app.h`, and instantiate `Fib` within itself.
fn build_folder() -> Sandbox {
    let sandbox = Sandbox::default();
    fs::create_dir(sandbox.path().join("build")).unwrap();
    let event = |name, detail: &str, start, length| {
        span(name, "", start, length, json!({"detail": detail}))
    };
    for (file, outer, backend) in [("a.cpp", Some("/p/app.h"), 100), ("b.cpp", None, 5000)] {
        let mut events = vec![
            event("Source", "/usr/map.h", 20, 300),
            event("InstantiateClass", "m::Fib<1>", 520, 100),
            event("InstantiateClass", "m::Fib<2>", 510, 150),
            event("InstantiateFunction", "m::sort<int>", 700, 60),
            event("Frontend", "", 0, if outer.is_some() { 2000 } else { 1000 }),
            event("OptFunction", "_ZN1m4mainEv", 2010, 40),
            event("Backend", "", 2000, backend),
        ];
        events.extend(outer.map(|header| event("Source", header, 10, 400)));
        let trace = json!({"traceEvents": events, "beginningOfTime": 1_700_000_000_000_000_u64});
        fs::write(sandbox.path().join(format!("build/{file}.json")), trace.to_string()).unwrap();
    }
    sandbox
}

fn functions(sandbox: &Sandbox, source: &str, flags: &[&str]) -> Value {
    let ran = sandbox.phasetop(&[&["report", "--json", source], flags].concat());
    ran.expect_status(0).json()["functions"].take()
}

#[test]
fn a_kind_keeps_its_rows_and_a_recording_keeps_what_they_need() {
    let sandbox = build_folder();
    sandbox.phasetop(&["record", "-o", "run", "./build"]).expect_status(0);
    for source in ["./build", "./run"] {
        let of = |flags: &[&str]| functions(&sandbox, source, flags);
        assert_eq!(names(&of(&["--kind", "function"])), ["m::sort<int>", "m::main"]);
        assert_eq!(names(&of(&["--kind", "class"])), ["[class] m::Fib<1>", "[class] m::Fib<2>"]);
        assert_eq!(names(&of(&["--kind", "template"])).len(), 3);
        assert_eq!(times(&of(&["--kind", "file"]), "b.cpp"), [1, 6000, 6000]);
        let by_front_end = of(&["--kind", "file", "--phase", "Frontend"]);
        assert_eq!(
            (&by_front_end[0]["name"], &by_front_end[0]["phase_ns"]),
            (&json!("a.cpp"), &json!(2_000_000))
        );
        let headers = of(&["--kind", "header"]);
        assert_eq!(names(&headers), ["[header] /usr/map.h", "[header] /p/app.h"]);
        assert_eq!(
            headers[0]["included_by"],
            json!([{"count": 1, "via": ["app.h"]}, {"count": 1, "via": []}])
        );
    }
    let text = sandbox.phasetop(&["report", "--kind", "header", "./build"]).stdout;
    assert!(
        text.contains("Who includes them") && text.contains("the source file itself"),
        "{text}"
    );
}

#[test]
fn a_group_counts_the_time_of_nested_members_once() {
    let sandbox = build_folder();
    let sets = functions(&sandbox, "./build", &["--group", "template", "--sort", "total"]);
    assert_eq!(times(&sets, "[class] m::Fib<$>"), [4, 300, 300]);
    assert_eq!(
        named(&sets, "[class] m::Fib<$>")["members"],
        json!(["[class] m::Fib<2>", "[class] m::Fib<1>"])
    );
    assert_eq!(times(&functions(&sandbox, "./build", &["--group", "crate"]), "m"), [8, 500, 500]);
    assert_eq!(
        times(&functions(&sandbox, "./build", &["--group", "folder"]), "[header] /p/"),
        [1, 400, 100]
    );
}

#[test]
fn a_lambda_has_one_row() {
    let report = of_fixture("lambdas.clang22.json.gz");
    let lambda = named(&report["functions"], "one()::(lambda)::operator()")["paths"].to_string();
    assert!(lambda.contains("CodeGen Function") && lambda.contains("OptFunction"));
    let mut rows = names(&report["functions"]);
    rows.retain(|name| {
        !name.starts_with("call<") && (name.contains("$_") || name.contains("{lambda"))
    });
    assert_eq!(rows, [""; 0]);
}

#[test]
fn keys_step_through_the_kinds_and_the_groups() {
    let sandbox = build_folder();
    let mut terminal = Terminal::open(sandbox.command(phasetop_binary()).arg("./build"), 120, 40);
    terminal.wait_for(&["finished", "K kind", "m group"]);
    for (keys, texts) in [
        ("KK", &["Slowest headers", "2 of 2"][..]),
        ("\r", &["1× included by app.h"]),
        ("KKu", &["Slowest sets of templates", "m::Fib<$> ×2"]),
        ("\r", &["has [class] m::Fib<1>"]),
    ] {
        terminal.press(keys);
        terminal.wait_for(texts);
    }
    terminal.press("q");
    assert_eq!(terminal.wait_for_exit(), 0);
}

/// A plain report of a large folder takes a shorter way than a recording does.
#[test]
fn a_large_folder_has_the_same_totals_in_a_report_and_in_a_recording() {
    let sandbox = Sandbox::default();
    fs::create_dir(sandbox.path().join("build")).unwrap();
    for file in 0..52_u64 {
        let event = |at: u64| {
            let (start, length, detail) = (at / 2 * 9000, 8000 - at % 2 * (file * 50 + at), at % 7);
            format!(
                r#"{{"ph":"X","name":"InstantiateClass","ts":{start},"dur":{length},"args":{{"detail":"T<{detail}>"}}}},"#
            )
        };
        let events: String = (0..1000).map(event).collect();
        let trace = format!(r#"{{"beginningOfTime":{},"traceEvents":[{events}]}}"#, file * 99_000);
        fs::write(sandbox.path().join(format!("build/{file}.json")), trace).unwrap();
    }
    sandbox.phasetop(&["record", "-o", "run", "./build"]).expect_status(0);
    let [direct, recorded] = ["./build", "./run"]
        .map(|source| sandbox.phasetop(&["report", "--json", source]).expect_status(0).json());
    assert_eq!(named(&direct["phases"], "InstantiateClass")["count"], 52_000);
    for list in ["phases", "paths", "functions", "workers", "wall_ns"] {
        assert_eq!(direct[list], recorded[list], "{list}");
    }
    assert_eq!(direct["slowest_spans"][19]["duration_ns"], 8_000_000);
}
