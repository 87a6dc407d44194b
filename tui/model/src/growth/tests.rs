//! The fit's promises, on simulated runs that go through the same bins as real ones.

use phasetop_ledger::sizes::{SizeBin, SizeHistogram, Timed};
use phasetop_ledger::{Nanos, PhaseId, Random};

use super::curve::{RunPoint, SizeCurve};
use super::fit::NoFit;
use crate::diff::exponents::{ExponentChange, compare};
use crate::diff::judge::Verdict;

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
fn a_linear_phase_whose_items_cost_more_at_the_large_end_is_not_surely_steep() {
    for step in [0.15, 0.3, 0.5] {
        // Over one doubling of the size, each item comes to cost twice as much.
        let curve = |seed| PLAIN.curve(seed, |size| size * (size / step).clamp(1.0, 2.0));
        let fits = (0..100).filter_map(|seed| curve(seed).fit.ok());
        let steep = fits.filter(|fit| fit.interval[0] > 1.3).count();
        assert!(steep <= 2, "from {step}: {steep}");
    }
    let [.., superlinear] = PLAIN.score(100, 2.0, |size| size * size.max(0.25));
    assert!(superlinear >= 90, "{superlinear}");
}

#[test]
fn a_quadratic_phase_is_superlinear_wherever_its_items_come_to_cost_more() {
    let quiet = Simulation { noise: 0.03, ..PLAIN };
    for step in [0.3, 0.5, 0.7] {
        let shape = |size: f64| size * size * if size < step { 1.0 } else { 1.8 };
        let powers = (0..100).filter_map(|seed| quiet.curve(seed, shape).power());
        let superlinear = powers.filter(|power| power.is_superlinear()).count();
        assert!(superlinear >= 95, "from {step}: {superlinear}");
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
        assert!(PLAIN.curve(seed, |size| (12.0 * size).exp()).fit.is_err());
        assert!(PLAIN.curve(seed, |size| if size < 0.3 { 1.0 } else { 20.0 }).fit.is_err());
        let quiet = Simulation { noise: 0.03, ..PLAIN };
        assert!(quiet.curve(seed, |size| (6.0 * size).exp()).fit.is_err());
        assert!(PLAIN.curve(seed, |size| 1.0 / size).fit.is_err());
        assert!(scattered.curve(seed, |_| 1.0).fit.is_err());
    }
}

#[test]
fn only_what_is_too_steep_for_a_power_gets_a_lower_bound() {
    let bounds = |case: Simulation, shape: fn(f64) -> f64| -> Vec<f64> {
        let powers = (0..100).filter_map(|seed| case.curve(seed, shape).power());
        powers.filter(|power| power.is_lower_bound()).map(|power| power.exponent).collect()
    };
    let exponential = bounds(PLAIN, |size| (12.0 * size).exp());
    assert!(exponential.iter().filter(|&&bound| bound > 2.0).count() >= 95, "{exponential:?}");
    let sixth = bounds(PLAIN, |size| size.powi(6));
    assert!(sixth.iter().filter(|bound| (4.0..6.0).contains(*bound)).count() >= 95, "{sixth:?}");
    assert_eq!(bounds(PLAIN, |size| if size < 0.5 { 1.0 } else { 20.0 }), [0.0; 0]);
    assert_eq!(bounds(PLAIN, |size| size.min(0.1).powi(2)), [0.0; 0]);
    for noise in [0.5, 1.0, 2.0] {
        let linear = bounds(Simulation { runs: 40, noise, ..PLAIN }, |size| size);
        assert!(linear.len() <= 1, "with noise of {noise}: {linear:?}");
    }
}

/// A hundred pairs of runs, under a check of 10%.
fn changes(case: Simulation, shapes: [fn(f64) -> f64; 2]) -> Vec<ExponentChange> {
    let pairs = (0..100).flat_map(|seed| {
        let run = |side: usize| [(String::new(), case.curve(2 * seed + side as u64, shapes[side]))];
        compare([run(0).iter(), run(1).iter()], Some((10.0, Nanos::from_millis(10))))
    });
    pairs.collect()
}

#[test]
fn a_bend_is_no_change_of_the_exponent() {
    let bent = |size: f64| size + 2.0 * size * size;
    let all = changes(Simulation { runs: 80, noise: 0.1, ..PLAIN }, [bent, bent]);
    let is_sure = |row: &&ExponentChange| matches!(row.verdict, Verdict::Slower | Verdict::Faster);
    let sure = Vec::from_iter(all.iter().filter(is_sure));
    assert!(sure.len() <= 1, "{sure:#?}");
}

#[test]
fn a_steeper_phase_fails_the_check_if_it_will_be_slower() {
    let failures = |shapes| changes(PLAIN, shapes).iter().filter(|row| row.failed).count();
    assert_eq!(failures([|size| size, |size| size * size]), 100);
    assert!(failures([|size| size, |size| size * size.max(0.1)]) >= 95);
    assert!(failures([|size| size, |size| (12.0 * size).exp()]) >= 95);
    assert_eq!(failures([|size| size * size, |size| size]), 0);
    assert_eq!(failures([|size| size.sqrt(), |size| size]), 0);
    assert_eq!(failures([|size| size + size * size, |size| 0.8 * size * size]), 0);
}

fn curve_of(runs: impl Iterator<Item = (u64, f64)>) -> SizeCurve {
    let bin = |(size, time)| SizeBin::of_run(Timed::Phase(PhaseId(1)), size, Nanos(time as u64));
    SizeCurve::through(&mut Vec::from_iter(runs.map(bin).filter_map(|bin| RunPoint::of(&bin))))
}

#[test]
fn a_huge_function_that_is_quick_is_left_out() {
    for giant in [1000, 100_000, u64::MAX] {
        let others = (1..=100).map(|at| (5 * at, (500 * at * at) as f64));
        let curve = curve_of(others.chain([(giant, 1000.0)]));
        assert!((curve.fit.unwrap().exponent - 2.0).abs() < 0.05, "{:?}", curve.fit);
        assert_eq!((curve.to_size, curve.predict(giant as f64)), (Some(500.0), None));
    }
}

#[test]
fn a_short_sweep_shows_an_exponential() {
    for step in 1..=3 {
        let sizes = (4..=22).step_by(step);
        let curve = curve_of(sizes.map(|size| (size, 30.0 + 0.45 * (size as f64).exp2())));
        assert!(matches!(curve.fit, Err(NoFit::Steep(_))), "{step}: {:?}", curve.fit);
    }
}
