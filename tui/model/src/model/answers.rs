//! Keeps the answers that are slow to work out and are asked for again, until the model changes.
//!
//! The screen asks the same questions for each picture, and a key seldom changes them. Several rules of
//! the findings ask for the same list of phases.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use phasetop_text::grouping::{Grouping, RowKind};

use super::function::Ranking;
use super::phase_filter::PhaseFilter;
use super::summary::RowGrouping;
use super::timer::Timer;
use crate::columns::Sort;

/// A query for the first so many functions, without those that it asks for by name.
pub(super) type RankingQuestion =
    (usize, Sort, Option<PhaseFilter>, String, Option<RowKind>, Option<Grouping>);

#[derive(Debug, Default)]
pub(super) struct Answers {
    pub timers_by_name: OnceLock<Vec<Timer>>,
    /// By summary, and by whether recursion is folded.
    pub timers: LatestAnswer<(RowGrouping, bool), [Timer]>,
    pub ranking: LatestAnswer<RankingQuestion, Ranking>,
}

/// The latest question of one kind, with its answer.
#[derive(Debug)]
pub(super) struct LatestAnswer<Question, Answer: ?Sized>(Mutex<Option<(Question, Arc<Answer>)>>);

impl<Question, Answer: ?Sized> Default for LatestAnswer<Question, Answer> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<Question: PartialEq, Answer: ?Sized> LatestAnswer<Question, Answer> {
    /// Gives the answer that is kept, if it is to this question and `is_enough`, and otherwise a new one.
    pub fn get(
        &self,
        question: Question,
        is_enough: impl FnOnce(&Answer) -> bool,
        work_out: impl FnOnce() -> Arc<Answer>,
    ) -> Arc<Answer> {
        let kept = self.lock().take().filter(|(own, answer)| *own == question && is_enough(answer));
        let answer = kept.map_or_else(work_out, |(_, answer)| answer);
        *self.lock() = Some((question, Arc::clone(&answer)));
        answer
    }

    fn lock(&self) -> MutexGuard<'_, Option<(Question, Arc<Answer>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
