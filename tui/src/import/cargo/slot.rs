//! One of cargo's job slots as a worker: its timeline, its busy time and what it is in.

use phasetop_protocol::message::{Slice, Stacks, Timeline, Work, WorkerName};
use phasetop_protocol::tally::Sink;
use phasetop_protocol::totals::Cost;
use phasetop_protocol::{Message, Nanos, PathId, Pid, WorkerId};

use super::books::Books;
use super::journal::Job;
use super::running::Running;
use crate::import::processes::Tree;
use crate::import::time_passes::line::Pass;

pub struct Slot {
    id: WorkerId,
    job: Option<Running>,
    /// Busy time and the timeline are accounted for up to here.
    drawn: Nanos,
    slices: Vec<Slice>,
    /// CPU time of the jobs that have ended, and of the current one as last sampled.
    cpu: (Nanos, Nanos),
}

impl Slot {
    pub fn new(id: WorkerId, started: Nanos, books: &mut Books) -> Self {
        books.outlet.send(Message::Worker(WorkerName {
            id,
            name: format!("job-{id}"),
            pid: None,
            started,
        }));
        Self { id, job: None, drawn: started, slices: Vec::new(), cpu: Default::default() }
    }

    pub fn pid(&self) -> Option<Pid> {
        self.job.as_ref().map(|job| job.pid)
    }

    pub fn reached(&self) -> Nanos {
        self.drawn
    }

    pub fn start(&mut self, pid: Pid, job: Job, start: Nanos, books: &mut Books) {
        self.drawn = start.max(self.drawn);
        self.job = Some(Running::new(self.id, pid, job, self.drawn, books));
    }

    pub fn pass_ended(&mut self, pass: Pass, elapsed: Nanos, books: &mut Books) {
        self.draw(elapsed, books);
        self.job.iter_mut().for_each(|job| job.pass_ended(pass.clone(), elapsed, books));
    }

    pub fn end(&mut self, elapsed: Nanos, cpu: Option<Nanos>, books: &mut Books) {
        self.draw(elapsed, books);
        self.cpu = (self.cpu.0 + self.cpu.1.max(cpu.unwrap_or_default()), Nanos::ZERO);
        self.job.take().into_iter().for_each(|job| job.end(elapsed, books));
    }

    /// Ends a job that is only known to have run up to the last flush.
    pub fn end_unseen(&mut self, books: &mut Books) {
        let elapsed = self.job.as_ref().map(|job| self.drawn - job.start);
        self.end(elapsed.unwrap_or_default(), None, books);
    }

    fn draw(&mut self, elapsed: Nanos, books: &mut Books) {
        let Some(job) = self.job.as_ref().filter(|job| job.start + elapsed > self.drawn) else {
            return;
        };
        let (start, length) = (self.drawn, job.start + elapsed - self.drawn);
        let (path, function) = (job.current_path(books), Some(job.name().into()));
        self.slices.push(Slice { start, length, busy: length, path, in_path: length, function });
        self.drawn += length;
    }

    pub fn flush(&mut self, now: Nanos, tree: &Tree, books: &mut Books) {
        let elapsed = self.job.as_ref().map(|job| now - job.start).unwrap_or_default();
        self.draw(elapsed, books);
        let (worker, slices) = (self.id, std::mem::take(&mut self.slices));
        let mut stacks = Stacks { worker, changed: self.drawn, ..Stacks::default() };
        if let Some(job) = &self.job {
            job.publish(elapsed, books);
            let path = job.current_path(books);
            stacks.phases.extend((path != PathId::ROOT).then_some((path, job.since)));
            stacks.functions.push((job.name().into(), job.start));
            stacks.changed = job.since;
            self.cpu.1 = self.cpu.1.max(tree.cpu_under(job.pid));
        }
        let busy = slices.iter().map(|slice| slice.busy).sum();
        let functions = Cost { self_time: busy, ..Cost::default() };
        books.outlet.send(Message::Stacks(stacks));
        books.outlet.send(Message::Timeline(Timeline { worker, slices }));
        // With no length, a ledger draws no slice of its own.
        let (until, length, cpu) = (now, Nanos::ZERO, Some(self.cpu.0 + self.cpu.1));
        books.outlet.send(Message::Work(Work {
            worker,
            until,
            length,
            busy,
            functions,
            cpu,
            ended: false,
        }));
    }
}
