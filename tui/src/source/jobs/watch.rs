//! Watches a tree of processes as a build, and sends what it finds.

use phasetop_import::outlet::Outlet;
use phasetop_ledger::build::{BuildFact, BuildSummary, Exit, GraphSource};
use phasetop_ledger::message::ProcessSample;
use phasetop_ledger::tally::Sink;
use phasetop_ledger::{JobId, Message, Nanos, Quality, StreamId};
use phasetop_model::build::JobOptions;
use phasetop_protocol::event::{Event, ScreenFact, Sender};
use phasetop_system::tree::{Tree, TreeChange};

use super::finder::JobFinder;
use super::roster::Roster;
use super::slot::JobActivity;
use super::slots::JobSlots;

/// From one sample to the next.
const TICK: Nanos = Nanos::from_millis(100);

pub struct BuildWatch {
    pub tree: Tree,
    finder: JobFinder,
    slots: JobSlots,
    /// What the jobs that a build tool has claimed have done, in order, until the slots are given it.
    pub claimed_activities: Vec<(JobId, Nanos, JobActivity)>,
    stream: StreamId,
    sender: Sender,
    next_sample: Nanos,
    /// Every start and end before this moment has been dealt with.
    settled: Nanos,
    sent_summary: Option<BuildSummary>,
    has_reported_misses: bool,
}

impl BuildWatch {
    pub fn new(
        tree: Tree,
        summary: BuildSummary,
        options: JobOptions,
        stream: StreamId,
        sender: &Sender,
    ) -> Self {
        Self {
            finder: JobFinder::new(tree.root(), summary, options.arguments),
            tree,
            slots: JobSlots::default(),
            claimed_activities: Vec::new(),
            stream,
            sender: sender.clone(),
            next_sample: Nanos::ZERO,
            settled: Nanos::ZERO,
            sent_summary: None,
            has_reported_misses: false,
        }
    }

    /// The first scan from `time` on will take a sample.
    pub fn schedule_sample(&mut self, time: Nanos) {
        self.next_sample = time;
    }

    /// Scans until the jobs that are already running have their names, which for ninja takes its
    /// graph, and gives a sample. It is `now`, and it gives up after `patience`.
    pub fn first_scan(&mut self, now: Nanos, patience: Nanos) -> Option<ProcessSample> {
        loop {
            self.schedule_sample(Nanos::ZERO);
            let sample = self.scan(|_| {})?;
            if self.settled > now || sample.time > now + patience || !self.tree.has_root() {
                return Some(sample);
            }
            self.tree.wait();
        }
    }

    /// Whether a known build tool or compiler has been seen.
    pub fn has_build_tool(&self) -> bool {
        self.finder.has_build_tool()
    }

    /// See [`Roster::time_of_helpers`].
    pub fn time_of_helpers(&self) -> Nanos {
        self.finder.roster.time_of_helpers()
    }

    pub fn has_had_jobs(&self) -> bool {
        self.finder.roster.has_had_jobs()
    }

    /// For a source that knows more of the jobs than their processes tell. It also gives the moment
    /// up to which the roster is complete.
    pub fn roster(&mut self) -> (&mut Roster, &Tree, Nanos) {
        (&mut self.finder.roster, &self.tree, self.settled)
    }

    /// Says that such a source has added dependencies. Those of an outer build tool go first.
    pub fn note_graph(&mut self, source: GraphSource) {
        if self.finder.summary.graph == GraphSource::Timing {
            self.finder.summary.graph = source;
        }
    }

    /// Scans the tree, and takes a sample if one is due. `observe` sees what has changed.
    pub fn scan(&mut self, observe: impl FnOnce(&[TreeChange])) -> Option<ProcessSample> {
        let now = self.tree.scan();
        let sample = (now >= self.next_sample).then(|| {
            // More often at first, for the sake of short commands.
            self.next_sample = now + now.min(TICK);
            self.tree.sample(now)
        });
        let changes = self.tree.take_changes();
        observe(&changes);
        self.settled = self.finder.advance(changes, self.tree.members(), now);
        sample
    }

    /// Call it when the root has ended, after a last scan.
    pub fn finish(&mut self, time: Nanos, exit: Option<Exit>) {
        self.finder.finish(time, exit);
        self.settled = time;
    }

    /// Sends the slots as workers. Call it between a sample and its tick. Claimed jobs always get
    /// slots, and the others only if it `shows_all_jobs`.
    pub fn send_slots(&mut self, shows_all_jobs: bool, outlet: &mut Outlet) {
        let JobFinder { activities, roster, .. } = &mut self.finder;
        if !shows_all_jobs {
            let end = |job| (job, self.settled, JobActivity::JobEnds(Quality::Exact));
            *activities = self.slots.running_jobs().map(end).collect();
        }
        // The two lists are merged by time, so that a slot is free when the next job needs it.
        let mut found = activities.drain(..).filter(|it| !roster.is_claimed(it.0)).peekable();
        for claimed in self.claimed_activities.drain(..) {
            while let Some(earlier) = found.next_if(|it| it.1 <= claimed.1) {
                self.slots.play(earlier, roster, outlet);
            }
            self.slots.play(claimed, roster, outlet);
        }
        for later in found {
            self.slots.play(later, roster, outlet);
        }
        self.slots.flush(self.settled, roster, outlet);
        if let Some(progress) = self.finder.progress(self.settled) {
            outlet.send(Message::Progress(progress));
        }
        let lacks_jobs = shows_all_jobs && self.tree.may_lack_members();
        if lacks_jobs && !std::mem::replace(&mut self.has_reported_misses, true) {
            outlet.send(Message::EventsLost(()));
        }
    }

    /// Sends what has changed of the jobs and processes. `cpu` is that of the whole tree.
    pub fn send_facts(&mut self, cpu: Option<Nanos>) {
        let finder = &mut self.finder;
        finder.activities.clear();
        for warning in finder.warnings.drain(..) {
            self.sender.send(Event::Warning(warning));
        }
        let lines = std::mem::take(&mut finder.command_lines);
        if !lines.is_empty() {
            self.sender.send(Event::ScreenOnly(ScreenFact::CommandLines(lines)));
        }
        let mut facts = finder.roster.take_facts(self.settled);
        let unaccounted_cpu = cpu.map(|cpu| cpu - finder.roster.cpu());
        let summary = BuildSummary { unaccounted_cpu, ..finder.summary };
        if self.sent_summary.replace(summary) != Some(summary) {
            facts.push(BuildFact::Summary(summary));
        }
        if !facts.is_empty() {
            let messages = facts.into_iter().map(Message::from).collect();
            self.sender.send(Event::Messages(self.stream, messages));
        }
    }
}
