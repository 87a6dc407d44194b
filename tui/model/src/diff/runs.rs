//! The runs of both sides, each reduced to the figures that are compared.
//!
//! A model can be large, so it is read once and let go. Names are stored once for all runs.

use foldhash::HashMap;
use indexmap::IndexSet;
use phasetop_ledger::message::Exit;
use phasetop_ledger::name_table::NameTable;
use phasetop_ledger::totals::Cost;
use phasetop_ledger::{Nanos, PathId};

use super::kind::{RunLists, RunValues, TableHead};
use super::kinds;
use super::quantity::Quantity;
use super::scope::Scope;
use super::series::{RunValue, Series};
use crate::columns::{Listing, SELF};
use crate::growth::SizeCurve;
use crate::model::{Model, RowGrouping, Status};
use crate::range::TimeRange;
use crate::statistics::Design;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Old,
    New,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Old, Self::New];

    pub fn word(self) -> &'static str {
        match self {
            Self::Old => "old",
            Self::New => "new",
        }
    }
}

/// The name of a row, or of a phase or function, in any of the runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NameId(u32);

/// One run's part of a table.
struct RunTable {
    /// By [`NameId`].
    values: Vec<Option<RunValue>>,
    /// What a name that is not among the values stands for.
    missing: RunValue,
}

impl RunTable {
    fn get(&self, name: NameId) -> Option<RunValue> {
        *self.values.get(name.0 as usize)?
    }

    fn set(&mut self, NameId(name): NameId, value: RunValue) {
        self.values.resize(self.values.len().max(name as usize + 1), None);
        self.values[name as usize] = Some(value);
    }
}

/// What each function spent in each path of one run.
type FunctionsByPath = HashMap<PathId, Vec<(NameId, Cost)>>;

/// A path of phases in one run.
pub struct PhasePath {
    /// Innermost first. It is empty for the time outside any phase.
    pub phases: Vec<NameId>,
    pub total: Nanos,
    pub self_time: Nanos,
    /// What each function spent in this very path.
    pub functions: Vec<(NameId, Cost)>,
}

pub struct Run {
    /// How messages name it: its file, or its pair.
    pub name: String,
    pub range: Option<TimeRange>,
    pub status: Status,
    pub exit: Option<Exit>,
    pub has_phases: bool,
    pub warnings: Vec<String>,
    /// Since the Unix epoch.
    pub started: Option<Nanos>,
    pub paths: Vec<PhasePath>,
    /// The phases that have an exponent or a bound on it, by name.
    pub curves: Vec<(String, SizeCurve)>,
    /// In the order of [`Runs::heads`].
    tables: Vec<RunTable>,
}

pub struct Runs {
    heads: Vec<TableHead>,
    scope: Scope,
    names: NameTable,
    sides: [Vec<Run>; 2],
    /// The caller has run them in pairs. Otherwise their starts have to show it.
    is_paired: bool,
    /// What made the old and the new runs, if we ran it.
    commands: Option<[String; 2]>,
    /// The programs that the old and the new command line name, in order.
    programs: [Vec<String>; 2],
}

impl Runs {
    /// For runs of which the nth old one is made next to the nth new one.
    pub fn paired(quantities: &[Quantity]) -> Self {
        Self { is_paired: true, ..Self::recorded(quantities) }
    }

    /// For runs that were made earlier, in any order.
    pub fn recorded(quantities: &[Quantity]) -> Self {
        let (heads, names) = (kinds::tables(quantities), NameTable::new(usize::MAX));
        let (scope, sides, commands, programs) = Default::default();
        Self { heads, scope, names, sides, is_paired: false, commands, programs }
    }

    /// Compares only a part of each run. Call it before the first run is added.
    pub fn within(mut self, scope: Scope) -> Self {
        for head in &mut self.heads {
            if head.kind == &kinds::FUNCTION {
                head.subject = scope.title_of_functions();
                let column = head.quantity.column(Listing::Functions);
                // This time includes the phases inside the one that was named.
                if scope.phase.is_some() && column.is_some_and(|column| column.is(&SELF)) {
                    head.label = "time in phase";
                }
            } else if head.kind == &kinds::PHASE || head.kind == &kinds::TOOL {
                head.subject += &scope.owner_of_phases();
            }
        }
        Self { scope, ..self }
    }

