//! The caps on what a stream may name and a ledger keeps. `docs/reference/limits.md` states them
//! for users, and a test holds it to these values.

/// The longest name, in bytes. See [`crate::name`] for what happens to longer ones.
pub const NAME_BYTES: usize = 1024;
/// The longest verbose message, in bytes.
pub const VERBOSE_MESSAGE_BYTES: usize = 64 << 20;
/// A longer one than this is sent in pieces. Only the viewer that started the program gets more than
/// the first.
pub const VERBOSE_PIECE_BYTES: usize = 256 << 10;
/// What a viewer keeps of one process's verbose messages, and what may wait in the probe for the
/// viewer that started the program.
pub const VERBOSE_BYTES: usize = 256 << 20;
/// Distinct phase names in a stream.
pub const PHASES: usize = 16_384;
/// Distinct paths in a stream, besides those under `(other)`.
pub const PATHS: usize = 65_536;
/// Phases in one path.
pub const PATH_DEPTH: usize = 128;
/// Distinct counter names in a stream.
pub const COUNTERS: usize = 4096;
/// Distinct names of resources, and of gauges, in a stream.
pub const RESOURCES: usize = 4096;
pub const GAUGES: usize = 1024;
/// Phases and functions whose place in the source is kept.
pub const LOCATIONS: usize = 32_768;
/// Open spans on one stack of one worker.
pub const STACK_DEPTH: usize = 1 << 18;
/// What the distinct functions that are open on one worker may take, in bytes.
pub const OPEN_FUNCTION_BYTES: usize = 4 << 20;
/// Open spans of one stack that are named in a message: this many outermost, and as many innermost.
pub const STACK_ENDS: usize = 64;
/// Paths in one function's breakdown, besides `(other)`.
pub const FUNCTION_PATHS: usize = 1024;
/// Bins of one function's runs by size, besides one for the rest.
pub const FUNCTION_SIZE_BINS: usize = 1024;
/// Workers named for one function.
pub const FUNCTION_WORKERS: usize = 16;
/// Distinct warnings in a stream.
pub const WARNINGS: usize = 64;
/// Rows in one message, which keeps every frame far below the most that a frame may hold.
pub const MESSAGE_ROWS: usize = 512;

/// How much a [`crate::ledger::Ledger`] keeps.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// Rows in the table of functions.
    pub functions: usize,
    /// What the names and breakdowns in that table may take.
    pub function_bytes: usize,
    /// Workers that have ended and still have totals of their own.
    pub ended_workers: usize,
    /// Totals kept by worker, over all workers' paths and counters.
    pub worker_cells: usize,
    /// What the histograms of all paths may take.
    pub histogram_bytes: usize,
    /// Slices of timeline, over all workers.
    pub slices: usize,
    /// Readings of gauges, over all of them.
    pub gauge_readings: usize,
    /// What the pairs of functions that kept each other waiting may take.
    pub conflict_bytes: usize,
    /// Bins of runs by phase, size and time.
    pub size_bins: usize,
    /// Points of RSS history.
    pub rss_points: usize,
    /// The text of the latest verbose lines.
    pub verbose_bytes: usize,
    /// The dependencies that a program has declared between its functions.
    pub need_bytes: usize,
    /// Whether to draw the timeline from single spans, where none were thinned.
    pub fine_timeline: bool,
}

impl Retention {
    /// Inside the host, where memory is not ours to spend.
    pub const PROBE: Self = Self {
        functions: 16_384,
        function_bytes: 4 << 20,
        ended_workers: 256,
        worker_cells: 65_536,
        histogram_bytes: 4 << 20,
        slices: 8192,
        gauge_readings: 4096,
        conflict_bytes: 512 << 10,
        size_bins: 28_000,
        rss_points: 2048,
        verbose_bytes: 512 << 10,
        need_bytes: 2 << 20,
        fine_timeline: false,
    };

    pub const VIEWER: Self = Self {
        functions: 2 << 20,
        function_bytes: 512 << 20,
        ended_workers: 4096,
        worker_cells: 4 << 20,
        histogram_bytes: 256 << 20,
        slices: 262_144,
        gauge_readings: 65_536,
        conflict_bytes: 16 << 20,
        size_bins: 450_000,
        rss_points: 16_384,
        verbose_bytes: VERBOSE_BYTES,
        need_bytes: 128 << 20,
        fine_timeline: true,
    };
}
