//! Adds up the profiles of several sources.

use foldhash::HashMap;
use phasetop_ledger::sampling::{CallId, FrameId, RssSite, SamplingState, ThreadStack};
use phasetop_ledger::{Bytes, Message, Nanos};

use super::builder::ProfileBuilder;
use super::rss_sites::step_messages;
use super::store::{Profile, Samples};

impl Profile {
    /// Where the sources were sampled at different rates, all are scaled down to the lowest. Each
    /// sample then stands for the same time, which shares of samples depend on. The peak of
    /// memory is the sum of their own peaks.
    pub fn sum_of<'a>(parts: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let period = parts.clone().map(Self::period).max().unwrap_or_default();
        let (mut sum, mut builder) = (Self::default(), ProfileBuilder::default());
        sum.set_state(SamplingState { is_on: parts.clone().any(Self::is_on), period });
        let (mut threads, mut sites, mut peak) = (Vec::new(), HashMap::default(), Bytes::ZERO);
        for part in parts {
            let mut ids = HashMap::default();
            let [mut running, mut blocked] = [(); 2].map(|()| rescaler(part.period(), period));
            for (context, stack, own) in part.select(|_| true).counts {
                let samples =
                    Samples { running: running(own.running), blocked: blocked(own.blocked) };
                if samples.all() > 0 {
                    let (frames, own_frames) = part.renumbered(stack, &mut ids, &mut builder);
                    builder.add(part.context(context).clone(), &frames, own_frames, samples);
                }
            }
            peak += part.rss_sites().peak();
            for (context, stack, memory) in part.rss_sites().iter() {
                let (frames, own_frames) = part.renumbered(stack, &mut ids, &mut builder);
                let (context, stack) =
                    builder.rss_site(part.context(context).clone(), &frames, own_frames);
                let empty = RssSite { context, stack, growth: Bytes::ZERO, held: Bytes::ZERO };
                let site = sites.entry((context, stack)).or_insert(empty);
                site.growth += memory.growth;
                site.held += memory.at_peak;
            }
            for thread in part.threads() {
                let (frames, own_frames) = part.renumbered(thread.stack, &mut ids, &mut builder);
                let stack = builder.stack(&frames, own_frames);
                let context = thread.context.map(|id| builder.context(part.context(id).clone(), 1));
                threads.push(ThreadStack { stack, context, ..thread.clone() });
            }
            builder.add_own_packages(part.own_packages());
            for file in part.source_files() {
                builder.add_source_file(file.clone());
            }
        }
        // A builder keeps within the limits and names every id that it uses, so nothing is refused.
        let threads = ProfileBuilder::thread_message(threads);
        let sites = step_messages(sites.into_values().collect(), Some(peak));
        for message in builder.take_messages().into_iter().chain(sites).chain([threads]) {
            if let Message::Profile(changes) = message {
                let _ = sum.add(changes);
            } else if let Message::ThreadStacks(threads) = message {
                let _ = sum.set_threads(threads);
            }
        }
        sum
    }

    /// A stack as [`ProfileBuilder::add`] takes it. `ids` remembers the builder's id of each frame.
    fn renumbered(
        &self,
        stack: CallId,
        ids: &mut HashMap<FrameId, FrameId>,
        builder: &mut ProfileBuilder,
    ) -> (Vec<FrameId>, usize) {
        let id = |own| *ids.entry(own).or_insert_with(|| builder.frame(self.frame(own).clone()));
        let inlined = self.stack(stack).take_while(|&own| self.frame(own).is_inlined).count();
        (self.stack(stack).map(id).collect(), inlined + 1)
    }
}

/// Turns counts of samples that stand for `from` each into counts that stand for `to`. What is lost
/// in rounding one count is carried over to the next.
fn rescaler(from: Nanos, to: Nanos) -> impl FnMut(u64) -> u64 {
    let (from, to) = if from == Nanos::ZERO { (1, 1) } else { (from.0.into(), u128::from(to.0)) };
    let mut carried = to / 2;
    move |count| {
        let time = u128::from(count) * from + carried;
        carried = time % to;
        (time / to) as u64
    }
}
