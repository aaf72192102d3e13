//! Choosing the number of classes, and the shape of their covariances.

use std::any::Any;
use std::fmt;

use super::criteria::Criteria;
use crate::emission::normal::{Covariance, Normal};
use crate::error::{Error, Result, require_at_most};
use crate::models::mixture::families::family::Family;
use crate::models::mixture::fitting::likelihood::Likelihood;
use crate::models::mixture::model::Mixture;
use crate::report::text::{with_decimals, write_table};
use crate::{Em, Fit, StopReason, limits};

/// Fits of the same data with different numbers of classes or shapes. Printing it gives a table.
#[derive(Clone, Debug)]
pub struct ClassComparison<F: Family> {
    fits: Vec<Fit<Mixture<F>>>,
    criteria: Vec<Criteria>,
    failures: Vec<(Mixture<F>, Error)>,
}

impl<F: Family> Mixture<F> {
    /// Fits each number of classes in turn. A model that fails is listed among the
    /// [`failures`](ClassComparison::failures). If the observer of `em` ends one fit, the comparison
    /// holds those before it.
    ///
    /// With 4,000 or more distinct rows, a model whose BIC stays far above an earlier one's is
    /// searched for only 24 starts or 6,000 iterations, whichever is more. [`Em::fit`] may then
    /// find a slightly higher optimum.
    ///
    /// ```
    /// use emboot::{Em, models::BinomialMixture};
    ///
    /// // Boys among twelve children, in 6,115 Saxon families.
    /// let families = [3, 24, 104, 286, 670, 1033, 1343, 1112, 829, 478, 181, 45, 7];
    /// let model = BinomialMixture::from_counts(0..=12, [12; 13], families, 1)?;
    /// let comparison = model.compare_classes(1..=3, &Em::new())?;
    /// assert_eq!(comparison.best_by_bic().model().classes(), 2);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// No numbers of classes, one that is zero or too large, or the failure of every fit.
    pub fn compare_classes(
        &self,
        classes: impl IntoIterator<Item = usize>,
        em: &Em,
    ) -> Result<ClassComparison<F>> {
        ClassComparison::new(std::slice::from_ref(self), classes, em)
    }

    fn shape(&self) -> Option<Covariance> {
        let emission: &dyn Any = &*self.likelihood.layout.emission;
        emission.downcast_ref::<Normal>().map(|normal| normal.shape)
    }
}

impl<F: Family> ClassComparison<F> {
    /// Fits each of `kinds` with each number of classes.
    pub(crate) fn new(
        kinds: &[Mixture<F>],
        classes: impl IntoIterator<Item = usize>,
        em: &Em,
    ) -> Result<Self> {
        let each_kind = |classes| kinds.iter().map(move |kind| kind.clone().with_classes(classes));
        let classes = classes.into_iter().take(limits::CLASSES + 1).collect::<Vec<_>>();
        require_at_most("the length of the range of classes", classes.len(), limits::CLASSES)?;
        let models = classes.into_iter().flat_map(each_kind).collect::<Result<Vec<_>>>()?;
        if models.is_empty() {
            return Err(Error::Empty { what: "the range of classes" });
        }
        let (mut fits, mut failures, mut lowest) = (Vec::new(), Vec::new(), f64::INFINITY);
        for model in models {
            let Likelihood { patterns, counts, .. } = &model.likelihood;
            let penalty =
                model.likelihood.space().free_parameters() as f64 * counts.sample_size.ln();
            // The log-likelihood that would tie the lowest BIC. Small tables are quick anyway.
            let bar =
                if patterns.len() >= 4_000 { (penalty - lowest) / 2.0 } else { f64::NEG_INFINITY };
            match em.fit_against(model.clone(), bar) {
                Ok(fit) if fit.stop_reason() == StopReason::Observer => break,
                Ok(fit) => {
                    lowest = lowest.min(fit.bic()?);
                    fits.push(fit);
                }
                Err(error) => failures.push((model, error)),
            }
        }
        if fits.is_empty() {
            return Err(failures.into_iter().next().map_or(Error::Stopped, |(_, error)| error));
        }
        Ok(Self { criteria: fits.iter().map(Fit::criteria).collect(), fits, failures })
    }

    /// The models that could not be fitted, and why.
    pub fn failures(&self) -> &[(Mixture<F>, Error)] {
        &self.failures
    }

    /// The fits, in the order asked for.
    pub fn fits(&self) -> &[Fit<Mixture<F>>] {
        &self.fits
    }

    /// The fit with the lowest BIC.
    pub fn best_by_bic(&self) -> &Fit<Mixture<F>> {
        &self.fits[self.best()]
    }

    fn best(&self) -> usize {
        let bic = |index: usize| self.criteria[index].bic;
        (1..self.fits.len())
            .fold(0, |best, index| if bic(index) < bic(best) { index } else { best })
    }
}

impl<F: Family> fmt::Display for ClassComparison<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let headings = [
            "Classes",
            "Log-lik.",
            "Params",
            "AIC",
            "BIC ",
            "Adj. BIC",
            "ICL",
            "Entropy",
            "Smallest",
            "Starts",
            "Identified",
        ];
        let decimals = f.precision().unwrap_or(2);
        let name = |model: &Mixture<F>| match model.shape() {
            Some(shape) => format!("{}, {shape}", model.classes()),
            None => model.classes().to_string(),
        };
        let mut rows = vec![headings.map(String::from).to_vec()];
        for (index, (fit, criteria)) in self.fits.iter().zip(&self.criteria).enumerate() {
            let search = fit.search();
            let identified = match fit.is_quick_to_infer().then(|| fit.is_identified()) {
                _ if !fit.converged() => "not converged",
                Some(Ok(true)) => "yes",
                Some(Ok(false)) => "NO",
                _ => "not checked",
            };
            rows.push(vec![
                name(fit.model()),
                with_decimals(fit.log_likelihood(), decimals),
                criteria.free_parameters.to_string(),
                with_decimals(criteria.aic, decimals),
                format!(
                    "{}{}",
                    with_decimals(criteria.bic, decimals),
                    if index == self.best() { "*" } else { " " }
                ),
                with_decimals(criteria.adjusted_bic, decimals),
                with_decimals(criteria.icl, decimals),
                format!("{:.3}", criteria.relative_entropy),
                format!(
                    "{:.3}",
                    fit.params().weights().fold(1.0, |least, &weight| weight.min(least))
                ),
                format!(
                    "{}/{}{}",
                    search.optima[0].starts,
                    search.starts,
                    if search.cut_short { "?" } else { "" }
                ),
                identified.into(),
            ]);
        }
        write_table(f, &rows)?;
        writeln!(
            f,
            "* Lowest BIC. Smallest: the least weight. Starts: those that reached the best optimum."
        )?;
        if self.fits.iter().any(|fit| fit.search().cut_short) {
            writeln!(f, "? The search ended before confirming it: a higher optimum may exist.")?;
        }
        let classes = self.best_by_bic().model().classes();
        if self.fits.len() > 1
            && self.failures.is_empty()
            && self.fits.iter().all(|fit| fit.model().classes() <= classes)
        {
            writeln!(f, "BIC is lowest at the most classes tried: more may be better still.")?;
        }
        let mut failures = self.failures.iter();
        failures.try_for_each(|(model, error)| writeln!(f, "No fit with {}: {error}", name(model)))
    }
}
