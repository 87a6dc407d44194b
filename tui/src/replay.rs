//! A recording's model at any moment: loading, following a file that grows, and seeking.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use phasetop_ledger::{Message, Nanos, StreamId};
use phasetop_model::model::{Model, SpanStore};
use phasetop_protocol::event::Event;
use phasetop_protocol::frame::Decoder;
use phasetop_protocol::recording;

/// A seek decodes about this much at most, until there would be too many keyframes.
const KEYFRAME_BYTES: u64 = 512 << 10;
const MOST_KEYFRAMES: usize = 128;
/// Keyframes take memory in step with the file. For each function that a keyframe cannot share with the
/// one before, it is so many bytes of the file away from that one, and a function takes about as much
/// memory as those bytes unpack to. Any other function adds one byte, for its place in the index.
const COPIED_FUNCTION_BYTES: u64 = 100;
/// A keyframe also copies every path, with its durations.
const COPIED_PATH_BYTES: u64 = 40;
/// The file is decoded in batches of this size, and so many may wait for the model. They are few and
/// small, since whatever has been decoded past the moment that was wanted is thrown away.
const BATCH_BYTES: usize = 8 << 10;
const BATCHES_AHEAD: usize = 4;
/// A writer that takes no lock, as in `ssh … > FILE`, shows itself only by making the file grow.
/// Nothing tells when it has left, so we guess that it has after this long without growth.
const QUIET_TIME: Duration = Duration::from_secs(1);

/// An offset in the file, and the model of everything before it.
#[derive(Clone)]
struct Checkpoint {
    model: Model,
    offset: u64,
    stream: StreamId,
}

impl Checkpoint {
    /// A copy without the single spans.
    fn keyframe(&mut self) -> Self {
        let mut spans = SpanStore::disabled();
        self.model.swap_span_store(&mut spans);
        let copy = self.clone();
        self.model.swap_span_store(&mut spans);
        copy
    }

    /// How many functions it has, and how many of those it shares with no other checkpoint.
    fn count_functions(&self) -> (u64, u64) {
        let tables = self.model.processes().iter().map(|process| process.ledger.functions.rows());
        tables.fold((0, 0), |(all, own), rows| {
            (all + rows.len() as u64, own + rows.unshared() as u64)
        })
    }

    /// Reads on, until `is_there` says so after a tick. Says whether it got to the file's end first.
    fn advance(&mut self, file: &File, mut is_there: impl FnMut(&Self) -> bool) -> Result<bool> {
        // Decoding takes about as long as applying, so another thread does it meanwhile.
        thread::scope(|scope| {
            let (start, (sender, batches)) = (self.offset, mpsc::sync_channel(BATCHES_AHEAD));
            let decoding = scope.spawn(move || decode(file, start, &sender));
            for (message, offset) in batches.into_iter().flatten() {
                self.offset = offset;
                let is_tick = matches!(message, Message::Tick(_));
                match message {
                    Message::Stream(stream) => self.stream = stream,
                    message => self.model.apply_message(self.stream, message),
                }
                if is_tick && is_there(self) {
                    return Ok(false);
                }
            }
            decoding.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(|()| true)
        })
    }
}

/// Sends the messages from `start` on, each with the offset after it, until the file ends, a frame is
/// corrupt, or nobody listens.
fn decode(mut file: &File, start: u64, batches: &SyncSender<Vec<(Message, u64)>>) -> Result<()> {
    file.seek(SeekFrom::Start(start))?;
    let (mut decoder, mut bytes) = (Decoder::resuming_at(start), vec![0; BATCH_BYTES]);
    while let length @ 1.. = file.read(&mut bytes)? {
        decoder.feed(&bytes[..length]);
        let mut batch = Vec::new();
        let fault = loop {
            match decoder.next_message() {
                Ok(Some(message)) => batch.push((message, decoder.offset())),
                end => break end.err(),
            }
        };
        if batches.send(batch).is_err() {
            break;
        } else if let Some(fault) = fault {
            return Err(fault.into());
        }
    }
    Ok(())
}

/// There is one store of single spans, for the whole file. The model that is shown has it, and the
/// keyframes have none.
pub struct Replay {
    path: PathBuf,
    file: File,
    /// In order. The first is the file's start.
    keyframes: Vec<Checkpoint>,
    keyframe_bytes: u64,
    /// As far as the file has been read.
    end: Checkpoint,
    /// The file's length when it was found to be complete.
    final_length: Option<u64>,
    /// When the file was last seen to grow without a lock on it.
    unlocked_growth: Option<Instant>,
    /// While the file is being loaded, how much of it is, from 0 to 1.
    progress: Option<f64>,
    /// An earlier moment, if one is shown.
    shown: Option<Checkpoint>,
}

