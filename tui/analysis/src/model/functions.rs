//! Ranks functions, and gathers one function's sums from every process.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use phasetop_ledger::limits::FUNCTION_WORKERS;
use phasetop_ledger::totals::{Cost, FunctionTimes, FunctionTotal, RssSeen};
use phasetop_ledger::{Nanos, PathId, Quality};

use super::phase_filter::PhaseFilter;
use super::process::{Process, WorkerNumber};
use super::state::Model;
use crate::columns::{Sort, Totals};
use crate::units::count;

#[derive(Clone, Copy, Debug, Default)]
pub struct FunctionQuery<'a> {
    /// Ignored if there is a `phase`: functions then rank by their time in that phase.
    pub sort: Sort,
    pub phase: Option<PhaseFilter>,
    /// Part of the name, in any letter case.
    pub filter: &'a str,
    /// How many rows at most; `None` for all.
    pub top: Option<usize>,
    /// Functions to list even if they rank below `top`, provided that they match.
    pub also: &'a [String],
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    /// Its position in the query's order, counted from 1.
    pub rank: usize,
    pub times: FunctionTimes,
    /// Its time in the query's phase.
    pub in_phase: Option<Nanos>,
    pub rss: RssSeen,
    pub workers: Vec<WorkerNumber>,
    /// More workers may have run it than those listed.
    pub has_more_workers: bool,
    pub is_running: bool,
    /// At-least if some of its spans may be missing. `times.quality` includes this.
    pub count_quality: Quality,
    /// The paths in its breakdown whose times are not exact, whichever function they ran in.
    inexact_paths: Vec<(PathId, Quality)>,
    tracks_heap: bool,
}

impl Function {
    pub fn totals(&self) -> Totals<'_> {
        Totals {
            count_quality: self.count_quality,
            ..totals_of(&self.times, self.rss, self.tracks_heap)
        }
    }

    /// One entry of its breakdown.
    pub fn totals_in(&self, path: PathId, cost: Cost) -> Totals<'static> {
        let own = self.inexact_paths.iter().filter(|(inexact, _)| *inexact == path);
        Totals {
            cost,
            tracks_heap: self.tracks_heap,
            quality: own.map(|&(_, quality)| quality).fold(self.times.quality, Quality::combine),
            count_quality: self.count_quality,
            ..Totals::default()
        }
    }

    /// The quality of a sum over several paths of its breakdown.
    pub fn breakdown_quality(&self) -> Quality {
        let paths = self.inexact_paths.iter().map(|&(_, quality)| quality);
        paths.fold(self.times.quality, Quality::combine)
    }
}

fn totals_of(times: &FunctionTimes, rss: RssSeen, tracks_heap: bool) -> Totals<'_> {
    Totals {
        cost: times.cost,
        tracks_heap,
        total: Some(times.total),
        longest: Some(times.max),
        rss,
        measures: Some(&times.measures),
        quality: times.quality,
        ..Totals::default()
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

/// What a function ranks by, and its name. The smallest ranks first.
type RankKey<'a> = (Reverse<u64>, &'a str);

