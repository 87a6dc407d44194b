//! What a kind of row is, and what its tables hold. The kinds themselves are in `kinds.rs`.

use phasetop_ledger::{Quality, Unit};
use serde::{Serialize, Serializer};

use super::quantity::Quantity;
use super::scope::Scope;
use super::series::RunValue;
use crate::model::{Function, Model, RowGrouping, Timer};

#[derive(Debug)]
pub struct Kind {
    /// The `kind` of its rows in JSON, and the prefix that picks them in a pattern.
    pub word: &'static str,
    /// The key of its list of rows in JSON.
    pub json_key: &'static str,
    pub title: &'static str,
    /// Its rows of a chosen quantity are checked even if `--only` does not name them.
    pub is_checked: bool,
    /// Its tables, given the quantities that are to be checked.
    pub tables: fn(&[Quantity]) -> Vec<TableHead>,
    pub read: fn(&TableHead, &RunLists<'_>) -> RunValues,
}

/// What a table holds: the rows of one kind, by one quantity.
#[derive(Clone, Debug)]
pub struct TableHead {
    pub kind: &'static Kind,
    /// What its rows are: the title of their kind, unless the scope narrows them.
    pub subject: String,
    pub quantity: Quantity,
    pub unit: Unit,
    /// What is measured, such as `total time`. It is empty if the rows' names say so.
    pub label: &'static str,
    /// The best quality that its values can have.
    pub best_quality: Quality,
    /// See [`crate::columns::Column::bias`].
    pub bias: f64,
}

/// One run's part of a table.
pub struct RunValues {
    pub rows: Vec<(String, RunValue)>,
    /// What a name that is not among the rows stands for.
    pub missing: RunValue,
}

/// A run's model, with the lists that several tables read.
pub struct RunLists<'a> {
    pub model: &'a Model,
    pub scope: &'a Scope,
    pub phases: Vec<Timer>,
    /// The functions in focus, if there is a focus.
    pub in_focus: Vec<Function>,
}

impl<'a> RunLists<'a> {
    pub fn new(model: &'a Model, scope: &'a Scope) -> Self {
        let has_focus = !scope.focus.is_empty();
        let in_focus =
            if has_focus { scope.functions(model, scope.query(model)) } else { Vec::new() };
        Self { model, scope, phases: model.timers(RowGrouping::Name), in_focus }
    }
}

impl TableHead {
    pub fn exact(kind: &'static Kind, quantity: Quantity, unit: Unit) -> Self {
        Self {
            kind,
            subject: kind.title.into(),
            quantity,
            unit,
            label: "",
            best_quality: Quality::Exact,
            bias: 0.0,
        }
    }

    pub fn title(&self) -> String {
        match self.label {
            "" => self.subject.clone(),
            label => format!("{}, by {label}", self.subject),
        }
    }

    pub fn read(&self, run: &RunLists<'_>) -> RunValues {
        (self.kind.read)(self, run)
    }
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        self.word == other.word
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.word)
    }
}
