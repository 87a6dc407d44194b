//! Says on standard error that a budget has been exceeded, while the run goes on.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use phasetop_model::budget::{self, Budget, BudgetKind};
use phasetop_model::model::Model;
use phasetop_output::report::budgets;

use crate::errors::say;

/// A probe's changes come every 50 to 80 ms, so a line is at most about 150 ms late.
const PAUSE: Duration = Duration::from_millis(20);
/// After so many lines for one budget, one more says that the rest are left out.
const MOST_LINES: usize = 10;

pub struct BudgetAlarm {
    /// The budgets that may still get a line.
    budgets: Vec<Budget>,
    /// The names that have had their line, for each budget.
    said: HashMap<Arc<str>, Vec<String>>,
    next_check: Instant,
}

impl BudgetAlarm {
    pub fn new(budgets: &[Budget]) -> Self {
        Self { budgets: budgets.into(), said: HashMap::default(), next_check: Instant::now() }
    }

    /// Call it after each event.
    pub fn check(&mut self, model: &Model) {
        let start = Instant::now();
        if self.budgets.is_empty() || (start < self.next_check && !model.is_done) {
            return;
        }
        // An exponent can fall again as more functions come, so only the last fit is judged.
        let due = self.budgets.iter().filter(|it| it.kind != BudgetKind::Growth || model.is_done);
        for overrun in budget::check(model, &Vec::from_iter(due.cloned())) {
            let text = &overrun.budget.text;
            let said = self.said.entry(Arc::clone(text)).or_default();
            if said.len() > MOST_LINES || said.contains(&overrun.name) {
                continue;
            } else if said.len() == MOST_LINES {
                say(&format!("over budget: more are over {text}, and get no line of their own"));
                self.budgets.retain(|budget| budget.text != *text);
            } else {
                say(&budgets::line(model, &overrun));
            }
            said.push(overrun.name);
        }
        // However large the model is, checking it takes at most a fifth of our time.
        self.next_check = start + PAUSE.max(start.elapsed() * 5);
    }
}
