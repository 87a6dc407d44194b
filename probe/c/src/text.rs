//! Reads the host's text, and keeps panics out of its code.

use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use phasetop_probe as probe;

/// Stops a panic, which may not unwind into C.
#[inline(always)]
pub fn contained<T: Default>(work: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_default()
}

/// The host's text, unread until it is needed.
pub struct HostText {
    start: *const c_char,
    length: Option<usize>,
}

impl HostText {
    /// The pointer must be null or point to valid text, as the crate's documentation says, for as
    /// long as this lives.
    pub unsafe fn new(start: *const c_char, length: Option<usize>) -> Self {
        Self { start, length }
    }

    pub fn is_null(&self) -> bool {
        self.start.is_null()
    }

    #[inline]
    pub fn read<T: Default>(self, read: impl FnOnce(&str) -> T) -> T {
        let bytes = match self.length {
            // An empty `std::string_view` may have no address.
            Some(0) => &[],
            _ if self.start.is_null() => b"(null)".as_slice(),
            // SAFETY: it is not null, and the caller of `new` vouched for the rest.
            Some(length) => unsafe { std::slice::from_raw_parts(self.start.cast(), length) },
            // SAFETY: likewise.
            None => unsafe { CStr::from_ptr(self.start) }.to_bytes(),
        };
        // Nearly all names are ASCII, which is several times quicker to check for than UTF-8.
        if bytes.is_ascii() {
            // SAFETY: ASCII is UTF-8.
            return contained(|| read(unsafe { std::str::from_utf8_unchecked(bytes) }));
        }
        contained(|| read(&String::from_utf8_lossy(bytes)))
    }

    #[inline]
    pub fn read_if_enabled<T: Default>(self, read: impl FnOnce(&str) -> T) -> T {
        if probe::is_enabled() { self.read(read) } else { T::default() }
    }
}
