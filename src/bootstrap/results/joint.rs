//! The result of bootstrapping a vector.

use std::ops::Index;

use ndarray::{Array1, Array2, Axis};

use super::distribution::Distribution;
use super::family::{Names, step_down};
use crate::bootstrap::intervals::confidence::{Alternative, Interval, bracket};
use crate::error::{Result, require_at_most, require_level, require_size};
use crate::limits;
use crate::numeric::random::scramble;
use crate::report::estimates::{Estimate, Estimates};

/// The bootstrap distribution of a vector. Index it for the [`Distribution`] of one component; an
/// ndarray result is taken in row-major order.
///
/// ```
/// use emboot::bootstrap::Bootstrap;
///
/// let ends = |x: &[i32]| Some([*x.iter().min()?, *x.iter().max()?]);
/// let result = Bootstrap::new().seed(1).run(&[3, 1, 4, 1, 5, 9, 2, 6], ends)?;
/// assert_eq!(result[1].estimate(), 9.0);
/// assert!(result.covariance()?[[0, 1]] > 0.0);
/// # Ok::<(), emboot::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct JointDistribution {
    /// At least one, all with the same number of replicates.
    pub(super) components: Vec<Distribution>,
    pub(super) names: Names,
}

impl JointDistribution {
    /// The distribution of each component. Their replicates line up.
    pub fn components(&self) -> &[Distribution] {
        &self.components
    }

    /// The name of each component. One that was given none is called by its index, as `[0]`.
    pub fn names(&self) -> Vec<String> {
        (0..self.components.len()).map(|index| self.names.get(index)).collect()
    }

    /// Names the components.
    ///
    /// # Errors
    /// Not one name for each.
    pub fn with_names(self, names: impl IntoIterator<Item: ToString>) -> Result<Self> {
        Ok(Self { names: Names::of(self.components.len(), names)?, ..self })
    }

    /// Says which components of the replicate at `place` stand for infinity, in order of place.
    pub(crate) fn mark_infinite(&mut self, place: usize, components: &[usize]) {
        for &index in components {
            self.components[index].evidence.get_or_insert_default().infinite.push(place);
        }
    }

    /// The statistic on the original data.
    pub fn estimates(&self) -> Array1<f64> {
        self.components.iter().map(Distribution::estimate).collect()
    }

    /// The standard error of each component.
    pub fn standard_errors(&self) -> Array1<f64> {
        self.components.iter().map(Distribution::standard_error).collect()
    }

    /// The recommended interval of each component, one at a time and not simultaneous.
    ///
    /// # Errors
    /// As for [`Distribution::confidence_interval`].
    pub fn confidence_intervals(&self, level: f64) -> Result<Vec<Interval>> {
        self.components.iter().map(|component| component.confidence_interval(level)).collect()
    }

    /// The tidy table that a fit gives, with the recommended interval of each component.
    ///
    /// # Errors
    /// As for [`Distribution::confidence_interval`].
    pub fn table(&self, level: f64) -> Result<Estimates> {
        let row = |(component, name): (&Distribution, String)| {
            let Interval { lower, upper, .. } = component.confidence_interval(level)?;
            Ok(Estimate {
                standard_error: Some(component.standard_error()),
                lower: Some(lower),
                upper: Some(upper),
                ..Estimate::new(name, component.estimate())
            })
        };
        let rows = self.components.iter().zip(self.names()).map(row);
        Ok(Estimates::new(level, rows.collect::<Result<_>>()?))
    }

    /// Intervals that all hold their components at once, with probability `level`.
    ///
    /// Each is the recommended interval at one higher level, at which that share of the replicates
    /// lies inside in every component (Beran 1988). It is never above Bonferroni's.
    ///
    /// ```
    /// use emboot::bootstrap::Bootstrap;
    /// use emboot::ndarray::{Array2, Axis};
    ///
    /// let matrix = Array2::from_shape_fn((40, 3), |(row, column)| ((row * (column + 2)) % 11) as f64);
    /// let means = Bootstrap::new().seed(1).run(&matrix, |rows| rows.mean_axis(Axis(0)))?;
    /// let (together, alone) = (means.simultaneous_intervals(0.95)?, means.confidence_intervals(0.95)?);
    /// assert!(together[0].upper > alone[0].upper);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Distribution::confidence_interval`].
    pub fn simultaneous_intervals(&self, level: f64) -> Result<Vec<Interval>> {
        require_level(level)?;
        let count = self.components.len();
        let mut least = vec![f64::INFINITY; self[0].replicates.len()];
        for depths in (0..count).map(|index| self.depths(index, Alternative::TwoSided)) {
            least.iter_mut().zip(depths).for_each(|(least, depth)| *least = least.min(depth));
        }
        let errs = |each| family_error(&least, each, count, Alternative::TwoSided) > 1.0 - level;
        let [low, _] = bracket([(1.0 - level) / count as f64, 1.0 - level], errs);
        let intervals = self.confidence_intervals((1.0 - low).min(1f64.next_down()))?;
        Ok(intervals.into_iter().map(|interval| Interval { level, ..interval }).collect())
    }

