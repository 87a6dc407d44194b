//! The interface of `linux/`, where it is documented, for systems on which no sampler can be made.

use phasetop_ledger::Pid;

use crate::ptrace::Tracer;
use crate::stacks::sample::{
    Round, SampleScope, SamplerOptions, StackFrame, ThreadDump, Unsupported,
};

pub const IS_SUPPORTED: bool = false;

#[derive(Clone, Copy, Debug)]
pub struct Launcher(());

impl Launcher {
    pub fn current_thread() -> Self {
        Self(())
    }
}

pub enum Sampler {}

impl Sampler {
    pub fn new(_: SamplerOptions) -> Result<Self, Unsupported> {
        Err(Unsupported)
    }

    pub fn use_tracer(&mut self, _: Tracer) {
        match *self {}
    }

    pub fn needs_stops(&self) -> bool {
        match *self {}
    }

    pub fn allow_stops(&mut self) {
        match *self {}
    }

    pub fn expect_command(&mut self, _: Launcher) {
        match *self {}
    }

    pub fn add_process(&mut self, _: Pid, _: SampleScope) {
        match *self {}
    }

    pub fn round(&mut self) -> Round<CodeAddress> {
        match *self {}
    }

    pub fn pause(&mut self) -> Round<CodeAddress> {
        match *self {}
    }

    pub fn dump(&mut self) -> Vec<ThreadDump<CodeAddress>> {
        match *self {}
    }
}

#[derive(Clone, Debug)]
pub enum CodeAddress {}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AddressKey(());

impl CodeAddress {
    pub fn built(&self) -> Option<std::time::SystemTime> {
        match *self {}
    }

    pub fn key(&self) -> AddressKey {
        match *self {}
    }
}

#[derive(Default)]
pub struct Symbolizer(());

impl Symbolizer {
    pub fn frames(&mut self, address: &CodeAddress) -> Vec<StackFrame> {
        match *address {}
    }

    pub fn may_be_source(
        &self,
        address: &CodeAddress,
        _: &str,
        _: &std::path::Path,
        _: &[u8],
    ) -> bool {
        match *address {}
    }

    pub fn note_sample(&mut self, address: &CodeAddress) {
        match *address {}
    }

    pub fn take_hints(&mut self) -> Vec<String> {
        Vec::new()
    }
}
