//! Turns a stream's bytes into events.

use std::io::{self, ErrorKind, Read};

use anyhow::Result;
use phasetop_analysis::event::{Event, Sender};
use phasetop_protocol::frame::Decoder;
use phasetop_protocol::{Message, StreamId};

/// In one event. A few packed bytes can stand for very many.
const MOST_MESSAGES: usize = 4096;

/// What the end of the bytes means for the streams in them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Close,
    /// They are still being written.
    LeaveOpen,
}

/// Reads to the end, and sends what it reads as `stream`, or as the streams that it names itself.
/// `inspect` sees each message first. Gives how many bytes were left over that made no whole frame.
pub fn forward_until(
    mut reader: impl Read,
    mut stream: StreamId,
    ending: Ending,
    sender: &Sender,
    mut inspect: impl FnMut(&mut Message),
) -> Result<usize> {
    let (mut decoder, mut bytes) = (Decoder::default(), vec![0; 64 << 10]);
    let mut streams = std::collections::BTreeSet::from([stream]);
    let outcome = loop {
        match read_some(&mut reader, &mut bytes) {
            Ok(0) => break Ok(decoder.pending()),
            Ok(len) => decoder.feed(&bytes[..len]),
            Err(error) => break Err(error.into()),
        }
        let mut messages = Vec::new();
        let send = |stream, messages: Vec<Message>| {
            messages.is_empty() || sender.send(Event::Messages(stream, messages))
        };
        let fault = loop {
            match decoder.next_message() {
                Ok(Some(Message::Stream(next))) => {
                    send(std::mem::replace(&mut stream, next), std::mem::take(&mut messages));
                    streams.insert(next);
                }
                Ok(Some(mut message)) => {
                    inspect(&mut message);
                    messages.push(message);
                    if messages.len() >= MOST_MESSAGES {
                        send(stream, std::mem::take(&mut messages));
                    }
                }
                Ok(None) => break None,
                Err(fault) => break Some(fault),
            }
        };
        match (send(stream, messages), fault) {
            (_, Some(fault)) => break Err(fault.into()),
            (false, None) => break Ok(0),
            (true, None) => {}
        }
    };
    if ending == Ending::Close {
        streams.into_iter().for_each(|stream| _ = sender.send(Event::Closed(stream)));
    }
    outcome
}

/// A peer that dies with our request unread resets the connection, which is an end like any other.
pub fn read_some(reader: &mut impl Read, bytes: &mut [u8]) -> io::Result<usize> {
    loop {
        match reader.read(bytes) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) if error.kind() == ErrorKind::ConnectionReset => return Ok(0),
            outcome => return outcome,
        }
    }
}
