//! Findings on why time was not work: deadlocks, locks, the GIL, too few CPUs, and sleep.

use phasetop_ledger::name::GIL_WAIT;
use phasetop_ledger::{Measure, Nanos, PathId, Quality};
use phasetop_text::units::{count, counted, duration, level, percent};

use super::finding::{Evidence, Finding, quoted};
use crate::model::{CodeScope, Model, RowGrouping, Timer};
use crate::value::{marked, share_text};

/// A kind of waiting is worth a sentence if it is this share of all time in spans, and this long.
const NOTABLE_SHARE: f64 = 0.15;
const NOTABLE_TIME: Nanos = Nanos::from_millis(100);
/// Workers that used this share of the cores have mostly waited for each other.
const FULL_USE: f64 = 0.8;

fn is_notable(time: Nanos, whole: Nanos) -> bool {
    time >= NOTABLE_TIME && time.share_of(whole) >= NOTABLE_SHARE
}

fn about(time: Nanos) -> String {
    marked(Quality::Estimated, duration(time))
}

fn measure(timer: &Timer, measure: Measure) -> Nanos {
    Nanos(timer.measures.get(measure).unwrap_or(0))
}

/// The phases that are work. A wait phase says by itself what its time is.
fn working_phases(model: &Model) -> impl Iterator<Item = Timer> {
    let phases = model.timers(RowGrouping::Name).into_iter();
    phases.filter(|timer| timer.path != PathId::ROOT && !model.names.is_wait(timer.path))
}

pub(super) fn deadlock(model: &Model) -> Option<Finding> {
    const MOST_NAMED: usize = 4;
    let cycle = model.deadlocks().into_iter().next()?;
    let members = cycle.iter().take(MOST_NAMED).map(|member| {
        let worker = quoted(&member.wants.worker.label());
        format!(
            "{worker} holds {} and wants {}",
            quoted(member.holds),
            quoted(member.wants.resource)
        )
    });
    let rest = (cycle.len() > MOST_NAMED)
        .then(|| format!("and so on, through {} workers", count(cycle.len() as u64)));
    let members: Vec<String> = members.chain(rest).collect();
    let age = cycle.iter().map(|member| member.wants.age).min()?;
    Some(Finding::new(
        format!("A deadlock has lasted {}: {}.", duration(age), members.join("; ")),
        f64::INFINITY,
        Evidence::Resource(cycle[0].holds.into()),
    ))
}

pub(super) fn contended_resource(model: &Model) -> Option<Finding> {
    let resources = model.resources();
    let (resource, whole) = (resources.first()?, model.busy());
    let wait = resource.sums.wait;
    if !is_notable(wait, whole) || !model.deadlocks().is_empty() {
        return None;
    }
    let (time, name) = (marked(resource.quality, duration(wait)), quoted(resource.name));
    let mut text = format!("Workers waited {time} for {name}");
    // A phase's waits are not kept by resource, so one is named only if nearly all were for this one.
    let is_alone = wait.share_of(resources.iter().map(|other| other.sums.wait).sum()) >= 0.95;
    let phase = working_phases(model).max_by_key(|timer| measure(timer, Measure::Wait));
    if let Some(phase) =
        phase.filter(|phase| is_alone && measure(phase, Measure::Wait).share_of(wait) >= 0.3)
    {
        let share = share_text(
            measure(&phase, Measure::Wait),
            phase.times.cost.self_time,
            phase.times.quality,
        );
        text += &format!(
            ", and waiting is {share} of the phase {}",
            quoted(model.names.leaf_name(phase.path))
        );
    }
    let holder = model.most_to_blame_for(resource.name);
    if let Some((holder, time)) = holder.filter(|&(_, time)| time.share_of(wait) >= 0.3) {
        let share = share_text(time.min(wait), wait, Quality::Estimated);
        text += &format!("; the function {} held it for {share} of that time", quoted(holder));
    }
    Some(Finding::new(
        text + ".",
        wait.share_of(whole).min(1.0),
        Evidence::Resource(resource.name.into()),
    ))
}

