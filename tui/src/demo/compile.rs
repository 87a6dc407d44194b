//! The demo's passes: from a pattern to a minimal DFA, and a search with it.

use std::sync::PoisonError;

use anyhow::Result;
use phasetop_probe::{self as probe, Counter, Gauge};
use probe::sync::Mutex;
use regex_automata::Input;
use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::nfa::thompson::{self, NFA, WhichCaptures};
use regex_automata::util::iter::Searcher;
use regex_syntax::hir::Hir;

/// For a DFA, and again for the work of building it. It keeps the demo well under 1 GiB.
const DFA_BYTES: usize = 200 << 20;
/// Minimising is far slower than building, so larger DFAs are left as they are.
const MINIMISED_BYTES: usize = 400 << 10;

type Dfa = dense::DFA<Vec<u32>>;

pub struct Compiler {
    /// It is searched under a lock, as a file that has one cursor would be, so workers contend for it.
    haystack: Mutex<String>,
    /// The patterns whose DFA is being built.
    building: Gauge,
    nfa_states: Counter,
    dfa_bytes: Counter,
    bytes_saved: Counter,
    matches: Counter,
    rejected: Counter,
}

impl Compiler {
    pub fn new(haystack: String) -> Self {
        Self {
            haystack: Mutex::new("Haystack", haystack),
            building: probe::gauge("Building"),
            nfa_states: probe::counter("NfaStates"),
            dfa_bytes: probe::counter("DfaBytes"),
            bytes_saved: probe::counter("BytesSaved"),
            matches: probe::counter("Matches"),
            rejected: probe::counter("Rejected"),
        }
    }

    pub fn compile_and_search(&self, pattern: &str) {
        let _function = probe::function(pattern);
        if let Err(error) = self.compile(pattern).and_then(|dfa| self.search(&dfa)) {
            self.rejected.add(1);
            probe::verbose!("rejected: {error:#}");
        }
    }

    fn compile(&self, pattern: &str) -> Result<Dfa> {
        let mut stage = probe::phase!("Frontend");
        let hir = front_end(pattern)?;
        probe::next_phase!(stage, "Backend");
        let nfa = self.build_nfa(&hir)?;
        let dfa = self.build_dfa(&nfa)?;
        if dfa.memory_usage() > MINIMISED_BYTES {
            probe::verbose!("too large to minimise");
            return Ok(dfa);
        }
        self.minimise(&nfa, &dfa)
    }

    fn build_nfa(&self, hir: &Hir) -> Result<NFA> {
        let _phase = probe::phase!("NFA");
        let config = thompson::Config::new().which_captures(WhichCaptures::None);
        let nfa = thompson::Compiler::new().configure(config).build_from_hir(hir)?;
        self.nfa_states.add(nfa.states().len() as u64);
        probe::verbose!(
            "{} states over {} classes of bytes",
            nfa.states().len(),
            nfa.byte_classes().alphabet_len()
        );
        Ok(nfa)
    }

    fn build_dfa(&self, nfa: &NFA) -> Result<Dfa> {
        let _phase = probe::phase!("DFA");
        self.building.add(1);
        let dfa = determinise(nfa, false);
        self.building.add(-1);
        let dfa = dfa?;
        self.dfa_bytes.add(dfa.memory_usage() as u64);
        probe::verbose!("{} bytes, in rows of {}", dfa.memory_usage(), dfa.stride());
        Ok(dfa)
    }

    /// The library minimises only while it builds, so this builds again.
    fn minimise(&self, nfa: &NFA, dfa: &Dfa) -> Result<Dfa> {
        let _phase = probe::phase!("Minimise");
        let minimal = determinise(nfa, true)?;
        self.bytes_saved.add(dfa.memory_usage().saturating_sub(minimal.memory_usage()) as u64);
        probe::verbose!("{} bytes down to {}", dfa.memory_usage(), minimal.memory_usage());
        Ok(minimal)
    }

    fn search(&self, dfa: &Dfa) -> Result<()> {
        let _phase = probe::phase!("Search");
        let haystack = self.haystack.lock().unwrap_or_else(PoisonError::into_inner);
        let mut searcher = Searcher::new(Input::new(&*haystack));
        let mut found = 0;
        while searcher.try_advance_half(|input| dfa.try_search_fwd(input))?.is_some() {
            found += 1;
        }
        self.matches.add(found);
        probe::verbose!("{found} matches in {} bytes", haystack.len());
        Ok(())
    }
}

fn front_end(pattern: &str) -> Result<Hir> {
    let mut pass = probe::phase!("Parse");
    let ast = regex_syntax::ast::parse::Parser::new().parse(pattern)?;
    probe::next_phase!(pass, "Translate");
    let hir = regex_syntax::hir::translate::Translator::new().translate(pattern, &ast)?;
    // This is about the pattern's length with its repetitions written out.
    let shortest_match = hir.properties().minimum_len().unwrap_or(0);
    probe::size(shortest_match);
    probe::verbose!("a match has at least {shortest_match} bytes");
    Ok(hir)
}

fn determinise(nfa: &NFA, is_minimal: bool) -> Result<Dfa> {
    let config = dense::Config::new().start_kind(StartKind::Unanchored).minimize(is_minimal);
    let config = config.dfa_size_limit(Some(DFA_BYTES)).determinize_size_limit(Some(DFA_BYTES));
    Ok(dense::Builder::new().configure(config).build_from_nfa(nfa)?)
}
