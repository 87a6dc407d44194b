//! Adds up the functions that belong together, such as the instances of one template.

use foldhash::HashMap;
use phasetop_ledger::limits::FUNCTION_WORKERS;
use phasetop_ledger::totals::Cost;
use phasetop_ledger::{Nanos, PathId, Quality};
use phasetop_text::grouping::{Grouping, RowKind};

use super::function::Function;
use super::leaders::RankKey;
use super::state::Model;

/// How many of a group's functions are named.
const NAMED_MEMBERS: usize = 8;

/// A function of a group, with a guess of its position in its process's table.
pub(super) type GroupMember<'a> = (RankKey<'a>, usize);

impl Model {
    /// The time with any function of a group open, if an importer has found that to be less than
    /// the sum of their totals.
    pub(super) fn nested_total(&self, grouping: Grouping, name: &str) -> Option<Nanos> {
        let [process] = &self.processes[..] else { return None };
        process.ledger.imported.group_totals.get(grouping.word())?.get(name).copied()
    }

    /// Whether [`Self::nested_total`] is there for every group that needs one.
    fn knows_nested_totals(&self, grouping: Grouping, kind: Option<RowKind>) -> bool {
        let [process] = &self.processes[..] else { return false };
        // Other groups mix classes and functions, so a kind may take only a part of one.
        let has_whole_groups =
            kind.is_none() || matches!(grouping, Grouping::Template | Grouping::Folder);
        has_whole_groups && process.ledger.imported.has_group_totals
    }

    /// Adds up a group's functions. `row` makes the row of one.
    pub(super) fn add_up_group(
        &self,
        name: &str,
        members: &mut [GroupMember<'_>],
        row: impl Fn(&str, usize) -> Function,
        grouping: Grouping,
        kind: Option<RowKind>,
    ) -> Function {
        // A group's breakdown has no cap, or it would depend on the order of the members.
        let (mut group, mut paths) = (None::<Function>, HashMap::<PathId, Cost>::default());
        for ((_, member), position) in &*members {
            let mut member = row(member, *position);
            for (path, cost) in member.times.paths.drain(..) {
                *paths.entry(path).or_default() += cost;
            }
            group.get_or_insert_with(|| member.emptied(name)).absorb(&member);
        }
        let mut group = group.unwrap_or_default();
        group.times.paths.extend(paths);
        group.times.paths.sort_unstable_by_key(|&(path, _)| path);
        group.member_count = members.len();
        let named = match members.len() > NAMED_MEMBERS {
            true => members.select_nth_unstable(NAMED_MEMBERS).0,
            false => members,
        };
        named.sort_unstable();
        group.members = named.iter().map(|((_, name), _)| name.to_string()).collect();
        group.workers.sort_unstable();
        group.workers.dedup();
        group.has_more_workers |= group.workers.len() > FUNCTION_WORKERS;
        group.workers.truncate(FUNCTION_WORKERS);

        // Where one member runs within another, the sum of their totals counts that time twice.
        let times = &mut group.times;
        let total = times.total.min(self.nested_total(grouping, name).unwrap_or(Nanos::MAX));
        (times.total, times.recursive) = (total, times.recursive + (times.total - total));
        let may_nest = group.member_count > 1 && times.total > times.cost.self_time;
        if may_nest && !self.knows_nested_totals(grouping, kind) {
            group.total_quality = Quality::AtMost;
        }
        group
    }
}
