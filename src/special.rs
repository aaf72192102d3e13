//! Quantiles and tail areas of the normal, t and chi-squared distributions.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};
use statrs::function::gamma::checked_gamma_ur;

/// Through libm, because the error function of statrs is good to only ten digits.
pub(crate) fn normal_cdf(z: f64) -> f64 {
    0.5 * libm::erfc(-z * std::f64::consts::FRAC_1_SQRT_2)
}

pub(crate) fn normal_quantile(probability: f64) -> f64 {
    Normal::standard().inverse_cdf(probability.clamp(0.0, 1.0))
}

/// The quantile of Student's t at a probability strictly between 0 and 1.
pub(crate) fn student_quantile(probability: f64, degrees_of_freedom: f64) -> f64 {
    /// statrs sums a continued fraction of fixed length, which falls short for large parameters.
    const SERIES_FROM: f64 = 500.0;

    match StudentsT::new(0.0, 1.0, degrees_of_freedom) {
        Ok(student) if degrees_of_freedom < SERIES_FROM => student.inverse_cdf(probability),
        _ => {
            // Fisher's expansion in powers of 1 / degrees of freedom.
            let z = normal_quantile(probability);
            let s = z * z;
            let terms = [
                (s + 1.0) / 4.0,
                ((5.0 * s + 16.0) * s + 3.0) / 96.0,
                (((3.0 * s + 19.0) * s + 17.0) * s - 15.0) / 384.0,
                ((((79.0 * s + 776.0) * s + 1482.0) * s - 1920.0) * s - 945.0) / 92160.0,
            ];
            z * (1.0 + terms.iter().rfold(0.0, |sum, term| (sum + term) / degrees_of_freedom))
        }
    }
}

/// The probability that a chi-squared variable exceeds `statistic`.
pub(crate) fn chi_squared_tail(statistic: f64, degrees_of_freedom: f64) -> f64 {
    // statrs refuses both ends of the range, where the answer is plain.
    checked_gamma_ur(degrees_of_freedom / 2.0, statistic / 2.0).unwrap_or(if statistic > 0.0 {
        0.0
    } else {
        1.0
    })
}
