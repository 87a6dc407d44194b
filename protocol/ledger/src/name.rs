//! Cuts over-long text, so that names which differed still differ.

use std::borrow::Cow;
use std::fmt;

use crate::limits::NAME_BYTES;

/// The name of whatever was merged at a cap.
pub const OTHER: &str = "(other)";
/// The name of the empty path.
pub const NO_PHASE: &str = "(no phase)";
/// The innermost frame of a Python thread that waits for the global interpreter lock.
pub const GIL_WAIT: &str = "(waiting for the GIL)";

/// `name` itself, or its head, `…#` and a hash of the whole, in at most [`NAME_BYTES`].
#[inline]
pub fn bounded(name: &str) -> Cow<'_, str> {
    if name.len() <= NAME_BYTES { Cow::Borrowed(name) } else { Shortened(name).to_string().into() }
}

/// As [`bounded`], for a name that is to be kept.
pub fn bounded_copy(name: &str) -> String {
    bounded(name).into_owned()
}

/// Whether [`bounded`] made this name out of a longer one.
pub fn was_cut(name: &str) -> bool {
    name.len() > NAME_BYTES - 4
        && name.get(name.len() - SUFFIX..).is_some_and(|end| end.starts_with("…#"))
}

const SUFFIX: usize = "…#".len() + 16;

/// Writes a long name as [`bounded`] cuts it, with no allocation.
pub struct Shortened<'a>(pub &'a str);

impl fmt::Display for Shortened<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // FNV-1a, because the result must be the same in every process and every release.
        let hash = self.0.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        write!(f, "{}…#{hash:016x}", head(self.0, NAME_BYTES - SUFFIX))
    }
}

/// The longest start of `text` that has whole characters and at most `bytes` bytes.
pub fn head(text: &str, bytes: usize) -> &str {
    (0..=bytes.min(text.len())).rev().find_map(|end| text.get(..end)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_are_cut_at_a_character_and_stay_distinct() {
        let stem = "語".repeat(400_000);
        let (a, b) = (format!("{stem}a"), format!("{stem}b"));
        let (a, b) = (bounded(&a), bounded(&b));
        assert!(a.len() <= NAME_BYTES && a.starts_with("語語") && was_cut(&a));
        assert_ne!(a, b);
        assert_eq!(bounded(&a), a);
    }

    #[test]
    fn a_name_at_the_limit_is_kept() {
        let name = "x".repeat(NAME_BYTES);
        assert_eq!(bounded(&name), name);
        assert!(!was_cut(&name));
    }
}
