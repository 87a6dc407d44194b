//! The events in a ring. From the top, an event's first word holds an offset, a detail, a tag and a
//! kind. The offset is the clock's ticks since the latest [`kind::CLOCK`] event.

use phasetop_ledger::limits::{NAME_BYTES, PHASES};
use phasetop_ledger::locks::{HoldTiming, Release, Timeout};
use phasetop_ledger::resource::Access;
use phasetop_ledger::tally::Tag;
use phasetop_ledger::{PhaseId, ResourceId, WorkerId};

use super::clock::OFFSET_BITS;

const KIND_BITS: u32 = 6;
const TAG_BITS: u32 = 20;
const DETAIL_BITS: u32 = 15;
const _: () = assert!(KIND_BITS + TAG_BITS + DETAIL_BITS + OFFSET_BITS == 64);
const _: () = assert!(PHASES + 1 < 1 << DETAIL_BITS && NAME_BYTES < 1 << DETAIL_BITS);

/// What an event is, and which words follow its first.
pub mod kind {
    /// The detail is the phase's [`super::literal_tag`].
    pub const PUSH_LITERAL: u32 = 0;
    pub const POP_PHASE: u32 = 1;
    /// The name's bytes. The detail is their number.
    pub const PUSH_NAMED: u32 = 2;
    /// The name's bytes. The detail is their number.
    pub const PUSH_FUNCTION: u32 = 3;
    pub const POP_FUNCTION: u32 = 4;
    /// The value. The tag is the counter's id.
    pub const COUNT: u32 = 5;
    /// The clock's whole value, which later offsets count from.
    pub const CLOCK: u32 = 6;
    /// A [`POP_PHASE`] and a [`PUSH_LITERAL`] at one moment. The tag is the one to pop.
    pub const NEXT_LITERAL: u32 = 7;
    /// The bytes that the worker has allocated so far, and the blocks.
    #[cfg(feature = "alloc")]
    pub const ALLOCATED: u32 = 8;
    /// As [`PUSH_NAMED`] and [`PUSH_FUNCTION`], for a span that has been counted.
    pub const RESUME_NAMED: u32 = 9;
    pub const RESUME_FUNCTION: u32 = 10;
    /// The pops of a resumed span: when it first began, and for how long it ran before.
    pub const POP_RESUMED_PHASE: u32 = 11;
    pub const POP_RESUMED_FUNCTION: u32 = 12;
    /// The number of phases in a path, then their ids.
    pub const BEGIN_DETOUR: u32 = 13;
    pub const END_DETOUR: u32 = 14;
    /// As [`PUSH_NAMED`], for a wait phase.
    pub const PUSH_WAIT: u32 = 15;
    /// The time, the thread's CPU time, and its counts of sleeps and of page faults. Each count has
    /// one added to it, and is 0 if it was not read.
    pub const CPU: u32 = 16;
    /// The lock's address, or the serial number of a claim on a resource. The tag is a [`super::LockTag`].
    pub const BEGIN_WAIT: u32 = 17;
    pub const END_WAIT: u32 = 18;
    pub const ACQUIRE: u32 = 19;
    pub const RELEASE: u32 = 20;
    /// The size of the innermost function's run.
    pub const SIZE: u32 = 21;
    /// A resumed function is over: when it first began, and in how many stretches it ran.
    pub const END_RESUMED_FUNCTION: u32 = 22;
    /// As [`PUSH_LITERAL`], for a span that has been counted.
    pub const RESUME_LITERAL: u32 = 23;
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

/// What stands for a worker in the handles of its spans. It is never 0. Workers whose ids are 4,095
/// apart share a mark, and their serial numbers tell them apart.
pub fn worker_mark(worker: WorkerId) -> u32 {
    worker.0 % ((1 << (31 - SERIAL_BITS)) - 1) + 1
}

/// The tag of a guard whose phase is a literal. It is never 0.
pub fn literal_tag(phase: PhaseId) -> Tag {
    Tag(phase.0 + 1)
}

#[inline(always)]
pub fn phase_of(literal: u32) -> PhaseId {
    PhaseId(literal.wrapping_sub(1))
}

#[inline(always)]
pub fn word(kind: u32, tag: Tag, offset: u64) -> u64 {
    detailed_word(kind, tag, 0, offset)
}

#[inline(always)]
pub fn detailed_word(kind: u32, tag: Tag, detail: u32, offset: u64) -> u64 {
    let code = u64::from(detail) << (KIND_BITS + TAG_BITS) | u64::from(tag.0 << KIND_BITS | kind);
    offset << (64 - OFFSET_BITS) | code
}

/// The kind, tag, detail and offset of an event's first word.
#[inline(always)]
pub fn parts(word: u64) -> (u32, Tag, u32, u64) {
    let field = |shift: u32, bits: u32| (word >> shift) as u32 & ((1 << bits) - 1);
    let (tag, detail) = (field(KIND_BITS, TAG_BITS), field(KIND_BITS + TAG_BITS, DETAIL_BITS));
    (field(0, KIND_BITS), Tag(tag), detail, word >> (64 - OFFSET_BITS))
}

/// The tag of an event about a lock. From the top: two bits that depend on the event's kind, two
/// for the access, and 16 for the resource's id.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct LockTag(pub u32);

impl LockTag {
    const ACCESSES: [Access; 4] =
        [Access::Exclusive, Access::Shared, Access::Unknown, Access::Condition];
    const TIMINGS: [HoldTiming; 4] =
        [HoldTiming::Timed, HoldTiming::Sampled, HoldTiming::Untimed, HoldTiming::Untimed];
    const TIMEOUTS: [Timeout; 4] = [Timeout::Unknown, Timeout::Never, Timeout::Set, Timeout::Set];