/// Python's threads take turns. A probe measures that, and samples tell it where there is none.
pub(super) fn bound_by_the_gil(model: &Model) -> Option<Finding> {
    let waited = |timer: &Timer| measure(timer, Measure::Gil);
    let mut time: Nanos = model.timers(RowGrouping::Name).iter().map(waited).sum();
    let mut whole = model.busy();
    let phase = working_phases(model).max_by_key(waited);
    let phase = phase.filter(|phase| waited(phase).share_of(time) > 0.5);
    let mut evidence = Evidence::phase(model, phase.as_ref().map(|phase| phase.path));
    let phase = phase.map(|phase| {
        format!(", mostly in the phase {}", quoted(model.names.leaf_name(phase.path)))
    });
    if time == Nanos::ZERO && model.has_samples() {
        let (profile, samples) = (model.profile(), model.samples(&CodeScope::default()));
        let is_wait = |stack| {
            profile.stack(stack).next().is_some_and(|id| profile.frame(id).name == GIL_WAIT)
        };
        let waits = samples.counts.iter().filter(|&&(_, stack, _)| is_wait(stack));
        time = profile.period().scaled(waits.map(|(.., samples)| samples.blocked as f64).sum());
        whole = profile.period().scaled(samples.total().all() as f64);
        evidence = Evidence::Code(None);
    }
    is_notable(time, whole).then(|| Finding::new( format!(
            "Threads waited for Python's GIL for {} of their time ({}){}: only one of them runs Python code at a time, so use processes, or native code that releases the GIL.",
            share_text(time, whole, Quality::Estimated),
            about(time),
            phase.unwrap_or_default(),
        ),
// This wait inflates the other findings' times, so it ranks above them.
        2.0 * time.share_of(whole), evidence))
}

pub(super) fn too_few_cpus(model: &Model) -> Option<Finding> {
    let pressure = model.cpu_pressure()?;
    let (processors, runnable, wall) = (pressure.processors, pressure.runnable, model.wall()?);
    let evidence = Evidence::Phase(None);
    if let Some(quota) = processors.quota.filter(|_| is_notable(processors.throttled, wall)) {
        let text = format!(
            "The container was throttled for {}, summed over CPUs: its quota is {} cores, which slows every phase.",
            duration(processors.throttled),
            level(f64::from(quota) / 1000.0),
        );
        return Some(Finding::new(
            text,
            processors.throttled.share_of(wall).min(1.0) + 1.0,
            evidence,
        ));
    }
    // Threads that wait for the GIL wake up all the time, and more cores would not help them.
    if !is_notable(runnable, model.busy()) || bound_by_the_gil(model).is_some() {
        return None;
    }
    let (share, cores) =
        (runnable.share_of(model.busy()), counted(processors.cores.into(), "core", "cores"));
    let (demand, used) = (pressure.demand, pressure.demand - runnable.share_of(wall));
    // A wait that the program causes inflates the other findings' times, so it ranks above them. One
    // that may be the machine's says nothing about the program, and ranks last.
    let (why, weight) = match used >= FULL_USE * f64::from(processors.cores) {
        true => (format!("on average {demand:.1} were runnable, on {cores}"), 2.0 * share),
        false => (
            format!("they got {used:.1} of {cores} on average, so other programs may be the cause"),
            0.0,
        ),
    };
    let text = format!(
        "Workers waited for a CPU for ≈{} of their time ({}): {why}.",
        percent(share),
        about(runnable)
    );
    Some(Finding::new(text, weight, evidence))
}

/// A phase that sleeps without saying so looks like work everywhere else.
pub(super) fn blocked_phase(model: &Model) -> Option<Finding> {
    let undeclared = |timer: &Timer| {
        measure(timer, Measure::Blocked)
            - measure(timer, Measure::Wait)
            - measure(timer, Measure::Gil)
    };
    let phase = working_phases(model).max_by_key(undeclared)?;
    let (time, own) = (undeclared(&phase), phase.times.cost.self_time);
    (is_notable(time, model.busy()) && time.share_of(own) >= 0.5).then(|| Finding::new( format!(
            "The phase {} was blocked, and not working, for {} of its self time ({}): look for a lock, a channel, a sleep or I/O.",
            quoted(model.names.leaf_name(phase.path)),
            share_text(time, own, Quality::Estimated),
            about(time),
        ),
time.share_of(model.busy()), Evidence::phase(model, Some(phase.path))))
}
