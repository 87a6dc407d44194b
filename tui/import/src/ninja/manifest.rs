//! Evaluates `build.ninja` and the files that it includes, by the rules in ninja's manual.

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use phasetop_ledger::build::JobPool;

use super::depfiles::read_text;
use super::graph::{BuildStatement, FileId, NinjaGraph};
use super::syntax::{self, BuildLine, Declaration};

/// Files that include each other, and a rule's variables that name each other, are followed this deep.
const MOST_DEPTH: u32 = 32;
/// A manifest is refused once it has taken this much text to evaluate: to keep, and for one statement.
const MOST_KEPT_BYTES: usize = 1 << 30;
const MOST_STATEMENT_BYTES: usize = 64 << 20;
/// What each file and each look-up of a variable counts as, so that empty ones are bounded too.
const FILE_BYTES: usize = 4096;
const LOOKUP_BYTES: usize = 16;

type Bindings = HashMap<String, String>;

/// The manifest has one, and so has each `subninja`.
#[derive(Default)]
struct VariableScope {
    parent: Option<usize>,
    variables: Bindings,
    rules: HashMap<String, Rc<Bindings>>,
}

/// What a statement's rule is evaluated with. That has to wait for the end of the manifest, since it
/// takes the last value of each variable.
struct RuleUse {
    scope: usize,
    rule: Option<Rc<Bindings>>,
    bindings: Bindings,
    explicit_outputs: usize,
    explicit_inputs: usize,
}

struct ManifestReader<'a> {
    graph: &'a mut NinjaGraph,
    scopes: Vec<VariableScope>,
    /// One for each of the graph's statements.
    uses: Vec<RuleUse>,
    pools: HashMap<String, JobPool>,
    bytes_left: Cell<usize>,
}

/// Reads the graph of a ninja that works in `folder`. `note_command` gets the position and the command of
/// each statement that is not phony, since the commands are too large to keep.
pub fn read_graph(
    folder: &Path,
    manifest: &str,
    mut note_command: impl FnMut(usize, &str),
) -> Result<NinjaGraph> {
    let mut graph = NinjaGraph::new(folder);
    let mut reader = ManifestReader {
        graph: &mut graph,
        scopes: vec![VariableScope::default()],
        uses: Vec::new(),
        pools: HashMap::from_iter([("console".into(), JobPool { id: 0, depth: 1 })]),
        bytes_left: Cell::new(MOST_KEPT_BYTES),
    };
    reader.read_file(manifest, 0, MOST_DEPTH)?;
    reader.graph.log_folder = reader.graph.folder.join(reader.variable(0, "builddir"));
    for index in 0..reader.uses.len() {
        reader.bytes_left.set(MOST_STATEMENT_BYTES);
        let [command, pool, depfile, dyndep] = ["command", "pool", "depfile", "dyndep"]
            .map(|name| reader.of_statement(index, name, name == "command", MOST_DEPTH));
        ensure!(reader.bytes_left.get() > 0, "a rule's variables expand without bound");
        let statement = &mut reader.graph.statements[index];
        statement.pool = reader.pools.get(&pool).copied().filter(|pool| pool.depth > 0);
        statement.depfile = Some(depfile).filter(|file| !file.is_empty());
        statement.dyndep = Some(dyndep).filter(|file| !file.is_empty());
        if !statement.is_phony {
            note_command(index, &command);
        }
    }
    graph.load_deps_log();
    Ok(graph)
}

