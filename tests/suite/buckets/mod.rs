//! Buckets, against the cluster bootstrap of the same rows and against closed forms.

mod filling;
mod intervals;
mod quantiles;
mod robustness;
#[cfg(feature = "serde")]
mod storage;

use emboot::bootstrap::{Bootstrap, Buckets, Scheme};
use rand::RngExt;

use crate::{boot, normals, rng};

/// Rows of units that differ in level and in length.
struct Log {
    units: Vec<u64>,
    values: Vec<f64>,
}

impl Log {
    /// Each unit has one to five rows, which are standard normal with a correlation of a half.
    fn new(units: usize, seed: u64) -> Self {
        let (rng, mut log) = (&mut rng(seed), Self { units: Vec::new(), values: Vec::new() });
        for (unit, level) in (seed << 32..).zip(normals(units, rng)) {
            for noise in normals(rng.random_range(1..=5), rng) {
                log.units.push(unit);
                log.values.push((level + noise) * 0.5f64.sqrt());
            }
        }
        log
    }

    fn map(self, change: impl Fn(f64) -> f64) -> Self {
        Self { values: self.values.into_iter().map(change).collect(), ..self }
    }

    fn fill(&self, mut buckets: Buckets) -> Buckets {
        buckets.push_columns(&self.units, &[&self.values]).unwrap();
        buckets
    }

    fn buckets(&self) -> Buckets {
        self.fill(Buckets::new(1).unwrap())
    }

    fn binned(&self, accuracy: f64) -> Buckets {
        self.fill(Buckets::new(1).unwrap().with_quantiles(0, accuracy).unwrap())
    }

    fn by_cluster(&self, resamples: usize) -> Bootstrap {
        boot(resamples).scheme(Scheme::clusters(&self.units))
    }
}
