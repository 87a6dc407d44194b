//! A compiler that lives for one file, as a build tool starts them by the thousand.

use phasetop_probe as probe;

fn main() {
    let _probe = probe::init();
    let file = std::env::args().nth(1).unwrap_or_default();
    for name in [&file, "prelude.h"] {
        let _function = probe::function(name);
        let _phase = probe::phase!("Parse");
        probe::counter("Lines").add(5);
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}
