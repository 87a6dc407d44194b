//! Gauges: levels that rise and fall, where a counter is a sum.

use crate::engine;

/// The gauge of this name. All threads that ask for one name share one level.
///
/// This takes a lock, so in a hot loop keep the handle. One made before [`init`](crate::init) works
/// after it.
///
/// ```
/// # use phasetop_probe as probe;
/// # let queue = [0; 3];
/// probe::gauge("QueueDepth").set(queue.len());
/// ```
#[inline]
pub fn gauge(name: &str) -> Gauge {
    Gauge(engine::gauge(name))
}

/// A handle to a gauge, to copy and to share between threads.
///
/// The minimum and the maximum are exact, however briefly they lasted. Levels are kept as `f64`, so
/// whole numbers are exact up to 2<sup>53</sup>. A level that is not finite is ignored.
#[derive(Clone, Copy, Debug)]
pub struct Gauge(engine::GaugeId);

impl Gauge {
    /// Sets the level.
    #[inline]
    pub fn set(&self, level: impl Level) {
        engine::set_gauge(self.0, level.as_f64());
    }

    /// Raises the level, or lowers it by a negative `change`, in one atomic step. It starts at 0.
    #[inline]
    pub fn add(&self, change: impl Level) {
        engine::add_to_gauge(self.0, change.as_f64());
    }
}

/// A number of any of the primitive types. It cannot be implemented for others.
pub trait Level: sealed::AsF64 {}

mod sealed {
    pub trait AsF64: Copy {
        fn as_f64(self) -> f64;
    }
}

macro_rules! levels {
    ($($type:ty),*) => {$(
        impl Level for $type {}

        impl sealed::AsF64 for $type {
            #[inline]
            fn as_f64(self) -> f64 {
                self as f64
            }
        }
    )*};
}
levels!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);
