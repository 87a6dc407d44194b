//! The open set of quantities that a path, a function or a worker can have besides its times.
//!
//! They travel as pairs of an id and a value, and a reader skips the ids that it does not know. The
//! wire, the ledger and the model treat them all alike, so a new one is a row here plus its source.

use std::ops::AddAssign;

use crate::quality::Quality;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Nanos,
    Bytes,
    Count,
}

macro_rules! measures {
    ($($(#[$doc:meta])* $id:literal $name:ident $key:literal $unit:ident $quality:ident,)*) => {
        /// A quantity that adds up over spans, workers and processes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Measure {
            $($(#[$doc])* $name = $id,)*
        }

        impl Measure {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            /// Its key in JSON.
            pub fn key(self) -> &'static str {
                match self { $(Self::$name => $key,)* }
            }

            pub fn unit(self) -> Unit {
                match self { $(Self::$name => Unit::$unit,)* }
            }

            /// The best quality that a value of it can have.
            pub fn quality(self) -> Quality {
                match self { $(Self::$name => Quality::$quality,)* }
            }
        }
    };
}

// An id is part of the wire format, and is never changed or used again.
measures! {
    /// The part of self time in which the thread was on a CPU.
    1 Cpu "cpu_ns" Nanos Estimated,
    /// The part of self time in which the thread could have run, and waited for a CPU.
    2 Runnable "runnable_ns" Nanos Estimated,
    /// The part of self time in which the thread slept, as for a lock, a timer or I/O.
    3 Blocked "blocked_ns" Nanos Estimated,
    /// The part of self time that the program declared as waiting.
    4 Wait "wait_ns" Nanos Exact,
    /// The time that other workers waited for locks that this held, summed over them.
    5 Blame "blame_ns" Nanos Estimated,
    /// Time divided, at each moment, by the number of jobs that were running.
    6 Weighted "weighted_ns" Nanos Exact,
    /// The part of blocked time in which the thread waited for Python's global interpreter lock.
    7 Gil "gil_ns" Nanos Estimated,
}

impl Measure {
    pub fn id(self) -> u64 {
        self as u64
    }

    /// `None` for a measure of a later version.
    pub fn from_id(id: u64) -> Option<Self> {
        Self::ALL.iter().copied().find(|measure| measure.id() == id)
    }
}

/// A value for each of some measures. It allocates nothing while it is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Measures(Vec<(Measure, u64)>);

impl Measures {
    pub fn get(&self, measure: Measure) -> Option<u64> {
        self.iter().find_map(|(own, value)| (own == measure).then_some(value))
    }

    pub fn add(&mut self, measure: Measure, value: u64) {
        match self.0.binary_search_by_key(&measure, |&(own, _)| own) {
            Ok(at) => self.0[at].1 = self.0[at].1.saturating_add(value),
            Err(at) => self.0.insert(at, (measure, value)),
        }
    }

    /// In order of id.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Measure, u64)> {
        self.0.iter().copied()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl AddAssign<&Self> for Measures {
    #[inline]
    fn add_assign(&mut self, other: &Self) {
        for (measure, value) in other.iter() {
            self.add(measure, value);
        }
    }
}

impl FromIterator<(Measure, u64)> for Measures {
    fn from_iter<I: IntoIterator<Item = (Measure, u64)>>(values: I) -> Self {
        let mut measures = Self::default();
        for (measure, value) in values {
            measures.add(measure, value);
        }
        measures
    }
}
