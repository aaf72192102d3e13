//! The errors and intervals of refitted parameters, and their printed form.

use std::fmt;

use super::refits::{BoundReached, Refits};
use crate::bootstrap::Distribution;
use crate::error::{Result, require_level};
use crate::report::text::{rows_shown, write_omitted};
use crate::{Bounds, Caveat, EmModel, Estimate, Estimates, Params};

impl<M: EmModel> Refits<M> {
    /// The standard deviation of each parameter over the refits, corrected under strata. It is
    /// zero for a fixed one, and NaN for one that is on a boundary or undetermined.
    ///
    /// A coefficient's error is that over the refits in which it is finite.
    /// [`bounds_reached`](Self::bounds_reached) counts the others.
    pub fn standard_errors(&self) -> <M::Params as Params>::Shaped {
        self.estimate.arrange(&mut self.errors().into_iter())
    }

    /// The [recommended](Distribution::recommended_method) interval of each parameter. Both ends
    /// are NaN where the error is, and one that lies among infinite refits is infinite.
    ///
    /// # Errors
    /// The level is not between 0 and 1.
    pub fn confidence_intervals(
        &self,
        level: f64,
    ) -> Result<Bounds<<M::Params as Params>::Shaped>> {
        let ends = self.intervals(level)?;
        let side = |side: usize| self.estimate.arrange(&mut ends.iter().map(|ends| ends[side]));
        Ok(Bounds { lower: side(0), upper: side(1) })
    }

    /// The table of [`Fit::estimates`](crate::Fit::estimates), with the refits' errors and intervals.
    ///
    /// # Errors
    /// The level is not between 0 and 1.
    pub fn estimates(&self, level: f64) -> Result<Estimates> {
        let (errors, intervals) = (self.errors(), self.intervals(level)?);
        let row = |(index, name): (usize, &String)| {
            let [lower, upper] = intervals[index];
            let [standard_error, lower, upper] =
                [errors[index], lower, upper].map(|figure| self.has_error(index).then_some(figure));
            let (value, caveat) = (self.replicates[index].estimate(), self.caveats[index]);
            Estimate { name: name.clone(), value, standard_error, lower, upper, caveat }
        };
        Ok(Estimates::new(level, self.names.iter().enumerate().map(row).collect()))
    }

    fn errors(&self) -> Vec<f64> {
        let error = |(all, caveat): (&Distribution, &Option<Caveat>)| match caveat {
            None | Some(Caveat::InfiniteInRefits) => all.standard_error(),
            Some(Caveat::Fixed) => 0.0,
            Some(_) => f64::NAN,
        };
        self.replicates.components().iter().zip(&self.caveats).map(error).collect()
    }

    fn intervals(&self, level: f64) -> Result<Vec<[f64; 2]>> {
        require_level(level)?;
        let interval = |(index, all): (usize, &Distribution)| match self.caveats[index] {
            None | Some(Caveat::InfiniteInRefits) => {
                let (found, (least, most)) = (all.confidence_interval(level)?, self.ranges[index]);
                Ok([found.lower.max(least), found.upper.min(most)])
            }
            Some(Caveat::Fixed) => Ok([all.estimate(); 2]),
            Some(_) => Ok([f64::NAN; 2]),
        };
        self.replicates.components().iter().enumerate().map(interval).collect()
    }
}

impl<M: EmModel> fmt::Display for Refits<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.replicates[0].heading())?;
        match self.habits.report {
            Some(report) => report(&self.estimate, &self.errors(), &self.caveats, f)?,
            None => self.estimates(0.95).map_err(|_| fmt::Error)?.fmt(f)?,
        }
        let (infinite, finite): (Vec<_>, Vec<_>) =
            self.bounds_reached().into_iter().partition(|reached| reached.is_infinite);
        let all = self.refits();
        if let Some(BoundReached { name, refits, .. }) = finite.iter().max_by_key(|it| it.refits) {
            let rest = if finite.len() > 1 { "; `bounds_reached` lists others" } else { "" };
            writeln!(f, "{name} reached a bound in {refits} of {all} refits{rest}.")?;
        }
        // Derived numbers are the ones that users read, and they come last.
        let shown = rows_shown(f, infinite.len(), 6);
        for BoundReached { name, refits, .. } in &infinite[infinite.len() - shown..] {
            let count = format!("{refits} of {all} refits");
            writeln!(f, "{name} was infinite in {count}, which its error leaves out.")?;
        }
        write_omitted(f, infinite.len() - shown, "estimates that were infinite")?;
        if self.habits.report.is_some() && finite.len() + infinite.len() > 0 {
            writeln!(f, "Names are those of `estimates`, in which class 0 is Class 1 above.")?;
        }
        Ok(())
    }
}
