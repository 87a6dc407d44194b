//! Verdicts on made-up runs, whose noise is seeded.

use fastrand::Rng;
use phasetop_ledger::message::{Exit, Hello, Origin, ProcessSample, WorkerName};
use phasetop_ledger::tally::{MessageSink, PushKind, Sink, Tag, Tally, ThreadState};
use phasetop_ledger::{Bytes, Message, Nanos, Quality, StreamId, WorkerId};
use phasetop_model::diff::judge::{Judge, ThresholdSide, Verdict};
use phasetop_model::diff::series::{RunValue, Series};
use phasetop_model::diff::*;
use phasetop_model::model::Model;
use phasetop_protocol::event::Event;

use super::{markdown, plain};
use phasetop_model::statistics::Design;

/// A function, a path of phases joined by `/`, and the milliseconds spent in the innermost.
type Step = (&'static str, &'static str, f64);

const COMPILER: [Step; 5] = [
    ("a.c", "Front/Lex", 100.0),
    ("a.c", "Front/Parse", 200.0),
    ("b.c", "Front/Parse", 200.0),
    ("b.c", "Front", 50.0),
    ("b.c", "Emit", 300.0),
];

/// A finished run that began `started` seconds after the epoch.
fn model(steps: &[Step], started: u64, tokens: u64) -> Model {
    model_with_rss(steps, started, tokens, None)
}

fn model_with_rss(steps: &[Step], started: u64, tokens: u64, rss: Option<Bytes>) -> Model {
    let (id, started) = (WorkerId(1), Some(Nanos::from_secs(started)));
    let mut messages = vec![
        Message::Hello(Hello { label: "cc".into(), pid: None, started, origin: Origin::Probe }),
        Message::Worker(WorkerName { id, name: String::new(), pid: None, started: Nanos::ZERO }),
    ];
    let mut sink = MessageSink::new(|message| messages.push(message));
    let (mut tally, mut now) = (Tally::new(id, Nanos::ZERO), Nanos::ZERO);
    tally.count(sink.counter("Tokens"), tokens);
    for &(function, path, millis) in steps {
        let phases = Vec::from_iter((2..).map(Tag).zip(path.split('/')));
        tally.push_function(now, function, Tag(1), PushKind::Begin, &mut sink);
        for &(tag, phase) in &phases {
            tally.push_phase(now, sink.phase(phase), tag, PushKind::Begin, &mut sink);
        }
        now += Nanos((millis * 1e6) as u64);
        for &(tag, _) in phases.iter().rev() {
            tally.pop_phase(now, tag, &mut sink);
        }
        tally.pop_function(now, Tag(1));
    }
    tally.flush(now, ThreadState { cpu: None, ended: true }, &mut sink);
    if rss.is_some() {
        let sample = ProcessSample { time: now, rss, rss_peak: rss, ..ProcessSample::default() };
        sink.send(Message::Sample(sample));
    }
    sink.send(Message::Tick(now));
    sink.send(Message::End(()));
    drop(sink);
    let mut model = Model::default();
    for event in [Event::Messages(StreamId(0), messages), Event::Closed(StreamId(0)), Event::Done] {
        model.apply(event);
    }
    model
}

/// Ten pairs, made in turn. Each step is up to `noise` longer or shorter. The new side counts
/// 1,100 tokens, and the old 1,000.
fn pairs(sides: [&[Step]; 2], noise: f64, seed: u64, choice: &Choice) -> Runs {
    let (mut runs, mut rng) = (Runs::recorded(choice.quantities()), Rng::with_seed(seed));
    for (side, steps) in Side::BOTH.into_iter().zip(sides) {
        for pair in 0..10 {
            let shaken = steps.iter().map(|&(function, path, millis)| {
                (function, path, millis * (1.0 + noise * (2.0 * rng.f64() - 1.0)))
            });
            let (started, tokens) = (2 * pair + side as u64, 1000 + 100 * side as u64);
            runs.add(side, "run", &model(&Vec::from_iter(shaken), started, tokens));
        }
    }
    runs
}

fn check(choice: Choice) -> DiffOptions {
    DiffOptions { choice, fail_over: Some(10.0), ..DiffOptions::default() }
}

fn compare(new: &[Step], noise: f64, seed: u64) -> Diff {
    let options = check(Choice::default());
    Diff::between(&pairs([&COMPILER, new], noise, seed, &options.choice), &options).unwrap()
}

/// [`COMPILER`], with the steps at some indexes multiplied.
fn changed(factors: &[(usize, f64)]) -> [Step; 5] {
    let mut steps = COMPILER;
    for &(index, factor) in factors {
        steps[index].2 *= factor;
    }
    steps
}

fn failed(diff: &Diff) -> Vec<&str> {
    diff.failures.iter().map(|rise| &*rise.row.name).collect()
}

fn choice(measures: &[&str], only: &[&str], ignore: &[&str]) -> Choice {
    let quantities = Vec::from_iter(Quantity::all().filter(|one| measures.contains(&one.word())));
    let patterns = |all: &[&str]| Vec::from_iter(all.iter().map(|one| one.parse().unwrap()));
    Choice::new(&quantities, &patterns(only), &patterns(ignore))
}

