//! Compresses a recording's frames, a tick's worth at a time.
//!
//! Each pack stands alone and a tick ends it, so a reader can resume after any tick.

use miniz_oxide::deflate::core::{CompressorOxide, TDEFLFlush, TDEFLStatus, compress};
use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;

use super::kinds;
use super::raw::{self, HEADER_BYTES, PREFIX_BYTES, split_frame};

/// The most that a pack holds. A longer frame is left as it is.
const MOST_BYTES: usize = 64 << 10;
/// Fewer bytes than this are not worth compressing.
const FEWEST_BYTES: usize = 64;

/// Takes a stream from its first byte on, in pieces of any size.
pub struct Packer {
    compressor: Box<CompressorOxide>,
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
            compressor: Box::default(),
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
        self.waiting.extend_from_slice(frames);
        let (mut out, mut rest) = (header.to_vec(), &self.waiting[..]);
        while let length @ 1.. = next_group(rest) {
            let (group, after) = rest.split_at(length);
            match if self.is_hurried { None } else { shrink(&mut self.compressor, group) } {
                Some(payload) => raw::put(&mut out, kinds::PACK, |out| out.extend(payload)),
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
fn shrink(compressor: &mut CompressorOxide, group: &[u8]) -> Option<Vec<u8>> {
    if !(FEWEST_BYTES..=MOST_BYTES).contains(&group.len()) {
        return None;
    }
    compressor.reset();
    let mut payload = vec![0; group.len() - PREFIX_BYTES];
    let (status, _, written) = compress(compressor, group, &mut payload, TDEFLFlush::Finish);
    payload.truncate(written);
    (status == TDEFLStatus::Done).then_some(payload)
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
