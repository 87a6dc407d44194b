//! Which rows are listed and which are checked: `--measure`, `--only` and `--ignore`.

use std::str::FromStr;

use anyhow::{Result, bail};
use phasetop_text::text;
use wildmatch::WildMatchPattern;

use super::kind::{Kind, TableHead};
use super::kinds::KINDS;
use super::quantity::Quantity;
use super::runs::Runs;
use super::series::RunValue;

/// A row's whole name, in which `*` stands for any text and `?` for one character. A prefix such
/// as `phase:` limits it to one kind of row.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    kind: Option<&'static Kind>,
    name: WildMatchPattern<'*', '?'>,
}

impl FromStr for Pattern {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // `phase::run` is the path of a function, and has no prefix.
        let prefixed = text.split_once(':').filter(|(_, rest)| !rest.starts_with(':'));
        let prefixed = prefixed
            .and_then(|(word, rest)| Some((*KINDS.iter().find(|kind| kind.word == word)?, rest)));
        let name = WildMatchPattern::new(prefixed.map_or(text, |(_, rest)| rest));
        Ok(Self { text: text.into(), kind: prefixed.map(|(kind, _)| kind), name })
    }
}

impl Pattern {
    fn matches(&self, kind: &Kind, name: &str) -> bool {
        self.kind.is_none_or(|own| own == kind) && self.name.matches(name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Hidden,
    Listed,
    Checked,
}

#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// Empty for the default ones.
    quantities: Vec<Quantity>,
    only: Vec<Pattern>,
    ignore: Vec<Pattern>,
}

impl Choice {
    pub fn new(quantities: &[Quantity], only: &[Pattern], ignore: &[Pattern]) -> Self {
        let is_first = |&(index, one): &(usize, &Quantity)| !quantities[..index].contains(one);
        let quantities = quantities.iter().enumerate().filter(is_first).map(|(_, one)| *one);
        Self { quantities: quantities.collect(), only: only.into(), ignore: ignore.into() }
    }

    pub fn quantities(&self) -> &[Quantity] {
        if self.quantities.is_empty() { &Quantity::DEFAULT } else { &self.quantities }
    }

    /// A row that `--only` names is checked whatever its kind, unless `--measure` rules it out.
    pub(super) fn role(&self, head: &TableHead, name: &str) -> Role {
        let is_measured = self.quantities().contains(&head.quantity);
        let is_checked = match self.only.is_empty() {
            true => is_measured && head.kind.is_checked,
            false => is_measured || self.quantities.is_empty(),
        };
        if !self.shows(head.kind, name) {
            Role::Hidden
        } else if is_checked {
            Role::Checked
        } else {
            Role::Listed
        }
    }

    /// Whether `--only` and `--ignore` leave a row in.
    pub(super) fn shows(&self, kind: &Kind, name: &str) -> bool {
        let any = |patterns: &[Pattern]| patterns.iter().any(|one| one.matches(kind, name));
        !any(&self.ignore) && (self.only.is_empty() || any(&self.only))
    }

    /// Refuses a choice that picks nothing, since a check of nothing would pass for ever.
    pub fn validate(&self, runs: &Runs) -> Result<()> {
        if self.quantities.is_empty() && self.only.is_empty() && self.ignore.is_empty() {
            return Ok(());
        }
        let rows = known_rows(runs);
        for quantity in &self.quantities {
            if !rows.iter().any(|(head, _)| head.quantity == *quantity) {
                let word = quantity.word();
                bail!(
                    "--measure {word} has nothing to compare: the runs of a side do not measure it"
                );
            }
        }
        let matches = |pattern: &Pattern, &(head, name): &(&TableHead, &str)| {
            pattern.matches(head.kind, name)
        };
        for (flag, patterns) in [("--only", &self.only), ("--ignore", &self.ignore)] {
            let unmatched = patterns.iter().find(|one| !rows.iter().any(|row| matches(one, row)));
            if let Some(pattern) = unmatched {
                let names = rows.iter().map(|&(_, name)| name);
                let problem = text::no_such("row", &pattern.text, names);
                bail!(
                    "{flag} matches nothing (a pattern is a whole name, with * for any text): {problem}"
                );
            }
        }
        let checked = || rows.iter().filter(|(head, name)| self.role(head, name) == Role::Checked);
        if let Some(pattern) = self.only.iter().find(|one| !checked().any(|row| matches(one, row)))
        {
            bail!(
                "--only `{}` matches only rows that --measure or --ignore leaves out",
                pattern.text
            );
        } else if checked().next().is_none() {
            bail!("no row is left to check: name the rows with --only, or ignore fewer");
        }
        Ok(())
    }
}

/// The rows for which each side has a value in some run.
fn known_rows(runs: &Runs) -> Vec<(&TableHead, &str)> {
    let mut rows = Vec::new();
    for (table, head) in runs.heads().iter().enumerate() {
        for name in runs.names_in(table) {
            let tells = |side: &[RunValue]| side.iter().any(|&one| one != RunValue::Unknown);
            if runs.series(table, name).0.iter().all(|side| tells(side)) {
                rows.push((head, runs.name(name)));
            }
        }
    }
    rows
}
