//! What `/proc` reports about one thread.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

use phasetop_ledger::sampling::ThreadId;
use phasetop_ledger::{Bytes, Nanos, Pid};

use super::files::{numbers_in, numbers_in_folder, read_record, status_field};
use super::maps::{Mapping, Maps};
use super::stat::{Stat, TaskState};

/// One thread's folder in `/proc`. Even facts of the whole process are read through it, because
/// the process's own folder has none once its main thread has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Task {
    pub process: Pid,
    pub thread: ThreadId,
}

/// Where a thread that is not running has entered the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelEntry {
    /// `None` if it has entered through a fault or an interrupt.
    pub call: Option<SystemCall>,
    pub stack_pointer: u64,
    pub instruction_pointer: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SystemCall {
    pub number: usize,
    pub arguments: [u64; 6],
}

/// The scheduler's counts for a thread. They change whenever it runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RunCounts {
    pub on_cpu: Duration,
    /// The time that it has waited for a CPU, without a wait that is not over.
    pub waiting: Duration,
    turns: u64,
}

/// The threads of a process. There are none once it has gone.
pub fn tasks(process: Pid) -> Vec<Task> {
    let ids = numbers_in_folder(&format!("/proc/{process}/task"));
    ids.map(|id| Task { process, thread: ThreadId(id) }).collect()
}

/// The parts of a process's RSS, and its high-water mark.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ResidentMemory {
    pub anonymous: Bytes,
    /// Mapped files and shared memory.
    pub files: Bytes,
    pub peak: Bytes,
}

impl ResidentMemory {
    pub fn rss(self) -> Bytes {
        self.anonymous + self.files
    }
}

impl Task {
    pub fn main_thread_of(process: Pid) -> Self {
        Self { process, thread: ThreadId(process.0) }
    }

    /// Looks up which process a thread belongs to.
    pub fn of(thread: ThreadId) -> Option<Self> {
        // In a path, any thread's id can stand for its process.
        let process = *Self { process: Pid(thread.0), thread }.status("Tgid").first()?;
        Some(Self { process: Pid(process), thread })
    }

    pub fn path(self, name: &str) -> PathBuf {
        format!("/proc/{}/task/{}/{name}", self.process.0, self.thread.0).into()
    }

