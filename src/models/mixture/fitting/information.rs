//! The exact observed information of a mixture.
//!
//! Let f be the joint probability of a pattern and a class, and u the gradient of ln f. A pattern's
//! score s is the posterior mean of u, and its information is s s' minus the posterior mean of
//! f'' / f = u u' + (ln f)''.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut2, Axis, Slice, aview1};

use super::likelihood::Likelihood;
use super::pass::{Pass, Scored};
use crate::emission::contract::line;
use crate::models::mixture::membership::logit::Logit;
use crate::models::mixture::membership::penalty::infinite_directions;
use crate::models::mixture::parameters::values::Parameters;
use crate::numeric::algebra::{Entries, add_products, aligned_lines, mirror};
use crate::{Derived, Direction, Information};

/// The derivatives of a likelihood along some directions, those of membership first.
pub(crate) struct Derivatives<'a> {
    likelihood: &'a Likelihood,
    params: Parameters,
    directions: &'a [Direction],
    /// How many directions move membership.
    shared: usize,
    /// The places of the directions that move each class, and those that move its own numbers.
    of_class: Vec<(Vec<usize>, Vec<Direction>)>,
}

/// The slopes of the log of one class's joint probability with each of some patterns.
pub(crate) struct ClassSlopes<'a> {
    pub(crate) class: usize,
    /// The direction of each line.
    pub(crate) places: &'a [usize],
    /// Times the root of each share, so that a matrix product sums them with their shares.
    pub(crate) slopes: ArrayView2<'a, f64>,
    pub(crate) shares: &'a [f64],
    cells: ArrayView2<'a, f64>,
}

impl<'a> Derivatives<'a> {
    /// `None` if the directions are not those of this model's space, in order.
    pub(crate) fn new(
        likelihood: &'a Likelihood,
        params: &Parameters,
        directions: &'a [Direction],
    ) -> Option<Self> {
        let layout = &likelihood.layout;
        let mut params = params.adopted_by(layout).ok()?.into_owned();
        // The formulas divide a posterior by a probability. The ratio has a limit at zero, which
        // a floor far below anything that matters lets them reach.
        for at in layout.simplexes().flat_map(|(simplex, _)| simplex) {
            params.numbers[at] = params.numbers[at].max(1e-30);
        }
        let within = |numbers: Range<usize>, offset: usize| {
            let [first, end] = [numbers.start, numbers.end]
                .map(|at| directions.partition_point(|along| along.rises < at));
            let local = |along: &Direction| {
                let is_inside = along.moves().all(|(at, _)| numbers.contains(&at));
                is_inside.then(|| Direction {
                    rises: along.rises - numbers.start + offset,
                    falls: along.falls.map(|at| at - numbers.start + offset),
                })
            };
            let along: Option<Vec<_>> = directions.get(first..end)?.iter().map(local).collect();
            Some((first..end, along?))
        };
        let shared = within(layout.membership(), 0)?.0.end;
        let (common, along_common) = within(layout.shared(), layout.emission.numbers())?;
        let of_class = |class| {
            let (own, along) = within(layout.of_class(class), 0)?;
            let places = (0..shared).chain(own).chain(common.clone()).collect();
            Some((places, [&along[..], &along_common].concat()))
        };
        let of_class = (0..layout.classes).map(of_class).collect::<Option<_>>()?;
        let is_whole = common.end == directions.len();
        is_whole.then_some(Self { likelihood, params, directions, shared, of_class })
    }

