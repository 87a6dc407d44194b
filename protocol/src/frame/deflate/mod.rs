//! Compresses up to 64 KiB as a zlib stream (RFC 1950) with one block of DEFLATE (RFC 1951).
//!
//! A probe writes its own recordings, so every probed program carries this. A general compressor
//! would add 25 KiB to each.

mod huffman;
mod matches;

use huffman::{BitWriter, Code};
use matches::Token;

/// DEFLATE with a window of 32 KiB, and a check of those two bytes.
const ZLIB_HEADER: [u8; 2] = [0x78, 0x9c];
/// The first bits of the last block, for each kind of code.
const LAST_BLOCK_WITH_FIXED_CODES: u32 = 0b011;
const LAST_BLOCK_WITH_OWN_CODES: u32 = 0b101;
/// The symbols below this are literal bytes, and those above it are the lengths of matches.
const END_OF_BLOCK: usize = 256;
const LITERAL_SYMBOLS: usize = 288;
const DISTANCE_SYMBOLS: usize = 30;
const LONGEST_CODE: u8 = 15;

/// A symbol, and the bits that follow its code.
#[derive(Clone, Copy)]
struct Symbol {
    symbol: usize,
    extra: u32,
    extra_bits: u32,
}

impl Symbol {
    fn plain(symbol: usize) -> Self {
        Self { symbol, extra: 0, extra_bits: 0 }
    }

    /// Lengths and distances are written like floating-point numbers. The symbol holds the exponent
    /// and `precision` bits after the leading one, and the remaining bits follow.
    fn of_number(first_symbol: usize, number: u32, precision: u32) -> Self {
        let extra_bits = (number | 1 << precision).ilog2() - precision;
        let symbol = first_symbol + ((extra_bits << precision) + (number >> extra_bits)) as usize;
        Self { symbol, extra: number & ((1 << extra_bits) - 1), extra_bits }
    }

    #[inline(never)]
    fn write(self, code: &Code, out: &mut BitWriter) {
        code.write(self.symbol, out);
        out.write(self.extra, self.extra_bits);
    }
}

/// The token's literal or length, and its distance if it is a match.
#[inline(never)]
fn symbols_of(token: Token) -> (Symbol, Option<Symbol>) {
    match token {
        Token::Literal(byte) => (Symbol::plain(byte.into()), None),
        Token::Match { length, distance } => (
            Symbol::of_number(END_OF_BLOCK + 1, u32::from(length) - 3, 2),
            Some(Symbol::of_number(0, u32::from(distance) - 1, 1)),
        ),
    }
}

pub fn compress(bytes: &[u8]) -> Vec<u8> {
    let tokens = matches::find(bytes);
    let (mut literal_counts, mut distance_counts) = ([0; LITERAL_SYMBOLS], [0; DISTANCE_SYMBOLS]);
    literal_counts[END_OF_BLOCK] = 1;
    for &token in &tokens {
        let (literal, distance) = symbols_of(token);
        literal_counts[literal.symbol] += 1;
        distance.inspect(|distance| distance_counts[distance.symbol] += 1);
    }
    let own = [&literal_counts[..], &distance_counts].map(|counts| Code::fit(counts, LONGEST_CODE));
    let fixed = fixed_codes();
    let bits = |[literals, distances]: &[Code; 2]| {
        literals.bits_for(&literal_counts) + distances.bits_for(&distance_counts)
    };
    let mut out = BitWriter::after(&ZLIB_HEADER);
    out.write(LAST_BLOCK_WITH_OWN_CODES, 3);
    write_codes(&own, &mut out);
    // In a short block, the table of its own codes costs more than those codes save.
    let is_fixed = 8 * ZLIB_HEADER.len() + bits(&fixed) < out.bits() + bits(&own);
    if is_fixed {
        out = BitWriter::after(&ZLIB_HEADER);
        out.write(LAST_BLOCK_WITH_FIXED_CODES, 3);
    }
    let [literals, distances] = if is_fixed { &fixed } else { &own };
    for &token in &tokens {
        let (literal, distance) = symbols_of(token);
        literal.write(literals, &mut out);
        distance.inspect(|distance| distance.write(distances, &mut out));
    }
    literals.write(END_OF_BLOCK, &mut out);
    let mut out = out.into_bytes();
    out.extend_from_slice(&adler32(bytes).to_be_bytes());
    out
}

