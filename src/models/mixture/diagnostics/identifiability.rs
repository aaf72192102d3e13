//! Why a mixture may not be identified, in its own terms.

use crate::data::labels::listed;
use crate::models::mixture::fitting::likelihood::Likelihood;
use crate::models::mixture::parameters::values::Parameters;

/// Classes are numbered from one, as in the report, and by index, as in the names of estimates.
pub(crate) fn reasons(likelihood: &Likelihood, params: &Parameters) -> Vec<String> {
    const EMPTY: f64 = 1e-7;
    const ALIKE: f64 = 1e-8;
    const MOST_FINDINGS: usize = 10;

    let is_alike = |a: usize, b: usize| params.distance(a, params, b) <= ALIKE;
    let about = |class: usize| match params.weights()[class] < EMPTY {
        true => Some(format!("class {} is empty (index {class})", class + 1)),
        false => (0..class).find(|&earlier| is_alike(earlier, class)).map(|twin| {
            let indices = format!("indices {twin} and {class}");
            format!("classes {} and {} are the same ({indices})", twin + 1, class + 1)
        }),
    };
    let mut findings: Vec<String> =
        (0..params.classes()).filter_map(about).take(MOST_FINDINGS).collect();

    let (layout, infinite) = (&likelihood.layout, likelihood.infinite_coefficients(params));
    let (first, width) = (layout.coefficients().start, layout.membership.covariates() + 1);
    let has_infinite =
        |&column: &usize| infinite.iter().any(|&at| at >= first && (at - first) % width == column);
    let terms: Vec<String> =
        (1..width).filter(has_infinite).map(|column| layout.term(column, 1)).collect();
    findings.push(match findings.is_empty() && !terms.is_empty() {
        true => format!(
            "a class is ruled out for some rows by {}, so a coefficient may be infinite: merge \
             levels, drop the covariate, or use `with_penalty`",
            listed(&terms)
        ),
        false => "use fewer classes or parameters, or more items".into(),
    });
    findings
}
