//! Enumerated tests, against SciPy 1.17.1 (`permutation_test`), coin 1.4.3 and closed forms.

use approx::assert_relative_eq;
use emboot::bootstrap::Alternative::{Greater, TwoSided};
use emboot::bootstrap::{Scheme, Statistic, Studentized};
use emboot::permutation::Test;
use ndarray::{Array2, Axis, aview1};

use super::{A, B, difference, p_values, permutation};
use crate::{mean, normals, rng, variance};

const X: [f64; 7] = [1.83, 0.5, 1.62, 2.48, 1.68, 1.88, 1.55];
const Y: [f64; 7] = [0.878, 0.647, 0.598, 2.05, 1.06, 1.29, 1.06];

/// Of `count` arrangements, so many are not above the observed one, and so many not below.
#[track_caller]
fn assert_counts(test: emboot::Result<Test>, count: usize, [less, greater]: [u32; 2]) {
    let test = test.unwrap();
    assert!(test.is_exact() && test.monte_carlo_error(TwoSided) == 0.0);
    assert_eq!(test.replicates().len(), count);
    let share = |extreme: u32| (f64::from(extreme) / count as f64).min(1.0);
    assert_eq!(p_values(&test)[..2], [less, greater].map(share));
}

fn welch(a: &[f64], b: &[f64]) -> Studentized {
    let squared = variance(a) / a.len() as f64 + variance(b) / b.len() as f64;
    Studentized { value: difference(a, b), standard_error: squared.sqrt() }
}

#[test]
fn p_values_match_scipy() {
    let all = permutation(9_999);
    assert_counts(all.two_samples(&A, &B, difference), 462, [449, 16]);
    assert_counts(all.two_samples(&A, &B, welch), 462, [449, 15]);
    assert_counts(all.compare(&A, &B, Statistic::Mean), 462, [449, 15]);
    assert_eq!(all.two_samples(&A, &B, difference).unwrap().p_value(TwoSided), 32.0 / 462.0);
    let size = |a: &[f64], b: &[f64]| (welch(a, b).value / welch(a, b).standard_error).abs();
    let by_size = all.two_samples(&A, &B, size).unwrap().p_value(Greater);
    assert_eq!(all.compare(&A, &B, Statistic::Mean).unwrap().p_value(TwoSided), by_size);
    assert_eq!(all.two_samples(&A, &B, welch).unwrap().p_value(TwoSided), by_size);
    let t = all.compare(&A, &B, Statistic::Mean).unwrap().statistic();
    assert_relative_eq!(t, 2.223_866_419_890_879, max_relative = 1e-13);

    let between = |x: &Vec<f64>| mean(x).powi(2) * x.len() as f64;
    let groups = [&A[..3], &B[..3], &[14.0, 25.0, 9.0]];
    assert_counts(all.groups(&groups, |x| x.iter().map(between).sum::<f64>()), 1_680, [402, 1_284]);
    assert_counts(all.paired(&X, &Y, |x, y| difference(y, x)), 128, [2, 127]);
    assert_counts(all.signs(&(&aview1(&Y) - &aview1(&X)), |x| x.sum()), 128, [2, 127]);
    assert_counts(all.independence(&X, &Y, |x, y| aview1(x).dot(&aview1(y))), 5_040, [4_950, 92]);
}

#[test]
fn p_values_within_strata_match_coin() {
    let within = permutation(200).scheme(Scheme::strata([1, 1, 1, 2, 2, 2, 1, 1, 2, 2, 2]));
    assert_counts(within.two_samples(&A, &B, difference), 200, [197, 4]);
    assert!(!within.resamples(199).two_samples(&A, &B, difference).unwrap().is_exact());
}

#[test]
fn clusters_move_as_single_rows_would() {
    let twice = |x: &[f64]| x.iter().chain(x).copied().collect::<Vec<_>>();
    let labels = (0..6).chain(0..6).chain(6..11).chain(6..11);
    let whole = permutation(9_999).scheme(Scheme::clusters(labels));
    assert_counts(whole.two_samples(&twice(&A), &twice(&B), difference), 462, [449, 16]);
    assert_counts(whole.compare(&twice(&A), &twice(&B), Statistic::Mean), 462, [449, 15]);

    let (x, y) = (twice(&X), twice(&Y));
    let whole = permutation(9_999).scheme(Scheme::clusters((0..7).chain(0..7)));
    assert_counts(whole.paired(&x, &y, |x, y| difference(y, x)), 128, [2, 127]);
    assert_counts(whole.independence(&x, &y, |x, y| aview1(x).dot(&aview1(y))), 5_040, [4_950, 92]);
}

