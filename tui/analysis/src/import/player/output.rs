//! What the playbacks of all workers write to.

use foldhash::HashMap;
use phasetop_ledger::import::{FileTotal, ImportFact};
use phasetop_ledger::tally::Sink;
use phasetop_ledger::totals::FunctionTimes;
use phasetop_ledger::{Message, PathId, PhaseId, WorkerId};

use crate::import::outlet::Outlet;
use crate::import::spans::{Name, Names, Notes};

pub struct Output<'a> {
    pub outlet: Outlet,
    pub notes: Notes,
    pub names: &'a Names,
    phases: Vec<Option<PhaseId>>,
    /// The sums so far of the running workers that stand for files.
    files: HashMap<WorkerId, FileTotal>,
}

impl<'a> Output<'a> {
    pub fn new(outlet: Outlet, notes: Notes, names: &'a Names) -> Self {
        Self { outlet, notes, names, phases: vec![None; names.count()], files: HashMap::default() }
    }

    #[inline]
    pub fn phase(&mut self, name: Name) -> PhaseId {
        *self.phases[name.index()].get_or_insert_with(|| self.outlet.phase(self.names.text(name)))
    }

    /// Sums up a worker as a file, and sends that when the worker ends. The model merges the
    /// oldest workers of a large build, and the slowest file may be among them.
    pub fn sum_up_as_file(&mut self, worker: WorkerId, name: String) {
        self.files.insert(worker, FileTotal { name, times: FunctionTimes::default() });
    }

    fn add_to_file(&mut self, message: &Message) {
        match message {
            Message::Paths(changes) => {
                let Some(FileTotal { times, .. }) = self.files.get_mut(&changes.worker) else {
                    return;
                };
                for row in &changes.rows {
                    times.add_path(row.path, row.times.cost);
                    times.cost.self_time += row.times.cost.self_time;
                }
            }
            Message::Work(work) if work.ended => {
                let Some(mut file) = self.files.remove(&work.worker) else { return };
                let times = &mut file.times;
                (times.cost.count, times.total, times.max) =
                    (1, times.cost.self_time, times.cost.self_time);
                self.outlet.send(Message::from(ImportFact::File(file)));
            }
            _ => {}
        }
    }
}

impl Sink for Output<'_> {
    fn path(&mut self, parent: PathId, phase: PhaseId) -> PathId {
        self.outlet.path(parent, phase)
    }

    /// Drops the tally's warnings, which blame overlaps on a program's misuse of guards. The notes
    /// report the same overlaps in terms that fit a trace.
    fn send(&mut self, message: Message) {
        self.add_to_file(&message);
        if !matches!(message, Message::Warning(_)) {
            self.outlet.send(message);
        }
    }
}
