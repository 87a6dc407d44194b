//! Turns a file's bytes into text, tells its format, and reports how far the reading is.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};
use std::path::Path;

use anyhow::{Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::decoration::{self, Undecorated};
use crate::event::{Event, Sender};

/// The part of a load that is reading. The rest is adding up.
pub const READING_SHARE: f64 = 0.7;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const HEAD_BYTES: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Lines,
}

pub struct Input<'a> {
    pub format: Format,
    /// UTF-8.
    pub text: Box<dyn Read + 'a>,
}

impl<'a> Input<'a> {
    /// Waits for no more than the first line that is not blank.
    pub fn of(mut bytes: impl Read + 'a) -> Result<Self> {
        let mut magic = Vec::new();
        bytes.by_ref().take(2).read_to_end(&mut magic)?;
        let is_gzip = magic == GZIP_MAGIC;
        let bytes = Cursor::new(magic).chain(bytes);
        let bytes: Box<dyn Read + 'a> =
            if is_gzip { Box::new(UpToCut(MultiGzDecoder::new(bytes))) } else { Box::new(bytes) };
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(Some(encoding_rs::UTF_8)).bom_override(true);
        let mut text = BufReader::new(decoder.build(bytes));

        let mut head = Vec::new();
        let mut start = text.by_ref().take(HEAD_BYTES);
        while start.read_until(b'\n', &mut head)? > 0 && head.trim_ascii().is_empty() {}
        ensure!(!head.is_empty(), "it is empty");
        ensure!(
            !head.contains(&0),
            "it is binary data, and neither a phasetop recording nor a gzipped trace; \
             to start a program, put `--` before it"
        );
        let line = String::from_utf8_lossy(head.trim_ascii()).into_owned();
        let text = Cursor::new(head).chain(text);
        Ok(if opens_json(&line) {
            Self { format: Format::Json, text: Box::new(text) }
        } else if opens_json(decoration::without_timestamp(&decoration::without_colours(&line))) {
            Self { format: Format::Json, text: Box::new(Undecorated::new(text)) }
        } else {
            Self { format: Format::Lines, text: Box::new(text) }
        })
    }
}

/// A log may start with a bracket too: `[12:00:01]`, or a message of cargo or rustc in JSON.
fn opens_json(line: &str) -> bool {
    let line = line.trim_start();
    match (line.strip_prefix('['), line.strip_prefix('{')) {
        (Some(rest), _) => matches!(rest.trim_start().chars().next(), None | Some('{' | ']')),
        (_, Some(rest)) => {
            !rest.starts_with("\"reason\"") && !rest.starts_with("\"$message_type\"")
        }
        _ => false,
    }
}

/// A compressed file that was cut off ends where its text does.
struct UpToCut<R>(R);

impl<R: Read> Read for UpToCut<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        match self.0.read(bytes) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(0),
            outcome => outcome,
        }
    }
}

/// Counts the bytes read from the files of one load.
pub struct Meter<'a> {
    whole: u64,
    read: Cell<u64>,
    sender: &'a Sender,
}

impl<'a> Meter<'a> {
    /// Progress is told each time that so many more bytes are read.
    const STEP: u64 = 1 << 20;

    pub fn new(whole: u64, sender: &'a Sender) -> Self {
        Self { whole, read: Cell::new(0), sender }
    }

    pub fn open(&self, path: &Path) -> io::Result<impl Read + use<'_>> {
        Ok(BufReader::with_capacity(64 << 10, Metered(File::open(path)?, self)))
    }
}

struct Metered<'a>(File, &'a Meter<'a>);

impl Read for Metered<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let (len, meter) = (self.0.read(bytes)?, self.1);
        let before = meter.read.replace(meter.read.get() + len as u64);
        if before / Meter::STEP != meter.read.get() / Meter::STEP {
            let share = (meter.read.get() as f64 / meter.whole as f64).min(1.0);
            if !meter.sender.send(Event::Progress(share * READING_SHARE)) {
                return Err(ErrorKind::BrokenPipe.into());
            }
        }
        Ok(len)
    }
}
