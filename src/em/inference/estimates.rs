//! Standard errors and intervals from the observed information.

use std::ops::Range;

use linfa_linalg::cholesky::InverseCInplace;
use ndarray::Array2;

use crate::em::inference::quantity::{Inference, Margins, Quantity};
use crate::em::inference::tangent::Tangent;
use crate::em::params::{name_of, names_of};
use crate::em::{Direction, EmModel, Fit, Params};
use crate::error::{Error, Identifiability, Result, require_at_most, require_level};
use crate::limits;
use crate::numeric::special::student_quantile;
use crate::report::estimates::{Caveat, Estimates};

/// The two ends of intervals for all parameters.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Bounds<T> {
    /// The lower ends.
    pub lower: T,
    /// The upper ends.
    pub upper: T,
}

/// How far each quantity changes under each move in the columns of `moves`.
fn changes_of(quantities: &[Quantity], moves: &Array2<f64>) -> Array2<f64> {
    let mut changes = Array2::zeros((quantities.len(), moves.ncols()));
    changes
        .rows_mut()
        .into_iter()
        .zip(quantities)
        .for_each(|(mut row, it)| row.assign(&it.changes(moves)));
    changes
}

impl<M: EmModel> Fit<M> {
    /// A table of every number's name, value, standard error and Wald interval, with the
    /// [`derived`](EmModel::derived) ones last. Where there is no error, its row says why.
    ///
    /// ```
    /// use emboot::{Em, models::FourCategoryMultinomial};
    ///
    /// let fit = Em::new().fit(FourCategoryMultinomial::new([125, 18, 20, 34])?)?;
    /// let table = fit.estimates(0.95)?;
    /// assert!(table.rows()[0].standard_error.is_some_and(|error| error < 0.052));
    /// assert!(format!("{table:.2}").ends_with("0.63        0.05  0.52 to 0.72\n"));
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// A level outside (0, 1); a saddle point; and as for
    /// [`identifiability`](Self::identifiability).
    pub fn estimates(&self, level: f64) -> Result<Estimates> {
        let z = self.errors_each_way(level)?;
        let quantities = &self.margins_at_maximum()?.quantities;
        let named = quantities.iter().zip(names_of(self.params(), quantities.len()));
        let rows = named.map(|(quantity, name)| quantity.estimate(name, z));
        Ok(Estimates::new(level, rows.collect()))
    }

    /// Standard errors from the observed information, shaped like the parameters.
    ///
    /// An estimate on a boundary has none: its entry is NaN, [`on_boundary`](Self::on_boundary)
    /// lists it, and the others are computed with it held fixed. One that the data do not determine
    /// is NaN too, and [`identifiability`](Self::identifiability) names it. If the fit ended by a
    /// looser rule than the default, all inference is made at the maximum that it was approaching.
    ///
    /// # Errors
    /// A saddle point; a ridge that leaves no estimate with an error; and as for
    /// [`identifiability`](Self::identifiability).
    pub fn standard_errors(&self) -> Result<<M::Params as Params>::Shaped> {
        self.arranged(|quantity| quantity.standard_error)
    }

    /// Wald intervals that stay inside the space: symmetric on the logit scale for a number with
    /// two bounds, and on the log scale for one with one.
    ///
    /// Both ends are NaN where the error is. [`near_boundary`](Self::near_boundary) lists the
    /// intervals that cannot be trusted to cover at their level.
    ///
    /// # Errors
    /// A level outside (0, 1), and as for [`standard_errors`](Self::standard_errors).
    pub fn confidence_intervals(
        &self,
        level: f64,
    ) -> Result<Bounds<<M::Params as Params>::Shaped>> {
        let z = self.errors_each_way(level)?;
        Ok(Bounds {
            lower: self.arranged(|quantity| quantity.wald_end(-z))?,
            upper: self.arranged(|quantity| quantity.wald_end(z))?,
        })
    }

    /// The covariance of the flattened numbers, followed by any [`derived`](EmModel::derived)
    /// ones. A number on a boundary is held fixed, so its row and column are zero. One that is
    /// undetermined has the same, but for an infinite variance. [`estimates`](Self::estimates)
    /// names the rows.
    ///
    /// # Errors
    /// A variance beyond the range of `f64`, and as for [`standard_errors`](Self::standard_errors).
    pub fn covariance(&self) -> Result<Array2<f64>> {
        let Inference { margins: Margins { quantities, .. }, spread, .. } = self.inference()?;
        let moves = self.quantities().map(|_| &spread.determined)?;
        let entries = quantities.len().saturating_pow(2);
        require_at_most("the size of the covariance matrix", entries, limits::STORED_NUMBERS)?;
        let mut changes = changes_of(quantities, moves);
        for (index, error) in quantities.iter().map(|it| it.standard_error).enumerate() {
            if error.is_nan() {
                changes.row_mut(index).fill(0.0);
            } else if error > 0.0 && !(error * error).is_normal() {
                let name = name_of(self.params(), index);
                let reason = format!("the variance of {name}, {error:e} squared, is beyond an f64");
                return Err(Error::unavailable("the covariance", reason + "; use other units"));
            }
        }
        let mut covariance = changes.dot(&changes.t());
        for (variance, quantity) in covariance.diag_mut().into_iter().zip(quantities) {
            if quantity.caveat == Some(Caveat::Undetermined) {
                *variance = f64::INFINITY;
            }
        }
        Ok(covariance)
    }

