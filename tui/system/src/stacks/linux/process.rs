//! Keeps up with the threads of one process, from the stream's records and from `/proc`.

use std::collections::BTreeMap;
use std::time::Duration;

use phasetop_ledger::sampling::ThreadId;
use phasetop_ledger::{Nanos, Pid};

use super::balance::Balance;
use super::blocked::BlockedSampler;
use super::capture::{PerfRecord, RecordKind};
use super::clock;
use super::kernel_time::KernelTime;
use super::memory::MemoryAccount;
use super::process_state::ProcessState;
use super::sampled_thread::{SampledThread, StreamCoverage};
use super::tools::Tools;
use crate::procfs::{self, Task, TaskState};
use crate::stacks::sample::{Moment, SampleScope};

pub struct ProcessSampler {
    pub id: Pid,
    start_time: Option<Nanos>,
    pub scope: SampleScope,
    pub state: ProcessState,
    pub threads: BTreeMap<ThreadId, SampledThread>,
    /// When its threads were last listed, or when it started if that was while it was sampled.
    listed_at: Option<Moment>,
    /// It has started since the last round.
    is_new: bool,
    has_reported_end: bool,
    /// The stream may not have reported every mapping that it has made.
    pub has_unrecorded_mappings: bool,
}

impl ProcessSampler {
    /// For a process that was running before it was sampled.
    pub fn new(id: Pid, scope: SampleScope) -> Self {
        Self {
            id,
            start_time: Task::main_thread_of(id).start_time(),
            scope,
            state: ProcessState::default(),
            threads: BTreeMap::new(),
            listed_at: None,
            is_new: false,
            has_reported_end: false,
            has_unrecorded_mappings: true,
        }
    }

    /// For a process all of whose time is to count. It started at about this moment.
    pub fn born(id: Pid, scope: SampleScope, moment: Moment, period: Duration) -> Self {
        let mut process = Self { listed_at: Some(moment), is_new: true, ..Self::new(id, scope) };
        process.state.balance = Balance::from_birth(id, period);
        process.state.kernel_time = KernelTime::from_birth();
        process.state.memory = MemoryAccount::from_birth();
        process.state.read_namespaces(Task::main_thread_of(id));
        process
    }

    /// Notes that the stream has followed this new process from its start.
    pub fn follow_from_birth(&mut self, parent: Option<(&Self, ThreadId)>, moment: Moment) {
        let name = parent.map(|(parent, thread)| parent.name_of(thread)).unwrap_or_default();
        if let Some((parent, _)) = parent {
            self.state.space = parent.state.space.forked(moment);
        }
        self.has_unrecorded_mappings = parent.is_some_and(|(parent, _)| !parent.has_all_mappings());
        self.add_thread(
            Task::main_thread_of(self.id),
            name,
            StreamCoverage::Followed,
            Some(moment),
        );
    }

    fn name_of(&self, thread: ThreadId) -> String {
        self.threads.get(&thread).map(|thread| thread.watched.name().into()).unwrap_or_default()
    }

    fn add_thread(
        &mut self,
        task: Task,
        name: String,
        coverage: StreamCoverage,
        born: Option<Moment>,
    ) {
        self.threads
            .insert(task.thread, SampledThread::new(task, name, (coverage, born), &self.state));
    }

    pub fn widen_scope(&mut self, scope: SampleScope) {
        if scope.blocked_threads && !self.scope.blocked_threads {
            // What they have slept so far was before they were to be sampled.
            for thread in self.threads.values_mut() {
                thread.blocked = BlockedSampler::default();
            }
        }
        self.scope.descendants |= scope.descendants;
        self.scope.blocked_threads |= scope.blocked_threads;
        self.state.samples_blocked_threads = self.scope.blocked_threads;
    }

    pub fn is_alive(&self) -> bool {
        self.threads.values().any(SampledThread::is_alive)
    }

