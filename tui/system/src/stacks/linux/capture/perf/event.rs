//! Opens and controls perf events.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd};
use std::time::Duration;

use perf_event_open_sys::bindings::{self as perf, perf_event_attr};
use perf_event_open_sys::ioctls;
use phasetop_ledger::sampling::ThreadId;

use crate::os::check;

/// How much of a stack is copied. A record's size must fit in 16 bits.
const STACK_BYTES: u32 = 63 << 10;
/// The same for a page fault, of which only the innermost calls matter. `record.rs` tells the two
/// kinds of sample apart by this size.
pub const FAULT_STACK_BYTES: u32 = 4 << 10;
/// So many huge pages are under 50 MiB. It is a prime, so that it keeps in step with no loop.
pub const FAULTS_PER_SAMPLE: u64 = 23;
/// Python's frames are read when the reader wakes. So many samples stand for about 3 MiB, which may
/// thus count for the line that runs next.
const FAULT_SAMPLES_PER_WAKEUP: u32 = 32;
/// The frame, stack and instruction pointers, as asm/perf_regs.h numbers them.
const REGISTERS: u64 = 1 << 6 | 1 << 7 | 1 << 8;

/// A CPU, as the kernel numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cpu(pub u32);

/// What an event is to do. It is disabled when it is opened.
#[derive(Clone, Copy)]
pub struct EventSettings(perf_event_attr);

impl EventSettings {
    fn software(kind: perf::perf_sw_ids) -> Self {
        let mut attributes = perf_event_attr {
            size: size_of::<perf_event_attr>() as u32,
            type_: perf::PERF_TYPE_SOFTWARE,
            config: kind.into(),
            clockid: libc::CLOCK_MONOTONIC,
            ..perf_event_attr::default()
        };
        attributes.set_use_clockid(1);
        attributes.set_disabled(1);
        attributes.set_exclude_hv(1);
        attributes.set_exclude_kernel(1);
        Self(attributes)
    }

    /// An event that only owns a buffer. Its reader is woken whenever so many bytes have come.
    pub fn buffer_owner(wakeup_bytes: usize) -> Self {
        let mut settings = Self::software(perf::PERF_COUNT_SW_DUMMY);
        settings.0.set_watermark(1);
        settings.0.__bindgen_anon_2.wakeup_watermark = wakeup_bytes as u32;
        settings
    }

    /// A sample after each `period` of a thread's CPU time. `record.rs` reads this layout.
    pub fn sampling(period: Duration, in_kernel: bool) -> Self {
        let Self(mut attributes) = Self::software(perf::PERF_COUNT_SW_TASK_CLOCK);
        attributes.__bindgen_anon_1.sample_period = period.as_nanos() as u64;
        attributes.__bindgen_anon_2.wakeup_events = 1;
        attributes.sample_type = (perf::PERF_SAMPLE_TID
            | perf::PERF_SAMPLE_TIME
            | perf::PERF_SAMPLE_ID
            | perf::PERF_SAMPLE_CPU
            | perf::PERF_SAMPLE_PERIOD
            | perf::PERF_SAMPLE_REGS_USER
            | perf::PERF_SAMPLE_STACK_USER)
            .into();
        attributes.sample_regs_user = REGISTERS;
        attributes.sample_stack_user = STACK_BYTES;
        attributes.set_sample_id_all(1);
        attributes.set_exclude_kernel((!in_kernel).into());
        Self(attributes)
    }

