//! Contrasts between built-in statistics of two independent samples.

use super::built_in::{FIRST, SECOND, numbers};
use super::metrics::{
    Measure, Metrics, MetricsState, Statistic, first_columns, names_and_statistics,
};
use super::ranges::{describe_contrast, two_levels};
use crate::Number;
use crate::bootstrap::results::distribution::{Distribution, Studentization};
use crate::bootstrap::results::joint::JointDistribution;
use crate::bootstrap::results::output::{Gathered, Output, record};
use crate::bootstrap::settings::Bootstrap;
use crate::bootstrap::source::{Source, Two};
use crate::error::Result;
use crate::resample::replicates::Outcome;
use crate::resample::rows::Rows;
use crate::resample::sample::Sample;

type Both = Two<Metrics, Metrics>;

impl Bootstrap {
    /// Bootstraps a contrast between a built-in statistic of two independent samples, at the speed
    /// of that statistic. A contrast of means or ratios, of rows or clusters without strata, also
    /// allows the studentized interval.
    ///
    /// ```
    /// use emboot::bootstrap::{Bootstrap, Statistic};
    ///
    /// let a: Vec<bool> = (0..20_000).map(|visitor| visitor % 20 == 0).collect();
    /// let b: Vec<bool> = (0..20_000).map(|visitor| visitor % 25 == 0).collect();
    /// let lift = Bootstrap::new().seed(1).compare(&a, &b, Statistic::Mean, |a, b| a / b - 1.0)?;
    /// assert!(lift.confidence_interval(0.95)?.contains(0.25));
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// One scheme of labels for both samples; other columns than the statistic takes; and as for
    /// [`quantile`](Self::quantile).
    pub fn compare<A, B, O: Output>(
        &self,
        first: &A,
        second: &B,
        statistic: Statistic,
        contrast: impl Fn(f64, f64) -> O + Sync,
    ) -> Result<O::Result>
    where
        A: Sample<Element: Number> + ?Sized,
        B: Sample<Element: Number> + ?Sized,
    {
        let read = |both: &Both, state: &_| [measures(both, state, 0)];
        let (components, names) = self.contrast(first, second, &[statistic], &contrast, read)?;
        Ok(O::Result::gather(components).named(names))
    }

    /// [Compares](Self::compare) several named metrics of two tables, on the same resamples. Each
    /// metric takes the next column, or the next two if it is a [ratio](Statistic::Ratio).
    ///
    /// ```
    /// use emboot::bootstrap::{Bootstrap, Statistic};
    /// use emboot::ndarray::array;
    ///
    /// let new = array![[12, 3, 10], [0, 1, 4], [30, 2, 6]]; // spend, clicks, views
    /// let old = array![[10, 1, 8], [0, 0, 5], [14, 2, 7]];
    /// let metrics = [("spend", Statistic::Mean), ("click rate", Statistic::Ratio)];
    /// let gains = Bootstrap::new().seed(1).compare_metrics(&new, &old, &metrics, |a, b| a - b)?;
    /// assert_eq!(gains.table(0.95)?.row("click rate").unwrap().value, 0.15);
    /// # Ok::<(), emboot::Error>(())
    /// ```
    ///
    /// # Errors
    /// No metrics, and as for [`compare`](Self::compare).
    pub fn compare_metrics<A, B>(
        &self,
        first: &A,
        second: &B,
        metrics: &[(impl AsRef<str>, Statistic)],
        contrast: impl Fn(f64, f64) -> f64 + Sync,
    ) -> Result<JointDistribution>
    where
        A: Sample<Element: Number> + ?Sized,
        B: Sample<Element: Number> + ?Sized,
    {
        let (names, statistics) = names_and_statistics(metrics);
        let read = |both: &Both, state: &_| {
            (0..statistics.len()).map(|metric| measures(both, state, metric)).collect::<Vec<_>>()
        };
        let (components, _) = self.contrast(first, second, &statistics, &contrast, read)?;
        Ok(JointDistribution::gather(components).named(names))
    }

