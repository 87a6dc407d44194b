//! The places in the host's source that open spans. Each is a static, which tells the hub about
//! itself when it is first used.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

use phasetop_ledger::location::{Located, Location};
use phasetop_ledger::message::Site;
use phasetop_ledger::name;
use phasetop_ledger::tally::Tag;

use super::{event, hub, local, state, sys};

/// The [`event::literal_tag`] of the phase that a site opens. All zeros is its first state, so C can
/// make one too.
#[repr(transparent)]
pub struct SiteTag(AtomicU32);

impl SiteTag {
    const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    /// `None` until the site has been registered.
    #[inline(always)]
    pub fn get(&self) -> Option<Tag> {
        // Acquire: the hub has the name before anyone reads an event with its id.
        Some(Tag(self.0.load(Acquire))).filter(|&tag| tag != Tag(0))
    }

    /// `None` where the hub cannot be asked. The span is then pushed by its name. Phases are listed
    /// by their `order`.
    #[cold]
    pub fn register(
        &self,
        name: &str,
        is_wait: bool,
        order: Site,
        (file, line): (&str, u32),
    ) -> Option<Tag> {
        let tag = with_hub(|hub| {
            let phase = hub.phase(name, order);
            if is_wait {
                hub.mark_wait(phase);
            }
            announce(hub, Located::Phase, name, file, line);
            event::literal_tag(phase)
        })?;
        self.0.store(tag.0, Release);
        Some(tag)
    }
}

/// One use of `phase!` or `wait!` in the source.
#[doc(hidden)]
pub struct PhaseSite {
    pub(super) name: &'static str,
    pub(super) is_wait: bool,
    file: &'static str,
    site: Site,
    pub(super) tag: SiteTag,
}

impl PhaseSite {
    pub const fn new(
        name: &'static str,
        is_wait: bool,
        file: &'static str,
        line: u32,
        column: u32,
    ) -> Self {
        Self { name, is_wait, file, site: Site { line, column }, tag: SiteTag::new() }
    }

    pub(super) fn register(&self) -> Option<Tag> {
        self.tag.register(self.name, self.is_wait, self.site, (self.file, self.site.line))
    }
}

/// One function that has the attribute `timed`.
#[doc(hidden)]
pub struct TimedSite {
    file: &'static str,
    line: u32,
    is_phase: bool,
    is_announced: AtomicBool,
    tag: SiteTag,
}

impl TimedSite {
    pub const fn new(is_phase: bool, file: &'static str, line: u32) -> Self {
        Self { file, line, is_phase, is_announced: AtomicBool::new(false), tag: SiteTag::new() }
    }

    /// Gives `name` back, and registers this site with the hub the first time.
    #[inline(always)]
    pub fn located(&self, name: &'static str) -> &'static str {
        if !self.is_announced.load(Relaxed) && state::is_running() {
            self.announce(name);
        }
        name
    }

    /// For a site that is a phase of this name.
    #[inline(always)]
    pub(super) fn tag(&self, name: &str) -> Option<Tag> {
        let register = || self.tag.register(name, false, Site::default(), (self.file, self.line));
        self.tag.get().or_else(register)
    }

    #[cold]
    fn announce(&self, name: &str) {
        let subject = if self.is_phase { Located::Phase } else { Located::Function };
        let is_announced = with_hub(|hub| announce(hub, subject, name, self.file, self.line));
        self.is_announced.store(is_announced.is_some(), Relaxed);
    }
}

fn with_hub<T>(work: impl FnOnce(&mut hub::Hub) -> T) -> Option<T> {
    (!sys::is_in_signal_handler()).then(|| local::allocating(|| work(&mut hub::lock())))?
}

fn announce(hub: &mut hub::Hub, subject: fn(String) -> Located, name: &str, file: &str, line: u32) {
    let (subject, file) = (subject(name::bounded_copy(name)), name::bounded_copy(file));
    hub.locate(Location { subject, file, line });
}