#[test]
fn rounding_decides_no_tie() {
    let all = permutation(99);
    for (scale, offset) in [(1.0, 0.0), (1e-90, 0.0), (7e90, 0.0), (1.0, 1e3), (1.0, 1e9)] {
        let [a, b] = [[0.1, 0.2], [0.3, 0.0]].map(|x| x.map(|x: f64| x * scale + offset));
        assert_counts(all.two_samples(&a, &b, difference), 6, [4, 4]);
        assert_counts(all.two_samples(&a, &b, |a, _| mean(a)), 6, [4, 4]);
        assert_counts(all.compare(&a, &b, Statistic::Mean), 6, [4, 4]);
        assert_counts(all.compare(&a, &b, Statistic::Median), 6, [4, 4]);
    }
    let (a, b) = ([0.1f32, 0.6], [0.7f32, 0.0]);
    assert_counts(all.compare(&a, &b, Statistic::Mean), 6, [4, 4]);
    assert_counts(all.two_samples(&a, &b, |a, b| a[0] + a[1] - b[0] - b[1]), 6, [4, 4]);
    assert_counts(all.compare(&[0.1; 2], &[0.1; 2], Statistic::Mean), 6, [6, 6]);
    assert_counts(all.compare(&[0.3; 2], &[0.1; 2], Statistic::Mean), 6, [6, 1]);
    // A real difference is no tie, however large the numbers beside it.
    let (a, b) = ([1_000_000, 2_000_001], [3_000_000, 0]);
    assert_counts(all.two_samples(&a, &b, |a, _| a[0] + a[1]), 6, [4, 3]);
}

#[test]
fn built_in_statistics_are_those_of_the_delta_method() {
    // Each gives a sample's statistic, and every row's influence on it.
    type Influences = fn(&[[f64; 2]]) -> (f64, Vec<f64>);
    let ratio: Influences = |rows| {
        let [x, n] = [0, 1].map(|at| rows.iter().map(|row| row[at]).sum::<f64>());
        (x / n, rows.iter().map(|row| (row[0] - x / n * row[1]) / n).collect())
    };
    let spread: Influences = |rows| {
        let (x, n): (Vec<f64>, _) = (rows.iter().map(|row| row[0]).collect(), rows.len() as f64);
        let square = |value: &f64| (value - mean(&x)).powi(2) / (n - 1.0) - variance(&x) / n;
        (variance(&x), x.iter().map(square).collect())
    };
    let pairs = |x: &[f64]| x.iter().zip(X).map(|(&x, n)| [x, n]).collect::<Vec<_>>();
    let (a, b, all) = (pairs(&A), pairs(&B), permutation(999));
    let tables = [&a, &b].map(|rows| Array2::from(rows.clone()));
    let built_in = [
        (ratio, true, all.compare(&tables[0], &tables[1], Statistic::Ratio)),
        (spread, false, all.compare(&A, &B, Statistic::Variance)),
    ];
    for (influences, is_uneven, test) in built_in {
        let side = |rows: &[[f64; 2]]| {
            let (value, of) = influences(rows);
            let size = |row: &[f64; 2]| if is_uneven { row[1] } else { 1.0 };
            let kish = rows.iter().map(size).sum::<f64>().powi(2)
                / rows.iter().map(|row| size(row).powi(2)).sum::<f64>();
            [value, aview1(&of).dot(&aview1(&of)) * kish / (kish - 1.0), kish - 1.0]
        };
        let pivot = |a: &[[f64; 2]], b: &[[f64; 2]]| {
            let [[a, of_a, for_a], [b, of_b, for_b]] = [a, b].map(side);
            let t = (a - b) / (of_a + of_b).sqrt();
            let welch = (of_a + of_b).powi(2) / (of_a * of_a / for_a + of_b * of_b / for_b);
            if is_uneven { (welch * (t * t / welch).ln_1p()).sqrt().copysign(t) } else { t }
        };
        let expected = all.two_samples(&a, &b, pivot).unwrap();
        assert_relative_eq!(test.unwrap().replicates(), expected.replicates(), epsilon = 1e-9);
    }
}

