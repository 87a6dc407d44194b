//! Waits for the command and for its probes' streams, and says how the run ended.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use phasetop_ledger::message::Exit;
use phasetop_ledger::{Message, Nanos, Pid, StreamId};
use phasetop_protocol::event::{Event, Sender};
use phasetop_system::Usage;
use phasetop_system::stacks::IS_SUPPORTED;
use phasetop_system::tree::Clock;
use phasetop_text::units::counted;

use super::acceptor::Acceptor;
use super::leftovers::{LeftoverState, Leftovers};
use super::outside::{CommandEnd, Outside};
use super::probe_reader::Notice;
use super::run_folder::RunFolder;
use crate::source::child::{ChildEvent, RunningChild, exit_of};
use crate::source::program_kind::how_to_get_phases;
use crate::source::stacks::StackSampling;

/// How long what the command left running is waited for.
const LINGER: Duration = Duration::from_secs(2);
/// If we have not scanned the command for this long, we cannot tell when it ended.
const LONGEST_BLINK: Nanos = Nanos::from_secs(1);

pub struct Supervisor {
    pub acceptor: Arc<Acceptor>,
    pub notices: Receiver<Notice>,
    pub folder: RunFolder,
    /// The socket that probes connect to, in `folder`.
    pub address: PathBuf,
    pub sender: Sender,
    pub outside: Outside,
    pub stacks: StackSampling,
    pub pid: Pid,
    /// The file of the command's program, behind any wrappers such as `nice`, unless it is a build tool.
    pub program: Option<PathBuf>,
    pub clock: Clock,
    /// The run lasts until what the command has left in the background has ended too.
    pub is_timed: bool,
    /// Probes that have connected, less those that have said `Hello`.
    pub silent_probes: i64,
    pub readers: Vec<JoinHandle<()>>,
    /// The streams of the command's own process, and whether each has reached its `End`. There
    /// are several if it calls `exec`.
    pub own_streams: BTreeMap<StreamId, bool>,
}

/// How the wait for the command came out.
struct WaitOutcome {
    exit: Option<Exit>,
    code: Option<i32>,
    usage: Option<Usage>,
    /// The command ended between these two moments.
    last_seen: Nanos,
    found_gone: Nanos,
}

impl Supervisor {
    pub fn run(mut self, mut running: RunningChild) {
        let WaitOutcome { exit, code, usage, last_seen, found_gone } = self.wait(&mut running);
        let waits_for_leftovers = self.is_timed && code == Some(0);
        let end_of_leftovers =
            waits_for_leftovers.then(|| self.wait_for_leftovers(&running, found_gone)).flatten();
        self.outside.note_exit(end_of_leftovers.unwrap_or(found_gone), exit);
        // Hidden output is needed only to explain a failure, and a server may keep its pipe open.
        self.readers.extend(running.output_reader.take().filter(|_| end_of_leftovers.is_none()));
        self.wait_for_readers();
        if self.readers.is_empty() && self.acceptor.read_unclaimed_totals() {
            self.wait_for_readers();
        }
        let is_reported_by_probe =
            self.own_streams.values().next_back() == Some(&true) && end_of_leftovers.is_none();
        if code.is_some() {
            // An `End` after a stream has closed says that its process was not killed. A forked
            // child may still hold the connection, so the stream is closed here first.
            for (&stream, _) in self.own_streams.iter().filter(|(_, has_end)| !**has_end) {
                self.sender.send(Event::Closed(stream));
                self.sender.send(Event::Messages(stream, vec![Message::End(())]));
            }
        }
        let was_away = found_gone - last_seen > LONGEST_BLINK;
        if was_away && !is_reported_by_probe {
            self.warn("phasetop was stopped or held up when the command ended, so the wall time may be short");
        }
        self.stacks.finish();
        self.explain_missing_probes(found_gone);
        let length = end_of_leftovers.unwrap_or(if was_away { last_seen } else { found_gone });
        let Self { acceptor, folder, outside, sender, .. } = self;
        outside.end(CommandEnd { code, length, usage, is_reported_by_probe });
        // The folder goes first, since the process may end as soon as it hears of this.
        drop((acceptor, folder));
        sender.send(Event::Done);
    }

