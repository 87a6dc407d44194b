//! Which of cargo's units are done and which are to come.
//!
//! `cargo --unit-graph` lists the units, and builds nothing. A unit is expected to run if no earlier
//! build has left a fingerprint for it, or if it needs one that runs. The times of the fingerprint's
//! files also tell how long it took then.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use foldhash::HashMap;
use phasetop_ledger::{JobId, Nanos, Pid};
use phasetop_system::process;
use serde::Deserialize;

use super::planner::{Planner, SeenJobs, start_of, time_modified};
use super::schedule::{self, PlanStep, StepState};
use crate::rustc_call::{CargoJob, JobKind};

#[derive(Deserialize)]
struct UnitGraph {
    units: Vec<GraphUnit>,
}

#[derive(Deserialize)]
struct GraphUnit {
    /// Such as `path+file:///src/app#0.1.0` or `registry+URL#serde@1.0.0`.
    pkg_id: String,
    target: UnitTarget,
    mode: String,
    dependencies: Vec<UnitDependency>,
}

#[derive(Deserialize)]
struct UnitTarget {
    kind: Vec<String>,
    name: String,
    src_path: PathBuf,
}

#[derive(Deserialize)]
struct UnitDependency {
    index: usize,
}

/// The key by which the plan finds a job's unit: its id, its kind, and its source or package folder.
pub fn job_key(JobId(id): JobId, job: &CargoJob) -> String {
    let kind = match job.kind {
        JobKind::ScriptRun => "run",
        JobKind::Rustdoc => "doc",
        _ if job.output.is_some() => "lib",
        _ => "bin",
    };
    // The root file of a workspace's member is given from the workspace's folder.
    let folders = job.package.iter().flat_map(|package| Path::new(package).ancestors());
    let source = folders.map(|folder| folder.join(&job.source)).find(|source| source.exists());
    format!("{id:010} {kind} {}", source.unwrap_or(job.source.clone().into()).display())
}

/// Call it once `cargo` has started its `first` job. By then it has resolved and downloaded all that it
/// needs, so a query cannot keep it waiting for a lock.
pub fn plan_cargo(cargo: Pid, first: &CargoJob, since: Nanos, slots: Option<u32>) -> Planner {
    let folder = first.folder.clone();
    Planner::start(since, slots, move || prepare(cargo, folder))
}

/// `None` for a command that has no unit graph, such as `cargo install`.
fn prepare(cargo: Pid, folder: Option<PathBuf>) -> Option<impl FnMut(&SeenJobs) -> Vec<PlanStep>> {
    let mut profile = folder.iter().flat_map(|folder| folder.ancestors().take(3));
    let profile = profile.find(|folder| folder.join(".fingerprint").is_dir());
    let started = start_of(cargo)?;
    let earlier = profile.map(|profile| fingerprints(profile, started)).unwrap_or_default();
    let units = unit_graph(cargo)?;
    let steps =
        Vec::from_iter(
            units.iter().map(|unit| PlanStep {
                needs: unit
                    .dependencies
                    .iter()
                    .map(|it| it.index)
                    .filter(|&it| it < units.len())
                    .collect(),
                earlier: earlier.get(&unit.fingerprint()).map(|&(_, took)| took),
                state: StepState::Skipped,
                pool: None,
            }),
        );
    let order = schedule::in_order(&steps);
    let (mut unit_of, mut is_taken) = (HashMap::default(), vec![false; units.len()]);
    Some(move |seen: &SeenJobs| {
        let (mut steps, mut jobs) = (steps.clone(), Vec::from_iter(seen));
        jobs.sort_unstable_by_key(|&(key, _)| key);
        for (key, &state) in jobs {
            let unit = *unit_of.entry(key.clone()).or_insert_with(|| {
                let unit = *order.iter().find(|&&it| !is_taken[it] && units[it].is_job(key))?;
                is_taken[unit] = true;
                Some(unit)
            });
            unit.inspect(|&unit| steps[unit].state = state);
        }
        // A unit that a started one needs was up to date, or too quick to be seen.
        let mut is_behind = vec![false; steps.len()];
        for &unit in order.iter().rev() {
            if is_taken[unit] || is_behind[unit] {
                steps[unit].needs.iter().for_each(|&need| is_behind[need] = true);
            }
        }
        for &unit in order.iter().filter(|&&unit| !is_taken[unit] && units[unit].mode != "doctest")
        {
            let needs_new =
                steps[unit].needs.iter().any(|&it| steps[it].state != StepState::Skipped);
            if needs_new || steps[unit].earlier.is_none() {
                steps[unit].state =
                    if is_behind[unit] { StepState::Done(None) } else { StepState::Waiting };
            }
        }
        steps
    })
}

