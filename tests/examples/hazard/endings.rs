//! The ways in which a program ends.

use std::time::Duration;

use phasetop_probe as probe;

use crate::{wait_for_test, work};

/// 1,000 spans, and then an end with `last` and `Outer › Inner` open. A worker is in `Waiting`.
pub fn end_with_open_spans(how: &str) {
    let (opened, is_open) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let _phase = probe::phase!("Waiting");
        opened.send(()).unwrap();
        loop {
            std::thread::park();
        }
    });
    is_open.recv().unwrap();
    (0..1000).for_each(|_| drop(probe::phase!("Done")));
    std::mem::forget(probe::function("last"));
    probe::push("Outer");
    probe::push("Inner");
    work(5);
    match how {
        "return" => {}
        "exit" => std::process::exit(7),
        "exit-on-a-thread" => std::thread::spawn(|| std::process::exit(7)).join().unwrap(),
        "panic" => panic!("as the test asks"),
        "abort" => {
            wait_for_test();
            std::process::abort()
        }
        other => panic!("no ending is named {other}"),
    }
}

/// One thread calls `exit` while the main one is ending the run, which has much to flush.
pub fn exit_while_ending(run: probe::ProbeGuard) {
    std::thread::spawn(|| {
        while probe::is_enabled() {
            std::thread::yield_now();
        }
        std::process::exit(0);
    });
    (0..200).for_each(|number| drop(probe::phase_named(&format!("P{number}"))));
    drop(run);
    loop {
        std::thread::park();
    }
}

/// Uses the probe after its guard has been dropped, from an old thread and from a new one.
pub fn work_after_the_end(run: probe::ProbeGuard) {
    let open = probe::phase!("InTime");
    drop(run);
    drop(open);
    let too_late = || {
        probe::name_worker("late");
        probe::counter("Late").add(1);
        (0..100_000).for_each(|_| drop((probe::phase!("TooLate"), probe::function("late"))));
    };
    too_late();
    std::thread::spawn(too_late).join().unwrap();
    let _again = probe::init();
    println!("enabled: {}", probe::is_enabled());
}

/// Works at a steady pace until a line comes, and prints how many spans of `Step` it made.
pub fn steady() {
    let input = std::thread::spawn(wait_for_test);
    let mut steps = 0;
    while !input.is_finished() {
        let _function = probe::function!("step_{}", steps % 100);
        let _phase = probe::phase!("Step");
        std::thread::sleep(Duration::from_millis(1));
        steps += 1;
    }
    println!("{steps}");
}
