//! Formats the host's text without allocating, unless it is long.

use std::fmt::{self, Write};

use arrayvec::ArrayString;
use phasetop_ledger::limits::NAME_BYTES;
use phasetop_ledger::name;

use super::local;

struct TextBuffer {
    inline: ArrayString<NAME_BYTES>,
    /// Holds all of the text once that has outgrown `inline`.
    spilled: String,
    most_bytes: usize,
}

impl TextBuffer {
    #[cold]
    fn spill(&mut self, text: &str) -> fmt::Result {
        let kept = name::head(text, self.most_bytes - self.spilled.len().max(self.inline.len()));
        local::allocating(|| {
            if self.spilled.is_empty() {
                self.spilled = self.inline.as_str().into();
            }
            if self.spilled.try_reserve(kept.len()).is_ok() {
                self.spilled.push_str(kept);
            }
        });
        if kept.len() == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

impl Write for TextBuffer {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let is_inline = self.spilled.is_empty() && self.inline.try_push_str(text).is_ok();
        if is_inline { Ok(()) } else { self.spill(text) }
    }
}

/// Shows the text to `read`. Formatting stops at `most_bytes`, which must be at least [`NAME_BYTES`].
pub fn with_formatted<T>(
    text: fmt::Arguments<'_>,
    most_bytes: usize,
    read: impl FnOnce(&str) -> T,
) -> T {
    if let Some(literal) = text.as_str() {
        return read(name::head(literal, most_bytes));
    }
    let mut buffer = TextBuffer { inline: ArrayString::new(), spilled: String::new(), most_bytes };
    // The host's own formatting code runs here, and may open spans. If it fails, what it wrote stands.
    let _ = buffer.write_fmt(text);
    if buffer.spilled.is_empty() {
        return read(&buffer.inline);
    }
    let result = read(&buffer.spilled);
    local::inside(|| drop(buffer.spilled));
    result
}
