//! Reads as much of an existing recording as it takes to add a stream to it.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::time::UNIX_EPOCH;

use crate::frame::{self, HEADER_BYTES, Start};
use phasetop_ledger::{Nanos, Pid, StreamId};

/// The first frame is shorter than this, if it is a hello or a pack.
const START_BYTES: u64 = 80 << 10;

/// What is known of the process that wrote a recording.
pub struct Writer {
    pub pid: Option<Pid>,
    /// A moment at which it ran, since the Unix epoch.
    pub seen: Nanos,
}

/// `None` unless the recording may be a probe's own.
pub fn writer(file: &mut File) -> io::Result<Option<Writer>> {
    let metadata = file.metadata()?;
    let mut start = vec![0; metadata.len().min(START_BYTES) as usize];
    file.rewind()?;
    file.read_exact(&mut start)?;
    Ok(match frame::read_start(&start) {
        Start::Hello(hello) => {
            hello.pid.and(hello.started).map(|seen| Writer { pid: hello.pid, seen })
        }
        Start::Pack => {
            let written = metadata.modified()?.duration_since(UNIX_EPOCH).ok();
            written.map(|seen| Writer { pid: None, seen: seen.into() })
        }
        Start::Other => None,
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
