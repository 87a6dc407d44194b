//! One job as messages, while it runs and when it ends.
//!
//! A change to a path cannot be taken back, so passes are sent once they are settled. A crate's
//! sums are sent whole each time, with the time since then under the pass that is next in order.

use phasetop_protocol::histogram::Histogram;
use phasetop_protocol::limits::MESSAGE_ROWS;
use phasetop_protocol::message::{PathChange, PathChanges, Span, Spans, Subject};
use phasetop_protocol::tally::Sink;
use phasetop_protocol::totals::{Cost, FunctionTimes, FunctionTotal, PathTimes};
use phasetop_protocol::{Message, Nanos, PathId, Pid, WorkerId, name};

use super::books::Books;
use super::journal::Job;
use super::passes::{Node, Passes};
use crate::import::time_passes::line::Pass;

pub struct Running {
    pub pid: Pid,
    pub start: Nanos,
    /// When the current pass began.
    pub since: Nanos,
    worker: WorkerId,
    /// Its start and end are measured, and not taken from samples.
    is_exact: bool,
    passes: Passes,
    settled: Vec<Node>,
    /// Its lines are those of an earlier compilation.
    is_replayed: bool,
    /// What this slot's earlier jobs of the same name added up to.
    earlier: FunctionTotal,
}

impl Running {
    pub fn new(worker: WorkerId, pid: Pid, job: Job, start: Nanos, books: &mut Books) -> Self {
        let is_exact = job.started.is_some();
        let is_timed = is_exact && job.untimed.is_none();
        let passes = if is_timed {
            Passes::new(job.writes_metadata, job.writes_code)
        } else {
            Passes::default()
        };
        if let Some(why) = job.untimed {
            books.outlet.send(Message::warning(format!("a crate's passes are not timed: {why}")));
        }
        let earlier = books.share(worker, &name::bounded(&job.name));
        Self {
            pid,
            start,
            since: start,
            worker,
            is_exact,
            passes,
            settled: Vec::new(),
            is_replayed: false,
            earlier,
        }
    }

    pub fn name(&self) -> &str {
        &self.earlier.name
    }

    pub fn current_path(&self, books: &mut Books) -> PathId {
        self.passes.current.map_or(PathId::ROOT, |pass| books.path(PathId::ROOT, pass))
    }

    pub fn pass_ended(&mut self, pass: Pass, elapsed: Nanos, books: &mut Books) {
        // Nothing that ran in this job can have taken longer than the job.
        self.is_replayed |= pass.duration > elapsed;
        if pass.name == "total" {
            return;
        }
        let before = self.passes.current;
        if self.passes.add(pass, elapsed) && self.passes.are_live() {
            self.settle(books);
        }
        if self.passes.current != before {
            self.since = self.start + elapsed;
        }
    }

    fn settle(&mut self, books: &mut Books) {
        let (roots, mut rows) = (self.passes.take(), Vec::new());
        books.walk(PathId::ROOT, &roots, &mut |path, node| {
            let mut durations = Histogram::default();
            durations.record(node.duration);
            let times = PathTimes {
                cost: node.cost(),
                total: node.duration,
                max: node.duration,
                ..PathTimes::default()
            };
            rows.push(PathChange { path, times, durations });
        });
        for rows in rows.chunks(MESSAGE_ROWS) {
            books
                .outlet
                .send(Message::Paths(PathChanges { worker: self.worker, rows: rows.into() }));
        }
        self.settled.extend(roots);
    }

    pub fn end(mut self, elapsed: Nanos, books: &mut Books) {
        let worker = self.worker;
        if self.is_replayed {
            self.passes.take();
            let text = "a crate's passes are not timed: your rustc wrapper took it from a cache";
            books.outlet.send(Message::warning(text));
        } else if self.passes.are_held_back {
            let text = "a crate has only its outermost passes: its compiler's output was held back";
            books.outlet.send(Message::warning(text));
        }
        self.settle(books);
        self.passes.current = None;
        self.publish(elapsed, books);

        let cost = Cost {
            self_time: elapsed - self.settled.iter().map(Node::charged).sum(),
            ..Cost::default()
        };
        let times = PathTimes { cost, ..PathTimes::default() };
        let rows = vec![PathChange { path: PathId::ROOT, times, durations: Histogram::default() }];
        books.outlet.send(Message::Paths(PathChanges { worker, rows }));

        let mut spans = vec![Span {
            subject: Subject::Function(self.name().into()),
            start: self.start,
            duration: elapsed,
        }];
        self.lay_out(PathId::ROOT, &self.settled, (Nanos::ZERO, elapsed), &mut spans, books);
        spans.reverse();
        for spans in spans.chunks(MESSAGE_ROWS) {
            books.outlet.send(Message::Spans(Spans { worker, spans: spans.into(), thinned: 0 }));
        }
    }

    /// Last first. A line is never early, so passes that seem to overlap are moved back in time.
    fn lay_out(
        &self,
        parent: PathId,
        nodes: &[Node],
        (from, mut until): (Nanos, Nanos),
        spans: &mut Vec<Span>,
        books: &mut Books,
    ) {
        let mut needed: Nanos =
            nodes.iter().filter(|node| !node.is_background()).map(|node| node.duration).sum();
        for node in nodes.iter().rev() {
            let mut end = node.end;
            if !node.is_background() {
                end = end.max(from + needed).min(until);
                (until, needed) = (end - node.duration, needed - node.duration);
            }
            let (path, start) = (books.path(parent, &node.name), end - node.duration);
            spans.push(Span {
                subject: Subject::Phase(path),
                start: self.start + start,
                duration: node.duration,
            });
            self.lay_out(path, &node.children, (start, end), spans, books);
        }
    }

    pub fn publish(&self, elapsed: Nanos, books: &mut Books) {
        let cost = Cost { count: 1, self_time: elapsed, ..Cost::default() };
        let mut times =
            FunctionTimes { cost, total: elapsed, max: elapsed, ..FunctionTimes::default() };
        let mut own = self.earlier.clone();
        let mut rest = elapsed;
        let mut ended = self.passes.so_far();
        // What has ended within the current pass has no path until that one ends too.
        ended.retain(|node| self.start + node.end <= self.since);
        for roots in [&self.settled, &ended] {
            books.walk(PathId::ROOT, roots, &mut |path, node| {
                let self_time = node.self_time.min(rest);
                times.add_path(path, Cost { self_time, ..node.cost() });
                own.rss.peak = own.rss.peak.max(node.rss.peak);
                rest = rest - self_time;
            });
            own.rss.growth +=
                roots.iter().filter(|root| !root.is_background()).map(|root| root.rss.growth).sum();
        }
        if self.passes.current.is_some() {
            let self_time = rest.min(self.start + elapsed - self.since);
            times.add_path(
                self.current_path(books),
                Cost { count: 1, self_time, ..Cost::default() },
            );
            rest = rest - self_time;
        }
        times.add_path(PathId::ROOT, Cost { self_time: rest, ..Cost::default() });
        own.times.merge(&times);
        books.publish(self.worker, own, self.is_exact);
    }
}
