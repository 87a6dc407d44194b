//! rayon: a context carries the function and phase into parallel work, whoever steals it.

use std::sync::mpsc;
use std::thread::sleep;
use std::time::Duration;

use phasetop_probe as probe;
use rayon::prelude::*;

fn optimize(name: &str) {
    let _function = probe::function(name);
    let _phase = probe::phase!("Optimize");
    let context = probe::context();
    (0..8).into_par_iter().for_each(|_block| context.in_scope(|| split(2)));
}

fn split(depth: u32) {
    if depth == 0 {
        let _phase = probe::phase!("Block");
        probe::counter("Blocks").add(1);
        return sleep(Duration::from_millis(1));
    }
    let context = probe::context();
    let half = || context.in_scope(|| split(depth - 1));
    rayon::join(half, half);
}

/// On two threads: while `waiter` waits in a `join`, its thread is the only one free to steal.
fn steal_while_waiting() {
    let _function = probe::function("waiter");
    let _phase = probe::phase!("Wait");
    let (started, has_started) = mpsc::channel();
    rayon::join(
        move || has_started.recv(),
        move || {
            let _function = probe::function("owner");
            let _phase = probe::phase!("Own");
            let context = probe::context();
            let (done, is_done) = mpsc::channel();
            let stolen = move || {
                context.in_scope(|| sleep(Duration::from_millis(100)));
                let _function = probe::function("stolen");
                sleep(Duration::from_millis(100));
                done.send(())
            };
            started.send(()).unwrap();
            rayon::join(move || is_done.recv(), stolen)
        },
    )
    .0
    .unwrap();
}

fn main() {
    let _probe = probe::init();
    let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    if std::env::args().any(|argument| argument == "steal") {
        pool(2).install(steal_while_waiting);
    } else {
        // Without a context here too, a stolen function's phases would nest under its thief's.
        let outermost = probe::context();
        let job = |name| outermost.in_scope(|| optimize(name));
        pool(4).install(|| ["lex", "parse", "lower"].into_par_iter().for_each(job));
    }
}
