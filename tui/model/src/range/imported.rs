//! Works out an importer's sums again for a range: each file's time, who includes each header, and
//! the totals of groups. The importer's own are of the whole run.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use phasetop_ledger::import::{FileTotal, ImportFact};
use phasetop_ledger::message::{Subject, WorkerName};
use phasetop_ledger::totals::FunctionTimes;
use phasetop_ledger::{Nanos, WorkerId};
use phasetop_text::grouping::Grouping;
use phasetop_text::nesting::{self, FunctionSpan};

use super::interval::IntervalChanges;

#[derive(Clone, Debug, Default)]
pub(super) struct ImportNarrower {
    /// What each worker did in the range, by its name. In a build folder, that is a file's name.
    files: HashMap<String, FunctionTimes>,
    /// Each worker's spans of functions in the range, in the order of their ending.
    spans: BTreeMap<WorkerId, Vec<FunctionSpan>>,
    functions: IndexSet<String, RandomState>,
    /// Some spans were thinned or never closed, so `spans` does not tell how they nest.
    lacks_spans: bool,
}

impl ImportNarrower {
    /// Takes the part of an interval that is in the range.
    pub fn note(&mut self, worker: &WorkerName, changes: &IntervalChanges, has_ended: bool) {
        let file = self.files.entry(worker.name.clone()).or_default();
        for row in &changes.paths {
            file.add_path(row.path, row.times.cost);
            file.total += row.times.cost.self_time;
            file.quality = file.quality.combine(row.times.quality);
        }
        let has_open = changes.stacks.as_ref().is_some_and(|open| !open.functions.is_empty());
        self.lacks_spans |= changes.thinned > 0 || (has_ended && has_open);
        let spans = self.spans.entry(worker.id).or_default();
        for span in &changes.spans {
            let Subject::Function(name) = &span.subject else { continue };
            let known = self.functions.get_index_of(name);
            let function = known.unwrap_or_else(|| self.functions.insert_full(name.clone()).0);
            let [start, end] = [span.start, span.end()].map(|time| time.0.cast_signed());
            spans.push(FunctionSpan { function, start, end });
        }
    }

    /// The facts that take the place of one about the whole run.
    pub fn narrow(&mut self, fact: ImportFact) -> Vec<ImportFact> {
        match fact {
            ImportFact::Reading(_) | ImportFact::StackId(_) => vec![fact],
            ImportFact::File(FileTotal { name, .. }) => self.file(name).into_iter().collect(),
            ImportFact::Includers(_) | ImportFact::GroupTotal(_) => Vec::new(),
            ImportFact::GroupTotalsEnd if self.lacks_spans => Vec::new(),
            // This fact comes last, when all spans have been seen.
            ImportFact::GroupTotalsEnd => {
                for spans in self.spans.values_mut() {
                    // Of two spans with the same times, the one that ended later is the outer.
                    spans.reverse();
                    spans.sort_by_key(|span| (span.start, Reverse(span.end)));
                }
                let Self { spans, functions, .. } = std::mem::take(self);
                let names: Vec<&str> = functions.iter().map(String::as_str).collect();
                let workers = spans.values().map(|spans| spans.iter().copied());
                nesting::summaries(workers, &names, Grouping::ALL)
            }
        }
    }

    fn file(&mut self, name: String) -> Option<ImportFact> {
        let mut times = self.files.remove(&name).filter(|times| times.total > Nanos::ZERO)?;
        (times.cost.count, times.cost.self_time, times.max) = (1, times.total, times.total);
        Some(ImportFact::File(FileTotal { name, times }))
    }
}
