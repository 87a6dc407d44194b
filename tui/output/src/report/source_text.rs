//! Reads the source files of sampled code. It is the only part of a report that looks at the disk.
//!
//! The paths come from debug information or from a recording, and either may name any file at all.
//! A report is often passed on, so a file is quoted only if all of this holds:
//!
//! - It is a regular file whose real name, after links, is that of a source file.
//! - It was no newer than the program when it was sampled, and still has the checksum that the
//!   sampler took then. Whoever forges a recording must therefore know the file's text already.
//! - The debug information allowed it, by its MD5 or by its folder. Otherwise it has no checksum.
//! - It has all the lines that are said to be in it, and names one of the functions above its line.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use phasetop_ledger::Nanos;
use phasetop_ledger::sampling::{CodeFrame, SourceFile};
use phasetop_model::profile::{Profile, short_path};
use phasetop_text::text;

const MOST_BYTES: u64 = 16 << 20;
const EXTENSIONS: &str = "rs c h cc cpp cxx c++ hh hpp hxx h++ inc inl ipp tcc def cu m mm s asm y yy \
                          l ll py pyx pxi go zig d swift ml hs nim cr odin adb ads pas f for f90 f95 f03";

/// Why a file is not quoted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Unquoted {
    Missing,
    Unreadable,
    Foreign,
    Newer,
    Unverified,
}

/// What can be shown of one source file.
#[derive(Clone, Debug, Default)]
pub struct SourceText {
    /// Clean text. There are none if the file is not to be quoted.
    pub lines: Vec<String>,
    /// A sentence on what is wrong with the file, if anything is.
    pub remark: Option<String>,
}

impl SourceText {
    /// The file that a frame is in.
    pub fn of(profile: &Profile, frame: &CodeFrame) -> Self {
        let Some(path) = frame.file.as_deref() else { return Self::default() };
        let (lines, remark) = match verified(profile, &frame.module, path) {
            Ok((text, is_newer)) => (
                text.lines().map(shown_line).collect(),
                is_newer.then_some("is newer than the program, but its text is as it was"),
            ),
            Err(why) => (Vec::new(), Some(why.text())),
        };
        let remark = remark.map(|what| format!("{} {what}.", text::clean(short_path(path))));
        Self { lines, remark }
    }

    /// Lines count from 1.
    pub fn line(&self, number: u32) -> Option<&str> {
        self.lines.get(number.checked_sub(1)? as usize).map(String::as_str)
    }
}

impl Unquoted {
    fn text(self) -> &'static str {
        match self {
            Self::Missing => "is missing on this machine",
            Self::Unreadable => "cannot be read",
            Self::Foreign => "is not quoted: it does not look like a source of this program",
            Self::Newer => "is not quoted: it is newer than the program, and may have changed",
            Self::Unverified => "is not quoted: it is not known to be the file that was compiled",
        }
    }
}

/// What a profile keeps of a source file, so that the same text can be recognised later. `built` is
/// when the module's code was made from it. `is_compiled` gets its real path and its bytes.
pub fn source_file(
    module: &str,
    path: &str,
    built: SystemTime,
    is_compiled: impl FnOnce(&Path, &[u8]) -> bool,
) -> SourceFile {
    let built = since_1970(built);
    let current = read(path, is_compiled).ok().filter(|&(_, modified)| modified <= built);
    let checksum = current.map(|(text, _)| checksum(&text));
    SourceFile { module: module.into(), path: path.into(), built, checksum }
}

/// The file's text, and whether its time is later than the program's.
fn verified(profile: &Profile, module: &str, path: &str) -> Result<(String, bool), Unquoted> {
    let (text, modified) = read(path, |_, _| true)?;
    let known = profile.source_file(module, path).ok_or(Unquoted::Unverified)?;
    let is_newer = modified > known.built;
    if known.checksum != Some(checksum(&text)) {
        return Err(if is_newer { Unquoted::Newer } else { Unquoted::Unverified });
    }
    let frames = profile.frames().filter(|frame| frame.file.as_deref() == Some(path));
    if could_hold(&text, path, &Vec::from_iter(frames)) {
        Ok((text, is_newer))
    } else {
        Err(Unquoted::Foreign)
    }
}

