//! Huffman codes in DEFLATE's canonical form, and the writing of single bits.

/// The most symbols that a code has.
const MOST_SYMBOLS: usize = 288;

pub struct Code {
    /// For each symbol, the number of its bits, or 0 if it has no code.
    lengths: [u8; MOST_SYMBOLS],
    /// For each symbol, its bits in the order in which they are written.
    words: [u16; MOST_SYMBOLS],
}

impl Code {
    /// A code for symbols that occur so often, in which none has more than `longest` bits.
    #[inline(never)]
    pub fn fit(counts: &[u32], longest: u8) -> Self {
        let mut weights = [0; MOST_SYMBOLS];
        weights[..counts.len()].copy_from_slice(counts);
        // Some readers refuse a code with fewer than two symbols.
        for symbol in 0..2 {
            if weights.iter().filter(|&&weight| weight > 0).nth(1).is_none() {
                weights[symbol] = weights[symbol].max(1);
            }
        }
        loop {
            let lengths = depths(&weights);
            if lengths.iter().all(|&length| length <= longest) {
                return Self::with_lengths(&lengths);
            }
            // Weights that are more alike give a flatter tree.
            weights.iter_mut().for_each(|weight| *weight = weight.div_ceil(2));
        }
    }

    /// Shorter codes come first, and those of one length are in the order of their symbols.
    #[inline(never)]
    pub fn with_lengths(lengths: &[u8]) -> Self {
        let mut code = Self { lengths: [0; MOST_SYMBOLS], words: [0; MOST_SYMBOLS] };
        code.lengths[..lengths.len()].copy_from_slice(lengths);
        let mut next: u32 = 0;
        for length in 1..16 {
            for (word, _) in code.words.iter_mut().zip(lengths).filter(|own| *own.1 == length) {
                *word = (next.reverse_bits() >> (32 - length)) as u16;
                next += 1;
            }
            next *= 2;
        }
        code
    }

    /// The lengths of these symbols' codes, up to the last that has one, but at least four.
    #[inline(never)]
    pub fn lengths_of(&self, symbols: &[u8]) -> Vec<u8> {
        let (mut lengths, mut used) = (Vec::new(), 4);
        for &symbol in symbols {
            let length = self.lengths[usize::from(symbol)];
            lengths.push(length);
            used = if length > 0 { used.max(lengths.len()) } else { used };
        }
        lengths.truncate(used);
        lengths
    }

    /// Up to the last symbol that has a code.
    #[inline(never)]
    pub fn used_lengths(&self) -> &[u8] {
        &self.lengths
            [..self.lengths.iter().rposition(|&length| length > 0).map_or(0, |last| last + 1)]
    }

    /// What symbols that occur so often take in all.
    #[inline(never)]
    pub fn bits_for(&self, counts: &[u32]) -> usize {
        counts
            .iter()
            .zip(&self.lengths)
            .map(|(&count, &length)| count * u32::from(length))
            .sum::<u32>() as usize
    }

    pub fn write(&self, symbol: usize, out: &mut BitWriter) {
        out.write(self.words[symbol].into(), self.lengths[symbol].into());
    }
}

/// The depth of each symbol in Huffman's tree, which joins the two lightest trees until one is left.
fn depths(weights: &[u32; MOST_SYMBOLS]) -> [u8; MOST_SYMBOLS] {
    // Each tree that has no parent yet, as its weight and its node. The symbols are the first nodes.
    let mut trees = Vec::new();
    for (symbol, &weight) in weights.iter().enumerate().filter(|(_, weight)| **weight > 0) {
        trees.push((weight, symbol));
    }
    let (mut parents, mut nodes) = ([0; 2 * MOST_SYMBOLS], MOST_SYMBOLS);
    while trees.len() > 1 {
        let mut weight = 0;
        for _ in 0..2 {
            let lightest = (0..trees.len()).min_by_key(|&at| trees[at].0).unwrap_or(0);
            let (own_weight, node) = trees.swap_remove(lightest);
            (parents[node], weight) = (nodes, weight + own_weight);
        }
        trees.push((weight, nodes));
        nodes += 1;
    }
    let mut depths = [0; MOST_SYMBOLS];
    for (mut node, depth) in depths.iter_mut().enumerate() {
        while parents[node] != 0 {
            (node, *depth) = (parents[node], *depth + 1);
        }
    }
    depths
}

/// Fills each byte from its lowest bit up.
pub struct BitWriter {
    bytes: Vec<u8>,
    /// The bits that do not fill a byte yet, and their number.
    waiting: u32,
    waiting_bits: u32,
}

impl BitWriter {
    #[inline(never)]
    pub fn after(bytes: &[u8]) -> Self {
        Self { bytes: bytes.to_vec(), waiting: 0, waiting_bits: 0 }
    }

    /// Writes a number of up to 16 bits, lowest bit first.
    #[inline(never)]
    pub fn write(&mut self, number: u32, bits: u32) {
        self.waiting |= number << self.waiting_bits;
        self.waiting_bits += bits;
        while self.waiting_bits >= 8 {
            self.bytes.push(self.waiting as u8);
            (self.waiting, self.waiting_bits) = (self.waiting >> 8, self.waiting_bits - 8);
        }
    }

    pub fn bits(&self) -> usize {
        8 * self.bytes.len() + self.waiting_bits as usize
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        self.write(0, 7);
        self.bytes
    }
}

#[test]
fn a_code_for_very_uneven_counts_is_complete_and_within_its_limit() {
    let counts: Vec<u32> = (0..19).map(|symbol| 1 << symbol).collect();
    let code = Code::fit(&counts, 7);
    assert!(code.used_lengths().iter().all(|length| (1..=7).contains(length)));
    assert_eq!(code.used_lengths().iter().map(|length| 128 >> length).sum::<u32>(), 128);
}
