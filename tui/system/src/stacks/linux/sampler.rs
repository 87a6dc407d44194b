//! Samples a set of processes, within a budget of CPU time.

use std::collections::BTreeMap;
use std::time::Duration;

use phasetop_ledger::Pid;
use phasetop_ledger::sampling::ThreadId;

use super::capture::{PerfRecord, RecordBatch, RecordKind};
use super::clock;
use super::code::CodeAddress;
use super::endings::Endings;
use super::pace::CpuBudget;
use super::process::ProcessSampler;
use super::tools::Tools;
use crate::os;
use crate::ptrace::Tracer;
use crate::stacks::sample::{
    Method, Moment, Round, SampleScope, SamplerOptions, ThreadDump, Unsupported,
};

/// The shares of one CPU that listing the threads, and looking at each, may take. With hundreds of
/// threads they are done less often than once a period, and each sample that they take weighs more.
const LISTING_SHARE: f64 = 0.02;
const SURVEY_SHARE: f64 = 0.04;
/// The same for reading each process's RSS.
const RSS_SHARE: f64 = 0.02;
/// How many single samples one round may ask of perf events.
const SINGLE_SAMPLES: usize = 16;
/// A dump waits this long for a running thread to get a CPU, and looks this often.
const DUMP_PATIENCE: Duration = Duration::from_millis(250);
const DUMP_POLL: Duration = Duration::from_millis(2);

const DESCENDANT: SampleScope = SampleScope { descendants: true, blocked_threads: false };

/// Its owner calls [`Sampler::round`] once in each period.
pub struct Sampler {
    tools: Tools,
    processes: BTreeMap<Pid, ProcessSampler>,
    is_on: bool,
    /// The next process that is added is a command that has been started since this moment, and
    /// whether the stream follows it already.
    expected_command: Option<(Moment, bool)>,
    endings: Endings,
    listings: CpuBudget,
    surveys: CpuBudget,
    rss_readings: CpuBudget,
}

/// A thread of this process that is about to start a command.
#[derive(Clone, Copy, Debug)]
pub struct Launcher(ThreadId);

impl Launcher {
    pub fn current_thread() -> Self {
        Self(ThreadId(rustix::thread::gettid().as_raw_pid() as u32))
    }
}

impl Sampler {
    pub fn new(options: SamplerOptions) -> Result<Self, Unsupported> {
        Ok(Self {
            tools: Tools::new(options),
            processes: BTreeMap::new(),
            is_on: false,
            expected_command: None,
            endings: Endings::default(),
            listings: CpuBudget::new(LISTING_SHARE),
            surveys: CpuBudget::new(SURVEY_SHARE),
            rss_readings: CpuBudget::new(RSS_SHARE),
        })
    }

    /// Stops threads through `tracer` from now on, which traces the processes already.
    pub fn use_tracer(&mut self, tracer: Tracer) {
        self.tools.tracer = tracer;
    }

    /// Whether running threads have no stacks, and [`Self::allow_stops`] would give them some.
    pub fn needs_stops(&self) -> bool {
        let tools = &self.tools;
        tools.lacks_perf && !tools.may_stop && tools.options.method == Method::Automatic
    }

    /// Lets ptrace stop running threads where perf events are refused, which the program may notice.
    pub fn allow_stops(&mut self) {
        self.tools.may_stop = true;
    }

    /// Starts sampling, for a command that the thread starts next, and that must be the next
    /// process to be added. It inherits the perf events, so it is sampled from its first instruction
    /// on, and none of its threads or children takes a descriptor.
    pub fn expect_command(&mut self, Launcher(thread): Launcher) {
        self.start();
        let stream = self.tools.stream.as_mut();
        let is_followed = stream.is_some_and(|stream| stream.follow_commands_of(thread).is_ok());
        self.endings.start_from_zero();
        self.expected_command = Some((clock::now(), is_followed));
    }

