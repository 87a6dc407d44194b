//! The words in which the screen and the reports speak of a build.

use std::fmt;

use phasetop_ledger::build::{Exit, GraphSource};
use phasetop_ledger::{Nanos, Quality};
use phasetop_text::text;
use phasetop_text::units::{bytes, count, counted, duration, percent, signal_name};

use super::analysis::BuildAnalysis;
use super::forecast::{Forecast, NoForecast};
use super::occupancy::IdleStretch;
use crate::value::marked;

/// Nothing for a job that ended well, or whose status is unknown.
pub fn failure_text(exit: Option<Exit>) -> Option<String> {
    match exit? {
        Exit::Status(0) => None,
        Exit::Status(status) => Some(format!("exit {status}")),
        Exit::Signal(signal) => Some(signal_name(signal)),
    }
}

impl BuildAnalysis {
    /// Such as `3.20 s in 4 jobs, 61% of the build · from ninja's graph`.
    pub fn path_summary(&self) -> String {
        let length = marked(self.path_quality(), duration(self.critical_length()));
        let jobs = counted(self.critical_path().len() as u64, "job", "jobs");
        let share = percent(self.critical_length().share_of(self.length()).min(1.0));
        let source = match self.path_source() {
            GraphSource::Timing => "estimated from timing",
            GraphSource::Cargo => "from cargo's graph",
            GraphSource::Ninja => "from ninja's graph",
            GraphSource::Files => "estimated from the jobs' files",
            GraphSource::Flows => "from the trace's flows",
            GraphSource::Needs => "from the calls of needs",
            GraphSource::ReportedPath => "as the build tool reported it",
        };
        let run = match (self.source_name().map(text::name), self.build_count()) {
            (None, _) => "the run".into(),
            (Some(name), 1) => name.into_owned(),
            (Some(name), builds) => format!("{name}, the longest path of {builds} builds"),
        };
        format!("{length} in {jobs}, {share} of {run} · {source}")
    }

    /// Says so if the times on the path and in forecasts are shorter than those that were measured.
    pub fn cpu_wait_note(&self) -> Option<String> {
        let share = Some(self.cpu_wait_share()).filter(|&share| share > 0.0)?;
        Some(format!("The jobs' wait for a core, {} of their time, is taken out.", percent(share)))
    }

    /// What the replay on the build's own slots has shown, for a note under the forecasts.
    pub fn replay_note(&self) -> Option<String> {
        if let Some(warning) = self.replay_warning() {
            return Some(format!("Beware: {warning}."));
        }
        let check = self.replay_check()?;
        if check.slots.get() > 1 {
            let (slots, miss) = (count(check.slots.get().into()), percent(check.error().abs()));
            return Some(format!(
                "Replayed on its own number of slots, {slots}, the graph misses the real time by {miss}."
            ));
        }
        let risk = match self.source() {
            GraphSource::Files => {
                ": an order that no file shows is missed, and makes these times too short"
            }
            _ => "",
        };
        Some(format!("A run of one job at a time cannot check the graph{risk}."))
    }

    /// Says so if the graph does not explain how long the build took.
    pub fn replay_warning(&self) -> Option<String> {
        let (check, has_guesses) = self.failed_check()?;
        let slots = counted(check.slots.get().into(), "slot", "slots");
        let (replayed, real) = (duration(check.replayed), duration(check.real));
        let outcome = match has_guesses {
            true => "what it lacks is guessed from the idle slots",
            false => "forecasts may be as far off",
        };
        Some(format!(
            "the graph does not explain this build: replayed on its own {slots} it takes \
             {replayed}, and not {real}, so {outcome}"
        ))
    }
}

impl IdleStretch {
    /// What a stretch waited for, if that was no job.
    pub const NO_JOB: &str = "(no job was seen running)";

    /// How many slots were idle, on average.
    pub fn idle_slots(self) -> f64 {
        self.idle.share_of(self.duration)
    }
}

impl Forecast {
    /// Such as `8 slots: ≈1.20 s, ≈310 MiB`.
    pub fn text(self) -> String {
        let slots = counted(self.slots.get().into(), "slot", "slots");
        let memory =
            self.rss_peak.map(|rss| format!(", {}", marked(Quality::Estimated, bytes(rss))));
        format!(
            "{slots}: {}{}",
            marked(Quality::Estimated, duration(self.wall)),
            memory.unwrap_or_default()
        )
    }

    /// How many times faster than a run that took `wall`.
    pub fn speed_up(self, wall: Nanos) -> f64 {
        wall.share_of(self.wall)
    }
}

impl fmt::Display for NoForecast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = match self {
            Self::NoJobs => "this run has no jobs",
            Self::NoGraph => "this build's dependencies are only guessed from timing",
            Self::PartialGraph => "the dependencies of many of this build's jobs are not known",
            Self::OnlyPath => "this build has reported only its critical path",
            Self::SeveralBuilds => {
                return f.write_str(
                    "cannot forecast: the sources are separate builds, each with slots of its own. \
                     Ask for the forecast of one source at a time",
                );
            }
        };
        write!(
            f,
            "cannot forecast: {cause}. A forecast needs jobs and their dependencies, as \
             `phasetop report --forecast N -- COMMAND` finds them for make, ninja and cargo"
        )
    }
}
