//! One compiler's passes as a tree. rustc tells of a pass only when it ends, so its start is the
//! line's arrival less its duration, and its parent comes later.

use phasetop_protocol::Nanos;
use phasetop_protocol::totals::{Cost, RssSeen};

use crate::import::time_passes::line::Pass;

/// Passes that no other contains, in their order. What ends before one of them is settled.
const STAGES: [&str; 9] = [
    "parse_crate",
    "macro_expand_crate",
    "resolve_crate",
    "misc_checking_1",
    "type_check_crate",
    "MIR_borrow_checking",
    "misc_checking_3",
    METADATA,
    CODEGEN,
];
const METADATA: &str = "generate_crate_metadata";
const CODEGEN: &str = "codegen_crate";
/// In these two, the main thread has nothing to do but wait for LLVM's threads.
const WAITS: [&str; 2] = [CODEGEN, JOIN];
const JOIN: &str = "finish_ongoing_codegen";
const LLVM: &str = "LLVM_passes";
const LINK: &str = "link";
/// A sum of many stretches, which contains nothing.
const ACCUMULATED: &str = "codegen_to_LLVM_IR";
/// A line may be read so much later than it was written, on a busy machine.
const LATENESS: Nanos = Nanos::from_millis(250);

#[derive(Clone, Debug)]
pub struct Node {
    pub name: String,
    /// Since the compiler started.
    pub end: Nanos,
    pub duration: Nanos,
    pub self_time: Nanos,
    pub rss: RssSeen,
    pub children: Vec<Node>,
}

impl Node {
    pub fn start(&self) -> Nanos {
        self.end - self.duration
    }

    /// It runs beside the main thread's passes.
    pub fn is_background(&self) -> bool {
        self.name.starts_with("LLVM_")
    }

    pub fn cost(&self) -> Cost {
        Cost { count: 1, self_time: self.self_time, ..Cost::default() }
    }

    /// Its self time and that of all within it.
    pub fn charged(&self) -> Nanos {
        self.self_time + self.children.iter().map(Self::charged).sum()
    }

    fn is_stage(&self) -> bool {
        STAGES.contains(&&*self.name)
    }

    /// Gives `background` the part of this wait that it ran in.
    fn yield_to(&mut self, background: &mut Self) {
        let shared = self.end.min(background.end) - self.start().max(background.start());
        let share = shared.min(self.self_time).min(background.duration - background.self_time);
        self.self_time = self.self_time - share;
        background.self_time += share;
    }
}

#[derive(Debug, Default)]
pub struct Passes {
    /// In the order of their ending. Any may still turn out to have a parent.
    unsettled: Vec<Node>,
    background: Vec<Node>,
    /// The pass that follows the last stage to end.
    pub current: Option<&'static str>,
    writes_metadata: bool,
    writes_code: bool,
    /// The first line's pass, from its start to its end.
    first: Option<(Nanos, Nanos)>,
    latest: Nanos,
    /// The lines did not come as they were written, so their arrival says nothing of nesting.
    pub are_held_back: bool,
}

impl Passes {
    pub fn new(writes_metadata: bool, writes_code: bool) -> Self {
        Self { current: Some(STAGES[0]), writes_metadata, writes_code, ..Self::default() }
    }

    /// Says whether no later pass can contain those so far, or take time from them.
    pub fn add(&mut self, pass: Pass, end: Nanos) -> bool {
        let (duration, rss) = (pass.duration, pass.rss());
        let mut node =
            Node { name: pass.name, end, duration, self_time: duration, rss, children: Vec::new() };
        self.are_held_back |=
            node.start() + LATENESS < self.first.get_or_insert((node.start(), end)).0;
        self.latest = end;
        self.current = self.after(&node.name);
        if node.is_background() {
            self.background.push(Node { self_time: Nanos::ZERO, ..node });
            return false;
        }
        let is_inside = |child: &Node, parent: &Node| {
            let middle = child.end - Nanos(child.duration.0 / 2);
            let may_nest = !child.is_stage()
                && parent.name != ACCUMULATED
                && (child.name != JOIN || parent.name == LINK);
            may_nest && middle >= parent.start() && child.duration <= parent.self_time
        };
        while let Some(child) = self.unsettled.pop_if(|child| is_inside(child, &node)) {
            node.self_time = node.self_time - child.duration;
            node.children.push(child);
        }
        node.children.reverse();
        let settles = (node.is_stage() && node.name != CODEGEN) || node.name == LINK;
        self.unsettled.push(node);
        settles
    }

