//! Findings on where the time went: one function, one phase or one span.

use phasetop_ledger::{Nanos, PathId};
use phasetop_text::units::{count, duration, moment};

use super::finding::{Evidence, Finding, place, quoted};
use super::growth::{fits_its_size, is_found_slow};
use crate::columns::{Sort, Totals};
use crate::model::{Function, FunctionQuery, Model, PhaseFilter, RowGrouping, Timer};
use crate::timeline::{SpanFilter, slowest_spans};
use crate::value::{marked, share_text};

/// A function or a phase dominates if it has this share of all work,
const DOMINANT_SHARE: f64 = 0.3;
/// and this many times as much as the next.
const DOMINANT_LEAD: f64 = 1.4;
/// Nothing dominates in a run where less than this share of the time in spans is work.
const LEAST_WORK_SHARE: f64 = 0.05;
/// A span is an outlier if it is this many times the mean of its phase's other spans,
const OUTLIER_FACTOR: f64 = 20.0;
/// there are at least this many of those,
const OUTLIER_PEERS: u64 = 10;
/// and it lasts for this share of the run.
const OUTLIER_SHARE: f64 = 0.1;

/// The phase of a crate in which rustc hands its code to LLVM's threads and waits for them.
pub const CODE_GENERATION: &str = "code generation";
/// The phase with which the plugin begins on each of those threads.
const LLVM_OPTIMIZER: &str = "LLVM optimizer";

/// The programs that compile C and C++, less any version at the end of their names.
const COMPILERS: [&str; 4] = ["cc1", "cc1plus", "clang", "clang++"];
/// That a build spends its time in the compiler is no news, so it ranks after what bounds the build.
const COMPILER_WEIGHT: f64 = 0.1;

/// Self time, less declared waits.
fn work(totals: &Totals<'_>) -> Nanos {
    Nanos(Sort::default().key(totals))
}

/// The work of all workers together.
fn all_work(model: &Model) -> Nanos {
    model.workers().iter().map(|worker| worker.busy()).sum()
}

/// Whether there is enough work to speak of, beside the time that workers spent waiting.
fn has_work(model: &Model) -> bool {
    all_work(model).share_of(model.busy()) >= LEAST_WORK_SHARE
}

fn dominates(first: Nanos, second: Nanos, whole: Nanos) -> bool {
    first.share_of(whole) >= DOMINANT_SHARE && first >= second.scaled(DOMINANT_LEAD)
}

fn leading_function(model: &Model) -> Option<Function> {
    let query = FunctionQuery { top: Some(2), ..FunctionQuery::default() };
    let [first, second] = <[Function; 2]>::try_from(model.rank_functions(query).rows).ok()?;
    dominates(work(&first.totals()), work(&second.totals()), all_work(model)).then_some(first)
}

/// The phase in which a function spent most of its time, and that time, if there is such a phase.
fn main_phase(model: &Model, function: &Function) -> Option<(PathId, Nanos)> {
    let &(path, cost) = model.breakdown_flat(&function.times.paths).first()?;
    let is_main = cost.self_time.share_of(function.times.cost.self_time) > 0.5;
    (is_main && path != PathId::ROOT).then_some((path, cost.self_time))
}

pub(super) fn dominant_function(model: &Model) -> Option<Finding> {
    let function =
        leading_function(model).filter(|it| has_work(model) && !is_found_slow(model, &it.name))?;
    let (time, quality, whole) =
        (work(&function.totals()), function.times.quality, all_work(model));
    let mut text = format!(
        "The {} {} is {} of the time spent working ({})",
        model.function_words().0,
        quoted(&function.name),
        share_text(time, whole, quality),
        marked(quality, duration(time)),
    );
    let main_phase = main_phase(model, &function);
    let phase = main_phase.map(|(path, _)| model.names.phase_of(path));
    if let Some((path, in_phase)) = main_phase {
        let own = function.times.cost.self_time;
        let share = share_text(in_phase, own, function.breakdown_quality());
        text +=
            &format!(", and spends {share} of its time in {}", quoted(model.names.leaf_name(path)));
    }
    Some(Finding::new(
        text + ".",
        time.share_of(whole),
        Evidence::function(model, &function, phase),
    ))
}

fn phases(model: &Model) -> Vec<Timer> {
    let mut phases = model.timers(RowGrouping::Name);
    phases.retain(|timer| timer.path != PathId::ROOT);
    phases
}

