//! Numbers the frames, stacks and contexts of samples, and gives what is new as messages.
//!
//! No sample is ever dropped. Past a cap it loses detail instead: its callers, then its function.

use foldhash::HashMap;
use indexmap::IndexMap;
use phasetop_ledger::sampling::{
    Call, CallId, CodeFrame, ContextId, FrameId, RssSite, SampleContext, SampleCount, SourceFile,
    SpansAtSample, ThreadActivity, ThreadStack,
};
use phasetop_ledger::{Bytes, Message, name};

use super::frames::Mark;
use super::limits::{self, ProfileLimits};
use super::rss_sites::step_messages;
use super::store::{Additions, Samples, context_bytes, frame_bytes};

/// Once half of the room for contexts is used, a new one gets its place only with this many recent
/// samples. A flood of brief functions then leaves room for a slow one that comes later.
const SAMPLES_TO_ENTER: u64 = 8;
/// So many contexts that have no place yet are counted, before the count starts again.
const MOST_CANDIDATES: usize = 1024;
/// What is kept of the name of a file or socket that a thread waits for.
const TARGET_BYTES: usize = 512;

#[derive(Default)]
pub struct ProfileBuilder {
    limits: ProfileLimits,
    frames: HashMap<CodeFrame, FrameId>,
    frame_bytes: usize,
    calls: HashMap<Call, CallId>,
    contexts: HashMap<SampleContext, ContextId>,
    context_bytes: usize,
    candidates: HashMap<SampleContext, u64>,
    counted: foldhash::HashSet<(ContextId, CallId)>,
    /// What each site of page faults holds.
    held: HashMap<(ContextId, CallId), Bytes>,
    /// What has not been sent yet.
    new_rss_steps: Vec<Message>,
    new: Additions,
    new_counts: IndexMap<(ContextId, CallId), Samples>,
    has_lost_detail: bool,
}

impl ProfileBuilder {
    #[cfg(test)]
    pub(super) fn within(limits: ProfileLimits) -> Self {
        Self { limits, ..Self::default() }
    }

    /// Whether a sample has lost detail at a cap.
    pub fn has_lost_detail(&self) -> bool {
        self.has_lost_detail
    }

    pub fn frame(&mut self, mut frame: CodeFrame) -> FrameId {
        for text in [&mut frame.name, &mut frame.module].into_iter().chain(&mut frame.file) {
            *text = name::bounded_copy(text);
        }
        let is_full =
            self.frames.len() >= self.limits.frames || self.frame_bytes >= self.limits.frame_bytes;
        if is_full && !self.frames.contains_key(&frame) {
            self.has_lost_detail = true;
            return self.mark(Mark::Other);
        }
        self.number_frame(frame)
    }

    pub fn add_source_file(&mut self, file: SourceFile) {
        self.new.source_files.push(file);
    }

    pub fn add_own_packages(&mut self, names: &[String]) {
        self.new.own_packages.extend(names.iter().map(|name| name::bounded_copy(name)));
    }

    pub fn mark(&mut self, mark: Mark) -> FrameId {
        self.number_frame(mark.frame())
    }

    fn number_frame(&mut self, frame: CodeFrame) -> FrameId {
        let next = FrameId(self.frames.len() as u32);
        *self.frames.entry(frame).or_insert_with_key(|frame| {
            self.frame_bytes += frame_bytes(frame);
            self.new.frames.push(frame.clone());
            next
        })
    }

    /// Counts samples of a stack. `frames` is innermost first, and the first `own_frames` of them
    /// are those of the symbol that was running: itself, and what was inlined into it.
    pub fn add(
        &mut self,
        context: SampleContext,
        frames: &[FrameId],
        own_frames: usize,
        samples: Samples,
    ) {
        let mut context = self.context(context, samples.all());
        let has_room = self.counted.len() < self.limits.counts;
        let whole = self.whole_stack(frames, has_room);
        let stack =
            match whole.filter(|&stack| has_room || self.counted.contains(&(context, stack))) {
                Some(stack) => stack,
                None => {
                    let mut stack = self.stack_without_callers(frames, own_frames);
                    if self.counted.len() >= 2 * self.limits.counts
                        && !self.counted.contains(&(context, stack))
                    {
                        stack = self.stack_without_callers(&[], 0);
                    }
                    if self.counted.len() >= 3 * self.limits.counts {
                        context = self.number_context(SampleContext::Unknown);
                    }
                    stack
                }
            };
        self.counted.insert((context, stack));
        *self.new_counts.entry((context, stack)).or_default() += samples;
    }

    /// Numbers the site of a page fault. The arguments are as for [`Self::add`].
    pub fn rss_site(
        &mut self,
        context: SampleContext,
        frames: &[FrameId],
        own_frames: usize,
    ) -> (ContextId, CallId) {
        let mut site = (self.context(context, 1), self.stack(frames, own_frames));
        if self.held.len() >= self.limits.counts && !self.held.contains_key(&site) {
            site = (
                self.number_context(SampleContext::Unknown),
                self.stack_without_callers(frames, own_frames),
            );
        }
        self.held.entry(site).or_default();
        site
    }

