//! A compiler whose passes grow as known powers of a function's size.
//!
//! `growth SEED [WAY]`. By default each function goes through all passes. The other ways:
//!
//! - `passes`: each run of a function is one pass, as in LLVM;
//! - `tracing`: the same work as `tracing` spans;
//! - `futures`: each function is a future, which is polled on another thread after each pass;
//! - `recursion`: each function calls itself, with half of its size, between its passes;
//! - `steeper`: `Parse` is quadratic;
//! - `bare`: there are no phases, and a function's time is quadratic;
//! - `exponential`: no power fits `Parse`, and `Emit` takes a constant time;
//! - `flood`: 40,000 tiny functions come first, and it waits for a line of input at the end.

use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use phasetop_probe::{self as probe, FutureExt};
use tracing_subscriber::layer::SubscriberExt;

const FUNCTIONS: usize = 120;
const LARGEST: f64 = 1000.0;
/// A debug build takes far longer for a step.
const STEPS_AT_LARGEST: f64 = if cfg!(debug_assertions) { 3e5 } else { 3e6 };
const PASSES: [(&str, f64); 4] = [("Parse", 1.0), ("Sort", 1.5), ("Spill", 2.0), ("Closure", 3.0)];
/// It has the size 60, and takes as long in `Sort` as if it had the size 20,000.
const ODD_ONE: &str = "odd_one";

fn steps(count: f64) {
    let mut state = 1_u64;
    for _ in 0..count as u64 {
        state = black_box(state.wrapping_mul(6_364_136_223_846_793_005) ^ (state >> 7));
    }
}

/// Every pass has a fixed cost too.
fn work(function: &str, size: usize, (pass, exponent): (&str, f64)) {
    let size = if (function, pass) == (ODD_ONE, "Sort") { 20_000 } else { size };
    steps(STEPS_AT_LARGEST * (0.003 + (size as f64 / LARGEST).powf(exponent)));
}

fn run_pass(function: &str, size: usize, pass: (&str, f64)) {
    let _phase = probe::phase_named(pass.0);
    work(function, size, pass);
}

/// The size comes last, after any number of the probe's ticks.
fn compile(name: &str, size: usize, recurses: bool) {
    let _function = probe::function(name);
    for pass in PASSES {
        run_pass(name, size, pass);
        if recurses && pass.0 == "Parse" && size >= 40 && name != ODD_ONE {
            compile(name, size / 2, true);
        }
    }
    // This phase runs many times in a function, and in only some functions.
    for _ in 0..if size.is_multiple_of(2) { size / 10 } else { 0 } {
        let _phase = probe::phase!("Block");
        steps(STEPS_AT_LARGEST / 100.0 * size as f64 / LARGEST);
    }
    probe::size(size);
}

fn compile_as_future(name: &str, size: usize) {
    let mut passes = PASSES.into_iter();
    let future = std::future::poll_fn(|_| {
        let Some(pass) = passes.next() else { return Poll::Ready(()) };
        if pass.0 == "Sort" {
            probe::size(size);
        }
        run_pass(name, size, pass);
        Poll::Pending
    });
    let mut future = pin!(future.in_function(name));
    let mut poll = || future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending();
    // A thread measures runs from its first size on.
    let give_a_size = || drop((probe::function("start"), probe::size(0)));
    give_a_size();
    while poll() {
        std::thread::scope(|scope| drop(scope.spawn(|| (give_a_size(), poll()))));
        if !poll() {
            break;
        }
    }
}

fn main() {
    let _probe = probe::init();
    let mut arguments = std::env::args().skip(1);
    let mut random = fastrand::Rng::with_seed(arguments.next().unwrap().parse().unwrap());
    let way = arguments.next().unwrap_or_default();
    let size =
        |number| (format!("f{number}"), (20.0 * (LARGEST / 20.0).powf(random.f64())) as usize);
    let mut functions: Vec<(String, usize)> = (1..FUNCTIONS).map(size).collect();
    functions.insert(FUNCTIONS / 2, (ODD_ONE.into(), 60));
    let subscriber = tracing_subscriber::registry().with(probe::TracingLayer::new());
    let _subscriber = tracing::subscriber::set_default(subscriber);
    for number in 0..if way == "flood" { 40_000 } else { 0 } {
        let _function = probe::function!("tiny{number}");
        probe::size(1 + number % 3);
        let _phase = probe::phase!("Block");
    }
    for (name, size) in functions {
        match &*way {
            "passes" => {
                for pass in PASSES {
                    let _function = probe::function(&name);
                    probe::size(size);
                    run_pass(&name, size, pass);
                }
            }
            "tracing" => {
                let _function = tracing::info_span!("Compile", function = name, size).entered();
                for pass in PASSES {
                    run_pass(&name, size, pass);
                }
            }
            "steeper" => {
                let _function = probe::function(&name);
                probe::size(size);
                run_pass(&name, size, ("Parse", 2.0));
            }
            "bare" => {
                let _function = probe::function(&name);
                probe::size(size);
                work(&name, size, ("", 2.0));
            }
            "exponential" => {
                let _function = probe::function(&name);
                probe::size(size);
                run_pass(&name, size, ("Emit", 0.0));
                let _phase = probe::phase!("Parse");
                steps(STEPS_AT_LARGEST * (12.0 * size as f64 / LARGEST - 9.0).exp());
            }
            "futures" => compile_as_future(&name, size),
            _ => compile(&name, size, way == "recursion"),
        }
    }
    if way == "flood" {
        println!("ready");
        std::io::stdin().read_line(&mut String::new()).unwrap();
    }
}
