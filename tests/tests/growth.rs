//! Sizes, from the probe to every output. The fit's precision is tested on simulated runs in the
//! model, and measured on real ones by the benchmark `growth`.
#![cfg(target_os = "linux")]

use phasetop_tests::{Sandbox, Terminal, example, named, number, phasetop_binary, rows};
use serde_json::Value;

const PASSES: [(&str, f64); 4] = [("Parse", 1.0), ("Sort", 1.5), ("Spill", 2.0), ("Closure", 3.0)];

/// The bounds leave room for a noisy machine, and still tell the passes apart.
fn assert_exponents(json: &Value, runs: impl Fn(u64) -> bool) {
    for (name, truth) in PASSES {
        let row = named(&json["growth"], name);
        assert!((row["exponent"].as_f64().unwrap() - truth).abs() < 0.3, "{row}");
        assert!(runs(number(&row["runs"])), "{row}");
    }
}

fn assert_odd_one_is_found(json: &Value) {
    let first = &json["functions"][0];
    assert_eq!((&first["name"], &first["size"]), (&"odd_one".into(), &60.into()));
    assert!(number(&first["excess_ns"]) > number(&first["cpu_ns"]) / 2, "{first}");
    let says = |words: [&str; 2]| {
        let mut findings = rows(&json["findings"]).iter().filter_map(Value::as_str);
        findings.any(|text| words.iter().all(|word| text.contains(word)))
    };
    assert!(says(["`odd_one` is slow for its size", "in `Sort`"]), "{}", json["findings"]);
    assert!(!says(["The function `odd_one`", "time spent"]), "{}", json["findings"]);
    assert!(says(["`Closure` grows as n^", "At ten times"]), "{}", json["findings"]);
    assert!(!says(["`Parse`", "n^"]), "{}", json["findings"]);
}

#[test]
fn every_way_of_running_functions_gives_the_same_exponents() {
    let (sandbox, growth) = (Sandbox::default(), example("growth"));
    for way in ["", "passes", "tracing", "futures", "recursion"] {
        let flags = ["report", "--json", "--sort", "excess", "--", &growth, "1", way];
        let json = sandbox.phasetop(&flags).expect_status(0).json();
        assert_exponents(&json, |runs| if way == "recursion" { runs > 300 } else { runs == 120 });
        assert_odd_one_is_found(&json);
        if way.is_empty() {
            let block = named(&json["growth"], "Block");
            assert!((block["exponent"].as_f64().unwrap() - 2.0).abs() < 0.3, "{block}");
            assert!((40..80).contains(&number(&block["runs"])), "{block}");
        }
    }
}

#[test]
fn functions_with_no_phases_have_an_exponent() {
    let flags = ["report", "--json", "--", &example("growth"), "1", "bare"];
    let json = Sandbox::default().phasetop(&flags).expect_status(0).json();
    let row = named(&json["growth"], "(no phase)");
    assert!((row["exponent"].as_f64().unwrap() - 2.0).abs() < 0.3 && row["runs"] == 120, "{row}");
    assert!(json["findings"].to_string().contains("The time of a function grows as n^"), "{json}");
}

#[test]
fn a_late_viewer_has_the_runs_of_functions_that_have_no_row() {
    let sandbox = Sandbox::default();
    let host = sandbox.start(&["growth", "1", "flood"]);
    let is_whole =
        |json: &Value| rows(&json["growth"]).iter().filter(|row| row["runs"] == 120).count() == 4;
    let json = sandbox.report_when(&host, is_whole);
    assert!(number(&json["function_count"]) < 20_000);
    assert_exponents(&json, |runs| runs == 120);
    let block = named(&json["growth"], "Block");
    assert!(number(&block["runs"]) > 40_040 && block["size_min"] == 1, "{block}");
    assert!((block["exponent"].as_f64().unwrap() - 2.0).abs() < 0.3, "{block}");
}

#[test]
fn processes_add_up_and_a_range_takes_its_own_runs() {
    let (sandbox, growth) = (Sandbox::default(), example("growth"));
    let script = r#""$0" 1; sleep 0.2; "$0" 2 passes"#;
    sandbox.phasetop(&["record", "-o", "run", "--", "sh", "-c", script, &growth]).expect_status(0);
    let report = |flags: &[&str]| sandbox.phasetop(&[&["report", "--json"], flags].concat()).json();
    let json = report(&["--sort", "excess", "./run"]);
    assert_exponents(&json, |runs| runs == 240);
    assert_odd_one_is_found(&json);
    assert_exponents(&report(&["./run", "./run"]), |runs| runs == 480);
    let half = format!("{}ms", number(&json["wall_ns"]) / 2_000_000);
    let runs = ["--from", "--until"].map(|flag| {
        let json = report(&[flag, &half, "./run"]);
        rows(&json["growth"])
            .iter()
            .find(|row| row["name"] == "Spill")
            .map(|row| number(&row["runs"]))
    });
    let [Some(late), Some(early)] = runs else { panic!("{runs:?}") };
    assert!((160..=240).contains(&(late + early)), "{runs:?}");
}

