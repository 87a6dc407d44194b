//! Messages to bytes and back. The only module that knows bincode.

mod pack;

use std::collections::VecDeque;
use std::fmt;

use bincode::config::Config;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::message::{Message, with_kinds};
use crate::totals::{FunctionChange, FunctionTotal};
pub use pack::Packer;

/// The first bytes of every stream. As in PNG's, the odd ones show up a transfer in text mode.
pub const MAGIC: [u8; 12] = *b"\x89PHASETOP\r\n\x1a";
/// Goes up only when an older reader could not make sense of the stream.
pub const VERSION: u32 = 1;
pub const HEADER_BYTES: usize = MAGIC.len() + 4;
/// The most that a frame's length may be.
pub const MAX_FRAME_BYTES: usize = 4 << 20;

const FUNCTION_KIND: u8 = 11;
const TICK_KIND: u8 = 15;
const FUNCTION_TOTAL_KIND: u8 = 21;

/// bincode counts a number at its size in memory, which is up to 8 times that on the wire.
fn config() -> impl Config {
    bincode::config::standard().with_limit::<{ 8 * MAX_FRAME_BYTES }>()
}

/// Why bytes are not a stream that this version reads.
#[derive(Debug, PartialEq, Eq)]
pub enum Error {
    Foreign,
    Newer { version: u32 },
    Corrupt { offset: u64, cause: String },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Foreign => write!(f, "not a phasetop stream: its first bytes are wrong"),
            Self::Newer { version } => write!(
                f,
                "it has format version {version}, and this phasetop reads up to version \
                 {VERSION}: upgrade phasetop"
            ),
            Self::Corrupt { offset, cause } => write!(f, "corrupt frame at byte {offset}: {cause}"),
        }
    }
}

impl std::error::Error for Error {}

/// What every stream begins with.
pub fn header() -> Vec<u8> {
    [&MAGIC[..], &VERSION.to_le_bytes()].concat()
}

fn put(out: &mut Vec<u8>, kind: u8, payload: &impl Serialize) {
    let start = out.len();
    out.extend_from_slice(&[0, 0, 0, 0, kind]);
    match bincode::serde::encode_into_std_write(payload, out, config()) {
        Ok(bytes) => out[start..start + 4].copy_from_slice(&(bytes as u32 + 1).to_le_bytes()),
        // Writing these types to a vector cannot fail, but a probe may not panic to say so.
        Err(_) => out.truncate(start),
    }
}

/// Bytes after the payload are left for later versions.
fn get<T: DeserializeOwned>(payload: &[u8]) -> Result<T, bincode::error::DecodeError> {
    bincode::serde::decode_from_slice(payload, config()).map(|(value, _)| value)
}

macro_rules! define_codec {
    ($($(#[$doc:meta])* $kind:literal $name:ident($payload:ty),)*) => {
        /// Appends a message's frame.
        pub fn encode(message: &Message, out: &mut Vec<u8>) {
            match message {
                $(Message::$name(payload) => put(out, $kind, payload),)*
            }
        }

        /// `None` for a kind from a later version.
        fn decode(kind: u8, payload: &[u8]) -> Result<Option<Message>, bincode::error::DecodeError> {
            Ok(match kind {
                $($kind => Some(Message::$name(get(payload)?)),)*
                _ => None,
            })
        }
    };
}
with_kinds!(define_codec);

/// Appends the frame of a [`Message::Function`] without having to own the change.
pub fn encode_function(change: &FunctionChange, out: &mut Vec<u8>) {
    put(out, FUNCTION_KIND, change);
}

/// Appends the frame of a [`Message::FunctionTotal`] without having to own the sums.
pub fn encode_function_total(total: &FunctionTotal, exact: bool, out: &mut Vec<u8>) {
    put(out, FUNCTION_TOTAL_KIND, &(total, exact));
}

struct Frame<'a> {
    kind: u8,
    payload: &'a [u8],
}

impl Frame<'_> {
    /// With the bytes of its length and its kind.
    fn length(&self) -> usize {
        5 + self.payload.len()
    }

    /// Adds its messages to `messages`, or says why it is corrupt.
    fn decode(&self, messages: &mut VecDeque<Message>) -> Result<(), String> {
        let one = |Frame { kind, payload }: &Frame<'_>| {
            decode(*kind, payload).map_err(|error| format!("kind {kind} does not decode ({error})"))
        };
        if self.kind != pack::KIND {
            return one(self).map(|message| messages.extend(message));
        }
        let mut rest = &pack::unpack(self.payload)?[..];
        while let Some(frame) = split_frame(rest)? {
            messages.extend(one(&frame)?);
            rest = &rest[frame.length()..];
        }
        Ok(())
    }
}

/// The first frame if it is whole, or why it is corrupt.
fn split_frame(bytes: &[u8]) -> Result<Option<Frame<'_>>, String> {
    let Some((length, rest)) = bytes.split_first_chunk() else { return Ok(None) };
    let length = u32::from_le_bytes(*length) as usize;
    if !(1..=MAX_FRAME_BYTES).contains(&length) {
        return Err(format!(
            "its length is {length} bytes, and must be from 1 to {MAX_FRAME_BYTES}"
        ));
    }
    let frame = rest.get(..length).and_then(<[u8]>::split_first);
    Ok(frame.map(|(&kind, payload)| Frame { kind, payload }))
}

/// Takes a stream's bytes in pieces of any size, and gives its whole frames.
#[derive(Debug, Default)]
pub struct Decoder {
    buffer: Vec<u8>,
    /// How much of `buffer` is done with.
    used: usize,
    /// The stream's offset at `used`.
    offset: u64,
    /// Decoded, and not yet given. There are none after a tick.
    messages: VecDeque<Message>,
}

impl Decoder {
    /// A decoder that starts at a frame's first byte, `offset` bytes into a stream.
    pub fn resuming_at(offset: u64) -> Self {
        Self { offset, ..Self::default() }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.buffer.drain(..std::mem::take(&mut self.used));
        self.buffer.extend_from_slice(bytes);
    }

    /// How many bytes of the stream have been decoded.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// How many bytes have been fed but not decoded.
    pub fn pending(&self) -> usize {
        self.buffer.len() - self.used
    }

    /// The next message, or `None` until more bytes are fed.
    pub fn next_message(&mut self) -> Result<Option<Message>, Error> {
        if self.offset == 0 && !self.read_header()? {
            return Ok(None);
        }
        while self.messages.is_empty() {
            let corrupt = |cause| Error::Corrupt { offset: self.offset, cause };
            let Some(frame) = split_frame(&self.buffer[self.used..]).map_err(corrupt)? else {
                return Ok(None);
            };
            let decoded = frame.decode(&mut self.messages);
            decoded.inspect_err(|_| self.messages.clear()).map_err(corrupt)?;
            self.advance(frame.length());
        }
        Ok(self.messages.pop_front())
    }

    fn read_header(&mut self) -> Result<bool, Error> {
        if self.buffer.iter().zip(MAGIC).any(|(&found, wanted)| found != wanted) {
            return Err(Error::Foreign);
        }
        let version = self.buffer.get(MAGIC.len()..).and_then(<[u8]>::first_chunk);
        match version.copied().map(u32::from_le_bytes) {
            None => Ok(false),
            Some(0) => Err(Error::Foreign),
            Some(version) if version > VERSION => Err(Error::Newer { version }),
            Some(_) => {
                self.advance(HEADER_BYTES);
                Ok(true)
            }
        }
    }

    fn advance(&mut self, bytes: usize) {
        self.used += bytes;
        self.offset += bytes as u64;
    }
}
