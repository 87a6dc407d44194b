//! Reads the kernel's small text files. They are kept as bytes, since a name in one may be any bytes.

use std::ffi::CStr;
use std::fmt;
use std::fs::File;
use std::os::unix::fs::FileExt;

/// The whole file at a path.
#[inline(never)]
pub fn read(path: fmt::Arguments<'_>) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    let len = read_again(&File::open(fmt::format(path)).ok()?, &mut text)?.len();
    text.truncate(len);
    Some(text)
}

/// The whole of an open file, as it is now, in a buffer that may be used again. The kernel makes such
/// a file afresh for one read.
#[inline(never)]
pub fn read_again<'a>(file: &File, buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    let mut len = if buffer.is_empty() { 0 } else { file.read_at(buffer, 0).ok()? };
    while len == buffer.len() {
        buffer.resize((8 * len).max(256), 0);
        len = file.read_at(buffer, 0).ok()?;
    }
    buffer.get(..len)
}

/// Gives `visit` the name of each entry of a folder, until it returns false. `fs::read_dir` would add
/// 4 KiB to the host.
pub fn visit_folder(folder: &CStr, mut visit: impl FnMut(&[u8]) -> bool) -> Option<()> {
    // SAFETY: the folder is used only while it is open, and an entry only until the next is read.
    // An entry's name is a C string.
    unsafe {
        let folder = std::ptr::NonNull::new(libc::opendir(folder.as_ptr()))?.as_ptr();
        while let Some(entry) = std::ptr::NonNull::new(libc::readdir(folder)) {
            if !visit(CStr::from_ptr((&raw const (*entry.as_ptr()).d_name).cast()).to_bytes()) {
                break;
            }
        }
        libc::closedir(folder);
    }
    Some(())
}

/// What comes before the first `separator`, which `text` is moved past. Without one, it is all the text.
#[inline(never)]
pub fn take_until<'a>(text: &mut &'a [u8], separator: u8) -> &'a [u8] {
    // SAFETY: it reads only the bytes of `text`.
    let found = unsafe { libc::memchr(text.as_ptr().cast(), separator.into(), text.len()) };
    let end = if found.is_null() { text.len() } else { found.addr() - text.as_ptr().addr() };
    let (before, rest) = text.split_at(end);
    *text = rest.get(1..).unwrap_or_default();
    before
}

/// One of the words that white space separates, counting from 0.
#[inline(never)]
pub fn word(text: &[u8], position: usize) -> Option<&[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).nth(position)
}

/// As [`word`], if that is a number that is not negative.
#[inline(never)]
pub fn number(text: &[u8], position: usize) -> Option<u64> {
    std::str::from_utf8(word(text, position)?).ok()?.parse().ok()
}

/// The number on the line whose first word is `name`.
#[inline(never)]
pub fn number_after(mut text: &[u8], name: &str) -> Option<u64> {
    while !text.is_empty() {
        let line = take_until(&mut text, b'\n');
        if line.starts_with(name.as_bytes()) && word(line, 0)?.len() == name.len() {
            return number(line, 1);
        }
    }
    None
}
