//! From a fit to its inference: the active set, the information, and each quantity's error.

use std::sync::OnceLock;

use crate::em::fit::declared_space;
use crate::em::inference::active_set::ActiveSet;
use crate::em::inference::quantity::{Inference, Margins, Quantity};
use crate::em::inference::rank::Spread;
use crate::em::inference::tangent::Tangent;
use crate::em::landscape::Landscape;
use crate::em::params::{names_of, numbers_of, with_numbers};
use crate::em::settings::DEFAULT_TOLERANCE;
use crate::em::ties::Ties;
use crate::em::{Derived, Em, EmModel, Fit, Information, Space, Stop};
use crate::error::{Error, Identifiability, Result, require_at_most, require_each, require_size};
use crate::limits;
use crate::report::estimates::Caveat;

/// Computes outside the lock: a thread waiting on the pool may be handed this same call.
fn cached<T>(lock: &OnceLock<Result<T>>, compute: impl Fn() -> Result<T>) -> Result<&T> {
    let fresh = lock.get().is_none().then(&compute);
    lock.get_or_init(|| fresh.unwrap_or_else(compute)).as_ref().map_err(Error::clone)
}

impl<M: EmModel> Fit<M> {
    pub(super) fn require_small_enough(&self) -> Result<()> {
        // Numbers that are tied together still have a row each.
        let space = declared_space(&self.model)?;
        let merged = |ties: &Ties| {
            ties.lost
                .saturating_sub((0..space.ends().len()).filter(|&at| ties.is_fixed(at)).count())
        };
        let rows = space.free_parameters() + space.ties.as_deref().map_or(0, merged);
        require_at_most("the number of free parameters", rows, limits::MATRIX_SIDE)
    }

