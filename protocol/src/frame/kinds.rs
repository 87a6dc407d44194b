//! The number of each kind of frame. A number is never changed or used again.

use phasetop_ledger::Message;
use phasetop_ledger::ledger::Ledger;
use phasetop_ledger::totals::FunctionChange;

use super::field::{Unreadable, WireField};
use super::raw;

pub const HELLO: u8 = 2;
const FUNCTION: u8 = 11;
pub const TICK: u8 = 15;
pub const VERBOSE: u8 = 18;
pub const VERBOSE_DROPPED: u8 = 19;
pub const FOCUS: u8 = 26;
/// It holds other frames, and is no message.
pub const PACK: u8 = 30;
pub const SPAN_QUESTION: u8 = 40;
pub const TERMINATING: u8 = 75;

macro_rules! kinds {
    ($($kind:literal $name:ident,)*) => {
        /// Every kind that this version knows.
        pub const KINDS: &[u8] = &[$($kind,)* PACK];

        /// Appends a message's frame.
        pub fn encode(message: &Message, out: &mut Vec<u8>) {
            match message {
                $(Message::$name(payload) => raw::put(out, $kind, |out| payload.write(out)),)*
            }
        }

        /// `None` for a frame that only a later version can read. Bytes after the payload are left
        /// for later versions too.
        pub fn decode(kind: u8, mut payload: &[u8]) -> Result<Option<Message>, Unreadable> {
            let message = match kind {
                $($kind => WireField::read(&mut payload).map(Message::$name),)*
                _ => return Ok(None),
            };
            match message {
                Err(Unreadable::UnknownVariant) => Ok(None),
                _ => message.map(Some),
            }
        }
    };
}

kinds! {
    1 Stream,
    2 Hello,
    3 Snapshot,
    4 Phase,
    5 Path,
    6 Counter,
    7 Worker,
    8 Sample,
    9 Paths,
    10 Counts,
    11 Function,
    12 Spans,
    13 OpenSpans,
    14 Work,
    15 Tick,
    16 End,
    17 Warning,
    18 Verbose,
    19 VerboseDropped,
    20 FunctionsThinned,
    21 FunctionTotal,
    22 PathDetail,
    23 PhaseRss,
    24 RssHistory,
    25 Timeline,
    26 Focus,
    27 Heap,
    28 Lost,
    29 Run,
    31 EventsLost,
    32 Measures,
    33 Capabilities,
    34 Location,
    35 WaitPhase,
    36 Processors,
    37 Resource,
    38 ResourceUse,
    39 LockState,
    40 SpanQuestion,
    41 SpanAnswer,
    42 Sampling,
    43 Profile,
    44 ThreadStacks,
    45 PageFaults,
    46 RssShares,
    54 Build,
    55 Need,
    64 Import,
    75 Terminating,
    76 Source,
    77 Host,
    80 Conflicts,
    81 WaitPeriods,
    82 Gauge,
    83 GaugeReadings,
    90 Sizes,
    95 Progress,
}

/// Appends the frame of a [`Message::Function`] without making one. A probe may send millions of these
/// in a second, from buffers that it reuses.
pub fn encode_function(change: &FunctionChange, out: &mut Vec<u8>) {
    raw::put(out, FUNCTION, |out| change.write(out));
}

/// Appends the frames of [`Ledger::snapshot`].
pub fn encode_snapshot(ledger: &Ledger, out: &mut Vec<u8>) {
    ledger.snapshot(&mut |message| encode(&message, out));
}
