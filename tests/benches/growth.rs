//! How close exponents come to the truth on real, timed runs, alone and beside busy loops.
//!
//! Each run of the example `growth` has another seed, and 120 functions. An argument gives the
//! number of runs.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use phasetop_tests::{Sandbox, rows};

const PHASES: [(&str, f64); 5] =
    [("Parse", 1.0), ("Sort", 1.5), ("Spill", 2.0), ("Closure", 3.0), ("Block", 2.0)];
/// The viewer calls a phase superlinear if its whole interval lies above this.
const ABOUT_LINEAR: f64 = 1.15;

fn main() {
    let runs = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(100);
    // There is a loop for each core, so that the workload cannot have one to itself.
    for loops in [0, std::thread::available_parallelism().unwrap().get()] {
        let is_over = AtomicBool::new(false);
        std::thread::scope(|scope| {
            for _ in 0..loops {
                scope.spawn(|| {
                    while !is_over.load(Relaxed) {
                        std::hint::spin_loop()
                    }
                });
            }
            println!("{runs} runs beside {loops} busy loops");
            let outcome = scope.spawn(move || measure(runs)).join();
            is_over.store(true, Relaxed);
            outcome.unwrap();
        });
    }
}

fn measure(runs: u32) {
    let report = |seed: u32| Sandbox::default().report_json(&["growth", &seed.to_string()]);
    let reports: Vec<_> = (0..runs).map(report).collect();
    for (name, truth) in PHASES {
        let fits =
            reports.iter().flat_map(|json| rows(&json["growth"])).filter(|it| it["name"] == name);
        let fits = fits.map(|it| [&it["exponent"], &it["interval"][0], &it["interval"][1]]);
        let fits: Vec<[f64; 3]> = fits.map(|fit| fit.map(|it| it.as_f64().unwrap())).collect();
        let count =
            |holds: &dyn Fn([f64; 3]) -> bool| fits.iter().filter(|fit| holds(**fit)).count();
        println!(
            "  {name:8} n^{truth:.1}: {} fitted, {} within 0.15, {} intervals hold, {} superlinear",
            fits.len(),
            count(&|[exponent, ..]| (exponent - truth).abs() <= 0.15),
            count(&|[_, low, high]| (low..=high).contains(&truth)),
            count(&|[_, low, _]| low > ABOUT_LINEAR),
        );
    }
}
