//! Picks and ranks the functions that a query asks for.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use phasetop_ledger::build::Job;
use phasetop_ledger::location::Located;
use phasetop_ledger::totals::{Cost, FunctionTimes, FunctionTotal, RssSeen};
use phasetop_ledger::{Measure, Nanos, Quality};
use phasetop_text::grouping::{Grouping, RowKind};

use super::function::{Function, Ranking, totals_of};
use super::groups::GroupMember;
use super::leaders::{RankKey, leaders};
use super::phase_filter::PhaseFilter;
use super::process::Process;
use super::state::Model;
use crate::columns::{ALLOCATED, EXCESS, Sort, TOTAL, Totals};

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
    /// Lists only rows of this kind.
    pub kind: Option<RowKind>,
    /// Lists groups of functions in their place. The filter then applies to the groups' names.
    pub group: Option<Grouping>,
}

impl FunctionQuery<'_> {
    /// What the rows are, for a title: `functions`, `headers` or `functions per template`.
    /// `all_rows` is the word for rows of any kind.
    pub fn subject(&self, all_rows: &'static str) -> String {
        let rows = self.kind.map_or(all_rows, RowKind::plural);
        match (self.kind, self.group) {
            (_, None) => rows.into(),
            (Some(RowKind::Template), Some(Grouping::Template)) => "sets of templates".into(),
            (_, Some(grouping)) => format!("{rows} per {}", grouping.word()),
        }
    }

    /// The heading of the rows' names.
    pub fn heading(&self, model: &Model) -> &'static str {
        let word = self.group.map(Grouping::word).or(self.kind.map(RowKind::word));
        word.unwrap_or_else(|| model.function_words().0)
    }

    /// How two rank keys add up.
    fn order(&self) -> Sort {
        if self.phase.is_some() { Sort::default() } else { self.sort }
    }
}

/// Shows `read` one process's row of a function. Its measures are completed only if `sort` needs them.
fn with_totals<T>(
    process: &Process,
    times: &FunctionTimes,
    rss: RssSeen,
    sort: Sort,
    tracks_heap: bool,
    read: impl FnOnce(&Totals<'_>) -> T,
) -> T {
    let totals = totals_of(times, rss, tracks_heap);
    if !sort.column().is_measure() {
        return read(&totals);
    }
    let measures = process.completed(&times.measures, times.cost.self_time);
    read(&Totals { measures: Some(&measures), ..totals })
}

/// What one process has of a function or a file, with its name.
type ProcessRow<'a> = (&'a Process, &'a str, &'a FunctionTimes, RssSeen);

/// The functions of each group, by the group's name.
type GroupMembers<'a> = HashMap<Cow<'a, str>, Vec<GroupMember<'a>>>;

impl Model {
    /// Every function that matches `query`, ungrouped and in no order. Unlike a ranking, this does
    /// not hold all of them at once.
    pub fn each_function(&self, query: FunctionQuery<'_>) -> impl Iterator<Item = Function> {
        let row = self.row_maker(query.kind);
        self.rank_keys(query).enumerate().map(move |(at, (_, name))| row(&name, at))
    }