fn with_choice(new: &[Step], choice: Choice) -> anyhow::Result<Diff> {
    Diff::between(&pairs([&COMPILER, new], 0.02, 1, &choice), &check(choice))
}

#[test]
fn noise_alone_does_not_fail_and_a_planted_rise_is_named() {
    let planted = changed(&[(1, 1.5), (2, 1.5)]);
    let seeds = || 0..40;
    let unchanged = Vec::from_iter(seeds().map(|seed| compare(&COMPILER, 0.2, seed)));
    assert!(unchanged.iter().all(|diff| diff.passed == Some(true)));
    assert!(unchanged.iter().filter(|diff| diff.rises.len() + diff.falls.len() > 0).count() <= 4);
    assert!(
        seeds().filter(|&seed| failed(&compare(&planted, 0.2, seed)) == ["Parse"]).count() >= 38
    );
}

#[test]
fn a_failure_names_the_innermost_phase_and_its_functions() {
    let diff = compare(&changed(&[(2, 3.0)]), 0.0, 1);
    assert_eq!((diff.verdict, failed(&diff)), (Verdict::Slower, vec!["Parse"]));
    let lead = "Verdict: slower. The check failed: Parse grew by more than 10%.\n  \
                Parse: +100.0% (+100% to +100%), from 400 ms to 800 ms\n    in b.c +400 ms\n";
    assert!(plain(&diff).starts_with(lead), "{}", plain(&diff));
    assert!(markdown(&diff).starts_with("**Verdict: slower. The check failed: `Parse` grew"));
    assert!(serde_json::to_string(&diff).unwrap().starts_with(r#"{"verdict":"slower""#));
}

#[test]
fn a_parent_fails_for_time_of_its_own() {
    assert_eq!(failed(&compare(&changed(&[(3, 4.0)]), 0.02, 1)), ["Front"]);
    assert_eq!(failed(&compare(&changed(&[(2, 3.0), (3, 3.0)]), 0.02, 1)), ["Front", "Parse"]);
}

#[test]
fn phases_that_open_each_other_cannot_excuse_each_other() {
    let run = |millis| [("f", "A/B/A", millis), ("f", "B/A/B", millis)];
    let options = check(Choice::default());
    let runs = pairs([&run(100.0), &run(200.0)], 0.02, 1, &options.choice);
    let diff = Diff::between(&runs, &options).unwrap();
    assert!(diff.passed == Some(false) && !failed(&diff).contains(&"wall time"));
}

#[test]
fn a_new_phase_fails_unless_it_is_under_the_noise_floor() {
    let with = |millis| [&COMPILER[..], &[("b.c", "Front/Lint", millis)]].concat();
    assert_eq!(failed(&compare(&with(20.0), 0.02, 1)), ["Lint"]);
    assert_eq!(compare(&with(0.5), 0.02, 1).verdict, Verdict::Same);
}

#[test]
fn each_verdict_is_told_from_the_others() {
    let outcome = |factor, noise| {
        let diff = compare(&changed(&[(4, factor)]), noise, 2);
        (diff.verdict, diff.passed == Some(true), diff.runs_needed.is_some())
    };
    assert_eq!(outcome(1.0, 0.02), (Verdict::Same, true, false));
    assert_eq!(outcome(0.5, 0.02), (Verdict::Faster, true, false));
    assert_eq!(outcome(1.05, 0.01), (Verdict::Slower, true, false));
    assert_eq!(outcome(1.0, 0.3), (Verdict::Inconclusive, true, true));
    assert!(plain(&compare(&COMPILER, 0.3, 1)).contains("runs a side (--runs "));
}

#[test]
fn a_check_can_rest_on_counters_and_counts() {
    let slower = changed(&[(4, 2.0)]);
    // The counter is exactly 10% higher, which is not over 10%.
    let counters = with_choice(&slower, choice(&["counters"], &[], &[])).unwrap();
    assert_eq!((counters.passed, &*counters.rises[0].row.name), (Some(true), "Tokens"));
    let twice = [&COMPILER[..], &[("c.c", "Emit", 0.001)]].concat();
    let counts = with_choice(&twice, choice(&["count"], &[], &[])).unwrap();
    assert_eq!((failed(&counts), &*counts.failures[0].functions[0].name), (vec!["Emit"], "c.c"));
}

#[test]
fn patterns_choose_the_rows() {
    let slower = changed(&[(2, 3.0)]);
    let failures = |only: &[&str], ignore: &[&str]| {
        failed(&with_choice(&slower, choice(&[], only, ignore)).unwrap()).join(" ")
    };
    assert_eq!(failures(&["Emit", "L*"], &[]), "");
    assert_eq!(failures(&["Front"], &[]), "Front");
    assert_eq!(failures(&["function:*"], &[]), "b.c");
    assert_eq!(failures(&[], &["phase:*"]), "wall time");
    let parent = with_choice(&slower, choice(&[], &["Front"], &[])).unwrap();
    assert_eq!(parent.failures[0].mostly_in.as_deref(), Some("Parse"));
}

#[test]
fn a_choice_of_nothing_is_refused() {
    for (choice, problem) in [
        (choice(&[], &["Prase"], &[]), "`Parse`"),
        (choice(&[], &[], &["counter:Parse"]), "--ignore matches nothing"),
        (choice(&["alloc"], &[], &[]), "--measure alloc has nothing"),
        (choice(&["counters"], &["Parse"], &[]), "matches only rows that"),
        (choice(&[], &[], &["*"]), "no row is left"),
    ] {
        let error = with_choice(&COMPILER, choice).unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
}

#[test]
fn a_bound_gives_only_the_verdicts_that_follow_from_it() {
    use Quality::{AtLeast, AtMost, Estimated, Exact};
    let judge = Judge::new(Design::Paired, 1, Some(10.0));
    let outcome = |old, new: (u64, Quality), bias| {
        let sides = [RunValue::Known(100, old), RunValue::Known(new.0, new.1)];
        let judgement = judge.judge(&Series(sides.map(|one| vec![one; 5].into())), 1, bias);
        (judgement.verdict, judgement.standing)
    };
    let open = (Verdict::Inconclusive, ThresholdSide::Open);
    assert_eq!(outcome(AtMost, (200, AtLeast), 0.0), (Verdict::Slower, ThresholdSide::Over));
    assert_eq!(outcome(AtLeast, (50, AtMost), 0.0), (Verdict::Faster, ThresholdSide::Under));
    for amount in [50, 100, 200] {
        assert_eq!(outcome(AtLeast, (amount, AtLeast), 0.0), open);
        assert_eq!(outcome(Exact, (amount, Estimated), 0.0), open);
        assert_eq!(outcome(Exact, (amount, Exact), f64::INFINITY), open);
    }
    assert_eq!(outcome(AtLeast, (200, Exact), 0.0), open);
    assert_eq!(outcome(Exact, (50, AtLeast), 0.0), open);
    assert_eq!(outcome(Exact, (106, Exact), 0.035), open);
}

#[test]
fn recordings_are_pairs_only_if_they_were_made_in_turn() {
    let compare = |starts: [&[u64]; 2], exit: i32| {
        let mut runs = Runs::recorded(&Quantity::DEFAULT);
        for (side, starts) in Side::BOTH.into_iter().zip(starts) {
            for &start in starts {
                let mut model = model(&COMPILER, start, 0);
                model.apply(Event::Exited(Exit::Status(if start == 4 { exit } else { 0 })));
                runs.add(side, &start.to_string(), &model);
            }
        }
        Diff::between(&runs, &DiffOptions::default())
    };
    let design = |starts| compare(starts, 0).map(|diff| (diff.runs.paired, diff.warnings.len()));
    assert_eq!(design([&[4, 1], &[2, 3]]).unwrap(), (true, 0));
    assert_eq!(design([&[1, 2], &[3, 4]]).unwrap(), (false, 1));
    assert_eq!(design([&[2], &[1, 3, 4]]).unwrap(), (false, 0));
    let error = compare([&[1, 4], &[2, 3]], 3).unwrap_err().to_string();
    assert!(error.contains("the run in 4 failed with exit status 3"), "{error}");
}

#[test]
fn the_title_of_functions_in_a_phase_does_not_call_their_time_self_time() {
    let run = model(&COMPILER, 0, 1);
    let scope = Scope { phase: Some("Front".into()), ..Scope::default() };
    let diff = Diff::of_pair(&run, &run, &DiffOptions { scope, ..DiffOptions::default() });
    let text = plain(&diff.unwrap());
    let (_, table) = text.split_once("Functions in Front, by time in phase\n").expect(&text);
    assert!(table.lines().any(|line| line.contains("250 ms") && line.ends_with("b.c")), "{text}");
}

#[test]
fn a_slight_change_of_rss_does_not_outweigh_the_times() {
    // Each pair has its own factor for the new side's time in `Emit`.
    let lead = |factors: [f64; 3], mebibytes: u64| {
        let options = DiffOptions::default();
        let mut runs = Runs::paired(options.choice.quantities());
        for factor in factors {
            let run = |steps, size: u64| model_with_rss(steps, 0, 1, Some(Bytes(size << 20)));
            runs.add(Side::Old, "old", &run(&COMPILER, 1000));
            runs.add(Side::New, "new", &run(&changed(&[(4, factor)]), mebibytes));
        }
        plain(&Diff::between(&runs, &options).unwrap())
    };
    let (quicker, noisy, open) = ([0.1; 3], [0.2, 1.0, 3.0], "inconclusive. Only a slight change");
    for (factors, mebibytes, expected) in [
        (quicker, 1006, "faster. A sure fall in wall time and Emit.\n  wall time"),
        (quicker, 1200, "slower. Sure growth in peak RSS."),
        ([1.0; 3], 1006, "slower. Sure growth in peak RSS."),
        (noisy, 1006, open),
        (noisy, 994, open),
    ] {
        let text = lead(factors, mebibytes);
        assert!(text.starts_with(&format!("Verdict: {expected}")), "{text}");
    }
}
