//! What the columns and marks of the outputs mean, in a sentence each, for a reader who has not
//! read the manual.

/// The marks that a cell or a heading can have.
pub const MARKS: [(&str, &str); 4] = [
    ("≥", "At least this much: a part was not seen."),
    ("≤", "At most this much."),
    ("≈", "An estimate."),
    ("–", "Not known."),
];

/// The id of a section, a heading, and what it means there. An empty id stands for any section, and
/// the first row that fits is taken.
#[rustfmt::skip]
const COLUMNS: &[(&str, &str, &str)] = &[
    ("functions", "function", "The thing that was worked on, such as a file or a function being compiled. A group’s name ends in × and the number of its members."),
    ("functions", "job", "One command of the build, with all the processes under it. Jobs of one name share a row."),
    ("functions", "self", "Time in it, without the functions inside it. Rows rank by this, less any wait."),
    ("functions", "total", "Time in it, with the functions inside it."),
    ("functions", "where the time went", "The phases that took most of its self time."),
    ("functions", "in phase", "Its time in the phase that was asked for."),
    ("functions", "of its time", "That time, as a share of its self time in all phases."),
    ("functions", "size", "What the program said that it had to work on, in its largest run."),
    ("functions", "excess", "Its time, less the time that is usual for its size."),
    ("phases", "phase", "A named kind of work. One that is indented ran inside the one above it. A recursive one has one row for all its depths."),
    ("phases", "self", "Time in it, without the phases inside it, summed over all workers."),
    ("phases", "total", "Time in it, with the phases inside it, summed over all workers."),
    ("phases", "self %", "Its self time, as a share of all workers’ busy time."),
    ("phases", "mean", "The average length of one span, that is of one time that it ran."),
    ("phases", "p95", "95% of its spans were no longer than this."),
    ("phases", "max", "Its longest span."),

    ("jobs", "time", "From the job’s start to its end."),
    ("jobs", "CPU", "The CPU time of all its processes."),
    ("", "cause", "The change that made the build run it again."),
    ("critical-path", "job", "The critical path is the longest chain of jobs that each had to wait for the one before."),
    ("critical-path", "time", "The job’s part of the critical path."),
    ("critical-path", "potential", "The most by which the path would shorten if this job took no time."),
    ("idle-slots", "for", "How long the slots were idle."),
    ("idle-slots", "idle", "How many slots were idle on average. A slot is a place for one running job."),
    ("idle-slots", "waiting for", "The job after whose end the build went on."),
    ("forecasts", "slots", "How many jobs may run at once, as with -j."),
    ("forecasts", "wall time", "How long the build would take."),
    ("forecasts", "speed-up", "The time that the build took, divided by this wall time."),

    ("resources", "resource", "A named lock, or anything else that workers wait for and hold."),
    ("resources", "wait", "How long workers waited for it, summed over them."),
    ("resources", "held", "How long it was held, summed over its holders."),
    ("resources", "acquired", "How often it was taken."),
    ("resources", "contended", "How often a worker had to wait for it."),
    ("conflicts", "time", "How long the waiter waited for the resource while the holder had it."),
    ("deadlock", "for", "How long it has waited for what it wants."),
    ("gauges", "gauge", "A level that the program reports, such as the length of a queue."),

    ("hottest-code", "self", "The share of the sampled CPU time in this code, with the libraries that it calls."),
    ("hottest-code", "total", "The same, with everything that it calls."),
    ("hottest-lines", "cpu", "The share of the sampled CPU time on this line, with the libraries that it calls."),
    ("code-by-phase", "on a cpu", "The time for which the samples found it running."),
    ("code-by-phase", "waiting", "The time for which the samples found it blocked."),
    ("code-by-phase", "self", "The symbol’s share of that time on a CPU."),
    ("waiting-code", "waiting", "The time for which the samples found a thread blocked in this code."),

    ("rss-rises", "rise", "How much RSS, the memory that the program has in RAM, climbed in one go."),
    ("rss-rises", "to", "RSS after the rise."),
    ("rss-rises", "from", "When the rise began."),
    ("rss-rises", "until", "When the rise ended."),
    ("rss-rises", "taken", "The part of the rise that this place touched first."),
    ("rss-peak", "held", "The memory that it had touched first, and that was still in RAM at the peak."),
    ("rss-peak", "share", "That memory as a share of the peak."),
    ("allocations", "live", "The bytes that were not freed at the end."),
    ("allocations", "peak", "The most bytes that were live at once."),
    ("allocations", "lifetime", "The average time from an allocation until it was freed."),
    ("allocations", "bytes", "All the bytes that were allocated, freed or not."),
    ("allocations", "count", "The number of allocations."),
    ("allocations", "class", "Cold memory lives long and is seldom accessed, and hot memory is accessed often."),
    ("allocations", "stack id", "A number that stands for the place, as in LLVM’s MemProf."),
    ("functions-by-memory", "count", "The number of allocations."),

    ("growth", "runs", "How many runs of functions had a size and spent time in the phase."),
    ("growth", "sizes", "The smallest and the largest of their sizes."),
    ("growth", "at largest", "The time that the phase takes at the largest size, less any wait for a CPU."),
    ("growth", "at 10×", "The time that it would take at ten times that size."),
    ("growth", "grows as", "How time grows with the size n: n^1 is linear, and n^2 quadratic. The range is the exponent’s confidence interval."),
    ("over-budget", "budget", "A limit that was set with --budget."),
    ("over-budget", "value", "What was measured against the limit."),
    ("over-budget", "over at", "When it passed the limit."),

    ("changes", "change", "New less old."),
    ("changes", "percent", "The change, as a share of old."),
    ("changes", "interval", "The confidence interval of that share, from the spread between runs."),
    ("changes", "verdict", "Whether the change is larger than that spread. If it is inconclusive, more runs would tell."),
    ("growth-changes", "old", "How time grew with the size n: n^1 is linear, and n^2 quadratic. The range is the exponent’s confidence interval."),
    ("growth-changes", "change", "The new exponent less the old."),

    ("slowest-single-spans", "length", "How long the span took. A span is one time that a phase or a function ran."),
    ("workers", "worker", "A thread, or whatever else does one thing at a time, such as a job slot of a build."),
    ("workers", "busy", "Time with a phase or a function open, less declared waits."),
    ("workers", "of run", "That time as a share of the run’s length."),
    ("workers", "waiting", "Time that the program declared as waiting."),
    ("includers", "times", "How often the header was included in this way."),

    ("", "start", "When it began, counted from the start of the run."),
    ("", "longest", "Its longest single run."),
    ("", "count", "How often it began."),
    ("", "cpu", "The part of self time in which the thread ran on a CPU."),
    ("", "runnable", "The part of self time in which the thread could have run, but no CPU was free."),
    ("", "blocked", "The part of self time in which the thread slept, as for a lock, a timer or I/O."),
    ("", "gil", "The part of blocked time spent waiting for Python’s global interpreter lock."),
    ("", "wait", "The part of self time that the program declared as waiting, as for a named lock."),
    ("", "blame", "How long other workers waited for locks that it held, summed over them."),
    ("", "weighted", "Its share of the build’s length: each moment is divided among the jobs that were running."),
    ("", "RSS", "The memory that it had in RAM."),
    ("", "peak RSS", "The most memory that it had in RAM at once."),
    ("", "RSS peak", "The most memory that the program had in RAM while this ran."),
    ("", "sum of RSS rises", "Its share of all increases of the memory in RAM. What was freed is not subtracted."),
    ("", "allocated", "All the bytes that it allocated, freed or not."),
    ("", "symbol", "A function of the program’s own code or of a library."),
    ("", "where", "The file and line in the source."),
    ("", "location", "The file and line at which the program opens the phase."),
    ("", "mostly in", "The function or the phase that had the largest part in it."),
    ("", "scope", "The phases that were open around it, outermost first."),
];

/// What a column means in the section with this id. `None` if its heading needs no explanation.
pub fn meaning(section: &str, heading: &str) -> Option<&'static str> {
    let name = MARKS.iter().fold(heading, |name, (mark, _)| name.trim_start_matches(mark));
    let fits = |id: &str, own: &str| own == name && (id.is_empty() || id == section);
    COLUMNS.iter().find(|(id, own, _)| fits(id, own)).map(|&(.., meaning)| meaning)
}

#[cfg(test)]
mod tests {
    use phasetop_ledger::Measure;
    use phasetop_model::columns::{self, Listing};

    use super::meaning;

    #[test]
    fn every_column_of_phases_and_functions_is_explained() {
        for (section, listing) in [("functions", Listing::Functions), ("phases", Listing::Phases)] {
            for column in columns::in_text(listing) {
                assert!(meaning(section, &column.heading()).is_some(), "{}", column.name);
            }
        }
        let blame = columns::of_measure(Measure::Blame).heading();
        assert!(meaning("phases", &blame).unwrap().contains("waited for locks that it held"));
    }
}