    pub fn rank_functions(&self, query: FunctionQuery<'_>) -> Ranking {
        let row = self.row_maker(query.kind);
        let mut members = GroupMembers::default();
        let (mut rank_keys, matching) = match query.group {
            Some(grouping) => {
                let rank_keys = self.group_rank_keys(query, grouping, &mut members);
                let matching = rank_keys.len();
                (rank_keys, matching)
            }
            None => {
                let named = query.also.iter().map(|name| self.rows_named(query.kind, name));
                let lowest_named = named.flat_map(|rows| self.rank_keys_of(query, rows)).max();
                leaders(self.rank_keys(query), query.top, lowest_named)
            }
        };
        let top = query.top.unwrap_or(matching).min(matching);
        if top < rank_keys.len() {
            rank_keys.select_nth_unstable(top);
        }
        let (first, rest) = rank_keys.split_at_mut(top);
        first.sort_unstable();
        let mut lower: Vec<(usize, &RankKey<'_>)> = (rest.iter())
            .filter(|(_, name)| query.also.iter().any(|also| also == name))
            .map(|key| (top + 1 + rest.iter().filter(|other| *other < key).count(), key))
            .collect();
        lower.sort_unstable();

        let rows = (1..).zip(&*first).chain(lower).map(|(rank, (Reverse(key), name))| {
            let row = match query.group.zip(members.get_mut(name)) {
                Some((grouping, members)) => {
                    self.add_up_group(name, members, &row, grouping, query.kind)
                }
                None => row(name, 0),
            };
            Function { rank, in_phase: query.phase.map(|_| Nanos(*key)), ..row }
        });
        // What was merged has no name, and so no kind.
        let other = self.other_functions().filter(|_| query.kind.is_none());
        Ranking { rows: rows.collect(), matching, other }
    }

    /// As [`Self::rank_functions`], but in a phase each row is only the function's part in that.
    pub fn rank_parts(&self, query: FunctionQuery<'_>) -> Ranking {
        let FunctionQuery { sort, phase, filter, top, also, kind, group } = query;
        let rank = || {
            let ranking = self.rank_functions(query);
            let Some(phase) = phase else { return ranking };
            let rows = ranking.rows.iter().map(|row| row.part_in(phase, &self.names)).collect();
            Ranking { rows, ..ranking }
        };
        // A copy of all rows would take too much memory.
        let Some(top) = top else { return rank() };
        let has_named =
            |kept: &Ranking| also.iter().all(|name| kept.rows.iter().any(|row| row.name == *name));
        let question = (top, sort, phase, filter.into(), kind, group);
        let kept = self.answers().ranking.get(question, has_named, || Arc::new(rank()));
        let rows = kept.rows.iter().filter(|row| row.rank <= top || also.contains(&row.name));
        Ranking { rows: rows.cloned().collect(), ..*kept }
    }

    /// The row with this name, ranked by self time among those of `query`'s kind and grouping, or
    /// else among all functions. The ranking is empty if there is none.
    pub fn rank_one(&self, name: &str, query: FunctionQuery<'_>) -> Ranking {
        let also = &[name.to_owned()];
        let plain = FunctionQuery { top: Some(0), also, ..FunctionQuery::default() };
        let ranking =
            self.rank_functions(FunctionQuery { kind: query.kind, group: query.group, ..plain });
        let is_narrowed = query.kind.is_some() || query.group.is_some();
        if ranking.rows.is_empty() && is_narrowed { self.rank_functions(plain) } else { ranking }
    }

    /// Whether the run has any row of this kind.
    pub fn has_rows_of(&self, kind: RowKind) -> bool {
        self.rows_of(Some(kind)).next().is_some()
    }

    /// The kinds that a list of functions can be narrowed to.
    pub fn useful_kinds(&self) -> Vec<RowKind> {
        let mut kinds = Vec::from_iter(RowKind::ALL.into_iter().filter(|&it| self.has_rows_of(it)));
        // Where every row is a function, that kind would show the same as all rows.
        if !kinds.contains(&RowKind::Header) && !kinds.contains(&RowKind::Class) {
            kinds.retain(|&kind| kind != RowKind::Function);
        }
        kinds
    }

    /// Whether any function of this kind has a group other than itself.
    pub fn can_group_by(&self, grouping: Grouping, kind: Option<RowKind>) -> bool {
        self.rows_of(kind).any(|(_, name, ..)| grouping.group_of(name) != name)
    }

    /// One function, ranked among all by self time.
    pub fn function(&self, name: &str) -> Option<Function> {
        self.rank_one(name, FunctionQuery::default()).rows.pop()
    }

    /// Whether any function has a value by which `sort` could rank it.
    pub fn can_sort_by(&self, sort: Sort) -> bool {
        if self.is_measure_of_jobs(sort.column().key) {
            let has_it = |job: &Job| job.cpu.is_some() || sort.column().key != Measure::Cpu.key();
            return self.are_jobs_functions() && self.build().jobs().any(|(job, ..)| has_it(job));
        }
        if sort.column().is(&EXCESS) {
            let has_excess = |(process, total): (_, &FunctionTotal)| {
                self.excess(process, &total.times).is_some()
            };
            return self.growth().has_runs() && self.function_rows().any(has_excess);
        }
        let tracks_heap = self.tracks_heap();
        if sort.column().is(&ALLOCATED) && !tracks_heap {
            return false;
        }
        // The sum over all functions spares a search of every row for a measure that none has.
        let is_in_sum = |process: &Process| {
            let (cost, measures) =
                (process.ledger.function_cost, &process.ledger.function_measures);
            let measures = process.completed(measures, cost.self_time);
            sort.key(&Totals { cost, measures: Some(&measures), ..Totals::default() }) > 0
        };
        if sort.column().is_measure() && !self.processes.iter().any(is_in_sum) {
            return false;
        }
        self.function_rows().any(|(process, total)| {
            with_totals(
                process,
                &total.times,
                process.narrower.rss_of(total),
                sort,
                tracks_heap,
                |row| sort.column().has_something_in(row),
            )
        })
    }

    /// Of one process's row of a function.
    fn excess(&self, process: &Process, times: &FunctionTimes) -> Option<i64> {
        self.growth().excess(times.sizes.iter().map(|&bin| process.size_bin(bin)))
    }

    /// Where a function with the attribute `timed` is in the source, as `file:line`.
    pub fn function_location(&self, name: &str) -> Option<String> {
        self.locations.get(&Located::Function(name.into()))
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

    /// Each process's rows of one kind, or all of its functions.
    pub(super) fn rows_of(&self, kind: Option<RowKind>) -> impl Iterator<Item = ProcessRow<'_>> {
        self.rows_among(self.function_rows(), kind)
    }

    /// Those of [`Self::rows_of`] that have this name, found without reading every function's.
    fn rows_named(
        &self,
        kind: Option<RowKind>,
        name: &str,
    ) -> impl Iterator<Item = ProcessRow<'_>> {
        let functions = (self.processes.iter())
            .filter_map(move |process| Some((process, &process.ledger.functions.get(name)?.total)));
        self.rows_among(functions, kind).filter(move |&(_, own, ..)| own == name)
    }

