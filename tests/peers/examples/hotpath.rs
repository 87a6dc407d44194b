//! Empty spans in hotpath.

use phasetop_peers::{SPANS, measure};

#[hotpath::measure]
fn empty() {}

fn main() {
    assert!(std::env::var_os("HOTPATH_METRICS_SERVER_OFF").is_some(), "it would open a port");
    let _guard = hotpath::HotpathGuardBuilder::new("main").build();
    measure(|| (0..SPANS).for_each(|_| empty()));
}
