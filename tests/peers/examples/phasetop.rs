//! Empty spans in phasetop, or functions with four phases.

use phasetop_peers::{SPANS, measure, measure_functions, wants_functions};
use phasetop_probe as probe;

fn main() {
    let _probe = probe::init();
    assert!(probe::is_enabled());
    if wants_functions() {
        return measure_functions(|name| {
            let _function = probe::function(name);
            let mut pass = probe::phase!("Parse");
            probe::next_phase!(pass, "Lower");
            probe::next_phase!(pass, "RegAlloc");
            probe::next_phase!(pass, "Emit");
        });
    }
    measure(|| (0..SPANS).for_each(|_| drop(probe::phase!("Empty"))));
}
