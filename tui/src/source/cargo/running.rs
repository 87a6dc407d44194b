//! Says what one running job of cargo's does in its slot.

use phasetop_import::time_passes::line::Pass;
use phasetop_ledger::tally::Tag;
use phasetop_ledger::totals::RssSeen;
use phasetop_ledger::{JobId, Nanos, Quality};

use super::entry::JobTiming;
use super::passes::{EndedPass, LATENESS, Passes, fit_within};
use crate::rustc_call::CargoJob;
use crate::source::jobs::{JobActivity, PhaseSource};

/// A job has one phase at a time, unless its phases are rustc's passes.
const ONLY_PHASE: Tag = Tag(0);

pub struct RunningJob {
    pub id: JobId,
    start: Nanos,
    /// How far the job's start can be trusted.
    pub quality: Quality,
    /// `None` if its phases are seen from outside.
    passes: Option<Passes>,
    /// The end of the last pass that the slot has been given, counted from the job's start.
    placed_until: Nanos,
    /// What the slot has not been given yet, with times that count from the job's start.
    activities: Vec<(Nanos, JobActivity)>,
}

impl RunningJob {
    pub fn new(id: JobId, name: String, job: &CargoJob, timing: JobTiming, start: Nanos) -> Self {
        let (passes, quality, phases, first) = match timing {
            JobTiming::Observed { first_phase, quality } => {
                let first =
                    first_phase.map(|name| JobActivity::PhaseBegins(ONLY_PHASE, name.into()));
                (None, quality, PhaseSource::Inferred, first)
            }
            JobTiming::Wrapped { has_direct_timers } => {
                let mut passes = Passes::new(job.output.is_some(), job.writes_code);
                // Without timers that arrive as they are printed, the first stage would seem never
                // to end.
                passes.current = passes.current.filter(|_| has_direct_timers);
                let first = JobActivity::SeemsToBeIn(passes.current);
                (Some(passes), Quality::Exact, PhaseSource::Late, Some(first))
            }
        };
        let activities =
            [JobActivity::JobStarts { name, quality, phases }].into_iter().chain(first);
        let activities = activities.map(|activity| (Nanos::ZERO, activity)).collect();
        Self { id, start, quality, passes, placed_until: Nanos::ZERO, activities }
    }

    /// What has happened since the last call, on the clock of the run.
    pub fn take_activities(&mut self) -> impl Iterator<Item = (JobId, Nanos, JobActivity)> {
        let (id, start) = (self.id, self.start);
        self.activities.drain(..).map(move |(elapsed, activity)| (id, start + elapsed, activity))
    }

    /// Ends the current phase of a job that is seen from outside, and goes on to `next`.
    pub fn go_on_to(&mut self, next: Option<&str>, elapsed: Nanos) {
        self.activities.push((elapsed, JobActivity::PhaseEnds(ONLY_PHASE)));
        let next = next.map(|name| JobActivity::PhaseBegins(ONLY_PHASE, name.into()));
        self.activities.extend(next.map(|next| (elapsed, next)));
    }

    pub fn pass_ended(&mut self, pass: Pass, elapsed: Nanos) {
        let Some(passes) = &mut self.passes else { return };
        let before = passes.current;
        let are_final = passes.add(pass, elapsed);
        if passes.current != before {
            self.activities.push((elapsed, JobActivity::SeemsToBeIn(passes.current)));
        }
        if are_final {
            // The line may have been read late, and the next pass may have begun long before. It
            // must find room for its whole duration, so these passes go as early as they may have run.
            let ended = passes.take();
            let needed = self.placed_until + EndedPass::main_thread_time(&ended);
            self.place(ended, needed.max(elapsed - LATENESS).min(elapsed));
        }
    }

    /// For a job that is killed, or that the end of the run cuts off. It stays in the pass that it seems to be in.
    pub fn stop_waiting_for_passes(&mut self) {
        let Some(mut passes) = self.passes.take() else { return };
        let (mut ended, since) = (passes.take(), passes.current_since);
        // The path of a pass that ended inside the current stage is unknown.
        ended.retain(|pass| pass.end <= since);
        self.place(ended, since);
        self.activities.push((since, JobActivity::CatchesUp));
        self.go_on_to(passes.current, since);
    }

    /// Gives a warning if some of its passes are missing.
    pub fn end(&mut self, elapsed: Nanos, quality: Quality) -> Option<&'static str> {
        let warning = self.passes.as_ref().and_then(Passes::warning);
        match self.passes.take() {
            Some(mut passes) => self.place(passes.take(), elapsed),
            None => self.go_on_to(None, elapsed),
        }
        self.activities.push((elapsed, JobActivity::JobEnds(quality)));
        warning
    }

    /// Gives the slot these outermost passes, with all that is inside them, as ended by `until`.
    fn place(&mut self, mut passes: Vec<EndedPass>, until: Nanos) {
        fit_within(&mut passes, self.placed_until, until);
        let mut edges = Vec::new();
        add_edges(&passes, None, &mut edges);
        edges.sort_by_key(|edge| edge.time);
        let mut open: Vec<&PassEdge<'_>> = Vec::new();
        for edge in &edges {
            let mut add = |activity| self.activities.push((edge.time, activity));
            if edge.is_start {
                add(JobActivity::WorksIn(edge.parent));
                add(JobActivity::PhaseBegins(edge.tag, edge.pass.name.clone()));
                open.push(edge);
            } else {
                add(JobActivity::PhaseEnds(edge.tag));
                open.retain(|start| start.tag != edge.tag);
            }
            // While the main thread waits for LLVM's threads, its time is their pass's self time.
            let [main, background] = [false, true]
                .map(|wanted| open.iter().rfind(|start| start.pass.is_background() == wanted));
            let awaited = background.filter(|_| main.is_some_and(|start| start.pass.is_wait()));
            add(JobActivity::WorksIn(awaited.or(main).map(|start| start.tag)));
        }
        let outermost = passes.iter().filter(|pass| !pass.is_background());
        let rss = RssSeen {
            growth: outermost.map(|pass| pass.rss.growth).sum(),
            peak: edges.iter().map(|edge| edge.pass.rss.peak).max().unwrap_or_default(),
        };
        self.placed_until = edges.last().map_or(self.placed_until, |edge| edge.time);
        self.activities.push((self.placed_until, JobActivity::ReportsRss(rss)));
    }
}

