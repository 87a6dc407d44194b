//! Where events come from. Each source works on threads of its own, and knows nothing of views.

mod arguments;
mod arrivals;
mod attach;
mod cargo;
mod child;
mod connection;
mod discover;
mod file;
mod jobs;
mod launch;
mod program_kind;
mod several;
mod stacks;
mod stream;
mod unprobed;

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Result, ensure};
use phasetop_import as import;
use phasetop_ledger::message::Focus;
use phasetop_model::build::{Arguments, JobOptions};
use phasetop_model::model::Model;
use phasetop_model::profile::SamplingOptions;
use phasetop_output::report::Selection;
use phasetop_protocol::event::{self, Event, Sender};
use phasetop_protocol::recording::FileAccess;

use arguments::ArgumentFilter;
use attach::Connections;
pub use child::{Child, Streams};
pub use discover::{Probed, folder_problems, probed_among, probed_processes};
pub use file::is_recording_file;
pub use jobs::naming;
pub use launch::Launch;
pub use program_kind::{ProgramKind, is_program};
use several::Delivery;
pub use several::SourceName;
pub use stacks::StackSampling;

/// What to watch.
#[derive(Clone, Debug)]
pub enum Source {
    Processes(Vec<Probed>),
    File(PathBuf, import::ImportOptions),
    StandardInput(import::ImportOptions),
    Command(Launch),
    /// Every probed process, or each with this name, as they come and go. It is never done.
    Arrivals {
        name: Option<String>,
    },
    /// Sources that add up to one run. None of them is a command.
    Several {
        parts: Vec<(SourceName, Source)>,
        /// Running processes among them give their state, and are not followed to their end.
        stops_at_state: bool,
    },
}

/// What is asked of a live source's processes.
#[derive(Clone, Debug, Default)]
pub struct Wishes {
    pub focus: Focus,
    pub sampling: SamplingOptions,
    pub jobs: JobOptions,
}

impl From<Focus> for Wishes {
    fn from(focus: Focus) -> Self {
        Self { focus, ..Self::default() }
    }
}

impl From<JobOptions> for Wishes {
    fn from(jobs: JobOptions) -> Self {
        Self { jobs, ..Self::default() }
    }
}

impl From<&Selection> for Wishes {
    fn from(selection: &Selection) -> Self {
        Self { focus: selection.focus(), sampling: selection.sampling, jobs: selection.jobs }
    }
}

/// An open source. Its last event is [`Event::Done`].
pub struct Feed {
    events: Receiver<Event>,
    /// One for each source that is live.
    connections: Vec<Arc<Connections>>,
    stacks: StackSampling,
    filter: RefCell<ArgumentFilter>,
    /// What the filter has taken out of the latest event, for the screen.
    for_screen: Cell<Option<Event>>,
    /// The event that [`Self::wait_for_first`] has waited for.
    first: Cell<Option<Event>>,
    wants_terminal: Cell<bool>,
    /// See [`Source::is_stored`].
    pub is_stored: bool,
    /// Who may read a recording of it.
    pub access: FileAccess,
    /// The command that was started.
    pub child: Option<Child>,
}

impl Source {
    /// Whether this source is of a kind, or one of its parts is.
    pub fn any_part(&self, is_of_kind: &impl Fn(&Self) -> bool) -> bool {
        match self {
            Self::Several { parts, .. } => parts.iter().any(|(_, part)| is_of_kind(part)),
            one => is_of_kind(one),
        }
    }

    /// Whether all of it is in files or folders, and can be read without waiting.
    pub fn is_stored(&self) -> bool {
        !self.any_part(
            &|part| !matches!(part, Self::File(path, _) if path.is_file() || path.is_dir()),
        )
    }

    /// Who may read the files that are made from this source. What comes of a recording that only
    /// its owner can read may hold the same secrets, and of a pipe nothing is known.
    pub fn output_access(&self, arguments: Arguments) -> FileAccess {
        let is_private = |part: &Self| match part {
            Self::File(path, _) => !part.is_stored() || file::is_private(path),
            _ => matches!(part, Self::StandardInput(_)),
        };
        match arguments {
            Arguments::Kept => FileAccess::OwnerOnly,
            Arguments::ScreenOnly if self.any_part(&is_private) => FileAccess::OwnerOnly,
            Arguments::ScreenOnly | Arguments::Hidden => FileAccess::Usual,
        }
    }

    /// The same source, of which an importer may leave out what `purpose` does not need.
    pub fn read_for(mut self, purpose: import::Purpose) -> Self {
        if let Self::File(_, options) | Self::StandardInput(options) = &mut self {
            options.purpose = purpose;
        }
        self
    }

    /// The same source, for a command that tells the state of running processes as it is now.
    pub fn stopping_at_state(self) -> Self {
        match self {
            Self::Several { parts, .. } => Self::Several { parts, stops_at_state: true },
            one => one,
        }
    }