    /// Those of `functions` that are of this kind, or all files.
    fn rows_among<'a>(
        &'a self,
        functions: impl Iterator<Item = (&'a Process, &'a FunctionTotal)>,
        kind: Option<RowKind>,
    ) -> impl Iterator<Item = ProcessRow<'a>> {
        let functions = functions
            .filter(move |(_, total)| kind.is_none_or(|kind| kind.includes(&total.name)))
            .map(|(process, total)| {
                (process, &*total.name, &total.times, process.narrower.rss_of(total))
            });
        let with_files = self.processes.iter().filter(move |_| kind == Some(RowKind::File));
        functions.chain(with_files.flat_map(|process| {
            let files = process.ledger.imported.files.iter();
            files.map(move |file| (process, &*file.name, &file.times, RssSeen::default()))
        }))
    }

    fn rank_keys<'a, 'q>(
        &'a self,
        query: FunctionQuery<'q>,
    ) -> impl Iterator<Item = RankKey<'a>> + use<'a, 'q> {
        self.rank_keys_of(query, self.rows_of(query.kind))
    }

    /// One key for each name among the `rows` that match.
    fn rank_keys_of<'a, 'q, Rows: Iterator<Item = ProcessRow<'a>>>(
        &'a self,
        query: FunctionQuery<'q>,
        rows: Rows,
    ) -> impl Iterator<Item = RankKey<'a>> + use<'a, 'q, Rows> {
        let included: Option<Vec<bool>> = (query.phase).map(|phase| {
            self.names.paths().map(|path| phase.includes(&self.names, path)).collect()
        });
        let matches = name_matcher(query.filter);
        let rows = rows.filter(move |(_, name, ..)| matches(name));
        let is_by_jobs = self.is_measure_of_jobs(query.sort.column().key);
        let add_job_measures = self.job_measures();
        let is_by_excess = query.sort.column().is(&EXCESS);
        let rank_keys = rows.filter_map(move |(process, name, times, rss)| {
            let key = match &included {
                None if is_by_excess => query
                    .sort
                    .key(&Totals { excess: self.excess(process, times), ..Totals::default() }),
                None if is_by_jobs => {
                    let mut times = FunctionTimes::default();
                    add_job_measures(name, &mut times);
                    query.sort.key(&totals_of(&times, rss, true))
                }
                None => {
                    with_totals(process, times, rss, query.sort, true, |row| query.sort.key(row))
                }
                Some(included) => {
                    let paths = times
                        .paths
                        .iter()
                        .filter(|(path, _)| included[process.path(*path).index()]);
                    paths.map(|(_, cost)| cost.self_time).reduce(|a, b| a + b)?.0
                }
            };
            Some((Reverse(key), Cow::from(name)))
        });
        let with_functions =
            self.processes.iter().filter(|process| !process.ledger.functions.rows().is_empty());
        if with_functions.count() < 2 && query.kind != Some(RowKind::File) {
            return Some(rank_keys).into_iter().flatten().chain(Vec::new());
        }
        let mut merged: HashMap<Cow<'_, str>, u64> = HashMap::default();
        for (Reverse(key), name) in rank_keys {
            let sum = merged.entry(name).or_default();
            *sum = query.order().merge_keys(*sum, key);
        }
        let merged: Vec<_> = merged.into_iter().map(|(name, key)| (Reverse(key), name)).collect();
        None.into_iter().flatten().chain(merged)
    }

    /// As [`Self::rank_keys`], for the groups. It also lists each group's functions in `members`.
    fn group_rank_keys<'a>(
        &'a self,
        query: FunctionQuery<'_>,
        grouping: Grouping,
        members: &mut GroupMembers<'a>,
    ) -> Vec<RankKey<'a>> {
        for (at, (key, name)) in self.rank_keys(FunctionQuery { filter: "", ..query }).enumerate() {
            let group = match &name {
                Cow::Borrowed(name) => grouping.group_of(name),
                Cow::Owned(name) => grouping.group_of(name).into_owned().into(),
            };
            members.entry(group).or_default().push(((key, name), at));
        }
        let matches = name_matcher(query.filter);
        let is_by_total = query.order().column().is(&TOTAL);
        let rank_keys = members.iter().filter(|(name, _)| matches(name)).map(|(name, members)| {
            let keys = members.iter().map(|((Reverse(key), _), _)| *key);
            let key = keys.fold(0, |sum, key| query.order().merge_keys(sum, key));
            let nested_total = is_by_total.then(|| self.nested_total(grouping, name)).flatten();
            (Reverse(nested_total.map_or(key, |total| total.0.min(key))), name.clone())
        });
        rank_keys.collect()
    }

    /// All functions less those that have a row. Whatever those rows lack is in here too, so this is
    /// an upper bound.
    pub(crate) fn other_functions(&self) -> Option<Totals<'static>> {
        let mut cost = Cost::default();
        for process in self.processes.iter().filter(|process| process.ledger.functions.is_lossy()) {
            cost += process.ledger.other_functions();
        }
        let quality = Quality::AtMost.combine(self.completeness());
        let totals = Totals { cost, quality, count_quality: quality, ..Totals::default() };
        (cost != Cost::default()).then_some(totals)
    }
}

/// Tells whether a name contains `filter`, in any letter case. Spaces around the filter are ignored,
/// and an empty one matches every name. Every filter and search by name uses this.
pub fn name_matcher(filter: &str) -> impl Fn(&str) -> bool + use<> {
    use regex_automata::{meta::Regex, util::syntax};
    let filter = filter.trim();
    let syntax = syntax::Config::new().case_insensitive(true);
    let build = || Regex::builder().syntax(syntax).build(&regex_syntax::escape(filter)).ok();
    let pattern = (!filter.is_empty()).then(build);
    move |name| {
        pattern
            .as_ref()
            .is_none_or(|pattern| pattern.as_ref().is_some_and(|found| found.is_match(name)))
    }
}

#[test]
fn a_filter_ignores_case_and_the_spaces_around_it() {
    // In lower case, the last letter of the Greek filter is not the one in the name.
    for (filter, name) in
        [(" pArse ", "Parser"), (" ", "any"), ("ΟΔΟΣ", "οδοστρωμα"), ("a.*", "A.*")]
    {
        assert!(name_matcher(filter)(name), "{filter}");
    }
    assert!(!name_matcher("a.*")("ab") && !name_matcher("a b")("ab"));
}
