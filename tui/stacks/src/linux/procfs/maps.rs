//! A process's memory mappings.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mapping {
    pub addresses: Range<u64>,
    pub is_executable: bool,
    /// Where in its file the mapping starts.
    pub offset: u64,
    pub inode: u64,
    /// A file's path, or a name such as `[vdso]`. It is empty for anonymous memory.
    pub path: PathBuf,
    /// The file has been removed or replaced since it was mapped, as by a rebuild.
    pub is_deleted: bool,
}

/// In the order of their addresses.
#[derive(Debug, Default)]
pub struct Maps(Vec<Mapping>);

impl Maps {
    /// `None` if they cannot be read, or the process has ended.
    pub fn read(file: &Path) -> Option<Self> {
        let text = std::fs::read(file).ok()?;
        let mappings: Vec<_> = text.split(|&byte| byte == b'\n').filter_map(parse_line).collect();
        (!mappings.is_empty()).then_some(Self(mappings))
    }

    pub fn containing(&self, address: u64) -> Option<&Mapping> {
        let at = self.0.partition_point(|mapping| mapping.addresses.end <= address);
        self.0.get(at).filter(|mapping| mapping.addresses.contains(&address))
    }

    pub fn named(&self, name: &str) -> Option<&Mapping> {
        self.0.iter().find(|mapping| mapping.path == Path::new(name))
    }
}

fn parse_line(line: &[u8]) -> Option<Mapping> {
    let mut fields = line.splitn(6, |&byte| byte == b' ');
    let mut text = || std::str::from_utf8(fields.next()?).ok();
    let (range, permissions, offset, _device, inode) =
        (text()?, text()?, text()?, text()?, text()?);
    let hexadecimal = |text| u64::from_str_radix(text, 16).ok();
    let (start, end) = range.split_once('-')?;
    let path = fields.next().unwrap_or_default().trim_ascii_start();
    let deleted = path.strip_suffix(b" (deleted)");
    Some(Mapping {
        addresses: hexadecimal(start)?..hexadecimal(end)?,
        is_executable: permissions.contains('x'),
        offset: hexadecimal(offset)?,
        inode: inode.parse().ok()?,
        path: OsStr::from_bytes(deleted.unwrap_or(path)).into(),
        is_deleted: deleted.is_some(),
    })
}

#[test]
fn a_path_may_hold_spaces_and_be_deleted() {
    let line = b"5000-7000 r-xp 00002000 fe:00 42      /my build/a b (deleted)";
    let expected = Mapping {
        addresses: 0x5000..0x7000,
        is_executable: true,
        offset: 0x2000,
        inode: 42,
        path: "/my build/a b".into(),
        is_deleted: true,
    };
    assert_eq!(parse_line(line), Some(expected));
    assert_eq!(parse_line(b"5000-7000 rw-p 00000000 00:00 0 ").unwrap().path, Path::new(""));
}
