//! Tells from outside whether a rustc is in its front end, generates code or links.
//!
//! | phase | begins when |
//! |---|---|
//! | front end | the process starts |
//! | code generation | a library's `.rmeta` file appears, or else rustc starts its thread `coordinator` |
//! | linking | a process under rustc is given rustc's object files |

use std::path::PathBuf;

use phasetop_ledger::{Nanos, Pid};
use phasetop_model::findings::CODE_GENERATION;
use phasetop_system::tree::Clock;

use super::entry::UpdateKind;
use super::system;
use crate::rustc_call::CargoCall;

const FRONT_END: &str = "front end";
const LINKING: &str = "linking";
/// The first two phases together, where nothing shows the border between them.
const COMPILATION: &str = "compilation";

/// rustc starts this thread as it begins to generate code, to hand the work out to LLVM.
const CODEGEN_THREAD: &str = "coordinator";
/// The ends of names that only a linker is given: object files, or the file that lists them.
const LINKER_INPUTS: [&str; 3] = [".rcgu.o", "symbols.o", "linker-arguments"];
/// A file's time and a process's start are both rounded, so a new file can seem this much older.
const ROUNDING: Nanos = Nanos::from_millis(20);

/// What will show that code generation has begun.
enum Sign {
    MetadataFile(PathBuf),
    Thread {
        /// The job's processes, of which one is rustc, with their latest two counts of threads.
        processes: Vec<(Pid, [u64; 2])>,
        /// When the thread was last found not to be there.
        absent_at: Nanos,
    },
}

pub struct PhaseWatch {
    pub current: &'static str,
    /// When the current phase began.
    pub since: Nanos,
    awaited: Option<Sign>,
    /// What has happened and has not been taken yet.
    pub events: Vec<(Nanos, UpdateKind)>,
}

impl PhaseWatch {
    pub fn new(pid: Pid, call: &CargoCall, start: Nanos) -> Self {
        let thread = Sign::Thread { processes: vec![(pid, [0; 2])], absent_at: start };
        let (current, awaited) = match call.metadata_file() {
            _ if !call.emits("link") => (FRONT_END, None),
            Some(file) => (FRONT_END, Some(Sign::MetadataFile(file))),
            None if system::SHOWS_THREADS => (FRONT_END, Some(thread)),
            None => (COMPILATION, None),
        };
        Self { current, since: start, awaited, events: Vec::new() }
    }

    pub fn awaits_metadata(&self) -> bool {
        matches!(self.awaited, Some(Sign::MetadataFile(_)))
    }

    /// The file keeps its time, so this may be called seldom. It must be before the job's end.
    pub fn check_metadata(&mut self, now: Nanos, clock: Clock) {
        let Some(Sign::MetadataFile(file)) = &self.awaited else { return };
        let Some((written, zero)) = system::time_written(file).zip(clock.started) else { return };
        // An older file is that of an earlier build.
        if written + ROUNDING >= zero + self.since {
            self.begin(CODE_GENERATION, (written - zero).min(now));
            self.events.push((self.since, UpdateKind::MetadataWritten));
        }
    }

    /// The thread may live for only a few milliseconds, so this should be called often.
    pub fn check_threads(&mut self, now: Nanos) {
        let Some(Sign::Thread { processes, absent_at }) = &mut self.awaited else { return };
        let has_thread = processes.iter_mut().any(|(pid, counts)| {
            let count = system::thread_count(*pid).unwrap_or_default();
            // A new thread has its parent's name for a moment, so the names are read twice.
            let is_settled = std::mem::replace(counts, [counts[1], count]) == [count; 2];
            count > 2 && !is_settled && system::has_thread_named(*pid, CODEGEN_THREAD)
        });
        match has_thread {
            true => self.infer_code_generation(now),
            false => *absent_at = now,
        }
    }

    /// A process under the job has begun to run a program.
    pub fn note_program(&mut self, pid: Pid, words: &[String], time: Nanos, clock: Clock) {
        let is_input = |word: &String| LINKER_INPUTS.iter().any(|end| word.ends_with(end));
        if self.current != LINKING && words.iter().any(is_input) {
            self.check_metadata(time, clock);
            self.infer_code_generation(time);
            self.begin(LINKING, time);
        } else if let Some(Sign::Thread { processes, .. }) = &mut self.awaited
            && processes.iter().all(|(known, _)| *known != pid)
            && CargoCall::new(words).crate_name().is_some()
        {
            // The job is a wrapper, and this is its rustc.
            processes.push((pid, [0; 2]));
        }
    }

    /// Code generation has begun by `time`, and had not at the latest check.
    fn infer_code_generation(&mut self, time: Nanos) {
        if let Some(Sign::Thread { absent_at, .. }) = self.awaited {
            // A linker is noticed late, and the thread's absence meanwhile says nothing.
            let earliest = absent_at.min(time - ROUNDING.scaled(0.5)).max(self.since);
            self.begin(CODE_GENERATION, earliest + (time - earliest).scaled(0.5));
        }
    }

    fn begin(&mut self, phase: &'static str, time: Nanos) {
        (self.current, self.since, self.awaited) = (phase, time.max(self.since), None);
        self.events.push((self.since, UpdateKind::PhaseBegan(phase)));
    }
}
