//! The thread that names the addresses of samples, and sends the samples on as events.

use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use phasetop_import::demangled;
use phasetop_ledger::sampling::{
    BlockedIn, CodeFrame, FrameId, SampleContext, SamplingState, ThreadActivity, ThreadStack,
};
use phasetop_ledger::{Message, Pid, StreamId};
use phasetop_model::profile::{Mark, OwnPackages, ProfileBuilder, Samples, package};
use phasetop_output::report::source_text::source_file;
use phasetop_protocol::event::{Event, Sender};
use phasetop_system::stacks::{
    Activity, AddressKey, CallStack, CodeAddress, MemoryStep, Sample, Symbolizer, ThreadDump,
    TouchId, Truncation,
};

use super::distribution::EntryPoints;
use super::sleeps::ThreadContext;
use super::touches::Touches;

/// Samples are sent on in batches, this often.
const BATCH_TIME: Duration = Duration::from_millis(100);
/// The cache of addresses is emptied when it has this many.
const MOST_ADDRESSES: usize = 1 << 18;
/// No more source files than this are looked at, and so can be quoted.
const MOST_SOURCE_FILES: usize = 1 << 14;
const LONGEST_PATH: usize = 1024;
/// Enough to see past a program's own wrappers of `malloc`.
const ADDRESSES_OF_SITE: usize = 3;
/// A profile's messages belong to no stream, so any will do for their events.
pub const NO_STREAM: StreamId = StreamId(0);

const LOST_DETAIL: &str = "there are too many distinct native stacks to keep: some later samples \
                           have lost their callers, or count for the function (other)";

pub enum NamingTask {
    Samples(Vec<(Sample, SampleContext)>),
    Dump(Vec<(ThreadDump, ThreadContext)>),
    /// Samples of page faults, and steps that may also name those which are yet to come.
    Memory(Vec<(TouchId, Sample, SampleContext)>, Vec<MemoryStep>),
    State(SamplingState),
    Warning(String),
}

pub struct Namer {
    events: Sender,
    symbolizer: Symbolizer,
    builder: ProfileBuilder,
    addresses: HashMap<AddressKey, Vec<FrameId>>,
    /// The module and the path of each source file that has been looked at.
    source_files: HashSet<(String, String)>,
    /// The frames that may be the program's own, each with its package if it is in one.
    packages: HashMap<FrameId, Option<String>>,
    entry_points: EntryPoints,
    touches: Touches,
    last_dump: Vec<ThreadStack>,
    has_warned_of_detail: bool,
}

impl Namer {
    /// Works until there are no more jobs.
    pub fn run(jobs: Receiver<NamingTask>, events: Sender) {
        let mut namer = Self {
            events,
            symbolizer: Symbolizer::default(),
            builder: ProfileBuilder::default(),
            addresses: HashMap::default(),
            source_files: HashSet::default(),
            packages: HashMap::default(),
            entry_points: EntryPoints::default(),
            touches: Touches::default(),
            last_dump: Vec::new(),
            has_warned_of_detail: false,
        };
        while let Ok(first) = jobs.recv() {
            let deadline = Instant::now() + BATCH_TIME;
            let mut next: Result<NamingTask, RecvTimeoutError> = Ok(first);
            while let Ok(job) = next {
                namer.take(job);
                let Some(left) = deadline.checked_duration_since(Instant::now()) else { break };
                next = jobs.recv_timeout(left);
            }
            namer.send(None);
        }
    }

    fn take(&mut self, job: NamingTask) {
        match job {
            NamingTask::Samples(samples) => {
                for (sample, context) in samples {
                    self.count(&sample, context);
                }
            }
            NamingTask::Dump(dumps) => {
                let threads: Vec<_> =
                    dumps.into_iter().map(|(dump, place)| self.thread(dump, place)).collect();
                // The last that was seen of a process stays when it has ended.
                if !threads.is_empty() && threads != self.last_dump {
                    self.last_dump.clone_from(&threads);
                    self.send(Some(ProfileBuilder::thread_message(threads)));
                }
            }
            NamingTask::Memory(touches, steps) => {
                for (id, sample, context) in touches {
                    let (frames, own_frames) = self.site_frames(&sample.stack);
                    self.touches.place(id, self.builder.rss_site(context, &frames, own_frames));
                }
                self.touches.advance(steps, &mut self.builder);
            }
            NamingTask::State(state) => self.send(Some(Message::Sampling(state))),
            NamingTask::Warning(text) => _ = self.events.send(Event::Warning(text)),
        }
    }

    fn count(&mut self, sample: &Sample, context: SampleContext) {
        let (frames, own_frames) = self.frames(&sample.stack);
        let weight = u64::from(sample.weight);
        let (running, blocked) = if sample.is_blocked() { (0, weight) } else { (weight, 0) };
        self.builder.add(context, &frames, own_frames, Samples { running, blocked });
        if let Some(innermost) = sample.stack.addresses.first() {
            self.symbolizer.note_sample(innermost);
        }
    }

