//! Steps through the values in a piece of JSON text.

use super::value::{JsonText, JsonValue};

/// A value that nests deeper than this counts as broken, which bounds the recursion.
const MOST_DEPTH: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonFault {
    /// The text ends within the value.
    Incomplete,
    /// No further text could make it a value.
    Broken,
}

pub struct JsonCursor<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
}

impl<'a> JsonCursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, depth: 0 }
    }

    /// How many bytes have been read.
    pub fn offset(&self) -> usize {
        self.at
    }

    /// Steps over white space, and returns the byte after it.
    #[inline]
    pub fn peek(&mut self) -> Result<u8, JsonFault> {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(&byte) if byte > b' ' => return Ok(byte),
                Some(_) => self.at += 1,
                None => return Err(JsonFault::Incomplete),
            }
        }
    }

    /// Steps over `byte` if it is next, and says whether it was.
    #[inline]
    fn eat(&mut self, byte: u8) -> Result<bool, JsonFault> {
        let is_next = self.peek()? == byte;
        self.at += usize::from(is_next);
        Ok(is_next)
    }

    #[inline]
    fn expect(&mut self, byte: u8) -> Result<(), JsonFault> {
        if self.eat(byte)? { Ok(()) } else { Err(JsonFault::Broken) }
    }

    /// Reads a key and its colon.
    #[inline(always)]
    pub fn key(&mut self) -> Result<JsonText<'a>, JsonFault> {
        // Most keys are a few letters. The processor predicts these branches and reads on, where it
        // would have to wait for the result of a search.
        let is_plain = |key: &[u8]| key.iter().all(u8::is_ascii_lowercase);
        let short = match self.text.as_bytes()[self.at..].first_chunk::<7>() {
            Some([b'"', key @ .., b'"', b':', _, _]) if is_plain(key) => Some(key.len()),
            Some([b'"', key @ .., b'"', b':', _]) if is_plain(key) => Some(key.len()),
            Some([b'"', key @ .., b'"', b':']) if is_plain(key) => Some(key.len()),
            _ => None,
        };
        if let Some(len) = short {
            let raw = &self.text[self.at + 1..][..len];
            self.at += len + r#""":"#.len();
            return Ok(JsonText { raw, has_escapes: false });
        }
        let key = self.string()?;
        self.expect(b':')?;
        Ok(key)
    }

    /// Reads an object. `read_value` is given each key, and must read that key's value.
    #[inline]
    pub fn object(
        &mut self,
        mut read_value: impl FnMut(JsonText<'a>, &mut Self) -> Result<(), JsonFault>,
    ) -> Result<(), JsonFault> {
        self.expect(b'{')?;
        self.items(b'}', |cursor| read_value(cursor.key()?, cursor))
    }

    /// Reads items up to `closer`. A comma after the last one is allowed.
    #[inline]
    fn items(
        &mut self,
        closer: u8,
        mut read_item: impl FnMut(&mut Self) -> Result<(), JsonFault>,
    ) -> Result<(), JsonFault> {
        while !self.eat(closer)? {
            read_item(self)?;
            if !self.eat(b',')? {
                return self.expect(closer);
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn value(&mut self) -> Result<JsonValue<'a>, JsonFault> {
        match self.peek()? {
            b'"' => self.string().map(JsonValue::Text),
            b'{' | b'[' => self.nested(),
            _ => self.literal(),
        }
    }

    #[inline(never)]
    fn nested(&mut self) -> Result<JsonValue<'a>, JsonFault> {
        let start = self.at;
        self.depth += 1;
        if self.depth > MOST_DEPTH {
            return Err(JsonFault::Broken);
        } else if self.eat(b'[')? {
            self.items(b']', |cursor| cursor.value().map(drop))?;
        } else {
            self.object(|_, cursor| cursor.value().map(drop))?;
        }
        self.depth -= 1;
        Ok(JsonValue::Nested(&self.text[start..self.at]))
    }

    /// Any bare word is taken, since each language has its own for infinity and not-a-number.
    #[inline(always)]
    fn literal(&mut self) -> Result<JsonValue<'a>, JsonFault> {
        let ends_word = |byte: u8| {
            !byte.is_ascii_digit()
                && matches!(byte, 0..=b' ' | b',' | b':' | b'"' | b'{' | b'}' | b'[' | b']')
        };
        let start = self.at;
        match self.text.as_bytes()[start..].iter().position(|&byte| ends_word(byte)) {
            None => Err(JsonFault::Incomplete),
            Some(0) => Err(JsonFault::Broken),
            Some(len) => {
                self.at += len;
                Ok(JsonValue::Literal(&self.text[start..self.at]))
            }
        }
    }

    #[inline(always)]
    fn string(&mut self) -> Result<JsonText<'a>, JsonFault> {
        self.expect(b'"')?;
        let (bytes, start, mut has_escapes) = (self.text.as_bytes(), self.at, false);
        loop {
            let rest = bytes.get(self.at..).ok_or(JsonFault::Incomplete)?;
            let end = self.at + plain_bytes(rest).ok_or(JsonFault::Incomplete)?;
            match bytes[end] {
                b'"' => {
                    self.at = end + 1;
                    return Ok(JsonText { raw: &self.text[start..end], has_escapes });
                }
                b'\\' => (self.at, has_escapes) = (end + 2, true),
                _ => return Err(JsonFault::Broken),
            }
        }
    }
}

/// How many bytes come before the first quote, backslash or newline.
///
/// Most strings are a few bytes long, so the first eight are tested as one word, which is much
/// cheaper than a call of `memchr`.
#[inline(always)]
fn plain_bytes(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    if let Some(&chunk) = bytes.first_chunk() {
        // The lowest byte with its top bit set in the result is the first that equals `byte`.
        let marks = |byte: u8| {
            let differences = u64::from_le_bytes(chunk) ^ (ONES * u64::from(byte));
            differences.wrapping_sub(ONES) & !differences & (ONES << 7)
        };
        let found = marks(b'"') | marks(b'\\') | marks(b'\n');
        if found != 0 {
            return Some(found.trailing_zeros() as usize / 8);
        }
    }
    memchr::memchr3(b'"', b'\\', b'\n', bytes)
}

#[test]
fn a_value_is_whole_incomplete_or_broken() {
    let whole = r#"{"a": [NaN, -inf, 1.#INF, {"é\"": "D:\dev"},], "a long key, to be sure": ""}"#;
    assert_eq!(JsonCursor::new(whole).value(), Ok(JsonValue::Nested(whole)));
    for start in (0..whole.len()).filter_map(|len| whole.get(..len)) {
        assert_eq!(JsonCursor::new(start).value(), Err(JsonFault::Incomplete), "{start}");
    }
    for broken in [r#"{"a": "b"c"}"#, "[\"a\nb\"]", "{a: 1}", "[1 2]", &"[".repeat(100_000)] {
        assert_eq!(JsonCursor::new(broken).value(), Err(JsonFault::Broken), "{broken}");
    }
}