    pub fn of_commands(self, commands: [impl Into<String>; 2]) -> Self {
        Self { commands: Some(commands.map(Into::into)), ..self }
    }

    /// A run that ended before its command line could be read has none.
    pub fn note_programs(&mut self, side: Side, programs: Vec<String>) {
        if programs.len() > self.programs[side as usize].len() {
            self.programs[side as usize] = programs;
        }
    }

    /// Where the new command has another program in the place of one of the old command's, those two
    /// are what is being compared. Their jobs, tools and functions get one row, named `old → new`,
    /// in place of one that has vanished and one that is new. Call it after the last run is added.
    pub fn match_programs(&mut self) {
        let [old, new] = std::mem::take(&mut self.programs);
        let only_in = |own: &[String], other: &[String]| -> IndexSet<String> {
            own.iter().filter(|program| !other.contains(program)).cloned().collect()
        };
        let (gone, added) = (only_in(&old, &new), only_in(&new, &old));
        if gone.len() == added.len() {
            for (old, new) in gone.iter().zip(&added) {
                let both = format!("{old} → {new}");
                self.rename_program(Side::Old, old, &both);
                self.rename_program(Side::New, new, &both);
            }
        }
    }

    /// Renames the rows of a side that are named after a program, alone or with its file.
    fn rename_program(&mut self, side: Side, program: &str, to: &str) {
        let renamed = self.names.iter().filter_map(|(id, name)| {
            let rest = name.strip_prefix(program)?;
            (rest.is_empty() || rest.starts_with(' ')).then(|| (NameId(id), format!("{to}{rest}")))
        });
        let renamed: Vec<(NameId, String)> = renamed.collect();
        let ids: Vec<(NameId, NameId)> =
            renamed.into_iter().map(|(id, name)| (id, self.intern(&name))).collect();
        for run in &mut self.sides[side as usize] {
            for (head, table) in self.heads.iter().zip(&mut run.tables) {
                // Whatever a probe has named is not named after a program.
                if std::ptr::eq(head.kind, &kinds::JOB) || !run.has_phases {
                    for &(old, new) in &ids {
                        if let Some(value) =
                            table.values.get_mut(old.0 as usize).and_then(Option::take)
                        {
                            table.set(new, value);
                        }
                    }
                }
            }
        }
    }

    /// Where a side's runs come from: its command or its files, and the range that was read of them.
    pub fn source(&self, side: Side) -> String {
        let runs = &self.sides[side as usize];
        let name = match (&self.commands, &runs[..]) {
            (Some(commands), _) => commands[side as usize].clone(),
            (None, []) => String::new(),
            (None, [one]) => one.name.clone(),
            (None, [first, rest @ ..]) => format!("{} and {} more", first.name, rest.len()),
        };
        match runs.first().and_then(|run| run.range) {
            Some(range) => format!("{name}, {range}"),
            None => name,
        }
    }

    pub fn add(&mut self, side: Side, name: &str, model: &Model) {
        let scope = self.scope.clone();
        let lists = RunLists::new(model, &scope);
        let mut tables = Vec::new();
        for at in 0..self.heads.len() {
            let RunValues { rows, missing } = self.heads[at].read(&lists);
            let mut table = RunTable { values: Vec::new(), missing };
            for (name, value) in rows {
                table.set(self.intern(&name), value);
            }
            tables.push(table);
        }
        let functions = self.read_functions(&lists, &mut tables);
        let run = Run {
            tables,
            name: name.into(),
            range: model.range(),
            status: model.status(),
            exit: model.exit(),
            has_phases: model.has_named_phases(),
            warnings: model.warnings(),
            started: model.started(),
            curves: (model.growth().phases().iter())
                .filter(|row| row.curve.power().is_some())
                .map(|row| (row.name(&model.names).into(), row.curve.clone()))
                .collect(),
            paths: self.read_paths(&lists, functions),
        };
        let runs = &mut self.sides[side as usize];
        runs.push(run);
        if !self.is_paired {
            runs.sort_by_key(|run| run.started);
        }
    }

