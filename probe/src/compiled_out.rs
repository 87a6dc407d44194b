//! The engine without the feature `enabled`: no data, and no code once it is inlined.
#![allow(dead_code, reason = "which of these stand-ins are called depends on the other features")]

use std::borrow::Cow;
use std::fmt::Arguments;

use crate::stack::Stack;

#[derive(Clone, Copy, Debug)]
pub struct Token;

impl Token {
    pub const NONE: Self = Self;
}

#[derive(Clone, Copy, Debug)]
pub struct CounterId;

#[doc(hidden)]
pub struct PhaseSite;

impl PhaseSite {
    pub const fn new(_name: &str, _is_wait: bool, _file: &str, _line: u32, _column: u32) -> Self {
        Self
    }
}

#[doc(hidden)]
pub struct TimedSite;

impl TimedSite {
    pub const fn new(_is_phase: bool, _file: &str, _line: u32) -> Self {
        Self
    }

    #[inline(always)]
    pub fn located(&self, name: &'static str) -> &'static str {
        name
    }
}

#[derive(Clone, Copy, Debug)]
pub struct GaugeId;

#[derive(Clone, Copy, Debug)]
pub struct ResourceId;

#[derive(Clone, Copy, Debug)]
pub struct ResourceClaim;

impl ResourceClaim {
    #[inline(always)]
    pub fn wait(_resource: ResourceId) -> Self {
        Self
    }

    #[inline(always)]
    pub fn wait_with_timeout(_resource: ResourceId) -> Self {
        Self
    }

    #[inline(always)]
    pub fn hold(_resource: ResourceId) -> Self {
        Self
    }

    #[inline(always)]
    pub fn end(self) {}
}

pub enum Access {
    Exclusive,
    Shared,
}

pub struct NamedLock;

/// No lock is ever watched.
#[derive(Clone, Copy)]
pub enum Watched {}

pub struct Hold<'a>(std::marker::PhantomData<&'a ()>);

impl NamedLock {
    pub const fn new(_name: &'static str) -> Self {
        Self
    }

    #[inline(always)]
    pub fn watch(&self, _access: Access) -> Option<Watched> {
        None
    }
}

impl Watched {
    pub fn wait<T>(self, _block: impl FnOnce() -> T) -> T {
        match self {}
    }

    pub fn hold<'a>(self) -> Hold<'a> {
        match self {}
    }
}

impl Hold<'_> {
    pub const NONE: Self = Self(std::marker::PhantomData);

    #[inline(always)]
    pub fn wait_for_condition<T>(self, block: impl FnOnce() -> T) -> (Self, T) {
        (self, block())
    }
}

#[derive(Debug)]
pub struct Resumable;

#[derive(Debug)]
pub struct Activation;

impl Resumable {
    #[inline(always)]
    pub(crate) fn new(_stack: Stack, _name: impl FnOnce() -> Cow<'static, str>) -> Self {
        Self
    }

    #[inline(always)]
    pub fn named(_stack: Stack, _name: &str) -> Self {
        Self
    }

    #[inline(always)]
    pub fn enter(&self) -> Activation {
        Activation
    }

    #[cfg(feature = "tracing")]
    #[inline(always)]
    pub fn enter_shared(&self, _is_inside: bool) -> Activation {
        Activation
    }

    #[inline(always)]
    pub fn exit(&self, _activation: &Activation) {}

    #[inline(always)]
    pub fn finish(&self, _activation: &Activation) {}
}

#[derive(Clone, Debug, Default)]
pub struct CapturedContext(());

impl CapturedContext {
    #[inline(always)]
    pub fn current() -> Self {
        Self(())
    }

    #[inline(always)]
    pub fn in_scope<T>(&self, work: impl FnOnce() -> T) -> T {
        work()
    }
}

macro_rules! nothing {
    ($(fn $name:ident($($argument:ty),*) $(-> $result:ty = $value:expr)?;)*) => {
        $(#[doc(hidden)] #[inline(always)] pub fn $name($(_: $argument),*) $(-> $result)? { $($value)? })*
    };
}

nothing! {
    fn start(crate::settings::Settings) -> bool = false;
    fn start_in_child(crate::settings::Settings) -> bool = false;
    fn finish();
    fn accepts_events() -> bool = false;
    fn is_running() -> bool = false;
    fn name_worker(&str);
    fn push_literal(&PhaseSite) -> Token = Token;
    fn next_literal(Token, &PhaseSite) -> Token = Token;
    fn push_timed(&TimedSite, &str) -> Token = Token;
    fn push_named(&str) -> Token = Token;
    fn push_wait(&str) -> Token = Token;
    fn gauge(&str) -> GaugeId = GaugeId;
    fn set_gauge(GaugeId, f64);
    fn add_to_gauge(GaugeId, f64);
    fn resource(&str) -> ResourceId = ResourceId;
    fn pop_phase(Token);
    fn push_manual(&str);
    fn pop_manual();
    fn push_function(&str) -> Token = Token;
    fn push_formatted_function(Arguments<'_>) -> Token = Token;
    fn pop_function(Token);
    fn counter(&str) -> CounterId = CounterId;
    fn count(CounterId, u64);
    fn size(u64);
    fn needs(&str);
    fn expect(u64);
    fn is_verbose() -> bool = false;
    fn verbose(Arguments<'_>);
}

#[cfg(feature = "alloc")]
pub mod heap {
    #[inline(always)]
    pub fn allocated(_address: usize, _size: usize) {}

    #[inline(always)]
    pub fn freed(_address: usize) {}

    #[inline(always)]
    pub fn freed_unless_null(_address: usize, resize: impl FnOnce() -> *mut u8) -> *mut u8 {
        resize()
    }

    pub struct CountedBlock;

    impl CountedBlock {
        #[inline(always)]
        pub fn new(_size: usize) -> Self {
            Self
        }

        #[inline(always)]
        pub fn access(&self, _count: u64, _size: impl FnOnce() -> Option<usize>) {}
    }
}
