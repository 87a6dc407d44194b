//! Which of ninja's statements makes each file, and what each has to wait for.

use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use phasetop_ledger::JobId;
use phasetop_ledger::build::{Dependency, JobPool};

use super::depfiles::{DepsLog, depfile_inputs, read_bytes, read_text};
use super::syntax::{self, BuildLine};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(u32);

/// One `build` statement, which ninja also calls an edge.
#[derive(Debug, Default)]
pub struct BuildStatement {
    pub outputs: Vec<FileId>,
    pub inputs: Vec<FileId>,
    pub order_only_inputs: Vec<FileId>,
    /// They are built whenever this statement is, but it does not wait for them.
    pub validations: Vec<FileId>,
    /// The inputs that its command reported when it last ran, as far as the build makes them.
    pub reported_inputs: Vec<FileId>,
    pub is_phony: bool,
    pub pool: Option<JobPool>,
    pub depfile: Option<String>,
    pub dyndep: Option<String>,
}

#[derive(Debug, Default)]
pub struct NinjaGraph {
    pub statements: Vec<BuildStatement>,
    /// Where ninja works.
    pub folder: PathBuf,
    /// Where `.ninja_log` and `.ninja_deps` are.
    pub log_folder: PathBuf,
    pub(super) defaults: Vec<FileId>,
    /// Each with the position of the statement that makes it.
    files: IndexMap<String, Option<usize>, RandomState>,
    loaded_dyndeps: HashSet<String>,
}

impl NinjaGraph {
    pub(super) fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }

    /// Adds the inputs that `.ninja_deps` has.
    pub(super) fn load_deps_log(&mut self) {
        let log = read_bytes(&self.log_folder.join(".ninja_deps")).unwrap_or_default();
        let log = DepsLog::parse(&log);
        let made = Vec::from_iter(log.paths.iter().map(|path| self.made_file(path)));
        for (output, inputs) in &log.inputs {
            if let Some(statement) = self.maker_of(output) {
                let inputs = inputs.iter().filter_map(|&input| *made.get(input as usize)?);
                self.statements[statement].reported_inputs.extend(inputs);
            }
        }
    }

    pub(super) fn add_file(&mut self, path: &str) -> FileId {
        let entry = self.files.entry(syntax::canonical(path).into_owned());
        let id = FileId(entry.index() as u32);
        entry.or_default();
        id
    }

    pub(super) fn add_statement(&mut self, statement: BuildStatement) {
        for output in &statement.outputs {
            self.files[output.0 as usize].get_or_insert(self.statements.len());
        }
        self.statements.push(statement);
    }

    pub fn path(&self, file: FileId) -> &str {
        self.files.get_index(file.0 as usize).map_or("", |(path, _)| path)
    }

    fn maker(&self, file: FileId) -> Option<usize> {
        self.files[file.0 as usize]
    }

    fn made_file(&self, path: &str) -> Option<FileId> {
        let (index, _, maker) = self.files.get_full(&*syntax::canonical(path))?;
        maker.and(Some(FileId(index as u32)))
    }

    /// The position of the statement that makes a file.
    pub fn maker_of(&self, path: &str) -> Option<usize> {
        self.maker(self.made_file(path)?)
    }

    fn inputs(&self, statement: usize) -> impl Iterator<Item = FileId> {
        let it = &self.statements[statement];
        it.inputs.iter().chain(&it.order_only_inputs).chain(&it.reported_inputs).copied()
    }

    /// The files that `targets` need, those included. With no targets, it takes ninja's defaults.
    pub fn needed_files(&self, targets: &[String]) -> HashSet<FileId> {
        let mut stack = Vec::from_iter(targets.iter().filter_map(|target| self.made_file(target)));
        if targets.is_empty() && self.defaults.is_empty() {
            let inputs =
                HashSet::from_iter((0..self.statements.len()).flat_map(|it| self.inputs(it)));
            let outputs = self.statements.iter().flat_map(|statement| &statement.outputs);
            stack.extend(outputs.filter(|output| !inputs.contains(output)));
        } else if targets.is_empty() {
            stack.clone_from(&self.defaults);
        }
        let mut needed = HashSet::default();
        while let Some(file) = stack.pop() {
            if let Some(maker) = self.maker(file).filter(|_| needed.insert(file)) {
                stack.extend(self.inputs(maker).chain(self.statements[maker].validations.clone()));
            }
        }
        needed
    }

    /// Adds what a statement's depfile and dyndep file say. Call it once its command has started, since
    /// the build itself may write the dyndep file.
    pub fn load_late_inputs(&mut self, statement: usize) {
        let depfile = self.statements[statement].depfile.as_ref();
        let reported = depfile.and_then(|file| depfile_inputs(&self.folder.join(file)));
        let reported =
            Vec::from_iter(reported.iter().flatten().filter_map(|it| self.made_file(it)));
        self.statements[statement].reported_inputs.extend(reported);

        let dyndep = self.statements[statement].dyndep.take();
        let Some(dyndep) = dyndep.filter(|file| self.loaded_dyndeps.insert(file.clone())) else {
            return;
        };
        let text = read_text(&self.folder.join(dyndep)).unwrap_or_default();
        let path = |word: &str| syntax::expand(word, |_| String::new());
        for declaration in syntax::declarations(&text) {
            let line =
                BuildLine::parse(declaration.line.strip_prefix("build ").unwrap_or_default());
            let Some(statement) = line.outputs.first().and_then(|it| self.maker_of(&path(it)))
            else {
                continue;
            };
            for output in line.implicit_outputs {
                let output = self.add_file(&path(output));
                self.files[output.0 as usize] = Some(statement);
            }
            for input in line.implicit_inputs {
                let input = self.add_file(&path(input));
                self.statements[statement].inputs.push(input);
            }
        }
    }
}

