//! Gauges whose extremes are over at once.

use std::time::Duration;

use phasetop_probe as probe;

pub fn spikes() {
    let depth = probe::gauge("Depth");
    for level in [10.0, 9000.0, -2.5, f64::NAN, 10.0] {
        depth.set(level);
    }
    let adders = ["a", "b"].map(|name| {
        crate::spawn(name, || {
            let open = probe::gauge("Open");
            (0..100_000).for_each(|_| open.add(1));
        })
    });
    adders.into_iter().for_each(|adder| adder.join().unwrap());
    probe::gauge("Open").add(-200_000);
    std::thread::sleep(Duration::from_millis(300));
}
