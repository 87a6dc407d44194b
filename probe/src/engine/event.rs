//! The records in a ring. A record's first word is `ticks since the last record << 24 | code`.

use phasetop_ledger::tally::Tag;

const KIND_BITS: u32 = 4;
const TAG_BITS: u32 = 20;
const CODE_BITS: u32 = KIND_BITS + TAG_BITS;
/// A longer gap, or a step back, takes a [`kind::CLOCK`] record first.
pub const MAX_DELTA: u64 = u64::MAX >> CODE_BITS;

/// What a record is, and which words follow its first.
pub mod kind {
    /// The tag is the phase's id plus one.
    pub const PUSH_LITERAL: u32 = 0;
    pub const POP_PHASE: u32 = 1;
    /// The name's length, then its bytes.
    pub const PUSH_NAMED: u32 = 2;
    /// The name's length, then its bytes.
    pub const PUSH_FUNCTION: u32 = 3;
    pub const POP_FUNCTION: u32 = 4;
    /// The value. The tag is the counter's id.
    pub const COUNT: u32 = 5;
    /// The clock's whole value.
    pub const CLOCK: u32 = 6;
    /// As [`PUSH_NAMED`] and [`PUSH_FUNCTION`], for a span that has been counted.
    pub const RESUME_NAMED: u32 = 7;
    pub const RESUME_FUNCTION: u32 = 8;
    /// The pops of a resumed span: the nanoseconds for which it ran before.
    pub const POP_RESUMED_PHASE: u32 = 9;
    pub const POP_RESUMED_FUNCTION: u32 = 10;
    /// The number of phases in a path, then their ids.
    pub const BEGIN_DETOUR: u32 = 11;
    pub const END_DETOUR: u32 = 12;
    /// The bytes that the worker has allocated so far, and the blocks.
    #[cfg(feature = "alloc")]
    pub const ALLOCATED: u32 = 13;
    /// A [`POP_PHASE`] and a [`PUSH_LITERAL`] at one moment. See [`super::next_word`].
    pub const NEXT_LITERAL: u32 = 14;
}

/// The tag of every span that `push` opens. Literal phases' tags lie below it.
pub const MANUAL: Tag = Tag(1 << 18);

/// How many bits of a thread's serial number are in a tag.
pub const SERIAL_BITS: u32 = TAG_BITS - 1;

/// The tag of a guard whose span is named at run time.
#[inline]
pub fn serial_tag(serial: u32) -> Tag {
    Tag(1 << SERIAL_BITS | serial & ((1 << SERIAL_BITS) - 1))
}

/// A tag that fits in a record, whatever `bits` holds.
#[inline]
fn tag_of(bits: u32) -> Tag {
    Tag(bits & ((1 << TAG_BITS) - 1))
}

#[inline(always)]
pub fn word(kind: u32, tag: Tag, delta: u64) -> u64 {
    delta << CODE_BITS | u64::from(tag.0 << KIND_BITS | kind)
}

/// The kind, tag and delta of a record's first word.
#[inline(always)]
pub fn parts(word: u64) -> (u32, Tag, u64) {
    let code = word as u32 & ((1 << CODE_BITS) - 1);
    (code & ((1 << KIND_BITS) - 1), Tag(code >> KIND_BITS), word >> CODE_BITS)
}

/// A [`kind::NEXT_LITERAL`] record, if the ticks leave room below them for the tag that it pops.
#[inline(always)]
pub fn next_word(popped: Tag, pushed: Tag, delta: u64) -> Option<u64> {
    (delta <= MAX_DELTA >> TAG_BITS)
        .then(|| word(kind::NEXT_LITERAL, pushed, delta << TAG_BITS | u64::from(popped.0)))
}

/// The popped tag and the true delta, from what [`parts`] gives as such a record's delta.
#[inline(always)]
pub fn next_parts(delta: u64) -> (Tag, u64) {
    (tag_of(delta as u32), delta >> TAG_BITS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_to_the_next_phase_is_whole_or_is_not_packed() {
        let (popped, pushed, most) = (serial_tag(u32::MAX), Tag(16_385), (1 << 20) - 1);
        let (kind, tag, rest) = parts(next_word(popped, pushed, most).unwrap());
        assert_eq!((kind, tag, next_parts(rest)), (kind::NEXT_LITERAL, pushed, (popped, most)));
        assert_eq!(next_word(popped, pushed, most + 1), None);
    }
}
