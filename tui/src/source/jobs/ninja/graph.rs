//! ninja's graph, and which of its edges a command line belongs to.
//!
//! In the output of `ninja -t graph`, an edge with one input and one output is an arrow between two
//! files. Any other edge is a node of its own, with arrows from its inputs and to its outputs.

use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::source::jobs::naming::{inline_script, simple_commands};
use crate::source::jobs::plan::{EdgeCommand, NinjaEdge};

#[derive(Debug, Default)]
struct NinjaNode {
    /// A file's path, or an edge's rule.
    label: String,
    needs: Vec<usize>,
    is_edge: bool,
    /// It stands for a command: it is an edge, or the output of an arrow, whose rule is not `phony`.
    has_command: bool,
    /// For an edge. An output that no target needs has no label.
    outputs: Vec<usize>,
    /// Those of `needs` that only have to be built first, and never make it out of date.
    order_only: Vec<usize>,
    command: Option<EdgeCommand>,
    is_started: bool,
}

#[derive(Debug, Default)]
pub struct NinjaGraph {
    nodes: Vec<NinjaNode>,
    files: HashMap<String, usize>,
    /// The nodes that have each command, by its hash, since the commands of a large build take
    /// hundreds of megabytes.
    commands: HashMap<u64, Vec<usize>>,
}

impl NinjaGraph {
    pub fn from_dot(lines: impl Iterator<Item = String>) -> Self {
        let (mut graph, mut positions) = (Self::default(), HashMap::<String, usize>::default());
        for line in lines {
            let mut node_of = |id: &str| {
                *positions.entry(id.into()).or_insert_with(|| {
                    graph.nodes.push(NinjaNode::default());
                    graph.nodes.len() - 1
                })
            };
            let Some((id, rest)) = line.strip_prefix('"').and_then(|it| it.split_once('"')) else {
                continue;
            };
            let node = node_of(id);
            let label = rest.split_once("[label=\"").and_then(|(_, it)| it.rsplit_once('"'));
            if let Some((target, _)) = rest.strip_prefix(" -> \"").and_then(|it| it.split_once('"'))
            {
                let target = node_of(target);
                graph.nodes[target].needs.push(node);
                graph.nodes[target]
                    .order_only
                    .extend(rest.ends_with("style=dotted]").then_some(node));
                graph.nodes[target].has_command |= label.is_some_and(|(rule, _)| rule != " phony");
                if graph.nodes[node].is_edge {
                    graph.nodes[node].outputs.push(target);
                }
            } else if let Some((label, attributes)) = label {
                let is_edge = attributes.contains("shape=ellipse");
                graph.nodes[node].label = label.into();
                graph.nodes[node].is_edge = is_edge;
                graph.nodes[node].has_command |= is_edge && label != "phony";
                graph.files.extend((!is_edge).then(|| (label.into(), node)));
            }
        }
        graph
    }

    pub fn add_command(&mut self, command: &str, output: &str) {
        let Some(node) = self.maker_of(output) else { return };
        self.nodes[node].command = Some(EdgeCommand::of(command));
        self.commands.entry(hash(command)).or_default().push(node);
        // Some shells replace themselves with the last command of their script.
        if let Some(last) = simple_commands(command).pop() {
            self.commands.entry(hash(&last.words[..])).or_default().push(node);
        }
    }

    /// The node of the command that makes a file.
    fn maker_of(&self, file: &str) -> Option<usize> {
        let file = *self.files.get(file.strip_prefix("./").unwrap_or(file))?;
        let edge = self.nodes[file].needs.first().copied().filter(|&it| self.nodes[it].is_edge);
        Some(edge.unwrap_or(file)).filter(|&node| self.nodes[node].has_command)
    }

    /// Finds the node whose command a child of ninja runs. Each node is found once.
    pub fn start(&mut self, words: &[String]) -> Option<usize> {
        let script = inline_script(words);
        let keys = script.map(hash).into_iter().chain([hash(words)]);
        let mut exact = keys.filter_map(|key| self.commands.get(&key)).flatten().copied();
        let node = (exact.find(|&node| !self.nodes[node].is_started))
            .or_else(|| self.maker_of_mentioned_file(script, words))?;
        self.nodes[node].is_started = true;
        Some(node)
    }