impl Model {
    pub fn rank_functions(&self, query: FunctionQuery<'_>) -> Ranking {
        let mut rank_keys = self.rank_keys(query);
        let matching = rank_keys.len();
        let top = query.top.unwrap_or(matching).min(matching);
        if top < matching {
            rank_keys.select_nth_unstable(top);
        }
        let (first, rest) = rank_keys.split_at_mut(top);
        first.sort_unstable();
        let mut lower: Vec<(usize, RankKey<'_>)> = (rest.iter())
            .filter(|(_, name)| query.also.iter().any(|also| also == name))
            .map(|key| (top + 1 + rest.iter().filter(|other| *other < key).count(), *key))
            .collect();
        lower.sort_unstable();

        let (running, tracks_heap) = (self.running_functions(), self.tracks_heap());
        let rows =
            (1..).zip(first.iter().copied()).chain(lower).map(|(rank, (Reverse(key), name))| {
                let in_phase = query.phase.map(|_| Nanos(key));
                Function {
                    rank,
                    in_phase,
                    is_running: running.contains(name),
                    ..self.gather(name, tracks_heap)
                }
            });
        Ranking { rows: rows.collect(), matching, other: self.other_functions() }
    }

    /// One function, ranked among all by self time.
    pub fn function(&self, name: &str) -> Option<Function> {
        let query =
            FunctionQuery { top: Some(0), also: &[name.to_owned()], ..FunctionQuery::default() };
        self.rank_functions(query).rows.pop()
    }

    /// Whether any function has a value by which `sort` could rank it.
    pub fn can_sort_by(&self, sort: Sort) -> bool {
        let tracks_heap = self.tracks_heap();
        self.function_rows().any(|(_, total)| {
            sort.column().has_something_in(&totals_of(&total.times, total.rss, tracks_heap))
        })
    }

    /// A name comes once for each process that has run the function.
    pub fn function_names(&self) -> impl Iterator<Item = &str> {
        self.function_rows().map(|(_, total)| &*total.name)
    }

    fn function_rows(&self) -> impl Iterator<Item = (&Process, &FunctionTotal)> {
        let processes = self.processes.iter();
        processes.flat_map(|process| {
            process.ledger.functions.rows().iter().map(move |row| (process, &row.total))
        })
    }

    fn rank_keys(&self, query: FunctionQuery<'_>) -> Vec<RankKey<'_>> {
        let included: Option<Vec<bool>> = (query.phase).map(|phase| {
            self.names.paths().map(|path| phase.includes(&self.names, path)).collect()
        });
        let matches = name_matcher(query.filter);
        let rank_keys = self.function_rows().filter(|(_, total)| matches(&total.name)).filter_map(
            |(process, total)| {
                let key = match &included {
                    None => query.sort.key(&totals_of(&total.times, total.rss, true)),
                    Some(included) => {
                        let paths = total
                            .times
                            .paths
                            .iter()
                            .filter(|(path, _)| included[process.path(*path).index()]);
                        paths.map(|(_, cost)| cost.self_time).reduce(|a, b| a + b)?.0
                    }
                };
                Some((Reverse(key), &*total.name))
            },
        );
        if self
            .processes
            .iter()
            .filter(|process| !process.ledger.functions.rows().is_empty())
            .count()
            < 2
        {
            return rank_keys.collect();
        }
        let sort = if query.phase.is_some() { Sort::default() } else { query.sort };
        let mut merged: HashMap<&str, u64> = HashMap::default();
        for (Reverse(key), name) in rank_keys {
            let sum = merged.entry(name).or_default();
            *sum = sort.merge_keys(*sum, key);
        }
        merged.into_iter().map(|(name, key)| (Reverse(key), name)).collect()
    }

    /// Adds up one function over all processes.
    fn gather(&self, name: &str, tracks_heap: bool) -> Function {
        let mut function = Function { name: name.into(), tracks_heap, ..Function::default() };
        let mut is_whole = true;
        for process in &self.processes {
            let table = &process.ledger.functions;
            is_whole &= process.completeness().is_exact();
            let Some(row) = table.get(name) else {
                is_whole &= !table.is_lossy();
                continue;
            };
            is_whole &= table.is_exact(row);
            process.add_function_times(&row.total.times, &mut function.times);
            process.fill_in_zeros(&mut function.times.measures);
            function.rss += row.total.rss;
            let workers = row.total.workers.iter();
            function.workers.extend(workers.map(|&worker| process.worker_number(worker)));
            function.has_more_workers |= row.total.workers.len() >= FUNCTION_WORKERS;
            for &(path, _) in &row.total.times.paths {
                let quality = process.ledger.path(path).map(|total| total.times.quality);
                let inexact = quality.filter(|quality| !quality.is_exact());
                function.inexact_paths.extend(inexact.map(|quality| (process.path(path), quality)));
            }
        }
        function.count_quality = if is_whole { Quality::Exact } else { Quality::AtLeast };
        let times = &mut function.times;
        times.quality = times.quality.combine(function.count_quality);
        // A run that was resumed elsewhere can be longer than the part of it that was counted here.
        times.max = times.max.min(times.total);
        function
    }

    fn running_functions(&self) -> HashSet<&str> {
        let workers = self.workers().into_iter().filter(|worker| worker.is_at_work());
        workers.flat_map(|worker| worker.open_functions()).map(|(name, _)| name).collect()
    }

    /// All functions less those that have a row. Whatever those rows lack is in here too, so this is
    /// an upper bound.
    fn other_functions(&self) -> Option<Totals<'static>> {
        let mut cost = Cost::default();
        for process in self.processes.iter().filter(|process| process.ledger.functions.is_lossy()) {
            cost += process.ledger.other_functions();
        }
        let quality = Quality::AtMost.combine(self.completeness());
        let totals = Totals { cost, quality, count_quality: quality, ..Totals::default() };
        (cost != Cost::default()).then_some(totals)
    }
}

fn name_matcher(filter: &str) -> impl Fn(&str) -> bool {
    use regex_automata::{meta::Regex, util::syntax};
    let syntax = syntax::Config::new().case_insensitive(true);
    let build = || Regex::builder().syntax(syntax).build(&regex_syntax::escape(filter)).ok();
    let pattern = (!filter.is_empty()).then(build);
    move |name| {
        pattern
            .as_ref()
            .is_none_or(|pattern| pattern.as_ref().is_some_and(|found| found.is_match(name)))
    }
}
