//! Makes one function's row, by adding up its sums from every process.

use foldhash::HashMap;
use phasetop_ledger::limits::FUNCTION_WORKERS;
use phasetop_ledger::message::Origin;
use phasetop_ledger::totals::FunctionTimes;
use phasetop_ledger::{Measures, Quality};
use phasetop_text::grouping::RowKind;

use super::function::Function;
use super::process::Process;
use super::state::Model;
use super::status::Status;
use super::workers::Worker;

impl Model {
    /// Gives a way to make the row of a function, or of a file if `kind` asks for those. It also
    /// takes a guess of the function's position in its process's table, which may spare a search.
    pub(super) fn row_maker(&self, kind: Option<RowKind>) -> impl Fn(&str, usize) -> Function {
        let (open, tracks_heap) = (self.workers_by_open_function(), self.tracks_heap());
        let files = self.files_by_name(kind);
        move |name, guess| match files.get(name) {
            Some(files) => self.gather_files(name, files),
            None => {
                let mut row = self.gather(name, guess, tracks_heap);
                for worker in open.get(name).into_iter().flatten() {
                    row.is_running |= worker.is_alive();
                    row.is_unfinished |= !worker.is_alive();
                    row.was_cut_off |= worker.process.status() == Status::CutOff;
                }
                row
            }
        }
    }

    /// Empty unless the rows are files.
    fn files_by_name(
        &self,
        kind: Option<RowKind>,
    ) -> HashMap<&str, Vec<(&Process, &FunctionTimes)>> {
        let mut files: HashMap<&str, Vec<_>> = HashMap::default();
        if kind == Some(RowKind::File) {
            for (process, name, times, _) in self.rows_of(kind) {
                files.entry(name).or_default().push((process, times));
            }
        }
        files
    }

    fn gather_files(&self, name: &str, files: &[(&Process, &FunctionTimes)]) -> Function {
        let mut row = Function { name: name.into(), ..Function::default() };
        for (process, times) in files {
            process.add_function_times(times, &mut row.times);
        }
        row
    }

    /// Adds up one function over all processes.
    fn gather(&self, name: &str, guess: usize, tracks_heap: bool) -> Function {
        let is_untimed = self.is_memory_profile();
        let mut function =
            Function { name: name.into(), tracks_heap, is_untimed, ..Function::default() };
        let mut is_whole = self.completeness_without_jobs().is_exact();
        let (mut may_lack_jobs, mut measures) = (false, Measures::default());
        for process in &self.processes {
            let table = &process.ledger.functions;
            let guessed = table.rows().get(guess).filter(|row| row.total.name == name);
            let Some(row) = guessed.or_else(|| table.get(name)) else {
                is_whole &= !table.is_lossy();
                continue;
            };
            is_whole &= table.is_exact(row);
            may_lack_jobs |= process.may_lack_jobs();
            process.add_function_times(&row.total.times, &mut function.times);
            measures +=
                &process.completed(&row.total.times.measures, row.total.times.cost.self_time);
            function.rss += process.narrower.rss_of(&row.total);
            function.may_hide_recursion |= row.total.times.cost.count > 1
                && process.origin() != Origin::Unprobed
                && !process.ledger.capabilities.times_recursion;
            let workers = row.total.workers.iter();
            function.workers.extend(workers.map(|&worker| process.worker_number(worker)));
            function.has_more_workers |= row.total.workers.len() >= FUNCTION_WORKERS;
            for &(path, _) in &row.total.times.paths {
                let quality = process.ledger.path(path).map(|total| total.times.quality);
                let inexact = quality.filter(|quality| !quality.is_exact());
                function.inexact_paths.extend(inexact.map(|quality| (process.path(path), quality)));
            }
        }
        function.times.measures = measures;
        if !function.times.sizes.is_empty() {
            function.excess = self.growth().excess(function.times.sizes.iter().copied());
        }
        self.job_measures()(name, &mut function.times);
        let (count, total) = (function.times.cost.count, function.times.total);
        is_whole &= !may_lack_jobs || self.has_all_jobs_named(name, count, total);
        function.edge_quality = self.edge_quality();
        function.count_quality = if is_whole { Quality::Exact } else { Quality::AtLeast };
        let times = &mut function.times;
        times.quality = times.quality.combine(function.count_quality);
        // A run that was resumed elsewhere can be longer than the part of it that was counted here.
        times.max = times.max.min(times.total);
        function
    }

    fn workers_by_open_function(&self) -> HashMap<&str, Vec<Worker<'_>>> {
        let mut open: HashMap<&str, Vec<Worker<'_>>> = HashMap::default();
        for worker in self.workers() {
            for (name, _) in worker.open_functions() {
                open.entry(name).or_default().push(worker);
            }
        }
        open
    }
}
