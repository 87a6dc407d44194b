//! Fits curves to the sized runs of all processes together, and keeps them until they are outdated.

use std::sync::Arc;

use phasetop_ledger::limits::Retention;
use phasetop_ledger::sizes::SizeHistogram;
use phasetop_ledger::{Message, Nanos, StreamId};

use super::state::{FittedGrowth, Model};
use crate::growth::Growth;

/// With more bins than this, a live run's curves are kept for [`KEPT_PER_BIN`] for each, and at least
/// for [`LEAST_KEPT`], so that fitting takes a small share of the viewer's time.
const FEW_BINS: u64 = 500;
const LEAST_KEPT: Nanos = Nanos::from_millis(500);
const KEPT_PER_BIN: Nanos = Nanos(10_000);

impl Model {
    pub fn growth(&self) -> &Growth {
        let fitted = self.derived.growth.get_or_init(|| {
            let (mut histogram, mut bins) = (SizeHistogram::new(Retention::VIEWER.size_bins), 0);
            for process in &self.processes {
                for bin in process.ledger.sizes.bins() {
                    histogram.add(process.size_bin(bin));
                    bins += 1;
                }
            }
            let kept_until = (bins > FEW_BINS)
                .then(|| self.now() + KEPT_PER_BIN.scaled(bins as f64).max(LEAST_KEPT));
            Arc::new(FittedGrowth { growth: Growth::new(&histogram), kept_until })
        });
        &fitted.growth
    }

    /// Forgets the curves if `message` may have outdated them.
    pub(super) fn age_growth(&mut self, stream: StreamId, message: &Message) {
        let Some(fitted) = self.derived.growth.get() else { return };
        let is_outdated = if let Message::Tick(time) = message {
            let offset = self.process(stream).map_or(Nanos::ZERO, |process| self.offset(process));
            fitted.kept_until.is_none_or(|until| offset + *time >= until)
        } else {
            matches!(message, Message::End(()) | Message::Lost(())) && self.processes.len() == 1
        };
        if is_outdated {
            self.derived.growth.take();
        }
    }
}
