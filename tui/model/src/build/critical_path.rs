//! Finds the longest chain of a graph, and how much each of its jobs could shorten it.
//!
//! If a job took no time, the longest chain would be either the longest that still passes through
//! it, or the longest that avoids it. A chain that avoids a node ends before it in the graph's
//! order, starts after it, or has an edge that leaps over it. So one sweep over that order finds
//! the second for every job of the chain, where trying each in turn would take a pass for each.

use std::collections::BinaryHeap;

use phasetop_ledger::Nanos;

use super::graph::JobGraph;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    pub job: usize,
    /// Less than the job's duration if the next job needs only an early part of its work.
    pub duration: Nanos,
    pub potential: Nanos,
}

#[derive(Debug, Default)]
pub struct Chain {
    pub links: Vec<Link>,
    pub has_guessed_edge: bool,
}

pub fn longest_chain(graph: &JobGraph) -> Chain {
    let (before, onwards) = (longest_before(graph), longest_onwards(graph));
    // Of equal chains the first is taken, which starts at a node that needs no other.
    let first = graph.order.iter().copied().min_by_key(|&node| std::cmp::Reverse(onwards[node]));
    let length = first.map_or(Nanos::ZERO, |node| onwards[node]);
    let (mut chain, mut next, mut follows_guess) = (Chain::default(), first, false);
    while let Some(node) = next {
        let edges = graph.edges_from(node).iter();
        let edge = edges.clone().find(|edge| edge.ready_after + onwards[edge.to] == onwards[node]);
        if graph.is_job(node) {
            let after = edges.map(|edge| onwards[edge.to]).max().unwrap_or_default();
            let potential = length - (before[node] + after);
            let duration = edge.map_or(graph.durations[node], |edge| edge.ready_after);
            chain.links.push(Link { job: node, duration, potential });
            chain.has_guessed_edge |= follows_guess;
        }
        follows_guess |= edge.is_some_and(|edge| edge.is_guessed);
        next = edge.map(|edge| edge.to);
    }
    let avoiding = longest_avoiding(graph, &chain.links, &before, &onwards);
    for (link, avoiding) in chain.links.iter_mut().zip(avoiding) {
        link.potential = link.potential.min(length - avoiding);
    }
    chain
}

/// For each node, the length of the longest chain up to its start.
fn longest_before(graph: &JobGraph) -> Vec<Nanos> {
    let mut before = vec![Nanos::ZERO; graph.order.len()];
    for edge in graph.order.iter().flat_map(|&node| graph.edges_from(node)) {
        before[edge.to] = before[edge.to].max(before[edge.from] + edge.ready_after);
    }
    before
}

/// For each node, the length of the longest chain from its start.
fn longest_onwards(graph: &JobGraph) -> Vec<Nanos> {
    let mut onwards = graph.durations.clone();
    for edge in graph.order.iter().rev().flat_map(|&node| graph.edges_from(node)) {
        onwards[edge.from] = onwards[edge.from].max(edge.ready_after + onwards[edge.to]);
    }
    onwards
}

/// For each link, the length of the longest chain that does not pass through its job.
fn longest_avoiding(
    graph: &JobGraph,
    links: &[Link],
    before: &[Nanos],
    onwards: &[Nanos],
) -> Vec<Nanos> {
    let (mut avoiding, mut starting_later) = (vec![Nanos::ZERO; links.len()], Nanos::ZERO);
    // For each node, how many of the links come before it in the graph's order.
    let (mut links_before, mut count) = (vec![0; graph.order.len()], links.len());
    for &node in graph.order.iter().rev() {
        if links[..count].last().is_some_and(|link| link.job == node) {
            count -= 1;
            avoiding[count] = starting_later;
        }
        links_before[node] = count;
        starting_later = starting_later.max(onwards[node]);
    }
    // The longest chain through each edge that leaps over a link, and the first link that it does not.
    let mut leaps: BinaryHeap<(Nanos, usize)> = BinaryHeap::new();
    let (mut next_link, mut ending_earlier) = (0, Nanos::ZERO);
    for &node in &graph.order {
        if links.get(next_link).is_some_and(|link| link.job == node) {
            while leaps.peek().is_some_and(|&(_, landing)| landing <= next_link) {
                leaps.pop();
            }
            let leaping = leaps.peek().map_or(Nanos::ZERO, |&(length, _)| length);
            avoiding[next_link] = avoiding[next_link].max(ending_earlier).max(leaping);
            next_link += 1;
        }
        ending_earlier = ending_earlier.max(before[node] + graph.durations[node]);
        for edge in graph.edges_from(node).iter().filter(|edge| links_before[edge.to] > next_link) {
            leaps.push((before[node] + edge.ready_after + onwards[edge.to], links_before[edge.to]));
        }
    }
    avoiding
}
