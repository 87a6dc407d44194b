//! The commands that the rest of the viewer sends to the sampling thread.

use std::sync::{Weak, mpsc};

use phasetop_ledger::sampling::SpanAnswer;
use phasetop_ledger::{Pid, StreamId};
use phasetop_protocol::socket::Stream;

pub enum SamplerCommand {
    /// The processes are traced already, and threads must be stopped through their tracer.
    UseTracer(phasetop_system::Tracer),
    /// The next process is a command that this thread starts, as soon as the sender is dropped.
    ExpectCommand(phasetop_system::stacks::Launcher, mpsc::Sender<()>),
    AddProcess(Pid),
    AddProbe {
        pid: Pid,
        stream: StreamId,
        connection: Weak<Stream>,
    },
    Answer(StreamId, SpanAnswer),
    /// The probe has sent a snapshot, which may stand in the place of some answers.
    AnswersLost(StreamId),
    /// The probe's run has ended. It waits briefly to be asked about its last samples.
    ProbeEnding(StreamId),
    ProbeGone(StreamId),
    Toggle,
    /// The user has agreed that running threads are stopped where perf events are refused.
    AllowStops,
    Dump,
    /// The sender is dropped when the last event has been sent.
    Finish(mpsc::Sender<()>),
}