    /// Starts reading, and gives the model that the events are for. `streams` is for a command.
    pub fn open(self, wishes: impl Into<Wishes>, streams: Streams) -> Result<(Feed, Model)> {
        let wishes: Wishes = wishes.into();
        let jobs = wishes.jobs;
        ensure!(
            !jobs.traces_every_process || matches!(self, Self::Command(_)),
            "--every-process needs a command that phasetop starts: put one after `--`"
        );
        ensure!(
            !jobs.times_passes || matches!(self, Self::Command(_)),
            "--passes needs a cargo build that phasetop starts, such as `-- cargo build`"
        );
        ensure!(
            !jobs.shows_llvm || matches!(self, Self::Command(_)),
            "--llvm needs a command that phasetop starts: put one after `--`"
        );
        // Only a running program gains by getting far ahead of the model, and a backlog takes memory.
        let is_stored = self.is_stored();
        let (sender, events) = if is_stored { event::channel_of(16) } else { event::channel() };
        let mut model = Model::default();
        model.pin(wishes.focus.functions().cloned().collect());
        let filter = RefCell::new(match &self {
            Self::Command(launch) => {
                ArgumentFilter::for_processes(jobs.arguments, &launch.arguments)
            }
            Self::Processes(_) => ArgumentFilter::for_processes(jobs.arguments, &[]),
            _ => ArgumentFilter::for_recordings(jobs.arguments),
        });
        let (access, mut connections) = (self.output_access(jobs.arguments), Vec::new());
        if let Self::Command(launch) = &self {
            model.set_command(launch.title.clone());
        }
        let child = self.start(&wishes, streams, &mut connections, sender)?;
        let (for_screen, first, wants_terminal, mut stacks) = Default::default();
        for source in &connections {
            StackSampling::join(&mut stacks, source.stacks());
        }
        let feed = Feed {
            events,
            connections,
            stacks,
            filter,
            for_screen,
            first,
            wants_terminal,
            is_stored,
            access,
            child,
        };
        Ok((feed, model))
    }

    /// Starts the threads that read this source, and adds the connections of each live part to
    /// `connections`. It gives the command that it has started, if this source is one.
    fn start(
        self,
        wishes: &Wishes,
        streams: Streams,
        connections: &mut Vec<Arc<Connections>>,
        sender: Sender,
    ) -> Result<Option<Child>> {
        let mut connect = |stacks: StackSampling| {
            let own = Arc::new(Connections::new(wishes.focus.clone(), stacks));
            connections.push(Arc::clone(&own));
            own
        };
        let sampler = || StackSampling::start(wishes.sampling, sender.clone());
        match self {
            Self::Processes(all) => attach::start(&all, &connect(sampler()), wishes.jobs, sender)?,
            Self::File(path, options) => file::start(path, options, sender)?,
            Self::StandardInput(options) => file::start_standard_input(options, sender)?,
            Self::Arrivals { name } => arrivals::start(name, connect(Default::default()), sender),
            Self::Command(launch) => {
                let own = connect(sampler());
                return launch::start(&launch, streams, wishes.jobs, own, sender).map(Some);
            }
            Self::Several { parts, stops_at_state } => {
                let mut inputs = Vec::new();
                for (name, part) in parts {
                    let pace = match &part {
                        Self::Processes(all) if stops_at_state => Delivery::UntilStates(all.len()),
                        _ if part.is_stored() => Delivery::Stored,
                        _ => Delivery::Live,
                    };
                    // Hundreds of files may be waiting for their turn, so each gets little room to
                    // read ahead.
                    let is_stored = pace == Delivery::Stored;
                    let (own, events) =
                        if is_stored { event::channel_of(1) } else { event::channel() };
                    part.start(wishes, streams, connections, own)?;
                    inputs.push(several::JoinedSource { name, events, pace });
                }
                several::join(inputs, sender);
            }
        }
        Ok(None)
    }
}

impl Feed {
    /// The next event, unless none comes in time or the source is done.
    pub fn next(&self, patience: Duration) -> Option<Event> {
        if let Some(event) = self.for_screen.take() {
            return Some(event);
        }
        match self.first.take().map_or_else(|| self.events.recv_timeout(patience), Ok) {
            Ok(event) => Some(self.filtered(event)),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => Some(Event::Done),
        }
    }

    /// Waits for as long as it takes until there is something to show.
    pub fn wait_for_first(&self) {
        self.first.set(self.events.recv().ok());
    }

    /// Whether the command is stopped until it is given the terminal, as at a password prompt.
    pub fn wants_terminal(&self) -> bool {
        self.wants_terminal.get()
    }

    fn filtered(&self, event: Event) -> Event {
        if let Event::WantsTerminal(_) | Event::Exited(_) = event {
            self.wants_terminal.set(matches!(event, Event::WantsTerminal(true)));
        }
        let (event, for_screen) = self.filter.borrow_mut().pass(event);
        self.for_screen.set(for_screen);
        event
    }

    pub fn stacks(&self) -> &StackSampling {
        &self.stacks
    }

    /// Tells every probe, present or still to come, what this viewer asks of it.
    pub fn set_focus(&self, focus: Focus) {
        for source in &self.connections {
            source.set_focus(focus.clone());
        }
    }
}
