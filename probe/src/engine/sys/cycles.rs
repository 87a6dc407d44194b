//! The processor's cycle counter.

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn read() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    unsafe { std::arch::x86_64::_rdtsc() }
}

/// Whether the counter runs at one rate, and in step on all cores.
#[cfg(target_arch = "x86_64")]
pub fn are_steady() -> bool {
    #[cfg(target_os = "linux")]
    if !super::process::trusts_clock_source(b"tsc") {
        return false;
    }
    const POWER_LEAF: u32 = 0x8000_0007;
    const INVARIANT: u32 = 1 << 8;
    #[allow(unused_unsafe, reason = "it is unsafe in the oldest Rust that we support")]
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    let cpuid = |leaf| unsafe { std::arch::x86_64::__cpuid(leaf) };
    cpuid(0x8000_0000).eax >= POWER_LEAF && cpuid(POWER_LEAF).edx & INVARIANT != 0
}

#[cfg(all(target_arch = "aarch64", unix))]
#[inline(always)]
pub fn read() -> u64 {
    let count: u64;
    // SAFETY: Unix systems let programs read the virtual counter, and it touches no memory.
    unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) count, options(nomem, nostack)) };
    count
}

/// The architecture requires it.
#[cfg(all(target_arch = "aarch64", unix))]
pub fn are_steady() -> bool {
    true
}

#[cfg(not(any(target_arch = "x86_64", all(target_arch = "aarch64", unix))))]
pub fn read() -> u64 {
    0
}

/// There is no counter here, so the system's clock is used.
#[cfg(not(any(target_arch = "x86_64", all(target_arch = "aarch64", unix))))]
pub fn are_steady() -> bool {
    false
}

#[cfg(all(target_arch = "aarch64", unix))]
pub fn roughly_per_milli() -> u64 {
    let per_second: u64;
    // SAFETY: whoever may read the counter may read its frequency, and it touches no memory.
    unsafe { std::arch::asm!("mrs {}, cntfrq_el0", out(reg) per_second, options(nomem, nostack)) };
    (per_second & u64::from(u32::MAX)) / 1000
}

/// The counter runs at the processor's nominal speed, which is within a factor of two of this.
#[cfg(not(all(target_arch = "aarch64", unix)))]
pub fn roughly_per_milli() -> u64 {
    2_500_000
}