/// What stands for each statement among a build's jobs: its job, a step that joins several jobs, or
/// nothing if no job is behind it.
#[derive(Default)]
pub struct GraphSteps(HashMap<usize, Option<JobId>>);

impl GraphSteps {
    /// Notes that `job` runs `statement`, and gives its dependencies. Call it in the order of the starts.
    /// `join` makes a step that takes no time and needs several others.
    ///
    /// All that the statement waits for has been built by now. So a statement on the way that has no job
    /// was up to date, is phony, or was missed, and only passes on what it needs in turn.
    pub fn start(
        &mut self,
        graph: &NinjaGraph,
        (statement, job): (usize, JobId),
        mut join: impl FnMut(&[Dependency]) -> JobId,
    ) -> Vec<Dependency> {
        let makers = |statement| graph.inputs(statement).filter_map(|file| graph.maker(file));
        let dependencies = |statement, steps: &HashMap<usize, Option<JobId>>| {
            let mut jobs = Vec::from_iter(makers(statement).filter_map(|it| *steps.get(&it)?));
            jobs.sort_unstable();
            jobs.dedup();
            Vec::from_iter(jobs.into_iter().map(Dependency::on_end_of))
        };
        // Each is visited twice: on the way down, and once all that it needs has been visited.
        let mut stack = Vec::from_iter(makers(statement).map(|it| (it, false)));
        while let Some((next, is_return)) = stack.pop() {
            if is_return {
                let step = match &dependencies(next, &self.0)[..] {
                    [] => None,
                    [only] => Some(only.job),
                    several => Some(join(several)),
                };
                self.0.insert(next, step);
            } else if let Entry::Vacant(entry) = self.0.entry(next) {
                entry.insert(None);
                stack.push((next, true));
                stack.extend(makers(next).map(|it| (it, false)));
            }
        }
        let needs = dependencies(statement, &self.0);
        self.0.insert(statement, Some(job));
        needs
    }

    /// Lets `step` stand for the statement of a job that has turned out to be a whole build.
    pub fn replace(&mut self, job: JobId, step: JobId) {
        if let Some(entry) = self.0.values_mut().find(|entry| **entry == Some(job)) {
            *entry = Some(step);
        }
    }
}
