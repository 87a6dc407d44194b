//! Which pages of a process are in memory, from `/proc/PID/pagemap`. It takes no privilege.

use std::fs::File;
use std::os::unix::fs::FileExt;

use phasetop_ledger::Bytes;

use crate::procfs::Task;

pub const PAGE: Bytes = Bytes(4 << 10);
pub const HUGE_PAGE: Bytes = Bytes(2 << 20);
const PAGES_IN_BLOCK: usize = (HUGE_PAGE.0 / PAGE.0) as usize;

/// The bits of an entry, as proc_pid_pagemap(5) gives them.
const PRESENT: u64 = 1 << 63;
const FILE_OR_SHARED: u64 = 1 << 61;
const MAPPED_ONCE: u64 = 1 << 56;

/// An aligned range of addresses with the size of a huge page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AddressBlock(u64);

impl AddressBlock {
    pub fn of(address: u64) -> Self {
        Self(address / HUGE_PAGE.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PageState {
    Absent,
    Anonymous,
    /// It is of a mapped file, or of shared memory.
    File,
    /// It is the page of zeros that reading untouched memory maps, or is shared with a forked child.
    CopyOnWrite,
}

/// The entries for the pages of one block.
pub struct BlockPages([[u8; 8]; PAGES_IN_BLOCK]);

impl BlockPages {
    pub fn state(&self, address: u64) -> PageState {
        match u64::from_ne_bytes(self.0[(address / PAGE.0) as usize % PAGES_IN_BLOCK]) {
            entry if entry & PRESENT == 0 => PageState::Absent,
            entry if entry & FILE_OR_SHARED != 0 => PageState::File,
            entry if entry & MAPPED_ONCE != 0 => PageState::Anonymous,
            _ => PageState::CopyOnWrite,
        }
    }

    pub fn resident(&self) -> Bytes {
        let present = self.0.iter().filter(|&&entry| u64::from_ne_bytes(entry) & PRESENT != 0);
        Bytes(present.count() as u64 * PAGE.0)
    }
}

/// It shows the program that the process ran when it was opened.
pub struct PageMap(Option<File>);

impl PageMap {
    pub fn open(task: Task) -> Self {
        Self(File::open(task.path("pagemap")).ok())
    }

    /// `None` if the process has ended, or may not be read.
    pub fn read(&self, block: AddressBlock) -> Option<BlockPages> {
        let mut entries = [[0; 8]; PAGES_IN_BLOCK];
        let offset = block.0 * size_of_val(&entries) as u64;
        self.0.as_ref()?.read_exact_at(entries.as_flattened_mut(), offset).ok()?;
        Some(BlockPages(entries))
    }
}
