//! A model of your own: two Poisson distributions, fitted to Hasselblad's (1969) death notices.

use emboot::rand::RngExt;
use emboot::{Em, EmModel, Generator, RandomStart, Space};

/// `days[k]` days had k notices.
struct TwoPoissons {
    days: Vec<f64>,
}

#[derive(Clone)]
struct Components {
    weights: [f64; 2],
    means: [f64; 2],
}
emboot::params!(Components { weights, means });

impl Components {
    /// The probability of each component together with `notices` notices.
    fn joint(&self, notices: usize) -> [f64; 2] {
        let poisson = |mean: f64| (1..=notices).fold((-mean).exp(), |p, k| p * mean / k as f64);
        [0, 1].map(|k| self.weights[k] * poisson(self.means[k]))
    }
}

impl EmModel for TwoPoissons {
    type Params = Components;
    /// Each component's expected days, and its expected notices.
    type Expectation = ([f64; 2], [f64; 2]);

    fn e_step(&self, params: &Components) -> Self::Expectation {
        let (mut days, mut notices) = ([0.0; 2], [0.0; 2]);
        for (count, seen) in self.days.iter().enumerate() {
            let joint = params.joint(count);
            for k in 0..2 {
                let share = seen * joint[k] / (joint[0] + joint[1]);
                days[k] += share;
                notices[k] += share * count as f64;
            }
        }
        (days, notices)
    }

    fn m_step(&self, expected: &Self::Expectation, _: &Components) -> emboot::Result<Components> {
        let (days, notices) = expected;
        Ok(Components {
            weights: days.map(|own| own / (days[0] + days[1])),
            means: [0, 1].map(|k| notices[k] / days[k]),
        })
    }

    fn log_likelihood(&self, params: &Components) -> f64 {
        let term = |(count, seen)| seen * params.joint(count).iter().sum::<f64>().ln();
        self.days.iter().enumerate().map(term).sum()
    }

    fn space(&self) -> Option<Space> {
        Some(Space::new().simplex(2).non_negative(2))
    }

    fn observations(&self) -> Option<f64> {
        Some(self.days.iter().sum())
    }
}

impl RandomStart for TwoPoissons {
    fn random_start(&self, rng: &mut Generator) -> Components {
        let means = [rng.random_range(0.5..2.0), rng.random_range(2.0..5.0)];
        Components { weights: [0.5, 0.5], means }
    }
}

fn main() -> emboot::Result<()> {
    let model = TwoPoissons { days: vec![162., 267., 271., 185., 111., 61., 27., 8., 3., 1.] };
    emboot::check_model(&model, Components { weights: [0.3, 0.7], means: [1.0, 2.5] })?;
    println!("{}", Em::new().fit(model)?);
    Ok(())
}
