//! Keeps the bytes that touches hold equal to one part of a process's RSS: the anonymous pages, or
//! those of mapped files.
//!
//! A touch of a small page is worth a page for each fault that it stands for. A huge page is one
//! fault too, and so are the pages of a file that the kernel maps together. Those *large* touches
//! share what the small ones leave of the measured rise. A fall is taken from the touches whose
//! pages have gone.

use std::collections::BTreeMap;
use std::time::Duration;

use phasetop_ledger::Bytes;

use super::log::MemoryLog;
use super::page_map::{AddressBlock, HUGE_PAGE, PAGE, PageMap, PageState};
use crate::stacks::platform::capture::FAULTS_PER_SAMPLE;
use crate::stacks::sample::{Moment, TouchId};

pub const SMALL_TOUCH: Bytes = Bytes(FAULTS_PER_SAMPLE * PAGE.0);
/// A large touch stands at most for the huge pages before it and for those after it.
const LARGEST_TOUCH: Bytes = Bytes(2 * FAULTS_PER_SAMPLE * HUGE_PAGE.0);
/// A touch of code stands at most for the 64 KiB that the kernel usually maps around each fault. It
/// would otherwise share the rise of a large file that another thread is reading.
const LARGEST_CODE_TOUCH: Bytes = Bytes(FAULTS_PER_SAMPLE * (64 << 10));
/// A smaller difference from RSS may only be the faults that have not had their sample yet.
pub const NOISE: Bytes = Bytes(512 << 10);
/// A rise that goes on after a large touch is still that touch's, until RSS is seen to rest so long.
const LONGEST_REST: Duration = Duration::from_millis(200);
/// After such a rest, a rise waits this long for a new large touch before it goes to the latest.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Touch {
    pub id: TouchId,
    pub address: u64,
    pub bytes: Bytes,
    pub is_code: bool,
}

#[derive(Default)]
struct TouchedBlock {
    /// Oldest first.
    touches: Vec<Touch>,
    has_new_touch: bool,
}

#[derive(Default)]
pub struct TouchPool {
    blocks: BTreeMap<AddressBlock, TouchedBlock>,
    /// Touches whose pages went while RSS did not fall, as when `realloc` moves them. Oldest first.
    moved: Vec<Touch>,
    /// The sum of all touches, and the RSS that no touch stands for.
    held: Bytes,
    unexplained: Bytes,
    /// The large touches that have had no share yet, and the latest one that has, with the time.
    new_large: Vec<Touch>,
    latest_large: Option<(Touch, Moment)>,
    has_rested: bool,
    waiting_since: Option<Moment>,
}

impl TouchPool {
    pub fn accounted(&self) -> Bytes {
        self.held + self.unexplained
    }

    pub fn add(&mut self, touch: Touch, is_large: bool, log: &mut MemoryLog) {
        let block = self.blocks.entry(AddressBlock::of(touch.address)).or_default();
        block.touches.push(touch);
        block.has_new_touch = true;
        self.held += touch.bytes;
        self.new_large.extend(is_large.then_some(touch));
        log.set_held(touch.id, touch.bytes);
    }

    /// Counts what `rss` has beyond the touches as memory that was taken before sampling began.
    pub fn start_at(&mut self, rss: Bytes) {
        self.unexplained = rss - self.held;
    }

    /// Shares out what `rss` has beyond what is accounted for.
    pub fn rise_to(&mut self, rss: Bytes, now: Moment, log: &mut MemoryLog) {
        let mut takers = std::mem::take(&mut self.new_large);
        let age = |moment: Moment| now.0.saturating_sub(moment.0);
        if rss - self.accounted() <= NOISE {
            self.has_rested = self.latest_large.is_some_and(|(_, since)| age(since) > LONGEST_REST);
        } else if takers.is_empty()
            && (!self.has_rested || self.waiting_since.is_some_and(|since| age(since) > PATIENCE))
        {
            takers.extend(self.latest_large.map(|(touch, _)| touch));
        }
        let share = Bytes((rss - self.accounted()).0 / takers.len().max(1) as u64);
        for taker in takers {
            let block = self.blocks.get_mut(&AddressBlock::of(taker.address));
            let mut touches = block.into_iter().flat_map(|block| &mut block.touches);
            let Some(touch) = touches.rfind(|touch| touch.id == taker.id) else { continue };
            let most = if touch.is_code { LARGEST_CODE_TOUCH } else { LARGEST_TOUCH };
            let more = share.min(most - touch.bytes);
            touch.bytes += more;
            self.held += more;
            if !touch.is_code {
                (self.latest_large, self.has_rested) = (Some((*touch, now)), false);
            }
            log.set_held(touch.id, touch.bytes);
        }
        let rest = rss - self.accounted();
        self.waiting_since = (rest > NOISE).then(|| self.waiting_since.unwrap_or(now));
        if rest > LARGEST_TOUCH {
            self.unexplained += rest;
            self.waiting_since = None;
        }
    }

