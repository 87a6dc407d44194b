//! A build's stream, and each crate's sums over all job slots.

use foldhash::HashMap;
use phasetop_protocol::limits::FUNCTION_WORKERS;
use phasetop_protocol::tally::Sink;
use phasetop_protocol::totals::FunctionTotal;
use phasetop_protocol::{Message, PathId, WorkerId};

use super::passes::Node;
use crate::import::outlet::Outlet;

pub struct Books {
    pub outlet: Outlet,
    /// Each name's sums, by the slot that ran it. One crate may be compiled twice at once.
    crates: HashMap<String, HashMap<WorkerId, FunctionTotal>>,
}

impl Books {
    pub fn new(outlet: Outlet) -> Self {
        Self { outlet, crates: HashMap::default() }
    }

    pub fn path(&mut self, parent: PathId, pass: &str) -> PathId {
        let phase = self.outlet.phase(pass);
        self.outlet.path(parent, phase)
    }

    /// Calls `visit` on each pass of some trees, with its path.
    pub fn walk(&mut self, parent: PathId, nodes: &[Node], visit: &mut impl FnMut(PathId, &Node)) {
        for node in nodes {
            let path = self.path(parent, &node.name);
            visit(path, node);
            self.walk(path, &node.children, visit);
        }
    }

    /// What a slot's jobs of one name have added up to.
    pub fn share(&self, worker: WorkerId, name: &str) -> FunctionTotal {
        let known = self.crates.get(name).and_then(|shares| shares.get(&worker)).cloned();
        known.unwrap_or_else(|| FunctionTotal { name: name.into(), ..FunctionTotal::default() })
    }

    /// Replaces a slot's share, and sends the sum of all.
    pub fn publish(&mut self, worker: WorkerId, own: FunctionTotal, is_exact: bool) {
        let mut whole = FunctionTotal { name: own.name.clone(), ..FunctionTotal::default() };
        let shares = self.crates.entry(own.name.clone()).or_default();
        shares.insert(worker, own);
        for share in shares.values() {
            whole.times.merge(&share.times);
            whole.rss += share.rss;
        }
        whole.workers.extend(shares.keys().take(FUNCTION_WORKERS));
        whole.workers.sort();
        self.outlet.send(Message::FunctionTotal((whole, is_exact)));
    }
}
