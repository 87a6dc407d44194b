//! The hottest code of what is in focus. Adding up a large profile takes a while, so the result is
//! kept from one picture to the next.

use std::time::Instant;

use phasetop_ledger::sampling::CodeFrame;
use phasetop_model::model::{CodeScope, Model, name_matcher};
use phasetop_model::profile::{Libraries, Samples, SymbolRow};

/// As samples come in, at most this part of the time is spent on adding them up again.
const TIME_SHARE: u32 = 10;

/// Says when something that is worked out from the profile is out of date.
#[derive(Clone, Debug, Default)]
pub struct Freshness {
    /// What it was worked out for, and from when on it may be again.
    last: Option<(CodeScope, Samples, Instant)>,
}

impl Freshness {
    /// Calls `work` if the scope has changed, or if the samples have and there is time.
    pub fn renew(&mut self, model: &Model, scope: &CodeScope, work: impl FnOnce()) {
        let (total, start) = (model.profile().total(), Instant::now());
        let is_fresh = self.last.as_ref().is_some_and(|(last_scope, last_total, due)| {
            // A replay that has gone back no longer has all the frames that the result names, and
            // no later picture may come to make up for a wait once sampling has ended.
            // The frames of several sources are numbered anew whenever their samples change.
            let keeps_ids = last_total.all() < total.all() && model.source_count() == 0;
            let may_wait = keeps_ids && start < *due && model.is_sampling();
            last_scope == scope && (*last_total == total || may_wait)
        });
        if !is_fresh {
            work();
            self.last = Some((scope.clone(), total, start + start.elapsed() * TIME_SHARE));
        }
    }
}

/// How the user has chosen to see code, in all views that show it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CodeChoices {
    pub libraries: Libraries,
    /// A part of the names of the symbols to show, or nothing for all.
    pub search: String,
}

impl CodeChoices {
    pub fn toggle_libraries(&mut self) {
        self.libraries = match self.libraries {
            Libraries::Folded => Libraries::Shown,
            Libraries::Shown => Libraries::Folded,
        };
    }

    /// Tells whether the search finds a frame's symbol, in upper or lower case.
    pub fn matcher(&self) -> impl Fn(&CodeFrame) -> bool + use<> {
        let matches = name_matcher(&self.search);
        move |frame| matches(&frame.name)
    }
}

#[derive(Clone, Debug, Default)]
pub struct HotCode {
    choices: CodeChoices,
    freshness: Freshness,
    /// The symbols that have samples of their own, or that the search finds, the hottest first.
    rows: Vec<SymbolRow>,
    total: Samples,
    summary: String,
}

impl HotCode {
    pub(super) fn observe(&mut self, model: &Model, scope: &CodeScope, choices: CodeChoices) {
        if self.choices != choices {
            (self.choices, self.freshness) = (choices, Freshness::default());
        }
        self.freshness.renew(model, scope, || {
            let set = model.samples(scope);
            self.rows = set.symbols(self.choices.libraries);
            let matches = self.choices.matcher();
            self.rows.retain(|row| match self.choices.search.trim().is_empty() {
                true => row.own.all() > 0,
                false => matches(set.profile.frame(row.frame)),
            });
            (self.total, self.summary) = (set.total(), set.summary());
        });
    }

    pub fn rows(&self) -> &[SymbolRow] {
        &self.rows
    }

    pub fn total(&self) -> Samples {
        self.total
    }

    /// How many samples there are, and of which kinds.
    pub fn summary(&self) -> &str {
        &self.summary
    }
}
