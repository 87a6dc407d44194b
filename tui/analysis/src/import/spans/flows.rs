//! Makes jobs of a trace's spans, and dependencies of the flow events between them.

use foldhash::HashMap;
use phasetop_ledger::build::{Dependency, GraphSource};
use phasetop_ledger::{JobId, Nanos};

use super::jobs::{ImportedJob, Jobs};
use super::run::{Flow, FlowPoint, Moment, Run, Span};
use crate::build::job_spans;

/// A point of a flow, and the span that it is bound to.
#[derive(Clone, Copy)]
struct Bound {
    worker: usize,
    span: usize,
    time: Moment,
}

/// Gives no jobs if no flow leads from one span to another.
pub fn jobs_of_flows(run: &Run) -> Jobs {
    let arrows = arrows(run);
    let mut jobs = Jobs { source: GraphSource::Flows, list: Vec::new() };
    if arrows.is_empty() {
        return jobs;
    }
    let mut is_bound: Vec<Vec<bool>> =
        run.workers.iter().map(|it| vec![false; it.spans.len()]).collect();
    for point in arrows.iter().flatten() {
        is_bound[point.worker][point.span] = true;
    }
    let mut job_of_span: Vec<Vec<Option<usize>>> = Vec::new();
    for (worker, is_bound) in run.workers.iter().zip(is_bound) {
        let mut owners = job_spans(worker.spans.iter().map(|it| it.start..it.end).zip(is_bound));
        for (index, span) in worker.spans.iter().enumerate() {
            owners[index] = match (owners[index], span.function.or(span.phase)) {
                (Some(owner), _) if owner < index => owners[owner],
                (Some(_), Some(name)) => {
                    let [start, end] =
                        [span.start, span.end].map(|it| it.saturating_add(worker.shift));
                    jobs.list.push(ImportedJob { name, start, end, needs: Some(Vec::new()) });
                    Some(jobs.list.len() - 1)
                }
                _ => None,
            };
        }
        job_of_span.push(owners);
    }
    let place = |point: Bound| {
        let job = job_of_span[point.worker][point.span]?;
        Some((job, point.time.saturating_add(run.workers[point.worker].shift)))
    };
    let links = arrows.into_iter().filter_map(|[from, to]| Some([place(from)?, place(to)?]));
    link(&mut jobs.list, links.filter(|[from, to]| from.0 != to.0).collect());
    jobs
}

/// Each link leads from a job at one moment to another job at a later one.
///
/// A job that was already running when the link began did not wait to start, but waited on the way,
/// as a thread does that starts a task and then joins it. That job is cut in two. The first part ends
/// when the job last started a link, since the trace does not say when its wait began.
fn link(jobs: &mut Vec<ImportedJob>, mut links: Vec<[(usize, Moment); 2]>) {
    links.sort_by_key(|[from, to]| (from.1, to.1));
    // For each of the original jobs: its parts in order, and the moment of its latest link onwards.
    let mut parts: HashMap<usize, Vec<usize>> = HashMap::default();
    let mut last_link: HashMap<usize, Moment> = HashMap::default();
    let mut resolved = Vec::new();
    for [(from, sent), (to, received)] in links {
        let part_at = |job: usize, time: Moment| {
            let later = parts.get(&job).into_iter().flatten().rev();
            later.copied().find(|&part| jobs[part].start <= time).unwrap_or(job)
        };
        let (source, mut target) = (part_at(from, sent), part_at(to, received));
        last_link.insert(source, sent);
        if jobs[target].start < sent && received <= jobs[target].end {
            let resumed = received.max(sent);
            if let Some(&paused) = last_link.get(&target) {
                let needs = Some(vec![Dependency::on_end_of(JobId(target as u32))]);
                jobs.push(ImportedJob { start: resumed, needs, ..jobs[target] });
                jobs[target].end = paused;
                target = jobs.len() - 1;
                let parts = parts.entry(to).or_default();
                parts.insert(parts.partition_point(|&part| jobs[part].start <= resumed), target);
            } else {
                jobs[target].start = resumed;
            }
        }
        resolved.push((source, sent, target));
    }
    for (source, sent, target) in resolved {
        // Many producers put a flow's start anywhere in its span, only to bind it. So the moment
        // counts only if the other job really started before this one ended.
        let is_early = jobs[target].start < jobs[source].end;
        let ready_after =
            is_early.then(|| Nanos(sent.max(jobs[source].start).abs_diff(jobs[source].start)));
        let need = Dependency { job: JobId(source as u32), ready_after };
        jobs[target].needs.get_or_insert_default().push(need);
    }
}

/// Each pair of points that follow each other in a flow.
fn arrows(run: &Run) -> Vec<[Bound; 2]> {
    let mut flows = run.flows.clone();
    // An id is used again only after its flow has ended, but a file's events may be in any order.
    flows.sort_by_key(|flow| flow.time.saturating_add(run.workers[flow.worker].shift));
    flows.sort_by_key(|flow| flow.id);
    let mut parents: HashMap<usize, Vec<Option<usize>>> = HashMap::default();
    let mut arrows = Vec::new();
    for points in flows.chunk_by_mut(|a, b| a.id == b.id) {
        if let [first, second] = points
            && second.point == FlowPoint::Start
        {
            std::mem::swap(first, second);
        }
        let mut latest: Option<Bound> = None;
        for flow in points {
            let spans = &run.workers[flow.worker].spans;
            let parents = parents.entry(flow.worker).or_insert_with(|| parents_of(spans));
            let bound = bind(flow, spans, parents).map(|span| Bound {
                worker: flow.worker,
                span,
                time: flow.time,
            });
            if flow.point != FlowPoint::Start {
                arrows.extend(latest.zip(bound).map(<[Bound; 2]>::from));
            }
            latest = match flow.point {
                FlowPoint::Start => bound,
                FlowPoint::Step => bound.or(latest),
                // Some producers end one flow in several spans.
                FlowPoint::EndInEnclosing | FlowPoint::EndInNext => latest,
            };
        }
    }
    arrows
}

fn parents_of(spans: &[Span]) -> Vec<Option<usize>> {
    let mut open: Vec<usize> = Vec::new();
    let parent_of = |(index, span): (usize, &Span)| {
        while open.pop_if(|outer| spans[*outer].end < span.end).is_some() {}
        let parent = open.last().copied();
        open.push(index);
        parent
    };
    spans.iter().enumerate().map(parent_of).collect()
}

/// The span that a point belongs to, as the Trace Event format lays down.
fn bind(flow: &Flow, spans: &[Span], parents: &[Option<usize>]) -> Option<usize> {
    if flow.point == FlowPoint::EndInNext {
        let next = spans.partition_point(|span| span.start < flow.time);
        return (next < spans.len()).then_some(next);
    }
    let latest = spans.partition_point(|span| span.start <= flow.time).checked_sub(1);
    std::iter::successors(latest, |&span| parents[span]).find(|&span| spans[span].end >= flow.time)
}
