//! Forked children that ask to be probed.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use phasetop_probe as probe;

/// Runs `child` in a forked process, which ends with `_exit`, and waits for it.
fn in_child<T>(inherited: T, child: impl FnOnce(T)) {
    // SAFETY: the child uses only the probe, threads and the allocator, which allow for a fork.
    let pid = unsafe { libc::fork() };
    if pid == 0 {
        child(inherited);
        // SAFETY: it takes a plain number.
        unsafe { libc::_exit(0) };
    }
    let mut status = -1;
    // SAFETY: `status` is valid to write.
    unsafe { libc::waitpid(pid, &mut status, 0) };
    assert_eq!(status, 0);
}

/// Its phase has an id from the parent.
fn job(jobs: probe::Counter) {
    let _function = probe::function("job");
    let _phase = probe::phase!("Job");
    jobs.add(1);
}

/// Does one job itself. Each child does 1,001, and has a child that does one. Meanwhile a thread
/// keeps the hub's lock busy.
pub fn probed_children(children: usize) {
    let (jobs, is_over) = (probe::counter("Jobs"), AtomicBool::new(false));
    job(jobs);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                probe::counter("Loads");
            }
        });
        for _ in 0..children {
            in_child((probe::function("fork"), probe::phase!("Fork")), |open_at_fork| {
                let _run = probe::builder().label("child").init_in_child();
                drop(probe::init_in_child());
                drop(open_at_fork);
                (0..1000).for_each(|_| job(jobs));
                std::thread::spawn(move || job(jobs)).join().unwrap();
                in_child((), |()| {
                    let _run = probe::init_in_child();
                    job(jobs);
                });
            });
        }
        is_over.store(true, Relaxed);
    });
}

/// Two children open spans unseen. A third opens none, and so leaves nothing out.
pub fn unseen_children() {
    in_child((), |()| drop(probe::phase!("Unseen")));
    in_child((), |()| drop(probe::function!("unseen_{}", 2)));
    in_child(probe::phase!("Fork"), drop);
}
