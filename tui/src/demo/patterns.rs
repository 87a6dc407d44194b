//! The demo's input: a seeded stream of patterns, and text to search.

use std::time::Duration;

use fastrand::Rng;
use phasetop_probe as probe;

/// A pattern whose DFA has to remember every position where a match could have begun, so that its
/// size doubles with each repetition.
struct BlowUp {
    /// The part of the run at which it comes up, from 0 to 1.
    due: f64,
    before: &'static str,
    /// For a run of [`FULL_LENGTH`].
    repetitions: u32,
    after: &'static str,
}

const BLOW_UPS: [BlowUp; 4] = [
    BlowUp { due: 0.05, before: r"(?-u)[a-z]*e[a-z]", repetitions: 19, after: "[0-9]" },
    BlowUp { due: 0.30, before: r"\p{Greek}*λ\pL", repetitions: 12, after: "" },
    BlowUp { due: 0.52, before: r"(?-u)(?:\w|-)*_\w", repetitions: 20, after: "@" },
    BlowUp { due: 0.75, before: r"(?-u)[01]*1[01]", repetitions: 20, after: "" },
];
/// A shorter run gets smaller blow-ups, so that they take about the same share of it.
const FULL_LENGTH: Duration = Duration::from_secs(60);

/// One for each worker to begin with.
pub const FIRST: [&str; 4] =
    [r"[a-z]+-[0-9]+", r"(?i)warning|error", r"\w+@\w+\.org", r#""[^"]*""#];

const WORDS: [&str; 16] = [
    "error", "warning", "token", "buffer", "socket", "index", "frame", "thread", "value", "module",
    "linker", "symbol", "branch", "kernel", "vector", "stream",
];

pub struct Patterns {
    random: Rng,
    length: Duration,
    blow_ups_given: usize,
    /// How many patterns have been given, and up to which one `expect` has announced them.
    given: u64,
    announced: u64,
    /// When `expect` was first called, and how many had been given by then.
    first_announcement: Option<(Duration, u64)>,
}

impl Patterns {
    pub fn new(length: Duration) -> Self {
        let given = FIRST.len() as u64;
        Self {
            random: Rng::with_seed(1),
            length,
            blow_ups_given: 0,
            given,
            announced: 0,
            first_announcement: None,
        }
    }

    /// The demo lasts for a given time, so it announces as many patterns as fit in the rest of that at
    /// its pace so far, and more whenever that pace rises. The first few tell the pace badly, so it
    /// says nothing for a tenth of the time.
    fn announce(&mut self, elapsed: Duration) {
        if elapsed <= self.length / 10 {
            return;
        }
        // The viewer goes by the pace since the first announcement, and soon so does this.
        let first = *self.first_announcement.get_or_insert((elapsed, self.given));
        let (since, before) =
            if elapsed > first.0 + self.length / 10 { first } else { Default::default() };
        let rest = self.length.saturating_sub(elapsed).div_duration_f64(elapsed - since);
        let total = self.given + ((self.given - before) as f64 * rest) as u64 + 1;
        let more = total.saturating_sub(self.announced.max(self.given));
        // Those that the other workers have begun will count as done too.
        let begun = if self.announced == 0 { FIRST.len() as u64 - 1 } else { 0 };
        probe::expect(begun + more);
        self.announced = self.announced.max(total);
    }

    pub fn next(&mut self, elapsed: Duration) -> String {
        self.announce(elapsed);
        self.given += 1;
        let is_due = |blow_up: &&BlowUp| elapsed >= self.length.mul_f64(blow_up.due);
        if let Some(blow_up) = BLOW_UPS.get(self.blow_ups_given).filter(is_due) {
            self.blow_ups_given += 1;
            let halvings = FULL_LENGTH.div_duration_f64(self.length).log2().round() as u32;
            let repetitions = blow_up.repetitions.saturating_sub(halvings);
            return format!("{}{{{repetitions}}}{}", blow_up.before, blow_up.after);
        }
        let random = &mut self.random;
        let (first, second) = (word(random), word(random));
        let (few, more) = (random.usize(3..6), random.usize(8..12));
        match random.u8(..12) {
            0 => format!(r"(?i){first}\s+\w+"),
            1 => format!(r"{first}[-_]\d{{{few},{more}}}"),
            2 => format!(r"\pL{{{few}}}-{first}"),
            3 => format!(r"(?-u){first}=[a-z]*e[a-z]{{{more}}}"),
            4 => format!(r"(?:{first}|{second})\.\p{{Lu}}\p{{Ll}}+"),
            5 => format!(r"\w+@{first}\.(?:org|net)"),
            6 => format!(r"(?-u)[a-f]*a[a-f]{{{}}}:{first}", more + 5),
            // Each of its DFA's states is a set of up to all of its NFA's, so the time is quadratic.
            8.. => format!(r"(?-u)[a-z]{{{}}}{first}", (40.0 * 25_f64.powf(random.f64())) as u32),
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

#[test]
fn the_patterns_that_are_announced_fill_the_time_after_a_slow_start() {
    let mut patterns = Patterns::new(FULL_LENGTH);
    // It does 2 patterns a second for 6 s, and then 10 a second until 46 s are left.
    for tenths in (0..=60).step_by(5).chain(61..=140) {
        patterns.next(Duration::from_millis(100 * tenths));
    }
    let seconds_left = (patterns.announced - patterns.given) / 10;
    assert!((44..=48).contains(&seconds_left), "{seconds_left}");
}