    /// Shows `visit` the slopes of each class in turn, and leaves in `scores` the score of each
    /// pattern times the root of its weight, a line for each direction.
    pub(crate) fn scores<'m>(
        &self,
        scored: &Scored<'_>,
        [of_scores, of_slopes]: &'m mut [Vec<f64>; 2],
        mut visit: impl FnMut(ClassSlopes<'_>),
    ) -> ArrayViewMut2<'m, f64> {
        let (Likelihood { layout, patterns, counts, .. }, tile) =
            (self.likelihood, scored.patterns.clone());
        let (cells, weights) = (patterns.table.cells(tile.clone()), &counts.weights[tile.clone()]);
        let mut scores = aligned_lines(of_scores, self.directions.len(), tile.len());
        let mut is_begun = vec![false; self.directions.len()];
        for (class, (places, along)) in self.of_class.iter().enumerate() {
            let (numbers, posteriors) = (&self.params.class(class), line(scored.posteriors, class));
            let mut slopes = aligned_lines(of_slopes, places.len(), tile.len());
            let (mut shared, mut emitted) = slopes.view_mut().split_at(Axis(0), self.shared);
            let (rows, moves) =
                ((&patterns.covariates, tile.clone()), &self.directions[..self.shared]);
            layout.membership.slopes(rows, scored.priors, class, moves, &mut shared);
            layout.emission.slopes(numbers, cells.view(), along, &mut emitted);

            let shares = &(&aview1(posteriors) * &aview1(weights)).to_vec();
            dispatch!(Level::new(), _simd => {
                let mut roots = [shares, posteriors].concat();
                roots.iter_mut().for_each(|root| *root = root.sqrt());
                let (of_shares, of_posteriors) = roots.split_at(tile.len());
                for (slopes, &place) in slopes.rows_mut().into_iter().zip(places) {
                    let slopes = slopes.into_slice().unwrap_or_default().iter_mut();
                    let scores = scores.row_mut(place).into_slice().unwrap_or_default();
                    let is_begun = std::mem::replace(&mut is_begun[place], true);
                    for ((slope, score), (first, second)) in slopes.zip(scores).zip(of_shares.iter().zip(of_posteriors)) {
                        *slope *= first;
                        *score = *slope * second + if is_begun { *score } else { 0.0 };
                    }
                }
            });
            visit(ClassSlopes {
                class,
                places,
                slopes: slopes.view(),
                shares,
                cells: cells.view(),
            });
        }
        scores
    }

    /// Adds a class's sum of shares times f'' / f to the lower triangle of `bends`.
    fn add_bends(&self, own: &ClassSlopes<'_>, bends: &mut Array2<f64>) {
        add_products(&own.slopes, &own.slopes, Entries::Lower, bends);
        let mut emitted = bends.slice_each_axis_mut(|_| Slice::from(self.shared..));
        let (numbers, along) = (&self.params.class(own.class), &self.of_class[own.class].1);
        self.likelihood.layout.emission.bend(numbers, own.cells, own.shares, along, &mut emitted);
    }

    pub(crate) fn pass(&self) -> Pass<'_> {
        self.likelihood.pass(&self.params)
    }

    pub(crate) fn information(&self) -> Information {
        let (Likelihood { counts, pseudo_count, .. }, size) =
            (self.likelihood, self.directions.len());
        let (survey, square) =
            (counts.survey.as_deref(), |side: usize| Array2::zeros((side, side)));
        let part = |patterns| {
            let (mut products, mut design) = (square(size), survey.map(|survey| survey.sums(size)));
            let mut bends: Vec<_> =
                self.of_class.iter().map(|(places, _)| square(places.len())).collect();
            let memory = &mut Default::default();
            self.pass().visit(patterns, 384, |scored| {
                let scores =
                    self.scores(&scored, memory, |own| self.add_bends(&own, &mut bends[own.class]));
                add_products(&scores, &scores, Entries::Lower, &mut products);
                if let Some((survey, sums)) = survey.zip(design.as_mut()) {
                    survey.add(scored.patterns, &scores, sums);
                }
            });
            (products, bends, design)
        };
        // Each part holds these sums, so large ones are cut into fewer.
        let held = size * size.max(survey.map_or(0, |survey| survey.groups()));
        let (mut products, bends, design) =
            self.pass().sum(((1 << 22) / held.max(1)).clamp(2, 8), part, |sum, part| {
                sum.0 += &part.0;
                sum.1.iter_mut().zip(&part.1).for_each(|(sum, part)| *sum += part);
                sum.2.iter_mut().zip(&part.2).for_each(|(sum, part)| sum.add(part));
            });

        let curvature = self.likelihood.logit_curvature(&self.params);
        let mut observed = products.clone();
        for ((places, _), bends) in self.of_class.iter().zip(bends) {
            // Where priors are linear, their f'' is zero, and leaving it out saves its rounding.
            for row in if curvature.is_some() { 0 } else { self.shared }..places.len() {
                (0..=row).for_each(|column| {
                    observed[[places[row], places[column]]] -= bends[[row, column]]
                });
            }
        }
        let dirichlet = |at: usize| pseudo_count / self.params.numbers[at].powi(2);
        for (row, along) in self.directions.iter().enumerate() {
            for (column, other) in self.directions[..=row].iter().enumerate() {
                observed[[row, column]] += match (along.falls, &curvature) {
                    (Some(falls), _) if along.falls == other.falls => {
                        dirichlet(falls) + if row == column { dirichlet(along.rises) } else { 0.0 }
                    }
                    (_, Some(curvature)) if row < self.shared => {
                        curvature[[along.rises, other.rises]]
                    }
                    _ => 0.0,
                };
            }
        }
        [&mut observed, &mut products].into_iter().for_each(mirror);
        if let Some(flat) = curvature
            .and_then(|curvature| infinite_directions(&curvature, &self.likelihood.subjects()))
        {
            [&mut observed, &mut products].into_iter().for_each(|matrix| level_out(matrix, &flat));
        }
        Information {
            observed,
            score_products: Some(products),
            score_variance: survey.zip(design).map(|(survey, sums)| survey.variance(sums)),
            degrees_of_freedom: counts
                .sampling()
                .and_then(|sampling| sampling.degrees_of_freedom()),
        }
    }
}

