//! What a rule finds, and the words that rules share.

use std::ops::Range;

use phasetop_ledger::sampling::CodeFrame;
use phasetop_ledger::{JobId, Nanos, PathId, PhaseId};
use phasetop_text::shorten::fit_name;
use phasetop_text::text;

use crate::model::{Function, Model};
use crate::timeline::SpanId;

/// A longer name would bury the rest of its sentence.
const NAME_COLUMNS: usize = 60;

/// Stands around each name while a sentence is put together. No clean text has it.
const NAME_MARK: char = '\0';

#[derive(Clone, Debug)]
pub struct Finding {
    /// One sentence of clean text, with its figure. Names stand between backticks.
    pub text: String,
    /// The same sentence, split at its names, which are the pieces at odd positions.
    pub pieces: Vec<String>,
    /// About how much of the run it explains, from 0 to 1. Heavier findings come first.
    pub weight: f64,
    pub evidence: Evidence,
}

impl Finding {
    /// The names in `sentence` must come from [`quoted`].
    pub(super) fn new(sentence: String, weight: f64, evidence: Evidence) -> Self {
        let pieces: Vec<String> = sentence.split(NAME_MARK).map(Into::into).collect();
        let written = |(at, piece): (usize, &String)| match at % 2 {
            0 => piece.clone(),
            _ => text::quoted(piece),
        };
        Self { text: pieces.iter().enumerate().map(written).collect(), pieces, weight, evidence }
    }
}

/// The part of a run that shows a finding to be true.
#[derive(Clone, Debug, PartialEq)]
pub enum Evidence {
    /// A function, and the path in it that the finding names.
    Function(String, Option<PathId>),
    /// A phase wherever it is opened, or else all phases.
    Phase(Option<PhaseId>),
    /// A single span, and when it ran.
    Span(SpanId, Range<Nanos>),
    /// What the workers did in this time.
    Workers(Range<Nanos>),
    /// The lines of a symbol, or else all sampled code.
    Code(Option<Box<CodeFrame>>),
    Resource(String),
    /// A job, or else all jobs.
    Job(Option<JobId>),
    /// The critical path, and the job on it that the finding names.
    CriticalPath(Option<JobId>),
    /// The course of RSS, and the path that took the memory.
    Memory(Option<PathId>),
}

impl Evidence {
    /// Whether both are about the same thing, which may have gone on in the meantime.
    pub fn has_subject_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Function(own, _), Self::Function(other, _)) => own == other,
            (Self::Span(own, _), Self::Span(other, _)) => {
                (own.worker, own.start) == (other.worker, other.start)
            }
            (Self::Workers(_), Self::Workers(_)) | (Self::Memory(_), Self::Memory(_)) => true,
            (Self::Code(Some(own)), Self::Code(Some(other))) => own.name == other.name,
            _ => self == other,
        }
    }

    /// The phase at the end of a path.
    pub(super) fn phase(model: &Model, path: Option<PathId>) -> Self {
        Self::Phase(path.map(|path| model.names.phase_of(path)))
    }

    /// A function, at the path on which it spent the most time in a phase.
    pub(super) fn function(model: &Model, function: &Function, phase: Option<PhaseId>) -> Self {
        let names = &model.names;
        let in_phase = function.times.paths.iter().filter_map(|(path, cost)| {
            let outer = names.ancestry(*path).find(|&it| Some(names.phase_of(it)) == phase)?;
            Some((cost.self_time, outer))
        });
        Self::Function(function.name.clone(), in_phase.max().map(|(_, path)| path))
    }
}

/// A user's name, as it stands in a sentence.
pub(super) fn quoted(name: &str) -> String {
    format!("{NAME_MARK}{}{NAME_MARK}", fit_name(&text::name(name), NAME_COLUMNS))
}

/// `function › Phase`, as it stands in a sentence. `None` if there is neither.
pub(super) fn place(model: &Model, function: Option<&str>, path: PathId) -> Option<String> {
    let phase = (path != PathId::ROOT).then(|| model.names.leaf_name(path));
    let names: Vec<String> = function.into_iter().chain(phase).map(quoted).collect();
    (!names.is_empty()).then(|| names.join(" › "))
}