#[test]
fn quantiles_are_those_of_sorting_each_group() {
    let at = |sorted: &[f64], probability: f64| {
        let place = (sorted.len() - 1) as f64 * probability;
        let [low, high] = [place.floor(), place.ceil()].map(|rank| sorted[rank as usize]);
        low + place.fract() * (high - low)
    };
    // Under a scheme a closure is shown the same arrangements. Each cluster is a row and its copy.
    for (rows, p, copies) in [(9, 0.5, 1), (200, 0.8, 1), (150, 0.0, 1), (200, 0.3, 2)] {
        let values = normals(rows, &mut rng(1));
        let values = Vec::from_iter((0..rows).map(|row| values[row / copies]));
        let side = |own: &[f64], other: &[f64]| {
            let n = own.len() as f64;
            let share = own.partition_point(|&x| x <= at(own, p)) as f64 / n;
            let of_share = [p * (1.0 - p) / n, share * (1.0 - share) / (n / 2.0 - 1.0)][copies - 1];
            let error = of_share.sqrt().max(0.5 / n);
            let low = if at(own, p) > at(other, p) { p - 2.0 * error } else { p };
            let low = low.clamp(0.0, 1.0 - 2.0 * error);
            let variance = ((at(own, low + 2.0 * error) - at(own, low)) / 2.0).powi(2);
            (variance, variance.powi(2) / (2.0 * p * (1.0 - p) / error).max(1.0))
        };
        let pivot = |a: &[f64], b: &[f64]| {
            let [mut a, mut b] = [a.to_vec(), b.to_vec()];
            [&mut a, &mut b].into_iter().for_each(|x| x.sort_by(f64::total_cmp));
            let (difference, (of_a, x), (of_b, y)) =
                (at(&a, p) - at(&b, p), side(&a, &b), side(&b, &a));
            let welch = (of_a + of_b).powi(2) / (x + y);
            (welch * (difference.powi(2) / (of_a + of_b) / welch).ln_1p())
                .sqrt()
                .copysign(difference)
        };
        let some = permutation(200).scheme(Scheme::clusters((0..rows).map(|row| row / copies)));
        let (a, b) = values.split_at(rows * 2 / 5);
        let [found, expected] =
            [some.compare(a, b, Statistic::Quantile(p)), some.two_samples(a, b, pivot)]
                .map(Result::unwrap);
        assert_relative_eq!(found.replicates(), expected.replicates(), epsilon = 1e-9);
        if copies == 1 {
            let alone = permutation(2).compare(a, b, Statistic::Quantile(p)).unwrap();
            assert_relative_eq!(alone.statistic(), expected.statistic(), epsilon = 1e-9);
        }
    }
}

#[test]
fn a_rising_function_of_the_statistic_changes_no_p_value() {
    let (a, b) = (normals(50, &mut rng(1)), normals(50, &mut rng(2)));
    let p = |of: fn(f64) -> f64| {
        let statistic = |a: &[f64], b: &[f64]| of(100.0 * difference(a, b));
        let ordered = if difference(&a, &b) < 0.0 { [&a, &b] } else { [&b, &a] };
        let lowered = Vec::from_iter(ordered[0].iter().map(|x| x - 0.3));
        p_values(&permutation(999).two_samples(&lowered, ordered[1], statistic).unwrap())
    };
    assert_eq!(p(f64::exp), p(|x| x));
    // The two splits that part the values have a variance of mere rounding, and t near 1e16.
    let squares = |x: &[f64]| x.iter().map(|value| (value - mean(x)).powi(2)).sum::<f64>();
    let t = |a: &[f64], b: &[f64]| difference(a, b) / (squares(a) + squares(b)).sqrt();
    assert_counts(permutation(99).two_samples(&[0.7, 0.7, 0.1], &[0.1, 0.1, 0.7], t), 20, [19, 10]);
}

#[test]
fn the_shift_interval_ends_where_the_test_begins_to_reject() {
    for (resamples, statistic) in
        [(999, Statistic::Mean), (399, Statistic::Mean), (999, Statistic::Median)]
    {
        let permutation = permutation(resamples);
        let p = |shift: f64| {
            permutation.compare(&A.map(|a| a - shift), &B, statistic).unwrap().p_value(TwoSided)
        };
        let (low, high) = permutation.shift_interval(&A, &B, statistic, 0.9).unwrap().into_inner();
        let step = if resamples < 462 { 0.05 } else { 1e-5 };
        assert!(
            p(low - step) <= 0.1 && p(low + step) > 0.1,
            "{resamples}, {statistic:?}: {low}, {:?}",
            [-step, 0.0, step].map(|by| p(low + by))
        );
        assert!(p(high + step) <= 0.1 && p(high - step) > 0.1, "{high}");
    }
}

#[test]
fn copies_of_a_metric_cost_nothing_and_independent_ones_what_sidak_says() {
    let table = |x: &[f64]| {
        Array2::from_shape_fn((x.len(), 3), |(row, at)| x[row] * 0.1f64.powi(at as i32))
    };
    let means = |a: &ndarray::ArrayRef2<f64>, _: &_| a.mean_axis(Axis(0));
    let copies = permutation(999).two_samples(&table(&A), &table(&B), means).unwrap();
    assert_eq!(copies.adjusted_p_values(Greater), [16.0 / 462.0; 3]);

    // The sums of different rows change sign independently.
    let halves = |x: &[f64]| (mean(&x[..3]), mean(&x[3..]));
    let tests = permutation(99).signs(&[1.0, 2.0, 4.0, -1.0, 2.0, 4.0], halves).unwrap();
    assert_eq!(tests.adjusted_p_values(Greater), [1.0 - (7.0f64 / 8.0).powi(2), 2.0 / 8.0]);
    assert_eq!(
        tests.with_names(["early", "late"]).unwrap().to_string(),
        "Permutation test: all 64 arrangements\n       statistic  two-sided p  adjusted\n\
         early    2.33333        0.250     0.438\nlate     1.66667        0.500     0.500\n"
    );
}