impl ManifestReader<'_> {
    fn read_file(&mut self, name: &str, scope: usize, depth_left: u32) -> Result<()> {
        ensure!(depth_left > 0, "{name} includes itself");
        let text = read_text(&self.graph.folder.join(name)).context(name.to_owned())?;
        self.spend(FILE_BYTES + text.len());
        for declaration in syntax::declarations(&text) {
            let (keyword, rest) = declaration.line.split_once(' ').unwrap_or_default();
            match keyword {
                "build" => self.add_statement(scope, BuildLine::parse(rest), &declaration),
                "rule" => {
                    let rule = declaration.bindings().map(|it| (it.0.into(), it.1.into()));
                    self.scopes[scope].rules.insert(rest.trim().into(), Rc::new(rule.collect()));
                }
                "pool" => {
                    let depth = declaration.bindings().find(|&(name, _)| name == "depth");
                    let depth = depth.and_then(|it| self.expand(scope, it.1).trim().parse().ok());
                    let pool = JobPool { id: self.pools.len() as u32, depth: depth.unwrap_or(0) };
                    self.pools.insert(rest.trim().into(), pool);
                }
                "default" => {
                    for target in syntax::words(rest) {
                        let target = self.graph.add_file(&self.expand(scope, target));
                        self.graph.defaults.push(target);
                    }
                }
                "include" | "subninja" => {
                    let (file, mut inner) = (self.expand(scope, rest.trim()), scope);
                    if keyword == "subninja" {
                        inner = self.scopes.len();
                        self.scopes
                            .push(VariableScope { parent: Some(scope), ..Default::default() });
                    }
                    self.read_file(&file, inner, depth_left - 1)?;
                }
                _ => {
                    if let Some((name, value)) = syntax::binding(&declaration.line) {
                        let value = self.expand(scope, value);
                        self.scopes[scope].variables.insert(name.into(), value);
                    }
                }
            }
            ensure!(self.bytes_left.get() > 0, "{name} expands to more than 1 GiB");
        }
        Ok(())
    }

    fn add_statement(&mut self, scope: usize, line: BuildLine<'_>, declaration: &Declaration<'_>) {
        let bindings = declaration.bindings().map(|it| (it.0.into(), self.expand(scope, it.1)));
        let bindings: Bindings = bindings.collect();
        let rule = self.scopes_from(scope).find_map(|it| it.rules.get(line.rule)).cloned();
        let mut files = |lists: &[&[&str]]| -> Vec<FileId> {
            let add = |path: &&str| {
                let path = syntax::expand(path, |name| match bindings.get(name) {
                    Some(value) => self.copy(value),
                    None => self.variable(scope, name),
                });
                self.graph.add_file(&path)
            };
            lists.iter().copied().flatten().map(add).collect()
        };
        let statement = BuildStatement {
            outputs: files(&[&line.outputs, &line.implicit_outputs]),
            inputs: files(&[&line.inputs, &line.implicit_inputs]),
            order_only_inputs: files(&[&line.order_only_inputs]),
            validations: files(&[&line.validations]),
            is_phony: rule.is_none(),
            ..BuildStatement::default()
        };
        self.graph.add_statement(statement);
        let (explicit_outputs, explicit_inputs) = (line.outputs.len(), line.inputs.len());
        self.uses.push(RuleUse { scope, rule, bindings, explicit_outputs, explicit_inputs });
    }

    /// A variable as a statement's rule sees it. In a command, `$in` and `$out` are quoted for the shell.
    fn of_statement(&self, index: usize, name: &str, quotes: bool, depth_left: u32) -> String {
        let (statement, used) = (&self.graph.statements[index], &self.uses[index]);
        let list = |files: &[FileId], separator: &str| {
            let paths = files.iter().map(|&file| self.graph.path(file));
            let paths = paths.map(|path| if quotes { syntax::quoted(path) } else { path.into() });
            self.copy(&Vec::from_iter(paths).join(separator))
        };
        let of_rule = used.rule.as_ref().and_then(|rule| rule.get(name));
        match (name, used.bindings.get(name), of_rule) {
            _ if depth_left == 0 || !self.spend(LOOKUP_BYTES) => String::new(),
            ("in", ..) => list(&statement.inputs[..used.explicit_inputs], " "),
            ("in_newline", ..) => list(&statement.inputs[..used.explicit_inputs], "\n"),
            ("out", ..) => list(&statement.outputs[..used.explicit_outputs], " "),
            (_, Some(value), _) => self.copy(value),
            (_, None, Some(text)) => syntax::expand(&self.copy(text), |inner| {
                self.of_statement(index, inner, quotes, depth_left - 1)
            }),
            (_, None, None) => self.variable(used.scope, name),
        }
    }

    fn scopes_from(&self, scope: usize) -> impl Iterator<Item = &VariableScope> {
        std::iter::successors(Some(&self.scopes[scope]), |it| Some(&self.scopes[it.parent?]))
    }

    fn variable(&self, scope: usize, name: &str) -> String {
        let value = self.scopes_from(scope).find_map(|scope| scope.variables.get(name));
        value.map(|value| self.copy(value)).unwrap_or_default()
    }

    fn expand(&self, scope: usize, text: &str) -> String {
        syntax::expand(text, |name| self.variable(scope, name))
    }

    /// Gives nothing once the limit is reached.
    fn copy(&self, text: &str) -> String {
        if self.spend(text.len()) { text.into() } else { String::new() }
    }

    /// Says whether anything is left.
    fn spend(&self, bytes: usize) -> bool {
        self.bytes_left.set(self.bytes_left.get().saturating_sub(bytes));
        self.bytes_left.get() > 0
    }
}
