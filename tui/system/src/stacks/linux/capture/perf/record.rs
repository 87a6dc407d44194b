//! What the kernel writes to a buffer.

use std::time::Duration;

use perf_event_open_sys::bindings as perf;
use phasetop_ledger::Pid;
use phasetop_ledger::sampling::ThreadId;

use super::event::{Cpu, FAULT_STACK_BYTES};
use crate::procfs::{Mapping, Task};
use crate::stacks::platform::capture::snapshot::{Registers, Snapshot};
use crate::stacks::sample::Moment;

pub const HEADER_BYTES: usize = 8;
/// A record other than a sample ends with its task, its time, its event and its CPU.
const TRAILER_BYTES: usize = 32;

/// Something that happened to one thread.
pub struct PerfRecord {
    pub task: Task,
    pub moment: Moment,
    pub kind: RecordKind,
}

pub enum RecordKind {
    /// There is no snapshot if the thread had no registers of its own, or the stack was not kept.
    Sample(SampleOrigin, Option<Snapshot>),
    PageFault(FaultedPage, Snapshot),
    /// The thread was started by this one. If their processes differ, it is a new process.
    Started {
        parent: Task,
    },
    Ended,
    Renamed {
        name: String,
        is_exec: bool,
    },
    MappedCode(Mapping),
    /// The thread has left its CPU, or has got it back.
    Switched {
        is_out: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct FaultedPage {
    pub address: u64,
    pub is_huge: bool,
    /// The thread faulted on fetching its next instruction, which takes at most 15 bytes.
    pub is_code: bool,
}

/// The event that took a sample. Inherited copies go by the id of the original.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SampleOrigin {
    pub cpu: Cpu,
    pub event: u64,
    pub period: Duration,
}

/// The bytes of one record, from its header on.
pub trait RecordBytes {
    fn read(&self, offset: usize, len: usize) -> Vec<u8>;
    fn word(&self, offset: usize) -> u64;

    fn halves(&self, offset: usize) -> (u32, u32) {
        let word = self.word(offset);
        (word as u32, (word >> 32) as u32)
    }
}

pub struct Header {
    pub kind: u32,
    flags: u32,
    pub len: usize,
}

impl Header {
    pub fn of(bytes: &impl RecordBytes) -> Self {
        let (kind, rest) = bytes.halves(0);
        Self { kind, flags: rest & 0xffff, len: (rest as usize >> 16).max(HEADER_BYTES) }
    }
}

fn task((process, thread): (u32, u32)) -> Task {
    Task { process: Pid(process), thread: ThreadId(thread) }
}

impl PerfRecord {
    /// `None` for a kind that is of no use here.
    pub fn parse(header: &Header, bytes: &impl RecordBytes) -> Option<Self> {
        if header.kind == perf::PERF_RECORD_SAMPLE {
            return Some(Self::parse_sample(header, bytes));
        }
        let trailer = header.len.checked_sub(TRAILER_BYTES)?;
        let text = |offset: usize| {
            let mut text = bytes.read(offset, trailer.saturating_sub(offset));
            text.truncate(text.iter().position(|&byte| byte == 0).unwrap_or(text.len()));
            text
        };
        let (first, second) = (bytes.halves(8), bytes.halves(16));
        let (subject, kind) = match header.kind {
            perf::PERF_RECORD_FORK => {
                ((first.0, second.0), RecordKind::Started { parent: task((first.1, second.1)) })
            }
            perf::PERF_RECORD_EXIT => ((first.0, second.0), RecordKind::Ended),
            perf::PERF_RECORD_COMM => {
                let is_exec = header.flags & perf::PERF_RECORD_MISC_COMM_EXEC != 0;
                let name = String::from_utf8_lossy(&text(16)).into_owned();
                (first, RecordKind::Renamed { name, is_exec })
            }
            perf::PERF_RECORD_MMAP2 => (first, RecordKind::MappedCode(mapping(bytes, &text(72)))),
            perf::PERF_RECORD_SWITCH => {
                let is_out = header.flags & perf::PERF_RECORD_MISC_SWITCH_OUT != 0;
                (first, RecordKind::Switched { is_out })
            }
            _ => return None,
        };
        let moment = Moment(Duration::from_nanos(bytes.word(trailer + 8)));
        Some(Self { task: task(subject), moment, kind })
    }

    /// The words are the task, the time, the event, the CPU, the period, the registers' ABI, the three
    /// registers and the size of the room for the stack. After that room comes how much was filled.
    /// A page fault has its address after the time, no period, and the size of its page at the end.
    fn parse_sample(header: &Header, bytes: &impl RecordBytes) -> Self {
        let word = |index: usize| bytes.word(HEADER_BYTES + 8 * index);
        let moment = Moment(Duration::from_nanos(word(1)));
        let source = SampleOrigin {
            event: word(2),
            cpu: Cpu(word(3) as u32),
            period: Duration::from_nanos(word(4)),
        };
        let snapshot = (word(5) != u64::from(perf::PERF_SAMPLE_REGS_ABI_NONE)).then(|| {
            let (room, stack) = (word(9) as usize, HEADER_BYTES + 8 * 10);
            let filled = if room == 0 { 0 } else { room.min(bytes.word(stack + room) as usize) };
            let mode = header.flags & perf::PERF_RECORD_MISC_CPUMODE_MASK;
            Snapshot {
                moment,
                registers: Registers {
                    frame_pointer: Some(word(6)),
                    stack_pointer: word(7),
                    instruction_pointer: word(8),
                },
                stack: bytes.read(stack, filled),
                is_partial: filled == room,
                is_in_kernel: mode == perf::PERF_RECORD_MISC_KERNEL,
            }
        });
        let kind = match snapshot {
            Some(snapshot) if word(9) == u64::from(FAULT_STACK_BYTES) => {
                let is_huge = bytes.word(header.len - 8) > rustix::param::page_size() as u64;
                let is_code = word(2).wrapping_sub(snapshot.registers.instruction_pointer) < 15;
                RecordKind::PageFault(FaultedPage { address: word(2), is_huge, is_code }, snapshot)
            }
            snapshot => RecordKind::Sample(source, snapshot),
        };
        Self { task: task(bytes.halves(8)), moment, kind }
    }
}

fn mapping(bytes: &impl RecordBytes, path: &[u8]) -> Mapping {
    let (start, (major, minor)) = (bytes.word(16), bytes.halves(40));
    let (path, is_deleted) = Mapping::parse_path(if path == b"//anon" { b"" } else { path });
    Mapping {
        addresses: start..start.saturating_add(bytes.word(24)),
        is_executable: true,
        offset: bytes.word(32),
        device: rustix::fs::makedev(major, minor),
        inode: bytes.word(48),
        path,
        is_deleted,
    }
}
