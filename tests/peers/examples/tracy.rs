//! Empty spans in Tracy, or functions with four phases. With `--wait-for-reader` it first does that.

use std::time::Duration;

use phasetop_peers::{SPANS, measure, measure_functions, wants_functions};
use tracy_client::{Client, span_location};

fn main() {
    let client = Client::start();
    let needs_reader = std::env::args().any(|argument| argument == "--wait-for-reader");
    while needs_reader && !Client::is_connected() {
        std::thread::sleep(Duration::from_millis(10));
    }
    if wants_functions() {
        return measure_functions(|name| {
            // A span's text is Tracy's cheapest way to give it a name at run time.
            let function = client.clone().span(span_location!("Function"), 0);
            function.emit_text(name);
            drop(client.clone().span(span_location!("Parse"), 0));
            drop(client.clone().span(span_location!("Lower"), 0));
            drop(client.clone().span(span_location!("RegAlloc"), 0));
            drop(client.clone().span(span_location!("Emit"), 0));
        });
    }
    measure(|| (0..SPANS).for_each(|_| drop(client.clone().span(span_location!("Empty"), 0))));
}
