//! Normal columns as an emission.

use std::any::Any;
use std::iter::zip;
use std::ops::Range;

use fearless_simd::Level;
use ndarray::{ArrayRef2, ArrayView2};

use super::estimation::Collapse;
use super::kernels;
use super::shape::Normal;
use crate::emission::contract::{Data, Emission, Label, Scorer, name_or_number};
use crate::error::{Error, Result, require_at_most, require_each, require_size};
use crate::numeric::triangle::place;
use crate::report::text::counted;
use crate::{Direction, Generator, Space, limits};

/// A class that has a column in fewer of its rows than this share, and in too few to estimate it,
/// does not have it.
const RARELY: f64 = 0.05;

impl Normal {
    fn spread_space(self) -> Space {
        match self.is_correlated() {
            true => Space::new().covariance(self.width),
            false => Space::new().non_negative(self.spread_len()),
        }
    }

    /// One covariance of a class whose spread is given.
    fn entry(self, spread: &[f64], row: usize, column: usize) -> f64 {
        self.place(row, column).map_or(0.0, |at| spread[at - self.width])
    }
}

impl Emission for Normal {
    fn items(&self) -> usize {
        self.width
    }

    fn numbers(&self) -> usize {
        self.width.saturating_add(self.spread_len()) - self.shared()
    }

    fn shared(&self) -> usize {
        if self.shape.is_shared() { self.spread_len() } else { 0 }
    }

    fn sums(&self) -> usize {
        self.sums_len()
    }

    fn space(&self) -> Space {
        Space::new().real(self.width).repeat((!self.shape.is_shared()).into(), self.spread_space())
    }

    fn shared_space(&self) -> Space {
        Space::new().repeat(self.shape.is_shared().into(), self.spread_space())
    }

    fn simplexes(&self) -> &[Range<usize>] {
        &[]
    }

    fn label(&self, number: usize, class: usize, names: &[String]) -> Label {
        let (what, columns) = match number.checked_sub(self.width) {
            None => ("Mean", vec![number]),
            Some(_) if self.shape.is_spherical() => ("Variance", vec![]),
            Some(at) if !self.is_correlated() => ("Variance", vec![at]),
            Some(at) => {
                let row = ((8 * at + 1).isqrt() - 1) / 2;
                match at - place(row, 0) {
                    column if column == row => ("Variance", vec![row]),
                    column => ("Covariance", vec![column, row]),
                }
            }
        };
        let listed = |first| {
            let each = columns.iter().map(|&column| name_or_number(names, column, "column", first));
            Some(each.collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty())
        };
        let owner = (number < self.numbers()).then(|| format!("class {class}"));
        let within: Vec<String> = listed(0).into_iter().chain(owner).collect();
        let within = if within.is_empty() { "all columns".into() } else { within.join(" | ") };
        let heading = listed(1).map_or(what.into(), |list| format!("{what}: {list}"));
        Label {
            name: format!("{}({within})", what.to_lowercase()),
            heading: Some(heading),
            is_proportion: false,
        }
    }

    fn accepts(&self, other: &dyn Emission) -> Result<()> {
        require_size("the number of columns in the parameters", other.items(), self.width)
    }

    /// Covariances of another shape will do if they have this one too.
    fn adopt(&self, other: &dyn Emission, numbers: &[f64]) -> Result<Vec<f64>> {
        self.accepts(other)?;
        let Some(&other) =
            (other as &dyn Any).downcast_ref::<Self>().filter(|&other| other != self)
        else {
            return Ok(numbers.to_vec());
        };
        let classes = other.classes(numbers.len());
        let mut adopted = vec![f64::NAN; self.places(classes - 1, classes)[1].end];
        let is_dense = self.is_correlated() || other.is_correlated();
        for (class, [means, theirs]) in other.each_class(numbers).enumerate() {
            let [own_means, own] = self.places(class, classes);
            adopted[own_means].copy_from_slice(means);
            let own = &mut adopted[own];
            let pairs = (0..self.width)
                .flat_map(|i| (if is_dense { 0 } else { i }..=i).map(move |j| (i, j)));
            for (i, j) in pairs {
                let given = other.entry(theirs, i, j);
                if let Some(at) = self.place(i, j).filter(|at| own[at - self.width].is_nan()) {
                    own[at - self.width] = given;
                }
                let scale = other.entry(theirs, i, i).sqrt() * other.entry(theirs, j, j).sqrt();
                if (given - self.entry(own, i, j)).abs() > 1e-9 * scale {
                    let expected =
                        format!("{} in a {} covariance", self.entry(own, i, j), self.shape);
                    return Err(Error::invalid(
                        format!("covariance [{class}, {i}, {j}]"),
                        given,
                        expected,
                    ));
                }
            }
        }
        Ok(adopted)
    }

