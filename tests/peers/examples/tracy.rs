//! Empty spans in Tracy. With an argument, it first waits for a reader.

use std::time::Duration;

use phasetop_peers::{SPANS, measure};
use tracy_client::{Client, span_location};

fn main() {
    let client = Client::start();
    while std::env::args().len() > 1 && !Client::is_connected() {
        std::thread::sleep(Duration::from_millis(10));
    }
    measure(|| (0..SPANS).for_each(|_| drop(client.clone().span(span_location!("Empty"), 0))));
}
