//! How a build is watched, and how command lines are kept out of what leaves this process.

use phasetop_ledger::Message;
use phasetop_ledger::build::BuildFact;

use crate::event::Event;

#[derive(Clone, Copy, Debug, Default)]
pub struct JobOptions {
    /// Each fork and exec of a command that we start is traced.
    pub traces_every_process: bool,
    pub hides_arguments: bool,
}

impl JobOptions {
    /// The event with each command line cut down to its program's name, if that is asked for.
    pub fn filter(self, event: Event) -> Event {
        let is_process = |message: &Message| matches!(message, Message::Build(fact) if matches!(**fact, BuildFact::Process(_)));
        match event {
            // The frames of a recording hold the arguments too, so they are dropped.
            Event::Messages(stream, mut messages)
            | Event::Received { stream, mut messages, .. }
                if self.hides_arguments && messages.iter().any(is_process) =>
            {
                for message in &mut messages {
                    if let Message::Build(fact) = message
                        && let BuildFact::Process(process) = &mut **fact
                    {
                        process.command.clone_from(&process.tool);
                    }
                }
                Event::Messages(stream, messages)
            }
            event => event,
        }
    }
}
