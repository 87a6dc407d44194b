//! Which of ninja's commands are done and which are to come, by ninja's own rules: a command runs if
//! an output is missing, an input is newer, or the command has changed.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use phasetop_import::ninja::DepsLog;
use phasetop_ledger::Nanos;
use phasetop_ledger::build::{BuildProcess, JobPool};

use super::ninja_files::{self, LogEntry};
use super::planner::{Planner, SeenJobs, start_of, time_modified};
use super::schedule::{self, PlanStep, StepState};

/// One `build` statement among those that the targets need.
#[derive(Debug, Default)]
pub struct NinjaEdge {
    /// The first is the key of its job.
    pub outputs: Vec<String>,
    pub inputs: Vec<String>,
    pub order_only_inputs: Vec<String>,
    pub command: EdgeCommand,
    pub pool: Option<JobPool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EdgeCommand {
    #[default]
    Phony,
    /// It cannot be compared with the log.
    Unknown,
    /// As logs before version 7 hash it, and as later ones do.
    Hashed([u64; 2]),
}

impl EdgeCommand {
    pub fn of(command: &str) -> Self {
        // ninja hashes a response file's contents too, and those are not known here.
        if command.contains(" @") || command.contains(".rsp") {
            return Self::Unknown;
        }
        let murmur = murmur2::murmur64a(command.as_bytes(), 0xDECA_FBAD_DECA_FBAD);
        Self::Hashed([murmur, rapidhash::v1::rapidhash_v1(command.as_bytes())])
    }

    pub fn differs_from(self, entry: LogEntry) -> bool {
        matches!(self, Self::Hashed(hashes) if !hashes.contains(&entry.command_hash))
    }
}

/// `folder` is where the running `ninja` works.
pub fn plan_ninja(
    ninja: &BuildProcess,
    edges: Vec<NinjaEdge>,
    (folder, manifest): (PathBuf, PathBuf),
    slots: Option<u32>,
) -> Planner {
    let started = start_of(ninja.pid);
    Planner::start(ninja.start, slots, move || {
        let mut plan = NinjaPlan::new(edges, folder, &manifest, started?);
        Some(move |seen: &SeenJobs| plan.steps(seen))
    })
}

struct NinjaPlan {
    edges: Vec<NinjaEdge>,
    /// Which edge makes each file.
    makers: HashMap<String, usize>,
    /// One for each edge.
    steps: Vec<PlanStep>,
    order: Vec<usize>,
    folder: PathBuf,
    log_path: PathBuf,
    log: Option<BufReader<File>>,
    /// The beginning of a line that ninja is still writing.
    partial_line: String,
    entries: HashMap<String, LogEntry>,
    /// The outputs whose commands have ended in this build.
    built: HashSet<String>,
    deps: DepsLog,
    /// When each file was written, as of the first look at it since its command ended.
    modified: HashMap<String, Option<Nanos>>,
}

impl NinjaPlan {
    fn new(edges: Vec<NinjaEdge>, folder: PathBuf, manifest: &Path, started: Nanos) -> Self {
        let outputs = edges.iter().enumerate().flat_map(|(index, edge)| {
            edge.outputs.iter().map(move |output| (output.clone(), index))
        });
        let makers = HashMap::from_iter(outputs);
        let logs = ninja_files::log_folder(&folder, manifest);
        let log_path = logs.join(".ninja_log");
        let deps = DepsLog::parse(&fs::read(logs.join(".ninja_deps")).unwrap_or_default());
        let (steps, order, log, partial_line, entries, built, modified) = Default::default();
        let mut plan = Self {
            edges,
            makers,
            steps,
            order,
            folder,
            log_path,
            log,
            partial_line,
            entries,
            built,
            deps,
            modified,
        };
        plan.read_log();
        plan.built.retain(|output| plan.entries[output].modified >= started);
        for edge in &plan.edges {
            let inputs = all_inputs(edge, &plan.deps).chain(&edge.order_only_inputs);
            let earlier = edge.outputs.iter().filter(|&output| !plan.built.contains(output));
            plan.steps.push(PlanStep {
                needs: inputs.filter_map(|input| plan.makers.get(input).copied()).collect(),
                earlier: earlier.filter_map(|output| Some(plan.entries.get(output)?.took)).next(),
                state: StepState::Waiting,
                pool: edge.pool,
            });
        }
        plan.order = schedule::in_order(&plan.steps);
        plan
    }

    /// Takes in the lines that have been appended. The log also has the jobs that no scan has seen.
    fn read_log(&mut self) {
        self.log = self.log.take().or_else(|| File::open(&self.log_path).ok().map(BufReader::new));
        let Some(log) = &mut self.log else { return };
        while log.read_line(&mut self.partial_line).is_ok() && self.partial_line.ends_with('\n') {
            for (output, entry) in ninja_files::log_entries(&self.partial_line) {
                self.modified.remove(&output);
                self.entries.insert(output.clone(), entry);
                self.built.insert(output);
            }
            self.partial_line.clear();
        }
    }

