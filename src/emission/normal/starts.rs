//! Starts from a partition of the rows.
//!
//! No one kind finds every optimum. A start measures distance either between standardised columns or
//! between whitened rows, and either runs k-means or takes the rows nearest to random rows.

use std::iter::zip;

use rand::RngExt;

use super::partition::Partition;
use super::shape::Normal;
use crate::Generator;
use crate::emission::contract::Data;

/// A start looks at no more rows than this, unless its classes need them.
const USUAL_ROWS: usize = 2048;

impl Normal {
    pub(super) fn random_start(
        self,
        data: &Data<'_>,
        classes: usize,
        rng: &mut Generator,
    ) -> Vec<f64> {
        let tries = if rng.random() { 2 + classes.ilog2() } else { 1 };
        let mut partition = self.partition(data, classes, (tries, rng.random()), rng);
        self.of_partition(data, classes, &mut partition)
    }

    /// A sample of the rows, [divided](Partition::divide) among the classes.
    pub(super) fn partition(
        self,
        data: &Data<'_>,
        classes: usize,
        (tries, is_whitened): (u32, bool),
        rng: &mut Generator,
    ) -> Partition<'static> {
        let most = USUAL_ROWS.max(10 * classes * (self.spread_len() / self.width + 2));
        let Partition { lines, weights, classes: own } =
            Partition::sample(data, self.width, most, rng);
        let (mut overall, mut white) = (data.one_class.to_vec(), lines.to_owned());
        if is_whitened && self.is_correlated() {
            self.update(data.totals, &mut overall);
            // Collinear columns are whitened as far as their rank allows.
            (0..self.width).for_each(|at| overall[self.width + self.diagonal(at)] *= 1.0 + 1e-9);
        }
        self.whiten(overall.split_at(self.width).into(), &mut white);
        let mut partition = Partition { lines: white.into(), weights, classes: own };
        partition.divide(classes, tries, rng);
        Partition { lines, ..partition }
    }

    /// Each class's spread gets one row's worth of the pooled spread, and that a little of its own
    /// diagonal, so that every start can be inverted.
    pub(super) fn of_partition(
        self,
        data: &Data<'_>,
        classes: usize,
        partition: &mut Partition<'_>,
    ) -> Vec<f64> {
        let (means, overall) = data.one_class.split_at(self.width);
        let mut centres = means.repeat(classes);
        partition.recentre(&mut centres, false);
        let mut numbers = vec![0.0; self.places(classes - 1, classes)[1].end];
        for (class, centre) in centres.chunks_exact(self.width).enumerate() {
            let [means, spread] = self.places(class, classes);
            numbers[means].copy_from_slice(centre);
            numbers[spread].copy_from_slice(overall);
        }
        let mut pooled = self.update(&partition.sums(self, &numbers, false), &mut numbers);
        // The overall spread is zero off its diagonal.
        for (entry, &overall) in zip(&mut pooled, overall).filter(|(_, overall)| **overall > 0.0) {
            *entry = if *entry > 1e-30 * overall { 1.001 * *entry } else { overall };
        }
        for (class, size) in partition.sizes(classes).into_iter().enumerate() {
            let size = if self.shape.is_shared() { 0.0 } else { size };
            for (entry, pooled) in
                zip(&mut numbers[self.places(class, classes)[1].clone()], &pooled)
            {
                *entry = (size * *entry + pooled) / (size + 1.0);
            }
        }
        numbers
    }
}