    /// Whether the lines have come over some time, as a cache's or a buffer's do not.
    pub fn are_live(&self) -> bool {
        self.first.is_some_and(|(_, first)| self.latest - first > LATENESS)
    }

    fn after(&self, ended: &str) -> Option<&'static str> {
        let code = self.writes_code.then_some(CODEGEN);
        match ended {
            "misc_checking_3" if self.writes_metadata => Some(METADATA),
            "misc_checking_3" | METADATA => code,
            CODEGEN if !self.writes_code => None,
            CODEGEN if self.background.is_empty() => Some(LLVM),
            CODEGEN => Some(JOIN),
            LLVM if self.current == Some(LLVM) => Some(JOIN),
            JOIN => Some(LINK),
            LINK => None,
            _ => STAGES
                .iter()
                .position(|&stage| stage == ended)
                .map_or(self.current, |at| Some(STAGES[at + 1])),
        }
    }

    /// The passes that have ended since they were last taken, as far as their nesting is known.
    pub fn so_far(&self) -> Vec<Node> {
        let (mut roots, mut background) = (self.unsettled.clone(), self.background.clone());
        if self.are_held_back {
            roots.retain(|root| root.is_stage() || root.name == JOIN || root.name == LINK);
            return roots
                .into_iter()
                .map(|root| Node { self_time: root.duration, children: Vec::new(), ..root })
                .collect();
        }
        for root in &mut roots {
            // In older releases, the wait is a part of `link`.
            let waits =
                if root.name == LINK { &mut root.children[..] } else { std::slice::from_mut(root) };
            for wait in waits.iter_mut().filter(|pass| WAITS.contains(&&*pass.name)) {
                background.iter_mut().for_each(|pass| wait.yield_to(pass));
            }
        }
        roots.extend(background);
        roots
    }

    pub fn take(&mut self) -> Vec<Node> {
        let roots = self.so_far();
        self.unsettled.clear();
        self.background.clear();
        roots
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Lines as (name, duration, arrival) in ms, to `name self[children]`.
    fn tree(lines: &[(&str, u64, u64)]) -> String {
        fn text(nodes: &[Node]) -> String {
            let each = nodes.iter().map(|node| {
                let inner = if node.children.is_empty() {
                    String::new()
                } else {
                    format!("[{}]", text(&node.children))
                };
                format!("{} {}{inner}", node.name, node.self_time.0 / 1_000_000)
            });
            each.collect::<Vec<_>>().join(", ")
        }
        let mut passes = Passes::new(false, true);
        for &(name, duration, end) in lines {
            let pass = Pass {
                name: name.into(),
                duration: Nanos::from_millis(duration),
                ..Pass::default()
            };
            passes.add(pass, Nanos::from_millis(end));
        }
        text(&passes.take())
    }

    #[test]
    fn a_pass_contains_those_that_ran_during_it() {
        let lines = [("drop_ast", 2, 10), ("coherence", 30, 41), ("type_check_crate", 89, 100)];
        assert_eq!(tree(&lines), "drop_ast 2, type_check_crate 59[coherence 30]");
    }

    #[test]
    fn waiting_for_llvm_is_llvm_s_time() {
        let lines = [
            (ACCUMULATED, 40, 100),
            (CODEGEN, 100, 100),
            (LLVM, 280, 300),
            ("LLVM_thinlto", 190, 490),
            (JOIN, 400, 500),
        ];
        assert_eq!(
            tree(&lines),
            "codegen_crate 0[codegen_to_LLVM_IR 40], finish_ongoing_codegen 10, LLVM_passes 260, LLVM_thinlto 190"
        );
    }

    #[test]
    fn of_lines_that_come_all_at_once_only_the_stages_are_kept() {
        let lines =
            [("parse_crate", 5, 2000), ("drop_ast", 2, 2000), ("type_check_crate", 900, 2000)];
        assert_eq!(tree(&lines), "parse_crate 5, type_check_crate 900");
    }
}