    /// The contrast of each statistic, and the names of a contrast's numbers. `read` lists the
    /// [`measures`] of all, so that a single one needs no allocation.
    fn contrast<A, B, O: Output, L: AsRef<[[Measure; 2]]>>(
        &self,
        first: &A,
        second: &B,
        statistics: &[Statistic],
        contrast: &(impl Fn(f64, f64) -> O + Sync),
        read: impl Fn(&Both, &(MetricsState, MetricsState)) -> L + Sync,
    ) -> Result<(Vec<Distribution>, Vec<String>)>
    where
        A: Sample<Element: Number> + ?Sized,
        B: Sample<Element: Number> + ?Sized,
    {
        let scheme = self.second_scheme()?;
        let (a, b) = (numbers(first, &self.scheme, FIRST)?, numbers(second, scheme, SECOND)?);
        let columns = first_columns(statistics, a.width, FIRST)?;
        first_columns(statistics, b.width, SECOND)?;
        let metrics = |rows| Metrics::new(rows, statistics, &columns);
        let both = Two { first: metrics(&a)?, second: metrics(&b)?, is_paired: false };
        let observed = read(&both, &both.state());
        let observed = observed.as_ref();
        let is_known = |pair: &[Measure; 2]| pair.iter().all(|of| of.standard_error.is_finite());
        let has_errors = !O::IS_STUDENTIZED && observed.iter().any(is_known);

        let mut components = self.resample(&both, |state| Contrasts {
            contrast,
            measures: read(&both, state),
            has_errors,
        })?;
        if has_errors {
            let errors = components.split_off(components.len() / 2);
            components.iter_mut().zip(errors).for_each(|(of, errors)| studentize(of, errors));
        }
        let each = components.len() / statistics.len();
        for (metric, components) in components.chunks_mut(each).enumerate() {
            let seen = both.first.seen(metric).zip(both.second.seen(metric));
            let levels = seen.and_then(|(of_a, of_b)| {
                let cells = [&a, &b].map(|rows: &Rows<'_, f64>| rows.column(columns[metric]));
                two_levels(&[&cells[0], &cells[1]], [of_a[0].min(of_b[0]), of_a[1].max(of_b[1])])
            });
            let [x, y] = observed[metric].map(|measure| measure.value);
            let arms = [both.first.arm(metric, x, levels), both.second.arm(metric, y, levels)];
            describe_contrast(components, arms, contrast);
        }
        Ok((components, O::names(|| Some(contrast(observed[0][0].value, observed[0][1].value)))))
    }
}

#[inline]
fn measures(both: &Both, (a, b): &(MetricsState, MetricsState), metric: usize) -> [Measure; 2] {
    [both.first.measure(metric, a), both.second.measure(metric, b)]
}

/// Stands for a standard error that could not be found, since a replicate's numbers must be finite.
const NO_ERROR: f64 = -1.0;

fn studentize(component: &mut Distribution, errors: Distribution) {
    if errors.estimate != NO_ERROR && !errors.replicates.contains(&NO_ERROR) {
        let (standard_error, of_replicates) = (errors.estimate, errors.replicates);
        component.studentization = Some(Studentization { standard_error, of_replicates });
    }
}

/// The contrast of each two measures, and then perhaps the standard error of each such number.
struct Contrasts<'a, F, L> {
    contrast: &'a F,
    measures: L,
    has_errors: bool,
}

impl<O: Output, F: Fn(f64, f64) -> O, L: AsRef<[[Measure; 2]]>> Output for Contrasts<'_, F, L> {
    type Result = JointDistribution;
    const IS_STUDENTIZED: bool = O::IS_STUDENTIZED;

    #[inline]
    fn write(self, numbers: &mut Vec<f64>) -> Outcome {
        let (contrast, measures, start) = (self.contrast, self.measures.as_ref(), numbers.len());
        measures.iter().try_for_each(|[a, b]| contrast(a.value, b.value).write(numbers))?;
        if !self.has_errors {
            return Ok(());
        }
        // The delta method, with slopes over a small step, which must outlast rounding.
        let each = if measures.len() == 1 { numbers.len() - start } else { 1 };
        let step = |of: &Measure| (of.standard_error / 1024.0).max(1e-13 * of.value.abs());
        for (metric, [a, b]) in measures.iter().enumerate() {
            let (values, errors) = (start + metric * each, numbers.len());
            let moved = [a, b].map(|of| of.value + step(of));
            let steps_in_error = [(a, moved[0]), (b, moved[1])].map(|(of, moved)| {
                if moved == of.value { 0.0 } else { of.standard_error / (moved - of.value) }
            });
            let has_slopes = record(contrast(moved[0], b.value), Some(each), numbers).is_ok()
                && record(contrast(a.value, moved[1]), Some(each), numbers).is_ok();
            numbers.resize(errors + 2 * each, 0.0);
            for index in 0..each {
                let [x, y] = [0, 1].map(|side| {
                    (numbers[errors + side * each + index] - numbers[values + index])
                        * steps_in_error[side]
                });
                let square = x * x + y * y;
                let error = if square.is_normal() { square.sqrt() } else { x.hypot(y) };
                let is_known =
                    has_slopes && (error + a.standard_error + b.standard_error).is_finite();
                numbers[errors + index] = if is_known { error } else { NO_ERROR };
            }
            numbers.truncate(errors + each);
        }
        Ok(())
    }
}
