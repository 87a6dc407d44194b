//! Workloads whose native stacks are sampled. The first argument names one.

use std::hint::black_box;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use phasetop_ledger::message::{Hello, Origin};
use phasetop_ledger::{Message, Nanos, Pid};
use phasetop_probe as probe;
use phasetop_protocol::{frame, socket};

/// Each function has a constant of its own, so that the linker cannot merge them.
macro_rules! spinning_function {
    ($name:ident, $factor:literal) => {
        #[inline(never)]
        fn $name(time: Duration) {
            let (start, mut state) = (Instant::now(), 1_u64);
            while start.elapsed() < time {
                let mut turns = 0;
                while turns < 2000 {
                    (state, turns) = (state % 1_000_003 * $factor + 1, turns + 1);
                }
                black_box(state);
            }
        }
    };
}
spinning_function!(scan_tokens, 3);
spinning_function!(write_code, 5);

const PHASE_TIME: Duration = Duration::from_millis(3);

/// Two phases in two functions, which take turns every few milliseconds.
fn alternate() {
    {
        let (_function, _phase) = (probe::function("input.c"), probe::phase!("Lex"));
        scan_tokens(PHASE_TIME);
    }
    let (_function, _phase) = (probe::function("output.o"), probe::phase!("Emit"));
    write_code(PHASE_TIME);
}

#[allow(unsafe_code)]
fn read_clock(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid to write.
    assert_eq!(unsafe { libc::clock_gettime(clock, &mut time) }, 0);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn cpu_time() -> Duration {
    read_clock(libc::CLOCK_PROCESS_CPUTIME_ID)
}

/// Starts a thread that uses so much CPU time in the function.
fn spawn_busy(time: Duration, work: fn(Duration)) -> thread::JoinHandle<()> {
    thread::spawn(move || {
        while read_clock(libc::CLOCK_THREAD_CPUTIME_ID) < time {
            work(Duration::from_micros(200));
        }
    })
}

/// Uses 1.7 times so much CPU time in one function, and then 1.2 times so much in another.
fn two_steps(time: Duration) {
    for (work, end) in [(scan_tokens as fn(Duration), 1.7), (write_code, 2.9)] {
        while read_clock(libc::CLOCK_THREAD_CPUTIME_ID) < time.mul_f64(end) {
            work(Duration::from_micros(200));
        }
    }
}

fn spawn_sleeper(time: Duration) -> thread::JoinHandle<()> {
    let nap = move || {
        let _phase = probe::phase!("Nap");
        thread::sleep(time);
    };
    thread::Builder::new().stack_size(256 << 10).spawn(nap).unwrap()
}

/// Starts all of the threads, and then waits for them.
fn run_together(threads: impl Iterator<Item = thread::JoinHandle<()>>) {
    for thread in threads.collect::<Vec<_>>() {
        thread.join().unwrap();
    }
}

/// `time` is CPU time, so that there are as many samples on a busy machine as on an idle one.
fn repeat_for(time: Duration, work: impl Fn()) {
    let start = cpu_time();
    while cpu_time() - start < time {
        work();
    }
}

#[inline(never)]
fn wait_for_input() {
    io::stdin().read_line(&mut String::new()).unwrap();
}

/// One thread works until another, which is blocked in a phase, has read a line.
fn work_until_input() {
    let has_input = AtomicBool::new(false);
    thread::scope(|scope| {
        let work = || {
            while !has_input.load(Relaxed) {
                alternate();
            }
        };
        thread::Builder::new().name("compiler".into()).spawn_scoped(scope, work).unwrap();
        let _phase = probe::phase!("Input");
        println!("ready");
        wait_for_input();
        has_input.store(true, Relaxed);
    });
}

/// Acts as a probe of the first release does: it sends a stream, and answers no question.
fn with_silent_probe(work: impl FnOnce()) {
    let address = std::env::var_os(socket::env::VIEWER).unwrap();
    let mut viewer = socket::connect(address.as_ref()).unwrap();
    let (pid, started) = (Some(Pid(std::process::id())), Nanos::since_epoch());
    let hello = Hello { label: "old".into(), pid, started, origin: Origin::Probe };
    let mut send = |mut bytes: Vec<u8>, messages: &[Message]| {
        for message in messages {
            frame::encode(message, &mut bytes);
        }
        viewer.write_all(&bytes).unwrap();
    };
    send(frame::header(), &[Message::Hello(hello), Message::Snapshot(()), Message::Tick(Nanos(1))]);
    work();
    send(Vec::new(), &[Message::End(())]);
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let time = Duration::from_millis(arguments.get(2).map_or(0, |millis| millis.parse().unwrap()));
    let scene = &*arguments[1];
    let _probe = (scene != "silent-probe").then(probe::init);
    match scene {
        "alternate" => repeat_for(time, alternate),
        "short-threads" => repeat_for(time, || {
            thread::spawn(|| repeat_for(3 * PHASE_TIME, alternate)).join().unwrap();
        }),
        "short-processes" => {
            for _ in 0..20 {
                let mut child = std::process::Command::new(&arguments[0]);
                assert!(child.args(["alternate", &arguments[2]]).status().unwrap().success());
            }
        }
        "crowd" => {
            let halves = [scan_tokens, write_code].map(|work| std::iter::repeat_n(work, 100));
            run_together(halves.into_iter().flatten().map(|work| spawn_busy(time, work)));
        }
        "relay" => repeat_for(500 * time, || spawn_busy(time, scan_tokens).join().unwrap()),
        "two-steps" => {
            for _ in 0..40 {
                thread::spawn(move || two_steps(time)).join().unwrap();
            }
        }
        "sleepers" => run_together((0..3000).map(|_| spawn_sleeper(time))),
        "until-input" => work_until_input(),
        "silent-probe" => with_silent_probe(|| repeat_for(time, alternate)),
        _ => panic!("no such workload"),
    }
}
