//! A look, before a run ends, at what EM's steps cannot show.
//!
//! EM multiplies a small probability, so it cannot leave zero. It moves a small variance, and turns
//! a nearly singular matrix, by steps that vanish with the variance. And the steps of a number with
//! a large offset are lost to rounding. One EM step from a nudged point finds all of these: the
//! first kind grows, and the others stay where they were put. The likelihood then says where they
//! belong.

use ndarray::{Array1, ArrayRef1};

use crate::em::EmModel;
use crate::em::landscape::Landscape;
use crate::em::run::point::{Evaluator, Point};
use crate::numeric::curvature::Surface;

// These figures are in the chart's coordinates: square roots of distances from bounds.
/// Below a distance of 1e-13, `1.0 - p` has too few digits to show growth.
const BLURRED: f64 = 3e-7;
/// The heights to which a growing probability is lifted.
const LIFTS: [f64; 4] = [1e-5, 1e-4, 1e-3, 1e-2];
/// A distance grows by 0.01%. On a ridge it changes by far less.
const GROWTH: f64 = 1.0 + 5e-5;
/// The share of a nudge that EM must undo, for the stop rule to have seen that number.
const PULL: f64 = 1e-3;
/// Bounds the calls of the likelihood in a large model.
const MOST_GROUPS: usize = 100;
/// The most coordinates in one Newton step, which takes twice their square in calls.
const LARGEST_GROUP: usize = 55;

