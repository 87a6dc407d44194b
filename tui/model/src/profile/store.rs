//! The run's profile, as its messages have built it.

use std::ops::AddAssign;
use std::sync::Arc;

use foldhash::HashMap;
use phasetop_ledger::sampling::{
    Call, CallId, CodeFrame, ContextId, FrameId, ProfileChanges, SampleContext, SampleCount,
    SamplingState, SourceFile, ThreadStack,
};
use phasetop_ledger::{Message, Nanos, Quality};
use phasetop_text::units::percent;

use super::limits::{self, ProfileLimits};
use super::origin::OwnPackages;
use super::rss_sites::SiteTable;
use crate::value::marked;

/// The most of each list that one message holds, so that it fits in a frame with the longest names.
const FRAMES_IN_MESSAGE: usize = 512;
const CONTEXTS_IN_MESSAGE: usize = 16;
const NUMBERS_IN_MESSAGE: usize = 8192;

/// A number of samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Samples {
    pub running: u64,
    pub blocked: u64,
}

impl Samples {
    pub fn all(self) -> u64 {
        self.running.saturating_add(self.blocked)
    }

    pub fn on_cpu(self) -> Self {
        Self { blocked: 0, ..self }
    }

    /// A key to order by: time on a CPU counts first, and waiting only breaks ties.
    pub fn rank(self) -> (u64, u64) {
        (self.running, self.blocked)
    }

    /// From 0 to 1.
    pub fn share_of(self, whole: Self) -> f64 {
        self.all() as f64 / whole.all().max(1) as f64
    }

    /// The share as text. Any share of samples is an estimate, and is marked as one.
    pub fn share_text(self, whole: Self) -> String {
        let share = percent(self.share_of(whole));
        if share.starts_with('<') { share } else { marked(Quality::Estimated, share) }
    }
}

impl AddAssign for Samples {
    fn add_assign(&mut self, more: Self) {
        self.running = self.running.saturating_add(more.running);
        self.blocked = self.blocked.saturating_add(more.blocked);
    }
}

/// A function of the machine code: all frames with one name in one module, whatever their lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(u32);

#[derive(Clone, Debug, Default)]
pub struct Profile {
    state: Option<SamplingState>,
    /// Shared, since a replay keeps many copies of a profile.
    frames: Vec<(Arc<CodeFrame>, SymbolId)>,
    /// For each frame, whether it is the program's own code.
    is_own: Vec<bool>,
    own_packages: OwnPackages,
    /// By module and path.
    source_files: HashMap<Arc<(String, String)>, Arc<SourceFile>>,
    symbols: HashMap<Arc<(String, String)>, SymbolId>,
    /// Each with the number of frames in its stack.
    calls: Vec<(Call, u16)>,
    contexts: Vec<Arc<SampleContext>>,
    counts: HashMap<(ContextId, CallId), Samples>,
    rss_sites: SiteTable,
    name_bytes: usize,
    total: Samples,
    threads: Vec<ThreadStack>,
}

impl Profile {
    pub fn set_state(&mut self, state: SamplingState) {
        self.state = Some(state);
    }

