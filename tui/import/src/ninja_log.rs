//! ninja's `.ninja_log`, which has a line for each output of each command that has succeeded.
//!
//! Every build appends to it with a clock that starts again at zero, and nothing marks where one
//! build ends. Only the latest is shown, so the work here is to find where that one begins.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use anyhow::{Result, bail, ensure};
use foldhash::{HashMap, HashSet};
use phasetop_ledger::import::ImportMethod;
use phasetop_text::units::counted;

use super::decoration;
use super::input::Input;
use super::jobs::{SlotPool, job_kind};
use super::load::Load;
use super::player;
use super::spans::{ImportedJob, ImportedRun, ImportedSpan, ImportedWorker, InputTime, Names};

pub const NAME: &str = "ninja's .ninja_log";
const HEADER: &str = "# ninja log v";
const MILLISECOND: InputTime = 1_000_000;
const SECOND: InputTime = 1000 * MILLISECOND;

/// One run of a command, named by its first output.
struct LoggedCommand {
    /// Since the start of its build, as `end` is.
    start: InputTime,
    end: InputTime,
    /// Its output's time of modification, in nanoseconds on the file system's clock. That is
    /// normally between its start and its end. `None` if the log has no usable one.
    modified: Option<InputTime>,
    output: String,
    command_hash: String,
}

impl LoggedCommand {
    /// Its build began no sooner than this, on the file system's clock.
    fn earliest_build_start(&self) -> Option<InputTime> {
        let modified = self.modified?;
        // A file's time is coarse: to a kernel's tick, or to a second if it has no fraction.
        let slack = if modified % SECOND == 0 { SECOND } else { 20 * MILLISECOND };
        Some(modified - self.end - slack)
    }
}

pub fn recognise(line: &str) -> bool {
    line.contains("ninja") && decoration::without_any(line).trim_start().starts_with(HEADER)
}

pub fn read(mut input: Input<'_>, load: &Load) -> Result<()> {
    let (mut jobs, mut seen, mut bad_lines) = (Vec::new(), HashMap::default(), Vec::new());
    let mut has_start_times = false;
    while let Some((number, line)) = input.read_line()? {
        let line = decoration::without_any(&line);
        if let Some(version) = line.trim().strip_prefix(HEADER) {
            ensure!(
                matches!(version, "5" | "6" | "7"),
                "line {number}: it is a log of version {version}, and only 5 to 7 are read"
            );
            has_start_times = version != "5";
        } else if let Some(job) = parse(line.trim()) {
            // Each output of a command has a line, with the same times and hash. The same output
            // with all of those is from another build, in which the command took just as long.
            let key = (job.start, job.end, job.command_hash.clone());
            if *seen.entry(key).or_insert_with(|| job.output.clone()) == job.output {
                jobs.push(job);
            }
        } else if !line.trim().is_empty() {
            bad_lines.push(number);
        }
    }
    let bad_lines = bad_lines.first().map(|first| {
        let lines = counted(bad_lines.len() as u64, "line", "lines");
        format!("{lines} skipped, from line {first} on: not start, end, mtime, output and hash")
    });
    if jobs.is_empty() {
        bail!("the log has no command: {}", bad_lines.as_deref().unwrap_or("nothing was built"));
    }
    let mut notes = Vec::from_iter(bad_lines);
    let latest = latest_build(jobs, has_start_times, &mut notes);
    let mut names = Names::default();
    let mut run = ImportedRun { workers: job_slots(latest, &mut names), ..ImportedRun::default() };
    for span in run.workers.iter().flat_map(|slot| &slot.spans) {
        let job = |name| ImportedJob { name, start: span.start, end: span.end, needs: None };
        run.jobs.list.extend(span.function.map(job));
    }
    if let Some(folder) = &load.folder
        && let Err(error) = super::ninja::add_graph(&mut run.jobs, &names, folder)
    {
        notes.push(format!(
            "ninja's graph could not be read, so the critical path is a guess: {error:#}"
        ));
    }
    run.notes.details = notes;
    run.reading = ImportMethod {
        format: NAME.into(),
        producer: "ninja".into(),
        phase_from: "the output's extension".into(),
        function_from: "each command's first output".into(),
    };
    player::play(run, &names, load);
    Ok(())
}

/// The fields are set apart by tabs, which an editor or a web page may have turned into spaces.
fn parse(line: &str) -> Option<LoggedCommand> {
    let (mut rest, command_hash) = line.rsplit_once(char::is_whitespace)?;
    let mut number = || {
        let field;
        (field, rest) = rest.trim_start().split_once(char::is_whitespace)?;
        field.parse::<InputTime>().ok()
    };
    let (start, end, mtime) = (number()?, number()?, number()?);
    let is_sound = (0..=end).contains(&start) && end <= InputTime::from(u32::MAX);
    (is_sound && command_hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| LoggedCommand {
        start: start * MILLISECOND,
        end: end * MILLISECOND,
        modified: modification_time(mtime),
        output: rest.trim().into(),
        command_hash: command_hash.into(),
    })
}

/// The unit is not in the log, but the size of a date in this century gives it away.
fn modification_time(mtime: InputTime) -> Option<InputTime> {
    match mtime.checked_ilog10()? {
        // Seconds, before ninja 1.9.
        9 => mtime.checked_mul(SECOND),
        // Tenths of a microsecond, on Windows.
        15 => Some(mtime * 100),
        18 => Some(mtime),
        _ => None,
    }
}

/// The commands of one build, from some line to its end.
#[derive(Default)]
struct LaterCommands<'a> {
    outputs: HashSet<&'a str>,
    first_start: Option<InputTime>,
    /// Their build began between these two moments, on the file system's clock.
    began: Option<(InputTime, InputTime)>,
}

