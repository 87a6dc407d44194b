//! Which statement of ninja's graph a command line belongs to.

use std::hash::{BuildHasher, Hash};
use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};
use phasetop_import::ninja::{BuildStatement, FileId, NinjaGraph, read_graph};

use crate::source::jobs::naming::{Tool, inline_script, shown, simple_commands};
use crate::source::jobs::plan::{EdgeCommand, NinjaEdge};

/// ninja's options that take a value.
const VALUE_OPTIONS: &str = "Cfjkldtw";

/// What ninja has been asked to build.
#[derive(Clone, Debug, PartialEq)]
pub struct NinjaRequest {
    pub manifest: String,
    pub targets: Vec<String>,
    /// In a superbuild, the folder of the outermost ninja.
    pub outer_folder: Option<PathBuf>,
}

impl NinjaRequest {
    pub fn of(arguments: &[String]) -> Self {
        let mut request =
            Self { manifest: "build.ninja".into(), targets: Vec::new(), outer_folder: None };
        let mut arguments = arguments.iter().map(String::as_str);
        while let Some(word) = arguments.next() {
            if !word.starts_with('-') {
                request.targets.push(word.into());
            } else if !word.starts_with("--")
                && let Some(at) = word.find(|letter| VALUE_OPTIONS.contains(letter))
            {
                let joined = Some(&word[at + 1..]).filter(|value| !value.is_empty());
                if let (Some(value), "f") = (joined.or_else(|| arguments.next()), &word[at..=at]) {
                    request.manifest = value.into();
                }
            }
        }
        request
    }
}

pub struct NinjaCommands {
    pub graph: NinjaGraph,
    /// The files that the targets need, of those that the build makes.
    needed: HashSet<FileId>,
    /// The statements that have each command, by its hash, since the commands of a large build take
    /// hundreds of megabytes.
    by_hash: HashMap<u64, Vec<usize>>,
    as_logged: HashMap<usize, EdgeCommand>,
    started: HashSet<usize>,
    outer_folder: Option<PathBuf>,
}

impl NinjaCommands {
    /// `folder` is the one that ninja works in.
    pub fn read(folder: &Path, request: &NinjaRequest) -> Result<Self> {
        let (mut by_hash, mut as_logged) = (HashMap::<_, Vec<_>>::default(), HashMap::default());
        let graph = read_graph(folder, &request.manifest, |statement, command| {
            as_logged.insert(statement, EdgeCommand::of(command));
            // Some shells replace themselves with the last command of their script.
            let last = simple_commands(command).pop().map(|last| hash(&last.words[..]));
            for key in last.into_iter().chain([hash(command)]) {
                by_hash.entry(key).or_default().push(statement);
            }
        })?;
        let needed = graph.needed_files(&request.targets);
        // The command that writes the manifest anew runs before the graph, and is no part of it.
        let started = graph.maker_of(&request.manifest).into_iter().collect();
        let outer_folder = request.outer_folder.clone();
        Ok(Self { graph, needed, by_hash, as_logged, started, outer_folder })
    }

    /// Finds the statement whose command a child of ninja runs. Each is found once.
    pub fn start(&mut self, words: &[String]) -> Option<usize> {
        let script = inline_script(words);
        let keys = script.map(hash).into_iter().chain([hash(words)]);
        let exact = keys.filter_map(|key| self.by_hash.get(&key)).flatten().copied();
        let mut waiting = exact.filter(|statement| !self.started.contains(statement));
        let statement = (waiting.clone().find(|&it| self.is_needed(it)))
            .or_else(|| waiting.next())
            .or_else(|| self.maker_of_mentioned_file(script, words))?;
        self.started.insert(statement);
        self.graph.load_late_inputs(statement);
        Some(statement)
    }