    /// Samples a process until it ends. If it is sampled already, its scope is widened. The calling
    /// process is never sampled.
    pub fn add_process(&mut self, id: Pid, scope: SampleScope) {
        if id.0 == std::process::id() {
            return;
        }
        let create = || match self.expected_command.take() {
            Some((moment, is_followed)) => {
                let mut process =
                    ProcessSampler::born(id, scope, moment, self.tools.options.period);
                if is_followed {
                    process.follow_from_birth(None, moment);
                }
                process
            }
            None => ProcessSampler::new(id, scope),
        };
        self.processes.entry(id).or_insert_with(create).widen_scope(scope);
    }

    /// Starts sampling, or goes on with it, and gives what has been found since the last call.
    pub fn round(&mut self) -> Round<CodeAddress> {
        self.start();
        self.collect(false);
        if let Some(stream) = &mut self.tools.stream {
            let threads = self.processes.values().flat_map(|process| process.threads.values());
            stream.crowd.note_busy_threads(threads.filter(|one| one.running.is_starting()).count());
        }
        self.account(self.processes.values().any(|one| !one.state.balance.has_begun()));
        self.tools.single_samples_left = SINGLE_SAMPLES;
        for process in self.processes.values_mut().rev() {
            process.request_single_samples(&mut self.tools);
        }
        self.take_round()
    }

    /// Stops sampling until the next round, and gives what has been found since the last call.
    pub fn pause(&mut self) -> Round<CodeAddress> {
        if std::mem::take(&mut self.is_on) {
            self.collect(false);
            self.account(true);
            // The ends of the threads that the listing has just missed.
            self.collect(true);
            for process in self.processes.values_mut() {
                process.settle_finally(&mut self.tools);
                process.state.memory.close(&mut self.tools.memory);
                process.stop_sampling();
            }
            (self.tools.stream, self.expected_command) = (None, None);
            self.endings.restart();
        }
        self.take_round()
    }

    /// Says where every thread is now. It works while sampling is paused too.
    pub fn dump(&mut self) -> Vec<ThreadDump<CodeAddress>> {
        self.collect(false);
        if !self.is_on || self.processes.values().any(|process| process.threads.is_empty()) {
            self.list_threads();
        }
        self.tools.single_samples_left = if self.is_on { SINGLE_SAMPLES } else { usize::MAX };
        let (start, mut dumps) = (clock::now(), BTreeMap::new());
        let since = Moment(start.0.saturating_sub(self.tools.options.period));
        loop {
            let (is_last_call, mut is_incomplete) = (clock::since(start) >= DUMP_PATIENCE, false);
            for process in self.processes.values_mut() {
                is_incomplete |= process.dump(since, is_last_call, &mut dumps, &mut self.tools);
            }
            if !is_incomplete {
                return dumps.into_values().collect();
            }
            std::thread::sleep(DUMP_POLL);
            self.collect(false);
        }
    }

    fn start(&mut self) {
        if !std::mem::replace(&mut self.is_on, true) {
            os::ask_for_short_time_slices();
            self.tools.open_stream();
        }
    }

    fn take_round(&mut self) -> Round<CodeAddress> {
        Round {
            samples: std::mem::take(&mut self.tools.samples),
            memory: self.tools.memory.take(),
            notices: self.tools.notices.take(),
        }
    }

    /// Takes in what the kernel and the tracer have made since the last call.
    fn collect(&mut self, is_final: bool) {
        let period = self.tools.options.period;
        for process in self.processes.values_mut() {
            self.endings.note_seen(process.read_clock(period));
        }
        let may_read = self.expected_command.is_none()
            && self
                .processes
                .values()
                .all(|one| one.is_followed() && one.state.balance.has_begun());
        if !may_read && self.expected_command.is_none() {
            self.endings.restart();
        }
        let has_read = may_read && self.endings.read_clocks(is_final, &self.tools);
        if let Some(start) = self.rss_readings.start(false) {
            for process in self.processes.values_mut() {
                process.read_memory();
            }
            self.rss_readings.finish(start);
        }
        // The command's records wait until it is known which process it is.
        let stream = self.tools.stream.as_mut().filter(|_| self.expected_command.is_none());
        if let Some(RecordBatch { records, until, has_lost }) =
            stream.map(|stream| stream.next_batch())
        {
            for process in self.processes.values_mut().filter(|one| !one.threads.is_empty()) {
                process.prepare_for_records(until, has_lost);
            }
            for record in records {
                self.take_record(record, until);
            }
        }
        for process in self.processes.values_mut() {
            process.collect_single_samples(&mut self.tools);
            process.state.memory.settle(&mut self.tools.memory);
            if process.take_end() {
                process.state.memory.close(&mut self.tools.memory);
                self.endings.note_end(process.state.balance.latest_stand_in());
            }
        }
        if has_read {
            self.endings.settle(&mut self.tools);
        }
    }