    fn intern(&mut self, name: &str) -> NameId {
        NameId(self.names.intern(name))
    }

    /// Fills in the tables of functions.
    fn read_functions(&mut self, run: &RunLists<'_>, tables: &mut [RunTable]) -> FunctionsByPath {
        let own = self.heads.iter().zip(tables).filter(|(head, _)| head.kind == &kinds::FUNCTION);
        let mut tables = Vec::from_iter(
            own.map(|(head, table)| (head.quantity.column(Listing::Functions), table)),
        );
        let mut by_path = FunctionsByPath::default();
        let mut name = NameId(0);
        run.scope.each_function(run.model, |function| {
            // Runs of one program mostly have their functions in one order, which spares a search.
            let next = name.0 + 1;
            let is_next = self.names.has(next) && self.names.name(next) == function.name;
            name = if is_next { NameId(next) } else { self.intern(&function.name) };
            let totals = run.scope.totals(function);
            for (column, table) in &mut tables {
                table.set(name, kinds::value_in(*column, &totals));
            }
            for &(path, cost) in &function.times.paths {
                by_path.entry(path).or_default().push((name, cost));
            }
        });
        for (_, table) in tables {
            table.missing =
                kinds::missing_beside(table.values.iter().flatten().copied(), table.missing);
        }
        by_path
    }

    fn read_paths(
        &mut self,
        RunLists { model, scope, in_focus, .. }: &RunLists<'_>,
        mut functions: FunctionsByPath,
    ) -> Vec<PhasePath> {
        let timers = match scope.focus.is_empty() {
            true => model.timers(RowGrouping::Complete),
            false => in_focus.iter().flat_map(|function| model.breakdown_tree(function)).collect(),
        };
        let paths = timers.into_iter().map(|timer| PhasePath {
            phases: (model.names.ancestry(timer.path))
                .map(|path| self.intern(model.names.leaf_name(path)))
                .collect(),
            total: timer.times.total,
            self_time: timer.self_time().unwrap_or_default(),
            functions: functions.remove(&timer.path).unwrap_or_default(),
        });
        paths.collect()
    }

    pub(super) fn sides(&self) -> &[Vec<Run>; 2] {
        &self.sides
    }

    pub(super) fn heads(&self) -> &[TableHead] {
        &self.heads
    }

    pub(super) fn name(&self, id: NameId) -> &str {
        self.names.name(id.0)
    }

    pub(super) fn id(&self, name: &str) -> Option<NameId> {
        self.names.id_of(name).map(NameId)
    }

    pub(super) fn is_one_pair(&self) -> bool {
        self.sides.iter().all(|side| side.len() == 1)
    }

    /// Recordings count as pairs if each pair had begun before any run of the next did.
    pub(super) fn design(&self) -> Design {
        let [old, new] = &self.sides;
        let starts: Option<Vec<(Nanos, Nanos)>> =
            old.iter().zip(new).map(|(old, new)| old.started.zip(new.started)).collect();
        let are_in_turn = |starts: Vec<(Nanos, Nanos)>| {
            starts.is_sorted_by(|first, next| first.0.max(first.1) < next.0.min(next.1))
        };
        if old.len() == new.len() && (self.is_paired || starts.is_some_and(are_in_turn)) {
            Design::Paired
        } else {
            Design::Independent
        }
    }

    /// The names that any run has in the table at this index of [`Self::heads`], in no order.
    pub(super) fn names_in(&self, table: usize) -> impl Iterator<Item = NameId> {
        let tables = Vec::from_iter(self.sides.iter().flatten().map(|run| &run.tables[table]));
        let count = tables.iter().map(|table| table.values.len()).max().unwrap_or(0);
        let ids = (0..count as u32).map(NameId);
        ids.filter(move |&id| tables.iter().any(|table| table.get(id).is_some()))
    }

    pub(super) fn series(&self, table: usize, name: NameId) -> Series {
        self.series_of(|run| {
            let table = &run.tables[table];
            table.get(name).unwrap_or(table.missing)
        })
    }

    pub(super) fn series_of(&self, read: impl Fn(&Run) -> RunValue) -> Series {
        Series(self.sides.each_ref().map(|side| side.iter().map(&read).collect()))
    }
}
