//! The Trace Event Format: workers as threads, and functions, RSS and counters as tracks.
//!
//! Phases and functions need not nest in each other, so each worker has a thread for either.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use anyhow::Result;
use phasetop_ledger::{CounterId, Message, Nanos, StreamId, WorkerId};
use phasetop_model::model::{EndedSpan, Model, Process, RowGrouping, SpanSubject};
use phasetop_protocol::event::Event;
use phasetop_text::own_trace::{FUNCTION_CATEGORY, FUNCTION_THREADS};
use phasetop_text::units::counted;
use serde::Serialize;
use serde_json::json;

use super::nesting::{self, Extent};
use crate::report::json_text;

/// What the model does not keep of one stream: the history of its counters, and the names of the
/// workers that have been merged away.
#[derive(Default)]
struct StreamEvents {
    worker_names: BTreeMap<WorkerId, String>,
    counts: BTreeMap<CounterId, u64>,
    changed: BTreeSet<CounterId>,
    readings: Vec<(Nanos, CounterId, u64)>,
}

#[derive(Default)]
pub struct ChromeTrace(BTreeMap<StreamId, StreamEvents>);

impl StreamEvents {
    fn note(&mut self, message: &Message) {
        match message {
            Message::Worker(worker) if !worker.name.is_empty() => {
                self.worker_names.insert(worker.id, worker.name.clone());
            }
            Message::Snapshot(()) => self.counts.clear(),
            Message::Counts(changes) => {
                for &(_, counter, value) in &changes.rows {
                    let sum = self.counts.entry(counter).or_default();
                    *sum = sum.saturating_add(value);
                    self.changed.insert(counter);
                }
            }
            Message::Tick(time) => {
                let changed = std::mem::take(&mut self.changed).into_iter();
                self.readings.extend(
                    changed
                        .filter_map(|counter| Some((*time, counter, *self.counts.get(&counter)?))),
                );
            }
            _ => {}
        }
    }
}

impl ChromeTrace {
    pub fn note(&mut self, event: &Event) {
        if let Some((stream, messages)) = event.messages() {
            let events = self.0.entry(stream).or_default();
            for message in messages {
                events.note(message);
            }
        }
    }

    /// `model` must have been told to [`Model::keep_everything`].
    pub fn write(mut self, model: &Model, out: &mut dyn Write) -> Result<Vec<String>> {
        out.write_all(b"{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n")?;
        let mut writer =
            TraceWriter { model, out, events: 0, phase_spans: 0, overlapping_left_out: 0 };
        let mut pids = BTreeSet::new();
        for process in model.processes() {
            // Ids repeat, and an import may have none.
            let own = process.pid().map(|pid| pid.0).into_iter();
            let pid = own.chain(1..).find(|&pid| pids.insert(pid)).unwrap_or(0);
            writer.process(process, pid, self.0.remove(&process.stream).unwrap_or_default())?;
        }
        let begun = model
            .timers(RowGrouping::Name)
            .iter()
            .map(|timer| timer.times.cost.count)
            .fold(0, u64::saturating_add);
        let mut warnings = model.warnings();
        if let missing @ 1.. = begun.saturating_sub(writer.phase_spans).max(model.thinned_spans()) {
            let spans = counted(missing, "span is", "spans are");
            warnings.push(format!("{spans} missing: the shortest were thinned out, or came before the stream's detail begins"));
        }
        if writer.overlapping_left_out > 0 {
            let spans = counted(writer.overlapping_left_out, "span is", "spans are");
            let limit = nesting::MAX_THREADS;
            warnings.push(format!("{spans} missing: over {limit} overlap on one worker"));
        }
        write!(
            writer.out,
            "],\"otherData\":{}}}",
            json_text(&json!({"producer": "phasetop", "warnings": warnings}))?
        )?;
        Ok(warnings)
    }
}

/// There are millions of these, and `json!` would build a map for each.
#[derive(Serialize)]
struct SpanEvent<'a> {
    cat: &'a str,
    dur: f64,
    name: &'a str,
    ph: &'a str,
    pid: u32,
    tid: u64,
    ts: f64,
}

struct TraceWriter<'a> {
    model: &'a Model,
    out: &'a mut dyn Write,
    events: u64,
    /// How many spans of phases the streams had.
    phase_spans: u64,
    overlapping_left_out: u64,
}

/// A worker's open spans as if they ended with it, the innermost first.
fn open_spans(process: &Process, id: WorkerId) -> impl Iterator<Item = EndedSpan<'_>> {
    process.ledger.workers().get(&id).into_iter().flat_map(|worker| {
        let (until, stacks) = (worker.ended.unwrap_or(process.ledger.now), &worker.stacks);
        let phases = stacks.phases.iter().map(|&(path, start)| (SpanSubject::Phase(path), start));
        let functions =
            stacks.functions.iter().map(|(name, start)| (SpanSubject::Function(name), *start));
        let open = phases.chain(functions).rev();
        open.map(move |(subject, start)| EndedSpan {
            subject,
            start,
            duration: until - start,
            part: None,
        })
    })
}

fn micros(time: Nanos) -> f64 {
    time.0 as f64 / 1000.0
}

