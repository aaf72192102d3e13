//! The result of bootstrapping one number.

use std::sync::OnceLock;

use crate::bootstrap::intervals::evidence::{Evidence, Kind};
use crate::bootstrap::intervals::jackknife::{self, Expansion, Influence, Jackknife, Summary};
use crate::error::{Error, Result, require, require_each, require_size};
use crate::resample::design::Resampling;
use crate::resample::replicates::Provenance;
use crate::resample::summaries::{ROUNDING, quantile_of_sorted, require_probability, unit_scale};

/// The bootstrap distribution of one number: plain owned data, which prints as a summary.
///
/// ```
/// use emboot::bootstrap::{Alternative, Bootstrap};
///
/// let changes = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4];
/// let result = Bootstrap::new().seed(1).mean(&changes)?;
/// assert!(result.confidence_interval(0.95)?.lower > 0.0);
/// assert!(result.p_value(result.recommended_method(), 0.0, Alternative::TwoSided)? < 0.05);
/// # Ok::<(), emboot::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Distribution {
    pub(crate) estimate: f64,
    pub(crate) replicates: Vec<f64>,
    pub(crate) studentization: Option<Studentization>,
    /// Or why there is none.
    pub(crate) jackknife: std::result::Result<Summary, String>,
    pub(crate) expansion: Option<Expansion>,
    pub(crate) has_thin_tail: bool,
    pub(crate) provenance: Provenance,
    /// Results stored in format 1 have none.
    pub(crate) evidence: Option<Evidence>,
    pub(crate) sorted: Sorted,
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Studentization {
    pub(crate) standard_error: f64,
    pub(crate) of_replicates: Vec<f64>,
}

/// The replicates in order, once something has needed them. It takes no part in comparisons.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sorted(OnceLock<Vec<f64>>);

impl PartialEq for Sorted {
    fn eq(&self, _other: &Self) -> bool {
        true
    }
}

/// Numbers as multiples of `scale`, less their mean.
pub(crate) struct Centred {
    pub(crate) scale: f64,
    pub(crate) mean: f64,
    pub(crate) deviations: Vec<f64>,
}

impl Centred {
    pub(crate) fn mean_power(&self, power: i32) -> f64 {
        self.deviations.iter().map(|deviation| deviation.powi(power)).sum::<f64>()
            / self.deviations.len() as f64
    }
}

impl Distribution {
    pub(crate) fn new(estimate: f64, replicates: Vec<f64>, provenance: Provenance) -> Self {
        Self {
            estimate,
            replicates,
            studentization: None,
            jackknife: Err("no jackknife was run".into()),
            expansion: None,
            has_thin_tail: false,
            provenance,
            evidence: Some(Evidence::default()),
            sorted: Sorted::default(),
        }
    }

    /// From replicates computed elsewhere. Add [`with_jackknife`](Self::with_jackknife) for the BCa
    /// and expanded intervals, and [`with_standard_errors`](Self::with_standard_errors) for the
    /// studentized one.
    ///
    /// # Errors
    /// Fewer than two replicates, or a number that is not finite.
    pub fn from_replicates(estimate: f64, replicates: Vec<f64>) -> Result<Self> {
        let resampling = Resampling::Elsewhere;
        let provenance = Provenance {
            resampling,
            seed: None,
            first: 0,
            failures: 0,
            first_failure: None,
            was_stopped: false,
        };
        Self::new(estimate, replicates, provenance).validated()
    }

    /// Adds or replaces the jackknife.
    #[must_use]
    pub fn with_jackknife(mut self, jackknife: &Jackknife) -> Self {
        self.set_jackknife(Ok(jackknife.influence));
        self
    }

    /// Adds the standard error of the estimate, and that of each replicate.
    ///
    /// # Errors
    /// Not one error a replicate, or one that is negative or not finite.
    pub fn with_standard_errors(
        self,
        standard_error: f64,
        of_replicates: Vec<f64>,
    ) -> Result<Self> {
        Self { studentization: Some(Studentization { standard_error, of_replicates }), ..self }
            .validated()
    }

    pub(crate) fn set_jackknife(&mut self, found: std::result::Result<Influence, String>) {
        if let Ok(Influence { spread, summary }) = found {
            self.evidence.get_or_insert_default().spread = Some(spread);
            self.expansion = summary.map(|summary| summary.expansion).or(self.expansion);
        }
        let of_series = || jackknife::NOT_FOR_BLOCKS.into();
        self.jackknife = found.and_then(|found| found.summary.ok_or_else(of_series));
    }