    /// Notes what some sites have gained and lost up to a moment at which RSS was `rss`.
    pub fn add_rss_step(
        &mut self,
        changes: impl IntoIterator<Item = ((ContextId, CallId), (Bytes, Bytes))>,
        rss: Bytes,
    ) {
        let changed = changes.into_iter().filter(|(_, (gained, lost))| gained != lost);
        let sites = changed.map(|((context, stack), (gained, lost))| {
            let held = self.held.entry((context, stack)).or_default();
            *held = *held + gained - lost;
            RssSite { context, stack, growth: gained - lost, held: *held }
        });
        let messages = step_messages(sites.collect(), Some(rss));
        self.new_rss_steps.extend(messages);
    }

    /// Numbers a stack that has no samples. The arguments are as for [`Self::add`].
    pub fn stack(&mut self, frames: &[FrameId], own_frames: usize) -> CallId {
        self.whole_stack(frames, true)
            .unwrap_or_else(|| self.stack_without_callers(frames, own_frames))
    }

    /// `None` if it would need new calls, and may have none.
    fn whole_stack(&mut self, frames: &[FrameId], may_grow: bool) -> Option<CallId> {
        let may_grow = may_grow && self.calls.len() + frames.len() <= self.limits.calls;
        let kept = &frames[..frames.len().min(limits::STACK_FRAMES - 1)];
        let cut = (kept.len() < frames.len()).then(|| self.mark(Mark::TooDeep));
        let mut caller = None;
        for &frame in cut.iter().chain(kept.iter().rev()) {
            let call = Call { caller, frame };
            caller =
                Some(if may_grow { self.number_call(call) } else { *self.calls.get(&call)? });
        }
        caller
    }

    /// Keeps only the symbol that was running. There is at most one such stack for each frame.
    fn stack_without_callers(&mut self, frames: &[FrameId], own_frames: usize) -> CallId {
        self.has_lost_detail = true;
        let symbol = frames.get(own_frames.saturating_sub(1)).copied();
        let frame = symbol.unwrap_or_else(|| self.mark(Mark::Other));
        let cut = Call { caller: None, frame: self.mark(Mark::CallersNotKept) };
        let caller = Some(self.number_call(cut));
        self.number_call(Call { caller, frame })
    }

    fn number_call(&mut self, call: Call) -> CallId {
        let next = CallId(self.calls.len() as u32);
        *self.calls.entry(call).or_insert_with(|| {
            self.new.calls.push(call);
            next
        })
    }

    /// Numbers a context that has got so many more samples.
    pub fn context(&mut self, context: SampleContext, samples: u64) -> ContextId {
        if let Some(&id) = self.contexts.get(&context) {
            return id;
        }
        let fullness = f64::max(
            self.contexts.len() as f64 / self.limits.contexts as f64,
            self.context_bytes as f64 / self.limits.context_bytes as f64,
        );
        if fullness < 0.5 || (fullness < 1.0 && self.has_earned_place(&context, samples)) {
            return self.number_context(context);
        }
        self.has_lost_detail = true;
        let merged = match context {
            SampleContext::Spans(SpansAtSample { function, phases }) => {
                SampleContext::Spans(SpansAtSample {
                    function: function.map(|_| name::OTHER.into()),
                    phases,
                })
            }
            SampleContext::Thread(_) => SampleContext::Thread(name::OTHER.into()),
            SampleContext::Unknown => SampleContext::Unknown,
        };
        let has_place = fullness < 2.0 || self.contexts.contains_key(&merged);
        self.number_context(if has_place { merged } else { SampleContext::Unknown })
    }

    fn has_earned_place(&mut self, context: &SampleContext, samples: u64) -> bool {
        if self.candidates.len() >= MOST_CANDIDATES {
            self.candidates.clear();
        }
        let seen = self.candidates.entry(context.clone()).or_default();
        *seen += samples;
        *seen >= SAMPLES_TO_ENTER
    }

    fn number_context(&mut self, context: SampleContext) -> ContextId {
        let next = ContextId(self.contexts.len() as u32);
        *self.contexts.entry(context).or_insert_with_key(|context| {
            self.context_bytes += context_bytes(context);
            self.new.contexts.push(context.clone());
            next
        })
    }

    /// The messages that tell what has been added since the last call.
    pub fn take_messages(&mut self) -> Vec<Message> {
        let counts = self.new_counts.drain(..).map(|((context, stack), samples)| SampleCount {
            context,
            stack,
            running: samples.running,
            blocked: samples.blocked,
        });
        let mut messages =
            Additions { counts: counts.collect(), ..std::mem::take(&mut self.new) }.into_messages();
        messages.append(&mut self.new_rss_steps);
        messages
    }

    /// The message that tells where threads are, cut to fit in a frame. Those that are running or
    /// are workers are the last to be left out.
    pub fn thread_message(mut threads: Vec<ThreadStack>) -> Message {
        if threads.len() > limits::THREADS {
            threads
                .sort_by_key(|one| one.worker.is_none() && one.activity != ThreadActivity::Running);
            threads.truncate(limits::THREADS);
        }
        for thread in &mut threads {
            if let ThreadActivity::Blocked(blocked) = &mut thread.activity {
                blocked.target =
                    blocked.target.take().map(|target| name::head(&target, TARGET_BYTES).into());
            }
        }
        Message::ThreadStacks(threads)
    }
}
