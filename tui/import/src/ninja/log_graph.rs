//! Gives the jobs of a `.ninja_log` the dependencies that the `build.ninja` beside it has for them.

use std::path::Path;

use anyhow::Result;
use phasetop_ledger::JobId;
use phasetop_ledger::build::GraphSource;

use super::graph::GraphSteps;
use super::manifest::read_graph;
use crate::spans::{ImportedJobs, Names};

const MANIFEST: &str = "build.ninja";

/// `log_folder` holds the log. Does nothing if there is no manifest that keeps its log there.
pub fn add_graph(jobs: &mut ImportedJobs, names: &Names, log_folder: &Path) -> Result<()> {
    let log_folder = log_folder.canonicalize()?;
    // With `builddir`, the log is in a folder below the manifest.
    let mut folders = log_folder.ancestors().take(3);
    let Some(folder) = folders.find(|folder| folder.join(MANIFEST).is_file()) else {
        return Ok(());
    };
    let mut graph = read_graph(folder, MANIFEST, |_, _| {})?;
    if folder != log_folder && graph.log_folder.canonicalize().ok() != Some(log_folder) {
        return Ok(());
    }
    jobs.list.sort_by_key(|job| (job.start, job.end));
    let (mut steps, count) = (GraphSteps::default(), jobs.list.len());
    for (id, job) in (0..).map(JobId).zip(&mut jobs.list) {
        let Some(statement) = graph.maker_of(names.text(job.name)) else { continue };
        graph.load_late_inputs(statement);
        job.needs = Some(steps.start(&graph, (statement, id), |several| {
            jobs.joins.push(several.into());
            JobId((count + jobs.joins.len() - 1) as u32)
        }));
        jobs.pools.extend(graph.statements[statement].pool.map(|pool| (id, pool)));
        jobs.source = GraphSource::Ninja;
    }
    Ok(())
}
