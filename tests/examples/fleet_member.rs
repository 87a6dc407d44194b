//! One of several processes for Prometheus to scrape. It does as many rounds of work as its argument
//! says, and is then stuck until its input ends.

use std::time::Duration;

use phasetop_probe as probe;

fn main() {
    let _probe = probe::init();
    let rounds: u64 = std::env::args().nth(1).and_then(|count| count.parse().ok()).unwrap_or(1);
    for round in 0..rounds {
        let _function = probe::function!("file \"{round}\"\\é\n");
        let _phase = probe::phase!("Compile");
        let _again = probe::phase!("Compile");
        probe::counter("Lines of {code}").add(100 + round);
        let _held = probe::resource("Cache").acquired();
        let _input = probe::wait!("Input");
        std::thread::sleep(Duration::from_millis(10));
    }
    probe::gauge("QueueDepth").set(rounds as f64 + 0.5);
    let _phase = probe::phase!("Link");
    std::io::stdin().lines().next();
}
