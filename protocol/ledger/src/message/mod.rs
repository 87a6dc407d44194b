//! What a stream says, as plain values. `phasetop-protocol` gives each of them its bytes, and
//! `docs/contributing/protocol.md` their order.

mod payloads;

pub use payloads::*;

pub use crate::build::Exit;
use crate::build::{BuildFact, Need};
use crate::gauge_reading::GaugeReading;
use crate::ids::{GaugeId, PhaseId, ResourceId, StreamId, WorkerId};
use crate::import::ImportFact;
use crate::location::Location;
use crate::page_faults::{PageFaults, RssShare};
use crate::progress::ProgressReport;
use crate::resource::{Conflict, LockState, ResourceUse, WaitPeriod};
use crate::sampling::{ProfileChanges, SamplingState, SpanAnswer, SpanQuestion, ThreadStack};
use crate::sizes::SizeBin;
use crate::totals::{FunctionChange, FunctionTotal, RssSeen};
use crate::units::Nanos;

/// Declares every kind of message inside its class, so that no kind can be without one.
macro_rules! messages {
    ($($(#[$class_doc:meta])* $class:ident($members:ident) {
        $($(#[$doc:meta])* $name:ident($payload:ty),)*
    })*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub enum Message {
            $($($(#[$doc])* $name($payload),)*)*
        }

        /// The role of a message. Code that treats a whole class alike needs no change for a new kind.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Class {
            $($(#[$class_doc])* $class,)*
        }

        /// A [`Message`] inside its class, so that a `match` can list the kinds of one class and no others.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Classified {
            $($class($members),)*
        }

        $(
            $(#[$class_doc])*
            #[derive(Clone, Debug, PartialEq)]
            pub enum $members {
                $($name($payload),)*
            }

            impl From<$members> for Message {
                fn from(message: $members) -> Self {
                    match message {
                        $($members::$name(payload) => Self::$name(payload),)*
                    }
                }
            }
        )*

        impl From<Classified> for Message {
            fn from(message: Classified) -> Self {
                match message {
                    $(Classified::$class(message) => message.into(),)*
                }
            }
        }

        impl Message {
            pub fn class(&self) -> Class {
                match self {
                    $($(Self::$name(_) => Class::$class,)*)*
                }
            }

            /// Puts the message inside its class. `into` takes it out again.
            pub fn classify(self) -> Classified {
                match self {
                    $($(Self::$name(payload) => Classified::$class($members::$name(payload)),)*)*
                }
            }
        }
    };
}

messages! {
    /// Says whose stream this is, or where a stream, a snapshot or an interval begins or ends.
    Framing(FramingMessage) {
        /// The frames that follow belong to this stream.
        Stream(StreamId),
        /// In a recording of several sources: the one that this stream is from. It comes before `Hello`.
        Source(String),
        Hello(Hello),
        /// The frames up to the next tick replace everything known of the stream.
        Snapshot(()),
        /// Every worker is accounted for up to this moment.
        Tick(Nanos),
        /// The run finished. A stream that stops without it was cut off.
        End(()),
        /// In a recording of several streams: this one stopped here without finishing.
        Lost(()),
    }

    /// Names or describes something that later messages refer to. It is true at any time.
    Name(NameMessage) {
        Phase(PhaseName),
        Path(PathName),
        Counter(CounterName),
        Worker(WorkerName),
        /// Names the next id.
        Resource((ResourceId, String)),
        /// Names the next id.
        Gauge((GaugeId, String)),
        /// All self time of this phase is waiting, and not work.
        WaitPhase(PhaseId),
        Location(Location),
        Capabilities(Capabilities),
    }

    /// What happened in one interval, or the state at its end. In a snapshot, the interval is the
    /// whole run so far.
    Change(ChangeMessage) {
        /// Opens an interval, which the next tick closes.
        Sample(ProcessSample),
        Processors(Processors),
        Progress(ProgressReport),
        Paths(PathChanges),
        Counts(CountChanges),
        Function(FunctionChange),
        Measures(MeasureChanges),
        PageFaults(PageFaults),
        /// More runs of functions that had a size, which ended on any worker.
        Sizes(Vec<SizeBin>),
        Spans(Spans),
        OpenSpans(OpenSpans),
        Work(Work),
        GaugeReadings(Vec<(GaugeId, GaugeReading)>),
        ResourceUse(Vec<ResourceUse>),
        /// More time for which one function kept another waiting.
        Conflicts(Vec<(Conflict, Nanos)>),
        /// More of the periods in which a worker waited for resources, in order.
        WaitPeriods((WorkerId, Vec<WaitPeriod>)),
        LockState(LockState),
        /// A dependency between two functions. `None` says that some have been left out.
        Need(Option<Need>),
        Verbose(VerboseLine),
        /// So many verbose lines are missing.
        VerboseDropped(u64),
        Warning(Warning),
        /// Changes to functions were left out, so any sum so far may be short.
        FunctionsThinned(()),
        /// The probe had to leave out some pushes, pops or counts, so any total may be short.
        EventsLost(()),
    }

    /// A sum or a history since the start of the stream, which does not belong to one interval.
    Total(TotalMessage) {
        /// A function's whole sums, and whether they are exact.
        FunctionTotal((FunctionTotal, bool)),
        PathDetail(PathDetail),
        PhaseRss((PhaseId, RssSeen)),
        RssHistory(Vec<RssPoint>),
        /// Whose page faults the rises of RSS so far were put down to.
        RssShares(Vec<RssShare>),
        Timeline(Timeline),
        /// The latest state of some allocation contexts.
        Heap(Vec<HeapContext>),
        /// What an importer knows of its input besides the totals.
        Import(Box<ImportFact>),
    }

    /// A fact about the whole run. It belongs to no stream, and no ledger keeps it.
    Run(RunMessage) {
        /// In a recording that is piped: the machine that it is made on.
        Host(String),
        Run(RunFact),
        /// A fact about the jobs of a build.
        Build(Box<BuildFact>),
        /// The state of the sampler of native stacks.
        Sampling(SamplingState),
        Profile(ProfileChanges),
        /// The current stack of each thread. It replaces the message before.
        ThreadStacks(Vec<ThreadStack>),
    }

    /// A viewer's request to a probe, or the probe's answer. It changes no total.
    Request(RequestMessage) {
        Focus(Focus),
        /// The sender is about to end the probe's process with `SIGTERM`.
        Terminating(()),
        SpanQuestion(SpanQuestion),
        SpanAnswer(SpanAnswer),
    }
}

impl Message {
    /// A warning about something that happened once.
    pub fn warning(text: impl Into<String>) -> Self {
        Self::Warning(Warning { text: text.into(), count: 1 })
    }
}

impl From<ImportFact> for Message {
    fn from(fact: ImportFact) -> Self {
        Self::Import(Box::new(fact))
    }
}

impl From<BuildFact> for Message {
    fn from(fact: BuildFact) -> Self {
        Self::Build(Box::new(fact))
    }
}