fn could_hold(text: &str, path: &str, frames: &[&CodeFrame]) -> bool {
    let mut first_lines = foldhash::HashMap::<&str, u32>::default();
    for (line, number) in text.lines().zip(1..) {
        for word in line.split(|letter| !is_in_word(letter)) {
            first_lines.entry(word).or_insert(number);
        }
    }
    // Python's code outside any function has no name to look for.
    let is_python = path.ends_with(".py") || text.starts_with("#!");
    let is_named = |frame: &CodeFrame| {
        let first_line = first_lines.get(identifier(&frame.name));
        (is_python && frame.name == "<module>")
            || first_line.is_some_and(|&first| frame.line.is_none_or(|line| first <= line))
    };
    // Any program's source has `main`, so that counts only if there is no other name to look for.
    let is_telling = |frame: &CodeFrame| {
        let word = identifier(&frame.name);
        !["main", "operator"].contains(&word) && word.chars().all(is_in_word)
    };
    let needs_telling = !is_python && frames.iter().any(|frame| is_telling(frame));
    let last_line = frames.iter().filter_map(|frame| frame.line).max().unwrap_or(0);
    last_line as usize <= text.lines().count()
        && frames.iter().any(|frame| is_named(frame) && (!needs_telling || is_telling(frame)))
}

/// A source file's text, and when it was last modified.
fn read(
    path: &str,
    is_compiled: impl FnOnce(&Path, &[u8]) -> bool,
) -> Result<(String, Nanos), Unquoted> {
    let unreadable = |error: std::io::Error| match error.kind() {
        ErrorKind::NotFound => Unquoted::Missing,
        _ => Unquoted::Unreadable,
    };
    let path = Path::new(path).canonicalize().map_err(unreadable)?;
    let extension = path.extension().map(|end| end.to_string_lossy().to_lowercase());
    let is_source = |end: &str| EXTENSIONS.split(' ').any(|known| known == end);
    // To open a pipe could block, and the files of `/proc` have the length 0.
    let facts = path.metadata().map_err(unreadable)?;
    if !facts.is_file()
        || !(1..=MOST_BYTES).contains(&facts.len())
        || !extension.as_deref().is_none_or(is_source)
    {
        return Err(Unquoted::Foreign);
    }
    let (file, mut bytes) = (File::open(&path).map_err(unreadable)?, Vec::new());
    (&file).take(MOST_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
    let text = String::from_utf8_lossy(&bytes).into_owned();
    let is_script = text.starts_with("#!") && text.lines().take(1).any(|it| it.contains("python"));
    if (extension.is_none() && !is_script) || !is_compiled(&path, &bytes) {
        return Err(Unquoted::Foreign);
    }
    Ok((text, since_1970(file.metadata().and_then(|now| now.modified()).map_err(unreadable)?)))
}

fn since_1970(time: SystemTime) -> Nanos {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().into()
}

fn checksum(text: &str) -> u64 {
    let mut crc = flate2::Crc::new();
    crc.update(text.as_bytes());
    u64::from(crc.amount()) << 32 | u64::from(crc.sum())
}

fn shown_line(line: &str) -> String {
    const MOST_COLUMNS: usize = 400;
    let pieces: Vec<_> = line.trim_end().split('\t').map(text::clean).collect();
    text::fit(&pieces.join("    "), MOST_COLUMNS)
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The last word of a function's name that is outside all brackets: `parse` for
/// `Parser<T>::parse::{{closure}}`.
fn identifier(name: &str) -> &str {
    let (mut depth, mut last) = (0_usize, name);
    for piece in name.split_inclusive(|letter| !is_in_word(letter)) {
        let word = piece.trim_end_matches(|letter| !is_in_word(letter));
        if depth == 0 && !word.is_empty() {
            last = word;
        }
        match &piece[word.len()..] {
            "<" | "{" | "(" | "[" => depth += 1,
            ">" | "}" | ")" | "]" => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    last
}

#[test]
fn a_function_is_known_by_the_word_that_its_source_has() {
    let names = ["parse", "a::Parser<T>::parse::{{closure}}", "<a::B as c::D>::parse", "B.parse"];
    assert_eq!(names.map(identifier), ["parse"; 4]);
    assert_eq!(identifier("Matrix::operator()"), "operator");
}