#[test]
fn a_run_without_sizes_shows_none_of_it() {
    let (sandbox, program) = (Sandbox::default(), example("one_file"));
    let text = sandbox.phasetop(&["report", "--", &program, "a.c"]).expect_status(0).stdout;
    assert!(!["size", "excess", "Growth"].iter().any(|word| text.contains(word)), "{text}");
    let json = sandbox.report_json(&["one_file", "a.c"]);
    assert!(rows(&json["growth"]).is_empty() && json["functions"][0]["excess_ns"].is_null());
}

fn frozen() -> String {
    format!("{}/frozen/v1-sizes.ptop", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn a_phase_has_a_plot_whose_first_outlier_enter_focuses() {
    let sandbox = Sandbox::default();
    let mut terminal = Terminal::open(sandbox.command(phasetop_binary()).arg(frozen()), 80, 24);
    terminal.wait_for(&["odd_one"]);
    terminal.press("2");
    terminal.wait_for(&["grows", "size"]);
    let is_at_sort = |screen: &str| screen.contains("Sort: n^1.5 (");
    let screen = terminal.wait_until(|screen| screen.contains(": n^"));
    let rows = screen.lines().skip_while(|line| !line.contains('▶'));
    terminal.press(&"j".repeat(rows.take_while(|line| !line.contains("Sort")).count()));
    terminal.wait_until(is_at_sort);
    terminal.press("\r");
    terminal.wait_until(|screen| is_at_sort(screen) && screen.contains("▶ 1 odd_one"));
    terminal.press("\r");
    terminal.wait_until(|screen| screen.contains("odd_one") && !screen.contains("Outliers"));

    let page = sandbox.phasetop(&["export", "--format", "html", &frozen()]).expect_status(0).stdout;
    let plot =
        page.split("<details").find(|part| part.contains("<code>Sort</code> n^1.5 (")).unwrap();
    assert!(plot.contains("<polyline") && plot.contains("<title>odd_one</title>"), "{plot}");
    // Some functions waited for a CPU in this phase, for up to ten times as long as they ran.
    let plot = page.split("<details").find(|part| part.contains("<summary><code>Parse")).unwrap();
    assert!(plot.contains("<ol></ol>"), "{plot}");
}

#[test]
fn diff_tells_which_exponent_has_risen() {
    let (sandbox, growth) = (Sandbox::default(), example("growth"));
    sandbox.phasetop(&["record", "-o", "new", "--", &growth, "1", "steeper"]).expect_status(0);
    let json = sandbox.phasetop(&["diff", "--json", &frozen(), "./new"]).json();
    let first = &json["growth"][0];
    assert_eq!((&first["name"], &first["verdict"]), (&"Parse".into(), &"slower".into()));
    assert!(first["change"].as_f64().unwrap() > 0.7, "{first}");
    let text = sandbox.phasetop(&["diff", &frozen(), "./new"]).stdout;
    assert!(text.contains("Parse grew as n^1.0"), "{text}");
    let back = sandbox.phasetop(&["diff", "--only=phase:Parse", "./new", &frozen()]).stdout;
    assert!(back.contains("Parse has fallen.") && back.contains("now grows as n^1.0"), "{back}");

    // The time at the largest size is as it was, and the total has fallen.
    sandbox.phasetop(&["record", "-o", "old", "--", &growth, "1"]).expect_status(0);
    let check = |flags: &[&str]| {
        let words = ["diff", "--fail-over=10", "--only=phase:Parse", "./old", "./new"];
        sandbox.phasetop(&[&words, flags].concat())
    };
    let json = check(&["--json"]).expect_status(1).json();
    assert_eq!((&json["passed"], &json["growth"][0]["failed"]), (&false.into(), &true.into()));
    let text = check(&[]).expect_status(1).stdout;
    assert!(text.starts_with("The check failed: ") && text.contains("steeper, fails"), "{text}");
    check(&["--measure=count"]).expect_status(0);
    check(&["--noise-floor=1000000"]).expect_status(0);
}

#[test]
fn an_exponential_phase_is_named_and_over_budget_and_a_constant_one_is_within() {
    let (sandbox, growth) = (Sandbox::default(), example("growth"));
    sandbox.phasetop(&["record", "-o", "run", "--", &growth, "1", "exponential"]).expect_status(0);
    let report = |budget| sandbox.phasetop(&["report", "--json", "--budget", budget, "./run"]);
    let json = report("growth:*=1.5").expect_status(1).json();
    let [over] = rows(&json["over_budget"]) else { panic!("{}", json["over_budget"]) };
    assert_eq!((&over["name"], &over["quality"]), (&"Parse".into(), &"at-least".into()));
    assert!(rows(&json["growth"]).is_empty(), "{}", json["growth"]);
    let findings = json["findings"].to_string();
    assert!(findings.contains("`Parse` grows faster than size, though no power"), "{findings}");
    report("growth:Emit=1").expect_status(0);
}
