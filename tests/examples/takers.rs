//! Takes memory in the ways that are hard to tell apart. The first argument names a scene. With a
//! second one, the program has no probe.

#[cfg(target_os = "linux")]
fn main() {
    let _probe = (std::env::args().len() < 3).then(phasetop_probe::init);
    scenes::play(&std::env::args().nth(1).unwrap());
}

#[cfg(not(target_os = "linux"))]
fn main() {}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod scenes {
    use std::hint::black_box;
    use std::io::Write;
    use std::os::fd::AsRawFd;
    use std::thread::{scope, sleep};
    use std::time::Duration;

    use phasetop_probe as probe;

    const MIB: usize = 1 << 20;

    pub fn play(scene: &str) {
        pause();
        match scene {
            "side-by-side" => {
                let mut file = tempfile::tempfile().unwrap();
                for _ in 0..100 {
                    file.write_all(&[1; MIB]).unwrap();
                }
                scope(|threads| {
                    threads.spawn(|| small_pages(map(150 * MIB, -1)));
                    threads.spawn(|| huge_pages(map(200 * MIB, -1)));
                    threads.spawn(|| mapped_file(map(100 * MIB, file.as_raw_fd())));
                });
            }
            "given-back" => {
                let block = map(120 * MIB, -1);
                temporary(block);
                small_pages(map(60 * MIB, -1));
                pause();
                // SAFETY: the block is a whole mapping, and is not used again.
                unsafe { libc::munmap(block.as_mut_ptr().cast(), block.len()) };
                pause();
                growing(180 * MIB);
            }
            other => panic!("no scene is named {other}"),
        }
        // Only a reading of RSS gives the last faults their size, and a starved viewer takes it late.
        sleep(Duration::from_millis(1500));
    }

    fn pause() {
        sleep(Duration::from_millis(300));
    }

    /// Maps a file, or with -1 fresh memory.
    fn map(bytes: usize, file: libc::c_int) -> &'static mut [u8] {
        let flags = libc::MAP_PRIVATE | if file < 0 { libc::MAP_ANONYMOUS } else { 0 };
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the mapping is new, so nothing else refers to it.
        unsafe {
            let start = libc::mmap(std::ptr::null_mut(), bytes, access, flags, file, 0);
            assert_ne!(start, libc::MAP_FAILED);
            libc::madvise(start, bytes, libc::MADV_NOHUGEPAGE);
            std::slice::from_raw_parts_mut(start.cast(), bytes)
        }
    }

    #[inline(never)]
    fn small_pages(block: &mut [u8]) {
        let _phase = probe::phase!("Small");
        black_box(block).fill(1);
    }

    #[inline(never)]
    fn temporary(block: &mut [u8]) {
        let _phase = probe::phase!("Temporary");
        black_box(block).fill(2);
    }

    /// A system with no huge pages gives it small ones.
    #[inline(never)]
    fn huge_pages(block: &mut [u8]) {
        let _phase = probe::phase!("Huge");
        // SAFETY: the advice does not change what the block holds.
        unsafe { libc::madvise(block.as_mut_ptr().cast(), block.len(), libc::MADV_HUGEPAGE) };
        black_box(block).fill(3);
    }

    #[inline(never)]
    fn mapped_file(block: &[u8]) {
        let _phase = probe::phase!("File");
        for at in (0..block.len()).step_by(4096) {
            black_box(block[at]);
        }
    }

    /// `realloc` moves its pages to other addresses, without touching them again.
    #[inline(never)]
    fn growing(bytes: usize) {
        let _phase = probe::phase!("Growing");
        let (piece, mut all) = (vec![4_u8; MIB], Vec::new());
        while all.len() < bytes {
            all.extend_from_slice(&piece);
        }
        black_box(all.leak());
    }
}
