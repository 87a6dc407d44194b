//! The file `stat` of a process or a thread, as proc_pid_stat(5) describes it.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use phasetop_ledger::message::Exit;
use phasetop_ledger::{Nanos, Pid};
use rustix::io::Errno;
use rustix::time::{ClockId, clock_gettime};

use super::files::read_record;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskState {
    Running,
    Blocked,
    Stopped,
    /// A thread that has begun to exit counts as ended.
    Ended,
}

#[derive(Clone, Debug)]
pub struct Stat {
    /// The first 15 bytes of its program's name.
    pub name: String,
    pub parent: Pid,
    /// The id of its process group, which is that of the process that made the group.
    pub group: Pid,
    pub session: Pid,
    pub is_thread: bool,
    pub is_fork: bool,
    /// All of the process's threads have ended.
    pub is_zombie: bool,
    /// For a process, that of its first thread.
    pub state: TaskState,
    /// It is blocked in a way that a signal would end.
    pub is_asleep: bool,
    pub is_stopped_by_tracer: bool,
    /// Since the system started, rounded down to a [`clock_tick`]. This tells apart two processes
    /// with one id.
    pub started: Nanos,
    /// The time that it has spent in the kernel, in whole clock ticks.
    pub kernel_time: Duration,
    pub reaped_cpu: Nanos,
    /// The CPU that it runs on or waits for, or else ran on last.
    pub last_cpu: u32,
    /// Known for a zombie that we would be allowed to trace.
    pub exit: Option<Exit>,
}

/// The time since the system started, on the clock that [`Stat::started`] goes by.
pub fn uptime() -> Nanos {
    Duration::try_from(clock_gettime(ClockId::Boottime)).unwrap_or_default().into()
}

/// The unit of the times in the file.
pub fn clock_tick() -> Nanos {
    Nanos(1_000_000_000 / rustix::param::clock_ticks_per_second())
}

pub fn stat(pid: Pid) -> Option<Stat> {
    try_stat(pid).ok()?
}

/// `None` if the process is gone, and an error if we lack the descriptors or the memory to tell.
pub fn try_stat(pid: Pid) -> io::Result<Option<Stat>> {
    match read_record(format!("/proc/{pid}/stat")) {
        Ok(text) => Ok(Stat::parse(&text)),
        Err(error) => match Errno::from_io_error(&error) {
            Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM) => Err(error),
            _ => Ok(None),
        },
    }
}

/// `None` for the status of a process that has only stopped.
pub fn exit_of(wait_status: i32) -> Option<Exit> {
    let status = ExitStatus::from_raw(wait_status);
    status.code().map(Exit::Status).or(status.signal().map(Exit::Signal))
}

impl Stat {
    pub(super) fn parse(text: &str) -> Option<Self> {
        // The name may hold spaces and brackets.
        let (name, rest) = text.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<&str> = rest.split_ascii_whitespace().collect();
        // Fields are numbered as in the manual.
        let field = |number: usize| fields.get(number - 3).copied();
        let number = |number: usize| field(number)?.parse::<u64>().ok();
        let time = |field: usize| Some(Nanos(number(field)?.saturating_mul(clock_tick().0)));
        let (letter, flags) = (field(3)?, number(9)?);
        let state = match letter {
            _ if flags & libc::PF_EXITING as u64 != 0 => TaskState::Ended,
            "R" => TaskState::Running,
            "T" | "t" => TaskState::Stopped,
            "Z" | "X" => TaskState::Ended,
            _ => TaskState::Blocked,
        };
        // A process whose first thread has ended looks like a zombie while its other threads run.
        let is_zombie = matches!(letter, "Z" | "X") && number(20)? <= 1;
        // The exit status reads as 0 without permission, and so does field 35, which is otherwise 1.
        let status = number(52).filter(|_| is_zombie && number(35) != Some(0));
        Some(Self {
            name: name.into(),
            parent: Pid(number(4)? as u32),
            group: Pid(number(5).unwrap_or(0) as u32),
            session: Pid(number(6).unwrap_or(0) as u32),
            is_thread: field(38)? == "-1",
            is_fork: flags & libc::PF_FORKNOEXEC as u64 != 0,
            is_zombie,
            state,
            is_asleep: letter == "S",
            is_stopped_by_tracer: letter == "t",
            started: time(22)?,
            kernel_time: Duration::from_nanos(time(15)?.0),
            reaped_cpu: time(16)? + time(17)?,
            last_cpu: number(39).unwrap_or(0) as u32,
            exit: status.and_then(|status| exit_of(status as i32)),
        })
    }
}

#[test]
fn a_name_may_look_like_the_fields_that_follow_it() {
    let ours = read_record("/proc/thread-self/stat").unwrap();
    let fields = ours.rsplit_once(')').unwrap().1;
    let stat = Stat::parse(&format!("7 (a) Z 1 (\n){fields}")).unwrap();
    assert_eq!((&stat.name[..], stat.state), ("a) Z 1 (\n", TaskState::Running));
    assert_eq!(stat.parent, Pid(std::os::unix::process::parent_id()));
}
