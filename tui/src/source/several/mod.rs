//! Joins the events of several sources into one run. Each source is read as it would be alone.
//!
//! This file decides in which order the events of several sources reach the model.

mod relay;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use phasetop_ledger::Nanos;
use phasetop_protocol::event::{Event, Sender};

pub use relay::SourceName;
use relay::{Relay, RelayState};

/// How long a running process may take to give its state.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// A file, whose events can wait until the other files have reached the same moment.
    Stored,
    /// A pipe or running processes, whose events are passed on as they come.
    Live,
    /// So many running processes, which are left once each has given its state and sampling has ended.
    UntilStates(usize),
}

/// One source that is being read.
pub struct JoinedSource {
    pub name: SourceName,
    pub events: Receiver<Event>,
    pub pace: Delivery,
}

pub fn join(inputs: Vec<JoinedSource>, sender: Sender) {
    let (shared, mut stored, mut threads) = (RelayState::new(inputs.len()), Vec::new(), Vec::new());
    for (index, JoinedSource { name, events, pace }) in inputs.into_iter().enumerate() {
        let relay = Relay::new(index, name, shared.clone());
        if pace == Delivery::Stored {
            stored.push((relay, events));
        } else {
            let sender = sender.clone();
            threads.push(thread::spawn(move || follow(relay, &events, pace, &sender)));
        }
    }
    thread::spawn(move || {
        merge_by_time(stored, &sender);
        for thread in threads {
            let _ = thread.join();
        }
        sender.send(Event::Done);
    });
}

fn follow(mut relay: Relay, events: &Receiver<Event>, pace: Delivery, sender: &Sender) {
    let patience = if pace == Delivery::Live { Duration::MAX } else { PATIENCE };
    while !relay.is_done() {
        relay.take_in(match events.recv_timeout(patience) {
            Ok(event) => event,
            Err(RecvTimeoutError::Disconnected) => Event::Done,
            Err(RecvTimeoutError::Timeout) => {
                sender.send(relay.silence());
                return;
            }
        });
        if pace == Delivery::UntilStates(relay.streams_with_totals()) && !relay.is_sampling {
            relay.take_in(Event::Done);
        }
        while let Some((_, event)) = relay.ready.pop_front() {
            sender.send(event);
        }
    }
}

/// A replay finds a moment by reading up to it, so the joined stream must be in order of time.
fn merge_by_time(mut inputs: Vec<(Relay, Receiver<Event>)>, sender: &Sender) {
    let next_moment = |(relay, events): &mut (Relay, Receiver<Event>)| -> Option<Nanos> {
        // Facts that come before the first process, such as jobs, must wait for its start too.
        while (relay.ready.is_empty() || relay.started.is_none()) && !relay.is_done() {
            relay.take_in(events.recv().unwrap_or(Event::Done));
        }
        relay.ready.front().map(|&(moment, _)| moment.max(relay.started.unwrap_or_default()))
    };
    let mut turns: BinaryHeap<Reverse<(Nanos, usize)>> = (inputs.iter_mut().enumerate())
        .filter_map(|(index, input)| Some(Reverse((next_moment(input)?, index))))
        .collect();
    while let Some(Reverse((_, index))) = turns.pop() {
        let input = &mut inputs[index];
        if input.0.ready.pop_front().is_some_and(|(_, event)| !sender.send(event)) {
            return;
        }
        turns.extend(next_moment(input).map(|moment| Reverse((moment, index))));
    }
}
