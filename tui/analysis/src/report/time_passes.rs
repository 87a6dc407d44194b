//! rustc's lines: `--time-passes`.
//!
//! It reads the events and not the model's store of spans: a line needs the RSS sample that came with
//! its span, and must be printed even if the store thins the span out or merges its process away.

use std::collections::BTreeSet;

use phasetop_ledger::message::Subject;
use phasetop_ledger::{Bytes, Message, Nanos, PathId, StreamId, WorkerId};

use crate::event::Event;
use crate::model::Model;
use crate::text;
use crate::units::counted;

/// A phase that has ended, with its stream's ids.
struct Ended {
    stream: StreamId,
    worker: WorkerId,
    path: PathId,
    end: Nanos,
    duration: Nanos,
    rss: Option<Bytes>,
}

/// Holds ended phases until the model has learnt the names that came with them.
#[derive(Default)]
pub struct TimePasses {
    ended: Vec<Ended>,
    has_seen_thinning: bool,
    /// The streams that are in a snapshot, whose spans ended before we came.
    in_snapshot: BTreeSet<StreamId>,
}

impl TimePasses {
    /// Says whether this is the first sign that spans are thinned.
    pub fn note(&mut self, event: &Event) -> bool {
        let Some((stream, messages)) = event.messages() else { return false };
        let (had_seen_thinning, mut rss) = (self.has_seen_thinning, None);
        for message in messages {
            match message {
                Message::Sample(sample) => rss = sample.rss,
                Message::Snapshot(()) => drop(self.in_snapshot.insert(stream)),
                Message::Tick(_) => drop(self.in_snapshot.remove(&stream)),
                Message::Spans(spans) if !self.in_snapshot.contains(&stream) => {
                    self.has_seen_thinning |= spans.thinned > 0;
                    self.ended.extend(spans.spans.iter().filter_map(|span| {
                        let Subject::Phase(path) = span.subject else { return None };
                        let worker = spans.worker;
                        Some(Ended {
                            stream,
                            worker,
                            path,
                            end: span.end(),
                            duration: span.duration,
                            rss,
                        })
                    }));
                }
                _ => {}
            }
        }
        self.has_seen_thinning && !had_seen_thinning
    }

    /// The lines for the phases noted so far, in the order of their ending.
    pub fn take(&mut self, model: &Model) -> String {
        self.ended.sort_by_key(|ended| ended.end);
        self.ended.drain(..).filter_map(|ended| line(model, &ended)).collect()
    }
}

fn line(model: &Model, ended: &Ended) -> Option<String> {
    let process = model.process(ended.stream)?;
    let path = process.path(ended.path);
    let indent = "  ".repeat(model.names.depth(path).saturating_sub(1));
    let rss = ended.rss.or(process.ledger.sample.rss);
    let rss = rss.map(|rss| format!("; rss: {:.0}MB", rss.0 as f64 / 1e6)).unwrap_or_default();
    let (name, worker) =
        (text::name(model.names.leaf_name(path)), process.worker_number(ended.worker));
    Some(format!("{indent}time: {:.3}{rss}\t{name} [{worker}]\n", ended.duration.as_secs_f64()))
}

/// The closing line, if lines are missing.
pub(super) fn thinning(model: &Model) -> String {
    match model.thinned_spans() {
        0 => String::new(),
        spans => format!(
            "warning: {} thinned out, and have no line\n",
            counted(spans, "short span was", "short spans were")
        ),
    }
}
