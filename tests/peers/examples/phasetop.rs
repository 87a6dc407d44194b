//! Plays a script through one of phasetop's Rust interfaces. With no arguments it times empty spans.

use phasetop_peers::script::{self, Interface, Player, block_on};
use phasetop_peers::{SPANS, guarded, measure, sites};
use phasetop_probe::{self as probe, FutureExt};
use tracing_subscriber::layer::SubscriberExt;

macro_rules! literal {
    ($name:expr) => {
        phasetop_peers::guarded!(phasetop_probe::phase!($name));
    };
}

macro_rules! named {
    ($name:expr) => {
        phasetop_peers::guarded!(phasetop_probe::phase_named(std::hint::black_box($name)));
    };
}

macro_rules! timed {
    ($name:expr) => {
        #[phasetop_probe::timed(phase)]
        pub fn run(player: &mut phasetop_peers::script::Player<'_>) {
            player.play();
        }
    };
}

macro_rules! future {
    ($name:expr) => {
        pub fn run(player: &mut phasetop_peers::script::Player<'_>) {
            use phasetop_probe::FutureExt;
            phasetop_peers::script::block_on(player.later().in_phase($name));
        }
    };
}

fn function(player: &mut Player<'_>, name: &str) {
    let _function = probe::function(name);
    player.play();
}

#[probe::timed]
fn timed_function(player: &mut Player<'_>, _name: &str) {
    player.play();
}

fn future_function(player: &mut Player<'_>, name: &str) {
    block_on(async { player.play() }.in_function(name));
}

fn main() {
    let _probe = probe::init();
    assert!(probe::is_enabled());
    let Some(wanted) = script::wanted_interface() else {
        return measure(|| (0..SPANS).for_each(|_| drop(probe::phase!("Empty"))));
    };
    guarded!(probe::wait!("Input"));
    let (spills, mutex) = (probe::counter("Spills"), probe::sync::Mutex::new("Symbols", ()));
    let base = Interface {
        phases: sites!(literal),
        function,
        wait: run,
        count: &|| spills.add(3),
        size: probe::size,
        lock: &|| drop(mutex.lock()),
    };
    script::measure(&match &*wanted {
        "macros" => base,
        "timed" => Interface { phases: sites!(timed), function: timed_function, ..base },
        "names" => Interface { phases: sites!(named), ..base },
        "async" => Interface { phases: sites!(future), function: future_function, ..base },
        "tracing" => {
            let subscriber = tracing_subscriber::registry().with(probe::TracingLayer::new());
            tracing::subscriber::set_global_default(subscriber).unwrap();
            script::through_tracing(base)
        }
        other => panic!("no interface is named {other}"),
    });
}