    fn validate(&self, numbers: &[f64], class: usize) -> Result<()> {
        let (means, spread) = numbers.split_at(self.width);
        let (what, range) =
            (format!("in class {class}, the mean of column"), "at most 1e60 in size");
        require_each(&what, means, range, |mean| mean.abs() <= limits::MAGNITUDE)?;
        let (what, range) =
            (format!("in class {class}, covariance entry"), "at most 1e130 in size");
        require_each(&what, spread, range, |entry| entry.abs() <= 1e130)?;
        let (column, expected) = match self.collapse(&vec![0.0; self.width], spread, spread) {
            None => return Ok(()),
            Some(Collapse::Tie(column)) => (column, "positive"),
            Some(Collapse::Plane(column)) => {
                (column, "larger, for the matrix to be positive definite")
            }
        };
        let place = format!("in class {class}, the variance of column {column}");
        Err(Error::invalid(place, spread[self.diagonal(column)], expected))
    }

    fn one_class(&self, data: &Data<'_>, names: &[String]) -> Result<Vec<f64>> {
        self.margins(data, names)
    }

    fn require_rows(&self, rows: usize, classes: usize) -> Result<()> {
        if self.is_too_wide {
            let meant = Self::new(self.width, self.shape);
            meant.require_rows(rows, classes)?;
            let what = "the number of parameters, unless the covariance is diagonal or spherical,";
            require_at_most(what, meant.len(classes), limits::PARAMETERS)?;
            let reason =
                "it was too large for more classes; choose it again with `with_covariance`";
            return Err(Error::unavailable("this shape", reason));
        }
        let least = classes + self.side() * if self.shape.is_shared() { 1 } else { classes };
        if rows >= least {
            return Ok(());
        }
        let (classes, columns) =
            (counted(classes, "class", "classes"), counted(self.width, "column", "columns"));
        let expected = format!(
            "at least {least} for {classes} with a {} covariance of {columns}; use fewer classes or a simpler shape",
            self.shape
        );
        Err(Error::invalid("the number of distinct rows", rows as f64, expected))
    }

    fn is_continuous(&self) -> bool {
        true
    }

    fn distance(&self, one: &[f64], other: &[f64]) -> f64 {
        self.distance_between(one, other)
    }

    fn spuriousness(&self, numbers: &[f64], sizes: &[f64]) -> f64 {
        self.unevenness(numbers, sizes)
    }