    /// The replicates have the design's variance as they are. But strata of two give them so short
    /// a range that the t interval must be free to pass it.
    pub(crate) fn mark_rescaled(&mut self) {
        let (deviation, evidence) = (self.deviation(), self.evidence.get_or_insert_default());
        evidence.kind = Kind::KnownRange;
        if let Some(spread) = &mut evidence.spread {
            // The jackknife of a rough statistic can be far too large.
            spread.standard_error = spread.standard_error.min(deviation);
        }
        let of_spread = evidence.spread.map_or(1.0, |spread| spread.degrees_of_freedom);
        self.expansion = self.expansion.map(|by| Expansion {
            multiple: 1.0,
            degrees_of_freedom: by.degrees_of_freedom.max(of_spread),
        });
    }

    pub(crate) fn validated(self) -> Result<Self> {
        let count = self.replicates.len();
        require(self.estimate.is_finite(), "the estimate", self.estimate, "finite")?;
        require(count >= 2, "the number of replicates", count as f64, "at least 2")?;
        require_each("replicate", &self.replicates, "finite", f64::is_finite)?;
        let places = self.evidence.iter().flat_map(|evidence| &evidence.infinite).chain([&count]);
        let expected = "a count of replicates that are listed in order";
        let (infinite, is_listed) = (places.clone().count() - 1, places.is_sorted_by(|a, b| a < b));
        require(is_listed, "the number of infinite replicates", infinite as f64, expected)?;
        if let Some(Studentization { standard_error, of_replicates }) = &self.studentization {
            let (is_valid, expected) =
                (|error| (0.0..f64::INFINITY).contains(&error), "finite and not negative");
            require(is_valid(*standard_error), "the standard error", *standard_error, expected)?;
            require_size("the number of standard errors", of_replicates.len(), count)?;
            require_each("the standard error of replicate", of_replicates, expected, is_valid)?;
        }
        Ok(self)
    }

    /// This run followed by the one that [begins](crate::bootstrap::Bootstrap::starting_at) where it ended.
    /// The result is, bit for bit, that of one long run.
    ///
    /// ```
    /// use emboot::bootstrap::Bootstrap;
    ///
    /// let (boot, data) = (Bootstrap::new().seed(3), [2, 3, 5, 7, 11, 13]);
    /// let early = boot.clone().resamples(400).mean(&data)?;
    /// let late = boot.clone().starting_at(400).resamples(600).mean(&data)?;
    /// assert_eq!(early.join(late)?, boot.resamples(1_000).mean(&data)?);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// The runs differ in seed, scheme or estimate, or leave a gap or overlap.
    pub fn join(mut self, mut later: Self) -> Result<Self> {
        let kind = |run: &Self| {
            (run.provenance.seed, run.provenance.resampling, run.studentization.is_some())
        };
        let scheme = |run: &Self| run.evidence.as_ref().and_then(|evidence| evidence.scheme);
        let schemes_agree = scheme(&self).zip(scheme(&later)).is_none_or(|(a, b)| a == b);
        // Some parsers of stored text lose the last bit.
        let estimates_agree =
            (self.estimate - later.estimate).abs() <= ROUNDING * self.estimate.abs();
        if !(kind(&self) == kind(&later) && schemes_agree && estimates_agree) {
            return Err(Error::unavailable(
                "joining",
                "the runs differ in seed, scheme or estimate",
            ));
        }
        let Provenance { first, failures, first_failure, .. } = self.provenance;
        require_size(
            "the later run's first replicate",
            later.provenance.first,
            first + self.replicates.len() + failures,
        )?;
        if let Some((early, late)) = self.evidence.zip(later.evidence.as_mut()) {
            let shifted = late.infinite.iter().map(|at| at + self.replicates.len());
            late.infinite = early.infinite.into_iter().chain(shifted).collect();
        }
        self.replicates.append(&mut later.replicates);
        if let Some((early, late)) = self.studentization.zip(later.studentization.as_mut()) {
            late.of_replicates.splice(..0, early.of_replicates);
        }
        let (failures, first_failure) = (
            failures + later.provenance.failures,
            first_failure.or(later.provenance.first_failure),
        );
        let provenance = Provenance { first, failures, first_failure, ..later.provenance };
        Ok(Self { replicates: self.replicates, provenance, sorted: Sorted::default(), ..later })
    }

    /// With each replicate moved by its entry of `shifts`.
    pub(crate) fn shifted(&self, shifts: impl Iterator<Item = f64>) -> Self {
        let replicates = self.replicates.iter().zip(shifts).map(|(value, by)| value + by).collect();
        Self::new(self.estimate, replicates, self.provenance.clone())
    }

    /// The statistic on the original data.
    pub fn estimate(&self) -> f64 {
        self.estimate
    }

    /// The statistic on each resample, in order.
    pub fn replicates(&self) -> &[f64] {
        &self.replicates
    }

    /// The seed, the scheme and any failures.
    pub fn provenance(&self) -> &Provenance {
        &self.provenance
    }

