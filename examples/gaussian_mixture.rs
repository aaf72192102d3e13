//! A model of your own: a mixture of normals, whose likelihood has no upper bound.
//!
//! A component can shrink onto one value. The M-step calls that a failure, so the runner records
//! the start and returns the best of the others.

use std::f64::consts::TAU;

use emboot::rand::{RngExt, SeedableRng};
use emboot::{Em, EmModel, Error, Generator, RandomStart, Space};
use rand_distr::StandardNormal;

/// Values are rounded to this, so no real component is much narrower.
const RESOLUTION: f64 = 0.1;

struct TwoNormals {
    values: Vec<f64>,
}

#[derive(Clone)]
struct Components {
    weights: [f64; 2],
    means: [f64; 2],
    variances: [f64; 2],
}
emboot::params!(Components { weights, means, variances });

impl Components {
    fn joint(&self, x: f64) -> [f64; 2] {
        [0, 1].map(|k| {
            let (deviation, variance) = (x - self.means[k], self.variances[k]);
            self.weights[k] * (-deviation.powi(2) / (2.0 * variance)).exp()
                / (TAU * variance).sqrt()
        })
    }
}

impl EmModel for TwoNormals {
    type Params = Components;
    /// Each value's share in each component.
    type Expectation = Vec<[f64; 2]>;

    fn e_step(&self, params: &Components) -> Vec<[f64; 2]> {
        let joints = self.values.iter().map(|&x| params.joint(x));
        joints.map(|[a, b]| [a / (a + b), b / (a + b)]).collect()
    }

    fn m_step(&self, shares: &Vec<[f64; 2]>, current: &Components) -> emboot::Result<Components> {
        let mut next = current.clone();
        for k in 0..2 {
            let weighted = || shares.iter().map(|share| share[k]).zip(&self.values);
            let size: f64 = weighted().map(|(share, _)| share).sum();
            let mean = weighted().map(|(share, x)| share * x).sum::<f64>() / size;
            let squares: f64 = weighted().map(|(share, x)| share * (x - mean).powi(2)).sum();
            if squares <= size * RESOLUTION.powi(2) {
                return Err(Error::custom(format!("a component collapsed onto {mean:.1}")));
            }
            next.weights[k] = size / self.values.len() as f64;
            (next.means[k], next.variances[k]) = (mean, squares / size);
        }
        Ok(next)
    }

    fn log_likelihood(&self, params: &Components) -> f64 {
        self.values.iter().map(|&x| params.joint(x).iter().sum::<f64>().ln()).sum()
    }

    fn space(&self) -> Option<Space> {
        Some(Space::new().simplex(2).real(2).non_negative(2))
    }

    fn canonicalise(&self, params: &mut Components) {
        if params.means[0] > params.means[1] {
            for pair in [&mut params.weights, &mut params.means, &mut params.variances] {
                pair.reverse();
            }
        }
    }
}

impl RandomStart for TwoNormals {
    fn random_start(&self, rng: &mut Generator) -> Components {
        let means = [(); 2].map(|()| rng.random_range(-3.0..12.0));
        Components { weights: [0.5; 2], means, variances: [1.0; 2] }
    }
}

fn main() -> emboot::Result<()> {
    let mut rng = Generator::seed_from_u64(1);
    let centres = (0..200).map(|row| if row < 120 { 0.0 } else { 4.0 });
    let drawn = centres.map(|centre| centre + rng.sample::<f64, _>(StandardNormal));
    let rounded = drawn.map(|x| (x / RESOLUTION).round() * RESOLUTION);
    println!("120 draws of N(0, 1), 80 of N(4, 1), and an outlier at 10\n");

    let fit = Em::new().fit(TwoNormals { values: rounded.chain([10.0]).collect() })?;
    println!("{fit}");

    Ok(())
}
