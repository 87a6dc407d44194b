//! Walks a JSON text of any size value by value, holding only a window of it.

use std::fmt;
use std::io::Read;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;

const WINDOW_BYTES: usize = 256 << 10;
/// The largest event, or value beside the events.
const VALUE_BYTES: usize = 256 << 20;

/// Both count from 1. Columns are in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    line: usize,
    column: usize,
}

impl Position {
    fn after(self, text: &[u8]) -> Self {
        match memchr::memrchr(b'\n', text) {
            None => Self { column: self.column + text.len(), ..self },
            Some(last) => Self {
                line: self.line + memchr::memchr_iter(b'\n', text).count(),
                column: text.len() - last,
            },
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}", self.line, self.column)
    }
}

/// The text ended in the middle of a value.
#[derive(Debug)]
pub struct CutOff(Position);

impl fmt::Display for CutOff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "it is cut off in the value at {}", self.0)
    }
}

impl std::error::Error for CutOff {}

/// The value that `text` starts with, and its length.
pub fn first_value<'a, T: Deserialize<'a>>(text: &'a [u8]) -> serde_json::Result<(T, usize)> {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter();
    let value = values.next().unwrap_or_else(|| serde_json::from_slice(text))?;
    Ok((value, values.byte_offset()))
}

pub struct Scanner<R> {
    text: R,
    window: Vec<u8>,
    at: usize,
    /// That of the window's first byte.
    position: Position,
}

impl<R: Read> Scanner<R> {
    /// `line_number` is that of the text's first line in its file.
    pub fn new(text: R, line_number: u64) -> Self {
        Self {
            text,
            window: Vec::new(),
            at: 0,
            position: Position { line: line_number as usize, column: 1 },
        }
    }

    pub fn position(&self) -> Position {
        self.position.after(&self.window[..self.at])
    }

    /// Says whether there was more. A value that does not fit doubles the window.
    fn refill(&mut self) -> Result<bool> {
        self.position = self.position();
        self.window.drain(..std::mem::take(&mut self.at));
        let (held, limit) = (self.window.len(), VALUE_BYTES >> 20);
        ensure!(held < VALUE_BYTES, "{}: a single value is over {limit} MiB", self.position);
        let more = held.max(WINDOW_BYTES).min(VALUE_BYTES - held);
        Ok(self.text.by_ref().take(more as u64).read_to_end(&mut self.window)? > 0)
    }

    /// The next byte that is not white space.
    pub fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            match self.window.get(self.at).copied() {
                Some(byte) if byte.is_ascii_whitespace() => self.at += 1,
                None if self.refill()? => {}
                next => return Ok(next),
            }
        }
    }

    /// Steps over `byte`, if that is next.
    pub fn eat(&mut self, byte: u8) -> Result<bool> {
        let is_next = self.peek()? == Some(byte);
        self.at += usize::from(is_next);
        Ok(is_next)
    }

    /// The error for a text that does not go on with `wanted`.
    pub fn expected(&mut self, wanted: &str) -> anyhow::Error {
        match self.peek() {
            Ok(None) => CutOff(self.position()).into(),
            Ok(Some(_)) => {
                let rest = &self.window[self.at..];
                let found = String::from_utf8_lossy(&rest[..rest.len().min(20)]);
                let found = found.lines().next().unwrap_or_default();
                anyhow!("{}: expected {wanted}, found `{found}`", self.position())
            }
            Err(error) => error,
        }
    }

    /// Steps over a value. `parse` gives its length, and is called again if it ran out of text.
    pub fn step(
        &mut self,
        mut parse: impl FnMut(&[u8]) -> serde_json::Result<usize>,
    ) -> Result<()> {
        loop {
            let rest = &self.window[self.at..];
            match parse(rest) {
                // A number may go on past the window.
                Ok(len) if len == rest.len() && rest.last().is_some_and(u8::is_ascii_digit) => {}
                Ok(len) => {
                    self.at += len;
                    return Ok(());
                }
                Err(error) if error.is_eof() || ends_within_number(rest, &error) => {}
                Err(error) => return Err(self.located(&error)),
            }
            if !self.refill()? {
                return Err(CutOff(self.position()).into());
            }
        }
    }

    pub fn value<T: for<'a> Deserialize<'a> + Default>(&mut self) -> Result<T> {
        let mut found = T::default();
        self.step(|text| {
            let len;
            (found, len) = first_value(text)?;
            Ok(len)
        })?;
        Ok(found)
    }

    /// serde counts lines and columns from the value's start.
    fn located(&self, error: &serde_json::Error) -> anyhow::Error {
        let start = self.position();
        let position = match error.line() {
            0 | 1 => Position { column: start.column + error.column().saturating_sub(1), ..start },
            line => Position { line: start.line + line - 1, column: error.column() },
        };
        let text = error.to_string();
        anyhow!("{position}: {}", text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause))
    }
}

/// Where serde skips a value, it calls `1.` or `-` at the very end invalid, and not cut off.
fn ends_within_number(text: &[u8], error: &serde_json::Error) -> bool {
    let end = Position { line: 1, column: 1 }.after(text);
    text.last().is_some_and(|last| b".-+eE".contains(last))
        && (error.line(), error.column() + 1) == (end.line, end.column)
}