    /// The mean of the replicates.
    pub fn mean(&self) -> f64 {
        self.centred().mean
    }

    /// The standard deviation of the replicates, with divisor B - 1.
    ///
    /// A resample of n units shows only (n - 1) / n of their variance. Under strata that loss does
    /// not fade as the sample grows, so there it is made good.
    pub fn standard_error(&self) -> f64 {
        self.deviation() * self.stratum_correction()
    }

    pub(crate) fn stratum_correction(&self) -> f64 {
        let is_stratified = self.evidence.as_ref().is_some_and(|evidence| evidence.is_stratified);
        self.expansion.filter(|_| is_stratified).map_or(1.0, |expansion| expansion.multiple)
    }

    /// The standard deviation of the replicates.
    pub(crate) fn deviation(&self) -> f64 {
        let (centred, count) = (self.centred(), self.replicates.len() as f64);
        (centred.mean_power(2) * count / (count - 1.0)).sqrt() * centred.scale
    }

    /// The mean of the replicates minus the estimate.
    pub fn bias(&self) -> f64 {
        self.mean() - self.estimate
    }

    /// The mean squared difference between a replicate and the estimate.
    pub fn mean_squared_error(&self) -> f64 {
        let squares = self.replicates.iter().map(|replicate| (replicate - self.estimate).powi(2));
        squares.map(|square| square / self.replicates.len() as f64).sum()
    }

    /// A quantile of the replicates: Hyndman and Fan's type 7, the default of R and NumPy.
    ///
    /// # Errors
    /// The probability is not from 0 to 1.
    pub fn quantile(&self, probability: f64) -> Result<f64> {
        require_probability(probability).map(|()| quantile_of_sorted(self.sorted(), probability))
    }

    /// The jackknife's estimate of bias, from random groups if a closure's sample was large.
    ///
    /// # Errors
    /// The jackknife was not run, or failed.
    pub fn jackknife_bias(&self) -> Result<f64> {
        self.jackknife().map(|summary| summary.bias)
    }

    /// The jackknife's standard error, from random groups if a closure's sample was large.
    ///
    /// # Errors
    /// The jackknife was not run, or failed.
    pub fn jackknife_standard_error(&self) -> Result<f64> {
        self.jackknife().map(|summary| summary.standard_error)
    }

    /// BCa's acceleration: Σ u³ / (6 (Σ u²)^1.5), where u is (n - 1) / n times the mean of a
    /// sample's jackknife values minus one of them. It is zero if they are all equal.
    ///
    /// # Errors
    /// The jackknife was not run, or failed.
    pub fn acceleration(&self) -> Result<f64> {
        self.jackknife().map(|summary| summary.acceleration)
    }

    fn jackknife(&self) -> Result<&Summary> {
        self.jackknife.as_ref().map_err(jackknife::unavailable)
    }

    pub(crate) fn sorted(&self) -> &[f64] {
        self.sorted.0.get_or_init(|| {
            let mut sorted = self.replicates.clone();
            sorted.sort_unstable_by(f64::total_cmp);
            sorted
        })
    }

    /// The places of the replicates that stand for infinity, unless they leave fewer than two.
    pub(crate) fn infinite(&self) -> &[usize] {
        let places = self.evidence.as_ref().map_or(&[][..], |evidence| &evidence.infinite);
        if places.len() + 2 <= self.replicates.len() { places } else { &[] }
    }

    /// The other replicates.
    pub(crate) fn finite(&self) -> impl Iterator<Item = f64> {
        let (infinite, all) = (self.infinite(), self.replicates.iter().enumerate());
        all.filter(|(place, _)| infinite.binary_search(place).is_err()).map(|(_, &value)| value)
    }

    pub(crate) fn centred(&self) -> Centred {
        let mut deviations: Vec<f64> = if self.infinite().is_empty() {
            self.replicates.clone()
        } else {
            self.finite().collect()
        };
        let (scale, count) = (unit_scale(deviations.iter().copied()), deviations.len() as f64);
        // Measuring from a replicate first keeps the digits of values like 1e9 ± 1.
        let origin = deviations[0] / scale;
        deviations.iter_mut().for_each(|deviation| *deviation = *deviation / scale - origin);
        let shift = ndarray::aview1(&deviations).sum() / count;
        // An infinite replicate keeps its place with no deviation, and the others make up for it.
        let stretch = ((self.replicates.len() as f64 - 1.0) / (count - 1.0)).sqrt();
        deviations.iter_mut().for_each(|deviation| *deviation = (*deviation - shift) * stretch);
        self.infinite().iter().for_each(|&place| deviations.insert(place, 0.0));
        Centred { scale, mean: (origin + shift) * scale, deviations }
    }
}
