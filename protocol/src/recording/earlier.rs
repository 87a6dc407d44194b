//! Reads as much of an existing recording as it takes to add a stream to it.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use crate::frame::{Decoder, Frame, HEADER_BYTES};
use phasetop_ledger::message::Hello;
use phasetop_ledger::{Message, StreamId};

/// A hello is the first frame, or is in it, and a frame of packed frames is shorter than this.
const START_BYTES: u64 = 80 << 10;

/// The recording's first message, if that is a hello, as it is in a probe's own recording.
pub fn first_hello(file: &mut File) -> io::Result<Option<Hello>> {
    let (mut start, mut decoder) = (Vec::new(), Decoder::default());
    file.rewind()?;
    file.take(START_BYTES).read_to_end(&mut start)?;
    decoder.feed(&start);
    Ok(match decoder.next_frame_for_probe() {
        Ok(Some(Frame { message: Some(Message::Hello(hello)), .. })) => Some(hello),
        _ => None,
    })
}

/// Where the last whole frame ends, since an `exec` can stop a write half-way, and an id that no
/// stream in the file has. That is the number of frames, which only grows.
pub fn whole_frames(file: &mut File) -> io::Result<(u64, StreamId)> {
    let size = file.metadata()?.len();
    let mut end = file.seek(SeekFrom::Start(HEADER_BYTES as u64))?;
    let (mut reader, mut frames, mut length) = (BufReader::new(file), 0, [0; 4]);
    while end + 4 <= size {
        reader.read_exact(&mut length)?;
        let length = u32::from_le_bytes(length);
        if length == 0 || end + 4 + u64::from(length) > size {
            break;
        }
        reader.seek_relative(length.into())?;
        (end, frames) = (end + 4 + u64::from(length), frames + 1);
    }
    Ok((end, StreamId(frames)))
}
