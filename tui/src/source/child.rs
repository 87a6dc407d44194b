//! The command that we started: its streams, its output so far, and ways to stop it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, PipeReader, Read, Seek, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use phasetop_protocol::Pid;

use super::{Sender, stream};
use crate::interrupt::Signal;
use crate::model::Event;
use crate::text;

/// Where a command's output goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Streams {
    /// Where ours does.
    Inherited,
    /// All to standard error, which leaves standard output to us.
    ToStandardError,
    /// What would reach the terminal goes to the viewer's pane, and is kept for when we leave.
    Captured,
}

/// All captured output, on disk; `None` once it goes straight to the terminal.
type Spool = Arc<Mutex<Option<File>>>;

pub struct Child {
    pid: Pid,
    /// It leads a process group, so the terminal's signals do not reach it.
    has_own_group: bool,
    has_exited: Arc<AtomicBool>,
    spool: Spool,
}

/// The side of a child that its supervisor holds.
pub(super) struct Running {
    process: std::process::Child,
    has_exited: Arc<AtomicBool>,
    pub output_reader: Option<JoinHandle<()>>,
}

pub(super) fn spawn(
    mut command: Command,
    streams: Streams,
    sender: &Sender,
) -> io::Result<(Child, Running)> {
    let (spool, mut output) = (Spool::default(), None);
    match streams {
        Streams::Inherited => {}
        Streams::ToStandardError => _ = command.stdout(io::stderr()),
        Streams::Captured => {
            let (reader, writer) = io::pipe()?;
            if io::stderr().is_terminal() {
                command.stderr(writer.try_clone()?);
            }
            if io::stdin().is_terminal() {
                command.stdin(Stdio::null());
            }
            command.stdout(writer);
            #[cfg(unix)]
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
            *lock(&spool) = Some(tempfile::tempfile()?);
            output = Some(reader);
        }
    }
    let process = command.spawn()?;
    let output_reader = output.map(|output| {
        let (spool, sender) = (Arc::clone(&spool), sender.clone());
        thread::spawn(move || read_output(output, &spool, &sender))
    });
    let has_exited = Arc::new(AtomicBool::new(false));
    let has_own_group = streams == Streams::Captured;
    let child =
        Child { pid: Pid(process.id()), has_own_group, has_exited: Arc::clone(&has_exited), spool };
    Ok((child, Running { process, has_exited, output_reader }))
}

fn lock(spool: &Spool) -> std::sync::MutexGuard<'_, Option<File>> {
    spool.lock().unwrap_or_else(PoisonError::into_inner)
}

fn read_output(mut output: PipeReader, spool: &Spool, sender: &Sender) {
    let (mut bytes, mut has_failed) = (vec![0; 16 << 10], false);
    while let Ok(len @ 1..) = stream::read_some(&mut output, &mut bytes) {
        let kept = match &mut *lock(spool) {
            Some(file) => file.write_all(&bytes[..len]),
            None => io::stdout().write_all(&bytes[..len]).and_then(|()| io::stdout().flush()),
        };
        if let Some(error) = kept.err().filter(|_| !std::mem::replace(&mut has_failed, true)) {
            sender.send(Event::Warning(format!(
                "some of the command's output could not be kept: {error}"
            )));
        }
        sender.send(Event::Output(bytes[..len].to_vec()));
    }
}

impl Running {
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        let status = self.process.try_wait()?;
        self.has_exited.store(status.is_some(), SeqCst);
        Ok(status)
    }
}

impl Child {
    pub fn pid(&self) -> Pid {
        self.pid
    }

    pub fn is_running(&self) -> bool {
        !self.has_exited.load(SeqCst)
    }

    pub fn has_own_group(&self) -> bool {
        self.has_own_group
    }

    /// Signals the command, with its whole group if it has one.
    #[cfg(unix)]
    pub fn signal(&self, signal: Signal) {
        use rustix::process::{self, kill_process, kill_process_group};
        let target = process::Pid::from_raw(self.pid.0 as i32).filter(|_| self.is_running());
        if let Some((pid, signal)) = target.zip(process::Signal::from_named_raw(signal.0)) {
            // It fails only if the command has just ended.
            let _ = if self.has_own_group {
                kill_process_group(pid, signal)
            } else {
                kill_process(pid, signal)
            };
        }
    }

    /// Ends the command: Windows has no gentler way.
    #[cfg(not(unix))]
    pub fn signal(&self, _signal: Signal) {
        let Ok(mut system) = sysinfo::System::new() else { return };
        let pid = sysinfo::Pid::from_u32(self.pid.0);
        system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[pid]), true);
        system.process(pid).filter(|_| self.is_running()).map(sysinfo::Process::kill);
    }

    /// Prints the output captured so far, as text, and lets the rest go straight through.
    pub fn release_output(&self) -> io::Result<()> {
        let mut spool = lock(&self.spool);
        let Some(mut file) = spool.take() else { return Ok(()) };
        file.rewind()?;
        let (mut file, mut out) = (BufReader::new(file), io::BufWriter::new(io::stdout().lock()));
        let mut line = Vec::new();
        while file.by_ref().take(1 << 20).read_until(b'\n', &mut line)? > 0 {
            writeln!(out, "{}", text::output_line(&line))?;
            line.clear();
        }
        out.flush()
    }
}

/// The signal that killed a process, if one did.
pub fn signal_of(status: ExitStatus) -> Option<Signal> {
    #[cfg(unix)]
    return std::os::unix::process::ExitStatusExt::signal(&status).map(Signal);
    #[cfg(not(unix))]
    status.code().is_none().then_some(Signal::KILL)
}
