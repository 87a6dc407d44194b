//! Empty spans in phasetop.

use phasetop_peers::{SPANS, measure};

fn main() {
    let _probe = phasetop_probe::init();
    assert!(phasetop_probe::is_enabled());
    measure(|| (0..SPANS).for_each(|_| drop(phasetop_probe::phase!("Empty"))));
}