    pub fn read(self, name: &str) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(self.path(name))?).into_owned())
    }

    fn read_line(self, name: &str) -> io::Result<String> {
        let mut line = read_record(self.path(name))?;
        line.truncate(line.trim_end_matches('\n').len());
        Ok(line)
    }

    pub fn name(self) -> Option<String> {
        self.read_line("comm").ok()
    }

    /// `None` if the kernel keeps no such counts.
    pub fn run_counts(self) -> Option<RunCounts> {
        let line = self.read_line("schedstat").ok()?;
        let mut numbers = line.split(' ').map(|word| word.parse().ok());
        let [on_cpu, waiting] = [numbers.next()??, numbers.next()??].map(Duration::from_nanos);
        Some(RunCounts { on_cpu, waiting, turns: numbers.next()?? })
            .filter(|counts| *counts != RunCounts::default())
    }

    /// `None` while the thread is running. It takes the same permission as tracing the thread.
    pub fn kernel_entry(self) -> io::Result<Option<KernelEntry>> {
        Ok(parse_kernel_entry(&self.read_line("syscall")?))
    }

    /// It is cheaper than the `stat` of a process, which adds up all the threads.
    pub fn stat(self) -> Option<Stat> {
        Stat::parse(&read_record(self.path("stat")).ok()?)
    }

    pub fn state(self) -> TaskState {
        self.stat().map_or(TaskState::Ended, |stat| stat.state)
    }

    /// Whether a thread of our own process is tracing it, and has it stopped.
    pub fn is_stopped_by_us(self) -> bool {
        let is_ours = |&id: &u32| fs::exists(format!("/proc/self/task/{id}")).unwrap_or(false);
        self.stat().is_some_and(|stat| stat.is_stopped_by_tracer)
            && self.status("TracerPid").first().is_some_and(is_ours)
    }

    pub fn start_time(self) -> Option<Nanos> {
        Some(self.stat()?.started)
    }

    pub fn kernel_time(self) -> Option<Duration> {
        Some(self.stat()?.kernel_time)
    }

    /// The numbers in one line of `status`.
    pub fn status(self, key: &str) -> Vec<u32> {
        let text = read_record(self.path("status")).unwrap_or_default();
        numbers_in(status_field(&text, key).unwrap_or_default()).collect()
    }

    /// That of its whole process. `None` once the thread is exiting.
    pub fn resident_memory(self) -> Option<ResidentMemory> {
        let text = read_record(self.path("status")).ok()?;
        let size =
            |key| Some(Bytes(u64::from(numbers_in(status_field(&text, key)?).next()?) << 10));
        let files = size("RssFile")? + size("RssShmem")?;
        Some(ResidentMemory { anonymous: size("RssAnon")?, files, peak: size("VmHWM")? })
    }

    /// The thread's id in its own pid namespace.
    pub fn own_id(self) -> ThreadId {
        self.status("NSpid").last().map_or(self.thread, |&id| ThreadId(id))
    }

    /// The processes that this thread has started.
    pub fn children(self) -> Vec<Pid> {
        numbers_in(&self.read("children").unwrap_or_default()).map(Pid).collect()
    }

    /// Whether it has other ids for itself than we have for it, as in a container.
    pub fn has_own_ids(self) -> bool {
        self.status("NSpid").len() > 1
    }

    /// Whether its monotonic clock reads the same as ours. In another time namespace it may not.
    pub fn shares_our_clock(self) -> bool {
        // A process that has just ended has no link to read, and is unlikely to have had its own.
        let (theirs, ours) =
            (fs::read_link(self.path("ns/time")), fs::read_link("/proc/self/ns/time"));
        theirs.ok().zip(ours.ok()).is_none_or(|(theirs, ours)| theirs == ours)
    }

    /// `None` if the process's mappings cannot be read, or it has ended.
    pub fn maps(self) -> Option<Maps> {
        Maps::parse(&fs::read(self.path("maps")).ok()?)
    }

    /// A link to the file behind a mapping.
    pub fn mapped_file(self, mapping: &Mapping) -> PathBuf {
        let range = &mapping.addresses;
        format!("/proc/{}/map_files/{:x}-{:x}", self.thread.0, range.start, range.end).into()
    }

    /// The path that a descriptor is open on, or a name such as `socket:[INODE]`.
    pub fn open_file(self, descriptor: i32) -> Option<PathBuf> {
        fs::read_link(self.path(&format!("fd/{descriptor}"))).ok()
    }

    pub fn watched_by_epoll(self, epoll: i32) -> Option<Vec<i32>> {
        let info = self.read(&format!("fdinfo/{epoll}")).ok()?;
        let descriptor =
            |line: &str| line.strip_prefix("tfd:")?.split_whitespace().next()?.parse().ok();
        let mut descriptors: Vec<i32> = info.lines().filter_map(descriptor).collect();
        descriptors.sort_unstable();
        Some(descriptors)
    }

    /// Copies up to `len` bytes of the process's memory: fewer if the mapped memory ends earlier.
    pub fn read_memory(self, address: u64, len: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        let len = File::open(self.path("mem"))?.read_at(&mut bytes, address)?;
        bytes.truncate(len);
        Ok(bytes)
    }
}

/// The line is `running`, or `-1 SP PC`, or a call's number, its six arguments, and `SP PC`.
fn parse_kernel_entry(line: &str) -> Option<KernelEntry> {
    let (number, rest) = line.split_once(' ')?;
    let hexadecimal = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    let words: Vec<u64> = rest.split(' ').map(hexadecimal).collect::<Option<_>>()?;
    let (arguments, &[stack_pointer, instruction_pointer]) = words.split_last_chunk()?;
    let call = number.parse().ok().zip(arguments.try_into().ok());
    let call = call.map(|(number, arguments)| SystemCall { number, arguments });
    Some(KernelEntry { call, stack_pointer, instruction_pointer })
}

#[test]
fn each_form_of_the_syscall_file_is_read() {
    assert_eq!(parse_kernel_entry("running"), None);
    let entry = |call| Some(KernelEntry { call, stack_pointer: 0x7f0, instruction_pointer: 0x40 });
    assert_eq!(parse_kernel_entry("-1 0x7f0 0x40"), entry(None));
    let call = SystemCall { number: 232, arguments: [3, 16, 1, u64::MAX, 0, 0] };
    let line = "232 0x3 0x10 0x1 0xffffffffffffffff 0x0 0x0 0x7f0 0x40";
    assert_eq!(parse_kernel_entry(line), entry(Some(call)));
}
