//! What a forked child resets, of the state that is kept about the system.

use super::{descriptors, exits, thread};
use crate::engine::per_process::Restart;

pub fn start_afresh(restart: &Restart) {
    descriptors::start_afresh();
    exits::start_afresh(restart);
    thread::start_afresh();
}
