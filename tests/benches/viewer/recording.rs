//! Writes the recording of a made-up program.

use std::fs::File;
use std::io::{BufWriter, Write};

use phasetop_ledger::message::{Hello, Origin, ProcessSample, WorkerName};
use phasetop_ledger::tally::{MessageSink, PushKind, Sink, Tag, Tally, ThreadState};
use phasetop_ledger::{Bytes, Message, Nanos, WorkerId};
use phasetop_protocol::frame;

const TICK: Nanos = Nanos::from_millis(50);
pub const TICKS_AN_HOUR: u64 = 72_000;

/// A made-up run, in which each worker runs so many functions in each tick.
pub struct Run {
    pub workers: u32,
    pub ticks: u64,
    pub functions_a_tick: u64,
    pub names: u64,
    /// How many single spans each worker sends in a tick, at most.
    pub kept_spans: usize,
}

impl Run {
    pub fn write(&self, file: File, mut after_tick: impl FnMut(u64)) {
        let (mut out, mut bytes) = (BufWriter::new(file), frame::header());
        let mut packer = frame::Packer::default();
        let mut sink = MessageSink::new(|message| {
            frame::encode(&message, &mut bytes);
            if matches!(message, Message::Tick(_) | Message::End(())) {
                out.write_all(&packer.pack(&bytes)).unwrap();
                bytes.clear();
            }
        });
        sink.send(Message::Hello(Hello {
            label: "mycc".into(),
            pid: None,
            started: None,
            origin: Origin::Probe,
        }));
        let phases = ["Parse", "Lower", "RegAlloc", "Emit"].map(|name| sink.phase(name));
        let mut tallies: Vec<Tally> =
            (1..=self.workers).map(|id| Tally::new(WorkerId(id), Nanos::ZERO)).collect();
        for tally in &mut tallies {
            let (id, name) = (tally.worker(), String::new());
            sink.send(Message::Worker(WorkerName { id, name, pid: None, started: Nanos::ZERO }));
            tally.keep_spans(self.kept_spans);
        }
        let mut serial = 0;
        for tick in 0..self.ticks {
            let (start, time) = (Nanos(TICK.0 * tick), Nanos(TICK.0 * (tick + 1)));
            sink.send(Message::Sample(ProcessSample {
                time,
                rss: Some(Bytes((100 + tick % 500) << 20)),
                ..ProcessSample::default()
            }));
            for tally in &mut tallies {
                for slot in 0..self.functions_a_tick {
                    serial += 1;
                    let length = TICK.0 / self.functions_a_tick;
                    let (from, used) = (
                        start + Nanos(length * slot),
                        Nanos(length - serial * 7919 % (length / 2)),
                    );
                    let name = format!("module::function_{}", serial % self.names);
                    let phase = phases[(serial / 7 % 4) as usize];
                    tally.push_function(from, &name, Tag(0), PushKind::Begin, &mut sink);
                    tally.push_phase(from, phase, Tag(0), PushKind::Begin, &mut sink);
                    tally.close_phase(from + used, Tag(0));
                    tally.close_function(from + used, Tag(0));
                }
                tally.flush(time, ThreadState::default(), &mut sink);
            }
            sink.send(Message::Tick(time));
            after_tick(tick + 1);
        }
        sink.send(Message::End(()));
    }
}