    fn thread(&mut self, dump: ThreadDump, place: ThreadContext) -> ThreadStack {
        let (thread, (frames, own_frames)) = (&dump.sample.thread, self.frames(&dump.sample.stack));
        ThreadStack {
            pid: Pid(thread.process.0),
            thread: thread.id,
            name: thread.name.clone(),
            worker: place.worker,
            context: Some(self.builder.context(place.context, 1)),
            activity: match dump.activity {
                Activity::Running => ThreadActivity::Running,
                Activity::Stopped => ThreadActivity::Stopped,
                Activity::Blocked { call, target } => {
                    ThreadActivity::Blocked(BlockedIn { call, target })
                }
            },
            stack: self.builder.stack(&frames, own_frames),
        }
    }

    /// As [`Self::frames`], for a page fault. There can be far more of those than of other samples,
    /// so only the innermost few addresses of the program and of each package are kept, if there are
    /// any. A package may turn out later to be the program.
    fn site_frames(&mut self, stack: &CallStack) -> (Vec<FrameId>, usize) {
        let all: Vec<_> = stack.addresses.iter().map(|at| self.frames_at(at).to_vec()).collect();
        let (mut kept, mut ends) = (Vec::new(), Vec::new());
        let mut counts = HashMap::<&Option<String>, usize>::default();
        for frames in all {
            let packages = HashSet::from_iter(frames.iter().filter_map(|id| self.packages.get(id)));
            let mut is_wanted = false;
            for package in packages {
                let count = counts.entry(package).or_default();
                *count += 1;
                is_wanted |= *count <= ADDRESSES_OF_SITE;
            }
            if is_wanted {
                kept.extend(frames);
                ends.push(kept.len());
            }
        }
        match ends.first() {
            Some(&innermost) => (kept, innermost),
            None => self.frames(&CallStack { is_in_kernel: false, ..stack.clone() }),
        }
    }

    /// The frames with their marks, innermost first, and how many are of the symbol that ran.
    fn frames(&mut self, stack: &CallStack) -> (Vec<FrameId>, usize) {
        let mut frames =
            Vec::from_iter(stack.is_in_kernel.then(|| self.builder.mark(Mark::Kernel)));
        let mut own_frames = frames.len();
        for address in &stack.addresses {
            frames.extend_from_slice(self.frames_at(address));
            if own_frames == 0 {
                own_frames = frames.len();
            }
        }
        frames.extend(stack.cut.map(|cut| {
            self.builder.mark(match cut {
                Truncation::NoUnwindData => Mark::NoUnwindData,
                Truncation::TooDeep => Mark::TooDeep,
                Truncation::Unread => Mark::NoStack,
            })
        }));
        (frames, own_frames)
    }

    fn frames_at(&mut self, address: &CodeAddress) -> &[FrameId] {
        if self.addresses.len() >= MOST_ADDRESSES {
            self.addresses.clear();
        }
        self.addresses.entry(address.key()).or_insert_with(|| {
            let frames = self.symbolizer.frames(address).into_iter().map(|frame| {
                if let (Some(path), Some(built)) = (&frame.file, address.built())
                    && self.source_files.len() < MOST_SOURCE_FILES
                    && path.len() <= LONGEST_PATH
                    && self.source_files.insert((frame.module.clone(), path.clone()))
                {
                    let is_compiled = |real_path: &Path, text: &[u8]| {
                        self.symbolizer.may_be_source(address, path, real_path, text)
                    };
                    self.builder.add_source_file(source_file(
                        &frame.module,
                        path,
                        built,
                        is_compiled,
                    ));
                }
                let frame = CodeFrame {
                    name: demangled(&frame.name).unwrap_or(frame.name),
                    module: frame.module,
                    file: frame.file,
                    line: frame.line,
                    is_inlined: frame.is_inlined,
                };
                self.builder.add_own_packages(&self.entry_points.packages_of(&frame));
                let package = package(&frame).map(String::from);
                let may_be_own = package.is_some() || OwnPackages::default().is_own(&frame);
                let id = self.builder.frame(frame);
                self.packages.extend(may_be_own.then_some((id, package)));
                id
            });
            frames.collect()
        })
    }

    /// Sends all that is new, and then `last`, which may use its ids.
    fn send(&mut self, last: Option<Message>) {
        let mut warnings = self.symbolizer.take_hints();
        if self.builder.has_lost_detail()
            && !std::mem::replace(&mut self.has_warned_of_detail, true)
        {
            warnings.push(LOST_DETAIL.into());
        }
        for warning in warnings {
            self.events.send(Event::Warning(warning));
        }
        let mut messages = self.builder.take_messages();
        messages.extend(last);
        if !messages.is_empty() {
            self.events.send(Event::Messages(NO_STREAM, messages));
        }
    }
}