    /// The error says what is wrong with the changes.
    pub fn add(&mut self, changes: ProfileChanges) -> Result<(), &'static str> {
        let (most, factor) = (ProfileLimits::DETAIL, ProfileLimits::READER_FACTOR);
        let has_room = self.frames.len() < factor * most.frames
            && self.calls.len() < factor * most.calls
            && self.contexts.len() < factor * most.contexts
            && self.counts.len().max(self.rss_sites.len()) < factor * most.counts
            && self.name_bytes < factor * (most.frame_bytes + most.context_bytes);
        require(has_room, "its samples of native stacks are past their limits")?;
        let known_packages = self.own_packages.names().len();
        for package in &changes.own_packages {
            self.own_packages.add(package);
        }
        for frame in changes.frames {
            self.name_bytes += frame_bytes(&frame);
            let next = SymbolId(self.symbols.len() as u32);
            let symbol = *self
                .symbols
                .entry(Arc::new((frame.name.clone(), frame.module.clone())))
                .or_insert(next);
            self.own_packages.learn(&frame);
            self.is_own.push(self.own_packages.is_own(&frame));
            self.frames.push((Arc::new(frame), symbol));
        }
        if self.own_packages.names().len() > known_packages {
            self.is_own = self.frames().map(|frame| self.own_packages.is_own(frame)).collect();
        }
        for mut file in changes.source_files {
            self.name_bytes += size_of::<SourceFile>() + file.module.len() + file.path.len();
            let key = Arc::new((file.module.clone(), file.path.clone()));
            // The sources of a run may have had different texts under one path.
            if self.source_files.get(&key).is_some_and(|known| known.checksum != file.checksum) {
                file.checksum = None;
            }
            self.source_files.insert(key, Arc::new(file));
        }
        for call in changes.calls {
            let below =
                call.caller.map_or(Some(0), |caller| Some(self.calls.get(caller.0 as usize)?.1));
            let below = below.filter(|_| (call.frame.0 as usize) < self.frames.len());
            let depth = below.ok_or("a native stack has a frame that was never named")? + 1;
            require(
                usize::from(depth) <= limits::STACK_FRAMES,
                "a native stack is past the limit on depth",
            )?;
            self.calls.push((call, depth));
        }
        for context in changes.contexts {
            self.name_bytes += context_bytes(&context);
            self.contexts.push(Arc::new(context));
        }
        for SampleCount { context, stack, running, blocked } in changes.counts {
            let is_known = (context.0 as usize) < self.contexts.len() && self.has_stack(stack);
            require(is_known, "a sample has a stack that was never named")?;
            *self.counts.entry((context, stack)).or_default() += Samples { running, blocked };
            self.total += Samples { running, blocked };
        }
        let mut sites = changes.rss_sites.iter();
        require(
            sites.all(|site| {
                (site.context.0 as usize) < self.contexts.len() && self.has_stack(site.stack)
            }),
            "a page fault has a stack that was never named",
        )?;
        self.rss_sites.add(changes.rss_sites, changes.rss);
        Ok(())
    }

    pub fn set_threads(&mut self, threads: Vec<ThreadStack>) -> Result<(), &'static str> {
        require(
            threads.len() <= limits::THREADS,
            "the stacks of too many threads are sent at once",
        )?;
        require(
            threads.iter().all(|one| self.has_stack(one.stack)),
            "a thread has a stack that was never named",
        )?;
        let mut contexts = threads.iter().filter_map(|one| one.context);
        require(
            contexts.all(|context| (context.0 as usize) < self.contexts.len()),
            "a thread is in spans that were never named",
        )?;
        self.threads = threads;
        Ok(())
    }

    fn has_stack(&self, stack: CallId) -> bool {
        (stack.0 as usize) < self.calls.len()
    }

    /// The messages that rebuild it, with the same ids.
    pub fn messages(&self) -> Vec<Message> {
        let counts = self.counts().map(|(context, stack, Samples { running, blocked })| {
            SampleCount { context, stack, running, blocked }
        });
        let all = Additions {
            frames: self.frames.iter().map(|(frame, _)| CodeFrame::clone(frame)).collect(),
            calls: self.calls.iter().map(|&(call, _)| call).collect(),
            contexts: self.contexts.iter().map(|context| SampleContext::clone(context)).collect(),
            counts: counts.collect(),
            source_files: self.source_files().cloned().collect(),
            own_packages: self.own_packages().into(),
        };
        let threads =
            (!self.threads.is_empty()).then(|| Message::ThreadStacks(self.threads.clone()));
        self.state
            .map(Message::Sampling)
            .into_iter()
            .chain(all.into_messages())
            .chain(self.rss_sites.messages())
            .chain(threads)
            .collect()
    }

    /// Whether sampling has been on at any time.
    pub fn has_begun(&self) -> bool {
        self.state.is_some()
    }

    /// Whether sampling was on when the sampler last said.
    pub fn is_on(&self) -> bool {
        self.state.is_some_and(|state| state.is_on)
    }

    /// The time that one sample stands for.
    pub fn period(&self) -> Nanos {
        self.state.map_or(Nanos::ZERO, |state| state.period)
    }

    pub fn total(&self) -> Samples {
        self.total
    }

    pub fn rss_sites(&self) -> &SiteTable {
        &self.rss_sites
    }

    /// The frame that a page fault is charged to: the program's innermost, or else the innermost.
    pub fn site_frame(&self, stack: CallId) -> FrameId {
        let own = self.stack(stack).find(|&id| self.is_own(id));
        own.unwrap_or(self.calls[stack.0 as usize].0.frame)
    }

    /// Where each thread was when all were last looked at.
    pub fn threads(&self) -> &[ThreadStack] {
        &self.threads
    }

    pub fn frame(&self, id: FrameId) -> &CodeFrame {
        &self.frames[id.0 as usize].0
    }

    /// `None` for an id from a later moment of a replay.
    pub fn find_frame(&self, id: FrameId) -> Option<&CodeFrame> {
        self.frames.get(id.0 as usize).map(|(frame, _)| &**frame)
    }

    pub fn frames(&self) -> impl Iterator<Item = &CodeFrame> {
        self.frames.iter().map(|(frame, _)| &**frame)
    }

    /// Whether the frame is the program's own code, and not a runtime's or a dependency's.
    pub fn is_own(&self, id: FrameId) -> bool {
        self.is_own[id.0 as usize]
    }

    pub(super) fn own_packages(&self) -> &[String] {
        self.own_packages.names()
    }

    pub fn source_file(&self, module: &str, path: &str) -> Option<&SourceFile> {
        self.source_files.get(&(module.into(), path.into())).map(|file| &**file)
    }

    pub(super) fn source_files(&self) -> impl Iterator<Item = &SourceFile> {
        self.source_files.values().map(|file| &**file)
    }

    pub fn symbol(&self, id: FrameId) -> SymbolId {
        self.frames[id.0 as usize].1
    }

    pub fn context(&self, id: ContextId) -> &SampleContext {
        &self.contexts[id.0 as usize]
    }

    pub(super) fn contexts(&self) -> impl Iterator<Item = &SampleContext> {
        self.contexts.iter().map(|context| &**context)
    }

    /// In no particular order.
    pub(super) fn counts(&self) -> impl Iterator<Item = (ContextId, CallId, Samples)> {
        self.counts.iter().map(|(&(context, stack), &samples)| (context, stack, samples))
    }

    /// The frames of a stack, innermost first.
    pub fn stack(&self, stack: CallId) -> impl Iterator<Item = FrameId> {
        let call = |id: CallId| self.calls[id.0 as usize].0;
        std::iter::successors(Some(call(stack)), move |inner| inner.caller.map(call))
            .map(|call| call.frame)
    }
}

