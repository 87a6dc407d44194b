//! Counts a program's misuse of the stacks, and words it as warnings.

use super::sink::Sink;
use crate::Message;
use crate::limits::{OPEN_FUNCTION_BYTES, STACK_DEPTH};
use crate::message::Warning;

#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    OutOfOrder,
    StrayPop,
    TooDeep,
    LeftOpen,
    TooManyNames,
}

impl Fault {
    const ALL: [Self; 5] =
        [Self::OutOfOrder, Self::StrayPop, Self::TooDeep, Self::LeftOpen, Self::TooManyNames];

    fn text(self) -> String {
        match self {
            Self::OutOfOrder => "a span ended while one inside it was still open: they were \
                                 ended out of order, or the inner one is never ended"
                .into(),
            Self::StrayPop => "a pop found nothing to close, and was ignored".into(),
            Self::LeftOpen => "too many spans ended out of order on a deep stack: some were left \
                               open, so their times are too long"
                .into(),
            Self::TooManyNames => format!(
                "the functions open on one worker took more than {} MiB: deeper ones were not timed",
                OPEN_FUNCTION_BYTES >> 20
            ),
            Self::TooDeep => {
                format!("more than {STACK_DEPTH} spans open at once: deeper ones were not timed")
            }
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Faults {
    counts: [u64; Fault::ALL.len()],
    pub allows_stray_pops: bool,
}

impl Faults {
    pub fn note(&mut self, fault: Fault) {
        let is_allowed = self.allows_stray_pops && matches!(fault, Fault::StrayPop);
        self.counts[fault as usize] += u64::from(!is_allowed);
    }

    pub fn flush(&mut self, sink: &mut impl Sink) {
        for (fault, count) in Fault::ALL.into_iter().zip(std::mem::take(&mut self.counts)) {
            if count > 0 {
                sink.send(Message::Warning(Warning { text: fault.text(), count }));
            }
        }
    }
}
