//! The automatic length of blocks.

use realfft::RealFftPlanner;

use super::summaries::unit_scale;
use crate::Number;
use crate::error::{Result, require, require_finite_cells};

/// Block lengths that minimise the error in the variance of a series' mean. They are not rounded,
/// and are below one for a series that looks independent.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct BlockLengths {
    /// The mean length for stationary blocks.
    pub stationary: f64,
    /// The length for circular or moving blocks.
    pub circular: f64,
}

/// The rule of Politis and White, as corrected by Patton, Politis and White, with the tuning
/// constants of the Python package arch. Lengths are capped at min(3 √n, n / 3).
///
/// # Errors
/// Fewer than eight values, or one that is not finite.
pub fn block_lengths(series: impl IntoIterator<Item: Number>) -> Result<BlockLengths> {
    let mut series = crate::data::number::to_floats(series);
    let (len, n) = (series.len(), series.len() as f64);
    require(len >= 8, "the length of the series", n, "at least 8")?;
    require_finite_cells("the series", &series, 1)?;
    let scale = unit_scale(series.iter().copied());
    let origin = series[0] / scale;
    let mean = series.iter().map(|value| value / scale - origin).sum::<f64>() / n;
    series.iter_mut().for_each(|value| *value = *value / scale - origin - mean);
    // The window is twice the lag from which `quiet_run` correlations in a row are negligible.
    let quiet_run = (n.log10() as usize).max(5);
    let widest = (n.sqrt().ceil() as usize + quiet_run).min(len - 1);
    let threshold = 2.0 * (n.log10() / n).sqrt();
    let covariances = lagged_products(&series, widest);
    let (early, late) =
        (shortened_squares(series.iter(), widest), shortened_squares(series.iter().rev(), widest));
    let (mut window, mut quiet) = (widest, 0);
    for lag in 0..widest {
        let spread = (early[lag] * late[lag]).sqrt();
        quiet = if covariances[lag].abs() < threshold * spread { quiet + 1 } else { 0 };
        if quiet == quiet_run {
            window = widest.min(2 * (lag + 1 - quiet_run).max(1));
            break;
        }
    }

    let (mut long_run_variance, mut bias) = (covariances[0], 0.0);
    for (lag, covariance) in (1..=window).zip(&covariances[1..]) {
        let flat_top = (2.0 * (1.0 - lag as f64 / window as f64)).min(1.0);
        let term = 2.0 * flat_top * covariance;
        long_run_variance += term;
        bias += lag as f64 * term;
    }
    let ratio = if bias == 0.0 { 0.0 } else { (bias / long_run_variance).powi(2) };
    let length =
        |constant: f64| (constant * ratio * n).cbrt().min((3.0 * n.sqrt()).min(n / 3.0).ceil());
    Ok(BlockLengths { stationary: length(1.0), circular: length(1.5) })
}

/// The sum of squares without the last value, without the last two, and so on up to `most`.
fn shortened_squares<'a>(
    mut values: impl ExactSizeIterator<Item = &'a f64>,
    most: usize,
) -> Vec<f64> {
    let kept = values.len() - most;
    let mut sum: f64 = values.by_ref().take(kept).map(|value| value * value).sum();
    let mut sums: Vec<f64> = Vec::with_capacity(most);
    for value in values {
        sums.push(sum);
        sum += value * value;
    }
    sums.reverse();
    sums
}

/// The sums of products at each lag up to `widest`. A series with a season needs them all, so they
/// come from Fourier transforms, of pieces just long enough to pair only with the next.
fn lagged_products(series: &[f64], widest: usize) -> Vec<f64> {
    const LENGTHS_FIT: &str = "the buffers come from the transform";
    let (piece, mut planner) = (widest.next_power_of_two(), RealFftPlanner::new());
    let (forward, inverse) =
        (planner.plan_fft_forward(2 * piece), planner.plan_fft_inverse(2 * piece));
    let (mut padded, mut scratch) = (forward.make_input_vec(), forward.make_scratch_vec());
    let [mut own, mut next, mut spectrum] = [(); 3].map(|()| forward.make_output_vec());
    for values in series.chunks(piece).rev() {
        padded.fill(0.0);
        padded[..values.len()].copy_from_slice(values);
        forward.process_with_scratch(&mut padded, &mut own, &mut scratch).expect(LENGTHS_FIT);
        // Moving the next piece half way round turns the sign of every odd frequency.
        let mut sign = -1.0;
        for ((sum, own), next) in spectrum.iter_mut().zip(&own).zip(&next) {
            sign = -sign;
            *sum += own.conj() * (own + next * sign);
        }
        std::mem::swap(&mut own, &mut next);
    }
    inverse.process(&mut spectrum, &mut padded).expect(LENGTHS_FIT);
    padded[..=widest].iter().map(|sum| sum / (2 * piece) as f64).collect()
}