fn require(holds: bool, fault: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(fault) }
}

pub fn frame_bytes(frame: &CodeFrame) -> usize {
    frame.name.len() + frame.module.len() + frame.file.as_ref().map_or(0, String::len)
}

pub fn context_bytes(context: &SampleContext) -> usize {
    let bytes = |name: &String| size_of::<String>() + name.len();
    match context {
        SampleContext::Spans(spans) => spans.function.iter().chain(&spans.phases).map(bytes).sum(),
        SampleContext::Unknown => 0,
        SampleContext::Thread(name) => bytes(name),
    }
}

/// Changes of any size.
#[derive(Default)]
pub struct Additions {
    pub frames: Vec<CodeFrame>,
    pub calls: Vec<Call>,
    pub contexts: Vec<SampleContext>,
    pub counts: Vec<SampleCount>,
    pub source_files: Vec<SourceFile>,
    pub own_packages: Vec<String>,
}

impl Additions {
    /// Each list comes whole before the next, which uses its ids.
    pub fn into_messages(self) -> Vec<Message> {
        fn pieces<T: Clone>(
            list: &[T],
            most: usize,
            place: fn(&mut ProfileChanges) -> &mut Vec<T>,
        ) -> impl Iterator<Item = Message> {
            list.chunks(most).map(move |piece| {
                let mut changes = ProfileChanges::default();
                *place(&mut changes) = piece.into();
                Message::Profile(changes)
            })
        }
        pieces(&self.own_packages, FRAMES_IN_MESSAGE, |it| &mut it.own_packages)
            .chain(pieces(&self.frames, FRAMES_IN_MESSAGE, |it| &mut it.frames))
            .chain(pieces(&self.source_files, FRAMES_IN_MESSAGE, |it| &mut it.source_files))
            .chain(pieces(&self.calls, NUMBERS_IN_MESSAGE, |it| &mut it.calls))
            .chain(pieces(&self.contexts, CONTEXTS_IN_MESSAGE, |it| &mut it.contexts))
            .chain(pieces(&self.counts, NUMBERS_IN_MESSAGE, |it| &mut it.counts))
            .collect()
    }
}
