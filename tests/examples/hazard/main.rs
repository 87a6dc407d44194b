//! Probed programs that end badly, misuse the probe or pass its limits. The first argument names one.
//!
//! Those that a test attaches to print `ready`, and go on when they read a line. With `HAZARD_USER`
//! set, root runs them as that user. With `HAZARD_STAY` set, any of them waits so at its end.

mod endings;
mod forks;
mod limits;
mod misuse;
mod system;
mod threads;

use std::time::{Duration, Instant};

use phasetop_probe as probe;

fn main() {
    let mut arguments = std::env::args().skip(1);
    let scenario = arguments.next().unwrap_or_default();
    let argument = arguments.next().unwrap_or_default();
    let count = || argument.parse::<usize>().expect("a count");
    if let Ok(user) = std::env::var("HAZARD_USER") {
        system::become_user(user.parse().unwrap());
    }
    match &*scenario {
        "read-socket" => return system::read_socket(&argument),
        "serve-socket" => return system::serve_socket(&argument),
        "full-queue" => return system::serve_full_queue(&argument),
        _ => system::let_sigpipe_kill(),
    }
    let run = probe::init();
    match &*scenario {
        "end" => endings::end_with_open_spans(&argument),
        "exit-while-ending" => return endings::exit_while_ending(run),
        "after-the-end" => return endings::work_after_the_end(run),
        "steady" => endings::steady(),
        "fork" => system::fork_under_load(count()),
        "probed-children" => forks::probed_children(count()),
        "unseen-children" => forks::unseen_children(),
        "signals" => system::keep_signals(),
        "destructors" => threads::spans_in_destructors(),
        "key-destructors" => threads::spans_in_key_destructors(count()),
        "short-threads" => threads::short_threads(count()),
        "live-threads" => threads::live_threads(count()),
        "sleeping-threads" => threads::sleeping_threads(count()),
        "own-context" => misuse::own_context(),
        "out-of-order" => misuse::out_of_order(),
        "forgotten" => misuse::forgotten(count()),
        "first-in-first-out" => misuse::first_in_first_out(count()),
        "stray-pops" => misuse::stray_pops(),
        "recursion" => misuse::recursion(count()),
        "odd-names" => misuse::odd_names(),
        "flood" => limits::flood(count()),
        "phase-names" => limits::phase_names(count()),
        "paths" => limits::paths(count()),
        "counter-names" => limits::counter_names(count()),
        "counter-cells" => limits::counter_cells(count()),
        "open-names" => limits::open_names(count()),
        "largest-frames" => limits::largest_frames(),
        other => panic!("no scenario is named {other}"),
    }
    if std::env::var_os("HAZARD_STAY").is_some() {
        wait_for_test();
    }
}

fn work(millis: u64) {
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(millis) {}
}

/// A well-behaved span of at least 20 ms, whose figures the misuse around it must leave alone.
fn bystander() {
    let _function = probe::function("bystander");
    let _phase = probe::phase!("Bystander");
    work(20);
}

fn wait_for_test() {
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
}
