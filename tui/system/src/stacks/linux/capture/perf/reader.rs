//! A buffer for each CPU, and the thread that empties them.
//!
//! A sample takes 64 KiB of a buffer however small its stack is, so a buffer holds few. Next to
//! hundreds of busy threads the sampler may wait a second for its turn on a CPU. This thread does
//! nothing but copy records out, so its own share of the CPU is enough for it.
//!
//! A CPU on which a Python program is sampled gets a thread of its own, as `python_watch.rs` explains.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use super::descriptors;
use super::event::{Cpu, EventSettings, PerfEvent};
use super::python_watch::{self, PythonWatch};
use super::record::{PerfRecord, RecordKind};
use super::ring::{RECORD_BYTES, RingBuffer};
use crate::locking::lock;
use crate::stacks::platform::clock;
use crate::stacks::platform::interpreters::Interpreters;
use crate::stacks::sample::Moment;
use crate::{os, procfs};

/// An ordinary user may lock 8 MiB, and beside that 516 KiB for each CPU. The buffers share the
/// first, or have the second if that is more. Either way, some is left for single samples.
const BYTES_IN_ALL: usize = 8 << 20;
const BYTES_FOR_EACH_CPU: usize = 512 << 10;
const LARGEST_BUFFER: usize = 4 << 20;
const SMALLEST_BUFFER: usize = 2 * RECORD_BYTES;
/// While the sampler does not fetch them, samples past this many bytes of stack lose theirs.
const MOST_STACK_BYTES: usize = 128 << 20;
/// Records past this many are dropped.
const MOST_RECORDS: usize = 1 << 18;

/// What has happened since the last batch.
#[derive(Default)]
pub struct RecordBatch {
    /// In the order of their moments.
    pub records: Vec<PerfRecord>,
    /// Later records are left for the next batch, since some that came before them may be missing.
    pub until: Moment,
    /// A buffer has been full, so records of any process may be missing.
    pub has_lost: bool,
}

/// The event that owns each CPU's buffer.
type Owners = Arc<[(Cpu, PerfEvent)]>;

pub struct RingReader {
    pub owners: Owners,
    /// Each byte asks for a batch, and closing it ends the thread.
    requests: Option<PipeWriter>,
    batches: Receiver<RecordBatch>,
    thread: Option<JoinHandle<()>>,
}

impl RingReader {
    pub fn start(interpreters: Interpreters) -> io::Result<Self> {
        let (request_reader, requests) = io::pipe()?;
        let (stop, stopper) = io::pipe()?;
        let ((batch_sender, batches), (outcome_sender, outcome)) =
            (mpsc::channel(), mpsc::channel());
        // The thread opens the buffers itself, because an event hangs up when its thread ends.
        let work = move || match open_buffers() {
            Ok((owners, rings)) => {
                let _ = outcome_sender.send(Ok(Arc::clone(&owners)));
                let rings = rings
                    .into_iter()
                    .map(|ring| Mutex::new((ring, PythonWatch::default())))
                    .collect();
                let buffers = Buffers {
                    owners: &owners,
                    rings,
                    batch: Mutex::default(),
                    interpreters: &interpreters,
                };
                serve(&buffers, request_reader, &batch_sender, (&stop, stopper));
            }
            Err(error) => _ = outcome_sender.send(Err(error)),
        };
        let thread = Some(thread::Builder::new().name("perf-reader".into()).spawn(work)?);
        let owners = outcome.recv().map_err(io::Error::other)??;
        Ok(Self { owners, requests: Some(requests), batches, thread })
    }

    pub fn next_batch(&mut self) -> RecordBatch {
        let is_asked = self.requests.as_mut().is_some_and(|pipe| pipe.write_all(&[0]).is_ok());
        is_asked.then(|| self.batches.recv().ok()).flatten().unwrap_or_default()
    }
}

/// Waits until the locked memory has been given back, since the next reader will need it.
impl Drop for RingReader {
    fn drop(&mut self) {
        self.requests = None;
        self.thread.take().map(JoinHandle::join);
    }
}

fn buffer_bytes(cpus: usize) -> usize {
    (BYTES_IN_ALL / cpus.next_power_of_two()).clamp(BYTES_FOR_EACH_CPU, LARGEST_BUFFER)
}

/// Makes them smaller until they fit, since the limit may be lower, or another viewer uses some.
fn open_buffers() -> io::Result<(Owners, Vec<RingBuffer>)> {
    let cpus = procfs::online_cpus()?;
    let mut bytes = buffer_bytes(cpus.len());
    loop {
        let open = |&cpu: &u32| {
            let owner = EventSettings::buffer_owner(bytes / 4).open(None, Some(Cpu(cpu)))?;
            let ring = RingBuffer::map(&owner, bytes)?;
            Ok(((Cpu(cpu), owner), ring))
        };
        match cpus.iter().map(open).collect::<io::Result<(Vec<_>, _)>>() {
            Err(error) if error.kind() == io::ErrorKind::OutOfMemory && bytes > SMALLEST_BUFFER => {
                bytes /= 2;
            }
            outcome => return outcome.map(|(owners, rings)| (owners.into(), rings)),
        }
    }
}

