//! Sends a probe what the viewer asks of it.

use std::io::Write;
use std::sync::{Mutex, PoisonError};

use phasetop_ledger::Message;
use phasetop_protocol::frame;
use phasetop_protocol::socket::Stream;

/// The screen and the sampler both send requests, whose bytes must not be mixed.
static TURN: Mutex<()> = Mutex::new(());

/// Sends `bytes`, and then the message. A probe that has gone needs no request, and its reader will
/// notice.
pub fn send(mut connection: &Stream, mut bytes: Vec<u8>, message: &Message) {
    frame::encode(message, &mut bytes);
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let _ = connection.write_all(&bytes);
}
