//! A model of your own: a normal sample from an instrument that cannot read above a limit.

use std::f64::consts::{SQRT_2, TAU};

use emboot::rand::{RngExt, SeedableRng};
use emboot::{Em, EmModel, Generator, Space};
use rand_distr::StandardNormal;

struct RightCensored {
    readings: Vec<f64>,
    limit: f64,
    /// How many values lay above the limit.
    censored: f64,
}

#[derive(Clone)]
struct Normal {
    mean: f64,
    sd: f64,
}
emboot::params!(Normal { mean, sd });

fn density(z: f64) -> f64 {
    (-z * z / 2.0).exp() / TAU.sqrt()
}

fn upper_tail(z: f64) -> f64 {
    libm::erfc(z / SQRT_2) / 2.0
}

impl EmModel for RightCensored {
    type Params = Normal;
    /// The mean and the variance of one censored value.
    type Expectation = (f64, f64);

    fn e_step(&self, &Normal { mean, sd }: &Normal) -> (f64, f64) {
        let z = (self.limit - mean) / sd;
        let hazard = density(z) / upper_tail(z);
        (mean + sd * hazard, sd * sd * (1.0 - hazard * (hazard - z)))
    }

    fn m_step(&self, &(hidden, variance): &(f64, f64), _: &Normal) -> emboot::Result<Normal> {
        let total = self.readings.len() as f64 + self.censored;
        let mean = (self.readings.iter().sum::<f64>() + self.censored * hidden) / total;
        let seen: f64 = self.readings.iter().map(|x| (x - mean).powi(2)).sum();
        let unseen = self.censored * (variance + (hidden - mean).powi(2));
        Ok(Normal { mean, sd: ((seen + unseen) / total).sqrt() })
    }

    fn log_likelihood(&self, &Normal { mean, sd }: &Normal) -> f64 {
        let seen: f64 = self.readings.iter().map(|x| (density((x - mean) / sd) / sd).ln()).sum();
        seen + self.censored * upper_tail((self.limit - mean) / sd).ln()
    }

    fn space(&self) -> Option<Space> {
        Some(Space::new().real(1).non_negative(1))
    }
}

fn main() -> emboot::Result<()> {
    let (mut rng, limit) = (Generator::seed_from_u64(1), 9.0);
    let values = (0..500).map(|_| 10.0 + 2.0 * rng.sample::<f64, _>(StandardNormal));
    let readings: Vec<f64> = values.filter(|&value| value <= limit).collect();
    let censored = (500 - readings.len()) as f64;
    println!("500 draws with mean 10 and sd 2, of which {censored} lie above {limit}\n");

    let model = RightCensored { readings, limit, censored };
    println!("{}", Em::new().fit_from(model, Normal { mean: limit, sd: 1.0 })?);
    Ok(())
}