/// What the threads that empty the buffers share.
struct Buffers<'a> {
    owners: &'a Owners,
    /// One for each owner.
    rings: Vec<Mutex<(RingBuffer, PythonWatch)>>,
    /// It is locked after a ring, and has the bytes of stack that it holds.
    batch: Mutex<(RecordBatch, usize)>,
    interpreters: &'a Interpreters,
}

impl Buffers<'_> {
    /// Moves one buffer's records to the batch. Says whether Python has been sampled on its CPU.
    fn drain(&self, index: usize, took_cpu: Option<Moment>) -> bool {
        let (ring, python) = &mut *lock(&self.rings[index]);
        let mut records = Vec::new();
        let has_lost = ring.drain(|record| records.push(record));
        python.read_frames(&records, &self.owners[index], took_cpu, self.interpreters);
        records.retain(|record| !matches!(record.kind, RecordKind::Switched { .. }));
        let (batch, stack_bytes) = &mut *lock(&self.batch);
        batch.has_lost |= has_lost;
        for record in records {
            batch.add(record, stack_bytes);
        }
        python.has_threads()
    }

    /// Empties one buffer, on that buffer's own CPU, until `stop` is closed.
    fn follow(&self, index: usize, stop: &PipeReader) {
        let (cpu, owner) = &self.owners[index];
        let is_bound = python_watch::bind_to(*cpu);
        while !descriptors::wait_until_readable([stop.as_fd(), owner.file().as_fd()].into_iter())[0]
        {
            self.drain(index, is_bound.then(clock::now));
        }
    }

    /// Takes the records up to the moment.
    fn take_batch(&self, until: Moment) -> RecordBatch {
        let (batch, stack_bytes) = &mut *lock(&self.batch);
        batch.records.sort_by_key(|record| record.moment);
        let count = batch.records.partition_point(|record| record.moment < until);
        let next =
            RecordBatch { records: batch.records.split_off(count), ..RecordBatch::default() };
        *stack_bytes = 0;
        RecordBatch { until, ..std::mem::replace(batch, next) }
    }
}

fn serve(
    buffers: &Buffers<'_>,
    mut requests: PipeReader,
    batches: &Sender<RecordBatch>,
    (stop, stopper): (&PipeReader, PipeWriter),
) {
    os::ask_for_short_time_slices();
    let owners = buffers.owners;
    thread::scope(|scope| {
        // Closing it ends the threads that single buffers have.
        let _stopper = stopper;
        let mut has_follower = vec![false; owners.len()];
        loop {
            let own = owners.iter().zip(&has_follower).filter(|(_, has_one)| !**has_one);
            let own = own.map(|((_, owner), _)| owner.file().as_fd());
            let is_asked =
                descriptors::wait_until_readable([requests.as_fd()].into_iter().chain(own))[0];
            let until = clock::now();
            for (index, has_one) in has_follower.iter_mut().enumerate() {
                if *has_one && !is_asked {
                    continue;
                }
                let has_python = buffers.drain(index, None);
                if has_python && !*has_one {
                    let follow = move || buffers.follow(index, stop);
                    let builder = thread::Builder::new().name("python-reader".into());
                    *has_one = builder.spawn_scoped(scope, follow).is_ok();
                }
            }
            if is_asked
                && (requests.read_exact(&mut [0]).is_err()
                    || batches.send(buffers.take_batch(until)).is_err())
            {
                return;
            }
        }
    });
}

impl RecordBatch {
    fn add(&mut self, mut record: PerfRecord, stack_bytes: &mut usize) {
        if let RecordKind::Sample(_, snapshot) = &mut record.kind {
            *stack_bytes += snapshot.as_ref().map_or(0, |snapshot| snapshot.stack.len());
            snapshot.take_if(|_| *stack_bytes > MOST_STACK_BYTES);
        }
        if let RecordKind::PageFault(..) = record.kind {
            // They can be far more than all other records, and must not take their place.
            if self.records.len() < MOST_RECORDS / 16 {
                self.records.push(record);
            }
        } else if self.records.len() < MOST_RECORDS {
            self.records.push(record);
        } else {
            self.has_lost = true;
        }
    }
}

#[test]
fn the_buffers_of_any_machine_fit_in_what_an_ordinary_user_may_lock() {
    for cpus in 1..=1024 {
        let (allowed, page) = ((8 << 20) + cpus * (516 << 10), 4 << 10);
        let spare = allowed - cpus * (buffer_bytes(cpus) + page);
        assert!(buffer_bytes(cpus).is_power_of_two() && spare >= 15 * (RECORD_BYTES + page));
    }
}
