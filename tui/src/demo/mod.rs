//! `phasetop demo`: a real compiler of regular expressions, which embeds the probe as any
//! program would.

mod compile;
mod patterns;

use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use phasetop_probe as probe;

use crate::cli::DemoLength;
use crate::source::Launch;
use compile::Compiler;
use patterns::Patterns;

/// It is the whole executable's, and only passes calls on unless this is the workload.
#[global_allocator]
static ALLOC: probe::TrackingAllocator<std::alloc::System> =
    probe::TrackingAllocator::new(std::alloc::System);

const WORKERS: usize = patterns::FIRST.len();
/// How long past the end of the run a worker may take to finish its pattern.
const GRACE: Duration = Duration::from_millis(400);

/// This executable again, as the workload.
pub fn launch(length: DemoLength) -> Result<Launch> {
    let program = std::env::current_exe().context("cannot find this executable")?.into();
    let arguments =
        ["demo-workload", "--seconds", &length.seconds.to_string()].map(Into::into).into();
    Ok(Launch::new(program, arguments, "regexc".into()))
}

pub fn work(length: DemoLength) -> Result<ExitCode> {
    let _probe = probe::builder().label("regexc").init();
    let (start, length) = (Instant::now(), Duration::from_secs(length.seconds.into()));
    let compiler = Arc::new(Compiler::new(patterns::haystack()));
    let patterns = Arc::new(Mutex::new(Patterns::new(length)));
    // Nothing is sent on either channel. Each closes when the last worker drops its sender.
    let (in_first_pattern, first_patterns_done) = mpsc::channel::<()>();
    let (at_work, all_done) = mpsc::channel::<()>();
    for worker in 0..WORKERS {
        let (compiler, patterns) = (Arc::clone(&compiler), Arc::clone(&patterns));
        let (in_first_pattern, at_work) = (in_first_pattern.clone(), at_work.clone());
        std::thread::spawn(move || {
            let _at_work = at_work;
            probe::name_worker(&format!("compile-{}", worker + 1));
            compiler.compile_and_search(patterns::FIRST[worker]);
            drop(in_first_pattern);
            while start.elapsed() < length {
                let pattern =
                    patterns.lock().unwrap_or_else(PoisonError::into_inner).next(start.elapsed());
                compiler.compile_and_search(&pattern);
            }
        });
    }
    drop((in_first_pattern, at_work));
    let _ = first_patterns_done.recv();
    // A DFA's construction cannot be interrupted, so one that overruns is left unfinished.
    let _ = all_done.recv_timeout(length.saturating_sub(start.elapsed()) + GRACE);
    Ok(ExitCode::SUCCESS)
}
