//! The fit's promises, on simulated runs that go through the same bins as real ones.

use phasetop_ledger::sizes::{SizeBin, SizeHistogram, Timed};
use phasetop_ledger::{Nanos, PhaseId, Random};

use super::curve::{RunPoint, SizeCurve};
use super::fit::NoFit;

struct Dice(Random);

impl Dice {
    fn uniform(&mut self) -> f64 {
        (self.0.below(1 << 50) as f64 + 0.5) / (1_u64 << 50) as f64
    }

    fn normal(&mut self) -> f64 {
        (-2.0 * self.uniform().ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }
}

/// A workload. Times are in nanoseconds.
#[derive(Clone, Copy)]
struct Simulation {
    runs: usize,
    /// A size, from a number between 0 and 1.
    size: fn(f64) -> f64,
    /// The fixed cost, as a share of what the power takes at the size 1000.
    fixed: f64,
    /// The standard deviation of the time's logarithm.
    noise: f64,
    /// The share of runs that take up to 30 times as long.
    stalled: f64,
}

const PLAIN: Simulation = Simulation {
    runs: 300,
    size: |at| 10.0 * 100_f64.powf(at),
    fixed: 0.0,
    noise: 0.15,
    stalled: 0.0,
};

const CASES: [(&str, Simulation); 10] = [
    ("plain", PLAIN),
    ("few runs", Simulation { runs: 40, noise: 0.1, ..PLAIN }),
    ("unlike functions", Simulation { runs: 1000, noise: 0.5, ..PLAIN }),
    ("fixed cost", Simulation { fixed: 0.05, noise: 0.1, ..PLAIN }),
    ("large fixed cost", Simulation { fixed: 0.3, noise: 0.05, ..PLAIN }),
    ("few runs with stalls", Simulation { runs: 100, noise: 0.02, stalled: 0.1, ..PLAIN }),
    ("stalls", Simulation { stalled: 0.05, ..PLAIN }),
    (
        "flood",
        Simulation {
            runs: 3000,
            size: |at| (4.0 / at).min(5000.0),
            fixed: 0.002,
            stalled: 0.01,
            ..PLAIN
        },
    ),
    ("even sizes", Simulation { size: |at| 20.0 + 980.0 * at, ..PLAIN }),
    (
        "sweep",
        Simulation { runs: 30, size: |at| 32.0 * (6.0 * at).floor().exp2(), noise: 0.05, ..PLAIN },
    ),
];

impl Simulation {
    /// `shape` gives the time of a size, as a multiple of that of the size 1000.
    fn curve(&self, seed: u64, shape: impl Fn(f64) -> f64) -> SizeCurve {
        let (mut dice, mut bins) = (Dice(Random(seed)), SizeHistogram::new(10_000));
        for _ in 0..self.runs {
            let size = (self.size)(dice.uniform()).round();
            let mut time =
                1e9 * (self.fixed + shape(size / 1000.0)) * (self.noise * dice.normal()).exp();
            if dice.uniform() < self.stalled {
                time *= 30_f64.powf(dice.uniform());
            }
            bins.add(SizeBin::of_run(Timed::Phase(PhaseId(1)), size as u64, Nanos(time as u64)));
        }
        SizeCurve::through(
            &mut bins.bins().filter_map(|bin| RunPoint::of(&bin)).collect::<Vec<_>>(),
        )
    }

    /// Of so many seeds: how many were within 0.15, held the truth, and were called superlinear.
    fn score(&self, seeds: u64, truth: f64, shape: impl Fn(f64) -> f64) -> [u64; 3] {
        let mut score = [0; 3];
        for fit in (0..seeds).filter_map(|seed| self.curve(seed ^ truth.to_bits(), &shape).fit.ok())
        {
            score[0] += u64::from((fit.exponent - truth).abs() <= 0.15);
            score[1] += u64::from((fit.interval[0]..fit.interval[1]).contains(&truth));
            score[2] += u64::from(fit.is_superlinear());
        }
        score
    }
}

#[test]
fn exponents_are_close_and_their_intervals_hold() {
    for (name, case) in CASES {
        for truth in [1.0, 1.5, 2.0, 3.0] {
            let [close, held, superlinear] = case.score(100, truth, |size| size.powf(truth));
            assert!(close >= 95 && held >= 90, "{name}, n^{truth}: {close} close, {held} held");
            let is_right = if truth == 1.0 { superlinear <= 1 } else { superlinear >= 95 };
            assert!(is_right, "{name}, n^{truth}: {superlinear} were superlinear");
        }
    }
}

#[test]
fn the_large_end_decides() {
    for knee in [0.05, 0.1, 0.25] {
        let [close, held, _] = PLAIN.score(100, 2.0, |size| size * size.max(knee));
        assert!(close >= 90 && held >= 85, "from {knee}: {close} close, {held} held");
    }
    let curve = PLAIN.curve(1, |size| size * size.max(0.1));
    for (size, time) in [(20.0, 2e6), (50.0, 5e6), (800.0, 640e6)] {
        let predicted = curve.predict(size).unwrap().0 as f64;
        assert!((predicted / time).ln().abs() < 0.2, "{predicted} at {size}");
    }
}

#[test]
fn there_is_no_exponent_without_grounds() {
    let narrow = Simulation { size: |at| 1000.0 + 900.0 * at, ..PLAIN };
    let scattered = Simulation { runs: 100, noise: 2.0, ..PLAIN };
    for seed in 0..20 {
        assert_eq!(narrow.curve(seed, |size| size * size).fit, Err(NoFit::NarrowSizes));
        assert_eq!(
            Simulation { runs: 4, ..PLAIN }.curve(seed, |size| size).fit,
            Err(NoFit::FewSizes)
        );
        assert_eq!(PLAIN.curve(seed, |_| 1.0).fit, Err(NoFit::Constant));
        assert_eq!(PLAIN.curve(seed, |size| (12.0 * size).exp()).fit, Err(NoFit::NoPower));
        assert!(PLAIN.curve(seed, |size| if size < 0.3 { 1.0 } else { 20.0 }).fit.is_err());
        let quiet = Simulation { noise: 0.03, ..PLAIN };
        assert_eq!(quiet.curve(seed, |size| (6.0 * size).exp()).fit, Err(NoFit::NoPower));
        assert!(PLAIN.curve(seed, |size| 1.0 / size).fit.is_err());
        assert!(scattered.curve(seed, |_| 1.0).fit.is_err());
    }
}