impl Replay {
    /// `empty` is a model that has had no event.
    pub fn open(path: &Path, empty: Model) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        let mut end = Checkpoint { model: empty, offset: 0, stream: StreamId(0) };
        let (path, keyframes) = (path.into(), vec![end.keyframe()]);
        Ok(Self {
            path,
            file,
            keyframes,
            keyframe_bytes: KEYFRAME_BYTES,
            end,
            final_length: None,
            unlocked_growth: None,
            progress: None,
            shown: None,
        })
    }

    pub fn model(&self) -> &Model {
        &self.shown.as_ref().unwrap_or(&self.end).model
    }

    pub fn last_model(&self) -> &Model {
        &self.end.model
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn progress(&self) -> Option<f64> {
        self.progress
    }

    pub fn is_at_end(&self) -> bool {
        self.shown.is_none()
    }

    /// Reads what is new, for about `budget`. Says whether there was anything, or anything changed.
    pub fn load(&mut self, budget: Duration) -> bool {
        let before = (self.end.offset, self.final_length);
        self.swap_span_stores();
        let loaded = self.try_load(Instant::now() + budget);
        self.swap_span_stores();
        if let Err(error) = loaded {
            self.end
                .model
                .apply(Event::Failed(format!("cannot read {}: {error:#}", self.path.display())));
            self.close(self.file.metadata().map_or(0, |file| file.len()));
        }
        before != (self.end.offset, self.final_length)
    }

    /// Moves the single spans from the earlier moment that is shown to the end, or back again.
    fn swap_span_stores(&mut self) {
        if let Some(shown) = &mut self.shown {
            let mut spans = SpanStore::disabled();
            self.end.model.swap_span_store(&mut spans);
            shown.model.swap_span_store(&mut spans);
            self.end.model.swap_span_store(&mut spans);
        }
    }

    fn try_load(&mut self, deadline: Instant) -> Result<()> {
        // Asked first: what a writer adds before it leaves is then sure to be read.
        let is_written = recording::is_being_written(&self.path);
        let Ok(file) = self.path.metadata().or_else(|_| self.file.metadata()) else {
            return Ok(());
        };
        if file.len() < self.end.offset
            || self.final_length.is_some_and(|length| length != file.len())
        {
            // The file has been rewritten, as happens when it reaches its size limit, or it was not
            // complete after all.
            let has_grown = self.final_length.is_some_and(|length| length < file.len());
            let mut empty = self.keyframes[0].model.clone();
            empty.swap_span_store(&mut SpanStore::default());
            *self = Self::open(&self.path, empty)?;
            self.unlocked_growth = (has_grown && !is_written).then(Instant::now);
        } else if self.final_length.is_some() {
            return Ok(());
        }
        let offset = self.end.offset;
        while Instant::now() < deadline {
            let due = self.next_keyframe_offset();
            if self.end.advance(&self.file, |checkpoint| {
                checkpoint.offset >= due || Instant::now() >= deadline
            })? {
                self.progress = None;
                if let Some(when) =
                    self.unlocked_growth.as_mut().filter(|_| self.end.offset > offset)
                {
                    *when = Instant::now();
                }
                let may_grow = self.unlocked_growth.is_some_and(|when| when.elapsed() < QUIET_TIME);
                if !is_written && !may_grow {
                    self.close(file.len());
                }
                return Ok(());
            }
            if self.end.offset >= self.next_keyframe_offset() {
                self.add_keyframe();
            }
        }
        self.progress = Some((self.end.offset as f64 / file.len().max(1) as f64).min(1.0));
        Ok(())
    }

    /// It moves on as functions change.
    fn next_keyframe_offset(&self) -> u64 {
        let last = &self.keyframes[self.keyframes.len() - 1];
        let ((earlier, _), (all, own)) = (last.count_functions(), self.end.count_functions());
        // New functions take their memory with or without keyframes.
        let copied = own.saturating_sub(all.saturating_sub(earlier));
        let paths = self.end.model.names.paths().len() as u64;
        let spacing = all + copied * COPIED_FUNCTION_BYTES + paths * COPIED_PATH_BYTES;
        last.offset + self.keyframe_bytes.max(spacing)
    }

    fn add_keyframe(&mut self) {
        self.keyframes.push(self.end.keyframe());
        if self.keyframes.len() > MOST_KEYFRAMES {
            self.keyframes = std::mem::take(&mut self.keyframes).into_iter().step_by(2).collect();
            self.keyframe_bytes *= 2;
        }
    }

    fn close(&mut self, length: u64) {
        self.end.model.finish();
        (self.final_length, self.progress) = (Some(length), None);
    }

    /// Shows the first tick at or after `moment`, or the end.
    pub fn seek(&mut self, moment: Nanos) {
        self.swap_span_stores();
        let mut earlier_shown = self.shown.take();
        if moment < self.end.model.now() {
            self.shown = self.checkpoint_at(moment, &mut earlier_shown);
            self.swap_span_stores();
        }
        // A large model takes long to free, and the picture need not wait for that.
        if let Some(checkpoint) = earlier_shown {
            thread::spawn(move || drop(checkpoint));
        }
    }

    /// The first tick at or after `moment`, unless that is the end. It takes `shown` if it can go on
    /// from there.
    fn checkpoint_at(&self, moment: Nanos, shown: &mut Option<Checkpoint>) -> Option<Checkpoint> {
        // When the command's probe connects, earlier samples are dropped and the clock restarts.
        // Keyframes from before that lie before the run's moment 0.
        let started = self.end.model.started();
        let has_begun = |checkpoint: &Checkpoint| checkpoint.model.started() >= started;
        let is_earlier =
            |checkpoint: &Checkpoint| !has_begun(checkpoint) || checkpoint.model.now() <= moment;
        let earlier = self.keyframes.partition_point(is_earlier);
        let keyframe = &self.keyframes[earlier.saturating_sub(1)];
        let is_nearer = |shown: &Checkpoint| shown.offset >= keyframe.offset && is_earlier(shown);
        let mut checkpoint =
            shown.take_if(|shown| is_nearer(shown)).unwrap_or_else(|| keyframe.clone());
        let is_there = |checkpoint: &Checkpoint| {
            has_begun(checkpoint) && checkpoint.model.has_data() && checkpoint.model.now() >= moment
        };
        // A fault lies at the end of what was loaded, and is shown there.
        let has_arrived = is_there(&checkpoint)
            || checkpoint.advance(&self.file, is_there).is_ok_and(|is_at_end| !is_at_end);
        (has_arrived && checkpoint.model.now() < self.end.model.now()).then_some(checkpoint)
    }
}
