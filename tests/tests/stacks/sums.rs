//! Samples add up to the time that they stand for, however many threads and processes share it.

use phasetop_tests::{named, number};

use crate::filter::{keep_on_one_cpu, limit_as_ordinary_user};
use crate::viewer::{report, samples_in, sampling, working_method};

/// The time that a sample stands for, at the rate of [`sampling`].
const PERIOD_NS: u64 = 2_000_000;

fn assert_is_near(what: &str, found: u64, expected: u64) {
    assert!(found.abs_diff(expected) * 3 <= expected, "{what}: {found} and not {expected}");
}

#[test]
fn hundreds_of_threads_are_sampled_fairly_within_the_limits_of_an_ordinary_user() {
    // Each of the 200 threads runs for two periods.
    let flags = ["--stacks", "--stack-rate", "125", "--stack-method", working_method()];
    let report = report(&flags, &["crowd", "16"], limit_as_ordinary_user);
    assert_is_near("all samples", number(&report["sampling"]["samples"]), 400);
    let [first, second] =
        ["sampled::scan_tokens", "sampled::write_code"].map(|name| samples_in(&report, name));
    assert!(
        first + second >= 200 && first.abs_diff(second) * 4 <= first + second,
        "{first} and {second}"
    );
}

#[test]
fn threads_that_live_for_less_than_a_period_count_with_all_of_their_time() {
    let report = report(&sampling(), &["relay", "1"], limit_as_ordinary_user);
    let running =
        number(&report["sampling"]["samples"]) - number(&report["sampling"]["blocked_samples"]);
    assert_is_near("all samples", running, 500_000_000 / PERIOD_NS);
    assert!(samples_in(&report, "sampled::scan_tokens") > 0);
}

#[test]
fn the_last_work_of_short_threads_does_not_get_the_time_that_is_left_over() {
    // On one CPU, each thread has just one sample in its second step, which is 41% of its time. If
    // only every other thread's remainder went to that sample, the step would get 50%.
    let flags = ["--stacks", "--stack-rate", "50", "--stack-method", working_method()];
    let report = report(&flags, &["two-steps", "20"], keep_on_one_cpu);
    let [first, last] =
        ["sampled::scan_tokens", "sampled::write_code"].map(|name| samples_in(&report, name));
    assert!(first + last >= 80, "{first} and {last}");
    // Stops come at no fixed point of a thread's time, so their shares vary by chance.
    let most_percent = if working_method() == "ptrace" { 60 } else { 46 };
    assert!((20..=most_percent).contains(&(100 * last / (first + last))), "{first} and {last}");
}

#[test]
fn the_blocked_samples_of_thousands_of_threads_add_up_to_their_time_or_are_marked() {
    let report = report(&sampling(), &["sleepers", "3000"], limit_as_ordinary_user);
    let truth = number(&named(&report["phases"], "Nap")["total_ns"]) / PERIOD_NS;
    // A busy machine may leave the viewer or the probe too little of the CPU, which must be marked.
    if !report["warnings"].to_string().contains("blocked samples") {
        assert_is_near("blocked samples", number(&report["sampling"]["blocked_samples"]), truth);
    }
}
