//! Compresses a recording's frames, a tick's worth at a time.
//!
//! Each pack stands alone and a tick ends it, so a reader can resume after any tick. A hello that
//! begins a group is left as it is, so that a probe can tell whose recording a file is from its
//! first frame.

use miniz_oxide::deflate::compress_to_vec_zlib;
use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;

use super::kinds;
use super::raw::{self, HEADER_BYTES, PREFIX_BYTES, RawFrame, split_frame};

/// The most that a pack holds. A longer frame is left as it is.
const MOST_BYTES: usize = 64 << 10;
/// Fewer bytes than this are not worth compressing.
const FEWEST_BYTES: usize = 64;
/// On zlib's scale from 1 to 9. A probe compresses with its host's CPU time, and the default of 6
/// can take twice as long to save 1%.
const LEVEL: u8 = 4;

/// Takes a stream from its first byte on, in pieces of any size.
pub struct Packer {
    /// While set, frames are left as they are, which is far quicker.
    pub is_hurried: bool,
    header_left: usize,
    keeps_header: bool,
    /// The start of a frame whose end has not come yet.
    waiting: Vec<u8>,
}

impl Default for Packer {
    fn default() -> Self {
        Self {
            is_hurried: false,
            header_left: HEADER_BYTES,
            keeps_header: true,
            waiting: Vec::new(),
        }
    }
}

impl Packer {
    /// For a stream that follows another in one file, which has its header already.
    pub fn without_header() -> Self {
        Self { keeps_header: false, ..Self::default() }
    }

    /// Takes more of the stream, and gives the bytes to write for the frames that are now whole.
    pub fn pack(&mut self, bytes: &[u8]) -> Vec<u8> {
        let (header, frames) = bytes.split_at(self.header_left.min(bytes.len()));
        self.header_left -= header.len();
        let header = if self.keeps_header { header } else { &[] };
        let joined = (!self.waiting.is_empty()).then(|| [&self.waiting, frames].concat());
        let mut rest = joined.as_deref().unwrap_or(frames);
        let mut out =
            Vec::with_capacity(header.len() + if self.is_hurried { rest.len() } else { 0 });
        out.extend_from_slice(header);
        while let length @ 1.. = next_group(rest) {
            let hello = split_frame(rest).ok().flatten().filter(|first| first.kind == kinds::HELLO);
            let (group, after) = rest.split_at(hello.as_ref().map_or(length, RawFrame::length));
            match if self.is_hurried || hello.is_some() { None } else { shrink(group) } {
                Some(payload) => {
                    raw::put(&mut out, kinds::PACK, |out| out.extend_from_slice(&payload))
                }
                None => out.extend_from_slice(group),
            }
            rest = after;
        }
        self.waiting = rest.to_vec();
        out
    }
}

/// The length of the whole frames at the start of `bytes` that go into one pack.
fn next_group(bytes: &[u8]) -> usize {
    let mut length = 0;
    while let Ok(Some(frame)) = split_frame(&bytes[length..]) {
        if length > 0 && length + frame.length() > MOST_BYTES {
            break;
        }
        length += frame.length();
        if frame.kind == kinds::TICK {
            break;
        }
    }
    length
}

/// `None` if a pack would be no smaller.
fn shrink(group: &[u8]) -> Option<Vec<u8>> {
    let is_packable = (FEWEST_BYTES..=MOST_BYTES).contains(&group.len());
    let payload = is_packable.then(|| compress_to_vec_zlib(group, LEVEL))?;
    (PREFIX_BYTES + payload.len() <= group.len()).then_some(payload)
}

/// The frames in a pack, or why it is corrupt.
pub(super) fn unpack(payload: &[u8]) -> Result<Vec<u8>, String> {
    let frames = decompress_to_vec_zlib_with_limit(payload, MOST_BYTES)
        .map_err(|error| format!("it does not unpack ({error})"))?;
    if next_group(&frames) < frames.len() {
        return Err("it packs a broken frame, or one after a tick".into());
    }
    Ok(frames)
}