fn fixed_codes() -> [Code; 2] {
    let mut lengths = [8; LITERAL_SYMBOLS];
    lengths[144..256].fill(9);
    lengths[256..280].fill(7);
    [Code::with_lengths(&lengths), Code::with_lengths(&[5; DISTANCE_SYMBOLS])]
}

/// Writes the lengths of both codes, which are compressed with a third.
fn write_codes([literals, distances]: &[Code; 2], out: &mut BitWriter) {
    const ORDER: [u8; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];
    let (literals, distances) = (literals.used_lengths(), distances.used_lengths());
    let mut lengths = literals.to_vec();
    lengths.extend_from_slice(distances);
    let (mut runs, mut counts, mut at) = (Vec::new(), [0; ORDER.len()], 0);
    while at < lengths.len() {
        let (run, covered) = next_run(&lengths[at..], at.checked_sub(1).map(|at| lengths[at]));
        counts[run.symbol] += 1;
        runs.push(run);
        at += covered;
    }
    let code = Code::fit(&counts, 7);
    let ordered = code.lengths_of(&ORDER);
    out.write(literals.len() as u32 - 257, 5);
    out.write(distances.len() as u32 - 1, 5);
    out.write(ordered.len() as u32 - 4, 4);
    ordered.iter().for_each(|&length| out.write(length.into(), 3));
    runs.iter().for_each(|run| run.write(&code, out));
}

/// The symbol for the first few of these code lengths, and how many of them it stands for.
fn next_run(lengths: &[u8], before: Option<u8>) -> (Symbol, usize) {
    let same = lengths.iter().take_while(|&&length| length == lengths[0]).count();
    let (symbol, fewest, extra_bits) = match lengths[0] {
        0 if same >= 11 => (18, 11, 7),
        0 if same >= 3 => (17, 3, 3),
        length if same >= 3 && before == Some(length) => (16, 3, 2),
        length => return (Symbol::plain(length.into()), 1),
    };
    let extra = (same - fewest).min((1 << extra_bits) - 1);
    (Symbol { symbol, extra: extra as u32, extra_bits }, fewest + extra)
}

#[inline(never)]
fn adler32(bytes: &[u8]) -> u32 {
    const MODULUS: u64 = 65_521;
    let add =
        |(sum, sum_of_sums), &byte| (sum + u64::from(byte), sum_of_sums + sum + u64::from(byte));
    let (sum, sum_of_sums): (u64, u64) = bytes.iter().fold((1, 0), add);
    (((sum_of_sums % MODULUS) << 16) | (sum % MODULUS)) as u32
}

#[cfg(test)]
mod tests {
    use miniz_oxide::deflate::compress_to_vec_zlib;
    use miniz_oxide::inflate::decompress_to_vec_zlib;
    use phasetop_ledger::Random;

    use super::compress;

    /// Bytes of so many kinds, with copies of earlier stretches from up to so far back.
    fn sample(random: &mut Random, len: usize, kinds: u64, reach: u64) -> Vec<u8> {
        let mut bytes = vec![0];
        while bytes.len() < len {
            let (distance, longest) = (1 + random.below(reach) as usize, 1 << random.below(10));
            for _ in 0..=random.below(longest) {
                let copied = bytes.len().checked_sub(distance).filter(|_| distance % 3 > 0);
                let rarest = 1 + random.below(kinds);
                bytes.push(copied.map_or(random.below(rarest) as u8, |at| bytes[at]));
            }
        }
        bytes.truncate(len);
        bytes
    }

    #[test]
    fn another_implementation_gets_the_bytes_back_and_compresses_hardly_better() {
        let mut random = Random(1);
        for len in [0, 1, 2, 3, 4, 64, 259, 700, 5000, 32_769, 65_536] {
            for (kinds, reach) in [(1, 1), (2, 9), (30, 300), (256, 40_000), (256, u64::MAX >> 40)]
            {
                let bytes = sample(&mut random, len, kinds, reach);
                let (own, other) = (compress(&bytes), compress_to_vec_zlib(&bytes, 6));
                assert!(decompress_to_vec_zlib(&own).unwrap() == bytes, "{len} {kinds} {reach}");
                let most = other.len() + other.len() / 10 + bytes.len() / 150 + 8;
                assert!(own.len() <= most, "{len} {kinds} {reach}: {} {}", own.len(), other.len());
            }
        }
    }
}