/// Takes out of the first rows and columns what little curvature lies along the projection `flat`,
/// which would otherwise pass for an enormous standard error.
fn level_out(matrix: &mut Array2<f64>, flat: &Array2<f64>) {
    let mut kept = Array2::eye(flat.nrows()) - flat;
    for at in (0..flat.nrows()).filter(|&at| flat[[at, at]] > 1.0 - 1e-6) {
        kept.row_mut(at).fill(0.0);
    }
    // Its rows, then its columns.
    for _ in 0..2 {
        let mut first = matrix.slice_axis_mut(Axis(0), Slice::from(..flat.nrows()));
        let levelled = kept.dot(&first);
        first.assign(&levelled);
        matrix.swap_axes(0, 1);
    }
}

/// The numbers of the layout that follow those of the emission.
pub(crate) fn derived(likelihood: &Likelihood, params: &Parameters) -> Option<Vec<Derived>> {
    let (layout, logit) = (&likelihood.layout, likelihood.layout.membership.logit()?);
    let (params, size) = (params.adopted_by(layout).ok()?, layout.membership().len());
    // The curvature in a class's intercept is the gradient of the sum of its priors.
    let curvature = Logit::curvature(&likelihood.expected(&params).membership, size);
    let others = &curvature.slice_axis(Axis(0), Slice::new(0, None, logit.width as isize))
        / likelihood.counts.total_weight;
    let (first, restoring) = (-others.sum_axis(Axis(0)), logit.restoring(size));
    let of_weights = [first.view()].into_iter().chain(others.rows()).map(|it| (it, (0.0, 1.0)));
    let unbounded =
        restoring.columns().into_iter().map(|it| (it, (f64::NEG_INFINITY, f64::INFINITY)));
    let derived = |((gradient, range), &value): ((ArrayView1<'_, f64>, _), &f64)| {
        let mut gradient = gradient.to_vec();
        gradient.resize(layout.emission().end, 0.0);
        Derived { value, gradient, range }
    };
    let values = &params.numbers[layout.emission().end..];
    Some(of_weights.chain(unbounded).zip(values).map(derived).collect())
}
