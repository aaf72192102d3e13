//! Three ways to bootstrap a regression's slope, on data whose noise grows with x.
//!
//! Resampling residuals assumes equal noise, and understates the error here. Resampling pairs and
//! the wild bootstrap do not.

use emboot::Generator;
use emboot::bootstrap::Bootstrap;
use emboot::ndarray::{Array1, ArrayRef1};
use emboot::rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

const ROWS: usize = 400;

fn centred(values: &ArrayRef1<f64>) -> Array1<f64> {
    values - values.sum() / values.len() as f64
}

fn slope(x: &ArrayRef1<f64>, y: &ArrayRef1<f64>) -> f64 {
    centred(x).dot(y) / centred(x).dot(x)
}

fn main() -> emboot::Result<()> {
    let mut rng = Generator::seed_from_u64(1);
    let x = Array1::linspace(0.0, 2.0, ROWS);
    let noise = x.powi(3);
    let y = 1.0 + 2.0 * &x + noise.mapv(|sd| sd * rng.sample::<f64, _>(StandardNormal));
    let residuals = centred(&y) - slope(&x, &y) * centred(&x);
    let fitted = &y - &residuals;

    let redrawn = |rng: &mut Generator| fitted.mapv(|y| y + residuals[rng.random_range(0..ROWS)]);
    let flipped =
        |rng: &mut Generator| &fitted + residuals.mapv(|e| if rng.random() { e } else { -e });
    let boot = Bootstrap::new().seed(1);
    let results = [
        ("pairs", boot.paired(&x, &y, slope)?),
        ("residual", boot.parametric(&y, redrawn, |y| slope(&x, y))?),
        ("wild", boot.parametric(&y, flipped, |y| slope(&x, y))?),
    ];

    let true_error = (centred(&x) * noise).pow2().sum().sqrt() / centred(&x).dot(&x);
    println!(
        "The slope is 2, estimated as {:.3}. Its true error is {true_error:.3}.",
        slope(&x, &y)
    );
    for (name, result) in results {
        let (error, interval) = (result.standard_error(), result.confidence_interval(0.95)?);
        println!("{name:>8}: standard error {error:.3}, {interval}");
    }
    Ok(())
}
