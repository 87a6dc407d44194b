//! Turns a file's bytes into UTF-8 text, whose next line can be looked at before it is read.

use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};

use anyhow::{Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// Of a longer line only this much is looked at: a whole trace is often one line.
const PEEK_BYTES: u64 = 4096;

/// UTF-8 text. It never waits for more than one line, so a pipe is shown as it is written.
pub struct Input<'a> {
    text: BufReader<Box<dyn Read + 'a>>,
    /// The line that has been looked at, and is still to be read.
    peeked: Cursor<Vec<u8>>,
    lines_skipped: u64,
}

impl<'a> Input<'a> {
    /// Decompresses gzip, and decodes the text as its byte-order mark says.
    pub fn of(mut bytes: impl Read + 'a) -> Result<Self> {
        let mut magic = Vec::new();
        bytes.by_ref().take(2).read_to_end(&mut magic)?;
        let is_gzip = magic == GZIP_MAGIC;
        let bytes = Cursor::new(magic).chain(bytes);
        let bytes: Box<dyn Read + 'a> =
            if is_gzip { Box::new(UpToCut(MultiGzDecoder::new(bytes))) } else { Box::new(bytes) };
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(Some(encoding_rs::UTF_8)).bom_override(true);
        let text: Box<dyn Read + 'a> = Box::new(decoder.build(bytes));
        let mut input =
            Self { text: BufReader::new(text), peeked: Cursor::default(), lines_skipped: 0 };
        ensure!(
            !input.peek_line()?.is_some_and(|line| line.contains('\0')),
            "it is binary data, and neither a phasetop recording nor a gzipped trace; \
             to start a program, put `--` before it"
        );
        Ok(input)
    }

    /// The start of the next line, without its ending. `None` at the end of the text.
    pub fn peek_line(&mut self) -> io::Result<Option<String>> {
        let line = self.peeked.get_mut();
        if line.is_empty() && self.text.by_ref().take(PEEK_BYTES).read_until(b'\n', line)? == 0 {
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(line).trim_end_matches(['\r', '\n']).into()))
    }

    /// Passes over what [`Self::peek_line`] gave.
    pub fn skip_line(&mut self) {
        let line = self.peeked.get_mut();
        self.lines_skipped += u64::from(line.ends_with(b"\n"));
        line.clear();
    }

    /// The number of the line at which reading starts, counted from 1.
    pub fn line_number(&self) -> u64 {
        self.lines_skipped + 1
    }

    /// All the text that has not been skipped.
    pub fn into_text(self) -> impl BufRead + 'a {
        self.peeked.chain(self.text)
    }
}

/// Ends the text of a compressed file that was cut off at the cut, instead of failing there.
struct UpToCut<R>(R);

impl<R: Read> Read for UpToCut<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        match self.0.read(bytes) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(0),
            outcome => outcome,
        }
    }
}
