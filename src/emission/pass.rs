//! Scoring a stretch of rows under all classes.

use fearless_simd::{Level, Simd, dispatch};
use ndarray::{ArrayView2, Axis};

use super::contract::{Emission, Scorer};
use super::discrete::kernel::Kernel;
use super::job::{Job, Output};
use super::table::Table;
use crate::numeric::tiles::{aligned, tiles};
use crate::numeric::vector::{add_scaled, dot, ln_in_place, sum, sum_of_logs, weighted_softmax};

/// Rows whose cells and scores stay in the fastest cache.
const TILE: usize = 256;

/// Fills `output` and returns the log-likelihood.
pub(crate) fn run(
    emission: &dyn Emission,
    table: &Table,
    job: &Job<'_>,
    output: &mut Output<'_>,
) -> f64 {
    match table {
        Table::Packed(encoding) => Kernel::new(encoding, job).run(output),
        Table::Dense(cells) => {
            let mut scorer = emission.scorer(job.numbers);
            let cells = cells.slice_axis(Axis(1), job.rows.clone().into());
            dispatch!(Level::new(), simd => by_tiles(simd, &mut *scorer, cells, job, output))
        }
    }
}

#[inline(always)]
fn by_tiles<S: Simd>(
    simd: S,
    scorer: &mut dyn Scorer,
    cells: ArrayView2<'_, f64>,
    job: &Job<'_>,
    output: &mut Output<'_>,
) -> f64 {
    let (all, mut log_likelihood) = (job.rows.len(), 0.0);
    let memory = &mut Vec::new();
    let memory = aligned(memory, (job.classes + 2) * TILE.min(all));
    let log_priors: Vec<f64> = job.priors[..job.classes].iter().map(|prior| prior.ln()).collect();
    for tile in tiles(0..all, TILE) {
        let (rows, cells) = (tile.len(), cells.slice_axis(Axis(1), tile.clone().into()));
        let (scores, rest) = memory.split_at_mut(job.classes * rows);
        let (densities, peaks) = rest[..2 * rows].split_at_mut(rows);
        for (class, scores) in scores.chunks_exact_mut(rows).enumerate() {
            if job.has_equal_priors() {
                scores.fill(log_priors[class]);
            } else {
                scores.copy_from_slice(&job.priors[class * all..][tile.clone()]);
                ln_in_place(simd, scores);
            }
        }
        scorer.add_log_density(cells, scores);
        let weights = job.weights.get(tile.clone()).unwrap_or_default();
        weighted_softmax(simd, scores, weights, [densities, peaks]);
        // Rows that count once share a logarithm. None's total exceeds the number of classes.
        if output.densities.is_empty()
            && weights.iter().fold(true, |all, &weight| all & (weight == 1.0))
        {
            log_likelihood += sum_of_logs(simd, densities) + sum(simd, peaks);
        } else {
            ln_in_place(simd, densities);
            add_scaled(densities, 1.0, peaks);
            for (density, &weight) in densities.iter_mut().zip(weights) {
                *density = if weight > 0.0 { *density } else { 0.0 };
            }
            log_likelihood += dot(simd, weights, &densities[..weights.len()]);
        }

        if !output.sums.is_empty() {
            scorer.accumulate(cells, scores, output.sums);
        }
        for (size, shares) in output.sizes.iter_mut().zip(scores.chunks_exact(rows)) {
            *size += sum(simd, shares);
        }
        for (all, own) in output.shares.chunks_exact_mut(all).zip(scores.chunks_exact(rows)) {
            all[tile.clone()].copy_from_slice(own);
        }
        if let Some(all) = output.densities.get_mut(tile) {
            all.copy_from_slice(densities);
        }
    }
    log_likelihood
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;
    use ndarray::Array2;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::Generator;
    use crate::emission::discrete::reading::Reader;

    /// The look-up kernel and the pass above share no arithmetic.
    #[test]
    fn packed_tables_agree_with_dense_ones_at_every_vector_level_and_width() {
        let rng = &mut Generator::seed_from_u64(1);
        let shapes = [(60, 5, 1), (60, 9, 2), (2_000, 21, 3), (9_000, 13, 7), (200, 900, 19)];
        for (rows, items, classes) in shapes {
            let cell = |(_, item)| rng.random_bool(0.95).then(|| rng.random_range(0..2 + item % 3));
            let reader = Reader::of_table(false, &Array2::from_shape_fn((rows, items), cell), None);
            let reading = reader.unwrap().finish(None).unwrap();
            let (items, encoding, rows) =
                (&*reading.items, &reading.encoding, reading.encoding.patterns);
            let mut draw =
                |count| -> Vec<f64> { (0..count).map(|_| rng.random_range(0.1..0.9)).collect() };
            let (numbers, weights) = (&draw(classes * items.numbers()), &draw(rows));
            for priors in &[draw(classes), draw(classes * rows)] {
                let job = Job { classes, numbers, rows: 0..rows, weights, priors };
                let results = |run: &dyn Fn(&mut Output<'_>) -> f64| {
                    let mut all =
                        [classes, numbers.len(), classes * rows, rows].map(|len| vec![0.0; len]);
                    let [sizes, sums, shares, densities] = &mut all;
                    [vec![run(&mut Output { sizes, sums, shares, densities })], all.concat()]
                        .concat()
                };
                let dense = Table::Dense(encoding.cells(0..rows));
                let expected = results(&|output| run(items, &dense, &job, output));
                for level in crate::numeric::vector::available_levels() {
                    for lanes in [2, 4, 8] {
                        let found = results(&|output| {
                            Kernel { level, lanes, encoding, job: &job }.run(output)
                        });
                        assert_relative_eq!(
                            found[..],
                            expected[..],
                            epsilon = 1e-200,
                            max_relative = 1e-9
                        );
                    }
                }
            }
        }
    }
}
