//! Where a mixture's search begins.

use std::any::Any;
use std::sync::Arc;

use ndarray::aview1;
use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};

use super::likelihood::Likelihood;
use super::pass::ExpectedCounts;
use super::patterns::Patterns;
use crate::emission::contract::{line, share_out};
use crate::emission::job::{Job, Output};
use crate::emission::normal::Normal;
use crate::emission::table::Table;
use crate::models::mixture::families::family::Family;
use crate::models::mixture::membership::covariates::Subjects;
use crate::models::mixture::model::Mixture;
use crate::models::mixture::parameters::typed::MixtureParams;
use crate::models::mixture::parameters::values::Parameters;
use crate::numeric::random::choose;
use crate::{Generator, RandomStart};

impl<F: Family> RandomStart for Mixture<F> {
    fn random_start(&self, rng: &mut Generator) -> Self::Params {
        MixtureParams::from_inner(random_start(&self.likelihood, rng))
    }

    fn evident_start(&self, rng: &mut Generator) -> Option<Self::Params> {
        let Likelihood { layout, constraints: None, .. } = &self.likelihood else { return None };
        let normal: &Normal = (&*layout.emission as &dyn Any).downcast_ref()?;
        let data = layout.membership.logit().is_none().then(|| self.likelihood.data())?;
        let [sizes, numbers] = normal.evident_start(&data, layout.classes, rng)?;
        let mut weights = vec![0.0; layout.classes];
        share_out(&mut weights, &sizes, 0.0);
        Some(MixtureParams::from_inner(Parameters::assemble(layout, &weights, &numbers, &weights)))
    }

    fn neighbour(&self, best: &Self::Params, rng: &mut Generator) -> Option<Self::Params> {
        // A partition along another axis is no neighbour of the best, so fresh starts stay common.
        if self.likelihood.layout.emission.is_continuous() && rng.random_bool(0.4) {
            return None;
        }
        let best =
            best.inner.adopted_by(&self.likelihood.layout).ok().filter(|_| self.classes() > 1)?;
        let moved = if has_roles(&self.likelihood, &best) { exchange } else { drop_and_split };
        moved(&self.likelihood, &best, rng).map(MixtureParams::from_inner)
    }

    /// Small tables of measurements have the most optima, and the cheapest starts.
    fn fewest_starts(&self) -> usize {
        let Likelihood { layout, patterns, .. } = &self.likelihood;
        let work = patterns.len().saturating_mul(layout.classes * layout.emission.sums());
        if layout.emission.is_continuous() { (20_000_000 / work).clamp(32, 120) } else { 0 }
    }

    fn sample(&self, rows: usize, rng: &mut Generator) -> Option<Self> {
        let is_large = rows > 0 && self.likelihood.patterns.len() / 4 >= rows;
        is_large.then(|| Self::from_likelihood(sample(&self.likelihood, rows, rng)))
    }

    fn spuriousness(&self, params: &Self::Params) -> f64 {
        let sizes = &params.weights() * self.likelihood.counts.total_weight;
        params.inner.layout.emission.spuriousness(params.inner.emission(), &sizes.to_vec())
    }

    /// One class has one maximum. So, as a ridge, has a single item without covariates. And one
    /// start is enough to learn that there are too few rows. Constraints can add maxima.
    fn has_one_maximum(&self) -> bool {
        let Likelihood { layout, patterns, pseudo_count, constraints: None, .. } = &self.likelihood
        else {
            return false;
        };
        let is_saturated = matches!(patterns.table, Table::Packed(_)) && self.items() == 1;
        self.classes() == 1
            || layout.emission.require_rows(patterns.len(), layout.classes).is_err()
            || (is_saturated && layout.membership.logit().is_none() && *pseudo_count == 0.0)
    }
}

/// The emission's own start, with a membership that is even half of the time.
fn random_start(likelihood: &Likelihood, rng: &mut Generator) -> Parameters {
    let layout = &likelihood.layout;
    let emission = layout.emission.start(&likelihood.data(), layout.classes, rng);
    let mut weights = vec![1.0 / layout.classes as f64; layout.classes];
    let mut coefficients = vec![0.0; layout.membership.coefficients(layout.classes)];
    if rng.random_bool(0.5) {
        let sizes: Vec<f64> = weights.iter().map(|_| 0.1 + rng.sample::<f64, _>(Exp1)).collect();
        share_out(&mut weights, &sizes, 0.0);
        // Slopes of either sign, since a row with a remote covariate holds a slope to its sign.
        let spread = (layout.membership.covariates() as f64).sqrt().recip();
        coefficients.fill_with(|| spread * rng.sample::<f64, _>(StandardNormal));
    }
    let membership = layout.membership.logit().map_or(&weights, |_| &coefficients);
    Parameters::assemble(layout, membership, &emission, &weights)
}

/// Whether constraints tell some classes apart, so that neighbours cannot trade places.
fn has_roles(likelihood: &Likelihood, best: &Parameters) -> bool {
    let Some(constraints) = &likelihood.constraints else { return false };
    (1..best.classes()).any(|class| {
        let mut order = Vec::from_iter(0..best.classes());
        order.swap(class - 1, class);
        !constraints.hold_at(&best.reordered(&order).numbers)
    })
}

/// Gives two classes each other's rows, in case their roles are miscast.
fn exchange(likelihood: &Likelihood, best: &Parameters, rng: &mut Generator) -> Option<Parameters> {
    let (classes, mut order) = (best.classes(), Vec::from_iter(0..best.classes()));
    let one = rng.random_range(0..classes);
    order.swap(one, (one + rng.random_range(1..classes)) % classes);
    likelihood.softened(&best.reordered(&order)).ok()
}