    /// The observed information, and the directions that its rows and columns stand for. Where
    /// constraints hold numbers equal, each still has its own direction, so the inverse is not the
    /// [`covariance`](Self::covariance).
    ///
    /// # Errors
    /// As for [`identifiability`](Self::identifiability).
    pub fn information(&self) -> Result<(&Array2<f64>, &[Direction])> {
        self.inference().map(|inference| (&inference.information, &inference.directions[..]))
    }

    /// What turns a score along the [`information`](Self::information)'s directions into the move of
    /// the estimate that it causes. The fit must be identified.
    pub(crate) fn inverse_information(&self) -> Result<Array2<f64>> {
        let Inference { information, allowed, .. } = self.inference()?;
        let inverse = |mut matrix: Array2<f64>| matrix.invc_inplace().map_err(Error::custom);
        let Some(moves) = allowed else { return inverse(information.clone()) };
        Ok(moves.dot(&inverse(moves.t().dot(information).dot(moves))?).dot(&moves.t()))
    }

    /// Whether the maximum is locally unique up to labels.
    ///
    /// # Errors
    /// As for [`identifiability`](Self::identifiability).
    pub fn is_identified(&self) -> Result<bool> {
        Ok(self.identifiability()?.is_identified())
    }

    /// How many directions the data determine, from the rank of the information.
    ///
    /// # Errors
    /// The model declares no [`Space`](crate::Space); the fit has not converged, or has more than
    /// [`limits::MATRIX_SIDE`] free parameters. One class of binary, categorical or binomial items
    /// has a closed form, so there that limit binds only calls that need the whole matrix.
    pub fn identifiability(&self) -> Result<&Identifiability> {
        Ok(&self.margins()?.identifiability)
    }

    /// The flattened numbers whose maximum lies on a bound of the space.
    ///
    /// # Errors
    /// The model declares no [`Space`](crate::Space), or the fit has not converged.
    pub fn on_boundary(&self) -> Result<Vec<usize>> {
        self.at_maximum(|active| Ok(active.indices()))
    }

    /// The flattened numbers that are not on a bound but within two standard errors of one.
    ///
    /// # Errors
    /// As for [`standard_errors`](Self::standard_errors).
    pub fn near_boundary(&self) -> Result<Vec<usize>> {
        let quantities = self.quantities()?;
        Ok((0..quantities.len()).filter(|&index| quantities[index].is_near_boundary()).collect())
    }

    /// The factor by which a plain EM step shrinks the error near the maximum, which is also the
    /// largest fraction of the information that is missing.
    ///
    /// # Errors
    /// As for [`identifiability`](Self::identifiability), and those of the M-step.
    pub fn convergence_rate(&self) -> Result<f64> {
        self.require_small_enough()?;
        self.at_maximum(|active| Tangent::new(active).convergence_rate())
    }

    /// How many standard errors an interval reaches on each side.
    fn errors_each_way(&self, level: f64) -> Result<f64> {
        require_level(level)?;
        Ok(-student_quantile((1.0 - level) / 2.0, self.design_freedom()?.unwrap_or(f64::INFINITY)))
    }

    pub(crate) fn design_freedom(&self) -> Result<Option<f64>> {
        Ok(self.margins()?.design_freedom)
    }

    /// How some rows of the estimates change under each independent move of one standard error,
    /// and under each move that costs nothing.
    pub(crate) fn moves(&self, rows: Range<usize>) -> Result<[Array2<f64>; 2]> {
        let Inference { margins, spread, .. } = self.inference_at_maximum()?;
        let quantities = &margins.quantities[rows];
        Ok([&spread.determined, &spread.flat].map(|moves| changes_of(quantities, moves)))
    }

    fn arranged(&self, figure: impl Fn(&Quantity) -> f64) -> Result<<M::Params as Params>::Shaped> {
        Ok(self.params().arrange(&mut self.quantities()?.iter().map(figure)))
    }

    fn quantities(&self) -> Result<&[Quantity]> {
        let Margins { identifiability, quantities, .. } = self.margins_at_maximum()?;
        match identifiability.is_identified() || quantities.iter().any(|it| it.standard_error > 0.0)
        {
            true => Ok(quantities),
            false => Err(Error::NotIdentified(identifiability.clone())),
        }
    }

    fn margins_at_maximum(&self) -> Result<&Margins> {
        let margins = self.margins()?;
        match margins.identifiability.is_saddle {
            true => Err(Error::NotIdentified(margins.identifiability.clone())),
            false => Ok(margins),
        }
    }

    pub(super) fn inference_at_maximum(&self) -> Result<&Inference> {
        self.margins_at_maximum().and_then(|_| self.inference())
    }
}
