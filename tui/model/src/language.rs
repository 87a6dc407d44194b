//! The languages that have a probe, and how each spells the calls that messages advise.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    /// C or C++.
    C,
    Python,
}

impl Language {
    /// It follows the words "the program must".
    pub fn how_to_start(self) -> &'static str {
        match self {
            Self::Rust => {
                "call `phasetop_probe::init()`, and be built with that crate's feature `enabled`"
            }
            Self::C => "call `phasetop_init()` from phasetop.h, with the probe compiled in",
            Self::Python => "import phasetop and call `phasetop.init()`",
        }
    }

    pub fn needs_call(self) -> Option<&'static str> {
        match self {
            Self::Rust => Some("`probe::needs`"),
            Self::C => Some("`phasetop_needs`"),
            Self::Python => None,
        }
    }

    pub fn verbose_call(self) -> &'static str {
        match self {
            Self::Rust => "probe::verbose!",
            Self::C => "PHASETOP_VERBOSE",
            Self::Python => "phasetop.verbose",
        }
    }
}