    fn scorer(&self, numbers: &[f64]) -> Box<dyn Scorer + '_> {
        kernels::scorer(Level::new(), *self, numbers)
    }

    /// Such a column gets the mean and the variance of all rows, and no covariances.
    fn stand_in_for_unseen(
        &self,
        data: &Data<'_>,
        sizes: &[f64],
        numbers: &[f64],
        sums: &mut [f64],
    ) {
        if self.shape.is_shared() || self.spread_len() < self.width {
            return;
        }
        let (side, each) = (self.side(), self.sums_of_block());
        // Between whole numbers of rows, so that rounding does not decide.
        let needed = (side as f64 + 1.5) * (data.total_weight / data.weights.len() as f64).min(1.0);
        let classes = zip(self.each_class(numbers), sums.chunks_exact_mut(self.sums()));
        for (([means, _], sums), size) in classes.zip(sizes) {
            for (column, mean) in means.iter().enumerate() {
                let missing = if side > 1 { sums[each + column] } else { 0.0 };
                let (sums, at) = (&mut sums[column / side * each..], column % side + 1);
                if sums[0] - missing < needed.min(RARELY * size) {
                    let step = data.one_class[column] - mean;
                    sums[0] = sums[0].max(1e-100);
                    (0..=side)
                        .for_each(|other| sums[place(at, other)] = step * sums[place(other, 0)]);
                    sums[place(at, at)] +=
                        sums[0] * data.one_class[self.width + self.diagonal(column)];
                }
            }
        }
    }

    fn maximise(&self, sums: &[f64], _: f64, names: &[String], numbers: &mut [f64]) -> Result<()> {
        self.estimate(sums, names, numbers)
    }

    /// Each cell brings the logarithm of a variance, and a mean that is rounded to its own size.
    fn rounding(&self, data: &Data<'_>) -> f64 {
        let (means, spread) = data.one_class.split_at(self.width);
        let of_columns = means.iter().enumerate().map(|(column, mean)| {
            let variance = spread[self.diagonal(column)];
            4.0 * f64::EPSILON * (2.0 + variance.ln().abs())
                + (4.0 * f64::EPSILON * mean).powi(2) / variance
        });
        data.total_weight * of_columns.sum::<f64>()
    }

    fn start(&self, data: &Data<'_>, classes: usize, rng: &mut Generator) -> Vec<f64> {
        self.random_start(data, classes, rng)
    }

    fn slopes(
        &self,
        numbers: &[f64],
        cells: ArrayView2<'_, f64>,
        along: &[Direction],
        slopes: &mut ArrayRef2<f64>,
    ) {
        self.write_slopes(numbers, cells, along, slopes);
    }

    fn bend(
        &self,
        numbers: &[f64],
        cells: ArrayView2<'_, f64>,
        shares: &[f64],
        along: &[Direction],
        products: &mut ArrayRef2<f64>,
    ) {
        self.add_curvature(numbers, (cells, shares), along, products);
    }

    fn draw(&self, numbers: &[f64], row: &mut [f64], rng: &mut Generator) {
        self.sampler(numbers)(row, rng);
    }

    fn impute(&self, numbers: &[f64], row: &mut [f64], variances: &mut [f64]) {
        self.condition(numbers, row, variances);
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;
    use ndarray::{Array1, Array2, Axis, aview1};
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::emission::normal::Covariance;
    use crate::emission::normal::distribution::{Whitener, precision_among};
    use crate::numeric::triangle::entries_among;

    /// The textbook E-step of one row under one class: its log density and its sums.
    fn textbook(normal: Normal, [means, spread]: [&[f64]; 2], row: &[f64]) -> (f64, Vec<f64>) {
        let (mut log, mut sums) = (0.0, Vec::new());
        for block in normal.blocks() {
            let (side, triangle) = (block.columns.len(), &spread[block.entries]);
            let residuals = &aview1(&row[block.columns.clone()]) - &aview1(&means[block.columns]);
            let seen: Vec<usize> = (0..side).filter(|&at| !residuals[at].is_nan()).collect();
            let whole = Array2::from_shape_fn((side, side), |(i, j)| triangle[place(i, j)]);
            let inverse =
                Array2::from_shape_vec((seen.len(), seen.len()), precision_among(triangle, &seen))
                    .unwrap();
            let (known, across) = (residuals.select(Axis(0), &seen), whole.select(Axis(1), &seen));
            let among: Vec<f64> = entries_among(&seen).map(|at| triangle[at]).collect();
            log += Whitener::new(&among, seen.len()).peak() - 0.5 * known.dot(&inverse.dot(&known));

            let filled: Array1<f64> = across.dot(&inverse).dot(&known);
            let left = whole - across.dot(&inverse).dot(&across.t());
            let counts = f64::from(normal.is_correlated() || !seen.is_empty());
            sums.push(counts);
            for i in 0..side {
                sums.push(filled[i]);
                sums.extend((0..=i).map(|j| counts * (filled[i] * filled[j] + left[[i, j]])));
            }
        }
        sums.extend(row.iter().filter(|_| normal.is_correlated()).map(|x| f64::from(x.is_nan())));
        (log, sums)
    }

    #[test]
    fn every_kernel_agrees_with_the_textbook_at_every_vector_level() {
        let rng = &mut Generator::seed_from_u64(1);
        let sizes = [(1, 2, 33), (2, 3, 70), (3, 1, 5), (4, 9, 64), (7, 11, 100), (12, 2, 45)];
        for ((width, classes, rows), shape) in
            sizes.into_iter().flat_map(|size| Covariance::ALL.map(|shape| (size, shape)))
        {
            let normal = Normal::new(width, shape);
            let mut numbers: Vec<f64> = (0..classes * normal.numbers() + normal.shared())
                .map(|_| rng.random_range(-0.3..0.3))
                .collect();
            for (class, column) in
                (0..classes).flat_map(|class| (0..width).map(move |column| (class, column)))
            {
                numbers[normal.places(class, classes)[1].start + normal.diagonal(column)] =
                    rng.random_range(3.0..5.0);
            }
            for missing in [0.0, 0.3] {
                let cell = |_| {
                    if rng.random_bool(missing) { f64::NAN } else { rng.random_range(-3.0..3.0) }
                };
                let cells = Array2::from_shape_fn((width, rows), cell);
                let shares: Vec<f64> = (0..classes * rows).map(|_| rng.random()).collect();
                let (mut logs, mut sums) = (Vec::new(), Array2::zeros((classes, normal.sums())));
                for (class, own) in normal.each_class(&numbers).enumerate() {
                    for row in cells.columns() {
                        let (log, of_row) = textbook(normal, own, &row.to_vec());
                        sums.row_mut(class).scaled_add(shares[logs.len()], &aview1(&of_row));
                        logs.push(log);
                    }
                }
                for level in crate::numeric::vector::available_levels() {
                    let mut scorer = kernels::scorer(level, normal, &numbers);
                    let (mut scores, mut found) = (vec![0.0; logs.len()], vec![0.0; sums.len()]);
                    scorer.add_log_density(cells.view(), &mut scores);
                    scorer.accumulate(cells.view(), &shares, &mut found);
                    assert_relative_eq!(scores[..], logs[..], epsilon = 1e-11);
                    assert_relative_eq!(found[..], sums.as_slice().unwrap(), epsilon = 1e-10);
                }
            }
        }
    }
}
