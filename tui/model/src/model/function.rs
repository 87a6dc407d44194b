//! The list of functions, and its rows: each is a function, a group of them, or a file of a build.

use phasetop_ledger::catalog::Catalog;
use phasetop_ledger::totals::{Cost, FunctionTimes, RssSeen};
use phasetop_ledger::{Nanos, PathId, Quality};
use phasetop_text::text;
use phasetop_text::units::count;

use super::phase_filter::PhaseFilter;
use super::process::WorkerNumber;
use crate::columns::Totals;
use crate::growth::size_of_function;
use crate::value::Value;

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    /// Its position in the query's order, counted from 1.
    pub rank: usize,
    pub times: FunctionTimes,
    /// Its time in the query's phase.
    pub in_phase: Option<Nanos>,
    /// Its nanoseconds less what its sizes predict.
    pub excess: Option<i64>,
    pub rss: RssSeen,
    pub workers: Vec<WorkerNumber>,
    /// More workers may have run it than those listed.
    pub has_more_workers: bool,
    /// A thread that is alive has it open.
    pub is_running: bool,
    /// It was left open by a thread or a process that has ended, in whatever way.
    pub is_unfinished: bool,
    /// It was open when a process stopped without ending its run.
    pub was_cut_off: bool,
    /// It ran more than once in a stream that does not tell how long it ran inside itself.
    pub(super) may_hide_recursion: bool,
    /// At-least if some of its spans may be missing. `times.quality` includes this.
    pub count_quality: Quality,
    /// The paths in its breakdown whose times are not exact, whichever function they ran in.
    pub(super) inexact_paths: Vec<(PathId, Quality)>,
    pub(super) edge_quality: Quality,
    pub(super) tracks_heap: bool,
    /// It comes from a memory profile, which has no times.
    pub(super) is_untimed: bool,
    /// How many functions a group has, and the names of those that rank first. 0 for other rows.
    pub member_count: usize,
    pub members: Vec<String>,
    /// At-most for a group whose functions may have run within one another.
    pub(super) total_quality: Quality,
    /// The whole function's self time, if this row is only its [part](Self::part_in) in a phase.
    pub whole_time: Option<Nanos>,
}

impl Function {
    pub fn totals(&self) -> Totals<'_> {
        let mut totals = Totals {
            count_quality: self.count_quality,
            edge_quality: self.edge_quality,
            total_quality: self.total_quality,
            excess: self.excess,
            ..totals_of(&self.times, self.rss, self.tracks_heap)
        };
        if let Some(span_time) = totals.span_time.as_mut().filter(|_| self.may_hide_recursion) {
            span_time.quality = Quality::AtLeast;
        }
        if self.is_untimed {
            Totals { is_self_unknown: true, total: None, span_time: None, longest: None, ..totals }
        } else if self.whole_time.is_some() {
            Totals { total: None, span_time: None, longest: None, ..totals }
        } else {
            totals
        }
    }

    /// The row with only what is known of its time in a phase. Its count is that of the phase's spans.
    /// Measures, RSS and excess are kept for a function as a whole, so they are known only if it spent
    /// all its time in the phase.
    pub fn part_in(&self, phase: PhaseFilter, names: &Catalog) -> Self {
        let whole = self.times.cost.self_time;
        let mut part = Self { whole_time: Some(whole), ..self.clone() };
        let times = &mut part.times;
        times.paths.retain(|&(path, _)| phase.includes(names, path));
        (times.cost, times.quality) = (Cost::default(), self.breakdown_quality());
        for &(path, cost) in &times.paths {
            let is_inner = path != PathId::ROOT && phase.includes(names, names.parent(path));
            times.cost += Cost { count: if is_inner { 0 } else { cost.count }, ..cost };
        }
        if times.cost.self_time < whole {
            (times.measures, part.rss, part.excess) = Default::default();
        }
        part
    }

    /// A word for a function that has a run which has not ended.
    pub fn state_word(&self) -> Option<&'static str> {
        self.is_running.then_some("running").or(self.is_unfinished.then_some("unfinished"))
    }

    /// Its name as it is shown.
    pub fn label(&self) -> String {
        format!("{}{}", text::name(&self.name), self.members_mark())
    }

    /// What follows a group's name, to say how many functions are in it.
    pub fn members_mark(&self) -> String {
        match self.member_count {
            0 | 1 => String::new(),
            members => format!(" ×{}", count(members as u64)),
        }
    }

    /// A row of the same run with nothing in it yet.
    pub(super) fn emptied(&self, name: &str) -> Self {
        let Self { edge_quality, tracks_heap, is_untimed, .. } = *self;
        Self { name: name.into(), edge_quality, tracks_heap, is_untimed, ..Self::default() }
    }

    /// Adds another row's sums to this one's.
    pub(super) fn absorb(&mut self, other: &Self) {
        self.times.merge(&other.times);
        self.excess = self.excess.into_iter().chain(other.excess).reduce(i64::saturating_add);
        self.rss += other.rss;
        self.workers.extend(&other.workers);
        self.has_more_workers |= other.has_more_workers;
        self.is_running |= other.is_running;
        self.is_unfinished |= other.is_unfinished;
        self.was_cut_off |= other.was_cut_off;
        self.may_hide_recursion |= other.may_hide_recursion;
        self.count_quality = self.count_quality.combine(other.count_quality);
        for path in &other.inexact_paths {
            if !self.inexact_paths.contains(path) {
                self.inexact_paths.push(*path);
            }
        }
    }

    /// One entry of its breakdown.
    pub fn totals_in(&self, path: PathId, cost: Cost) -> Totals<'static> {
        let own = self.inexact_paths.iter().filter(|(inexact, _)| *inexact == path);
        Totals {
            cost,
            is_self_unknown: self.is_untimed,
            tracks_heap: self.tracks_heap,
            quality: own.map(|&(_, quality)| quality).fold(self.times.quality, Quality::combine),
            count_quality: self.count_quality,
            edge_quality: self.edge_quality,
            ..Totals::default()
        }
    }

    /// The quality of a sum over several paths of its breakdown.
    pub fn breakdown_quality(&self) -> Quality {
        let paths = self.inexact_paths.iter().map(|&(_, quality)| quality);
        paths.fold(self.times.quality, Quality::combine)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Ranking {
    pub rows: Vec<Function>,
    /// How many functions match the query.
    pub matching: usize,
    /// What the functions without a name of their own cost, if anything.
    pub other: Option<Totals<'static>>,
}

impl Ranking {
    /// How many functions there are, with a `+` if others have been merged.
    pub fn of_how_many(&self) -> String {
        format!("{}{}", count(self.matching as u64), if self.other.is_some() { "+" } else { "" })
    }
}

pub(super) fn totals_of(times: &FunctionTimes, rss: RssSeen, tracks_heap: bool) -> Totals<'_> {
    Totals {
        cost: times.cost,
        tracks_heap,
        total: Some(times.total),
        span_time: Some(Value {
            amount: (times.total + times.recursive).0,
            quality: Quality::Exact,
        }),
        longest: Some(times.max),
        size: size_of_function(&times.sizes),
        rss,
        measures: Some(&times.measures),
        quality: times.quality,
        ..Totals::default()
    }
}
