use phasetop_ledger::{Bytes, Message, Nanos, Quality};

use super::{Budget, BudgetValue, check, moments, unchecked};
use crate::model::Model;
use crate::range::TimeRange;
use crate::scripted;

/// Each overrun's name, and its value and its moment in milliseconds.
fn over(model: &Model, budget: &str) -> Vec<(String, u64, u64)> {
    let overruns = check(model, &[budget.parse().unwrap(), budget.parse().unwrap()]);
    let rows = overruns.iter().zip(moments(model, &overruns));
    rows.map(|(it, at)| (it.name.clone(), (it.value.number() / 1e6) as u64, at.0 / 1_000_000))
        .collect()
}

#[test]
fn limits_are_read_in_their_usual_spellings() {
    let limit = |text: &str| text.parse::<Budget>().map(|budget| budget.limit);
    assert_eq!(limit("function:Big::operator==1m30s"), Ok(BudgetValue::Time(Nanos::from_secs(90))));
    assert_eq!(limit("growth:*=n^1.5"), Ok(BudgetValue::Exponent(1.5)));
    for (size, bytes) in
        [("2GiB", 2 << 30), ("2g", 2 << 30), ("1.5 MB", 1_500_000), ("4Ki", 4096), ("9", 9)]
    {
        assert_eq!(limit(&format!("rss={size}")), Ok(BudgetValue::Size(Bytes(bytes))), "{size}");
    }
    for (text, cause) in [
        ("function:*", "a budget is"),
        ("file:*=1s", "a budget is"),
        ("rss:x=1G", "a budget is"),
        ("phase:=1s", "pattern is empty"),
        ("phase:*=2GiB", "a time"),
        ("function:*=-1s", "a time"),
        ("rss=5s", "a size"),
        ("rss=1é", "a size"),
        ("growth:*=NaN", "an exponent"),
    ] {
        assert!(limit(text).unwrap_err().contains(cause), "{text}");
    }
}

#[test]
fn a_function_is_judged_by_one_run_and_a_phase_by_its_total() {
    let model = scripted::model(&[
        "f:often p:A 60 /p /f f:often p:A p:A 60 /p /p /f f:slow 130 /f",
        "20 f:exact p:A 100 /p /f f:open 180",
    ]);
    assert_eq!(
        over(&model, "function:*=100ms"),
        [("open".into(), 180, 220), ("slow".into(), 130, 220)]
    );
    assert_eq!(over(&model, "function:s?o*=100ms"), [("slow".into(), 130, 220)]);
    assert_eq!(over(&model, "phase:*=100ms"), [("A".into(), 220, 60)]);
    assert_eq!(over(&model, "phase:A=220ms"), []);
}

#[test]
fn only_the_part_in_a_range_counts() {
    let mut model = Model::default();
    model.narrow_to(TimeRange::new(Nanos::from_millis(200), None).ok());
    let model = scripted::applied(model, scripted::messages(&["f:a 250 /f f:b 150 /f"], 100));
    assert_eq!(over(&model, "function:*=100ms"), [("b".into(), 150, 350)]);
}

#[test]
fn an_upper_bound_is_never_over_and_a_lower_bound_can_be() {
    for (quality, overruns) in [(Quality::AtMost, 0), (Quality::AtLeast, 1)] {
        let mut messages = scripted::messages(&["f:a p:A 200 /p /f"], 100);
        for message in &mut messages {
            if let Message::Function(change) = message {
                change.times.quality = quality;
            } else if let Message::Paths(changes) = message {
                changes.rows.iter_mut().for_each(|row| row.times.quality = quality);
            }
        }
        let model = scripted::applied(Model::default(), messages);
        for budget in ["function:*=100ms", "phase:*=100ms"] {
            assert_eq!(over(&model, budget).len(), overruns, "{budget} {quality:?}");
        }
    }
}

#[test]
fn a_long_function_without_a_row_is_found_among_the_spans() {
    let mut messages = scripted::messages(&["f:outer f:inner 200 /f /f"], 100);
    for message in &mut messages {
        if matches!(message, Message::Function(change) if change.name == "outer") {
            *message = Message::FunctionsThinned(());
        }
    }
    let model = scripted::applied(Model::default(), messages);
    assert_eq!(over(&model, "function:outer=100ms"), [("outer".into(), 200, 100)]);
}

#[test]
fn a_budget_with_nothing_to_check_says_why() {
    let model = scripted::model(&["f:main p:Parse 10 /p /f"]);
    let why = |text: &str| unchecked(&model, &text.parse().unwrap());
    assert_eq!([why("phase:P*=1s"), why("function:*=1s")], [None, None]);
    for (text, cause) in [
        ("phase:Prase=1s", "the nearest: `Parse`"),
        ("function:mian=1s", "the nearest: `main`"),
        ("growth:Prase=1", "the nearest: `Parse`"),
        ("growth:*=1", "`size`"),
        ("rss=1G", "no samples"),
    ] {
        assert!(why(text).unwrap().contains(cause), "{text}");
    }
}
