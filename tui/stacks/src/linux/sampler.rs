//! Samples a set of processes, within a budget of CPU time.

use std::collections::BTreeMap;
use std::time::Duration;

use super::capture::{BriefTracer, Tracer};
use super::clock;
use super::code::CodeAddress;
use super::process::ProcessSampler;
use super::tools::Tools;
use crate::sample::{Moment, Options, ProcessId, Round, Scope, ThreadDump, Unsupported};

/// Looking at every thread takes at most this share of one CPU. With hundreds of threads it is
/// done less often than once a period, and each sample that it takes weighs more.
const SURVEY_SHARE: f64 = 0.05;
/// If the sampler has been held up for more periods than this, nothing is said of the rest.
const MOST_LATE_PERIODS: u32 = 10;
/// A dump waits this long for a running thread to get a CPU, and looks this often.
const DUMP_PATIENCE: Duration = Duration::from_millis(250);
const DUMP_POLL: Duration = Duration::from_millis(2);

/// It has no thread of its own: its owner calls [`Sampler::round`] once in each period.
pub struct Sampler {
    tools: Tools,
    processes: BTreeMap<ProcessId, ProcessSampler>,
    /// The moment up to which surveys have accounted, and how many periods the next is to wait.
    surveyed: Option<(Moment, u32)>,
}

impl Sampler {
    pub fn new(options: Options) -> Result<Self, Unsupported> {
        let tools = Tools {
            options,
            tracer: Box::new(BriefTracer::default()),
            unwinder: Default::default(),
            notices: Default::default(),
            samples: Vec::new(),
        };
        Ok(Self { tools, processes: BTreeMap::new(), surveyed: None })
    }

    /// Stops threads through `tracer` from now on, which traces the processes already.
    pub fn use_tracer(&mut self, tracer: Box<dyn Tracer>) {
        self.tools.tracer = tracer;
    }

    /// Samples a process until it ends. If it is sampled already, its scope is widened. The calling
    /// process is never sampled.
    pub fn add_process(&mut self, id: ProcessId, scope: Scope) {
        if id.0 == std::process::id() {
            return;
        }
        let process = self.processes.entry(id).or_insert_with(|| ProcessSampler::new(id, scope));
        process.scope.descendants |= scope.descendants;
        process.scope.blocked_threads |= scope.blocked_threads;
    }

    /// Starts sampling, or goes on with it, and gives what has been found since the last call.
    pub fn round(&mut self) -> Round<CodeAddress> {
        self.collect();
        if let Some((moment, weight)) = self.due_survey() {
            let cpu_before = clock::own_cpu_time();
            self.find_threads();
            for process in self.processes.values_mut() {
                process.survey(weight, &mut self.tools);
            }
            let cost = clock::own_cpu_time().saturating_sub(cpu_before);
            let periods = cost.div_duration_f64(self.tools.options.period) / SURVEY_SHARE;
            self.surveyed = Some((moment, periods as u32));
        }
        self.take_round()
    }

    /// Stops sampling until the next round, and gives what has been found since the last call.
    pub fn pause(&mut self) -> Round<CodeAddress> {
        self.collect();
        for process in self.processes.values_mut() {
            process.stop_sampling();
        }
        self.surveyed = None;
        self.take_round()
    }

    /// Says where every thread is now. It works while sampling is paused too.
    pub fn dump(&mut self) -> Vec<ThreadDump<CodeAddress>> {
        self.find_threads();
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
        }
    }

    fn collect(&mut self) {
        for process in self.processes.values_mut() {
            process.collect(&mut self.tools);
        }
    }

    fn take_round(&mut self) -> Round<CodeAddress> {
        Round {
            samples: std::mem::take(&mut self.tools.samples),
            notices: self.tools.notices.take(),
        }
    }

    /// If a survey is due: the moment up to which it accounts, and for how many periods.
    fn due_survey(&self) -> Option<(Moment, u32)> {
        let Some((accounted, wait)) = self.surveyed else { return Some((clock::now(), 1)) };
        let period = self.tools.options.period;
        let periods = clock::since(accounted).div_duration_f64(period).round() as u32;
        let weight = periods.min(wait.saturating_add(MOST_LATE_PERIODS));
        (periods >= wait.max(1)).then(|| (Moment(accounted.0 + period * periods), weight))
    }

    /// Takes in new threads and descendants, and lets go of what has ended.
    fn find_threads(&mut self) {
        let mut unvisited: Vec<ProcessId> = self.processes.keys().copied().collect();
        while let Some(id) = unvisited.pop() {
            let Some(process) = self.processes.get_mut(&id) else { continue };
            if !process.find_threads(&mut self.tools) {
                self.processes.remove(&id);
                continue;
            }
            for child in process.children().collect::<Vec<_>>() {
                if !self.processes.contains_key(&child) {
                    unvisited.push(child);
                }
                self.add_process(child, Scope { descendants: true, blocked_threads: false });
            }
        }
    }
}