    /// For each component, the p-value of `null` by the recommended method, adjusted so that
    /// rejecting those below α makes any false rejection with probability α.
    ///
    /// It is Westfall and Young's step-down method on the replicates' ranks, and never above Holm's.
    ///
    /// # Errors
    /// As for [`Distribution::p_value`].
    pub fn adjusted_p_values(&self, null: f64, alternative: Alternative) -> Result<Vec<f64>> {
        let raw = |of: &Distribution| of.p_value(of.recommended_method(), null, alternative);
        let raw: Vec<f64> = self.components.iter().map(raw).collect::<Result<_>>()?;
        Ok(step_down(
            &raw,
            |index| self.depths(index, alternative),
            |least, index, count| {
                family_error(least, raw[index], count, alternative).max(raw[index])
            },
        ))
    }

    /// The rank of each replicate of a component, from 1 in the tail that a test would reject for.
    fn depths(&self, component: usize, alternative: Alternative) -> Vec<f64> {
        let replicates = &self[component].replicates;
        // Ties fall at random, or tied components would seem to move together.
        let lot = |index: usize| scramble(scramble(component as u64) ^ index as u64);
        let mut order: Vec<(f64, usize)> = replicates.iter().copied().zip(0..).collect();
        order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then_with(|| lot(a.1).cmp(&lot(b.1))));
        let mut depths = vec![0.0; order.len()];
        for (below, &(_, index)) in order.iter().enumerate() {
            let (from_below, from_above) = (below + 1, order.len() - below);
            depths[index] = match alternative {
                Alternative::Less => from_below,
                Alternative::Greater => from_above,
                Alternative::TwoSided => from_below.min(from_above),
            } as f64;
        }
        depths
    }

    /// The covariance of the replicates, with divisor B - 1. Under strata it is corrected as the
    /// [standard errors](Distribution::standard_error) are.
    ///
    /// # Errors
    /// There are more than [`limits::MATRIX_SIDE`] components.
    pub fn covariance(&self) -> Result<Array2<f64>> {
        let (side, count) = (self.components.len(), self[0].replicates.len());
        require_at_most("the number of components", side, limits::MATRIX_SIDE)?;
        let (mut deviations, mut scales) = (Array2::zeros((side, count)), Array1::zeros(side));
        for (index, centred) in self.components.iter().map(Distribution::centred).enumerate() {
            deviations.row_mut(index).assign(&ndarray::aview1(&centred.deviations));
            scales[index] = centred.scale * self[index].stratum_correction();
        }
        Ok(deviations.dot(&deviations.t()) / (count - 1) as f64
            * &scales
            * scales.view().insert_axis(Axis(1)))
    }

    /// This run followed by the one that begins where it ended.
    ///
    /// # Errors
    /// Different numbers of components, and as for [`Distribution::join`].
    pub fn join(self, later: Self) -> Result<Self> {
        require_size(
            "the later run's number of components",
            later.components.len(),
            self.components.len(),
        )?;
        let joined =
            self.components.into_iter().zip(later.components).map(|(early, late)| early.join(late));
        Ok(Self { components: joined.collect::<Result<_>>()?, names: self.names })
    }
}

/// How often any of `count` tests errs, if each does with probability `each`. `least` holds each
/// replicate's least depth among them.
fn family_error(least: &[f64], each: f64, count: usize, alternative: Alternative) -> f64 {
    let sides = if alternative == Alternative::TwoSided { 2.0 } else { 1.0 };
    let (total, depth) = (least.len() as f64, each / sides * least.len() as f64);
    let inside = |depth: f64| least.iter().filter(|&&least| least > depth).count() as f64 / total;
    // Between whole ranks the share inside falls geometrically, as it does for independent tests.
    let (whole, part) = (depth.floor(), depth.fract());
    let inside = inside(whole).powf(1.0 - part) * inside(whole + 1.0).powf(part);
    (1.0 - inside).min(each * count as f64)
}

impl Index<usize> for JointDistribution {
    type Output = Distribution;

    /// # Panics
    /// Like a slice, if there is no such component.
    fn index(&self, component: usize) -> &Distribution {
        &self.components[component]
    }
}
