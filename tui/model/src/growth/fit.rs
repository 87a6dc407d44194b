//! Fits `time = fixed + k · size^exponent` to runs, on logarithmic axes.
//!
//! A plain least-squares fit would be decided by the many tiny runs, and pulled by the few slow ones.
//! So runs are first reduced to one typical point for each class of sizes, a class counts for a
//! limited number of runs, and points far from the curve count less. The large end is what matters,
//! so the smallest classes are left out for as long as they change the exponent (Lepski's method).

use std::fmt;

/// A class counts for at most so many runs, since its error is not only that of sampling.
const MOST_WEIGHT: f64 = 12.0;
/// The largest size must be this many times the smallest: in all the runs, in those that agree on an
/// exponent, and in those that are fitted.
const LEAST_SPAN: f64 = 3.9;
const LEAST_AGREEING_SPAN: f64 = 3.0;
const LEAST_FITTED_SPAN: f64 = 2.5;
const FEWEST_CLASSES: usize = 4;
const FEWEST_RUNS: f64 = 5.0;
/// Time that grows by less than this factor over all the fitted sizes is taken for constant.
const LEAST_GROWTH: f64 = 1.5;
/// Anything steeper is more likely an exponential or a step.
const STEEPEST: f64 = 5.0;
/// No interval reaches less far than this to each side, as caches and clocks bend every real curve.
const LEAST_MARGIN: f64 = 0.04;
/// One that reaches further says nothing.
const WIDEST_MARGIN: f64 = 0.5;
/// Exponents that are closer than this agree, however sure they are.
const TOLERANCE: f64 = 0.05;
/// Linear code grows a little faster than its size as it outgrows caches.
const ABOUT_LINEAR: f64 = 1.15;
/// Each item may cost this many times as much once the data outgrows a cache, or the memory that the
/// allocator has at hand.
const USUAL_STEP: f64 = 2.0;

/// The typical run of one class of sizes. `size` and `time` are natural logarithms.
#[derive(Clone, Copy, Debug)]
pub struct SizeClass {
    pub size: f64,
    pub time: f64,
    pub runs: f64,
    /// The standard deviation of the runs' logarithms of time, if enough runs had the very same size.
    pub scatter: Option<f64>,
}

impl SizeClass {
    fn weight(&self) -> f64 {
        1.0 / (1.0 / self.runs + 1.0 / MOST_WEIGHT)
    }
}

/// `fixed + e^(level + exponent · x)` nanoseconds, where `x` is the logarithm of the size.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PowerFit {
    pub exponent: f64,
    /// It holds the true exponent at least 9 times in 10.
    pub interval: [f64; 2],
    /// The smallest size that the fit holds for. Smaller runs grow differently.
    pub from_size: f64,
    fixed: f64,
    level: f64,
}

impl PowerFit {
    /// In nanoseconds.
    pub fn time_at(&self, size: f64) -> f64 {
        self.fixed + (self.level + self.exponent * size.ln()).exp()
    }

    /// The power through one class, as a bound from below on how the sizes from `from_size` on grow.
    pub(super) fn at_least(exponent: f64, through: SizeClass, from_size: f64) -> Self {
        let level = through.time - exponent * through.size;
        Self { exponent, interval: [exponent, f64::INFINITY], from_size, fixed: 0.0, level }
    }

    pub fn is_lower_bound(&self) -> bool {
        self.interval[1].is_infinite()
    }

    pub fn is_superlinear(&self) -> bool {
        self.interval[0] > ABOUT_LINEAR
    }
}

/// `n^2.5 (2.3 to 2.7)`. The interval is rounded outwards.
impl fmt::Display for PowerFit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, high] = self.interval.map(|end| end * 10.0);
        let (low, high) = (low.floor() / 10.0, high.ceil() / 10.0);
        write!(f, "n^{:.1} ({low:.1} to {high:.1})", self.exponent)
    }
}

/// To two decimals, which also keeps the JSON the same on every system.
pub fn rounded(exponent: f64) -> f64 {
    (exponent * 100.0).round() / 100.0
}

/// Why there is no exponent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NoFit {
    NarrowSizes,
    FewSizes,
    Constant,
    NoPower,
    /// No power fits, but the large end grows at least as this one, which is superlinear.
    Steep(PowerFit),
}

impl fmt::Display for NoFit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NarrowSizes => "the sizes span too little",
            Self::FewSizes => "too few different sizes",
            Self::Constant => "does not grow with size",
            Self::NoPower => "no power fits",
            Self::Steep(_) => "no power fits, but it outgrows size",
        })
    }
}

/// A curve through some classes, and how well they pin its exponent down.
#[derive(Clone, Copy)]
struct Regression {
    curve: PowerFit,
    standard_error: f64,
    degrees_of_freedom: f64,
}