    /// Whether its last thread has ended. It says so once.
    pub fn take_end(&mut self) -> bool {
        !self.threads.is_empty()
            && !self.is_alive()
            && !std::mem::replace(&mut self.has_reported_end, true)
    }

    /// Whether the stream reports each of its threads.
    pub fn is_followed(&self) -> bool {
        self.threads.values().all(|thread| thread.coverage != StreamCoverage::Unfollowed)
    }

    fn has_all_mappings(&self) -> bool {
        !self.has_unrecorded_mappings && self.is_followed()
    }

    /// Reads them through any thread that can tell, since the main one may have ended.
    pub fn read_mappings(&mut self) {
        let mut live = self.threads.values().filter(|thread| thread.is_alive());
        live.any(|thread| self.state.space.read(thread.watched.task));
    }

    /// See [`MemoryAccount::read`].
    pub fn read_memory(&mut self) {
        if let Some(thread) = self.threads.values().find(|thread| thread.is_alive()) {
            self.state.memory.read(thread.watched.task);
        }
    }

    /// Call it before fetching records, so that all samples of the time that it reads are in them.
    /// Gives the CPU time since the last reading.
    pub fn read_clock(&mut self, period: Duration) -> Duration {
        if !self.is_alive() {
            return Duration::ZERO;
        }
        let time = self.state.balance.read_clock(self.id, period);
        // Without the stream, the CPU time after a process's last reading is never seen, nor is any
        // of one that falls between two rounds. To make up for both, the first reading counts as a
        // whole period, if the process is running and has not had to wait for a CPU.
        let main = Task::main_thread_of(self.id);
        if std::mem::take(&mut self.is_new)
            && !self.is_followed()
            && main.state() == TaskState::Running
            && main.run_counts().is_some_and(|counts| counts.waiting < period / 10)
        {
            self.state.balance.owed.add(period.saturating_sub(time));
        }
        time
    }

    /// Call it before taking in the records up to the moment.
    pub fn prepare_for_records(&mut self, until: Moment, has_lost: bool) {
        if has_lost {
            self.state.balance.note_loss();
            for thread in self.threads.values_mut() {
                thread.may_have_children = true;
            }
        }
        if std::mem::take(&mut self.has_unrecorded_mappings) || has_lost {
            self.read_mappings();
        } else if self.is_followed() {
            self.state.space.note_known_until(until);
        }
    }

    pub fn take_record(
        &mut self,
        PerfRecord { task, moment, kind }: PerfRecord,
        tools: &mut Tools,
    ) {
        if let RecordKind::Started { parent } = kind {
            match self.threads.get_mut(&task.thread).filter(|thread| thread.is_alive()) {
                Some(thread) if thread.coverage == StreamCoverage::Presumed => {
                    thread.coverage = StreamCoverage::Followed
                }
                Some(_) => {}
                None => self.add_thread(
                    task,
                    self.name_of(parent.thread),
                    StreamCoverage::Followed,
                    Some(moment),
                ),
            }
            return;
        }
        // A thread that calls `exec` takes the id of the main thread, which has ended by then.
        let is_exec = matches!(kind, RecordKind::Renamed { is_exec: true, .. });
        if self.threads.get(&task.thread).is_none_or(|thread| is_exec && !thread.is_alive()) {
            self.add_thread(task, task.name().unwrap_or_default(), StreamCoverage::Followed, None);
        }
        let (Some(thread), process) = (self.threads.get_mut(&task.thread), &mut self.state) else {
            return;
        };
        match kind {
            RecordKind::Sample(source, snapshot)
                if thread.coverage != StreamCoverage::Unfollowed =>
            {
                thread.blocked.note_awake(moment, tools);
                thread.running.take_streamed(
                    (source, moment, snapshot),
                    &thread.watched,
                    process,
                    tools,
                );
            }
            RecordKind::PageFault(page, snapshot) if !thread.watched.is_the_probes() => {
                let sample = thread.page_fault_sample(&snapshot, process, tools);
                process.memory.add_touch(moment, tools.memory.add_touch(sample), page);
            }
            RecordKind::Ended => thread.end(moment, process, tools),
            RecordKind::Renamed { name, is_exec } => {
                thread.watched.rename(name);
                if is_exec {
                    process.space.note_exec(moment);
                }
            }
            RecordKind::MappedCode(mapping) => process.space.note_mapping(mapping, moment),
            RecordKind::Sample(..)
            | RecordKind::PageFault(..)
            | RecordKind::Started { .. }
            | RecordKind::Switched { .. } => {}
        }
    }

