//! Walks from a snapshot's innermost frame to the start of its thread.

use foldhash::HashMap;
use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64};
use framehop::{FrameAddress, Unwinder as _};

use super::address_space::AddressSpace;
use super::call_frames::{FrameFacts, FrameKind};
use super::frame_pointer::{self, CALL_BYTES};
use super::mapped_file::Modules;
use super::module::{AddressKey, CodeAddress};
use crate::procfs::Task;
use crate::stacks::platform::capture::{Registers, Snapshot};
use crate::stacks::sample::{CallStack, Truncation};

const MOST_FRAMES: usize = 512;
/// The cache of facts is emptied when it has this many.
const MOST_FACTS: usize = 1 << 17;
/// Where the kernel saves a thread's frame, stack and instruction pointers for a signal handler,
/// as offsets from the stack pointer that the handler returns with. See `ucontext_t`.
const SAVED_REGISTERS: [u64; 3] = [120, 160, 168];

#[derive(Default)]
pub struct Unwinder {
    modules: Modules,
    facts: HashMap<AddressKey, Option<(FrameFacts, usize)>>,
    rules: CacheX86_64,
}

impl Unwinder {
    pub fn unwind(
        &mut self,
        task: Task,
        space: &mut AddressSpace,
        snapshot: &Snapshot,
    ) -> CallStack<CodeAddress> {
        if self.facts.len() >= MOST_FACTS {
            self.facts.clear();
        }
        let mut walk = Walk { unwinder: self, task, space, snapshot, addresses: Vec::new() };
        let cut = walk.run().err();
        let cut = if walk.addresses.is_empty() { Some(Truncation::Unread) } else { cut };
        CallStack {
            addresses: walk.addresses,
            is_in_kernel: snapshot.is_in_kernel,
            cut,
            ..CallStack::default()
        }
    }
}

struct Walk<'a> {
    unwinder: &'a mut Unwinder,
    task: Task,
    space: &'a mut AddressSpace,
    snapshot: &'a Snapshot,
    addresses: Vec<CodeAddress>,
}

impl Walk<'_> {
    fn run(&mut self) -> Result<(), Truncation> {
        let mut registers = self.snapshot.registers;
        // A return address is that of the instruction after the call, which may be on another line
        // or even in another function. So a caller is looked up one byte earlier.
        let mut is_caller = false;
        while self.addresses.len() < MOST_FRAMES {
            let address = registers.instruction_pointer.wrapping_sub(is_caller.into());
            let place = self.locate(address).ok_or(Truncation::NoUnwindData)?;
            self.addresses.push(place.clone());
            let (facts, section) = self.facts(&place).ok_or(Truncation::NoUnwindData)?;
            registers = match facts.kind {
                FrameKind::Outermost => return Ok(()),
                FrameKind::Unusable => return Err(Truncation::NoUnwindData),
                FrameKind::SignalReturn => self.interrupted_registers(registers)?,
                FrameKind::FromFramePointer => {
                    if registers.frame_pointer.is_none() {
                        registers.frame_pointer =
                            Some(self.find_frame_pointer(&place, facts, registers)?);
                    }
                    self.step(&place, section, is_caller, registers)?
                }
                FrameKind::FromStackPointer { restores_frame_pointer } => {
                    let caller = self.step(&place, section, is_caller, registers)?;
                    let is_known = restores_frame_pointer || registers.frame_pointer.is_some();
                    Registers { frame_pointer: caller.frame_pointer.filter(|_| is_known), ..caller }
                }
            };
            is_caller = facts.kind != FrameKind::SignalReturn;
        }
        Err(Truncation::TooDeep)
    }

    fn locate(&mut self, address: u64) -> Option<CodeAddress> {
        self.space.locate(self.task, address, self.snapshot.moment, &mut self.unwinder.modules)
    }

    fn facts(&mut self, place: &CodeAddress) -> Option<(FrameFacts, usize)> {
        let look_up = || place.module.as_ref()?.frame_facts_and_section(place.address);
        *self.unwinder.facts.entry(place.key()).or_insert_with(look_up)
    }

    /// Why a stack ends where a word of it could not be read.
    fn cut_at_missing_word(&self) -> Truncation {
        if self.snapshot.is_partial { Truncation::TooDeep } else { Truncation::NoUnwindData }
    }

    /// Gives the caller's registers.
    fn step(
        &mut self,
        place: &CodeAddress,
        section: usize,
        is_caller: bool,
        own: Registers,
    ) -> Result<Registers, Truncation> {
        let call_frames = place.module.as_ref().and_then(|module| module.call_frames.get(section));
        let address = match FrameAddress::from_return_address(place.address.wrapping_add(1)) {
            Some(address) if is_caller => address,
            _ => FrameAddress::from_instruction_pointer(place.address),
        };
        let frame_pointer = own.frame_pointer.unwrap_or(0);
        let mut registers =
            UnwindRegsX86_64::new(own.instruction_pointer, own.stack_pointer, frame_pointer);
        let mut lacks_word = false;
        let mut read = |address| self.snapshot.word(address).ok_or_else(|| lacks_word = true);
        let outcome = call_frames.ok_or(Truncation::NoUnwindData)?.unwinder.unwind_frame(
            address,
            &mut registers,
            &mut self.unwinder.rules,
            &mut read,
        );
        match outcome {
            Ok(Some(instruction_pointer)) if registers.sp() > own.stack_pointer => Ok(Registers {
                instruction_pointer,
                stack_pointer: registers.sp(),
                frame_pointer: Some(registers.bp()),
            }),
            _ if lacks_word => Err(self.cut_at_missing_word()),
            _ => Err(Truncation::NoUnwindData),
        }
    }

    /// The registers of the code that a signal has interrupted.
    fn interrupted_registers(&self, own: Registers) -> Result<Registers, Truncation> {
        let saved =
            SAVED_REGISTERS.map(|at| self.snapshot.word(own.stack_pointer.wrapping_add(at)));
        let [frame_pointer, Some(stack_pointer), Some(instruction_pointer)] = saved else {
            return Err(self.cut_at_missing_word());
        };
        Ok(Registers { instruction_pointer, stack_pointer, frame_pointer })
    }

    /// Searches the stack for the function's return address. [`frame_pointer`] says why.
    fn find_frame_pointer(
        &mut self,
        place: &CodeAddress,
        facts: FrameFacts,
        own: Registers,
    ) -> Result<u64, Truncation> {
        let code = place
            .module
            .as_ref()
            .and_then(|module| module.code(facts.function_start, place.address));
        let locals = frame_pointer::room_for_locals(&code.ok_or(Truncation::NoUnwindData)?);
        let mut candidate = own.stack_pointer.saturating_add(locals).saturating_add(15) & !15;
        while let Some(word) = self.snapshot.word(candidate.saturating_add(8)) {
            if self.is_return_address(word) {
                return Ok(candidate);
            }
            // The ABI aligns a frame pointer to 16 bytes.
            candidate += 16;
        }
        Err(self.cut_at_missing_word())
    }

    fn is_return_address(&mut self, word: u64) -> bool {
        let Some(CodeAddress { module: Some(module), address }) = self.locate(word) else {
            return false;
        };
        let before = module.code(address.saturating_sub(CALL_BYTES), address);
        let facts = module.frame_facts(address.saturating_sub(1));
        before.is_some_and(|code| frame_pointer::ends_with_call(&code))
            || facts.is_some_and(|facts| facts.kind == FrameKind::SignalReturn)
    }
}