    pub(super) fn at_maximum<T>(
        &self,
        work: impl FnOnce(ActiveSet<'_, M>) -> Result<T>,
    ) -> Result<T> {
        let space = declared_space(&self.model)?;
        self.require_converged()?;
        let params = match self.settings.stop {
            Stop::RemainingError(error) if error <= DEFAULT_TOLERANCE => self.params(),
            _ => &Em::new().run_from(&self.model, self.params().clone())?.params,
        };
        work(ActiveSet::of(&Landscape::new(&self.model, params, &space)))
    }

    pub(super) fn inference(&self) -> Result<&Inference> {
        cached(&self.inference, || self.infer())
    }

    pub(super) fn margins(&self) -> Result<&Margins> {
        let closed_form = cached(&self.closed_form, || match declared_space(&self.model)? {
            Space { is_multinomial: true, .. } => {
                self.at_maximum(|active| Ok(self.multinomial_margins(&active)))
            }
            _ => Ok(None),
        });
        closed_form?.as_ref().map_or_else(|| Ok(&self.inference()?.margins), Ok)
    }

    /// A multinomial's variance is p (1 - p) / n. At the maximum, n is the slope in any free p.
    fn multinomial_margins(&self, active: &ActiveSet<'_, M>) -> Option<Margins> {
        let (at, slopes) = (active.at, self.model.score(active.at.params)?);
        let mut quantities = self.unmeasured(active);
        for (_, range) in at.space.blocks() {
            let free = || range.clone().filter(|&index| !active.holds(index));
            for index in free() {
                let others = free().filter(|&other| other != index);
                let rest = others.fold(0.0, |rest, other| rest + at.numbers[other]);
                quantities[index].set_error((at.numbers[index] * rest / slopes.get(index)?).sqrt());
            }
        }
        let free_parameters = at.space.free_parameters();
        let identifiability = Identifiability {
            determined: free_parameters,
            free_parameters,
            is_saddle: false,
            is_exact: true,
            undetermined: Vec::new(),
            findings: Vec::new(),
        };
        Some(Margins { identifiability, design_freedom: None, quantities })
    }

    fn infer(&self) -> Result<Inference> {
        self.require_small_enough()?;
        self.at_maximum(|active| {
            let (at, (held, inside)) = (active.at, active.tested());
            // A level bound may be the end of a ridge. If so, EM finds the same height from inside.
            let climb = |inside: Vec<f64>| {
                Em::new().run_from(&self.model, with_numbers(at.params, &inside)).ok()
            };
            let is_level =
                |params: &_| at.rise_to(&numbers_of(params)).abs() < 1e3 * at.tolerance();
            let Some(ridge) = inside.and_then(climb).map(|run| run.params).filter(is_level) else {
                return self.infer_along(Tangent::new(held));
            };
            let at = &Landscape::new(&self.model, &ridge, at.space);
            self.infer_along(Tangent::new(ActiveSet::of(at).tested().0))
        })
    }

    fn infer_along(&self, tangent: Tangent<'_, M>) -> Result<Inference> {
        let exact = tangent.exact()?;
        let is_exact = exact.is_some();
        // A faulty model's errors would look as good as any, but only a plain fault is refused.
        let numerical = || tangent.require_stationary(1e-6).and_then(|()| tangent.numerical(true));
        let (information, spread) = exact.map_or_else(numerical, Ok)?;

        let quantities = self.measure(&tangent, &spread)?;
        let mut undetermined = Vec::new();
        if !spread.flat.is_empty() {
            let named = names_of(self.params(), quantities.len()).into_iter().zip(&quantities);
            let named = named.filter(|(_, it)| it.caveat == Some(Caveat::Undetermined));
            undetermined.extend(named.map(|(name, _)| name));
        }
        let free_parameters = tangent.at.space.free_parameters();
        let mut identifiability = Identifiability {
            determined: free_parameters - spread.flat.ncols(),
            free_parameters,
            is_saddle: spread.is_saddle,
            is_exact,
            undetermined,
            findings: Vec::new(),
        };
        if !identifiability.is_identified() {
            identifiability.findings = self.model.diagnose(tangent.at.params);
        }
        let Information { observed, degrees_of_freedom: design_freedom, .. } = information;
        let margins = Margins { identifiability, design_freedom, quantities };
        let Tangent { directions, allowed, .. } = tangent;
        Ok(Inference { margins, directions, allowed, information: observed, spread })
    }

    /// Every number, with a caveat if it is held.
    fn unmeasured(&self, active: &ActiveSet<'_, M>) -> Vec<Quantity> {
        let space = active.at.space;
        let values = numbers_of(self.params()).into_iter().zip(space.ends());
        let mut quantities: Vec<_> =
            values.map(|(value, ends)| Quantity::new(value, ends)).collect();
        space.fixed_numbers().for_each(|index| quantities[index].caveat = Some(Caveat::Fixed));
        for index in active.indices() {
            quantities[index].caveat = Some(Caveat::OnBoundary);
        }
        quantities
    }

    /// Carries the spread along the directions over to every number and derived quantity.
    fn measure(&self, tangent: &Tangent<'_, M>, spread: &Spread) -> Result<Vec<Quantity>> {
        let Landscape { space, numbers, .. } = tangent.at;
        let mut quantities = self.unmeasured(&tangent.active);
        let rates = tangent.rates();
        for (place, rates) in rates.iter().enumerate() {
            rates.iter().for_each(|&(index, rate)| quantities[index].slopes.push((place, rate)));
        }
        for (index, quantity) in quantities.iter_mut().enumerate() {
            // Ties can leave a number no way to move, once others are on a boundary.
            let is_stuck = |allowed| quantity.changes(allowed).iter().all(|by| by.abs() < 1e-9);
            if space.pins(index) {
                quantity.caveat = Some(Caveat::Fixed);
            } else if tangent.allowed.as_ref().is_some_and(is_stuck) {
                quantity.caveat = Some(Caveat::OnBoundary);
            }
        }
        let mut derived = self.model.derived(tangent.at.params);
        if !std::ptr::eq(tangent.at.params, self.params()) {
            let reported = self.model.derived(self.params());
            derived.iter_mut().zip(reported).for_each(|(own, reported)| own.value = reported.value);
        }
        for Derived { value, gradient, range } in derived {
            require_size("the length of a derived gradient", gradient.len(), numbers.len())?;
            let slope = |rates: &Vec<(usize, f64)>| {
                rates.iter().map(|&(index, rate)| rate * gradient[index]).sum()
            };
            let slopes: Vec<(usize, f64)> =
                rates.iter().map(slope).enumerate().filter(|&(_, slope)| slope != 0.0).collect();
            let rates = slopes.iter().map(|(_, slope)| slope);
            require_each("a derived gradient along direction", rates, "finite", f64::is_finite)?;
            let is_held = slopes.is_empty()
                && tangent.active.indices().iter().any(|&index| gradient[index] != 0.0);
            let caveat = is_held.then_some(Caveat::OnBoundary);
            quantities.push(Quantity { slopes, caveat, ..Quantity::new(value, range) });
        }
        quantities.iter_mut().for_each(|quantity| quantity.measure(spread));
        Ok(quantities)
    }
}
