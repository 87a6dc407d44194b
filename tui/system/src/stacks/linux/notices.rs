//! Tells the user why a process cannot be sampled, and what to do about it.

use std::io;

use foldhash::HashSet;
use phasetop_ledger::Pid;
use rustix::io::Errno;

use crate::procfs::{self, Task};

/// Why the system does not let us trace a thread.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Refusal {
    OtherTracer(Pid, String),
    OtherUser,
    /// Yama lets a process trace only its descendants.
    YamaDescendantsOnly,
    /// Yama is at this stricter level.
    Yama(u32),
    /// A seccomp filter or a security module, or the process is not dumpable.
    Policy,
}

/// The sentences that are yet to be passed on. Each cause is reported once, whichever process has it.
#[derive(Default)]
pub struct SamplerNotices {
    causes: HashSet<std::mem::Discriminant<Refusal>>,
    has_warned_of_perf: bool,
    threads_ended_unseen: u64,
    waiting: Vec<String>,
}

impl SamplerNotices {
    pub fn take(&mut self) -> Vec<String> {
        std::mem::take(&mut self.waiting)
    }

    /// `missing` names what cannot be had without tracing the thread.
    pub fn tracing_refused(&mut self, task: Task, missing: &str) {
        let refusal = Refusal::of(task);
        if self.causes.insert(std::mem::discriminant(&refusal)) {
            let process = task.process.0;
            self.waiting.push(format!(
                "{missing} of process {process} cannot be read, {}",
                refusal.advice()
            ));
        }
    }

    pub fn perf_refused(&mut self) {
        self.tell_of_perf(String::from(
            "running threads have no stacks, because perf events are refused: allow them \
             (sysctl kernel.perf_event_paranoid=2; docker run --cap-add PERFMON), or use \
             --stack-method ptrace, which stops threads and so can cut their reads and writes short"
        ));
    }

    pub fn perf_short_of_room(&mut self, error: &io::Error) {
        self.tell_of_perf(format!(
            "running threads may have few stacks or none, because there is no room for the buffers \
             of perf events ({error}): raise the limits on locked memory and open files (ulimit -l \
             and -n), or end other profilers"
        ));
    }

    /// `interpreter` is the name of its file.
    pub fn unknown_python(&mut self, interpreter: &str) {
        self.waiting.push(format!(
            "{interpreter} is a Python interpreter whose frames cannot be read, so its samples have \
             only native frames: for Python's own, use CPython 3.8 to 3.15, and no free-threaded build"
        ));
    }

    /// A thread has ended long after it was last looked at. The user is warned when many have.
    pub fn thread_ended_unseen(&mut self) {
        const MANY: u64 = 32;
        self.threads_ended_unseen += 1;
        if self.threads_ended_unseen == MANY {
            self.waiting.push(String::from(
                "blocked samples may be too few, or in the wrong place: there are so many threads \
                 that some ended seconds after they were last looked at",
            ));
        }
    }

    fn tell_of_perf(&mut self, notice: String) {
        if !std::mem::replace(&mut self.has_warned_of_perf, true) {
            self.waiting.push(notice);
        }
    }
}

/// Whether the error says that we may not trace a thread. Some seccomp filters say so by ENOSYS.
pub fn is_refusal(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::PermissionDenied
        || Errno::from_io_error(error) == Some(Errno::NOSYS)
}

impl Refusal {
    /// The system says only EPERM, so this works out the likeliest cause.
    fn of(task: Task) -> Self {
        let ours = Task::main_thread_of(Pid(std::process::id()));
        let tracer = task.status("TracerPid").first().copied().filter(|&id| id != 0).map(Pid);
        let our_user = ours.status("Uid").get(1).copied();
        let is_other_user = task.status("Uid").iter().any(|&user| Some(user) != our_user);
        let tracer = tracer.map(|id| (id, Task::main_thread_of(id).name().unwrap_or_default()));
        Self::from_facts(tracer, is_other_user && our_user != Some(0), procfs::yama_level())
    }

    fn from_facts(tracer: Option<(Pid, String)>, is_other_user: bool, yama: u32) -> Self {
        match (tracer, yama) {
            (Some((id, name)), _) => Self::OtherTracer(id, name),
            _ if is_other_user => Self::OtherUser,
            (None, 0) => Self::Policy,
            (None, 1) => Self::YamaDescendantsOnly,
            (None, level) => Self::Yama(level),
        }
    }

    fn advice(&self) -> String {
        match self {
            Self::OtherTracer(Pid(id), name) => {
                format!("because {name} ({id}) is tracing it already: detach that first")
            }
            Self::OtherUser => {
                "because it is another user's: run phasetop as that user, or as root".into()
            }
            Self::YamaDescendantsOnly => {
                "because Yama lets a process trace only those that it has \
                 started: use `phasetop run --stacks`, or start a probed program with \
                 PHASETOP_ALLOW_TRACING=1, or run phasetop as root"
                    .into()
            }
            Self::Yama(level) => format!(
                "because kernel.yama.ptrace_scope is {level}: at 2 only root may trace, and at 3 \
                 nobody may until the system is restarted with a lower level"
            ),
            Self::Policy => {
                "because tracing it is not allowed: in a container, add the capability \
                 SYS_PTRACE (docker run --cap-add SYS_PTRACE), and otherwise run phasetop as root"
                    .into()
            }
        }
    }
}

#[test]
fn each_cause_has_its_own_advice() {
    let advice =
        |tracer, is_other_user, yama| Refusal::from_facts(tracer, is_other_user, yama).advice();
    assert!(advice(Some((Pid(7), "gdb".into())), false, 1).contains("gdb (7) is tracing it"));
    assert!(advice(None, true, 1).contains("another user's"));
    assert!(advice(None, false, 1).contains("PHASETOP_ALLOW_TRACING=1"));
    assert!(advice(None, false, 2).contains("ptrace_scope is 2"));
    assert!(advice(None, false, 0).contains("--cap-add SYS_PTRACE"));
}