    /// A wrapper may have replaced itself with the command inside. But a command mostly names its
    /// outputs.
    fn maker_of_mentioned_file(&self, script: Option<&str>, words: &[String]) -> Option<usize> {
        // A fork that has not called `exec` yet has ninja's own words, which name its targets.
        (Tool::of(words.first()?) != Tool::Ninja).then_some(())?;
        let commands = script.map(simple_commands).unwrap_or_default();
        let in_script = commands.iter().flat_map(|it| it.words.iter().chain(&it.output));
        let files = in_script.chain(words).filter_map(|word| word.rsplit('=').next());
        let makers = files.filter_map(|file| self.graph.maker_of(file));
        let makers = Vec::from_iter(makers.filter(|it| self.as_logged.contains_key(it)));
        // An input that was up to date has not been started either.
        let inputs = makers.iter().flat_map(|&maker| &self.graph.statements[maker].inputs);
        let inputs =
            HashSet::from_iter(inputs.filter_map(|&it| self.graph.maker_of(self.graph.path(it))));
        makers.into_iter().rfind(|it| !self.started.contains(it) && !inputs.contains(it))
    }

    pub fn as_logged(&self, statement: usize) -> EdgeCommand {
        self.as_logged.get(&statement).copied().unwrap_or(EdgeCommand::Phony)
    }

    pub fn is_needed(&self, statement: usize) -> bool {
        self.graph.statements[statement].outputs.iter().any(|output| self.needed.contains(output))
    }

    /// The first output that a target needs, or else the first.
    pub fn output(&self, statement: usize) -> &str {
        let outputs = &self.graph.statements[statement].outputs;
        let output = outputs.iter().find(|output| self.needed.contains(output)).or(outputs.first());
        output.map_or("", |&output| self.graph.path(output))
    }

    /// Its job's name. The builds of a superbuild may have outputs of the same name, so there it is the
    /// output as seen from the outermost one.
    pub fn name(&self, statement: usize) -> String {
        shown(self.output(statement), Some(&self.graph.folder), self.outer_folder.as_deref())
    }

    /// Every statement that the targets need, with its files by name.
    pub fn edges(&self) -> Vec<NinjaEdge> {
        let name = |&file: &FileId| self.graph.path(file).to_owned();
        let edge = |(index, it): (usize, &BuildStatement)| NinjaEdge {
            outputs: it.outputs.iter().filter(|it| self.needed.contains(it)).map(name).collect(),
            inputs: it.inputs.iter().map(name).collect(),
            order_only_inputs: it.order_only_inputs.iter().map(name).collect(),
            command: self.as_logged(index),
            pool: it.pool,
        };
        let statements = self.graph.statements.iter().enumerate();
        statements.filter(|&(index, _)| self.is_needed(index)).map(edge).collect()
    }
}

fn hash(command: &(impl Hash + ?Sized)) -> u64 {
    FixedState::default().hash_one(command)
}

#[test]
fn commands_are_matched_to_the_statements_that_the_targets_need() {
    let folder = tempfile::tempdir().unwrap();
    let manifest = "rule r\n  command = $run\nbuild my$ a.o: r a.c\n  run = cc -c a.c -o 'my a.o'\n\
                    build gen.h: r\n  run = nice ./gen --to gen.h\nbuild unwanted: r\n  run = ld @rsp\n\
                    build app.map app: r my$ a.o || gen.h\n  run = ld @rsp\n";
    std::fs::write(folder.path().join("my.ninja"), manifest).unwrap();
    let words = ["-C", "out", "-j8", "-vf", "my.ninja", "--verbose", "app", "-k", "0"];
    let request = NinjaRequest::of(&words.map(String::from));
    let mut commands = NinjaCommands::read(folder.path(), &request).unwrap();
    assert_eq!(commands.edges().len(), 3);
    let mut output_of = |words: &[&str]| {
        let statement = commands.start(&Vec::from_iter(words.iter().map(|&word| word.into())))?;
        Some(commands.output(statement).to_owned())
    };
    assert_eq!(output_of(&["ninja", "app"]), None);
    assert_eq!(output_of(&["cc", "-c", "a.c", "-o", "my a.o"]).unwrap(), "my a.o");
    assert_eq!(output_of(&["./gen", "--to", "gen.h"]).unwrap(), "gen.h");
    assert_eq!(output_of(&["./gen", "--to", "gen.h"]), None);
    assert_eq!(output_of(&["/bin/sh", "-c", "ld @rsp"]).unwrap(), "app");
}