/// The start or the end of a pass.
struct PassEdge<'a> {
    time: Nanos,
    is_start: bool,
    pass: &'a EndedPass,
    tag: Tag,
    parent: Option<Tag>,
}

fn add_edges<'a>(passes: &'a [EndedPass], parent: Option<Tag>, edges: &mut Vec<PassEdge<'a>>) {
    for pass in passes {
        let tag = Tag(edges.len() as u32);
        edges.push(PassEdge { time: pass.start(), is_start: true, pass, tag, parent });
        add_edges(&pass.children, Some(tag), edges);
        edges.push(PassEdge { time: pass.end, is_start: false, pass, tag, parent });
    }
}

#[cfg(test)]
mod tests {
    use phasetop_import::outlet::Outlet;
    use phasetop_ledger::ledger::Ledger;
    use phasetop_ledger::limits::Retention;
    use phasetop_ledger::tally::MessageSink;

    use super::*;
    use crate::rustc_call::{CargoCall, JobKind};
    use crate::source::jobs::{JobSlots, Roster};

    /// Plays lines of (name, duration, arrival) in ms, with a flush after each. The job ends with the
    /// last line. Gives each path as `path total/self`, and checks the job's row as it goes.
    fn paths(lines: &[(&str, u64, u64)]) -> String {
        let (sender, messages) = std::sync::mpsc::channel();
        let mut outlet: Outlet = MessageSink::new(Box::new(move |it| sender.send(it).unwrap()));
        let (mut slots, roster) = (JobSlots::default(), Roster::default());
        let mut ledger = Ledger::new(Retention::VIEWER);
        let job = CargoJob::new(JobKind::Compilation, &CargoCall::new(&["rustc", "--emit=link"]));
        let timing = JobTiming::Wrapped { has_direct_timers: true };
        let mut job = RunningJob::new(JobId(0), "app".into(), &job, timing, Nanos::ZERO);
        for (at, &(name, duration, now)) in lines.iter().enumerate() {
            let [duration, now] = [duration, now].map(Nanos::from_millis);
            job.pass_ended(Pass { name: name.into(), duration, ..Pass::default() }, now);
            if at + 1 == lines.len() {
                job.end(now, Quality::Exact);
            }
            job.take_activities().for_each(|it| slots.play(it, &roster, &mut outlet));
            slots.flush(now, &roster, &mut outlet);
            messages.try_iter().for_each(|message| ledger.apply(message).unwrap());
            let times = &ledger.functions.get("app").unwrap().total.times;
            let in_paths = times.paths.iter().map(|(_, cost)| cost.self_time).sum();
            assert_eq!((times.cost.count, times.total, in_paths), (1, now, now), "after {name}");
        }
        let rows = ledger.paths().filter(|(_, it)| it.times.cost.count > 0).map(|(path, it)| {
            let [total, own] = [it.times.total, it.times.cost.self_time].map(|it| it.0 / 1_000_000);
            format!("{} {total}/{own}", ledger.names.path_names(path).join(">"))
        });
        let mut rows = Vec::from_iter(rows);
        rows.sort();
        rows.join(", ")
    }

    #[test]
    fn a_pass_contains_those_that_ran_during_it() {
        assert_eq!(
            paths(&[("drop_ast", 2, 10), ("coherence", 30, 41), ("type_check_crate", 89, 100)]),
            "drop_ast 2/2, type_check_crate 89/59, type_check_crate>coherence 30/30"
        );
    }

    #[test]
    fn waiting_for_llvm_is_llvm_s_time() {
        let lines = [
            ("codegen_to_LLVM_IR", 40, 100),
            ("codegen_crate", 100, 100),
            ("LLVM_passes", 280, 300),
            ("LLVM_thinlto", 190, 490),
            ("finish_ongoing_codegen", 400, 500),
        ];
        assert_eq!(
            paths(&lines),
            "LLVM_passes 280/260, LLVM_thinlto 190/190, codegen_crate 100/0, \
             codegen_crate>codegen_to_LLVM_IR 40/40, finish_ongoing_codegen 400/10"
        );
    }

    #[test]
    fn a_line_that_is_read_late_takes_no_time_from_the_next_pass() {
        let lines =
            [("parse_crate", 10, 20), ("resolve_crate", 500, 700), ("type_check_crate", 900, 1430)];
        assert_eq!(
            paths(&lines),
            "parse_crate 10/10, resolve_crate 500/500, type_check_crate 900/900"
        );
    }

    #[test]
    fn of_lines_that_come_all_at_once_only_the_stages_are_kept() {
        let lines =
            [("parse_crate", 5, 2000), ("drop_ast", 2, 2000), ("type_check_crate", 900, 2000)];
        assert_eq!(paths(&lines), "parse_crate 5/5, type_check_crate 900/900");
    }
}
