//! Samples of one thread that the kernel takes itself, in a timer interrupt. Nothing is stopped.
//!
//! The layouts of the buffer and its records are those of perf_event_open(2).
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use memmap2::{MmapOptions, MmapRaw};
use perf_event_open_sys::bindings::{self as perf, perf_event_attr, perf_event_mmap_page};

use super::kernel_gaps::KernelGaps;
use super::snapshot::{Registers, Snapshot};
use crate::sample::{Moment, ThreadId};

/// A record's size must fit in 16 bits, and four records must fit in 256 KiB.
const STACK_BYTES: u32 = 63 << 10;
/// The frame, stack and instruction pointers, as asm/perf_regs.h numbers them.
const REGISTERS: u64 = 1 << 6 | 1 << 7 | 1 << 8;
/// How much CPU time a thread uses before a single sample is taken of it.
const SINGLE_SAMPLE_DELAY: Duration = Duration::from_micros(50);
const SINGLE_SAMPLE_BUFFER_BYTES: usize = 64 << 10;
/// The first few periodic events get a buffer for sixteen samples, and later ones for four, since
/// most users may lock only 8 MiB.
const LARGE_BUFFER_BYTES: usize = 1 << 20;
const SMALL_BUFFER_BYTES: usize = 256 << 10;
const BYTES_FOR_LARGE_BUFFERS: usize = 4 << 20;
const HEADER_BYTES: usize = 8;

/// What the buffers of all open events take.
static LOCKED_BYTES: AtomicUsize = AtomicUsize::new(0);

pub enum Record {
    Sample(Snapshot),
    /// So many periods ended while the thread was in the kernel, where we may not sample.
    InKernel(Option<Moment>, u32),
    /// So many samples found the buffer full, or had no registers.
    Lost(u32),
}

pub struct PerfEvent {
    /// A page of positions, and then the ring buffer.
    memory: MmapRaw,
    file: File,
    /// For a periodic event that is not allowed to sample the kernel.
    kernel_gaps: Option<KernelGaps>,
}

impl PerfEvent {
    /// Samples the thread after each `period` of its CPU time.
    pub fn periodic(thread: ThreadId, period: Duration) -> io::Result<Self> {
        let is_among_first = LOCKED_BYTES.load(Ordering::Relaxed) < BYTES_FOR_LARGE_BUFFERS;
        let buffer_bytes = if is_among_first { LARGE_BUFFER_BYTES } else { SMALL_BUFFER_BYTES };
        let (mut event, sees_kernel) = Self::open(thread, period, buffer_bytes)?;
        event.kernel_gaps = (!sees_kernel).then(|| KernelGaps::new(period));
        // SAFETY: the descriptor is an open perf event, and the call takes no pointer.
        check(unsafe { perf_event_open_sys::ioctls::ENABLE(event.file.as_raw_fd(), 0) })?;
        Ok(event)
    }

    /// Samples the thread once, as soon as it runs.
    pub fn single(thread: ThreadId) -> io::Result<Self> {
        let (event, _) = Self::open(thread, SINGLE_SAMPLE_DELAY, SINGLE_SAMPLE_BUFFER_BYTES)?;
        // SAFETY: as above. It enables the event until it has fired once.
        check(unsafe { perf_event_open_sys::ioctls::REFRESH(event.file.as_raw_fd(), 1) })?;
        Ok(event)
    }