/// Asks the program of the running `cargo`, with its arguments, variables and folder.
fn unit_graph(cargo: Pid) -> Option<Vec<GraphUnit>> {
    let words = query_arguments(process::arguments_of(cargo)?)?;
    let variables = process::environment(cargo)?;
    let mut query = Command::new(process::own_executable(cargo)?);
    query.args(words).current_dir(format!("/proc/{cargo}/cwd"));
    query.env_clear().envs(variables.iter().filter_map(|setting| setting.split_once('=')));
    // The query must reach no network, wrapper or job server, and write no cache of rustc's answers.
    query.envs([
        ("RUSTC_BOOTSTRAP", "1"),
        ("CARGO_NET_OFFLINE", "true"),
        ("CARGO_CACHE_RUSTC_INFO", "0"),
    ]);
    let emptied =
        ["RUSTC_WRAPPER", "RUSTC_WORKSPACE_WRAPPER", "CARGO_MAKEFLAGS", "MAKEFLAGS", "MFLAGS"];
    query.envs(emptied.map(|name| (name, OsString::new())));
    let output = query.stdin(Stdio::null()).stderr(Stdio::null()).output().ok()?;
    Some(serde_json::from_slice::<UnitGraph>(&output.stdout).ok()?.units)
}

/// Puts `--unit-graph` right after cargo's command. Later, or after an alias, it could end up among the
/// arguments of the user's program, which the query would then build and run.
fn query_arguments(mut words: Vec<String>) -> Option<Vec<String>> {
    const COMMANDS: [&str; 8] =
        ["build", "check", "test", "run", "doc", "bench", "rustc", "rustdoc"];
    let is_value = |at: usize| at > 0 && matches!(&*words[at - 1], "--color" | "--config" | "-Z");
    let at = (0..words.len()).find(|&at| !words[at].starts_with('-') && !is_value(at))?;
    let command = COMMANDS.into_iter().find(|it| *it == words[at] || it[..1] == words[at])?;
    words.splice(at..=at, [command, "--unit-graph", "-Zunstable-options"].map(String::from));
    Some(words)
}

/// A package's name, the name of a fingerprint's file, and whether the unit is only checked.
type FingerprintKey = (String, String, bool);

/// When each unit last ended before this build `started`, and how long it took.
fn fingerprints(profile: &Path, started: Nanos) -> HashMap<FingerprintKey, (Nanos, Nanos)> {
    let list = |folder: PathBuf| std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut found = HashMap::default();
    for folder in list(profile.join(".fingerprint")) {
        let name = folder.file_name().to_string_lossy().into_owned();
        let Some((package, hash)) = name.rsplit_once('-') else { continue };
        let begun = time_modified(&folder.path().join("invoked.timestamp")).or_else(|| {
            time_modified(&profile.join("build").join(&name).join("invoked.timestamp"))
        });
        for file in list(folder.path()) {
            let file_name = file.file_name().to_string_lossy().into_owned();
            let Some((unit, ended)) =
                file_name.strip_suffix(".json").zip(time_modified(&file.path()))
            else {
                continue;
            };
            let (_, target) = unit.trim_start_matches("test-").split_once('-').unwrap_or_default();
            let stem = profile.join("deps").join(format!("lib{}-{hash}", target.replace('-', "_")));
            let has = |extension| stem.with_extension(extension).exists();
            let key = (package.into(), unit.into(), has("rmeta") && !has("rlib"));
            // A unit that this build has begun has lost its earlier start.
            if let Some(begun) = begun.filter(|&begun| begun <= ended && ended < started) {
                let latest: &mut (Nanos, Nanos) = found.entry(key).or_default();
                *latest = (*latest).max((ended, ended - begun));
            }
        }
    }
    found
}

impl GraphUnit {
    fn kind(&self) -> &str {
        match self.target.kind.first().map_or("", String::as_str) {
            "custom-build" => "build-script",
            "test" => "integration-test",
            kind @ ("bin" | "example" | "bench") => kind,
            _ => "lib",
        }
    }

    fn fingerprint(&self) -> FingerprintKey {
        let (place, fragment) = self.pkg_id.rsplit_once('#').unwrap_or_default();
        let package = fragment.split_once('@').map(|(name, _)| name);
        let package = package.or(place.split('?').next().and_then(|it| it.rsplit('/').next()));
        let flavour = match &*self.mode {
            "run-custom-build" => "run-",
            "test" => "test-",
            "doc" => "doc-",
            _ => "",
        };
        let file = format!("{flavour}{}-{}", self.kind(), self.target.name);
        (package.unwrap_or_default().into(), file, self.mode == "check")
    }

    /// Whether the job with this [`job_key`] can be this unit's.
    fn is_job(&self, key: &str) -> bool {
        let (source, mut fields) = (&self.target.src_path, key.splitn(3, ' ').skip(1));
        match (fields.next().zip(fields.next()), &*self.mode) {
            (Some(("run", folder)), "run-custom-build") => {
                source.ancestors().skip(1).take(2).any(|it| it == Path::new(folder))
            }
            (Some(("doc", file)), "doc") | (Some(("bin", file)), "test") => source.ends_with(file),
            (Some((kind @ ("lib" | "bin"), file)), "build" | "check") => {
                source.ends_with(file) && (kind == "lib") == (self.kind() == "lib")
            }
            _ => false,
        }
    }
}

#[test]
fn only_cargos_own_commands_are_asked_for_their_units() {
    let query = |line: &str| {
        query_arguments(line.split(' ').map(String::from).collect()).map(|words| words.join(" "))
    };
    let asked = query("--color never r input -- --fast").unwrap();
    assert_eq!(asked, "--color never run --unit-graph -Zunstable-options input -- --fast");
    assert_eq!([query("xtask build"), query("install --path ."), query("-V")], [None, None, None]);
}
