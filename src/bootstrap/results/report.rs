//! The printed form of a bootstrap.

use std::fmt;

use super::distribution::Distribution;
use super::joint::JointDistribution;
use crate::bootstrap::intervals::confidence::Interval;
use crate::report::text::{figure, figure_beside, rows_shown, write_omitted, write_table};
use crate::resample::design::Resampling;
use crate::resample::replicates::Provenance;
use crate::resample::summaries::quantile_of_sorted;

impl Interval {
    fn ends(&self) -> String {
        let finite = [self.upper - self.lower, 50.0 * (self.lower_error + self.upper_error)];
        let spread = finite.into_iter().find(|spread| spread.is_finite()).unwrap_or(0.0);
        // An end far smaller than the other keeps digits of its own.
        let text =
            |end: f64, error: f64| figure_beside(end, spread.min(100.0 * end.abs().max(error)));
        format!("{} to {}", text(self.lower, self.lower_error), text(self.upper, self.upper_error))
    }

    fn cautions(&self) -> impl Iterator<Item = &'static str> + use<> {
        let all = [
            (self.is_degenerate, "degenerate, all replicates are equal"),
            (self.is_at_edge, "the estimate is at the edge of the replicates"),
            (self.has_few_replicates, "too few replicates beyond an end"),
            (self.has_thin_tail, "fewer than five observations beyond the quantile"),
        ];
        all.into_iter().filter_map(|(applies, caution)| applies.then_some(caution))
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}% {}", self.ends(), (self.level * 1e10).round() / 1e8, self.method)?;
        self.cautions().try_for_each(|caution| write!(f, "; {caution}"))?;
        write!(f, ")")
    }
}

fn write_provenance(result: &Distribution, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let provenance = result.provenance();
    let title = match provenance.resampling {
        Resampling::Rows => "Bootstrap of independent rows",
        Resampling::Strata => "Bootstrap within strata",
        Resampling::Clusters => "Bootstrap of clusters",
        Resampling::Blocks => "Block bootstrap",
        Resampling::Parametric => "Parametric bootstrap",
        Resampling::Bayesian => "Bayesian bootstrap",
        Resampling::Elsewhere => "Bootstrap",
    };
    write!(f, "{title}: {} replicates", result.replicates().len())?;
    if let Some(seed) = provenance.seed {
        write!(f, ", seed {seed}")?;
    }
    write_mishaps(provenance, f)
}

/// Ends a heading with whatever cut the run short.
pub(crate) fn write_mishaps(run: &Provenance, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    writeln!(f, "{}", if run.was_stopped { ", stopped early" } else { "" })?;
    let Some(cause) = &run.first_failure else { return Ok(()) };
    writeln!(f, "{} more failed and are left out, the first because {cause}", run.failures)
}

impl Distribution {
    /// The lines on the seed and on failures, for reports that build on a bootstrap.
    pub(crate) fn heading(&self) -> impl fmt::Display {
        fmt::from_fn(|f| write_provenance(self, f))
    }
}

impl fmt::Display for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_provenance(self, f)?;
        let error = self.standard_error();
        let text = |value| figure_beside(value, error);
        let (estimate, bias, squared) =
            (text(self.estimate()), text(self.bias()), figure(self.mean_squared_error()));
        writeln!(
            f,
            "Estimate {estimate}, standard error {}, bias {bias}, mean squared error {squared}",
            text(error)
        )?;
        match self.confidence_interval(0.95) {
            Ok(interval) => {
                let [lower, upper] = [interval.lower_error, interval.upper_error].map(text);
                writeln!(f, "Interval {interval}")?;
                writeln!(f, "Monte Carlo error of its ends {lower} and {upper}")?;
            }
            Err(refusal) => writeln!(f, "Note: {refusal}")?,
        }
        let at = |probability| quantile_of_sorted(self.sorted(), probability);
        let figures = [at(0.0), at(0.25), at(0.5), self.mean(), at(0.75), at(1.0)].map(text);
        let headings = ["", "min", "1st qu.", "median", "mean", "3rd qu.", "max"].map(String::from);
        write_table(
            f,
            &[headings.to_vec(), ["Replicates".into()].into_iter().chain(figures).collect()],
        )
    }
}

impl fmt::Display for JointDistribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_provenance(&self[0], f)?;
        let interval = format!("95% {}", self[0].recommended_method());
        let mut rows =
            vec![["", "estimate", "std. error", "bias", &interval].map(String::from).to_vec()];
        let shown = rows_shown(f, self.components().len(), 40);
        for (index, component) in self.components().iter().enumerate().take(shown) {
            let error = component.standard_error();
            let mut row = vec![self.names.get(index)];
            row.extend(
                [component.estimate(), error, component.bias()]
                    .map(|value| figure_beside(value, error)),
            );
            if let Ok(interval) = component.confidence_interval(0.95) {
                row.extend([interval.ends(), interval.cautions().collect::<Vec<_>>().join("; ")]);
            }
            rows.push(row);
        }
        write_table(f, &rows)?;
        write_omitted(f, self.components().len() - shown, "components")
    }
}