    /// Gives a rise that waits for a new large touch to the latest one, since no more will come.
    pub fn stop_waiting(&mut self, rss: Bytes, log: &mut MemoryLog) {
        if let Some(since) = self.waiting_since {
            self.has_rested = false;
            self.rise_to(rss, since, log);
        }
    }

    /// Looks for touches whose pages have gone, and takes from them what is accounted for beyond
    /// `rss`. If they have too little, it goes on to ever less likely ones.
    pub fn fall_to(&mut self, rss: Bytes, pages: &PageMap, log: &mut MemoryLog) {
        let (earlier, mut reused) = (self.moved.len(), Vec::new());
        for (&address, block) in &mut self.blocks {
            let Some(pages) = pages.read(address) else { break };
            let is_gone = |touch: &mut Touch| pages.state(touch.address) == PageState::Absent;
            self.moved.extend(block.touches.extract_if(.., is_gone));
            // Pages that were unmapped and touched again leave a block with more touches than pages.
            if std::mem::take(&mut block.has_new_touch) {
                let excess = Bytes(block.touches.len() as u64 * SMALL_TOUCH.0) - pages.resident();
                reused.push((address, (excess.0 / SMALL_TOUCH.0) as usize));
            }
        }
        let mut fall = self.accounted() - rss;
        if fall > NOISE {
            self.held = self.held - take_from(self.moved[earlier..].iter_mut(), &mut fall, log);
            for (address, excess) in reused {
                let block = self.blocks.get_mut(&address).into_iter();
                let oldest = block.flat_map(|block| &mut block.touches).take(excess);
                self.held = self.held - take_from(oldest, &mut fall, log);
            }
        }
        if fall > NOISE {
            self.held = self.held - take_from(self.moved.iter_mut().rev(), &mut fall, log);
            (self.unexplained, fall) = (self.unexplained - fall, fall - self.unexplained);
        }
        if fall > NOISE {
            let blocks = self.blocks.values_mut();
            let mut newest: Vec<_> = blocks.flat_map(|block| &mut block.touches).collect();
            newest.sort_unstable_by_key(|touch| std::cmp::Reverse(touch.id));
            self.held = self.held - take_from(newest.into_iter(), &mut fall, log);
        }
        self.moved.retain(|touch| touch.bytes > Bytes::ZERO);
        self.blocks.retain(|_, block| {
            block.touches.retain(|touch| touch.bytes > Bytes::ZERO);
            !block.touches.is_empty()
        });
    }

    pub fn give_all_back(self, log: &mut MemoryLog) {
        for touch in self.blocks.into_values().flat_map(|block| block.touches).chain(self.moved) {
            log.set_held(touch.id, Bytes::ZERO);
        }
    }
}

/// Takes up to `fall` from the touches in their order, lowers it by that, and gives what was taken.
fn take_from<'a>(
    touches: impl Iterator<Item = &'a mut Touch>,
    fall: &mut Bytes,
    log: &mut MemoryLog,
) -> Bytes {
    let before = *fall;
    for touch in touches.filter(|touch| touch.bytes > Bytes::ZERO) {
        if *fall == Bytes::ZERO {
            break;
        }
        (touch.bytes, *fall) = (touch.bytes - *fall, *fall - touch.bytes);
        log.set_held(touch.id, touch.bytes);
    }
    before - *fall
}

#[test]
fn huge_pages_that_come_after_a_rest_and_get_no_sample_go_to_the_latest_at_the_end() {
    let (mut pool, mut log) = (TouchPool::default(), MemoryLog::default());
    pool.add(
        Touch { id: TouchId(1), address: 0, bytes: SMALL_TOUCH, is_code: false },
        true,
        &mut log,
    );
    for (millis, mib) in [(0, 40), (300, 40), (400, 70)] {
        pool.rise_to(Bytes(mib << 20), Moment(Duration::from_millis(millis)), &mut log);
    }
    assert_eq!(pool.held, Bytes(40 << 20));
    pool.stop_waiting(Bytes(70 << 20), &mut log);
    assert_eq!(pool.held, Bytes(70 << 20));
}
