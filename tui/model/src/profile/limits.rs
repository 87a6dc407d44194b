//! The caps on a profile, which `docs/reference/limits.md` states for users.

#[derive(Clone, Copy, Debug)]
pub struct ProfileLimits {
    /// Distinct lines of code, and what their names may take.
    pub frames: usize,
    pub frame_bytes: usize,
    /// Nodes in the tree of all stacks.
    pub calls: usize,
    /// Distinct pairs of a function and a phase path, and what their names may take.
    pub contexts: usize,
    pub context_bytes: usize,
    /// Distinct pairs of a context and a stack.
    pub counts: usize,
}

impl Default for ProfileLimits {
    fn default() -> Self {
        Self::DETAIL
    }
}

impl ProfileLimits {
    /// Past these the builder keeps less detail, with which a table can grow to twice its cap.
    pub const DETAIL: Self = Self {
        frames: 1 << 17,
        frame_bytes: 32 << 20,
        calls: 1 << 20,
        contexts: 1 << 14,
        context_bytes: 4 << 20,
        counts: 1 << 17,
    };

    /// A reader refuses a profile that is this many times as large. No builder makes one.
    pub const READER_FACTOR: usize = 4;
}

/// The frames of one stack, inlined ones included.
pub const STACK_FRAMES: usize = 2048;
/// The threads whose stacks are listed in one dump.
pub const THREADS: usize = 4096;
