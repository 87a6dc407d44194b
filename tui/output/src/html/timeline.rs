//! The data for `assets/timeline.js`: each worker's rows of spans, and the curves.

use std::ops::Range;

use foldhash::HashMap;
use indexmap::IndexSet;
use phasetop_ledger::{Nanos, PathId, PhaseId};
use phasetop_model::model::{Model, Worker, WorkerNumber};
use phasetop_model::timeline::{CriticalPath, Curve, SpanKind, nested};
use phasetop_text::text;
use serde::Serialize;

use super::waits::WaitColumns;

/// Deeper spans are left out, and marked as thinned.
const MOST_ROWS: usize = 128;
/// Spans that the page leaves out are marked together if they are nearer than this part of the run.
const THINNED_PRECISION: f64 = 0.0002;

/// Each path's colour: the rank of its phase by self time, as on the screen.
pub(super) struct PathColours(Vec<Option<usize>>);

impl PathColours {
    pub fn new(model: &Model) -> Self {
        let paths = model
            .self_by_phase()
            .into_iter()
            .map(|(path, _)| path)
            .filter(|&path| path != PathId::ROOT);
        let ranks: HashMap<PhaseId, usize> =
            paths.map(|path| model.names.phase_of(path)).zip(0..).collect();
        let rank = |path| ranks.get(&model.names.phase_of(path)).copied().unwrap_or(0);
        Self(model.names.paths().map(|path| (path != PathId::ROOT).then(|| rank(path))).collect())
    }

    pub fn of(&self, path: PathId) -> Option<usize> {
        self.0[path.index()]
    }
}

/// All times are nanoseconds since the start of the run.
#[derive(Serialize)]
pub(super) struct TimelineJson {
    from: u64,
    until: u64,
    /// By id.
    paths: Vec<PathJson>,
    functions: Vec<String>,
    workers: Vec<WorkerRows>,
    curves: Vec<CurveData>,
    /// How many spans the rows hold, and how many were left out to keep the page small.
    #[serde(skip)]
    pub spans: usize,
    #[serde(skip)]
    pub left_out: usize,
}

#[derive(Serialize)]
struct PathJson {
    name: String,
    parent: u32,
    colour: Option<usize>,
    is_wait: bool,
}

#[derive(Serialize)]
struct CurveData {
    name: String,
    is_bytes: bool,
    /// From, until, and the highest level between.
    points: Vec<(u64, u64, f64)>,
}

#[derive(Serialize)]
struct WorkerRows {
    number: WorkerNumber,
    name: String,
    /// The spans that began at these moments were still open at `until`.
    open_from: Vec<u64>,
    until: u64,
    rows: Vec<SpanColumns>,
    /// Where the worker was busy and spans are missing, with the path that it was mostly in.
    thinned: SpanColumns,
    waits: WaitColumns,
    /// From and until of its steps on the critical path.
    critical: Vec<(u64, u64)>,
}

/// Spans in order, one column for each field, since that compresses best.
#[derive(Default, Serialize)]
struct SpanColumns {
    /// From the end of the span before.
    gaps: Vec<u64>,
    durations: Vec<u64>,
    /// 0 for a span that is no phase.
    paths: Vec<u32>,
    /// One more than an index into the functions, or 0 for a span that is no function.
    functions: Vec<usize>,
}

struct RowSpan {
    range: Range<Nanos>,
    path: PathId,
    function: usize,
}

impl FromIterator<RowSpan> for SpanColumns {
    /// The spans must be in order. Where two overlap, the later one loses its start.
    fn from_iter<I: IntoIterator<Item = RowSpan>>(spans: I) -> Self {
        let (mut row, mut end) = (Self::default(), Nanos::ZERO);
        for RowSpan { range, path, function } in spans {
            let start = range.start.max(end);
            row.gaps.push((start - end).0);
            row.durations.push((range.end - start).0);
            row.paths.push(path.0);
            row.functions.push(function);
            end = range.end.max(start);
        }
        row
    }
}

