//! Works out what follows from how the spans of functions nest: who includes each header, and the
//! time of a group whose members run within one another.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use phasetop_ledger::import::{GroupTotal, ImportFact, IncludeChain, Includers};
use phasetop_ledger::{Nanos, name};

use crate::grouping::{Grouping, HEADER_PREFIX};

/// How many of a header's chains of includes are kept, the most frequent first.
const CHAINS_PER_HEADER: usize = 8;
/// A longer chain keeps the headers that are nearest to the one that it leads to.
const HEADERS_PER_CHAIN: usize = 32;

/// A position among the chains. Each chain is a shorter one and one more header.
type ChainIndex = usize;

#[derive(Clone, Copy, Debug)]
pub struct FunctionSpan {
    /// A position in the list of names.
    pub function: usize,
    /// In nanoseconds since any moment, as `end` is.
    pub start: i64,
    pub end: i64,
}

/// Each worker's spans must be in the order of their starts, the outer first.
pub fn summaries(
    workers: impl Iterator<Item = impl Iterator<Item = FunctionSpan>> + Clone,
    names: &[&str],
    groupings: impl IntoIterator<Item = Grouping>,
) -> Vec<ImportFact> {
    let mut facts = includers(workers.clone(), names);
    // Naming each function's groups is slow, and most runs have no function within another.
    for grouping in groupings.into_iter().filter(|_| workers.clone().any(has_nested_functions)) {
        facts.extend(group_totals(workers.clone(), names, grouping));
    }
    facts.push(ImportFact::GroupTotalsEnd);
    facts
}

fn has_nested_functions(spans: impl Iterator<Item = FunctionSpan>) -> bool {
    let mut outermost = FunctionSpan { function: 0, start: i64::MIN, end: i64::MIN };
    for span in spans {
        if span.start < outermost.end && span.function != outermost.function {
            return true;
        } else if span.end > outermost.end {
            outermost = span;
        }
    }
    false
}

fn includers(
    workers: impl Iterator<Item = impl Iterator<Item = FunctionSpan>>,
    names: &[&str],
) -> Vec<ImportFact> {
    let is_header: Vec<bool> = names.iter().map(|name| name.starts_with(HEADER_PREFIX)).collect();
    if !is_header.contains(&true) {
        return Vec::new();
    }
    let mut chains: Vec<((Option<ChainIndex>, usize), u64)> = Vec::new();
    let mut positions = HashMap::default();
    for spans in workers {
        let mut open: Vec<(i64, ChainIndex)> = Vec::new();
        for span in spans.filter(|span| is_header[span.function]) {
            // By the middle, since rounding may make a header seem to overlap the one before it.
            while open.pop_if(|(end, _)| *end <= span.start.midpoint(span.end)).is_some() {}
            let chain = (open.last().map(|&(_, outer)| outer), span.function);
            let position = *positions.entry(chain).or_insert_with(|| {
                chains.push((chain, 0));
                chains.len() - 1
            });
            open.push((span.end, position));
            chains[position].1 += 1;
        }
    }
    let mut by_header: BTreeMap<usize, Vec<(u64, Option<ChainIndex>)>> = BTreeMap::new();
    for &((outer, header), count) in &chains {
        by_header.entry(header).or_default().push((count, outer));
    }
    let link = |index: Option<ChainIndex>| Some(chains[index?].0);
    let file_names = |innermost: Option<ChainIndex>| {
        let links = std::iter::successors(link(innermost), |&(outer, _)| link(outer));
        let paths =
            links.take(HEADERS_PER_CHAIN).map(|(_, name)| &names[name][HEADER_PREFIX.len()..]);
        let mut via: Vec<String> = paths
            .map(|path| name::bounded(path.rsplit('/').next().unwrap_or(path)).into())
            .collect();
        via.reverse();
        via
    };
    let facts = by_header.into_iter().map(|(header, mut ways)| {
        ways.sort_by_key(|&(count, _)| Reverse(count));
        let other_count = ways.iter().skip(CHAINS_PER_HEADER).map(|&(count, _)| count).sum();
        let chains = (ways.into_iter().take(CHAINS_PER_HEADER))
            .map(|(count, outer)| IncludeChain { count, via: file_names(outer) });
        let header = name::bounded(names[header]).into();
        ImportFact::Includers(Includers { header, chains: chains.collect(), other_count })
    });
    facts.collect()
}

/// The time with any of a group's functions open, as far as the spans have been read.
#[derive(Clone, Copy, Default)]
struct Coverage {
    total: u64,
    /// The latest span that was within no other of the group: its worker, its end and its function.
    outermost: Option<(usize, i64, usize)>,
    has_nested_members: bool,
}

/// The totals of the groups in which one function ran within another. The sum of their functions'
/// totals counts that time twice. For any other group the sum is right.
fn group_totals(
    workers: impl Iterator<Item = impl Iterator<Item = FunctionSpan>>,
    names: &[&str],
    grouping: Grouping,
) -> Vec<ImportFact> {
    let (mut groups, mut positions) = (Vec::<(Cow<'_, str>, Coverage)>::new(), HashMap::default());
    let mut group_of: Vec<Option<usize>> = vec![None; names.len()];
    for (number, spans) in workers.enumerate() {
        for span @ FunctionSpan { function, .. } in spans {
            let group = *group_of[function].get_or_insert_with(|| {
                let name = match name::bounded(names[function]) {
                    Cow::Borrowed(name) => grouping.group_of(name),
                    Cow::Owned(name) => grouping.group_of(&name).into_owned().into(),
                };
                *positions.entry(name).or_insert_with_key(|name| {
                    groups.push((name.clone(), Coverage::default()));
                    groups.len() - 1
                })
            });
            let coverage = &mut groups[group].1;
            let outer =
                coverage.outermost.filter(|&(own, end, _)| own == number && end > span.start);
            let covered_until = outer.map_or(span.start, |(_, end, _)| end);
            coverage.has_nested_members |= outer.is_some_and(|(.., outer)| outer != function);
            if span.end > covered_until {
                coverage.total = coverage.total.saturating_add(span.end.abs_diff(covered_until));
                coverage.outermost = Some((number, span.end, function));
            }
        }
    }
    let nested = groups.into_iter().filter(|(_, coverage)| coverage.has_nested_members);
    let fact = |(name, coverage): (Cow<'_, str>, Coverage)| {
        let (grouping, name) = (grouping.word().into(), name.into_owned());
        ImportFact::GroupTotal(GroupTotal { grouping, name, total: Nanos(coverage.total) })
    };
    nested.map(fact).collect()
}
