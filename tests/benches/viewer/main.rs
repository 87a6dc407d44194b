//! How fast the real viewer is, and how much memory it takes.
//!
//! Arguments pick among `matrix`, `demo`, `keys`, `seek`, `timeline` and `day`. The matrix needs
//! `python3`, and leaves its sources in `target/tmp/viewer`, where they can be profiled.

mod logs;
mod matrix;
#[path = "../meter/mod.rs"]
mod meter;
mod recording;
mod screen;
mod traces;

use phasetop_tests::Sandbox;

fn main() {
    for (name, measure) in [
        ("matrix", matrix::measure as fn(&Sandbox)),
        ("demo", screen::demo),
        ("keys", screen::keys),
        ("seek", screen::seek),
        ("timeline", screen::timeline),
        ("day", screen::day),
    ] {
        if meter::child::is_chosen(name) {
            measure(&Sandbox::default());
        }
    }
}
