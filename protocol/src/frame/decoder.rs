//! Turns a stream's bytes, in pieces of any size, into its frames.

use std::fmt;
use std::ops::Range;

use phasetop_ledger::Message;

use super::raw::{HEADER_BYTES, MAGIC, RawFrame, VERSION, split_frame};
use super::{kinds, pack};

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

/// One frame. Those in a pack are given one by one, and the pack itself never is.
#[derive(Debug)]
pub struct Frame<'a> {
    /// The whole frame as it came, with whatever a later version has added to it.
    pub bytes: &'a [u8],
    /// `None` if only a later version knows what it says.
    pub message: Option<Message>,
}

/// Takes a stream's bytes in pieces of any size, and gives its whole frames.
#[derive(Debug, Default)]
pub struct Decoder {
    buffer: Vec<u8>,
    /// How much of `buffer` is done with.
    used: usize,
    /// The stream's offset at `used`.
    offset: u64,
    /// The frames of the latest pack, and how much of them is done with. None follows a tick.
    unpacked: Vec<u8>,
    unpacked_used: usize,
    /// The stream's offset at that pack.
    pack_offset: u64,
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

    /// The next message that this version knows, or `None` until more bytes are fed.
    pub fn next_message(&mut self) -> Result<Option<Message>, Error> {
        while let Some(frame) = self.next_frame()? {
            if frame.message.is_some() {
                return Ok(frame.message);
            }
        }
        Ok(None)
    }

    /// The next frame, known or not, or `None` until more bytes are fed.
    pub fn next_frame(&mut self) -> Result<Option<Frame<'_>>, Error> {
        if self.offset == 0 && !self.read_header()? {
            return Ok(None);
        }
        while self.unpacked_used == self.unpacked.len() {
            let offset = self.offset;
            let corrupt = |cause| Error::Corrupt { offset, cause };
            let Some(raw) = split(&self.buffer[self.used..]).map_err(corrupt)? else {
                return Ok(None);
            };
            let range: Range<usize> = self.used..self.used + raw.length();
            if raw.kind != kinds::PACK {
                let message = decode(&raw).map_err(corrupt)?;
                self.advance(range.len());
                return Ok(Some(Frame { bytes: &self.buffer[range], message }));
            }
            self.unpacked = pack::unpack(raw.payload).map_err(corrupt)?;
            (self.unpacked_used, self.pack_offset) = (0, offset);
            self.advance(range.len());
        }
        let corrupt = |cause| Error::Corrupt { offset: self.pack_offset, cause };
        let rest = &self.unpacked[self.unpacked_used..];
        let Some(raw) = split(rest).map_err(corrupt)? else { return Ok(None) };
        let message = decode(&raw).map_err(corrupt)?;
        self.unpacked_used += raw.length();
        Ok(Some(Frame { bytes: &rest[..raw.length()], message }))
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

fn split(bytes: &[u8]) -> Result<Option<RawFrame<'_>>, String> {
    split_frame(bytes).map_err(|length| length.to_string())
}

fn decode(&RawFrame { kind, payload }: &RawFrame<'_>) -> Result<Option<Message>, String> {
    kinds::decode(kind, payload).map_err(|error| format!("kind {kind} does not decode ({error})"))
}
