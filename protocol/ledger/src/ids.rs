//! Typed numbers that stand for names. Each is meaningful within one stream only.

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            /// The id as a position in a table.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

id! {
    /// A phase's name.
    PhaseId
}
id! {
    /// A stack of phases.
    PathId
}
id! {
    /// A counter's name.
    CounterId
}
id! {
    /// A gauge's name.
    GaugeId
}
id! {
    /// The name of a lock, or of anything else that workers wait for and hold.
    ResourceId
}
id! {
    /// A thread that has opened a span. Never reused.
    WorkerId
}
id! {
    /// One process's messages, among those of several.
    StreamId
}
id! {
    /// The system's id of a process.
    Pid
}
id! {
    /// A job of a build.
    JobId
}
id! {
    /// A process of a build. Unlike a [`Pid`], it is never reused.
    ProcessId
}

impl PhaseId {
    /// Stands for every phase past the cap on names.
    pub const OTHER: Self = Self(0);
}

impl PathId {
    /// The empty path, shown as `(no phase)`.
    pub const ROOT: Self = Self(0);
    /// The path `(other)`. A phase whose own path is past a cap is filed right under it.
    pub const OTHER: Self = Self(1);
}

impl CounterId {
    /// Stands for every counter past the cap on names.
    pub const OTHER: Self = Self(0);
}

impl ResourceId {
    /// Stands for every resource past the cap on names.
    pub const OTHER: Self = Self(0);
}

impl WorkerId {
    /// Holds the totals that are no longer kept for each worker.
    pub const OTHER: Self = Self(0);
}
