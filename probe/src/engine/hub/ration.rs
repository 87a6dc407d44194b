//! Limits the rate at which detail is sent.

use phasetop_ledger::Nanos;

/// An allowance that may be spent at once, and refills at a steady rate.
pub struct Ration {
    pub left: usize,
    most: usize,
    per_second: usize,
}

impl Ration {
    pub fn new(most: usize, per_second: usize) -> Self {
        Self { left: most, most, per_second }
    }

    pub fn spend(&mut self, amount: usize) {
        self.left = self.left.saturating_sub(amount);
    }

    pub fn refill(&mut self, elapsed: Nanos) {
        let earned = (self.per_second as f64 * elapsed.as_secs_f64()) as usize;
        self.left = self.left.saturating_add(earned).min(self.most);
    }
}
