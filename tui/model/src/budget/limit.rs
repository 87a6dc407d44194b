//! One value of `--budget`: what it limits, and to how much.

use std::str::FromStr;
use std::sync::Arc;

use phasetop_ledger::{Bytes, Nanos};
use phasetop_text::units::{bytes, duration};
use wildmatch::WildMatch;

use crate::range::parse_moment;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BudgetKind {
    /// One run of a function.
    Function,
    /// A phase's total over all workers.
    Phase,
    /// The run's peak RSS.
    Rss,
    /// The exponent with which a phase's time grows with the size of a function.
    Growth,
}

/// A limit, or the value that is compared with it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, serde::Serialize)]
#[serde(untagged)]
pub enum BudgetValue {
    Time(Nanos),
    Size(Bytes),
    Exponent(f64),
}

impl BudgetValue {
    pub fn text(self) -> String {
        match self {
            Self::Time(time) => duration(time),
            Self::Size(size) => bytes(size),
            Self::Exponent(exponent) => format!("n^{exponent:.1}"),
        }
    }

    pub fn number(self) -> f64 {
        match self {
            Self::Time(Nanos(number)) | Self::Size(Bytes(number)) => number as f64,
            Self::Exponent(exponent) => exponent,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Budget {
    /// As the user wrote it.
    pub text: Arc<str>,
    pub kind: BudgetKind,
    pub limit: BudgetValue,
    /// A whole name, in which `*` stands for any text and `?` for one character.
    pub(super) pattern: WildMatch,
}

impl FromStr for Budget {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORMS: &str = "a budget is function:PATTERN=TIME, phase:PATTERN=TIME, rss=SIZE or \
                             growth:PATTERN=EXPONENT";
        // A name may hold `=` and `:`, as `Big::operator=` does.
        let (subject, limit) = text.rsplit_once('=').ok_or(FORMS)?;
        let (kind, pattern) = match subject.split_once(':') {
            None if subject == "rss" => (BudgetKind::Rss, "*"),
            Some(("function", pattern)) => (BudgetKind::Function, pattern),
            Some(("phase", pattern)) => (BudgetKind::Phase, pattern),
            Some(("growth", pattern)) => (BudgetKind::Growth, pattern),
            _ => return Err(FORMS),
        };
        if pattern.is_empty() {
            return Err("the pattern is empty: * matches every name");
        }
        let limit = match kind {
            BudgetKind::Function | BudgetKind::Phase => parse_moment(limit)
                .map(BudgetValue::Time)
                .map_err(|_| "the limit must be a time, such as 5s, 450ms or 1m30s"),
            BudgetKind::Rss => (parse_size(limit).map(BudgetValue::Size))
                .ok_or("the limit must be a size, such as 2GiB, 512M or 1.5GB"),
            BudgetKind::Growth => parse_number(limit.strip_prefix("n^").unwrap_or(limit))
                .map(BudgetValue::Exponent)
                .ok_or("the limit must be an exponent, such as 1.5"),
        }?;
        Ok(Self { text: text.into(), kind, limit, pattern: WildMatch::new(pattern) })
    }
}

fn parse_number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number| (0.0..f64::INFINITY).contains(number))
}

/// `2G` and `2GiB` count in powers of 1024, as limits on memory usually do, and `2GB` in powers of 1000.
fn parse_size(text: &str) -> Option<Bytes> {
    let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let unit = unit.to_ascii_lowercase();
    let power = unit.chars().next().and_then(|prefix| "kmgt".find(prefix)).map(|at| at as i32 + 1);
    let factor = match power.map(|power| (power, &unit[1..])) {
        None if matches!(&*unit, "" | "b") => 1.0,
        Some((power, "" | "i" | "ib")) => 1024_f64.powi(power),
        Some((power, "b")) => 1000_f64.powi(power),
        _ => return None,
    };
    Some(Bytes((parse_number(number)? * factor) as u64))
}
