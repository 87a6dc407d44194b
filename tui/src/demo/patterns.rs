//! The demo's input: a seeded stream of patterns, and text to search.

use fastrand::Rng;

/// A DFA has to remember every position where these could have begun, so its size is exponential.
/// Each comes up once, at this part of the run.
const BLOW_UPS: [(f64, &str); 4] = [
    (0.05, r"(?-u)[a-z]*e[a-z]{19}[0-9]"),
    (0.30, r"\p{Greek}*λ\pL{12}"),
    (0.52, r"(?-u)(?:\w|-)*_\w{20}@"),
    (0.75, r"(?-u)[01]*1[01]{20}"),
];

/// One for each worker to begin with.
pub const FIRST: [&str; 4] =
    [r"[a-z]+-[0-9]+", r"(?i)warning|error", r"\w+@\w+\.org", r#""[^"]*""#];

const WORDS: [&str; 16] = [
    "error", "warning", "token", "buffer", "socket", "index", "frame", "thread", "value", "module",
    "linker", "symbol", "branch", "kernel", "vector", "stream",
];

pub struct Patterns {
    random: Rng,
    blow_ups_given: usize,
}

impl Patterns {
    pub fn new() -> Self {
        Self { random: Rng::with_seed(1), blow_ups_given: 0 }
    }

    /// `progress` goes from 0 to 1 over the run.
    pub fn next(&mut self, progress: f64) -> String {
        if let Some(&(_, pattern)) =
            BLOW_UPS.get(self.blow_ups_given).filter(|(due, _)| progress >= *due)
        {
            self.blow_ups_given += 1;
            return pattern.into();
        }
        let random = &mut self.random;
        let (first, second) = (word(random), word(random));
        let (few, more) = (random.usize(3..6), random.usize(8..12));
        match random.u8(..8) {
            0 => format!(r"(?i){first}\s+\w+"),
            1 => format!(r"{first}[-_]\d{{{few},{more}}}"),
            2 => format!(r"\pL{{{few}}}-{first}"),
            3 => format!(r"(?-u){first}=[a-z]*e[a-z]{{{more}}}"),
            4 => format!(r"(?:{first}|{second})\.\p{{Lu}}\p{{Ll}}+"),
            5 => format!(r"\w+@{first}\.(?:org|net)"),
            6 => format!(r"(?-u)[a-f]*a[a-f]{{{}}}:{first}", more + 5),
            _ => format!(r#"{first}:"(?:[^"\\]|\\.){{{few},{more}}}""#),
        }
    }
}

fn word(random: &mut Rng) -> &'static str {
    WORDS[random.usize(..WORDS.len())]
}

/// About 16 MB of lines like those of a log.
pub fn haystack() -> String {
    let mut random = Rng::with_seed(2);
    let line = |_| {
        let (a, b, c) = (word(&mut random), word(&mut random), word(&mut random));
        format!("{a}-{} {b}:\"{c}\" {c}@{a}.org {b}={a}{c}\n", random.u32(..))
    };
    (0..8000).map(line).collect::<String>().repeat(32)
}