pub(super) fn dominant_phase(model: &Model) -> Option<Finding> {
    let (mut phases, has_work) = (phases(model), has_work(model));
    phases.retain(|timer| timer.self_time().is_some() && has_work);
    // Where LLVM's threads are workers, that time is theirs, and would otherwise count twice.
    let has_llvm = model.names.find_phase(LLVM_OPTIMIZER).is_some();
    let repeats_llvm =
        |timer: &mut Timer| has_llvm && model.names.leaf_name(timer.path) == CODE_GENERATION;
    let repeated: Nanos =
        phases.extract_if(.., repeats_llvm).map(|timer| work(&timer.totals())).sum();
    phases.sort_by_key(|timer| std::cmp::Reverse(work(&timer.totals())));
    let ([first, second, ..], whole) = (&phases[..], all_work(model) - repeated) else {
        return None;
    };
    let (time, quality) = (work(&first.totals()), first.times.quality);
    let is_reported_already = leading_function(model)
        .and_then(|function| main_phase(model, &function))
        .is_some_and(|(path, in_function)| {
            model.names.phase_of(path) == model.names.phase_of(first.path)
                && in_function.share_of(time) > 0.7
        });
    (dominates(time, work(&second.totals()), whole) && !is_reported_already).then(|| {
        let name = model.names.leaf_name(first.path);
        let fact = format!(
            "{} is {} of the time spent working ({}).",
            quoted(name),
            share_text(time, whole, quality),
            marked(quality, duration(time)),
        );
        let evidence = Evidence::phase(model, Some(first.path));
        let program = name.split_once('-').map_or(name, |(program, version)| {
            if version.parse::<u32>().is_ok() { program } else { name }
        });
        if model.has_only_jobs() && COMPILERS.contains(&program) {
            let text = format!(
                "The compiler {fact} To see which headers and templates cost the most, compile with \
                 clang's -ftime-trace, and open the build folder with phasetop."
            );
            return Finding::new(text, COMPILER_WEIGHT, evidence);
        }
        Finding::new(format!("The phase {fact}"), time.share_of(whole), evidence)
    })
}

/// Of the outliers, the innermost one says the most: the spans around it are slow because it is.
pub(super) fn outlying_span(model: &Model) -> Option<Finding> {
    let wall = model.wall()?;
    // Most runs have no such path, and their tree need not be made.
    (model.times_by_path().into_iter())
        .find(|it| it.cost.count > OUTLIER_PEERS && it.max.share_of(wall) >= OUTLIER_SHARE)?;
    let others = |timer: &Timer| {
        let peers =
            timer.times.cost.count.checked_sub(1).filter(|&peers| peers >= OUTLIER_PEERS)?;
        Some((peers, Nanos((timer.span_time - timer.times.max).0 / peers)))
    };
    let slowest_of = |timer: &Timer| {
        let phase = Some(PhaseFilter::Path(timer.path));
        let slowest = slowest_spans(model, SpanFilter { phase, ..SpanFilter::default() }, 1).pop();
        slowest.filter(|slow| slow.length >= timer.times.max.scaled(0.9))
    };
    let mut outliers = model.timers(RowGrouping::Complete);
    outliers.retain(|timer| {
        timer.path != PathId::ROOT
            && timer.times.max.share_of(wall) >= OUTLIER_SHARE
            && others(timer).is_some_and(|(_, mean)| timer.times.max >= mean.scaled(OUTLIER_FACTOR))
            && !slowest_of(timer)
                .and_then(|slow| slow.span.function)
                .is_some_and(|name| fits_its_size(model, name, timer.path, timer.times.max))
    });
    let longest = outliers.iter().map(|timer| timer.times.max).max()?;
    outliers.retain(|timer| timer.times.max >= longest.scaled(0.8));
    let timer = outliers.iter().max_by_key(|timer| timer.scope.len())?;
    let ((peers, mean), quality) = (others(timer)?, timer.times.quality);
    let slowest = slowest_of(timer);
    if slowest.and_then(|slow| slow.span.function).is_some_and(|name| is_found_slow(model, name)) {
        return None;
    }
    let length_quality = slowest.map_or(quality, |slow| quality.combine(slow.quality));
    let mut text = format!(
        "One span of {} took {}, where the other {} took {} on average.",
        quoted(model.names.leaf_name(timer.path)),
        marked(length_quality, duration(timer.times.max)),
        count(peers),
        marked(quality, duration(mean)),
    );
    let mut evidence = Evidence::phase(model, Some(timer.path));
    if let Some(slow) = slowest {
        evidence = Evidence::Span(slow.span.id(), slow.span.range());
        let function = place(model, slow.span.function, PathId::ROOT);
        text += &format!(
            " It began at {}{}.",
            moment(slow.start, slow.length.scaled(0.1)),
            function.map(|name| format!(", in {name}")).unwrap_or_default()
        );
    }
    Some(Finding::new(text, timer.times.max.share_of(model.busy()), evidence))
}
