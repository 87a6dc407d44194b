//! Makes jobs of a trace's spans, and dependencies of the flow events between them.

use foldhash::HashMap;
use phasetop_ledger::build::{Dependency, GraphSource};
use phasetop_ledger::job_spans;
use phasetop_ledger::{JobId, Nanos};

use super::arrows::{Bound, arrows};
use super::run::{ImportedJob, ImportedJobs, ImportedRun, InputTime};

/// Gives no jobs if no flow leads from one span to another.
pub fn jobs_of_flows(run: &ImportedRun) -> ImportedJobs {
    let arrows = arrows(run);
    let mut jobs = ImportedJobs { source: GraphSource::Flows, ..ImportedJobs::default() };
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
fn link(jobs: &mut Vec<ImportedJob>, mut links: Vec<[(usize, InputTime); 2]>) {
    links.sort_by_key(|[from, to]| (from.1, to.1));
    // For each of the original jobs: its parts in order, and the moment of its latest link onwards.
    let mut parts: HashMap<usize, Vec<usize>> = HashMap::default();
    let mut last_link: HashMap<usize, InputTime> = HashMap::default();
    let mut resolved = Vec::new();
    for [(from, sent), (to, received)] in links {
        let part_at = |job: usize, time: InputTime| {
            let later = parts.get(&job).into_iter().flatten().rev();
            later.copied().find(|&part| jobs[part].start <= time).unwrap_or(job)
        };
        let (source, mut target) = (part_at(from, sent), part_at(to, received));
        last_link.insert(source, sent);
        if jobs[target].start < sent && (sent..=jobs[target].end).contains(&received) {
            let resumed = received;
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