/// Drops a class that the fit can spare, and splits a new one off another, towards one of its rows.
fn drop_and_split(
    likelihood: &Likelihood,
    best: &Parameters,
    rng: &mut Generator,
) -> Option<Parameters> {
    let (layout, classes) = (&likelihood.layout, best.classes());
    let ExpectedCounts { mut sizes, emission: mut sums, .. } = likelihood.expected(best);
    // A seed is a small class for a row that fits badly. Otherwise a class is halved.
    let is_seed = rng.random_bool(0.7);
    let (dropped, row) = class_and_row(likelihood, best, &sizes, is_seed, rng);
    let mut kinship = Vec::new();
    likelihood.pass(best).visit(row..row + 1, 1, |scored| {
        kinship.extend(scored.posteriors.iter().map(|share| share + 1e-100))
    });
    kinship[dropped] = 0.0;
    let parent = choose(&kinship, kinship.iter().sum(), rng);
    let mut moved = best.reordered(
        &(0..classes)
            .map(|class| if class == dropped { parent } else { class })
            .collect::<Vec<_>>(),
    );

    let (mut of_row, priors) = (
        vec![0.0; sums.len()],
        &(0..classes).map(|class| f64::from(class == dropped)).collect::<Vec<_>>(),
    );
    let job = Job { classes, numbers: moved.emission(), rows: row..row + 1, weights: &[], priors };
    let mut output =
        Output { sizes: &mut vec![0.0; classes], sums: &mut of_row, ..Output::default() };
    crate::emission::pass::run(&*layout.emission, &likelihood.patterns.table, &job, &mut output);

    // Many items need a short pull, or the class would hold that row alone, and few a long one.
    let pull = 0.75 * 0.22f64.powf(rng.random());
    let (share, each) =
        (if is_seed { 0.08 * 0.1f64.powf(rng.random()) } else { 0.5 }, layout.emission.sums());
    for (inherited, own) in (parent * each..).zip(dropped * each..).take(each) {
        sums[own] = share * ((1.0 - pull) * sums[inherited] + pull * sizes[parent] * of_row[own]);
    }
    sizes[dropped] = share * sizes[parent];
    let softening = likelihood.softening(&sizes);
    layout
        .emission
        .maximise(&sums, softening, &layout.item_names, &mut moved.numbers[layout.emission()])
        .ok()?;
    share_out(&mut moved.numbers[layout.weights()], &sizes, softening);
    Some(moved)
}

/// A class that overlaps others or is small, and a row: any, or one that fits badly.
fn class_and_row(
    likelihood: &Likelihood,
    best: &Parameters,
    sizes: &[f64],
    fits_badly: bool,
    rng: &mut Generator,
) -> (usize, usize) {
    let Subjects { weights, total_weight, .. } = likelihood.subjects();
    let (mut densities, mut certainties) = (Vec::new(), vec![f64::MIN_POSITIVE; sizes.len()]);
    likelihood.pass(best).visit(0..weights.len(), usize::MAX, |scored| {
        let weights = &weights[scored.patterns];
        densities.extend(
            scored
                .densities
                .iter()
                .zip(weights)
                .map(|(&density, &weight)| if weight > 0.0 { density } else { 0.0 }),
        );
        for (class, certainty) in certainties.iter_mut().enumerate() {
            let rows = line(scored.posteriors, class).iter().zip(weights);
            *certainty += rows.map(|(share, weight)| weight * share / (1.01 - share)).sum::<f64>();
        }
    });
    let ignores_size = rng.random_bool(0.6);
    let spareness = |(certainty, &size): (&f64, &f64)| {
        (certainty / if ignores_size && size > 0.0 { size } else { total_weight })
            .max(1e-12)
            .recip()
    };
    let spare: Vec<f64> = certainties.iter().zip(sizes).map(spareness).collect();

    let usual = aview1(&densities).dot(&aview1(weights)) / total_weight;
    let misfit = |density: f64| if fits_badly { (usual - density).max(1e-9).powi(2) } else { 1.0 };
    let chances: Vec<f64> =
        densities.iter().zip(weights).map(|(&density, weight)| weight * misfit(density)).collect();
    [spare, chances].map(|shares| choose(&shares, shares.iter().sum(), rng)).into()
}

/// Rows at equal steps through the patterns, from a random beginning.
fn sample(likelihood: &Likelihood, rows: usize, rng: &mut Generator) -> Likelihood {
    let Likelihood { patterns, counts, .. } = likelihood;
    let (mut chosen, mut times, mut passed) = (Vec::new(), Vec::new(), rng.random::<f64>());
    let rate = rows as f64 / counts.total_weight;
    for (pattern, weight) in counts.weights.iter().enumerate() {
        passed += weight * rate;
        if passed >= 1.0 {
            chosen.push(pattern);
            times.push(passed.floor());
            passed = passed.fract();
        }
    }
    let own = Patterns::new((patterns.table.select(&chosen), (0..chosen.len() as u32).collect()));
    let patterns = Patterns { covariates: patterns.covariates.select(&chosen), ..own };
    let counts = patterns.count(Some(Arc::new(times)), likelihood.layout.emission.items());
    // A faint prior keeps the sample from ruling out an answer that it happens to lack.
    Likelihood { patterns: Arc::new(patterns), counts, pseudo_count: 0.02, ..likelihood.clone() }
}
