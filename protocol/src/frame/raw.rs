//! The header of a stream, and the length and kind of each frame.

use std::fmt;

/// The first bytes of every stream. As in PNG's signature, the bytes that are not letters reveal a
/// file that was damaged by a transfer in text mode.
pub const MAGIC: [u8; 12] = *b"\x89PHASETOP\r\n\x1a";
/// Goes up only when an older reader could not make sense of the stream.
pub const VERSION: u32 = 1;
pub const HEADER_BYTES: usize = MAGIC.len() + 4;
/// The most that a frame's length may be.
pub const MAX_FRAME_BYTES: usize = 4 << 20;
/// The bytes of a frame's length and kind, which come before its payload.
pub const PREFIX_BYTES: usize = 5;

/// What every stream begins with: [`MAGIC`], and then [`VERSION`].
pub const HEADER: [u8; HEADER_BYTES] = *b"\x89PHASETOP\r\n\x1a\x01\0\0\0";

pub fn header() -> Vec<u8> {
    HEADER.to_vec()
}

/// Appends a frame, whose payload `write` appends.
#[inline]
pub fn put(out: &mut Vec<u8>, kind: u8, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.extend_from_slice(&[0, 0, 0, 0, kind]);
    write(out);
    let length = (out.len() - start - 4) as u32;
    out[start..start + 4].copy_from_slice(&length.to_le_bytes());
}

pub struct RawFrame<'a> {
    pub kind: u8,
    pub payload: &'a [u8],
}

impl RawFrame<'_> {
    /// With the bytes of its length and its kind.
    pub fn length(&self) -> usize {
        PREFIX_BYTES + self.payload.len()
    }
}

/// A length that no frame may have.
pub struct BadLength(usize);

impl fmt::Display for BadLength {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "its length is {} bytes, and must be from 1 to {MAX_FRAME_BYTES}", self.0)
    }
}

/// The first frame, if it is whole.
pub fn split_frame(bytes: &[u8]) -> Result<Option<RawFrame<'_>>, BadLength> {
    let Some((length, rest)) = bytes.split_first_chunk() else { return Ok(None) };
    let length = u32::from_le_bytes(*length) as usize;
    if !(1..=MAX_FRAME_BYTES).contains(&length) {
        return Err(BadLength(length));
    }
    let frame = rest.get(..length).and_then(<[u8]>::split_first);
    Ok(frame.map(|(&kind, payload)| RawFrame { kind, payload }))
}

#[test]
fn the_header_is_the_magic_and_the_version() {
    assert_eq!(header(), [&MAGIC[..], &VERSION.to_le_bytes()].concat());
}