    fn steps(&mut self, seen: &SeenJobs) -> Vec<PlanStep> {
        self.read_log();
        // For each edge, the time that its outputs count as for others. It is `Nanos::MAX` until
        // they are up to date, and `None` where the files' own times count.
        let mut passed_on = vec![None; self.edges.len()];
        for &index in &self.order {
            let edge = &self.edges[index];
            let mut modified = |file: &String| match self.modified.get(file) {
                Some(&time) => time,
                None => {
                    let time = time_modified(&self.folder.join(file));
                    *self.modified.entry(file.clone()).or_insert(time)
                }
            };
            let is_missing = edge.outputs.iter().any(|output| modified(output).is_none());
            let mut newest_input = || {
                let times = all_inputs(edge, &self.deps).map(|input| {
                    let made = self.makers.get(input).and_then(|&maker| passed_on[maker]);
                    made.or_else(|| modified(input)).unwrap_or(Nanos::MAX)
                });
                times.max()
            };
            let key = edge.outputs.first();
            let is_built = key.is_some_and(|key| self.built.contains(key));
            let state = match (
                key.and_then(|key| seen.get(key)),
                key.and_then(|key| self.entries.get(key)),
            ) {
                _ if edge.command == EdgeCommand::Phony => {
                    passed_on[index] = newest_input();
                    StepState::Skipped
                }
                (Some(&StepState::Running(age)), _) if is_built => StepState::Done(Some(age)),
                (Some(&state), _) => state,
                (None, Some(entry)) if is_built => StepState::Done(Some(entry.took)),
                (None, Some(entry))
                    if !is_missing
                        && !edge.command.differs_from(*entry)
                        && newest_input() <= Some(entry.modified) =>
                {
                    StepState::Skipped
                }
                (None, _) => StepState::Waiting,
            };
            if edge.command != EdgeCommand::Phony && state != StepState::Skipped && !is_built {
                passed_on[index] = Some(Nanos::MAX);
            }
            self.steps[index].state = state;
        }
        self.steps.clone()
    }
}

/// The inputs that make an edge out of date when they change.
fn all_inputs<'a>(edge: &'a NinjaEdge, deps: &'a DepsLog) -> impl Iterator<Item = &'a String> {
    let headers = edge.outputs.first().and_then(|output| deps.inputs.get(output));
    let headers = headers.into_iter().flatten().filter_map(|&id| deps.paths.get(id as usize));
    edge.inputs.iter().chain(headers)
}

#[test]
fn what_is_to_come_follows_ninjas_rules() {
    use StepState::{Done, Skipped, Waiting};
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    let edge = |output: &str, input: &str| NinjaEdge {
        outputs: vec![output.into()],
        inputs: vec![input.into()],
        order_only_inputs: vec!["gone".into()],
        command: EdgeCommand::of("true"),
        pool: None,
    };
    let outputs = ["same", "same7", "flags", "old", "header", "user", "gone"];
    let mut edges = Vec::from(outputs.map(|output| edge(output, "source")));
    (edges[5].inputs[0], edges[6].order_only_inputs) = ("old".into(), Vec::new());
    for name in outputs.into_iter().take(6).chain(["source"]) {
        write(name, b"");
    }
    let now = time_modified(&folder.path().join("source")).unwrap().0;
    // The hashes are those that ninja 1.11 and 1.13 give to the command `true`.
    let line = |output, time, hash| format!("0\t70\t{time}\t{output}\t{hash}\n");
    let mut log = String::from_iter(outputs.map(|output| match output {
        "same7" => line(output, now, "90a52a5dca2ed61"),
        "flags" => line(output, now, "bad"),
        "old" => line(output, 1, "486a3acadd116b47"),
        _ => line(output, now, "486a3acadd116b47"),
    }));
    write(".ninja_log", log.as_bytes());
    let words = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_ne_bytes()));
    let deps: [&[u8]; 6] = [
        b"# ninjadeps\n",
        &words(&[4, 12]),
        b"header\0\0",
        &words(&[!0, 8]),
        b"no.h",
        &words(&[!1, 16 | 1 << 31, 0, 0, 0, 1]),
    ];
    write(".ninja_deps", &deps.concat());

    let mut plan = NinjaPlan::new(edges, folder.path().into(), Path::new("none"), Nanos::MAX);
    let mut states = || Vec::from_iter(plan.steps(&SeenJobs::default()).iter().map(|it| it.state));
    assert_eq!(states(), [Skipped, Skipped, Waiting, Waiting, Waiting, Waiting, Waiting]);
    // A command that leaves its output as it was spares those that need it.
    log += &line("old", now, "486a3acadd116b47");
    write(".ninja_log", log.as_bytes());
    assert_eq!(states()[3..6], [Done(Some(Nanos::from_millis(70))), Waiting, Skipped]);
}
