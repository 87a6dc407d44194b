//! What a push says besides its time and its name.

/// Pairs a pop with its push: a pop closes the innermost open span that has its tag.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tag(pub u32);

/// Whether a push begins a new span, and so adds one to the count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PushKind {
    Begin,
    /// More time for a span that was counted before, as in a future's later polls.
    Resume,
}

impl PushKind {
    #[inline]
    pub(super) fn count(self) -> u64 {
        u64::from(self == Self::Begin)
    }
}
