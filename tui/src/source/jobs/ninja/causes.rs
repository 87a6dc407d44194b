//! Why ninja runs a command, by its own rules: the command has changed, an input is newer than the log's
//! entry for the output, or the output is missing.
//!
//! `ninja -d explain` would change the build's output, and a dry run writes response files. So the logs
//! are read instead, as the first job starts.

use std::fs;

use foldhash::{HashMap, HashSet};
use phasetop_import::ninja::{DepsLog, NinjaGraph, depfile_inputs};
use phasetop_ledger::build::{JobCause, RebuildTrigger};
use phasetop_ledger::{JobId, Nanos};

use super::commands::NinjaCommands;
use crate::source::jobs::naming::shown_from_here;
use crate::source::jobs::plan::{EdgeCommand, LogEntry, log_entries, time_modified};

/// A cause is followed through so many phony statements and jobs that were missed.
const MOST_UNSEEN: u32 = 100;
/// The start of ninja may have been noticed this late.
const LATENESS: Nanos = Nanos::from_millis(50);

pub struct NinjaCauses {
    /// A little before this ninja began, since the Unix epoch.
    started: Nanos,
    /// The last entry of each output from before then.
    entries: HashMap<String, LogEntry>,
    deps: DepsLog,
    /// The statements that lacked an output when the logs were read.
    lacked_output: HashSet<usize>,
    /// A command starts only once its inputs are final, so the time of each is read once.
    modified: HashMap<String, Option<Nanos>>,
    /// For each statement that has run in this build, what those that read its outputs get as their cause.
    passed_on: HashMap<usize, JobCause>,
}

/// The inputs that are out of date for one statement.
#[derive(Default)]
struct StaleInputs {
    /// The newest that this build has not made, with its time. A missing one counts as the newest.
    source: Option<(Nanos, String)>,
    rebuilt: Vec<JobCause>,
}

impl NinjaCauses {
    pub fn read(graph: &NinjaGraph, started: Nanos) -> Self {
        let started = started - LATENESS;
        let read = |name| fs::read(graph.log_folder.join(name)).unwrap_or_default();
        let log = read(".ninja_log");
        let is_earlier = |(_, entry): &(String, LogEntry)| entry.modified - entry.start < started;
        let entries = log_entries(&String::from_utf8_lossy(&log)).filter(is_earlier).collect();
        let is_missing = |&file: &_| !graph.folder.join(graph.path(file)).exists();
        let statements = 0..graph.statements.len();
        let lacked_output =
            statements.filter(|&it| graph.statements[it].outputs.iter().any(is_missing)).collect();
        let (deps, (modified, passed_on)) =
            (DepsLog::parse(&read(".ninja_deps")), Default::default());
        Self { started, entries, deps, lacked_output, modified, passed_on }
    }

    /// Call it when the statement's command has started.
    pub fn explain(&mut self, commands: &NinjaCommands, statement: usize, job: JobId) -> JobCause {
        JobCause { job, ..self.cause_of(commands, statement, MOST_UNSEEN) }
    }

    fn cause_of(&mut self, commands: &NinjaCommands, statement: usize, depth: u32) -> JobCause {
        let (output, name) = (commands.output(statement), commands.name(statement));
        let direct = |trigger, subject: &str| JobCause {
            job: JobId::default(),
            trigger,
            subject: subject.into(),
            through: None,
        };
        let command = commands.as_logged(statement);
        let cause = match self.entries.get(output).copied() {
            None => direct(RebuildTrigger::NeverBuilt, &name),
            Some(entry) if command.differs_from(entry) => {
                direct(RebuildTrigger::CommandChanged, &name)
            }
            Some(entry) => {
                let mut stale = StaleInputs::default();
                self.find_stale(commands, statement, (entry.modified, depth), &mut stale);
                let rebuilt = stale.rebuilt.into_iter().min_by_key(|cause| cause.trigger);
                let written = time_modified(&commands.graph.folder.join(output));
                let lacked_output = self.lacked_output.contains(&statement);
                match (stale.source, rebuilt) {
                    // A command that writes no file runs every time, whatever its inputs.
                    _ if lacked_output && entry.modified == Nanos::ZERO => {
                        direct(RebuildTrigger::FileMissing, &name)
                    }
                    (Some((time, file)), _) => {
                        let trigger = match time {
                            Nanos::MAX => RebuildTrigger::FileMissing,
                            _ => RebuildTrigger::FileChanged,
                        };
                        direct(trigger, &shown_from_here(&commands.graph.folder.join(file)))
                    }
                    _ if lacked_output => direct(RebuildTrigger::FileMissing, &name),
                    (None, Some(cause)) => cause,
                    // One of the first commands may have written its output before that was looked for.
                    _ if command != EdgeCommand::Unknown && written >= Some(self.started) => {
                        direct(RebuildTrigger::FileMissing, &name)
                    }
                    _ => direct(RebuildTrigger::Unknown, &name),
                }
            }
        };
        self.passed_on.insert(statement, JobCause { through: Some(name), ..cause.clone() });
        cause
    }

    /// Adds the statement's inputs that have changed `since` then.
    fn find_stale(
        &mut self,
        commands: &NinjaCommands,
        statement: usize,
        (since, depth): (Nanos, u32),
        stale: &mut StaleInputs,
    ) {
        let (graph, Some(depth)) = (&commands.graph, depth.checked_sub(1)) else { return };
        for input in self.inputs(graph, statement) {
            let read = |file: &String| time_modified(&graph.folder.join(file));
            let time =
                self.modified.entry(input.clone()).or_insert_with_key(read).unwrap_or(Nanos::MAX);
            let maker = graph.maker_of(&input).map(|maker| (maker, &graph.statements[maker]));
            match maker {
                Some((maker, phony)) if phony.is_phony && !phony.inputs.is_empty() => {
                    self.find_stale(commands, maker, (since, depth), stale);
                }
                _ if time <= since => {}
                Some((maker, real)) if !real.is_phony && time >= self.started => {
                    if !self.passed_on.contains_key(&maker) {
                        self.cause_of(commands, maker, depth);
                    }
                    stale.rebuilt.extend(self.passed_on.get(&maker).cloned());
                }
                _ => stale.source = stale.source.take().max(Some((time, input))),
            }
        }
    }

    /// Those in the manifest, and the headers that the command has last reported.
    fn inputs(&self, graph: &NinjaGraph, statement: usize) -> Vec<String> {
        let statement = &graph.statements[statement];
        let logged = statement.outputs.first().and_then(|&it| self.deps.inputs.get(graph.path(it)));
        let headers = match logged {
            Some(ids) => {
                ids.iter().filter_map(|&id| self.deps.paths.get(id as usize).cloned()).collect()
            }
            None => (statement.depfile.as_ref())
                .and_then(|file| depfile_inputs(&graph.folder.join(file)))
                .unwrap_or_default(),
        };
        statement.inputs.iter().map(|&input| graph.path(input).to_owned()).chain(headers).collect()
    }
}
