//! The printed form of a mixture's fit.

use std::fmt;

use super::families::family::Family;
use super::model::Mixture;
use super::parameters::layout::Layout;
use super::parameters::values::Parameters;
use crate::Fit;
use crate::data::survey::Sampling;
use crate::report::estimates::Caveat;
use crate::report::text::{
    counted, figure_beside, rows_shown, with_decimals, write_omitted, write_table,
};

const USUAL_ROWS: usize = 60;
const USUAL_CLASSES: usize = 8;

/// A row of the table.
struct Line {
    heading: String,
    /// The place of each class's figure in the layout, if it has one.
    places: Vec<Option<usize>>,
    is_proportion: bool,
}

pub(super) fn write<F: Family>(fit: &Fit<Mixture<F>>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    write_statistics(fit, f)?;
    writeln!(f)?;
    let errors = fit.is_quick_to_infer().then(|| fit.standard_errors().ok()).flatten();
    let table = errors.as_ref().and_then(|_| fit.estimates(0.95).ok());
    let caveats: Vec<_> =
        table.iter().flat_map(|table| table.rows()).map(|row| row.caveat).collect();
    let errors = errors.as_ref().map(|errors| &errors.inner.numbers[..]);
    write_figures(&fit.params().inner, errors, errors.and(Some(&caveats)), f)
}

fn write_statistics<F: Family>(fit: &Fit<Mixture<F>>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let likelihood = &fit.model().likelihood;
    write!(f, "n = {}", (likelihood.counts.sample_size * 1e6).round() / 1e6)?;
    if likelihood.patterns.table.cost(likelihood.layout.classes) <= 25_000_000 {
        let all = fit.criteria();
        let [bic, icl] = [all.adjusted_bic, all.icl].map(|figure| with_decimals(figure, 2));
        write!(f, ", adjusted BIC {bic}, ICL {icl}")?;
        write!(f, ", relative entropy {:.3}", all.relative_entropy)?;
    }
    writeln!(f)?;
    match likelihood.counts.sampling().map(Sampling::degrees_of_freedom) {
        Some(Some(df)) => {
            writeln!(f, "Survey: a pseudo-likelihood, and design-based errors on {df} df")?
        }
        Some(None) => writeln!(f, "Sandwich standard errors")?,
        None => {}
    }
    if !likelihood.skipped.is_empty() {
        writeln!(
            f,
            "{} left out for a missing covariate",
            counted(likelihood.skipped.len(), "row", "rows")
        )?;
    }
    match fit.is_quick_to_infer().then(|| fit.goodness_of_fit()) {
        Some(Ok(test)) => writeln!(f, "{test}"),
        _ => Ok(()),
    }
}

/// Writes parameters as a table with a column for each class. Without `caveats`, an error of NaN
/// marks an estimate on a boundary.
pub(super) fn write_figures(
    Parameters { layout, numbers: values }: &Parameters,
    errors: Option<&[f64]>,
    caveats: Option<&[Option<Caveat>]>,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    let classes = rows_shown(f, layout.classes, USUAL_CLASSES);
    let (lines, omitted) = lines(layout, classes, rows_shown(f, usize::MAX, USUAL_ROWS));
    let mut is_marked = false;
    let mut cell = |place: usize, is_proportion: bool| {
        let (value, error) = (values[place], errors.map(|errors| errors[place]));
        let spread = error.filter(|error| *error > 0.0).map_or(value.abs(), |error| 10.0 * error);
        let text = |number: f64| match f.precision().or(is_proportion.then_some(3)) {
            Some(decimals) => with_decimals(number, decimals),
            None => figure_beside(number, spread),
        };
        let caveat = caveats.map_or(Some(Caveat::OnBoundary), |caveats| caveats[place]);
        let mark = caveat == Some(Caveat::NearBoundary);
        is_marked |= mark;
        match error {
            None => text(value),
            Some(error) if error.is_nan() || caveat == Some(Caveat::Fixed) => {
                format!("{} {} ", text(value), caveat.unwrap_or(Caveat::Undetermined))
            }
            Some(error) => {
                format!("{} ({}){}", text(value), text(error), if mark { "*" } else { " " })
            }
        }
    };

    let padding = if errors.is_some() { " " } else { "" };
    let headings = (1..=classes).map(|class| format!("Class {class}{padding}"));
    let mut rows = vec![std::iter::once(String::new()).chain(headings).collect::<Vec<_>>()];
    for Line { heading, places, is_proportion } in lines {
        let cells = places.into_iter().map(|place| {
            place.map_or(format!("reference{padding}"), |place| cell(place, is_proportion))
        });
        rows.push(std::iter::once(heading).chain(cells).collect());
    }
    write_table(f, &rows)?;
    write_omitted(f, omitted, "rows")?;
    write_omitted(f, layout.classes - classes, "classes")?;
    writeln!(f, "Headings count from 1, but indices and names of estimates from 0.")?;
    if errors.is_some() {
        writeln!(f, "Standard errors in parentheses.")?;
    }
    if is_marked {
        writeln!(
            f,
            "* Within two standard errors of 0 or 1, where a Wald interval does not hold."
        )?;
    }
    Ok(())
}

/// The weights, any coefficients and at most `most` rows of the emission, and how many are left.
fn lines(layout: &Layout, shown: usize, most: usize) -> (Vec<Line>, usize) {
    let line = |heading, is_proportion, place: &dyn Fn(usize) -> Option<usize>| Line {
        heading,
        places: (0..shown).map(place).collect(),
        is_proportion,
    };
    let mut lines = vec![line("Weight".into(), true, &|class| layout.weights().nth(class))];

    let labels = (0..layout.emission.numbers() + layout.emission.shared())
        .map(|at| (at, layout.emission.label(at, 0, &layout.item_names)));
    let mut listed =
        labels.filter_map(|(at, label)| Some((at, label.heading?, label.is_proportion)));
    for (at, heading, is_proportion) in listed.by_ref().take(most) {
        lines.push(line(heading, is_proportion, &|class| {
            layout.of_class(class).chain(layout.shared()).nth(at)
        }));
    }

    let width = layout.membership.logit().map_or(0, |logit| logit.width);
    for column in 0..width {
        let place =
            |class: usize| layout.coefficients().nth(class.checked_sub(1)? * width + column);
        lines.push(line(format!("Log-odds: {}", layout.term(column, 1)), false, &place));
    }
    (lines, listed.count())
}