impl Regression {
    /// How far an interval reaches that would be `z` standard errors if the noise were known.
    /// This is the start of the Cornish-Fisher series for Student's t.
    fn margin(&self, z: f64) -> f64 {
        let n = self.degrees_of_freedom;
        let first = (z.powi(3) + z) / (4.0 * n);
        let second = (5.0 * z.powi(5) + 16.0 * z.powi(3) + 3.0 * z) / (96.0 * n * n);
        self.standard_error * (z + first + second)
    }

    fn with_interval(&self) -> PowerFit {
        let (exponent, margin) = (self.curve.exponent, self.margin(2.2).hypot(LEAST_MARGIN));
        PowerFit { interval: [exponent - margin, exponent + margin], ..self.curve }
    }
}

/// One curve through all classes, however badly it fits. `None` unless there are some to spare.
pub fn rough_fit(classes: &[SizeClass]) -> Option<PowerFit> {
    (classes.len() >= 2 * FEWEST_CLASSES).then(|| regress(classes, None).curve)
}

/// The exponent of just these classes, with the fixed cost of `wider`. `None` if they are too few.
pub fn refit(classes: &[SizeClass], wider: PowerFit) -> Option<PowerFit> {
    (classes.len() >= 3).then(|| regress(classes, Some(wider.fixed)).with_interval())
}

/// `classes` are in order of size.
pub fn fit(classes: &[SizeClass]) -> Result<PowerFit, NoFit> {
    let span = |classes: &[SizeClass]| (classes[classes.len() - 1].size - classes[0].size).exp();
    let runs = |classes: &[SizeClass]| classes.iter().map(|class| class.runs).sum::<f64>();
    if runs(classes) >= FEWEST_RUNS && span(classes) < LEAST_SPAN {
        return Err(NoFit::NarrowSizes);
    }
    if runs(classes) < FEWEST_RUNS || classes.len() < FEWEST_CLASSES {
        return Err(NoFit::FewSizes);
    }
    let whole = regress(classes, None);
    // Only the small sizes tell the fixed cost, and it cannot be more than they take.
    let fixed = whole.curve.fixed.min(least_time(classes));
    let counts = std::iter::successors(Some(3), |count| Some(count + count / 3));
    let narrower = counts
        .take_while(|&count| count < classes.len())
        .map(|count| &classes[classes.len() - count..])
        .map(|largest| (largest, regress(largest, Some(fixed))));
    let mut agreed = f64::NEG_INFINITY..f64::INFINITY;
    let (mut agreeing, mut at_least) = (Vec::new(), Vec::new());
    for (largest, regression) in narrower.chain([(classes, whole)]) {
        let (exponent, margin) = (regression.curve.exponent, regression.margin(3.0).max(TOLERANCE));
        let is_enough = span(largest) >= LEAST_FITTED_SPAN && runs(largest) >= FEWEST_RUNS;
        if is_enough && agreed.contains(&exponent) {
            agreeing.push((largest, regression));
        }
        at_least.push(exponent - 2.0 * regression.standard_error);
        agreed = agreed.start.max(exponent - margin)..agreed.end.min(exponent + margin);
    }
    let widest = agreeing.last().map(|(largest, _)| *largest);
    let widest =
        widest.filter(|largest| span(largest) >= LEAST_AGREEING_SPAN).ok_or(NoFit::NoPower)?;
    // Where the curve bends, the widest choice that still agrees reaches a little past the bend.
    let back = if widest.len() < classes.len() { 3 } else { 1 };
    let (fitted, regression) = &agreeing[agreeing.len().saturating_sub(back)];
    let curve = regression.with_interval();
    let margin = curve.interval[1] - curve.exponent;
    // An exponential is steeper still in each of the narrowest choices, where a power is not.
    let is_steeper = |exponent: &f64| *exponent > curve.exponent + WIDEST_MARGIN;
    if at_least.iter().take(3).all(is_steeper) {
        return Err(NoFit::NoPower);
    }
    let [from_size, to_size] = [fitted[0], fitted[fitted.len() - 1]].map(|class| class.size.exp());
    let growth = curve.time_at(to_size) / curve.time_at(from_size);
    if growth >= LEAST_GROWTH
        && margin <= WIDEST_MARGIN.min(curve.exponent)
        && curve.exponent < STEEPEST
    {
        if fitted.len() == classes.len() {
            return Ok(curve);
        }
        // Over only a few sizes, a step in the cost of each item looks like a higher exponent.
        let by_step = USUAL_STEP.ln() / span(fitted).ln();
        let interval = [curve.exponent - margin.hypot(by_step), curve.interval[1]];
        return Ok(PowerFit { from_size, interval, ..curve });
    }
    let least = least_time(classes).ln();
    let is_constant = classes.iter().all(|class| (class.time - least).abs() < 1.0);
    Err(if is_constant && growth < LEAST_GROWTH { NoFit::Constant } else { NoFit::NoPower })
}

