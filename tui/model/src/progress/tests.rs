use phasetop_ledger::progress::ProgressReport;
use phasetop_ledger::{Message, Nanos, StreamId};

use super::Progress;
use crate::baseline::Baseline;
use crate::model::Model;
use crate::scripted;

/// Calls `check` with the model and the true time left, at each tick from a quarter of the run on.
fn from_a_quarter(scripts: &[&str], mut check: impl FnMut(&Model, Nanos)) {
    let (mut model, wall) = (Model::default(), scripted::model(scripts).now());
    for message in scripted::messages(scripts, usize::MAX) {
        let is_tick = matches!(message, Message::Tick(_));
        model.apply_message(StreamId(0), message);
        if is_tick && (wall.scaled(0.25)..wall.scaled(0.9)).contains(&model.now()) {
            check(&model, wall - model.now());
        }
    }
}

fn functions(prefix: &str, count: usize, millis: u64) -> String {
    String::from_iter((0..count).map(|index| format!("f:{prefix}{index} {millis} /f ")))
}

#[test]
fn a_baseline_foresees_a_long_last_step_at_this_runs_pace() {
    for last in ["f:link 4000 /f", "p:Link 4000 /p"] {
        let scripts = |slowness: u64| {
            let last = last.replace("4000", &(4000 * slowness).to_string());
            [functions("a", 20, 200 * slowness) + &last, functions("b", 10, 400 * slowness)]
        };
        let baseline = Baseline::new(scripted::model(&scripts(1).each_ref().map(|it| &**it)));
        for slowness in [1, 2] {
            from_a_quarter(&scripts(slowness).each_ref().map(|it| &**it), |model, truth| {
                let left = Progress::of(model, Some(&baseline)).unwrap().left.unwrap();
                assert!((left.share_of(truth) - 1.0).abs() < 0.15, "{left:?} {truth:?} {last}");
            });
        }
    }
}

#[test]
fn fewer_workers_than_in_the_baseline_do_not_lengthen_a_serial_end() {
    let (one, other) = (functions("a", 20, 100), functions("b", 20, 100));
    let baseline = Baseline::new(scripted::model(&[&format!("{one} f:link 3000 /f"), &other]));
    from_a_quarter(&[&format!("{one} {other} f:link 3000 /f")], |model, truth| {
        let left = Progress::of(model, Some(&baseline)).unwrap().left.unwrap();
        assert!((left.share_of(truth) - 1.0).abs() < 0.1, "{left:?} {truth:?}");
    });
}

#[test]
fn a_baseline_gives_each_function_its_own_time_in_any_order() {
    let small = functions("a", 20, 100);
    let baseline = Baseline::new(scripted::model(&[&format!("f:big 3000 /f {small}")]));
    from_a_quarter(&[&format!("{small} f:big 3000 /f")], |model, truth| {
        let progress = Progress::of(model, Some(&baseline)).unwrap();
        assert_eq!(progress.total, 21);
        assert!((progress.left.unwrap().share_of(truth) - 1.0).abs() < 0.05);
    });
}

#[test]
fn nothing_is_estimated_without_support() {
    let baseline = Baseline::new(scripted::model(&[&functions("other", 10, 100)]));
    from_a_quarter(&[&functions("a", 20, 100)], |model, _| {
        assert_eq!(Progress::of(model, None), None);
        let progress = Progress::of(model, Some(&baseline)).unwrap();
        assert!(progress.left.is_none() && progress.done <= progress.total);
    });
}

#[test]
fn the_pace_so_far_gives_the_time_left_until_more_comes_than_was_expected() {
    let seconds = Nanos::from_secs;
    let at = |now: u64, done: u64, changed: u64| {
        let mut model = Model::default();
        let mut report = ProgressReport { done: 99, ..ProgressReport::default() };
        report.expect(4, seconds(10));
        report.expect(6, seconds(10));
        (report.done, report.changed) = (report.done + done, seconds(changed));
        for message in [Message::Progress(report), Message::Tick(seconds(now))] {
            model.apply_message(StreamId(0), message);
        }
        Progress::of(&model, None).unwrap().text()
    };
    assert_eq!(at(11, 0, 10), "0 of 10 done");
    assert_eq!(at(14, 2, 14), "2 of 10 done · ≈16.0 s left");
    assert_eq!(at(15, 2, 14), "2 of 10 done · ≈15.0 s left");
    assert_eq!(at(20, 2, 14), "2 of 10 done · ≈30.0 s left");
    assert_eq!(at(40, 12, 34), "12 of 12 done");
}