    /// Takes in the threads that `/proc` lists, and lets go of those that have gone. The stream's
    /// records must be fetched between two calls. Says whether any thread is left.
    pub fn list_threads(&mut self, tools: &mut Tools) -> bool {
        let (now, mut tasks) = (clock::now(), procfs::tasks(self.id));
        if Task::main_thread_of(self.id).start_time() != self.start_time {
            tasks.clear();
        }
        tasks.sort_unstable_by_key(|task| task.thread);
        // A thread that has come or gone since the last listing is taken to have done so halfway.
        let halfway = self.listed_at.replace(now).map(|earlier| Moment((earlier.0 + now.0) / 2));
        let is_first = self.threads.is_empty();
        let any_is_followed =
            self.threads.values().any(|one| one.coverage == StreamCoverage::Followed);
        self.threads.retain(|&id, thread| {
            let is_listed = tasks.binary_search_by_key(&id, |task| task.thread).is_ok();
            thread.coverage = match (thread.coverage, is_listed) {
                (StreamCoverage::Gone, _) | (StreamCoverage::Ended, false) => return false,
                // The record of its end tells the moment, unless that has been lost.
                (StreamCoverage::Followed | StreamCoverage::Presumed, false) => {
                    StreamCoverage::Unlisted
                }
                (StreamCoverage::Unfollowed | StreamCoverage::Unlisted, false) => {
                    thread.end(halfway.unwrap_or(now), &mut self.state, tools);
                    StreamCoverage::Gone
                }
                (StreamCoverage::Ended, true)
                    if thread.watched.task.state() == TaskState::Ended =>
                {
                    StreamCoverage::Ended
                }
                (StreamCoverage::Followed | StreamCoverage::Unlisted, true) => {
                    StreamCoverage::Followed
                }
                (
                    StreamCoverage::Presumed | StreamCoverage::Unfollowed | StreamCoverage::Ended,
                    true,
                ) => StreamCoverage::Unfollowed,
            };
            true
        });
        if let Some(&task) = tasks.iter().find(|task| is_first && task.state() != TaskState::Ended)
        {
            self.state.read_namespaces(task);
        }
        let coverage =
            if any_is_followed { StreamCoverage::Presumed } else { StreamCoverage::Unfollowed };
        let born = halfway.filter(|_| self.state.balance.has_begun());
        for task in tasks {
            if !self.threads.contains_key(&task.thread) {
                self.add_thread(task, task.name().unwrap_or_default(), coverage, born);
            }
        }
        if self.is_new {
            self.read_clock(tools.options.period);
        }
        !self.threads.is_empty()
    }

    /// The processes that it has started unknown to the stream, if they are to be sampled too.
    pub fn find_children(&mut self) -> Vec<Pid> {
        let mut children = Vec::new();
        for thread in self.threads.values_mut().filter(|_| self.scope.descendants) {
            if std::mem::take(&mut thread.may_have_children) {
                children.extend(thread.watched.task.children());
            }
        }
        children
    }

    /// Forgets what counts only while sampling is on.
    pub fn stop_sampling(&mut self) {
        for thread in self.threads.values_mut() {
            thread.blocked = BlockedSampler::default();
            if thread.is_alive() {
                (thread.coverage, thread.may_have_children) = (StreamCoverage::Unfollowed, true);
            }
        }
        (self.state.balance, self.state.kernel_time) = Default::default();
    }
}
