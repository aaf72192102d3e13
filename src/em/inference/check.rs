//! A test bench for model authors.

use crate::em::inference::active_set::ActiveSet;
use crate::em::inference::tangent::Tangent;
use crate::em::landscape::Landscape;
use crate::em::params::{name_of, numbers_of};
use crate::em::{Em, EmModel, Information, Space};
use crate::error::{Error, Result, require_at_most};
use crate::limits;

/// Runs a model from `start` and looks for the usual mistakes. Call it in a test, on a small data
/// set whose maximum is inside the space.
///
/// ```
/// use emboot::models::CandyAllocation;
///
/// emboot::check_model(&CandyAllocation::new(20, 10, 10)?, 0.05)?;
/// # Ok::<(), emboot::Error>(())
/// ```
///
/// # Errors
/// - [`Error::LikelihoodDecreased`]: the M-step lowers the likelihood.
/// - [`Error::OutsideSpace`] or [`Error::ShapeMismatch`]: the space disagrees with the M-step.
/// - [`Error::FaultyModel`]: EM settles where the likelihood has no maximum, or an optional
///   method disagrees with the three required ones.
/// - Any other error of [`Em::fit_from`].
pub fn check_model<M: EmModel>(model: &M, start: M::Params) -> Result<()> {
    // Plain steps come first, because the accelerator steps around a fall instead of reporting it.
    let early = Em::new().plain().max_iterations(500).keep_unconverged().run_from(model, start)?;
    let run = Em::new().run_from(model, early.params)?;
    let (direct, fused) = (model.log_likelihood(&run.params), run.log_likelihood);
    let agrees = (direct - fused).abs() <= 1e-8 * (1.0 + direct.abs()) + model.rounding();
    if !agrees {
        return faulty(format!(
            "`e_step_into` returns {fused} where `log_likelihood` gives {direct}"
        ));
    }

    let space = model.space().unwrap_or_else(|| Space::new().real(numbers_of(&run.params).len()));
    require_at_most("the number of free parameters", space.free_parameters(), limits::MATRIX_SIDE)?;
    let landscape = Landscape::new(model, &run.params, &space);
    check_derivatives(&Tangent::new(ActiveSet::of(&landscape)))
}

fn faulty(problem: String) -> Result<()> {
    Err(Error::FaultyModel { problem })
}

/// Checks that the likelihood has a maximum here, and the curvature that the model claims for it.
fn check_derivatives<M: EmModel>(tangent: &Tangent<'_, M>) -> Result<()> {
    let Landscape { model, params, size, noise, .. } = *tangent.at;
    tangent.require_stationary(1e-7)?;
    let (Information { observed: measured, .. }, spread) = tangent.numerical(false)?;
    if spread.is_saddle {
        return faulty(
            "EM settles on a saddle point; either two components began equal, or the M-step \
             keeps a constraint that `space` does not declare, such as a matrix's symmetry"
                .into(),
        );
    }

    let (method, claimed) = match model.information(params, &tangent.directions) {
        Some(information) => ("information", information.observed),
        None if model.score(params).is_some() => ("score", tangent.numerical(true)?.0.observed),
        None => return Ok(()),
    };

    let (found, expected) = (claimed.dim(), measured.dim());
    if found != expected {
        return faulty(format!("`{method}` has shape {found:?}, not {expected:?}"));
    }
    for ((row, column), &entry) in measured.indexed_iter() {
        let scale = measured[[row, row]].abs().sqrt() * measured[[column, column]].abs().sqrt();
        let claim = claimed[[row, column]];
        let agrees =
            scale == 0.0 || (claim - entry).abs() <= (1e-3 + 100.0 * (noise / size).sqrt()) * scale;
        if !agrees {
            let [first, second] =
                [row, column].map(|i| name_of(params, tangent.directions[i].rises));
            return faulty(format!(
                "`{method}` gives curvature {claim} in {first} and {second}, the likelihood {entry}"
            ));
        }
    }
    Ok(())
}
