//! The table of the ways to look at a run, and what must hold in each.

use std::collections::BTreeSet;

use phasetop_tests::{Ran, Terminal, number, phasetop_binary, rows};
use serde_json::Value;

use crate::figures::{assert_each, has};
use crate::outputs;
use crate::sources::Run;

type Check = fn(&Run);

pub const WAYS: &[(&str, Check)] = &[
    ("whole", whole),
    ("two ranges", two_ranges),
    ("two sources", two_sources),
    ("replay", replay),
    ("record of a record", record_of_a_record),
    ("diff with itself", diff_with_itself),
    ("budgets", budgets),
    ("progress", progress),
];

/// What is shared out between two ranges is rounded on each side, for each worker.
const ROUNDING: u64 = 8;

#[track_caller]
fn assert_has_topics(run: &Run, reports: &[&Value]) {
    for topic in run.source.topics {
        assert!(reports.iter().any(|report| has(report, topic)), "there are no {topic}");
    }
}

fn whole(run: &Run) {
    assert_has_topics(run, &[&run.whole]);
    outputs::check_all(run, &[&run.path], &run.whole);
}

/// The moment in the middle of the run, or `None` if its row says that it has no ranges.
fn middle(run: &Run) -> Option<String> {
    let has_no_ranges = run.refuses("range", "report --from 1ms", &[&run.path]);
    (!has_no_ranges).then(|| format!("{}ns", number(&run.whole["wall_ns"]) / 2))
}

fn two_ranges(run: &Run) {
    let Some(middle) = middle(run) else { return };
    let views = ["--until", "--from"].map(|flag| [flag, &middle, &run.path]);
    let [first, second] = views.map(|view| run.json(&view));
    assert_has_topics(run, &[&first, &second]);
    let wall = |report: &Value| number(&report["wall_ns"]);
    assert_eq!(wall(&first) + wall(&second), wall(&run.whole));
    assert_each([&run.whole, &first, &second], |figure, [whole, first, second]| {
        if figure.can_cross_an_edge {
            (first.max(second)..=first + second).contains(&whole)
        } else {
            // Small amounts are counts, which would all pass for rounding.
            whole.abs_diff(first + second) <= ROUNDING.min(whole / 1000)
        }
    });
    outputs::check_all(run, &views[0], &first);
    outputs::check_all(run, &views[1], &second);
}

fn two_sources(run: &Run) {
    let [one, other] = ["one", "other"].map(|name| format!("{name}={}", run.path));
    let both = run.json(&[&one, &other]);
    assert_has_topics(run, &[&both]);
    assert_each([&run.whole, &both], |_, [once, twice]| twice == 2 * once);
    outputs::check_all(run, &[&one, &other], &both);

    // The two ways together.
    if let Some(middle) = middle(run) {
        let [late, both_late] =
            [&["--from", &middle, &run.path][..], &["--from", &middle, &one, &other]]
                .map(|view| run.json(view));
        assert_each([&late, &both_late], |_, [once, twice]| twice == 2 * once);
    }
}

/// The screen opens on the report's first function or its first phase, and so does the text in its place.
fn replay(run: &Run) {
    let middle = middle(run);
    let late = middle.as_ref().map(|middle| (vec!["--from", middle, &run.path], "range of"));
    for (view, state) in [(vec![&*run.path], "finished")].into_iter().chain(late) {
        let report = run.json(&view);
        let firsts =
            ["functions", "phases"].into_iter().filter_map(|list| rows(&report[list]).first());
        // The screen shortens long names.
        let names: Vec<String> =
            firsts.map(|row| row["name"].as_str().unwrap().chars().take(10).collect()).collect();
        let mut terminal =
            Terminal::open(run.sandbox.command(phasetop_binary()).args(&view), 160, 60);
        terminal.wait_until(|screen| {
            screen.contains(state)
                && (names.is_empty() || names.iter().any(|name| screen.contains(name)))
        });
        terminal.press("q");
        assert_eq!(terminal.wait_for_exit(), 0);
        assert_eq!(run.output("", &view), run.output("report", &view), "without a terminal");
    }
}

fn record_of_a_record(run: &Run) {
    run.output("record -o once.ptop", &[&run.path]);
    let mut shell = run.sandbox.command("sh");
    shell.args([
        "-c",
        "\"$0\" record -o - ./once.ptop | \"$0\" record -o twice.ptop -",
        &phasetop_binary(),
    ]);
    Ran::of(&mut shell).expect_status(0);
    let again = run.json(&["./twice.ptop"]);
    assert_has_topics(run, &[&again]);
    assert_each([&run.whole, &again], |_, [first, again]| first == again);
    outputs::check_all(run, &["./twice.ptop"], &again);
}