    fn wait(&mut self, running: &mut RunningChild) -> WaitOutcome {
        let mut last_seen = Nanos::ZERO;
        loop {
            let now = self.clock.now();
            let (event, code, usage) = match running.poll() {
                Ok(Some(ChildEvent::Exited(status, usage))) => {
                    (Event::Exited(exit_of(status)), status.code(), usage)
                }
                Err(error) => {
                    (Event::Failed(format!("cannot wait for the command: {error}")), None, None)
                }
                Ok(change) => {
                    last_seen = now;
                    if let Some(ChildEvent::WantsTerminal(wants_terminal)) = change {
                        self.sender.send(Event::WantsTerminal(wants_terminal));
                    }
                    self.take_notices();
                    self.outside.scan();
                    self.outside.wait();
                    continue;
                }
            };
            let exit = if let Event::Exited(exit) = event { Some(exit) } else { None };
            self.sender.send(event);
            return WaitOutcome { exit, code, usage, last_seen, found_gone: now };
        }
    }

    /// If the command has left processes running, waits for them, and gives the end of their work.
    fn wait_for_leftovers(&mut self, running: &RunningChild, command_end: Nanos) -> Option<Nanos> {
        self.outside.sample_next();
        let (pids, cpu) = self.outside.scan_for_leftovers();
        let mut leftovers = (!pids.is_empty()).then(|| Leftovers::new(command_end, pids, cpu))?;
        let verdict = loop {
            self.take_notices();
            self.outside.wait();
            let (pids, cpu) = self.outside.scan_for_leftovers();
            running.note_leftovers(&pids);
            if let Some(verdict) = leftovers.judge(self.clock.now(), pids, cpu) {
                break verdict;
            }
        };
        running.note_leftovers(&[]);
        let text = leftovers.explain(&verdict);
        self.sender.send(if verdict == LeftoverState::Busy {
            Event::Failed(text)
        } else {
            Event::Warning(text)
        });
        Some(leftovers.end_of_work())
    }

    /// Catches up with every probe that has connected so far, and says how many streams have closed.
    fn take_notices(&mut self) -> usize {
        // Count the finished readers first, so that all their notices are in the queue when it is
        // read below.
        let closed = self.readers.extract_if(.., |reader| reader.is_finished()).count();
        self.acceptor.accept_waiting();
        while let Ok(notice) = self.notices.try_recv() {
            match notice {
                Notice::Connected(reader, pid) => {
                    self.readers.push(reader);
                    self.silent_probes += 1;
                    if let Some(pid) = pid.filter(|&pid| pid != self.pid) {
                        self.outside.leave_out(pid);
                    }
                }
                Notice::Greeted(stream, pid) => {
                    self.silent_probes -= 1;
                    self.outside.note_probe(pid);
                    self.own_streams.extend((pid == Some(self.pid)).then_some((stream, false)));
                }
                Notice::Finished(stream) => {
                    self.own_streams.entry(stream).and_modify(|has_end| *has_end = true);
                }
            }
        }
        closed
    }

    fn wait_for_readers(&mut self) {
        // Naps are counted rather than timed, so that a stop of ours does not use up the wait.
        const NAP: Duration = Duration::from_millis(1);
        let mut waited = Duration::ZERO;
        loop {
            let is_getting_on = self.take_notices() > 0 || self.acceptor.is_reading_file();
            waited = if is_getting_on { Duration::ZERO } else { waited + NAP };
            if self.readers.is_empty() {
                return;
            } else if waited > LINGER {
                return self.warn("the command has left processes running");
            }
            thread::sleep(NAP);
        }
    }

    fn explain_missing_probes(&self, length: Nanos) {
        if !self.address.exists() {
            self.warn(&format!(
                "the socket {} was deleted while the command ran, so no probe could connect \
                 after that: set TMPDIR to a folder that nothing cleans",
                self.address.display()
            ));
        } else if let Ok(silent @ 1..) = self.silent_probes.try_into() {
            self.warn(&format!(
                "{} connected but sent nothing: a process may have been killed or called exec \
                 just as its probe started, or the probe could not verify this viewer's user",
                counted(silent, "probe", "probes")
            ));
        } else if let Some(advice) = self.advice_without_probe(length) {
            let hint = match IS_SUPPORTED {
                true => "; --stacks, before the command, shows which code it is in with no probe",
                false => "",
            };
            self.warn(&format!("no probe connected: {advice}{hint}"));
        }
    }

    /// There is none for a script, or if the run has something else to show: a build, samples of
    /// stacks, or commands that the program has run for most of its time.
    fn advice_without_probe(&self, length: Nanos) -> Option<String> {
        let has_enough = self.outside.has_probe_or_build()
            || self.stacks.was_on_at_start()
            || self.outside.time_of_helpers().share_of(length) > 0.5;
        if has_enough { None } else { how_to_get_phases(self.program.as_ref()?) }
    }

    fn warn(&self, text: &str) {
        self.sender.send(Event::Warning(text.into()));
    }
}