    /// The command of an edge is unknown if it has no input, or if no target needs its first
    /// output. But a command mostly names its outputs, and names them after its inputs.
    fn maker_of_mentioned_file(&self, script: Option<&str>, words: &[String]) -> Option<usize> {
        let commands = script.map(simple_commands).unwrap_or_default();
        let in_script = commands.iter().flat_map(|it| it.words.iter().chain(&it.output));
        let files = in_script.chain(words).filter_map(|word| word.rsplit('=').next());
        let mut makers = files.filter_map(|file| self.maker_of(file));
        makers.rfind(|&node| !self.nodes[node].is_started && self.nodes[node].command.is_none())
    }

    pub fn output(&self, node: usize) -> &str {
        let mut labels = self.nodes[node].outputs.iter().map(|&output| &self.nodes[output].label);
        labels.find(|label| !label.is_empty()).unwrap_or(&self.nodes[node].label)
    }

    /// Every edge, with its files by name.
    pub fn edges(&self) -> Vec<NinjaEdge> {
        let is_arrow =
            |node: &NinjaNode| node.needs.first().is_some_and(|&it| !self.nodes[it].is_edge);
        let edges =
            self.nodes.iter().enumerate().filter(|(_, node)| node.is_edge || is_arrow(node));
        let names = |nodes: &[usize]| {
            let labels = nodes.iter().map(|&node| self.nodes[node].label.clone());
            labels.filter(|label| !label.is_empty()).collect()
        };
        let edge = |(index, node): (usize, &NinjaNode)| {
            // ninja lists the order-only inputs last.
            let inputs = &node.needs[..node.needs.len() - node.order_only.len()];
            NinjaEdge {
                outputs: if node.is_edge { names(&node.outputs) } else { names(&[index]) },
                inputs: names(inputs),
                order_only_inputs: names(&node.order_only),
                command: match node.has_command {
                    true => node.command.unwrap_or(EdgeCommand::Unknown),
                    false => EdgeCommand::Phony,
                },
            }
        };
        edges.map(edge).collect()
    }

    pub fn needs(&self, node: usize) -> &[usize] {
        &self.nodes[node].needs
    }
}

fn hash(command: &(impl Hash + ?Sized)) -> u64 {
    FixedState::default().hash_one(command)
}

#[test]
fn commands_are_matched_to_edges_of_each_shape() {
    let dot = r#"digraph ninja {
"0x1" [label="app"]
"0xa" [label="link", shape=ellipse]
"0xa" -> "0x5"
"0xa" -> "0x1"
"0x2" -> "0xa" [arrowhead=none]
"0x4" -> "0xa" [arrowhead=none style=dotted]
"0x2" [label="my a.o"]
"0x3" -> "0x2" [label=" cc"]
"0x3" [label="a.c"]
"0x4" [label="gen.h"]
"0xb" [label="gen", shape=ellipse]
"0xb" -> "0x4"
}"#;
    let mut graph = NinjaGraph::from_dot(dot.lines().map(String::from));
    graph.add_command("cc -c a.c -o 'my a.o'", "my a.o");
    graph.add_command("ld @app.rsp", "app");
    let mut output_of = |words: &[&str]| {
        let node = graph.start(&words.iter().map(|&word| word.into()).collect::<Vec<_>>())?;
        Some((graph.output(node).to_owned(), graph.needs(node).len()))
    };
    assert_eq!(output_of(&["cc", "-c", "a.c", "-o", "my a.o"]), Some(("my a.o".into(), 1)));
    assert_eq!(output_of(&["/bin/sh", "-c", "./gen >gen.h"]), Some(("gen.h".into(), 0)));
    assert_eq!(output_of(&["/bin/sh", "-c", "ld @app.rsp"]), Some(("app".into(), 2)));
    assert_eq!(output_of(&["/bin/sh", "-c", "ld @app.rsp"]), None);
}