    /// A sample of some of a thread's page faults. Minor faults are reported once they have been
    /// handled, so the size of the page is known, from Linux 5.11 on. `record.rs` reads this layout.
    pub fn page_faults(in_kernel: bool) -> Self {
        let Self(mut attributes) = Self::sampling(Duration::ZERO, in_kernel);
        attributes.config = perf::PERF_COUNT_SW_PAGE_FAULTS_MIN.into();
        attributes.__bindgen_anon_1.sample_period = FAULTS_PER_SAMPLE;
        // Waking the reader for each would cost the thread several times as much as the sample.
        attributes.__bindgen_anon_2.wakeup_events = FAULT_SAMPLES_PER_WAKEUP;
        // If it is asked for the period, the kernel samples every fault.
        attributes.sample_type &= !u64::from(perf::PERF_SAMPLE_PERIOD);
        attributes.sample_type |=
            u64::from(perf::PERF_SAMPLE_ADDR | perf::PERF_SAMPLE_DATA_PAGE_SIZE);
        attributes.sample_stack_user = FAULT_STACK_BYTES;
        Self(attributes)
    }

    /// A record whenever a thread leaves its CPU or gets it back.
    pub fn switches() -> Self {
        let Self(mut attributes) = Self::sampling(Duration::ZERO, false);
        attributes.config = perf::PERF_COUNT_SW_DUMMY.into();
        attributes.set_context_switch(1);
        Self(attributes)
    }

    /// New threads and processes get a copy of the event.
    pub fn inherited(mut self) -> Self {
        self.0.set_inherit(1);
        self
    }

    /// The starts, ends and names of threads are recorded, and so is the code that they map.
    pub fn recording_changes(mut self) -> Self {
        self.0.set_task(1);
        self.0.set_comm(1);
        self.0.set_comm_exec(1);
        self.0.set_mmap(1);
        self.0.set_mmap2(1);
        self
    }

    pub fn enabled_by_exec(mut self) -> Self {
        self.0.set_enable_on_exec(1);
        self
    }

    /// Without a thread it is for the calling one, and without a CPU it is for any.
    pub fn open(mut self, thread: Option<ThreadId>, cpu: Option<Cpu>) -> io::Result<PerfEvent> {
        let thread = thread.map_or(0, |thread| thread.0 as libc::pid_t);
        let cpu = cpu.map_or(-1, |cpu| cpu.0 as libc::c_int);
        let (no_group, flags) = (-1, perf::PERF_FLAG_FD_CLOEXEC.into());
        // SAFETY: the attributes are valid for the call, and a descriptor that it gives is ours alone.
        unsafe {
            let opened =
                perf_event_open_sys::perf_event_open(&mut self.0, thread, cpu, no_group, flags);
            Ok(PerfEvent(File::from_raw_fd(check(opened)?)))
        }
    }
}

/// Closing it also removes the copies that threads have inherited.
pub struct PerfEvent(File);

impl PerfEvent {
    pub fn file(&self) -> &File {
        &self.0
    }

    pub fn enable(&self) -> io::Result<()> {
        // SAFETY: the descriptor is an open perf event, and the call takes no pointer.
        check(unsafe { ioctls::ENABLE(self.0.as_raw_fd(), 0) }).map(drop)
    }

    pub fn disable(&self) -> io::Result<()> {
        // SAFETY: as above.
        check(unsafe { ioctls::DISABLE(self.0.as_raw_fd(), 0) }).map(drop)
    }

    /// Enables it until it has taken one sample.
    pub fn enable_once(&self) -> io::Result<()> {
        // SAFETY: as above.
        check(unsafe { ioctls::REFRESH(self.0.as_raw_fd(), 1) }).map(drop)
    }

    /// The CPU time of its thread and of all that have inherited it, whether or not they have ended.
    pub fn cpu_time(&self) -> Duration {
        let mut count = [0; 8];
        let is_read = (&self.0).read_exact(&mut count).is_ok();
        Duration::from_nanos(if is_read { u64::from_ne_bytes(count) } else { 0 })
    }

    /// Has it write to the buffer of another event, which must be for the same CPU.
    pub fn write_to(&self, owner: &Self) -> io::Result<()> {
        // SAFETY: as above, for both descriptors.
        check(unsafe { ioctls::SET_OUTPUT(self.0.as_raw_fd(), owner.0.as_raw_fd()) }).map(drop)
    }
}