impl TimelineJson {
    /// With only the spans that are at least as long as `shortest`.
    pub fn new(model: &Model, colours: &PathColours, shortest: Nanos) -> Self {
        let path = |path| PathJson {
            name: text::name(model.names.leaf_name(path)).into(),
            parent: model.names.parent(path).0,
            colour: colours.of(path),
            is_wait: model.names.is_wait(path),
        };
        let curve = |curve: Curve| CurveData {
            points: curve
                .points
                .iter()
                .map(|point| (point.from.0, point.until.0, point.high))
                .collect(),
            name: curve.name,
            is_bytes: curve.is_bytes,
        };
        let mut timeline = Self {
            from: model.extent().start.0,
            until: model.extent().end.0,
            paths: model.names.paths().map(path).collect(),
            functions: Vec::new(),
            workers: Vec::new(),
            curves: Curve::all(model).into_iter().map(curve).collect(),
            spans: 0,
            left_out: 0,
        };
        let (mut functions, path) = (IndexSet::default(), CriticalPath::of(model));
        for worker in model.workers() {
            timeline.add_worker(worker, shortest, &path, &mut functions);
        }
        timeline.functions = functions.into_iter().map(|name| text::name(name).into()).collect();
        timeline
    }

    fn add_worker<'a>(
        &mut self,
        worker: Worker<'a>,
        shortest: Nanos,
        path: &CriticalPath<'_>,
        functions: &mut IndexSet<&'a str, foldhash::fast::RandomState>,
    ) {
        let precision = Nanos(self.until - self.from).scaled(THINNED_PRECISION);
        let (mut rows, mut open_from) = (Vec::<Vec<RowSpan>>::new(), Vec::new());
        let (mut left_out, mut critical) = (Vec::<RowSpan>::new(), Vec::new());
        for span in nested(worker, Nanos::ZERO..Nanos::MAX, |_| true) {
            if span.duration < shortest || span.row >= MOST_ROWS {
                self.left_out += 1;
                match left_out
                    .last_mut()
                    .filter(|later| later.range.start <= span.end() + precision)
                {
                    Some(later) => later.range.start = later.range.start.min(span.start),
                    None => {
                        left_out.push(RowSpan { range: span.range(), path: span.path, function: 0 })
                    }
                }
                continue;
            }
            self.spans += 1;
            open_from.extend(span.is_open.then_some(span.start.0));
            let function = span.function.filter(|_| span.kind != SpanKind::Phase);
            let step = function.and_then(|_| path.step_of(&span));
            critical.extend(step.map(|step| (step.start.0, step.end().0)));
            rows.resize_with(rows.len().max(span.row + 1), Vec::new);
            rows[span.row].push(RowSpan {
                range: span.range(),
                path: if span.kind == SpanKind::Function { PathId::ROOT } else { span.path },
                function: function.map_or(0, |name| functions.insert_full(name).0 + 1),
            });
        }
        let mut thinned = busy_in_gaps(worker);
        thinned.extend(left_out);
        thinned.sort_by_key(|span| span.range.start);
        self.workers.push(WorkerRows {
            number: worker.number,
            name: text::name(&worker.label()).into(),
            open_from,
            until: worker.life().end.0,
            rows: rows.into_iter().map(|row| row.into_iter().rev().collect()).collect(),
            thinned: thinned.into_iter().collect(),
            waits: WaitColumns::of(worker),
            critical,
        });
    }
}

/// When a worker was busy, within the gaps in its single spans.
fn busy_in_gaps(worker: Worker<'_>) -> Vec<RowSpan> {
    let offset = worker.offset();
    let in_gap = |from: Nanos, until: Nanos| {
        worker.slices(from, until).iter().map(move |slice| RowSpan {
            range: from.max(offset + slice.start)..until.min(offset + slice.end()),
            path: worker.process.path(slice.path),
            function: 0,
        })
    };
    worker.gaps(Nanos::ZERO..Nanos::MAX).flat_map(|gap| in_gap(gap.from, gap.until)).collect()
}
