//! Finds the stretches of bytes that repeat earlier ones.

const SHORTEST_MATCH: usize = 3;
/// DEFLATE allows one more, but gives that length a symbol out of line with the others.
const LONGEST_MATCH: usize = 257;
const LONGEST_DISTANCE: usize = 32 << 10;
/// From further back than this, the shortest match takes more bits than its three bytes do.
const FAR: usize = 4096;
/// How many earlier places are compared with each new one.
const ATTEMPTS: usize = 32;
const HASH_BITS: u32 = 13;

#[derive(Clone, Copy)]
pub enum Token {
    Literal(u8),
    Match { length: u16, distance: u16 },
}

/// `bytes` must be no more than 64 KiB.
pub fn find(bytes: &[u8]) -> Vec<Token> {
    let earlier = link_equal_hashes(bytes);
    let (mut tokens, mut at) = (Vec::new(), 0);
    let mut found = (0, 0);
    while at < bytes.len() {
        // A match is given up for a longer one that begins a byte later.
        let ((length, distance), next) = (found, longest_match(bytes, &earlier, at + 1));
        if length >= SHORTEST_MATCH && length >= next.0 {
            tokens.push(Token::Match { length: length as u16, distance: distance as u16 });
            at += length;
            found = longest_match(bytes, &earlier, at);
        } else {
            tokens.push(Token::Literal(bytes[at]));
            (at, found) = (at + 1, next);
        }
    }
    tokens
}

/// For each place, the latest one before it whose three bytes have the same hash, plus one. It is 0
/// where there is none.
fn link_equal_hashes(bytes: &[u8]) -> Vec<u16> {
    let (mut latest, mut earlier) = (vec![0_u16; 1 << HASH_BITS], vec![0_u16; bytes.len()]);
    for (at, three) in bytes.windows(SHORTEST_MATCH).enumerate() {
        let hash = u32::from_le_bytes([0, three[0], three[1], three[2]]).wrapping_mul(0x9e37_79b1);
        let latest = &mut latest[(hash >> (32 - HASH_BITS)) as usize];
        earlier[at] = std::mem::replace(latest, at as u16 + 1);
    }
    earlier
}

/// The length and distance of the best match that begins at `at`.
#[inline(never)]
fn longest_match(bytes: &[u8], earlier: &[u16], at: usize) -> (usize, usize) {
    let wanted = &bytes[at.min(bytes.len())..bytes.len().min(at + LONGEST_MATCH)];
    let (mut best, mut from) = ((0, 0), at);
    for _ in 0..ATTEMPTS {
        match earlier.get(from).and_then(|&link| usize::from(link).checked_sub(1)) {
            Some(next) if at - next <= LONGEST_DISTANCE && best.0 < wanted.len() => from = next,
            _ => break,
        }
        if bytes[from + best.0] == wanted[best.0] {
            let length = wanted.iter().zip(&bytes[from..]).take_while(|(a, b)| a == b).count();
            if length > best.0 && (length > SHORTEST_MATCH || at - from <= FAR) {
                best = (length, at - from);
            }
        }
    }
    best
}
