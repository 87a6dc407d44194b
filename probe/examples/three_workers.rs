//! Three threads that do 100 jobs each, in code that builds for every system.
//!
//! With the argument `stay` it then prints `ready` and its id, and waits for a line of input. With
//! `exit` it ends by `process::exit`.

use std::time::Duration;

use phasetop_probe as probe;

fn main() {
    let _probe = probe::builder().label("three_workers").init();
    std::thread::scope(|threads| {
        for number in 0..3 {
            threads.spawn(move || work(number));
        }
    });
    drop(probe::phase!("Link"));
    match std::env::args().nth(1).as_deref() {
        Some("stay") => {
            println!("ready {}", std::process::id());
            std::io::stdin().lines().next();
        }
        Some("exit") => std::process::exit(0),
        _ => {}
    }
}

fn work(number: u32) {
    probe::name_worker(&format!("worker-{number}"));
    let jobs = probe::counter("Jobs");
    for job in 0..100 {
        let _function = probe::function!("file_{}", job % 10);
        let _phase = probe::phase!("Compile");
        std::thread::sleep(Duration::from_millis(1));
        jobs.add(1);
    }
}
