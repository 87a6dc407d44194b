//! The slow program of `docs/tutorial.md`: an optimiser for straight-line code, in four passes.
//!
//! It makes up its own input, so that it needs no files. The tutorial quotes parts of this file.

use std::fmt::Write;

use phasetop_probe as probe;

const FUNCTIONS: usize = 250;
const OPERATORS: [&str; 4] = ["add", "sub", "mul", "xor"];

/// An operator and its two operands. Value 0 is the function's argument, and value `n` is the
/// result of its `n`th instruction. A function returns its last value.
type Instruction = (usize, usize, usize);

fn main() {
    let _probe = probe::init();
    let mut seed = 1;
    let sources: Vec<String> = (0..FUNCTIONS).map(|_| generate(&mut seed)).collect();
    let mut bytes = 0;
    for (number, source) in sources.iter().enumerate() {
        bytes += optimise(&format!("func_{number}"), source).len();
    }
    println!("{FUNCTIONS} functions, {bytes} bytes of output");
}

fn optimise(name: &str, source: &str) -> String {
    let _function = probe::function(name);
    let mut phase = probe::phase!("Parse");
    let body = parse(source);
    probe::size(body.len());
    probe::next_phase!(phase, "CSE");
    let body = merge_common_subexpressions(&body);
    probe::next_phase!(phase, "Liveness");
    let is_live = find_live_values(&body);
    probe::next_phase!(phase, "Emit");
    emit(&body, &is_live)
}

fn parse(source: &str) -> Vec<Instruction> {
    let instruction = |line: &str| {
        let mut words = line.split(' ');
        let name = words.next()?;
        let operator = OPERATORS.iter().position(|known| *known == name)?;
        Some((operator, words.next()?.parse().ok()?, words.next()?.parse().ok()?))
    };
    source.lines().map(|line| instruction(line).expect("a valid instruction")).collect()
}

/// Drops each instruction that repeats an earlier one, and renumbers the values.
#[inline(never)]
fn merge_common_subexpressions(body: &[Instruction]) -> Vec<Instruction> {
    let mut new_values = vec![0];
    let mut kept: Vec<Instruction> = Vec::new();
    for &(operator, left, right) in body {
        let next = (operator, new_values[left], new_values[right]);
        let found = kept.iter().position(|old| *old == next);
        let index = found.unwrap_or(kept.len());
        if index == kept.len() {
            kept.push(next);
        }
        new_values.push(index + 1);
    }
    kept
}

/// Says for each value whether the function's result depends on it.
fn find_live_values(body: &[Instruction]) -> Vec<bool> {
    let mut is_live = vec![false; body.len() + 1];
    is_live[body.len()] = true;
    for (index, &(_, left, right)) in body.iter().enumerate().rev() {
        if is_live[index + 1] {
            (is_live[left], is_live[right]) = (true, true);
        }
    }
    is_live
}

fn emit(body: &[Instruction], is_live: &[bool]) -> String {
    let mut text = String::new();
    for (value, &(operator, left, right)) in (1..).zip(body) {
        if is_live[value] {
            writeln!(text, "%{value} = {} %{left}, %{right}", OPERATORS[operator]).unwrap();
        }
    }
    text
}

/// Makes up a function of 20 to 20,000 instructions. As in real code, most functions are small.
fn generate(seed: &mut u64) -> String {
    let mut random = |bound: usize| {
        *seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
        (*seed >> 33) as usize % bound
    };
    let length = 20.0 * 1000_f64.powf(random(1000) as f64 / 1000.0);
    let mut source = String::new();
    for latest in 0..length as usize {
        let [left, right] = [3, 8].map(|reach| latest.saturating_sub(random(reach)));
        writeln!(source, "{} {left} {right}", OPERATORS[random(OPERATORS.len())]).unwrap();
    }
    source
}
