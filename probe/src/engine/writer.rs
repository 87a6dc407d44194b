//! The hot path: writes one event to the calling thread's ring.
//!
//! A signal handler may open a span at any moment, even in the middle of another event, or of the
//! host's `malloc`. So the thread's limit says when an event is being written, and the slow path
//! takes no lock and allocates nothing in a handler. An event that cannot be written is counted as
//! lost, which marks the run's totals as short.
#![allow(unsafe_code)]

use phasetop_ledger::limits::NAME_BYTES;
use phasetop_ledger::tally::Tag;

use super::clock::Ticks;
use super::cpu_watch::CpuEvent;
use super::event::{self, kind};
use super::local::{self, Local, gate};
use super::ring::{EventSlot, Ring, Slots};
use super::{clock, state, sys};

/// The last words of a ring are kept for signal handlers to end the spans that they have begun.
const RESERVED_WORDS: u64 = 64;
/// The length of a [`kind::CLOCK`] event and a [`kind::CPU`] event.
const CLOCK_WORDS: u64 = 7;

/// What an event does to the thread's stacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StackEffect {
    Push,
    Pop,
    /// It happens at the moment of the event before, so the clock is not read.
    Untimed,
    /// A pop and a push at one moment.
    Swap,
}

/// Writes a push that is followed by a name, and gives its moment if it could. The name must have at
/// most [`NAME_BYTES`].
#[inline(always)]
pub fn write_named(local: &Local, kind: u32, tag: Tag, name: &str) -> Option<Ticks> {
    let name_words = name.len().div_ceil(8) as u64;
    if name.len() > NAME_BYTES {
        return None;
    }
    write_timed(local, StackEffect::Push, 1 + name_words, move |event, offset| {
        let word = event::detailed_word(kind, tag, name.len() as u32, offset);
        // SAFETY: an event is given only to the ring's writer, with the room that it asked for.
        unsafe { event.put_with_name(word, name) };
    })
}

