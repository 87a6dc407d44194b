//! `phasetop demo`: a real compiler of regular expressions, which embeds the probe as any
//! program would.

mod compile;
mod patterns;

use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};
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
    let compiler = Compiler::new(patterns::haystack());
    let patterns = Mutex::new(Patterns::new());
    let next = || {
        let progress = start.elapsed().div_duration_f64(length);
        (progress < 1.0)
            .then(|| patterns.lock().unwrap_or_else(PoisonError::into_inner).next(progress))
    };
    std::thread::scope(|scope| {
        for worker in 0..WORKERS {
            let (compiler, next) = (&compiler, &next);
            scope.spawn(move || {
                probe::name_worker(&format!("compile-{worker}"));
                compiler.compile_and_search(patterns::FIRST[worker]);
                while let Some(pattern) = next() {
                    compiler.compile_and_search(&pattern);
                }
            });
        }
    });
    Ok(ExitCode::SUCCESS)
}