    #[inline(always)]
    pub fn new(resource: ResourceId, access: Access) -> Self {
        Self((access as u32) << 16 | resource.0 & 0xffff)
    }

    #[inline(always)]
    pub fn tag(self) -> Tag {
        Tag(self.0 & ((1 << 18) - 1))
    }

    #[inline(always)]
    pub fn of_wait(self, timeout: Timeout) -> Tag {
        Tag(self.tag().0 | (timeout as u32) << 18)
    }

    #[inline(always)]
    pub fn of_acquire(self, timing: HoldTiming) -> Tag {
        Tag(self.tag().0 | (timing as u32) << 18)
    }

    #[inline(always)]
    pub fn of_release(self, release: Release) -> Tag {
        Tag(self.tag().0 | u32::from(release.had_waiters) << 18 | u32::from(release.is_long) << 19)
    }

    #[inline]
    pub fn resource(self) -> ResourceId {
        ResourceId(self.0 & 0xffff)
    }

    #[inline]
    pub fn access(self) -> Access {
        Self::ACCESSES[(self.0 >> 16 & 3) as usize]
    }

    #[inline]
    pub fn timeout(self) -> Timeout {
        Self::TIMEOUTS[(self.0 >> 18 & 3) as usize]
    }

    #[inline]
    pub fn timing(self) -> HoldTiming {
        Self::TIMINGS[(self.0 >> 18 & 3) as usize]
    }

    #[inline]
    pub fn release(self) -> Release {
        Release { had_waiters: self.0 >> 18 & 1 != 0, is_long: self.0 >> 19 & 1 != 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_keeps_its_largest_parts() {
        let (tag, offset) = (serial_tag(u32::MAX), (1 << OFFSET_BITS) - 1);
        let detail = literal_tag(PhaseId(PHASES as u32)).0;
        let word = detailed_word(kind::NEXT_LITERAL, tag, detail, offset);
        assert_eq!(parts(word), (kind::NEXT_LITERAL, tag, detail, offset));
    }

    #[test]
    fn a_locks_tag_keeps_its_parts() {
        for (access, timing) in LockTag::ACCESSES.into_iter().zip(LockTag::TIMINGS) {
            let tag = LockTag::new(ResourceId(4096), access).of_acquire(timing);
            let tag = LockTag(parts(word(kind::ACQUIRE, tag, (1 << OFFSET_BITS) - 1)).1.0);
            assert_eq!(
                (tag.resource(), tag.access(), tag.timing()),
                (ResourceId(4096), access, timing)
            );
        }
    }
}