/// Writes an event of at most `words` words, and says whether it could. `fill` gets the event's
/// offset.
#[inline(always)]
pub fn write(
    local: &Local,
    effect: StackEffect,
    words: u64,
    fill: impl Fn(&mut EventSlot<'_>, u64),
) -> bool {
    write_timed(local, effect, words, fill).is_some()
}

/// As [`write`], and gives the event's moment.
#[inline(always)]
pub fn write_timed(
    local: &Local,
    effect: StackEffect,
    words: u64,
    fill: impl Fn(&mut EventSlot<'_>, u64),
) -> Option<Ticks> {
    #[cfg(feature = "alloc")]
    if local.heap.is_unreported() {
        report_allocations(local);
    }
    write_event(local, effect, words, fill)
}

/// What was allocated since the last event belongs to the spans that were open then.
#[cfg(feature = "alloc")]
#[inline(never)]
fn report_allocations(local: &Local) {
    if let Some([bytes, count]) = (!local.is_inside()).then(|| local.heap.report()).flatten() {
        write_event(local, StackEffect::Untimed, 3, move |event, offset| {
            event.put(event::word(kind::ALLOCATED, Tag(0), offset));
            event.put(bytes);
            event.put(count);
        });
    }
}

#[inline(always)]
fn write_event(
    local: &Local,
    effect: StackEffect,
    words: u64,
    fill: impl Fn(&mut EventSlot<'_>, u64),
) -> Option<Ticks> {
    let limit = local.swap_limit(gate::WRITING);
    if local.head.get() + words <= limit {
        // The reader lets no time go back, so an offset of 0 means the moment of the event before.
        let is_timed = effect != StackEffect::Untimed;
        let now = if is_timed { local.clock.get().ticks() } else { local.base.get() };
        let offset = now.0.wrapping_sub(local.base.get().0);
        if offset <= local.cpu.period() {
            // SAFETY: the limit was a position, which it is only while the thread has a target.
            let target = unsafe { local.target().unwrap_unchecked() };
            append(local, target, |event| fill(event, offset));
            local.set_limit(limit);
            return Some(now);
        }
    }
    write_slowly(limit, effect, words, fill)
}

#[inline(always)]
fn append(local: &Local, (ring, slots): (&Ring, Slots<'_>), fill: impl FnOnce(&mut EventSlot<'_>)) {
    let start = local.head.get();
    let mut event = slots.event_at(start);
    fill(&mut event);
    let end = start + event.word_count();
    local.head.set(end);
    ring.publish_until(end);
}

/// `limit` is what the thread's limit was before this event. This is compiled for each kind of
/// event, so it only wraps `fill`, which the fast path can then keep in registers.
#[cold]
#[inline(never)]
fn write_slowly(
    limit: u64,
    effect: StackEffect,
    words: u64,
    fill: impl Fn(&mut EventSlot<'_>, u64),
) -> Option<Ticks> {
    local::with(|local| write_any_slowly(local, limit, effect, words, &fill))
}

#[inline(never)]
fn write_any_slowly(
    local: &Local,
    limit: u64,
    effect: StackEffect,
    words: u64,
    fill: &dyn Fn(&mut EventSlot<'_>, u64),
) -> Option<Ticks> {
    if matches!(limit, gate::WRITING | gate::INSIDE) {
        local.set_limit(limit);
        note_reentry(local, limit);
        return None;
    }
    let (ring, slots) = begin_slowly(local, effect, words)?;
    let now = local.base.get();
    append(local, (ring, slots), |event| fill(event, 0));
    let room = ring.room_until(slots) - RESERVED_WORDS;
    local.set_limit(if count_late_span(local, effect) { gate::CLOSED } else { room });
    Some(now)
}

/// Makes room for an event, and writes the readings of the clocks before it.
fn begin_slowly(local: &Local, effect: StackEffect, words: u64) -> Option<(&Ring, Slots<'_>)> {
    // What is done here is no part of a span that this event ends, or of one that it begins.
    let end = matches!(effect, StackEffect::Pop | StackEffect::Swap).then(clock::ticks);
    local.swap_limit(gate::INSIDE);
    let is_running = state::is_running();
    let at_end = end.filter(|_| is_running).map(|end| read_clocks(local, Some(end)));
    let has_room = is_running && find_room(local, effect, CLOCK_WORDS + words);
    let Some(target) = local.target().filter(|_| has_room) else {
        local.set_limit(gate::CLOSED);
        return None;
    };
    let (now, reading) = at_end.unwrap_or_else(|| read_clocks(local, None));
    local.clock.set(clock::ClockSource::picked());
    local.base.set(now);
    local.timed_holds.set(0);
    append(local, target, |event| {
        event.put(event::word(kind::CLOCK, Tag(0), 0));
        event.put(now.0);
    });
    if let Some(reading) = reading {
        append(local, target, |event| {
            event.put(event::word(kind::CPU, Tag(0), 0));
            for word in reading {
                event.put(word);
            }
        });
    }
    Some(target)
}

/// Reads the CPU clock, and gives the event's moment with it. That is `end` for an event that ends a
/// span, and else the moment after the reading.
///
/// A thread that has used up its time slice is preempted in this very system call. The event is then
/// placed after that wait, so the wait goes to the span that used the slice, and not to the next.
fn read_clocks(local: &Local, end: Option<Ticks>) -> (Ticks, Option<CpuEvent>) {
    let (before, reading) = (end.unwrap_or_else(clock::ticks), local.cpu.read());
    match clock::ticks() {
        now if now.0.wrapping_sub(before.0) <= local.cpu.usual_period() => {
            (end.unwrap_or(now), reading)
        }
        _ => {
            let again = local.cpu.read();
            (clock::ticks(), again)
        }
    }
}

/// Sees to it that the next few events, of so many words in all, find room without a drain.
#[inline(always)]
pub fn reserve(local: &Local, words: u64) {
    if !local.has_room_for(words) {
        write_event(local, StackEffect::Untimed, words, |_, _| {});
    }
}

/// An event came while the thread was in the probe's code. One from the host's allocator is about
/// the probe's own allocation, and is rightly ignored. One from a signal handler is lost.
fn note_reentry(local: &Local, limit: u64) {
    if limit == gate::WRITING || (!local.is_probe_thread.get() && sys::may_be_in_signal_handler()) {
        state::note_lost_event();
    }
}

/// Says whether the ring has room for `words`, after making some if that is safe.
fn find_room(local: &Local, effect: StackEffect, words: u64) -> bool {
    let room = local.target().map(|(ring, slots)| ring.room_until(slots) - local.head.get());
    match room {
        Some(room) if room >= words + RESERVED_WORDS => return true,
        Some(_) => state::wake_collector(),
        // The span that this would end was left open when the thread's lane was closed.
        None if effect == StackEffect::Pop && local.late_spans.get().is_some() => return false,
        None => {}
    }
    if !sys::is_in_signal_handler() {
        return local.make_room();
    }
    let fits = effect == StackEffect::Pop && room.is_some_and(|room| room >= words);
    if !fits {
        state::note_lost_event();
    }
    fits
}

/// Says whether the thread is in its last destructors. Nothing may come after them to close its
/// lane, so that is done as soon as the spans that they have opened have ended.
fn count_late_span(local: &Local, effect: StackEffect) -> bool {
    let Some(open) = local.late_spans.get() else { return false };
    let open = open + u32::from(effect == StackEffect::Push);
    let open = open.saturating_sub(u32::from(effect == StackEffect::Pop));
    local.late_spans.set(Some(open));
    if open == 0 {
        local.close_lane();
    }
    true
}
