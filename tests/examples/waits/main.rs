//! Probed programs that work, sleep, lock and deadlock. The first argument names one.
//!
//! Those that a test attaches to print `ready`, and go on when they read a line.

mod claims;
mod cpu;
mod deadlocks;
mod gauges;
mod locks;

use phasetop_probe as probe;

fn main() {
    let mut arguments = std::env::args().skip(1);
    let scenario = arguments.next().unwrap_or_default();
    let argument = arguments.next().unwrap_or_default();
    let count = || argument.parse::<usize>().expect("a count");
    let _run = probe::init();
    match &*scenario {
        "alternate" => cpu::alternate(count() as u64),
        #[cfg(target_os = "linux")]
        "crowd" => cpu::crowd(argument == "passes"),
        "declared" => locks::declared(),
        "slow-lock" => locks::slow_lock(),
        "like-std" => locks::like_std(),
        "careless-guards" => locks::careless_guards(),
        "many-locks" => locks::many_locks(count()),
        "many-names" => locks::many_names(count()),
        "reentered" => locks::reentered(),
        "event-loop" => claims::event_loop(count()),
        "outliving" => claims::outliving(),
        "suspended" => claims::suspended(),
        "timed-resources" => deadlocks::timed_resources(&argument),
        "ring" => deadlocks::ring(count()),
        "own-lock" => deadlocks::own_lock(),
        "readers" => deadlocks::readers(),
        "two-of-one-name" => deadlocks::two_of_one_name(),
        "chain" => deadlocks::chain(),
        "busy-locks" => deadlocks::busy_locks(),
        "gauges" => gauges::spikes(),
        other => panic!("no scenario is named {other}"),
    }
}

fn wait_for_test() {
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
}

/// Runs `body` as a function of this name, on a thread of the same name.
fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> std::thread::JoinHandle<()> {
    let name = name.to_owned();
    let thread = std::thread::Builder::new().name(name.clone());
    let run = move || {
        let _function = probe::function(&name);
        body();
    };
    thread.spawn(run).unwrap()
}