impl<'a> LaterCommands<'a> {
    fn add(&mut self, job: &'a LoggedCommand) {
        self.outputs.insert(&job.output);
        self.first_start = Some(self.first_start.map_or(job.start, |first| first.min(job.start)));
        let began = job.modified.map(|time| (time - job.end, time - job.start));
        self.began =
            began.into_iter().chain(self.began).reduce(|a, b| (a.0.max(b.0), a.1.min(b.1)));
    }

    /// Whether their build began after `earlier` had ended, if the logged times are those of starts.
    /// `written` is the latest such time up to `earlier`.
    fn began_after(&self, earlier: &LoggedCommand, written: Option<InputTime>) -> Option<bool> {
        const SLACK: InputTime = 30 * MILLISECOND;
        let ((if_ends, if_starts), time) = (self.began?, earlier.modified?);
        let ended = (time + earlier.end - earlier.start).max(written?);
        // For a rule with `restat`, and after `ninja -t restat`, the time is the output's own.
        let fits_as_ends =
            [earlier.start, earlier.end].iter().any(|at| (time - at - if_ends).abs() < SLACK);
        Some(ended <= if_starts + SLACK / 3 && self.first_start? < earlier.end && !fits_as_ends)
    }
}

/// `has_start_times` says that the log is of version 6 or later, whose times of modification are
/// mostly those at which the commands started.
fn latest_build(
    mut jobs: Vec<LoggedCommand>,
    has_start_times: bool,
    notes: &mut Vec<String>,
) -> Vec<LoggedCommand> {
    let is_rewritten = is_rewritten(&jobs);
    if is_rewritten {
        // A command that has written no file runs in every build.
        jobs.sort_by_key(|job| (job.modified.is_none(), job.modified));
    }
    // For each command, when a file was last written before it. `None` where a build surely begins.
    let (mut written_before, mut written) = (Vec::new(), None::<InputTime>);
    for (index, job) in jobs.iter().enumerate() {
        // Within a build, lines are appended as commands end.
        let has_clock_restarted = !is_rewritten && index > 0 && job.end < jobs[index - 1].end;
        // A build cannot have begun after it wrote a file.
        let began_later = job.earliest_build_start().zip(written).is_some_and(|(a, b)| a > b);
        let goes_on = !has_clock_restarted && !began_later;
        written_before.push(goes_on.then_some(written));
        written = written.filter(|_| goes_on).max(job.modified);
    }
    // The other signs show only that a build begins somewhere between two lines. Going backwards
    // gives the lines in between to the later build.
    let (mut starts, mut later) = (Vec::new(), LaterCommands::default());
    for index in (1..jobs.len()).rev() {
        later.add(&jobs[index]);
        let earlier = &jobs[index - 1];
        if written_before[index].is_none_or(|written| {
            later.outputs.contains(&*earlier.output)
                || (has_start_times && later.began_after(earlier, written) == Some(true))
        }) {
            starts.push(index);
            later = LaterCommands::default();
        }
    }
    let (builds, first) = (starts.len() + 1, starts.first().copied().unwrap_or(0));
    if builds > 1 {
        let how = if is_rewritten { ", going by its outputs' times of modification" } else { "" };
        notes.push(format!(
            "the log holds {builds} builds{how}: only the latest is shown, with {} of its {}",
            jobs.len() - first,
            counted(jobs.len() as u64, "command", "commands"),
        ));
    }
    jobs.split_off(first)
}

/// Whether ninja has written the log anew since the latest build, as `-t restat` and `-t recompact`
/// do, and so CMake does. Each output then has one line, which may be anywhere.
fn is_rewritten(jobs: &[LoggedCommand]) -> bool {
    let mut outputs = HashSet::default();
    if jobs.len() < 2 || !jobs.iter().all(|job| outputs.insert(&job.output)) {
        return false;
    }
    // In no order, about every second line goes back. In order, only a few odd ones do.
    let goes_back =
        |pair: &&[LoggedCommand]| pair[1].end < pair[0].end && pair[1].modified < pair[0].modified;
    let is_shuffled = 6 * jobs.windows(2).filter(goes_back).count() >= jobs.len() - 1;
    // Newer releases keep the order, so a later build's lines stand among an earlier one's.
    let mut builds_seen = 0..0;
    let returns_to_earlier_build = jobs.iter().any(|job| {
        let (Some(modified), Some(began)) = (job.modified, job.earliest_build_start()) else {
            return false;
        };
        let first = if builds_seen.start == 0 { modified } else { builds_seen.start };
        builds_seen = first..builds_seen.end.max(began);
        builds_seen.contains(&modified)
    });
    is_shuffled || returns_to_earlier_build
}

fn job_slots(mut jobs: Vec<LoggedCommand>, names: &mut Names) -> Vec<ImportedWorker> {
    jobs.sort_by_key(|job| (job.start, job.end));
    let (mut pool, mut busy) = (SlotPool::default(), BinaryHeap::new());
    for LoggedCommand { start, end, output, .. } in jobs {
        while let Some(&Reverse((until, slot))) = busy.peek()
            && until <= start
        {
            busy.pop();
            pool.release(slot);
        }
        let slot = pool.take(|slot| ImportedWorker {
            name: format!("slot-{}", slot + 1),
            ..ImportedWorker::default()
        });
        busy.push(Reverse((end, slot)));
        let (phase, function) =
            (Some(names.intern(job_kind(&output))), Some(names.intern(&output)));
        pool.slots[slot].spans.push(ImportedSpan { start, end, phase, function });
    }
    pool.slots
}