    fn take_record(&mut self, record: PerfRecord, until: Moment) {
        let (id, period) = (record.task.process, self.tools.options.period);
        match record.kind {
            RecordKind::Started { parent } if parent.process != id => {
                // Its probe may have connected before this record has come.
                let known = self.processes.get(&id);
                let Some(parent_process) = self.processes.get(&parent.process) else { return };
                if !parent_process.scope.descendants || known.is_some_and(ProcessSampler::is_alive)
                {
                    return;
                }
                let mut child = ProcessSampler::born(id, DESCENDANT, record.moment, period);
                child.widen_scope(known.map_or(DESCENDANT, |known| known.scope));
                child.follow_from_birth(Some((parent_process, parent.thread)), record.moment);
                child.prepare_for_records(until, false);
                self.endings.note_seen(child.read_clock(period));
                self.processes.insert(id, child);
            }
            _ => {
                if let Some(process) =
                    self.processes.get_mut(&id).filter(|one| !one.threads.is_empty())
                {
                    process.take_record(record, &mut self.tools);
                }
            }
        }
    }

    /// Does as much of the work on `/proc` as is due, or all of it if `is_forced`.
    fn account(&mut self, is_forced: bool) {
        if let Some(start) = self.listings.start(is_forced) {
            self.list_threads();
            for process in self.processes.values_mut().filter(|one| one.is_followed()) {
                process.settle(false, &mut self.tools);
            }
            self.listings.finish(start);
        }
        if let Some(start) = self.surveys.start(is_forced) {
            if let Some(stream) = &mut self.tools.stream {
                stream.close_unused_events();
            }
            for process in self.processes.values_mut() {
                // Even with no probe, Python's threads are worth a look, as they may wait for the GIL.
                if process.threads.len() > 1 && self.tools.python.interpreters.is_open(process.id) {
                    process.widen_scope(SampleScope { descendants: false, blocked_threads: true });
                }
                process.survey(&mut self.tools);
                if !process.is_followed() {
                    process.settle(false, &mut self.tools);
                }
            }
            self.surveys.finish(start);
        }
    }

    /// Takes in new threads and descendants, and lets go of what has ended.
    fn list_threads(&mut self) {
        let mut unvisited: Vec<Pid> = self.processes.keys().copied().collect();
        while let Some(id) = unvisited.pop() {
            let Some(process) = self.processes.get_mut(&id) else { continue };
            if !process.is_alive() {
                process.settle(true, &mut self.tools);
            }
            if !process.list_threads(&mut self.tools) {
                process.state.memory.close(&mut self.tools.memory);
                self.processes.remove(&id);
                self.tools.python.forget(id);
                continue;
            }
            let is_counted = process.state.balance.has_begun();
            for child in process.find_children() {
                if child.0 == std::process::id() {
                    continue;
                }
                let create = || {
                    unvisited.push(child);
                    match is_counted {
                        true => ProcessSampler::born(
                            child,
                            DESCENDANT,
                            clock::now(),
                            self.tools.options.period,
                        ),
                        false => ProcessSampler::new(child, DESCENDANT),
                    }
                };
                self.processes.entry(child).or_insert_with(create).widen_scope(DESCENDANT);
            }
        }
    }
}
