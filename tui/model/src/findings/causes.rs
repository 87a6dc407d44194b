//! Findings on why a build ran its jobs, and why it stopped.

use phasetop_ledger::build::RebuildTrigger;
use phasetop_text::units::{counted, duration};

use super::finding::{Evidence, Finding, quoted};
use crate::build::{BuildAnalysis, failure_text, rebuilds, trigger_text};
use crate::model::Model;

/// The change that made the most work. A first build, or one after a clean, has none.
pub(super) fn costliest_change(model: &Model) -> Option<Finding> {
    let findings = model.builds().iter().filter_map(|build| costliest_in(build, model));
    findings.max_by(|a, b| a.weight.total_cmp(&b.weight))
}

fn costliest_in(build: &BuildAnalysis, model: &Model) -> Option<Finding> {
    let mut changes = rebuilds(build, model.build_log());
    changes.retain(|change| match change.trigger {
        RebuildTrigger::NeverBuilt | RebuildTrigger::Unknown => false,
        RebuildTrigger::FileMissing => change.jobs > 1,
        _ => true,
    });
    let (change, others) = changes.split_first()?;
    let what = match change.trigger {
        RebuildTrigger::CommandChanged => "Commands changed".into(),
        RebuildTrigger::SettingsChanged => "Features, flags or tools changed".into(),
        RebuildTrigger::VariableChanged => {
            format!("The variable {} changed", quoted(change.subject))
        }
        trigger => trigger_text(trigger, &quoted(change.subject)),
    };
    let jobs = |count| counted(count, "job", "jobs");
    let mut text =
        format!("{what}, which rebuilt {} and took {}", jobs(change.jobs), duration(change.time));
    text.extend(build.source_name().map(|source| format!(" in {}", quoted(source))));
    if !others.is_empty() {
        let changes = counted(others.len() as u64, "other change", "other changes");
        text += &format!("; {changes} rebuilt {}", jobs(others.iter().map(|it| it.jobs).sum()));
    }
    Some(Finding::new(
        text + ".",
        change.time.share_of(build.length()).min(1.0),
        Evidence::Job(Some(change.costliest.1)),
    ))
}

/// The first job to fail is the cause of a failed build, and later ones are often its consequences.
pub(super) fn first_failure(model: &Model) -> Option<Finding> {
    let mut failures = model.notable_failures().into_iter();
    let job = failures.find(|job| model.owner_of_job(job).has_failed())?;
    let how = failure_text(model.build_log().process_of(job)?.exit)?;
    let when = duration(model.build_moment(job.end?));
    Some(Finding::new(
        format!("The first job to fail was {}, at {when} ({how}).", quoted(&job.name)),
        1.0,
        Evidence::Job(Some(job.id)),
    ))
}
