//! Ranks functions, and gathers one function's sums from every process.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use phasetop_protocol::catalog::Catalog;
use phasetop_protocol::limits::FUNCTION_WORKERS;
use phasetop_protocol::totals::{Cost, FunctionTimes, FunctionTotal, RssSeen};
use phasetop_protocol::{Nanos, PathId, PhaseId};

use super::{Model, Process, WorkerNumber};
use crate::text;
use crate::units::count;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sort {
    /// Time as the innermost function
    #[default]
    SelfTime,
    /// Time with the function open
    Total,
    /// The longest single run
    Longest,
    /// How often it began
    Count,
    /// How much RSS rose while it ran
    Rss,
    /// The bytes that it allocated, where allocations are tracked
    Alloc,
}

impl Sort {
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::SelfTime, Self::Total, Self::Longest, Self::Count, Self::Rss, Self::Alloc]
            .into_iter()
    }

    /// The value of `--sort` that asks for this order.
    pub fn flag_value(self) -> &'static str {
        match self {
            Self::Rss => "rss",
            Self::Alloc => "alloc",
            _ => self.word(),
        }
    }

    pub fn help(self) -> &'static str {
        match self {
            Self::SelfTime => "Time as the innermost function",
            Self::Total => "Time with the function open",
            Self::Longest => "The longest single run",
            Self::Count => "How often it began",
            Self::Rss => "How much RSS rose while it ran",
            Self::Alloc => "The bytes that it allocated, where allocations are tracked",
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::SelfTime => "self",
            Self::Total => "total",
            Self::Longest => "longest",
            Self::Count => "count",
            Self::Rss => "RSS growth",
            Self::Alloc => "bytes allocated",
        }
    }

    fn key(self, total: &FunctionTotal) -> u64 {
        match self {
            Self::SelfTime => total.times.cost.self_time.0,
            Self::Total => total.times.total.0,
            Self::Longest => total.times.max.0,
            Self::Count => total.times.cost.count,
            Self::Rss => total.rss.growth.0,
            Self::Alloc => total.times.cost.alloc_bytes.0,
        }
    }
}

/// Selects a part of each function's time. What is nested in it is included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PhaseFilter {
    /// This phase, wherever it is opened.
    Phase(PhaseId),
    /// The second phase, where it is opened right inside the first, or else at the top.
    Within(Option<PhaseId>, PhaseId),
    Path(PathId),
}

impl PhaseFilter {
    pub fn includes(self, names: &Catalog, path: PathId) -> bool {
        let around = |path| names.ancestry(path).nth(1).map(|parent| names.phase_of(parent));
        self == Self::Path(path)
            || names.ancestry(path).any(|outer| match self {
                Self::Phase(phase) => names.phase_of(outer) == phase,
                Self::Within(parent, phase) => {
                    names.phase_of(outer) == phase && around(outer) == parent
                }
                Self::Path(path) => outer == path,
            })
    }

    /// A replay can go back to a moment at which the model has not learnt these ids yet.
    fn is_known(self, names: &Catalog) -> bool {
        match self {
            Self::Phase(phase) => names.has_phase(phase),
            Self::Within(parent, phase) => {
                parent.into_iter().chain([phase]).all(|phase| names.has_phase(phase))
            }
            Self::Path(path) => names.has_path(path),
        }
    }

