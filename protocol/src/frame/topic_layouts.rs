//! The layouts of the payloads about builds, imports, native stacks and locks. The rules are those of
//! `layouts.rs`.

use phasetop_ledger::build::*;
use phasetop_ledger::gauge::GaugeReading;
use phasetop_ledger::import::*;
use phasetop_ledger::location::{Located, Location};
use phasetop_ledger::message::{Processors, RunFact};
use phasetop_ledger::resource::*;
use phasetop_ledger::sampling::*;
use phasetop_ledger::{GaugeId, JobId, ProcessId, ResourceId};

use super::field::{Read, WireField, enums, numbers, read_later, structs};

// A command and its build.
numbers!(JobId, ProcessId);

structs! {
    BuildSummary { started, graph, slots, has_every_process, unaccounted_cpu, left_out }
    JobPool { id, depth }
    Dependencies { job, needs }
    Dependency { job, ready_after }
    BuildProcess { id, pid, parent, job, tool, command, start, end, exit, cpu, rss_peak }
    ProcessUsage { process, cpu, rss_peak }
    Kill { time, victim, is_out_of_memory, running }
    JobCause { job, trigger, subject, through }
}

enums! {
    RunFact {
        0 Command(title), 1 Exit(exit), 2 Warning(text), 3 Length(length), 4 CommandIsProbed,
        5 Merged(count)
    }
    Exit { 0 Status(status), 1 Signal(signal) }
    BuildFact {
        0 Summary(summary), 1 Job(job), 2 Dependencies(needs), 3 Process(process), 4 Usage(usage),
        5 Kill(kill), 6 Cause(cause)
    }
    RebuildTrigger {
        0 FileChanged, 1 FileMissing, 2 VariableChanged, 3 CommandChanged, 4 SettingsChanged,
        5 NeverBuilt, 6 Unknown
    }
    GraphSource { 0 Timing, 1 Cargo, 2 Ninja, 3 Flows, 4 Needs, 5 ReportedPath, 6 Files }
}

impl WireField for Job {
    fn write(&self, out: &mut Vec<u8>) {
        let Self { id, name, start, end, quality, process, cpu, rss, rss_peak, .. } = self;
        id.write(out);
        name.write(out);
        ((*start, *end, *quality), (*process, *cpu), (*rss, *rss_peak)).write(out);
        (self.cpu_wait, self.pool, self.has_estimated_needs).write(out);
    }

    fn read(bytes: &mut &[u8]) -> Read<Self> {
        let (id, name) = WireField::read(bytes)?;
        let ((start, end, quality), (process, cpu), (rss, rss_peak)) = WireField::read(bytes)?;
        let (cpu_wait, pool, has_estimated_needs) = read_later(bytes)?;
        Ok(Self {
            id,
            name,
            start,
            end,
            quality,
            process,
            cpu,
            rss,
            rss_peak,
            cpu_wait,
            pool,
            has_estimated_needs,
        })
    }
}

// What an importer says of its input.
structs! {
    ImportMethod { format, producer, phase_from, function_from }
    FileTotal { name, times }
    Includers { header, chains, other_count }
    IncludeChain { count, via }
    GroupTotal { grouping, name, total }
}

enums! {
    ImportFact { 0 Reading(reading), 1 File(file), 2 Includers(includers), 3 GroupTotal(group), 4 StackId(id), 5 GroupTotalsEnd }
}

// Native stacks.
numbers!(CallId, ContextId, FrameId);

structs! {
    SamplingState { is_on, period }
    SourceFile { module, path, built, checksum }
    CodeFrame { name, module, file, line, is_inlined }
    Call { caller, frame }
    SampleCount { context, stack, running, blocked }
    RssSite { context, stack, growth, held }
    BlockedIn { call, target }
}

enums! {
    SampleContext { 0 Spans(spans), 1 Unknown, 2 Thread(name) }
    ThreadActivity { 0 Running, 1 Stopped, 2 Blocked(call) }
}

impl WireField for ProfileChanges {
    fn write(&self, out: &mut Vec<u8>) {
        self.frames.write(out);
        self.calls.write(out);
        self.contexts.write(out);
        self.counts.write(out);
        self.source_files.write(out);
        self.rss_sites.write(out);
        self.rss.write(out);
        self.own_packages.write(out);
    }

    fn read(bytes: &mut &[u8]) -> Read<Self> {
        let ((frames, calls), (contexts, counts)) = WireField::read(bytes)?;
        let source_files = read_later(bytes)?;
        let (rss_sites, rss) = (read_later(bytes)?, read_later(bytes)?);
        let own_packages = read_later(bytes)?;
        Ok(Self { frames, calls, contexts, counts, source_files, rss_sites, rss, own_packages })
    }
}

/// The threads' contexts are a list of their own at the end, where earlier viewers ignore them.
impl WireField for Vec<ThreadStack> {
    fn write(&self, out: &mut Vec<u8>) {
        let row = |one: &ThreadStack| {
            ((one.pid, one.thread, one.name.clone()), (one.worker, one.activity.clone(), one.stack))
        };
        Vec::from_iter(self.iter().map(row)).write(out);
        Vec::from_iter(self.iter().map(|one| one.context)).write(out);
    }

    fn read(bytes: &mut &[u8]) -> Read<Self> {
        let rows = Vec::read(bytes)?;
        let mut contexts = read_later::<Vec<Option<ContextId>>>(bytes)?.into_iter();
        let thread = |((pid, thread, name), (worker, activity, stack))| {
            let context = contexts.next().flatten();
            ThreadStack { pid, thread, name, worker, activity, stack, context }
        };
        Ok(rows.into_iter().map(thread).collect())
    }
}

// Resources, gauges, processors and places in the source.
numbers!(GaugeId, ResourceId);

structs! {
    Location { subject, file, line }
    Processors { cores, quota, throttled }
    ResourceUse { resource, acquired, contended, wait, hold, hold_quality }
    Claim { resource, access, is_waiting, worker, function, path, since }
    Deadlocked { wants, holds }
    LockState { claims, hidden, deadlocks }
    Conflict { resource, holder, waiter }
    GaugeReading { from, until, value, min, max, mean }
}

/// The subjects were added later, so they follow the last period as a list of their own.
impl WireField for Vec<WaitPeriod> {
    fn write(&self, out: &mut Vec<u8>) {
        Vec::from_iter(self.iter().map(|it| (it.from, it.until, it.waited))).write(out);
        Vec::from_iter(self.iter().map(|it| (it.subject, it.has_other_subjects))).write(out);
    }

    fn read(bytes: &mut &[u8]) -> Read<Self> {
        let times: Vec<_> = WireField::read(bytes)?;
        let mut subjects = read_later::<Vec<_>>(bytes)?.into_iter();
        let period = |(from, until, waited)| {
            let (subject, has_other_subjects) = subjects.next().unwrap_or_default();
            WaitPeriod { from, until, waited, subject, has_other_subjects }
        };
        Ok(times.into_iter().map(period).collect())
    }
}

enums! {
    Located { 0 Phase(name), 1 Function(name) }
    Access { 0 Exclusive, 1 Shared, 2 Unknown, 3 Condition }
}
