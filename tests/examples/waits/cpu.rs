//! Work and sleep that the program does not declare.
#![allow(unsafe_code)]

use std::time::Duration;

use phasetop_probe as probe;

/// The calling thread's own CPU clock.
fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only writes the structure that it is given.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Uses this much CPU time, however long that takes, and gives what it used.
fn work(time: Duration) -> Duration {
    let start = cpu_time();
    while cpu_time() - start < time {
        (0..2000).for_each(|step| _ = std::hint::black_box(step));
    }
    cpu_time() - start
}

/// Works and sleeps in turn, and prints the nanoseconds of CPU time that the work took.
pub fn alternate(millis: u64) {
    let (turn, mut used) = (Duration::from_millis(millis), Duration::ZERO);
    for _ in 0..600 / millis {
        {
            let (_function, _phase) = (probe::function("worker"), probe::phase!("Work"));
            used += work(turn);
        }
        let (_function, _phase) = (probe::function("sleeper"), probe::phase!("Sleep"));
        std::thread::sleep(turn);
    }
    eprintln!("{}", used.as_nanos());
}

/// Four workers that are all runnable, on one core. Each does its work in one span, or in many passes.
#[cfg(target_os = "linux")]
pub fn crowd(has_passes: bool) {
    // SAFETY: an empty set is all zeros, and the calls only read and write the set.
    unsafe {
        let mut cores: libc::cpu_set_t = std::mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut cores);
        assert_eq!(libc::sched_setaffinity(0, size_of_val(&cores), &cores), 0);
    }
    let workers = ["a", "b", "c", "d"].map(|name| {
        crate::spawn(name, move || {
            let _phase = probe::phase!("Work");
            if !has_passes {
                work(Duration::from_millis(200));
                return;
            }
            for _ in 0..1000 {
                let _pass = probe::phase!("Pass");
                (0..20_000).for_each(|step| _ = std::hint::black_box(step));
            }
        })
    });
    workers.into_iter().for_each(|worker| worker.join().unwrap());
}