    /// Also says whether the event fires in the kernel, which takes more privilege.
    fn open(thread: ThreadId, period: Duration, buffer_bytes: usize) -> io::Result<(Self, bool)> {
        let (file, sees_kernel) = match open_disabled(thread, period, true) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                (open_disabled(thread, period, false)?, false)
            }
            outcome => (outcome?, true),
        };
        let memory = MmapOptions::new().len(page_bytes() + buffer_bytes).map_raw(&file);
        // The kernel says EPERM when the user's allowance of locked memory is used up.
        let memory = memory.map_err(|error| io::Error::new(io::ErrorKind::OutOfMemory, error))?;
        LOCKED_BYTES.fetch_add(memory.len(), Ordering::Relaxed);
        Ok((Self { memory, file, kernel_gaps: None }, sees_kernel))
    }

    /// Takes the records that the kernel has written.
    pub fn drain(&mut self) -> Vec<Record> {
        // Acquire: the records before this position are whole.
        let end = self.positions().0.load(Ordering::Acquire);
        let mut position = self.positions().1.load(Ordering::Relaxed);
        let mut records = Vec::new();
        while position < end {
            let header = self.bytes(position, HEADER_BYTES);
            let kind = u32::from_ne_bytes([header[0], header[1], header[2], header[3]]);
            let flags = u32::from(u16::from_ne_bytes([header[4], header[5]]));
            let size = usize::from(u16::from_ne_bytes([header[6], header[7]])).max(HEADER_BYTES);
            let body = position + HEADER_BYTES as u64;
            match kind {
                perf::PERF_RECORD_SAMPLE => self.read_sample(body, flags, &mut records),
                perf::PERF_RECORD_LOST => {
                    let count = self.word(body, 1).try_into().unwrap_or(u32::MAX);
                    if let Some(gaps) = &mut self.kernel_gaps {
                        gaps.note_lost(count);
                    }
                    records.push(Record::Lost(count));
                }
                _ => {}
            }
            position += size as u64;
        }
        // Release: we are done with the bytes that the kernel may now write over.
        self.positions().1.store(end, Ordering::Release);
        records
    }

    /// The words are the time, the CPU time, the registers' ABI, the three registers and the size
    /// of the room for the stack. After that room comes how much of it was filled.
    fn read_sample(&mut self, body: u64, flags: u32, records: &mut Vec<Record>) {
        let [time, cpu_time, abi] = [0, 1, 2].map(|index| self.word(body, index));
        let moment = Moment(Duration::from_nanos(time));
        if let Some(gaps) = &mut self.kernel_gaps {
            let missed = gaps.before_sample(moment, Duration::from_nanos(cpu_time));
            records
                .extend(missed.into_iter().map(|(moment, count)| Record::InKernel(moment, count)));
        }
        if abi == u64::from(perf::PERF_SAMPLE_REGS_ABI_NONE) {
            return records.push(Record::Lost(1));
        }
        let [frame_pointer, stack_pointer, instruction_pointer, room] =
            [3, 4, 5, 6].map(|index| self.word(body, index));
        let stack = body + 7 * 8;
        let filled = if room == 0 { 0 } else { self.word(stack + room, 0).min(room) };
        records.push(Record::Sample(Snapshot {
            moment,
            registers: Registers {
                instruction_pointer,
                stack_pointer,
                frame_pointer: Some(frame_pointer),
            },
            stack: self.bytes(stack, filled as usize),
            is_partial: filled == room,
            is_in_kernel: flags & perf::PERF_RECORD_MISC_CPUMODE_MASK
                == perf::PERF_RECORD_MISC_KERNEL,
        }));
    }

    /// How far the kernel has written, and how far we have read.
    fn positions(&self) -> (&AtomicU64, &AtomicU64) {
        let page = self.memory.as_mut_ptr().cast::<perf_event_mmap_page>();
        // SAFETY: the mapping starts with this struct and lives as long as `self`. Both fields are
        // aligned, and the kernel too reads and writes each as a whole.
        unsafe {
            (
                AtomicU64::from_ptr(&raw mut (*page).data_head),
                AtomicU64::from_ptr(&raw mut (*page).data_tail),
            )
        }
    }

    fn word(&self, position: u64, index: u64) -> u64 {
        let bytes = self.bytes(position + 8 * index, 8);
        bytes.first_chunk().map_or(0, |&bytes| u64::from_ne_bytes(bytes))
    }

    /// Copies a part of a record, which may wrap round the buffer's end.
    fn bytes(&self, position: u64, len: usize) -> Vec<u8> {
        let size = self.memory.len() - page_bytes();
        let (start, len) = (position as usize % size, len.min(size));
        let before_end = len.min(size - start);
        // SAFETY: both parts lie in the buffer, and the kernel leaves a record alone until the
        // position that we have read to has passed it.
        unsafe {
            let buffer = self.memory.as_ptr().add(page_bytes());
            let first = std::slice::from_raw_parts(buffer.add(start), before_end);
            [first, std::slice::from_raw_parts(buffer, len - before_end)].concat()
        }
    }
}

impl Drop for PerfEvent {
    fn drop(&mut self) {
        LOCKED_BYTES.fetch_sub(self.memory.len(), Ordering::Relaxed);
    }
}

fn open_disabled(thread: ThreadId, period: Duration, in_kernel: bool) -> io::Result<File> {
    let mut attributes = perf_event_attr {
        size: size_of::<perf_event_attr>() as u32,
        type_: perf::PERF_TYPE_SOFTWARE,
        config: perf::PERF_COUNT_SW_TASK_CLOCK.into(),
        ..perf_event_attr::default()
    };
    attributes.__bindgen_anon_1.sample_period = period.as_nanos() as u64;
    attributes.sample_type = (perf::PERF_SAMPLE_TIME
        | perf::PERF_SAMPLE_READ
        | perf::PERF_SAMPLE_REGS_USER
        | perf::PERF_SAMPLE_STACK_USER)
        .into();
    attributes.sample_regs_user = REGISTERS;
    attributes.sample_stack_user = STACK_BYTES;
    attributes.clockid = libc::CLOCK_MONOTONIC;
    attributes.set_use_clockid(1);
    attributes.set_disabled(1);
    attributes.set_exclude_hv(1);
    attributes.set_exclude_kernel((!in_kernel).into());
    let (any_cpu, no_group, flags) = (-1, -1, perf::PERF_FLAG_FD_CLOEXEC.into());
    // SAFETY: `attributes` is valid for the call, and a descriptor that it gives is ours alone.
    unsafe {
        let thread = thread.0 as libc::pid_t;
        let descriptor =
            perf_event_open_sys::perf_event_open(&mut attributes, thread, any_cpu, no_group, flags);
        Ok(File::from_raw_fd(check(descriptor)?))
    }
}

fn check(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

fn page_bytes() -> usize {
    rustix::param::page_size()
}
