//! Programs in which it is easy to put memory or time down to the wrong span. The argument picks one.

use std::future::Future;
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use phasetop_probe::{self as probe, FutureExt as _};

const MIB: usize = 1 << 20;

fn main() {
    let _probe = probe::init();
    match std::env::args().nth(1).unwrap().as_str() {
        "hog-first" => {
            hog();
            innocent();
        }
        "hog-last" => {
            innocent();
            hog();
        }
        "hog-and-wait" => {
            hog();
            innocent();
            println!("ready");
            std::io::stdin().read_line(&mut String::new()).unwrap();
        }
        "brief-hogs" => brief_hogs(Duration::from_micros(500)),
        "dense-hogs" => brief_hogs(Duration::from_micros(60)),
        "hog-among-threads" => beside_others(hog, || spin(Duration::from_millis(1))),
        "hog-in-no-span" => beside_others(|| take(200 * MIB), || spin(Duration::from_millis(1))),
        // A block this large goes back to the system when it is freed.
        "hog-beside-churn" => beside_others(slow_hog, || drop(black_box(vec![1_u8; 33 * MIB]))),
        "set-aside" => set_aside(),
        "future" => future(),
        "many-futures" => many_futures(),
        "left-open" => {
            let _open = (probe::function("stuck"), probe::phase!("Outer"));
            sleep(Duration::from_millis(20));
            drop(probe::phase!("Quick"));
            std::process::exit(0);
        }
        other => panic!("no scenario is named {other}"),
    }
}

fn take(bytes: usize) {
    black_box(vec![1_u8; bytes].leak());
}

fn spin(time: Duration) {
    let start = Instant::now();
    while start.elapsed() < time {}
}

fn hog() {
    let _open = (probe::function("big"), probe::phase!("Hog"));
    take(200 * MIB);
}

fn slow_hog() {
    let _open = (probe::function("big"), probe::phase!("Hog"));
    for _ in 0..50 {
        take(4 * MIB);
        sleep(Duration::from_millis(20));
    }
}

/// It takes a little all the time, so that RSS makes one long rise.
fn innocent() {
    let _open = (probe::function("small"), probe::phase!("Innocent"));
    for _ in 0..100 {
        take(128 << 10);
        sleep(Duration::from_millis(10));
    }
}

/// Each span of `Hog` is far shorter than the period at which a thread usually reads its faults.
fn brief_hogs(pause: Duration) {
    let memory = vec![0_u8; 160 * MIB].leak();
    for block in memory.chunks_mut(32 << 10) {
        let hog = probe::phase!("Hog");
        black_box(block).fill(1);
        drop(hog);
        let _innocent = probe::phase!("Innocent");
        spin(pause);
    }
}

/// Runs `work` while one thread sleeps in a phase, and another repeats `busy` in one.
fn beside_others(work: fn(), busy: fn()) {
    let is_done = AtomicBool::new(false);
    let repeat = |step: fn()| {
        let _phase = probe::phase!("Innocent");
        while !is_done.load(Relaxed) {
            step();
        }
    };
    scope(|threads| {
        threads.spawn(|| repeat(|| sleep(Duration::from_millis(5))));
        threads.spawn(|| repeat(busy));
        sleep(Duration::from_millis(100));
        work();
        is_done.store(true, Relaxed);
    });
}

fn set_aside() {
    let context = {
        let _phase = probe::phase!("Carried");
        probe::context()
    };
    let _phase = probe::phase!("Around");
    sleep(Duration::from_millis(20));
    context.in_scope(|| sleep(Duration::from_millis(300)));
    sleep(Duration::from_millis(30));
}

/// One call with three long polls, and then so many short ones that most are thinned out.
fn future() {
    let mut polls = 0;
    let work = std::future::poll_fn(move |_| {
        polls += 1;
        if polls <= 3 {
            sleep(Duration::from_millis(20));
        }
        if polls < 100_000 { Poll::Pending } else { Poll::Ready(()) }
    });
    let mut call = std::pin::pin!(work.in_phase("Fetch").in_function("page"));
    while call.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {}
}

/// Three futures of each of 3,000 names, which are more than the probe can look up without a lock.
/// Each is polled four times.
fn many_futures() {
    for _round in 0..3 {
        for number in 0..3000 {
            let mut polls = 0;
            let work = std::future::poll_fn(move |_| {
                polls += 1;
                if polls < 4 { Poll::Pending } else { Poll::Ready(()) }
            });
            let mut call = std::pin::pin!(work.in_phase(&format!("Step {number}")));
            while call.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {}
        }
        // Capturing a context has the probe read all events so far, and so learn their names.
        drop(probe::context());
    }
}