impl<M: EmModel> Evaluator<'_, M> {
    /// A higher point that EM would not find from `here`, whose objective is good to `slack`.
    pub(super) fn audit(&mut self, here: &Point<M>, slack: f64) -> Option<Point<M>> {
        let coordinates = &here.buffers.coordinates;
        let is_blurred = |&c: &usize| !self.chart.is_spread(c) && coordinates[c] < BLURRED;
        let blurred = self.chart.rooted().filter(is_blurred);
        let mut unseen: Vec<usize> = self.chart.unbounded().collect();
        let probe = self.nudged(here, &blurred.chain(unseen.clone()).collect::<Vec<_>>());

        let seen = &probe.as_ref().unwrap_or(here).buffers;
        let grows = |&c: &usize| {
            coordinates[c] < LIFTS[3] && seen.image_coordinates[c] > GROWTH * seen.coordinates[c]
        };
        let growing: Vec<usize> = self.chart.rooted().filter(grows).collect();
        let floor = here.objective + 10.0 * slack;
        if let Some(point) = self.lifted(here, &growing).filter(|point| point.objective > floor) {
            return Some(point);
        }

        // The pulls of other numbers can cancel a number's own, so what is left is nudged alone.
        unseen.retain(|&c| self.is_unseen(c, here, probe.as_ref()));
        let probe = self.nudged(here, &unseen);
        unseen.retain(|&c| self.is_unseen(c, here, probe.as_ref()));
        let target = self.ascended(here, &unseen)?;
        self.visit(&target, &here.params).filter(|point| point.objective > here.objective)
    }

    /// How far the last bits of the real numbers move EM's step. An offset makes it large.
    pub(super) fn resolution(&mut self, here: &Point<M>) -> f64 {
        let mut target = here.buffers.coordinates.clone();
        self.chart.reals().for_each(|c| target[c] *= 1.0 + [2.0, -2.0, -2.0][c % 3] * f64::EPSILON);
        let shaken =
            (target != here.buffers.coordinates).then(|| self.visit(&target, &here.params));
        let Some(Point { buffers, .. }) = shaken.flatten() else { return 0.0 };
        (0..target.len())
            .map(|c| (buffers.step(c) - here.buffers.step(c)).abs())
            .fold(0.0, f64::max)
    }

    fn nudged(&mut self, here: &Point<M>, chosen: &[usize]) -> Option<Point<M>> {
        let mut target = (!chosen.is_empty()).then(|| here.buffers.coordinates.clone())?;
        for &c in chosen {
            let has_own_scale = self.chart.is_spread(c) && target[c] > 0.0;
            target[c] += if has_own_scale { 0.01 * target[c] } else { LIFTS[0] };
        }
        self.visit(&target, &here.params)
    }

    /// The best of the points with the `chosen` coordinates raised to each height.
    fn lifted(&mut self, here: &Point<M>, chosen: &[usize]) -> Option<Point<M>> {
        let mut target = (!chosen.is_empty()).then(|| here.buffers.coordinates.clone())?;
        let lift = |height: f64| {
            chosen.iter().for_each(|&c| target[c] = target[c].max(height));
            self.visit(&target, &here.params)
        };
        LIFTS.into_iter().filter_map(lift).max_by(|a, b| a.objective.total_cmp(&b.objective))
    }

    fn is_unseen(&self, c: usize, here: &Point<M>, probe: Option<&Point<M>>) -> bool {
        let Some(probe) = probe else { return true };
        let (from, to) = (&here.buffers, &probe.buffers);
        let pull = (to.step(c) - from.step(c)).abs();
        match self.chart.is_spread(c) {
            true if self.chart.is_nearly_singular(c, &from.coordinates) => true,
            // A nudge from zero is in arbitrary units.
            true if from.coordinates[c] == 0.0 => to.image_coordinates[c] > 0.0,
            true => pull <= PULL * (to.coordinates[c] - from.coordinates[c]).abs(),
            // What the nudge cost, scaled to the distance at which EM's step would round to
            // nothing.
            false => {
                let hidden = (8.0 * f64::EPSILON * from.coordinates[c] / pull).abs().min(1.0);
                (here.objective - probe.objective) * hidden * hidden > 1e-10 * here.objective.abs()
            }
        }
    }

    /// What must move together: the real numbers, and the whole of a matrix with an unseen pivot.
    fn groups(&self, unseen: &[usize]) -> Vec<Vec<usize>> {
        let (mut spreads, reals): (Vec<usize>, Vec<_>) =
            unseen.iter().partition(|&&c| self.chart.is_spread(c));
        let mut groups: Vec<Vec<usize>> = reals.chunks(LARGEST_GROUP).map(Vec::from).collect();
        for (_, range) in self.chart.space.covariances() {
            if range.len() <= LARGEST_GROUP && spreads.iter().any(|c| range.contains(c)) {
                spreads.retain(|c| !range.contains(c));
                groups.push(range.collect());
            }
        }
        groups.into_iter().chain(spreads.into_iter().map(|c| vec![c])).collect()
    }

    /// The coordinates after climbing the likelihood itself in the `unseen` ones, if that gains.
    fn ascended(&self, here: &Point<M>, unseen: &[usize]) -> Option<Vec<f64>> {
        let mut target = (!unseen.is_empty()).then(|| here.buffers.coordinates.clone())?;
        let landscape = Landscape::new(self.model, &here.params, &self.chart.space);
        let rise_to = |coordinates: &[f64]| {
            let mut numbers = Vec::new();
            let is_valid = self.chart.numbers(coordinates, &mut numbers);
            if is_valid { landscape.rise_to(&numbers) } else { f64::NAN }
        };
        for group in self.groups(unseen).into_iter().take(MOST_GROUPS) {
            let moved = |step: &ArrayRef1<f64>| {
                let mut moved = target.clone();
                group.iter().zip(step).for_each(|(&c, step)| moved[c] += step);
                moved
            };
            let base = rise_to(&target);
            let rise = |step: &ArrayRef1<f64>| rise_to(&moved(step)) - base;
            let centre = group.iter().map(|&c| target[c]).collect();
            target = moved(&ascend(&landscape.surface(centre, &rise)));
        }
        (rise_to(&target) > landscape.tolerance()).then_some(target)
    }
}

/// Newton's step, then a search both ways along each axis that has no maximum nearby. In square
/// roots a bound is no edge: it is a maximum like any other, or a saddle to leave.
fn ascend(surface: &Surface<'_>) -> Array1<f64> {
    let (mut best, mut height) = (Array1::zeros(surface.centre.len()), 0.0);
    let (mut newton, mut others) = (best.clone(), Vec::new());
    for axis in surface.axes() {
        match axis.curvature > 0.0 {
            true => newton.scaled_add(axis.slope, &axis.direction),
            false => others.extend([-&axis.direction, axis.direction]),
        }
    }
    for direction in std::iter::once(newton).chain(others) {
        let from = best.clone();
        let mut gains = |length: f64| {
            let step = &direction * length + &from;
            let rise = (surface.rise)(&step);
            (rise > height + surface.noise).then(|| (best, height) = (step, rise)).is_some()
        };
        let first = (0..6).map(|power| 0.25f64.powi(power)).find(|&length| gains(length));
        first.and_then(|first| (1..60).find(|&power| !gains(first * 2f64.powi(power))));
    }
    best
}
