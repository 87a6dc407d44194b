//! Samples any number of threads into one buffer for each CPU.
//!
//! The kernel lets events share a buffer only if they are for one CPU, so following a thread takes
//! two events, and descriptors, for each CPU: one for its time, and one for its page faults. But the
//! threads and processes that it starts inherit those events, and take neither a descriptor nor locked memory.

use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use phasetop_ledger::sampling::ThreadId;

use super::crowd::Crowd;
use super::descriptors::{self, DescriptorLimit};
use super::event::{EventSettings, PerfEvent};
use super::reader::{RecordBatch, RingReader};
use crate::stacks::platform::interpreters::Interpreters;

/// So many descriptors are left for the rest of the viewer, beside those that it has open.
const SPARE_DESCRIPTORS: usize = 192;
/// Each event takes over a kilobyte of the kernel's memory.
const MOST_EVENTS: usize = 1 << 15;

/// Each list has an event for each CPU. The second is empty if the kernel cannot sample page faults.
struct ThreadEvents {
    time: Vec<PerfEvent>,
    /// They only need to stay open.
    _page_faults: Vec<PerfEvent>,
}

pub struct SampleStream {
    period: Duration,
    sees_kernel: bool,
    pub crowd: Crowd,
    /// For each thread that was followed by its id.
    followed: Vec<ThreadEvents>,
    /// How many threads can be followed by their ids, once that has been needed.
    capacity: Option<(usize, DescriptorLimit)>,
    reader: RingReader,
}

impl SampleStream {
    /// It samples after each `period` of a thread's CPU time.
    pub fn open(period: Duration, interpreters: Interpreters) -> io::Result<Self> {
        let reader = RingReader::start(interpreters)?;
        // Samples of a thread that is in the kernel take more privilege.
        let sees_kernel = EventSettings::sampling(period, true).open(None, None).is_ok();
        let crowd = Crowd::new(period, reader.owners.len());
        Ok(Self { period, sees_kernel, crowd, followed: Vec::new(), capacity: None, reader })
    }

    /// Whether the system allows perf events at least for our own threads.
    pub fn is_allowed() -> bool {
        EventSettings::sampling(Duration::from_secs(1), false).open(None, None).is_ok()
    }

    /// If not, a period that ends while its thread is in the kernel gives no sample.
    pub fn sees_kernel(&self) -> bool {
        self.sees_kernel
    }

    /// Follows the programs that one of our own threads starts, each from its `exec` on.
    pub fn follow_commands_of(&mut self, thread: ThreadId) -> io::Result<()> {
        let settings = self.settings(self.period).recording_changes().enabled_by_exec();
        let time = self.open_events(settings, thread)?;
        let page_faults = self.open_events(self.fault_settings().enabled_by_exec(), thread);
        self.followed.push(ThreadEvents { time, _page_faults: page_faults.unwrap_or_default() });
        if self.crowd.is_possible() {
            let settings = self.settings(self.crowd.short_period);
            self.crowd.events = self.open_events(settings, thread).unwrap_or_default();
        }
        Ok(())
    }

    /// Follows a thread, and all that it starts from now on.
    pub fn follow(&mut self, thread: ThreadId) -> io::Result<()> {
        let is_short = self.crowd.is_present() && self.crowd.events.is_empty();
        let period = if is_short { self.crowd.short_period } else { self.period };
        let time = self.open_events(self.settings(period).recording_changes(), thread)?;
        let page_faults = self.open_events(self.fault_settings(), thread).unwrap_or_default();
        time.iter().chain(&page_faults).try_for_each(PerfEvent::enable)?;
        self.followed.push(ThreadEvents { time, _page_faults: page_faults });
        Ok(())
    }

    fn settings(&self, period: Duration) -> EventSettings {
        EventSettings::sampling(period, self.sees_kernel).inherited()
    }

    fn fault_settings(&self) -> EventSettings {
        EventSettings::page_faults(self.sees_kernel).inherited()
    }

    fn open_events(&self, settings: EventSettings, thread: ThreadId) -> io::Result<Vec<PerfEvent>> {
        let open = |(cpu, owner): &(_, PerfEvent)| {
            let event = settings.open(Some(thread), Some(*cpu))?;
            event.write_to(owner).map(|()| event)
        };
        self.reader.owners.iter().map(open).collect()
    }

    /// Whether another thread can be followed. Idle threads may use only half of the descriptors.
    pub fn has_room(&mut self, is_for_idle_thread: bool) -> bool {
        let (capacity, _) = self.capacity.get_or_insert_with(|| {
            let limit = DescriptorLimit::raise();
            let events = limit.unused().saturating_sub(SPARE_DESCRIPTORS).min(MOST_EVENTS);
            (self.followed.len() + events / (2 * self.reader.owners.len()), limit)
        });
        self.followed.len() < if is_for_idle_thread { *capacity / 2 } else { *capacity }
    }

    /// If descriptors are getting short, closes the events whose thread has ended, and which no live
    /// thread has inherited.
    pub fn close_unused_events(&mut self) {
        if self.capacity.is_none() || self.has_room(true) {
            return;
        }
        let mut is_unused =
            descriptors::have_hung_up(self.followed.iter().map(|all| all.time[0].file().as_fd()));
        is_unused.reverse();
        self.followed.retain(|_| is_unused.pop() != Some(true));
    }

    /// The CPU time of the threads that it follows, and of those that have ended since.
    pub fn cpu_time(&self) -> Duration {
        self.followed.iter().flat_map(|all| &all.time).map(PerfEvent::cpu_time).sum()
    }

    pub fn next_batch(&mut self) -> RecordBatch {
        let mut batch = self.reader.next_batch();
        batch.records.retain(|record| !self.crowd.is_redundant(record));
        batch
    }
}
