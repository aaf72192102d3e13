//! The bootstrap of a survey, by replicate weights.

use super::results::output::{Output, named};
use super::settings::Bootstrap;
use super::weighing::{Shown, Weighing};
use crate::data::survey::Survey;
use crate::error::{Error, Result};
use crate::resample::sample::Sample;

impl Bootstrap {
    /// Bootstraps a weighted statistic of a survey. It gets the sample as it is, and replicate
    /// weights on the scale of the survey's own, so totals work as well as means.
    ///
    /// From each stratum of n clusters (or rows), n - 1 are drawn with replacement, and a row's
    /// weight is multiplied by n / (n - 1) times the draws of its cluster (Rao, Wu and Yue 1992).
    /// For a total, the replicates' variance then estimates the design's without bias.
    ///
    /// ```
    /// use emboot::{Survey, bootstrap::Bootstrap};
    ///
    /// let survey = Survey::new().weights([10, 10, 30, 30]).strata(["a", "a", "b", "b"]);
    /// let total = |x: &[f64], weights: &[f64]| x.iter().zip(weights).map(|(x, w)| x * w).sum::<f64>();
    /// let result = Bootstrap::new().seed(1).survey(&[1.0, 4.0, 2.0, 3.0], &survey, total)?;
    /// assert_eq!(result.estimate(), 200.0);
    /// assert!((result.standard_error() - 30f64.hypot(30.0)).abs() < 1.0);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// A scheme was set; a list of the design that is not one entry a row; a weight that is
    /// negative or missing; a missing label; a stratum of one cluster; and as for
    /// [`run`](Self::run).
    pub fn survey<S: Sample + ?Sized, O: Output>(
        &self,
        sample: &S,
        survey: &Survey,
        statistic: impl Fn(&S::View, &[f64]) -> O + Sync,
    ) -> Result<O::Result> {
        self.require_no_scheme("the bootstrap of a survey")?;
        if sample.row_count() == 0 {
            return Err(Error::Empty { what: "the sample" });
        }
        let sampling = survey.applied(sample.row_count(), None)?;
        let weights = survey.weights.iter().flatten().next().unwrap_or(&sampling.weights);
        if weights.iter().all(|&weight| weight == 0.0) {
            return Err(Error::Empty {
                what: "the sample, once rows of weight zero are left out,",
            });
        }
        let (weighing, cells) = (Weighing::of_survey(&sampling, weights)?, sample.cells());
        let on = |shown: &mut Shown| {
            sample.lend(&cells, |view| statistic(view, weighing.weights(shown)))
        };
        Ok(named(self.weigh(&weighing, on)?, || on(&mut Shown::default())))
    }
}
