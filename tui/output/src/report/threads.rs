//! The section on where each thread is.

use phasetop_ledger::sampling::{FrameId, SampleContext, ThreadActivity, ThreadStack};
use phasetop_model::model::{Model, Status, Worker};
use phasetop_model::profile::{Libraries, Profile, activity_text, context_text, location};
use phasetop_text::text;
use phasetop_text::units::{count, counted};

use crate::document::{Block, Cell, ColumnSpec, Section};

/// The distinct stacks that are printed, and the threads and frames of each.
const MOST_STACKS: usize = 32;
const THREADS_OF_STACK: usize = 16;
const MOST_FRAMES: usize = 48;

/// Where each thread is, or was last seen in a run that was cut off. Threads that are in the same
/// place share one stack.
pub fn thread_stacks(model: &Model) -> Section {
    let title = match model.status() {
        Status::Finished => return Section::default(),
        Status::Running => "Where each thread is",
        Status::CutOff => "Where each thread was last seen",
    };
    let mut text = String::new();
    let mut groups: indexmap::IndexMap<_, Vec<String>> = indexmap::IndexMap::new();
    for row in thread_rows(model) {
        groups.entry(row.0.stack).or_default().push(heading(model.profile(), &row));
    }
    for (&stack, headings) in groups.iter().take(MOST_STACKS) {
        text.extend(headings.iter().take(THREADS_OF_STACK).map(|heading| format!("  {heading}\n")));
        text += &and_more(headings.len(), THREADS_OF_STACK, "  ", " with this stack");
        let frames = model.profile().shown_frames(stack, Libraries::Folded);
        for frame in frames.iter().take(MOST_FRAMES) {
            let [name, place] = frame_fields(model.profile()).map(|field| field.cell(frame).text());
            text += format!("      {name}  {place}").trim_end();
            text.push('\n');
        }
        text += &and_more(frames.len(), MOST_FRAMES, "      ", "");
    }
    let left_out: usize = groups.values().skip(MOST_STACKS).map(Vec::len).sum();
    if left_out > 0 {
        text += &format!(
            "  … and {}, which --json lists\n",
            counted(left_out as u64, "thread", "threads")
        );
    }
    Section::new("threads", title, (!text.is_empty()).then_some(Block::Verbatim(text)))
}

/// A thread, with the worker that it is, if it is one.
pub type ThreadRow<'a> = (&'a ThreadStack, Option<Worker<'a>>);

/// The running threads come first.
pub fn thread_rows(model: &Model) -> Vec<ThreadRow<'_>> {
    let mut rows: Vec<ThreadRow<'_>> = model.thread_stacks().collect();
    rows.sort_by_key(|row| row.0.activity != ThreadActivity::Running);
    rows
}

/// A thread's name, which is its worker's if it has one.
pub fn thread_name(&(thread, worker): &ThreadRow<'_>) -> String {
    text::name(&worker.map_or_else(|| thread.name.clone(), |worker| worker.label())).into()
}

/// The function and the phases that were open at the moment of a thread's stack, as clean text.
/// `None` if nothing was, or if that is not known.
fn thread_spans(profile: &Profile, thread: &ThreadStack) -> Option<String> {
    let context = profile.context(thread.context?);
    let SampleContext::Spans(spans) = context else { return None };
    let function = spans.function.as_deref().map(|name| text::name(name).into_owned());
    let path = (!spans.phases.is_empty()).then(|| context_text(context));
    (!spans.is_empty()).then(|| Vec::from_iter(function.into_iter().chain(path)).join(" · "))
}

/// `activity` gives a thread's state, of which the live screen may know more than the model.
pub fn thread_fields<'a>(
    profile: &'a Profile,
    activity: impl Fn(&'a ThreadStack) -> &'a ThreadActivity + 'a,
) -> [ColumnSpec<'a, ThreadRow<'a>>; 5] {
    [
        ColumnSpec::new("thread", |row| Cell::Text(thread_name(row))),
        ColumnSpec::new("id", |row: &ThreadRow<'_>| Cell::Words(row.0.thread.0.to_string())),
        ColumnSpec::new("state", move |row: &ThreadRow<'a>| {
            Cell::Text(activity_text(activity(row.0)))
        }),
        ColumnSpec::new("code", |row: &ThreadRow<'_>| {
            profile.innermost_own_frame(row.0.stack).map(|frame| Cell::name(&frame.name)).into()
        }),
        ColumnSpec::new("open then", |row: &ThreadRow<'_>| {
            thread_spans(profile, row.0).map(Cell::Text).into()
        }),
    ]
}

pub fn frame_fields(profile: &Profile) -> [ColumnSpec<'_, FrameId>; 2] {
    [
        ColumnSpec::new("innermost first", |&id| {
            let frame = profile.frame(id);
            let inlined = if frame.is_inlined { " (inlined)" } else { "" };
            Cell::Text(format!("{}{inlined}", text::name(&frame.name)))
        }),
        ColumnSpec::new("where", |&id| Cell::Text(location(profile.frame(id)))),
    ]
}

fn heading<'a>(profile: &'a Profile, row: &ThreadRow<'a>) -> String {
    let fields = thread_fields(profile, |thread| &thread.activity);
    let [name, id, state, _, spans] = fields.map(|field| field.cell(row).text());
    let within = if spans.is_empty() { "" } else { " in " };
    format!("{name} (thread {id}){within}{spans}: {state}")
}

fn and_more(all: usize, listed: usize, indent: &str, what: &str) -> String {
    match all.saturating_sub(listed) {
        0 => String::new(),
        more => format!("{indent}… and {} more{what}\n", count(more as u64)),
    }
}
