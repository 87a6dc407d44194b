//! How far a value can be trusted.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Quality {
    #[default]
    Exact,
    /// The true value may be higher.
    AtLeast,
    /// The true value may be lower.
    AtMost,
    /// The true value may be higher or lower.
    Estimated,
}

impl Quality {
    /// The quality of a sum, or of a maximum, of two values. Errors in one direction keep that
    /// direction, and errors in both make an estimate.
    #[inline]
    #[must_use]
    pub fn combine(self, other: Self) -> Self {
        match (self, other) {
            (Self::Exact, either) | (either, Self::Exact) => either,
            _ if self == other => self,
            _ => Self::Estimated,
        }
    }

    /// The quality that a value has when it is subtracted.
    #[must_use]
    pub fn negated(self) -> Self {
        match self {
            Self::AtLeast => Self::AtMost,
            Self::AtMost => Self::AtLeast,
            _ => self,
        }
    }

    pub fn is_exact(self) -> bool {
        self == Self::Exact
    }

    /// As JSON spells it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::AtLeast => "at-least",
            Self::AtMost => "at-most",
            Self::Estimated => "estimated",
        }
    }
}

#[test]
fn errors_in_both_directions_make_an_estimate() {
    use Quality::*;
    let all = [Exact, AtLeast, AtMost, Estimated];
    assert_eq!(all.map(|other| Exact.combine(other)), all);
    assert_eq!(all.map(|other| AtLeast.combine(other)), [AtLeast, AtLeast, Estimated, Estimated]);
    assert_eq!(all.map(|other| AtMost.combine(other)), [AtMost, Estimated, AtMost, Estimated]);
    assert_eq!(all.map(|other| Estimated.combine(other)), [Estimated; 4]);
}
