//! The inputs that compilers have reported: in a depfile, or as ninja keeps them in `.ninja_deps`.

use std::io::{self, Read};
use std::path::Path;

use foldhash::HashMap;

/// Only so much of a file is read.
const MOST_FILE_BYTES: u64 = 1 << 30;

/// Reads a regular file. Any other kind could block, or take input that is meant for the build.
pub(super) fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MOST_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(super) fn read_text(path: &Path) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&read_bytes(path)?).into_owned())
}

/// The prerequisites in a file of make's syntax, as `cc -MD` writes it. `None` if it cannot be read.
pub fn depfile_inputs(depfile: &Path) -> Option<Vec<String>> {
    let text = read_text(depfile).ok()?.replace("\\\r\n", " ").replace("\\\n", " ");
    // No path has a NUL, so that can stand for an escaped space while the words are split.
    let text = text.replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    let lists = text.lines().filter_map(|rule| Some(rule.split_once(": ")?.1));
    Some(lists.flat_map(str::split_whitespace).map(|path| path.replace('\0', " ")).collect())
}

/// The headers that each output was last found to include, as positions in a list of paths.
#[derive(Debug, Default)]
pub struct DepsLog {
    pub paths: Vec<String>,
    pub inputs: HashMap<String, Vec<u32>>,
}

impl DepsLog {
    /// Reads `.ninja_deps` of version 4, as far as it is whole.
    ///
    /// Each record begins with its length, whose top bit is set for a list of inputs. Such a list is
    /// the output's id, a time of 8 bytes, and the inputs' ids. Any other record is the path that gets
    /// the next id, padded with zeros, and a checksum.
    pub fn parse(bytes: &[u8]) -> Self {
        const IS_LIST: u32 = 1 << 31;
        let header = [&b"# ninjadeps\n"[..], &4_u32.to_ne_bytes()].concat();
        let (mut log, mut rest) =
            (Self::default(), bytes.strip_prefix(&*header).unwrap_or_default());
        while let Some((length, after)) = rest.split_first_chunk()
            && let length = u32::from_ne_bytes(*length)
            && let Some((record, after)) = after.split_at_checked((length & !IS_LIST) as usize)
        {
            rest = after;
            let mut words = record.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word));
            if length & IS_LIST == 0 {
                let path = String::from_utf8_lossy(&record[..record.len().saturating_sub(4)]);
                log.paths.push(path.trim_end_matches('\0').into());
            } else if let Some(output) = words.next().and_then(|id| log.paths.get(id as usize)) {
                log.inputs.insert(output.clone(), words.skip(2).collect());
            }
        }
        log
    }
}
