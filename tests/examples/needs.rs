//! Runs four tasks on one thread, and says which needed which. The chain does not hold the slowest.

use std::time::Duration;

use phasetop_probe as probe;

fn task(name: &str, milliseconds: u64, needs: &[&str]) {
    let _function = probe::function(name);
    for needed in needs {
        probe::needs(needed);
    }
    let _helper = probe::function("helper");
    std::thread::sleep(Duration::from_millis(milliseconds));
}

fn main() {
    let _probe = probe::init();
    let _main = probe::function("main");
    task("docs", 300, &[]);
    task("parse", 250, &[]);
    task("check", 250, &["parse"]);
    task("emit", 100, &["check", "parse"]);
}
