//! Empty spans in measureme, which writes them to a file in the working directory.

use measureme::{EventId, Profiler};
use phasetop_peers::{SPANS, measure};

fn main() {
    let profiler = Profiler::new("./spans").unwrap();
    let kind = profiler.alloc_string("Phase");
    let id = EventId::from_label(profiler.alloc_string("Empty"));
    measure(|| (0..SPANS).for_each(|_| drop(profiler.start_recording_interval_event(kind, id, 0))));
}
