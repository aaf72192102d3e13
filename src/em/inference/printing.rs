//! The printed form of a fit.

use std::fmt;

use crate::em::params::{names_of, numbers_of};
use crate::em::{EmModel, Fit, StopReason};
use crate::report::estimates::{Estimate, Estimates};
use crate::report::text::{counted, with_decimals};

impl<M: EmModel> Fit<M> {
    /// Whether a report may ask for standard errors without starting a long computation.
    pub(crate) fn is_quick_to_infer(&self) -> bool {
        let Some(space) = self.model.space() else { return false };
        let free = space.free_parameters();
        let is_small = match self.model.information_cost() {
            Some(cost) => free <= 300 && cost <= 2e9,
            None => {
                free <= 20 && self.model.observations().unwrap_or(1.0) * (free * free) as f64 <= 1e7
            }
        };
        self.converged() && (is_small || space.is_multinomial || self.inference.get().is_some())
    }

    pub(in crate::em) fn write_estimates(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let table = self.is_quick_to_infer().then(|| self.estimates(0.95).ok()).flatten();
        let table = table.unwrap_or_else(|| {
            let numbers = numbers_of(self.params());
            let rows = names_of(self.params(), numbers.len()).into_iter().zip(numbers);
            Estimates::new(0.95, rows.map(|(name, value)| Estimate::new(name, value)).collect())
        });
        fmt::Display::fmt(&table, f)
    }

    fn write_status(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let identifiability = self.is_quick_to_infer().then(|| self.identifiability());
        if let Some(Ok(verdict)) = &identifiability
            && !verdict.is_identified()
        {
            writeln!(f, "Warning, {verdict}.")?;
        }
        let ending = match self.stop_reason() {
            StopReason::Converged => "Converged",
            StopReason::MaxIterations => "NOT CONVERGED: the budget ran out",
            StopReason::Observer => "NOT CONVERGED: stopped by the observer",
        };
        let iterations = counted(self.iterations(), "iteration", "iterations");
        write!(
            f,
            "{ending} after {iterations} ({})",
            counted(self.e_steps(), "E-step", "E-steps")
        )?;
        match identifiability {
            Some(Ok(verdict)) if verdict.is_identified() => writeln!(f, "; identified."),
            Some(Err(error)) => writeln!(f, "; {error}."),
            None if self.converged() && self.model.space().is_some() => {
                writeln!(f, "; identifiability not checked at this size (call `is_identified`).")
            }
            _ => writeln!(f, "."),
        }
    }

    fn write_search(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let search = self.search();
        if let [best, rivals @ ..] = &search.optima[..]
            && search.starts > 1
        {
            write!(f, "{} of {} starts reached this optimum", best.starts, search.starts)?;
            // An optimum is ranked by its merit, so a spurious one may be higher than the best.
            let gaps = rivals.iter().map(|rival| best.log_likelihood - rival.log_likelihood);
            let (lower, higher): (Vec<f64>, Vec<f64>) = gaps.partition(|&gap| gap > 0.0);
            if let Some(gap) = lower.iter().copied().reduce(f64::min) {
                let others = counted(lower.len(), "other", "others");
                write!(f, "; {others} found, {} or more below", with_decimals(gap, 4))?;
            }
            if !higher.is_empty() {
                write!(f, "; {} higher but set aside as spurious", higher.len())?;
            }
            match &search.failures[..] {
                [] => {}
                few if 2 * few.len() < search.starts => write!(f, "; {} failed", few.len())?,
                most => write!(f, "; {} failed ({})", most.len(), most[0])?,
            }
            writeln!(f, ".")?;
        }
        if search.cut_short {
            writeln!(f, "The search ended before confirming it: a higher optimum may exist.")?;
        }
        Ok(())
    }
}

impl<M: EmModel> fmt::Display for Fit<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_status(f)?;
        self.write_search(f)?;
        let [fine, coarse] = [4, 2].map(|usual| f.precision().unwrap_or(usual));
        write!(f, "Log-likelihood {}", with_decimals(self.log_likelihood(), fine))?;
        if let (Ok(free), Ok(aic)) = (self.free_parameters(), self.aic()) {
            let free = counted(free, "free parameter", "free parameters");
            write!(f, ", {free}, AIC {}", with_decimals(aic, coarse))?;
        }
        if let Ok(bic) = self.bic() {
            write!(f, ", BIC {}", with_decimals(bic, coarse))?;
        }
        writeln!(f)?;
        M::report(self, f)
    }
}