/// The typical time of the smallest classes in nanoseconds, unless three larger ones are all quicker.
fn least_time(classes: &[SizeClass]) -> f64 {
    let longest = |three: &[SizeClass]| three[0].time.max(three[1].time).max(three[2].time);
    let smallest = median(classes[..3].iter().map(|class| class.time).collect());
    classes.windows(3).map(longest).fold(smallest, f64::min).exp()
}

pub fn median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}

/// Gauss-Newton steps with Cauchy's weights. It finds the fixed cost too, unless that is given.
fn regress(classes: &[SizeClass], fixed: Option<f64>) -> Regression {
    const STEPS: usize = 16;
    /// Runs are never more alike than this, on the logarithmic axis.
    const LEAST_NOISE: f64 = 0.02;
    let (count, unit) = (classes.len(), least_time(classes));
    let mut curve = first_guess(classes, fixed.unwrap_or(0.7 * unit));
    let mut variance = f64::INFINITY;
    let parameters = if fixed.is_some() { 2 } else { 3 };
    // A sweep has few sizes, but its repetitions tell the noise too.
    let scatters = || classes.iter().filter_map(|class| class.scatter);
    let degrees_of_freedom = (count - parameters + 2 * scatters().count()) as f64;
    let within: f64 = scatters().map(|scatter| 2.0 * scatter * scatter).sum();
    let center = classes[count - 1].size;
    for _ in 0..STEPS {
        // For each class its residual, and the derivatives by the exponent, the level at the center
        // and the fixed cost.
        let rows = classes.iter().map(|class| {
            let power = (curve.level + curve.exponent * class.size).exp();
            let (time, scale) = (curve.fixed + power, class.weight().sqrt());
            let by_fixed = if fixed.is_some() { 0.0 } else { unit };
            let slopes = [power * (class.size - center), power, by_fixed];
            (scale * (class.time - time.ln()), slopes.map(|slope| scale * slope / time))
        });
        let rows: Vec<(f64, [f64; 3])> = rows.collect();
        let noise = 1.5 * median(rows.iter().map(|row| row.0.abs()).collect()) + LEAST_NOISE;
        let mut equations = [[0.0; 4]; 3];
        let (mut squares, mut kept) = (0.0, 0.0);
        for (residual, [a, b, c]) in rows {
            let weight = 1.0 / (1.0 + (residual / (3.5 * noise)).powi(2));
            for (equation, slope) in equations.iter_mut().zip([a, b, c]) {
                for (sum, other) in equation.iter_mut().zip([a, b, c, residual]) {
                    *sum += weight * slope * other;
                }
            }
            (squares, kept) = (squares + (weight * residual).powi(2), kept + weight * weight);
        }
        let (free, spread) = solve(equations);
        // The fixed cost stops at 0, and the other two then take their best step without it.
        let step = if curve.fixed + unit * free[2] >= 0.0 {
            free
        } else {
            equations[2] = [0.0, 0.0, 1.0, -curve.fixed / unit];
            solve(equations).0
        };
        let length = step[0].abs().max(step[1].abs());
        let step = step.map(|part| part / length.max(1.0));
        curve.exponent += step[0];
        curve.level += step[1] - step[0] * center;
        curve.fixed = (curve.fixed + unit * step[2]).max(0.0);
        let per_class = (squares * count as f64 / kept + within) / degrees_of_freedom;
        variance = spread * (per_class + LEAST_NOISE * LEAST_NOISE);
        if length < 1e-3 {
            break;
        }
    }
    Regression { curve, standard_error: variance.sqrt(), degrees_of_freedom }
}

/// The median of the slopes between classes that are half of the sizes apart, which no outlier moves.
fn first_guess(classes: &[SizeClass], fixed: f64) -> PowerFit {
    let points = classes.iter().map(|class| {
        let time = class.time.exp();
        (class.size, (time - fixed).max(0.1 * time).ln())
    });
    let points: Vec<(f64, f64)> = points.collect();
    let pairs = points.iter().zip(&points[points.len().div_ceil(2)..]);
    let exponent = median(pairs.map(|(a, b)| (b.1 - a.1) / (b.0 - a.0)).collect());
    let level = median(points.iter().map(|(size, time)| time - exponent * size).collect());
    PowerFit { exponent, level, fixed, ..PowerFit::default() }
}

/// Solves three normal equations, and also gives the first unknown's variance for noise of 1. An
/// unknown that nothing depends on stays 0.
fn solve(mut equations: [[f64; 4]; 3]) -> ([f64; 3], f64) {
    for pivot in (0..3).rev() {
        equations[pivot][pivot] += 1e-12;
        let known = equations[pivot];
        for equation in &mut equations[..pivot] {
            let factor = equation[pivot] / known[pivot];
            *equation = std::array::from_fn(|at| equation[at] - factor * known[at]);
        }
    }
    let [first, second, third] = equations;
    let a = first[3] / first[0];
    let b = (second[3] - second[0] * a) / second[1];
    ([a, b, (third[3] - third[0] * a - third[1] * b) / third[2]], 1.0 / first[0])
}
