//! Empty spans in puffin, whose frames go to nobody.

use phasetop_peers::{SPANS, SPANS_A_FRAME, measure};

fn main() {
    puffin::set_scopes_on(true);
    measure(|| {
        for _ in 0..SPANS / SPANS_A_FRAME {
            {
                // Without an outer scope, puffin would hand over each span on its own.
                puffin::profile_scope!("Frame");
                for _ in 0..SPANS_A_FRAME {
                    puffin::profile_scope!("Empty");
                }
            }
            puffin::GlobalProfiler::lock().new_frame();
        }
    });
}