    pub fn label(self, names: &Catalog) -> String {
        match self {
            _ if !self.is_known(names) => "a phase that has not begun yet".into(),
            Self::Phase(phase) => text::path([names.phase_name(phase)]),
            Self::Within(parent, phase) => {
                text::path(parent.into_iter().chain([phase]).map(|phase| names.phase_name(phase)))
            }
            Self::Path(path) => text::path(names.path_names(path)),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct FunctionQuery<'a> {
    /// With a phase, the order is by time in it instead.
    pub sort: Sort,
    pub phase: Option<PhaseFilter>,
    /// Part of the name, in any letter case.
    pub filter: &'a str,
    /// How many rows at most; `None` for all.
    pub top: Option<usize>,
    /// Functions to add after those, if they match but rank lower.
    pub also: &'a [String],
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    /// From 1, within the query that found it.
    pub rank: usize,
    pub times: FunctionTimes,
    /// Its time in the query's phase.
    pub in_phase: Option<Nanos>,
    pub rss: RssSeen,
    pub workers: Vec<WorkerNumber>,
    /// More workers may have run it than those listed.
    pub has_more_workers: bool,
    pub is_running: bool,
    pub is_exact: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Ranking {
    pub rows: Vec<Function>,
    /// How many functions match the query.
    pub matching: usize,
    /// What the functions without a name of their own cost, if anything.
    pub other: Option<Cost>,
}

impl Ranking {
    /// How many functions there are, with a `+` if others have been merged.
    pub fn of_how_many(&self) -> String {
        format!("{}{}", count(self.matching as u64), if self.other.is_some() { "+" } else { "" })
    }
}

/// Smaller ranks first.
type Entry<'a> = (Reverse<u64>, &'a str);

impl Model {
    pub fn rank_functions(&self, query: FunctionQuery<'_>) -> Ranking {
        let mut entries = self.entries(query);
        let matching = entries.len();
        let top = query.top.unwrap_or(matching).min(matching);
        if top < matching {
            entries.select_nth_unstable(top);
        }
        let (first, rest) = entries.split_at_mut(top);
        first.sort_unstable();
        let mut lower: Vec<(usize, Entry<'_>)> = (rest.iter())
            .filter(|(_, name)| query.also.iter().any(|also| also == name))
            .map(|entry| (top + 1 + rest.iter().filter(|other| *other < entry).count(), *entry))
            .collect();
        lower.sort_unstable();

        let running = self.running_functions();
        let rows =
            (1..).zip(first.iter().copied()).chain(lower).map(|(rank, (Reverse(key), name))| {
                let in_phase = query.phase.map(|_| Nanos(key));
                Function { rank, in_phase, is_running: running.contains(name), ..self.gather(name) }
            });
        Ranking { rows: rows.collect(), matching, other: self.other_functions() }
    }

    /// One function, ranked among all by self time.
    pub fn function(&self, name: &str) -> Option<Function> {
        let query =
            FunctionQuery { top: Some(0), also: &[name.to_owned()], ..FunctionQuery::default() };
        self.rank_functions(query).rows.pop()
    }

    /// With repeats, if several processes have run a function.
    pub fn function_names(&self) -> impl Iterator<Item = &str> {
        self.function_rows().map(|(_, total)| &*total.name)
    }

    fn function_rows(&self) -> impl Iterator<Item = (&Process, &FunctionTotal)> {
        let processes = self.processes.iter();
        processes.flat_map(|process| {
            process.ledger.functions.rows().iter().map(move |row| (process, &row.total))
        })
    }

    fn entries(&self, query: FunctionQuery<'_>) -> Vec<Entry<'_>> {
        let included: Option<Vec<bool>> = (query.phase).map(|phase| {
            self.names.paths().map(|path| phase.includes(&self.names, path)).collect()
        });
        let matches = name_matcher(query.filter);
        let entries = self.function_rows().filter(|(_, total)| matches(&total.name)).filter_map(
            |(process, total)| {
                let key = match &included {
                    None => query.sort.key(total),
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
            return entries.collect();
        }
        let is_longest = query.sort == Sort::Longest && query.phase.is_none();
        let mut merged: HashMap<&str, u64> = HashMap::default();
        for (Reverse(key), name) in entries {
            let sum = merged.entry(name).or_default();
            *sum = if is_longest { key.max(*sum) } else { key.saturating_add(*sum) };
        }
        merged.into_iter().map(|(name, key)| (Reverse(key), name)).collect()
    }

    fn gather(&self, name: &str) -> Function {
        let mut function = Function { name: name.into(), is_exact: true, ..Function::default() };
        for process in &self.processes {
            let table = &process.ledger.functions;
            let Some(row) = table.get(name) else {
                function.is_exact &= !table.is_lossy() && !process.is_short();
                continue;
            };
            process.add_function_times(&row.total.times, &mut function.times);
            function.rss += row.total.rss;
            function
                .workers
                .extend(row.total.workers.iter().map(|&worker| process.worker_number(worker)));
            function.has_more_workers |= row.total.workers.len() >= FUNCTION_WORKERS;
            function.is_exact &= table.is_exact(row) && !process.is_short();
        }
        function
    }

    fn running_functions(&self) -> HashSet<&str> {
        let workers = self.workers().into_iter().filter(|worker| worker.is_at_work());
        workers.flat_map(|worker| worker.open_functions()).map(|(name, _)| name).collect()
    }

    fn other_functions(&self) -> Option<Cost> {
        let lossy = self.processes.iter().filter(|process| process.ledger.functions.is_lossy());
        let mut other = Cost::default();
        lossy.for_each(|process| other += process.ledger.other_functions());
        (other != Cost::default()).then_some(other)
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
