//! Finds an instruction's line in the table of a code object.
//!
//! CPython describes the formats in `Objects/lnotab_notes.txt` and `Objects/locations.md`.

/// How many lines after its function's first one the instruction at the byte `offset` is. `minor` is
/// 11 for Python 3.11. An instruction that has no line gets that of the one before it.
pub fn lines_down(table: &[u8], offset: i64, minor: u64) -> i64 {
    let (mut line, mut end) = (0, 0);
    if minor >= 11 {
        // Only the first byte of an entry has its highest bit set.
        for entry in table.chunk_by(|_, next| next & 0x80 == 0) {
            line += match (entry[0] >> 3) & 15 {
                kind @ 10..=12 => i64::from(kind - 10),
                13 | 14 => signed_varint(&entry[1..]),
                _ => 0,
            };
            end += 2 * (i64::from(entry[0] & 7) + 1);
            if end > offset {
                break;
            }
        }
        return line;
    }
    const NO_LINE: i8 = -128;
    for &[length, step] in table.as_chunks().0 {
        let start = end;
        end += i64::from(length);
        // In 3.10 the step comes before the instructions of its entry, and earlier it comes after them.
        if (if minor == 10 { start } else { end }) > offset {
            break;
        } else if minor < 10 || step as i8 != NO_LINE {
            line += i64::from(step as i8);
        }
    }
    line
}

/// Each byte has six bits, the lowest first, and a bit that says that more follow. The number's own
/// lowest bit is its sign.
fn signed_varint(bytes: &[u8]) -> i64 {
    let length = bytes.iter().position(|byte| byte & 64 == 0).map_or(0, |last| last + 1).min(6);
    let value = bytes[..length].iter().rfold(0, |value, byte| value << 6 | i64::from(byte & 63));
    if value & 1 == 1 { -(value >> 1) } else { value >> 1 }
}
