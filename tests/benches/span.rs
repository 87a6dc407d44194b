use phasetop_probe as probe;
use std::time::Instant;
#[allow(unsafe_code)]
fn main() {
    let _p = probe::init();
    let n = 20_000_000u64;
    let cpu = || {
        let s = std::fs::read_to_string("/proc/self/stat").unwrap();
        let f: Vec<_> = s.split(' ').collect();
        (f[13].parse::<f64>().unwrap() + f[14].parse::<f64>().unwrap()) * 1e7
    };
    let go = |name: &str, f: &dyn Fn()| {
        let c = cpu();
        let t = Instant::now();
        f();
        println!(
            "{name} {:.1} cpu {:.1}",
            t.elapsed().as_nanos() as f64 / n as f64,
            (cpu() - c) / n as f64
        )
    };
    for _ in 0..4 {
        go("floor", &|| {
            for _ in 0..n {
                unsafe {
                    std::hint::black_box(std::arch::x86_64::_rdtsc());
                    std::hint::black_box(std::arch::x86_64::_rdtsc());
                }
            }
        });
        go("phase", &|| {
            for _ in 0..n {
                let _p = probe::phase!("A");
            }
        });
    }
}
