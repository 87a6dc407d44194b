//! Picks the paths that belong to one row of the table of phases.

use phasetop_ledger::catalog::Catalog;
use phasetop_ledger::{PathId, PhaseId, name};
use phasetop_text::text;
use smallvec::SmallVec;

/// Selects a part of each function's time. What is nested in it is included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PhaseFilter {
    /// This phase, wherever it is opened.
    Phase(PhaseId),
    /// The second phase, where it is opened right inside the first, or else at the top.
    Within(Option<PhaseId>, PhaseId),
    Path(PathId),
    /// The row that has this path, in a tree whose recursion is folded.
    Folded(PathId),
}

/// A path's phases, outermost first, without whatever lies between two spans of the same phase.
pub(crate) fn folded_phases(names: &Catalog, path: PathId) -> Vec<PhaseId> {
    let outers = SmallVec::<[PathId; 32]>::from_iter(names.ancestry(path));
    let mut folded = Vec::with_capacity(outers.len());
    for &outer in outers.iter().rev() {
        let phase = names.phase_of(outer);
        folded.truncate(folded.iter().position(|&own| own == phase).unwrap_or(folded.len()));
        folded.push(phase);
    }
    folded
}

impl PhaseFilter {
    /// The phase that a user has named, which may be `(no phase)`. If the run has no such phase yet,
    /// the filter includes nothing, and is not [known](Self::is_known).
    pub fn named(names: &Catalog, phase: &str) -> Self {
        match names.find_phase(phase) {
            _ if phase == name::NO_PHASE => Self::Path(PathId::ROOT),
            Some(phase) => Self::Phase(phase),
            None => Self::Path(PathId(u32::MAX)),
        }
    }

    pub fn includes(self, names: &Catalog, path: PathId) -> bool {
        let around = |path| names.ancestry(path).nth(1).map(|parent| names.phase_of(parent));
        let mut outer = names.ancestry(path);
        match self {
            Self::Phase(phase) => outer.any(|outer| names.phase_of(outer) == phase),
            Self::Within(parent, phase) => {
                outer.any(|outer| names.phase_of(outer) == phase && around(outer) == parent)
            }
            Self::Path(own) => own == path || outer.any(|outer| outer == own),
            Self::Folded(own) => {
                self.is_known(names)
                    && folded_phases(names, path).starts_with(&folded_phases(names, own))
            }
        }
    }

    /// A replay can go back to a moment at which the model has not learnt these ids yet.
    pub fn is_known(self, names: &Catalog) -> bool {
        match self {
            Self::Phase(phase) => names.has_phase(phase),
            Self::Within(parent, phase) => {
                parent.into_iter().chain([phase]).all(|phase| names.has_phase(phase))
            }
            Self::Path(path) | Self::Folded(path) => names.has_path(path),
        }
    }

    pub fn label(self, names: &Catalog) -> String {
        match self {
            _ if !self.is_known(names) => "a phase that has not begun yet".into(),
            Self::Phase(phase) => text::path([names.phase_name(phase)]),
            Self::Within(parent, phase) => {
                text::path(parent.into_iter().chain([phase]).map(|phase| names.phase_name(phase)))
            }
            Self::Path(path) => text::path(names.path_names(path)),
            Self::Folded(path) => {
                text::path(folded_phases(names, path).iter().map(|&phase| names.phase_name(phase)))
            }
        }
    }
}