fn diff_with_itself(run: &Run) {
    let (path, middle) = (&*run.path, middle(run));
    let ranges = [String::new()].into_iter().chain(middle.map(|middle| format!("--from {middle}")));
    for range in ranges {
        let against = ["--baseline", path, path];
        let baseline =
            run.call(&format!("report --json --top 0 {range}"), &against).expect_status(0).json();
        assert_is_unchanged(&baseline["baseline"]);
        outputs::check_documents(
            run,
            &[Vec::from_iter(range.split_whitespace()), against.into()].concat(),
        );

        let diff =
            |format: &str| run.output(&format!("diff --top 0 {format} {range}"), &[path, path]);
        assert_is_unchanged(&serde_json::from_str(&diff("--json")).unwrap());
        let markdown = diff("--markdown");
        assert!(crate::documents::has_table(&markdown), "no table in {markdown}");
        crate::documents::assert_alike(&diff(""), &markdown, &diff("--html"), &[]);
    }
}

const DOCUMENTS: [&str; 3] = ["report", "report --markdown", "export --format html"];

/// Every phase that surely took any time is over a budget of nothing, and none is over one of years.
fn budgets(run: &Run) {
    let (tight, loose) = ("--budget phase:*=0s", "--budget phase:*=99999h");
    if run.refuses("budget", &format!("report {tight}"), &[&run.path]) {
        return;
    }
    let (middle, twice) = (middle(run), ["one", "other"].map(|it| format!("{it}={}", run.path)));
    let late = middle.as_ref().map(|middle| vec!["--from", middle, &run.path]);
    for view in [vec![&*run.path], vec![&twice[0], &twice[1]]].into_iter().chain(late) {
        let phases = run.json(&view)["phases"].take();
        let has_run = |row: &&Value| {
            row["total_ns"].as_u64() > Some(0)
                && row["quality"] != "at-most"
                && row["name"] != "(no phase)"
        };
        let pair = |row: &Value, key: &str| (row["name"].to_string(), number(&row[key]));
        let expected = BTreeSet::from_iter(
            rows(&phases).iter().filter(has_run).map(|it| pair(it, "total_ns")),
        );
        if expected.is_empty() {
            assert!(
                view.len() > 1 || !run.source.topics.contains(&"phases"),
                "there are no phases"
            );
            continue;
        }
        let report = run.call(&format!("report --json {tight}"), &view).expect_status(1).json();
        let over = rows(&report["over_budget"]).iter().map(|row| pair(row, "value"));
        assert_eq!(BTreeSet::from_iter(over), expected, "{view:?}");
        assert!(!run.output(&format!("report {loose}"), &view).contains("Over budget"));
    }
    for words in DOCUMENTS.iter().filter(|_| run.source.topics.contains(&"phases")) {
        let ran = run.call(&format!("{words} {tight}"), &[&run.path]).expect_status(1);
        assert!(ran.stdout.contains("Over budget"), "{words}: {}", ran.stdout);
    }
}

/// Progress is as of the end of a range, adds up over sources, and is in every document.
fn progress(run: &Run) {
    let counts = |report: &Value| ["done", "total"].map(|key| report["progress"][key].as_u64());
    let whole = counts(&run.whole);
    let [one, other] = ["one", "other"].map(|name| format!("{name}={}", run.path));
    assert_eq!(counts(&run.json(&[&one, &other])), whole.map(|count| Some(2 * count?)));
    let Some(middle) = middle(run) else { return };
    assert_eq!(counts(&run.json(&["--from", &middle, &run.path])), whole);
    let early = ["--until", &middle, &run.path];
    let [Some(done), Some(total)] = counts(&run.json(&early)) else {
        return assert!(!run.source.topics.contains(&"progress"), "there is no progress");
    };
    assert!(done <= total && Some(done) <= whole[0], "{done} of {total}, and then {whole:?}");
    for words in DOCUMENTS {
        let document = run.output(words, &early);
        assert!(document.contains(&format!("{done} of {total} done")), "{words}: {document}");
    }
}

#[track_caller]
fn assert_is_unchanged(diff: &Value) {
    let lists = diff.as_object().unwrap().values().filter_map(Value::as_array);
    let compared: Vec<&Value> = lists.flatten().filter(|row| row.get("old").is_some()).collect();
    assert!(!compared.is_empty(), "nothing is compared: {diff}");
    for row in compared {
        assert_eq!(row["old"], row["new"], "{row}");
    }
}
