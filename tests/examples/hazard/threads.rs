//! Threads that are short, many, or busy to their very last instruction.

use std::cell::Cell;
use std::sync::{Barrier, mpsc};

use phasetop_probe as probe;

use crate::system::ThreadKey;
use crate::wait_for_test;

/// Opens spans when its thread exits, and then says so.
struct Cleaner(mpsc::Sender<()>);

impl Drop for Cleaner {
    fn drop(&mut self) {
        clean();
        self.0.send(()).unwrap();
    }
}

fn clean() {
    let _function = probe::function("clean");
    let _phase = probe::phase!("Clean");
    probe::counter("Cleaned").add(1);
}

/// 30 threads clean up in a destructor that runs before the probe's own, after it, or alone.
pub fn spans_in_destructors() {
    thread_local! {
        static CLEANER: Cell<Option<Cleaner>> = const { Cell::new(None) };
    }
    let (done, are_done) = mpsc::channel();
    std::thread::scope(|scope| {
        for number in 0..30 {
            let cleaner = Cleaner(done.clone());
            scope.spawn(move || {
                drop((number % 3 == 0).then(|| probe::phase!("Body")));
                CLEANER.set(Some(cleaner));
                drop((number % 3 == 1).then(|| probe::phase!("Body")));
            });
        }
    });
    assert_eq!(are_done.iter().take(30).count(), 30);
    // The run ends while these may still be in their destructors.
    std::thread::scope(|scope| {
        (0..8).for_each(|_| _ = scope.spawn(|| drop(probe::phase!("Last"))))
    });
}

/// Threads that clean up in a C library's destructor. For half of them that is their first span.
pub fn spans_in_key_destructors(count: usize) {
    extern "C" fn destructor(_: *mut libc::c_void) {
        clean();
    }
    // Rust's own key is made by the first thread, and the keys' destructors run in that order.
    std::thread::spawn(|| ()).join().unwrap();
    let key = ThreadKey::new(destructor);
    for number in 0..count {
        let run = || {
            drop((number % 2 == 0).then(|| probe::phase!("Body")));
            key.arm();
        };
        std::thread::scope(|scope| scope.spawn(run).join().unwrap());
    }
    wait_for_test();
}

/// Four at a time, so that the system reuses their stacks and their ids.
pub fn short_threads(count: usize) {
    let jobs = probe::counter("Jobs");
    for _ in 0..count / 4 {
        let run = move || {
            let _function = probe::function("job");
            let _phase = probe::phase!("Job");
            jobs.add(1);
        };
        [(); 4].map(|()| std::thread::spawn(run)).into_iter().for_each(|job| job.join().unwrap());
    }
}

/// All of them are alive at once, and each uses 200 paths.
pub fn live_threads(count: usize) {
    let (all_are_in, may_leave) = (Barrier::new(count + 1), Barrier::new(count + 1));
    let run = || {
        (0..199).for_each(|pass| drop(probe::phase_named(&format!("Pass{pass}"))));
        let _phase = probe::phase!("Waiting");
        all_are_in.wait();
        may_leave.wait();
    };
    std::thread::scope(|scope| {
        (0..count).for_each(|_| _ = scope.spawn(run));
        all_are_in.wait();
        wait_for_test();
        may_leave.wait();
    });
}

/// All of them are alive at once, and have opened a few spans.
pub fn sleeping_threads(count: usize) {
    let (all_are_in, may_leave) = (Barrier::new(count + 1), Barrier::new(count + 1));
    let run = || {
        let _function = probe::function("serve");
        (0..10).for_each(|_| drop(probe::phase!("Prepare")));
        let _phase = probe::phase!("Sleep");
        all_are_in.wait();
        may_leave.wait();
    };
    std::thread::scope(|scope| {
        for _ in 0..count {
            let thread = std::thread::Builder::new().name("a-sleeper-with-a-long-name".into());
            thread.spawn_scoped(scope, run).unwrap();
        }
        all_are_in.wait();
        wait_for_test();
        may_leave.wait();
    });
}