impl TraceWriter<'_> {
    fn event(&mut self, event: impl Serialize) -> Result<()> {
        self.events += 1;
        Ok(write!(self.out, "{}{}", if self.events > 1 { "," } else { "" }, json_text(&event)?)?)
    }

    fn process(&mut self, process: &Process, pid: u32, mut events: StreamEvents) -> Result<()> {
        let (ledger, offset) = (&process.ledger, self.model.offset(process));
        self.event(json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": process.full_label()}}))?;
        let (store, mut names) = (self.model.span_store(), events.worker_names);
        for id in store.workers(process.stream) {
            names.entry(id).or_default();
        }
        names.extend(ledger.workers().iter().map(|(&id, worker)| (id, worker.name.clone())));
        let mut spare_ids = (1..).map(WorkerId).filter(|id| !names.contains_key(id));
        for (&id, name) in &names {
            let spans = store.spans(process.stream, id).chain(open_spans(process, id));
            self.worker(process, (pid, id), name, spans, &mut spare_ids)?;
        }
        let counter = |name: &str, time, args| json!({"ph": "C", "name": name, "pid": pid, "ts": micros(offset + time), "args": args});
        for point in ledger.rss.points() {
            self.event(counter("RSS", point.time, json!({"bytes": point.high.0})))?;
            if let Some(heap) = point.heap {
                self.event(counter("Live heap", point.time, json!({"bytes": heap.0})))?;
            }
        }
        for (_, name, history) in ledger.gauges.iter() {
            for reading in history.readings() {
                // When within a reading its extremes were reached is not known.
                let extremes =
                    [reading.min, reading.max].into_iter().filter(|&level| level != reading.value);
                let times =
                    [reading.from, reading.from + (reading.until - reading.from).scaled(0.5)];
                for (time, level) in
                    times.into_iter().zip(extremes).chain([(reading.until, reading.value)])
                {
                    self.event(counter(name, time, json!({"value": level})))?;
                }
            }
        }
        let is_in_range =
            |time| self.model.range().is_none() || self.model.extent().contains(&(offset + time));
        events.readings.retain(|&(time, ..)| is_in_range(time));
        for (time, id, value) in events.readings {
            self.event(counter(
                self.model.names.counter_name(process.counter(id)),
                time,
                json!({"value": value}),
            ))?;
        }
        Ok(())
    }

    /// Writes a worker's spans. `spare_ids` gives ids that no worker of the process has.
    fn worker<'s>(
        &mut self,
        process: &Process,
        (pid, id): (u32, WorkerId),
        name: &str,
        spans: impl Iterator<Item = EndedSpan<'s>>,
        spare_ids: &mut impl Iterator<Item = WorkerId>,
    ) -> Result<()> {
        let (phases, functions): (Vec<EndedSpan<'_>>, Vec<EndedSpan<'_>>) =
            spans.partition(|span| matches!(span.subject, SpanSubject::Phase(_)));
        for (mut spans, is_phase) in [(functions, false), (phases, true)] {
            // The spans came in the order of their ends, but trace viewers want each span before
            // those inside it.
            spans.reverse();
            spans.sort_by_key(|span| (span.start, Reverse(span.duration)));
            let extents: Vec<Extent> =
                spans.iter().map(|span| self.extent(process, span)).collect();
            let threads = nesting::split_into_threads(&extents);
            self.overlapping_left_out +=
                (spans.len() - threads.iter().map(Vec::len).sum::<usize>()) as u64;
            self.phase_spans += if is_phase { spans.len() as u64 } else { 0 };
            for (number, indices) in threads.iter().enumerate() {
                let own_id = if number == 0 { id } else { spare_ids.next().unwrap_or(id) };
                let tid = u64::from(own_id.0) + if is_phase { 0 } else { FUNCTION_THREADS };
                let thread_name = match (is_phase, number) {
                    (true, 0) => name.into(),
                    (false, 0) => format!("{name} (functions)"),
                    (true, _) => format!("{name} (overlapping {number})"),
                    (false, _) => format!("{name} (overlapping functions {number})"),
                };
                let position = 2 * u64::from(id.0) + u64::from(is_phase);
                self.event(json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": thread_name}}))?;
                self.event(json!({"ph": "M", "name": "thread_sort_index", "pid": pid, "tid": tid, "args": {"sort_index": position}}))?;
                let starts: Vec<Nanos> =
                    indices.iter().map(|&index| extents[index].start).collect();
                for &index in indices {
                    let times = nesting::microseconds(extents[index], &starts);
                    self.span(process, (pid, tid), &spans[index].subject, times)?;
                }
            }
        }
        Ok(())
    }

    fn extent(&self, process: &Process, span: &EndedSpan<'_>) -> Extent {
        let start = self.model.offset(process) + span.start;
        let path = match span.subject {
            SpanSubject::Phase(path) => Some(process.path(path)),
            SpanSubject::Function(_) => None,
        };
        let paths = path.map(|path| (path, self.model.names.parent(path)));
        Extent { start, end: start + span.duration, paths }
    }

    fn span(
        &mut self,
        process: &Process,
        (pid, tid): (u32, u64),
        subject: &SpanSubject<'_>,
        (ts, dur): (f64, f64),
    ) -> Result<()> {
        let (name, category) = match subject {
            SpanSubject::Phase(path) => (self.model.names.leaf_name(process.path(*path)), "phase"),
            SpanSubject::Function(function) => (*function, FUNCTION_CATEGORY),
        };
        self.event(SpanEvent { cat: category, dur, name, ph: "X", pid, tid, ts })
    }
}
