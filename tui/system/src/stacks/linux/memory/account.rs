//! Matches one process's touches with the readings of its RSS.

use std::collections::VecDeque;
use std::time::Duration;

use phasetop_ledger::Bytes;

use super::log::MemoryLog;
use super::page_map::{AddressBlock, HUGE_PAGE, PageMap, PageState};
use super::pool::{NOISE, SMALL_TOUCH, Touch, TouchPool};
use crate::procfs::{ResidentMemory, Task};
use crate::stacks::platform::capture::{FAULTS_PER_SAMPLE, FaultedPage};
use crate::stacks::platform::clock;
use crate::stacks::sample::{Moment, TouchId};

/// Reading the page tables takes a few milliseconds for each GiB. So after a fall they are read at
/// most this often for each GiB, and without one, to find pages that were moved, this often.
const PAUSE_AFTER_FALL: Duration = Duration::from_millis(50);
const USUAL_PAUSE: Duration = Duration::from_millis(250);
/// A reading that takes longer may hold pages that were touched well after its moment, whose bytes
/// would go to the wrong touches. It is tried this often.
const LONGEST_READING: Duration = Duration::from_millis(1);
const TRIES: usize = 3;

#[derive(Default)]
pub struct MemoryAccount {
    /// The touches that no reading has covered yet, oldest first.
    unsettled: VecDeque<(Moment, TouchId, FaultedPage)>,
    has_had_touch: bool,
    new_reading: Option<(Task, Moment, ResidentMemory)>,
    /// The reading that was settled last. It is all zeros for a process that is seen from its start.
    settled: Option<ResidentMemory>,
    /// The RSS that the log has for this process.
    logged: Bytes,
    anonymous: TouchPool,
    files: TouchPool,
    scanned_at: Moment,
}

impl MemoryAccount {
    pub fn from_birth() -> Self {
        Self { settled: Some(ResidentMemory::default()), ..Self::default() }
    }

    pub fn add_touch(&mut self, moment: Moment, id: TouchId, page: FaultedPage) {
        self.has_had_touch = true;
        self.unsettled.push_back((moment, id, page));
    }

    /// Call it before fetching records, so that all touches before the reading are in them. A process
    /// with no touch is not read, since a child of `vfork` would count its parent's memory again.
    pub fn read(&mut self, task: Task) {
        if !self.has_had_touch {
            return;
        }
        for _ in 0..TRIES {
            let moment = clock::now();
            self.new_reading = task.resident_memory().map(|memory| (task, moment, memory));
            if clock::since(moment) <= LONGEST_READING {
                break;
            }
        }
    }

    /// Gives the touches their bytes, if there is a new reading.
    pub fn settle(&mut self, log: &mut MemoryLog) {
        let Some((task, moment, memory)) = self.new_reading.take() else { return };
        let mut count = self.unsettled.partition_point(|&(touched, ..)| touched <= moment);
        let gibibytes = self.accounted().share_of(Bytes(1 << 30));
        let pause = clock::since(self.scanned_at).div_f64(gibibytes.max(0.1));
        let expected = self.accounted() + Bytes(count as u64 * SMALL_TOUCH.0);
        if count == 0 && self.settled == Some(memory) {
            // Nothing has changed, but the pools must see the time pass.
            self.anonymous.rise_to(memory.anonymous, moment, log);
            return self.files.rise_to(memory.files, moment, log);
        }
        if expected > memory.rss() + NOISE && pause < PAUSE_AFTER_FALL {
            return;
        }
        let (pages, before) = (PageMap::open(task), self.settled.replace(memory));
        // A high-water mark that has moved was reached since the reading before.
        if before.is_some_and(|before| memory.peak > before.peak.max(memory.rss() + NOISE)) {
            let fitting = ((memory.peak - self.accounted()).0 / SMALL_TOUCH.0) as usize;
            self.add_to_pools(count.min(fitting), &pages, log);
            count -= count.min(fitting);
            let files = memory.files.max(self.files.accounted());
            self.anonymous.rise_to(memory.peak - files, moment, log);
            self.log_rss(memory.peak, log);
            log.end_step();
        }
        self.add_to_pools(count, &pages, log);
        for (pool, rss) in
            [(&mut self.anonymous, memory.anonymous), (&mut self.files, memory.files)]
        {
            if before.is_none() {
                pool.start_at(rss);
            }
            pool.rise_to(rss, moment, log);
            if pool.accounted() > rss + NOISE || pause >= USUAL_PAUSE {
                pool.fall_to(rss, &pages, log);
                self.scanned_at = clock::now();
            }
        }
        self.log_rss(memory.rss(), log);
    }

    fn add_to_pools(&mut self, count: usize, pages: &PageMap, log: &mut MemoryLog) {
        let touches: Vec<_> = self.unsettled.drain(..count).collect();
        let block = |(.., page): &(Moment, TouchId, FaultedPage)| AddressBlock::of(page.address);
        for neighbours in touches.chunk_by(|one, next| block(one) == block(next)) {
            let pages = pages.read(block(&neighbours[0]));
            for &(_, id, FaultedPage { address, is_huge, is_code }) in neighbours {
                let touch = Touch { id, address, bytes: SMALL_TOUCH, is_code };
                match pages.as_ref().map_or(PageState::Absent, |pages| pages.state(address)) {
                    PageState::File => self.files.add(touch, true, log),
                    PageState::CopyOnWrite => log.set_held(id, Bytes::ZERO),
                    PageState::Anonymous | PageState::Absent => {
                        self.anonymous.add(touch, is_huge, log)
                    }
                }
            }
        }
    }

    fn accounted(&self) -> Bytes {
        self.anonymous.accounted() + self.files.accounted()
    }

    fn log_rss(&mut self, rss: Bytes, log: &mut MemoryLog) {
        log.replace_rss(std::mem::replace(&mut self.logged, rss), rss);
    }

    /// For a process that has ended, or is not sampled any more. Its last touches have no reading,
    /// so they count with their usual worth. The first of huge pages gets half, since a reading
    /// may have seen some of its faults.
    pub fn close(&mut self, log: &mut MemoryLog) {
        let mut account = std::mem::take(self);
        if !account.has_had_touch {
            return;
        }
        if let Some(memory) = account.settled {
            account.anonymous.stop_waiting(memory.anonymous, log);
            account.files.stop_waiting(memory.files, log);
        }
        let whole = Bytes(FAULTS_PER_SAMPLE * HUGE_PAGE.0);
        let mut huge_touch = whole.scaled(0.5);
        for (_, id, FaultedPage { address, is_huge, is_code }) in
            std::mem::take(&mut account.unsettled)
        {
            let bytes =
                if is_huge { std::mem::replace(&mut huge_touch, whole) } else { SMALL_TOUCH };
            account.anonymous.add(Touch { id, address, bytes, is_code }, false, log);
            account.log_rss(account.logged + bytes, log);
        }
        log.end_step();
        account.log_rss(Bytes::ZERO, log);
        account.anonymous.give_all_back(log);
        account.files.give_all_back(log);
    }
}
