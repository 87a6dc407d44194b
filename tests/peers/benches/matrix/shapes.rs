//! The shapes that the matrix times, each as a script.

use phasetop_peers::script::{COUNT, END, LOCK, NEW_FUNCTION, PHASES, RECURRING_FUNCTION, SIZE};
use phasetop_peers::script::{POOLED_FUNCTION, UNITS, WAIT};

pub const SHAPES: [&str; 12] = [
    "plain",
    "counted",
    "sized",
    "nested",
    "wait",
    "lock",
    "200-phases",
    "8000-paths",
    "recurring",
    "1000-functions",
    "mix-1",
    "mix-2",
];

/// A linear congruential generator, so that every run has the same scripts.
struct Dice(u64);

impl Dice {
    fn below(&mut self, end: u8) -> u8 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (((self.0 >> 32) * u64::from(end)) >> 32) as u8
    }
}

pub fn script(shape: &str) -> Vec<u8> {
    let mut dice = Dice(shape.bytes().map(u64::from).sum());
    let mut steps: Vec<u8> = (0..UNITS).flat_map(|_| unit(shape, &mut dice)).collect();
    steps.push(END);
    steps
}

/// The plain unit is a function with a new name, and four phases in it. Each other shape changes that.
fn unit(shape: &str, dice: &mut Dice) -> Vec<u8> {
    let inside = match shape {
        "plain" | "recurring" | "1000-functions" => vec![0, END, 1, END, 2, END, 3, END],
        "counted" => vec![0, END, 1, END, 2, COUNT, END, 3, END],
        "sized" => vec![SIZE, 0, END, 1, END, 2, END, 3, END],
        "nested" => vec![0, 1, 2, END, END, END, 3, END],
        "wait" => vec![0, END, WAIT, END, 2, END, 3, END],
        "lock" => vec![0, END, 1, LOCK, END, 2, END, 3, END],
        "200-phases" => (0..4).flat_map(|_| [dice.below(PHASES), END]).collect(),
        "8000-paths" => vec![dice.below(20), dice.below(20), dice.below(20), END, END, END, 3, END],
        "mix-1" => return random_function(dice, 6, 0),
        _ => return random_function(dice, 12, 0),
    };
    let function = match shape {
        "recurring" => RECURRING_FUNCTION + dice.below(8),
        "1000-functions" => POOLED_FUNCTION,
        _ => NEW_FUNCTION,
    };
    [vec![function], inside, vec![END]].concat()
}

fn random_function(dice: &mut Dice, phases: u8, depth: u8) -> Vec<u8> {
    let function = (RECURRING_FUNCTION + dice.below(16)).min(NEW_FUNCTION);
    [vec![function], random_steps(dice, phases, depth), vec![END]].concat()
}

/// Steps of every kind, with so many names of phases, nested up to three deep.
fn random_steps(dice: &mut Dice, phases: u8, depth: u8) -> Vec<u8> {
    let count = [2 + dice.below(4), dice.below(3), dice.below(2), 0][usize::from(depth)];
    let step = |_| match dice.below(12) {
        0 | 1 => vec![COUNT],
        2 => vec![LOCK],
        3 => vec![WAIT, END],
        4 => random_function(dice, phases, depth + 1),
        _ => [vec![dice.below(phases)], random_steps(dice, phases, depth + 1), vec![END]].concat(),
    };
    (0..count).flat_map(step).collect()
}
