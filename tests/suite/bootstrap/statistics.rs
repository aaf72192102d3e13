use std::ops::ControlFlow::{Break, Continue};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use approx::{assert_abs_diff_eq, assert_relative_eq};
use emboot::Error;
use emboot::bootstrap::{Bootstrap, Distribution, Method, Scheme, Statistic, Studentized};
use ndarray::{Array2, Array3, Axis, aview1};

use crate::{assert_refused, boot, mean, normals, rng, variance};

#[test]
fn the_textbook_mean_has_the_textbook_error() {
    let values: Vec<f64> = normals(100, &mut rng(1)).iter().map(|z| 2.0 + 6.0 * z).collect();
    let result = boot(1_000).run(&values, mean).unwrap();
    assert_relative_eq!(
        result.standard_error(),
        variance(&values).sqrt() / 10.0,
        max_relative = 0.08
    );
    let decomposed = result.standard_error().powi(2) * 0.999 + result.bias().powi(2);
    assert_relative_eq!(result.mean_squared_error(), decomposed, max_relative = 1e-10);
    assert!(result.to_string().contains("1st qu."));
}

/// A chi-squared statistic on k cells is within a few √(2k) of k.
#[track_caller]
fn assert_uniform(counts: &[f64]) {
    let (expected, cells) = (mean(counts), counts.len() as f64);
    let statistic: f64 = counts.iter().map(|count| (count - expected).powi(2) / expected).sum();
    assert!(
        (statistic - (cells - 1.0)).abs() < 4.5 * (2.0 * cells).sqrt(),
        "{statistic} on {cells} cells"
    );
}

#[test]
fn draws_are_uniform_and_independent_at_every_batch_size() {
    for len in [2, 3, 16, 64, 100, 181, 182, 256, 1_000, 4_096, 40_000, 1_100_000] {
        let rows: Vec<usize> = (0..len).collect();
        let resamples: Vec<Vec<usize>> =
            boot(2 + 300_000 / len).resamples_of(&rows).unwrap().collect();
        let draws = resamples.concat();
        let bins = (2..=20).rev().find(|bins| len % bins == 0).unwrap_or(len);
        // High and low digits, alone and paired with a neighbour or the next resample's draw.
        for bin in [&(|row: usize| row * bins / len) as &dyn Fn(usize) -> usize, &|row| row % bins]
        {
            for lag in [1, 2, 7, 16, len] {
                let mut pairs = vec![0.0; bins * bins];
                for first in (0..draws.len() - lag).filter(|first| first / lag % 2 == 0) {
                    pairs[bin(draws[first]) * bins + bin(draws[first + lag])] += 1.0;
                }
                assert_uniform(&pairs);
            }
        }
    }
}

/// The two-sample Kolmogorov-Smirnov test at about the 0.01% level, allowing for rounding in ties.
#[track_caller]
fn assert_same_distribution(
    built_in: emboot::Result<Distribution>,
    closure: emboot::Result<Distribution>,
) {
    let results = [built_in.unwrap(), closure.unwrap()];
    assert_relative_eq!(
        results[0].estimate(),
        results[1].estimate(),
        epsilon = 1e-12,
        max_relative = 1e-10
    );
    let share_below = |result: &Distribution, x: f64| {
        result.replicates().iter().filter(|&&replicate| replicate <= x + 1e-9).count() as f64
            / result.replicates().len() as f64
    };
    for point in results[1].replicates().iter().take(200) {
        let gap = (share_below(&results[0], *point) - share_below(&results[1], *point)).abs();
        assert!(
            gap < 2.2 * (2.0 / results[0].replicates().len() as f64).sqrt(),
            "{gap} at {point}"
        );
    }
}

fn quantile(values: &[f64], probability: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let place = (sorted.len() - 1) as f64 * probability;
    let (low, high) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    low + place.fract() * (high - low)
}

fn correlation(x: &[f64], y: &[f64]) -> f64 {
    let (x, y) = (&aview1(x) - mean(x), &aview1(y) - mean(y));
    x.dot(&y) / (x.dot(&x) * y.dot(&y)).sqrt()
}

#[test]
fn built_ins_have_the_closures_distribution_under_every_scheme() {
    for (len, has_ties) in [(20, false), (21, false), (30, true)] {
        let skewed = |seed| {
            normals(len, &mut rng(seed))
                .iter()
                .map(|z| if has_ties { (2.0 * z.exp()).ceil() } else { z.exp() })
                .collect::<Vec<_>>()
        };
        let (x, y) = (skewed(1), skewed(2));
        let schemes = [
            Scheme::independent(),
            Scheme::strata((0..len).map(|row| row % 3)),
            Scheme::clusters((0..len).map(|row| row * 2 / 3)),
            Scheme::stationary_blocks(3.0),
        ];
        for scheme in schemes {
            let has_jackknife = scheme != Scheme::stationary_blocks(3.0);
            let ours = boot(8_000).schemes(scheme.clone(), scheme);
            let theirs = ours.clone().seed(2);
            let pairs = [
                (ours.mean(&x), theirs.run(&x, mean)),
                (ours.variance(&x), theirs.run(&x, variance)),
                (ours.median(&x), theirs.run(&x, |x| quantile(x, 0.5))),
                (ours.quantile(&x, 0.9), theirs.run(&x, |x| quantile(x, 0.9))),
                (ours.quantile(&x, 1.0), theirs.run(&x, |x| quantile(x, 1.0))),
                (ours.ratio(&x, &y), theirs.paired(&x, &y, |x, y| mean(x) / mean(y))),
                (ours.correlation(&x, &y), theirs.paired(&x, &y, correlation)),
                (
                    ours.compare(&x, &y, Statistic::Median, |a, b| a - b),
                    theirs.two_samples(&x, &y, |x, y| quantile(x, 0.5) - quantile(y, 0.5)),
                ),
                (
                    ours.compare(&x, &y, Statistic::Variance, |a, b| a - b),
                    theirs.two_samples(&x, &y, |x, y| variance(x) - variance(y)),
                ),
            ];
            for (built_in, closure) in pairs {
                let accelerations =
                    [&built_in, &closure].map(|of| of.as_ref().unwrap().acceleration().ok());
                assert_eq!(accelerations.map(|found| found.is_some()), [has_jackknife; 2]);
                if let [Some(ours), Some(theirs)] = accelerations {
                    assert_abs_diff_eq!(ours, theirs, epsilon = 1e-9);
                }
                assert_same_distribution(built_in, closure);
            }
        }
    }
}

#[test]
fn large_and_repetitive_samples_keep_the_closures_distribution() {
    let sorted: Vec<f64> = (0..3_500).map(|row| f64::from(row).powi(3) * 1e-9).collect();
    let repetitive: Vec<f64> = (0..3_500).map(|row| [0.0, 0.0, 0.0, 1.0, 30.0][row % 5]).collect();
    for values in [&sorted[..], &sorted[..2_048], &repetitive] {
        let result = boot(8_000).mean(values);
        let exact = (variance(values) / values.len() as f64).sqrt();
        assert_relative_eq!(
            result.as_ref().unwrap().jackknife_standard_error().unwrap(),
            exact,
            max_relative = 1e-9
        );
        assert_same_distribution(result, boot(8_000).run(values, mean));
    }
}

#[test]
fn the_built_in_mean_draws_each_row_binomially_and_n_in_all() {
    for len in [500, 851, 1_024, 2_047] {
        // How often each of these stretches is drawn: the ends, and a row from the middle.
        let stretches = [0..1, len / 2..len / 2 + 1, len - 1..len, len - 40..len, 0..len / 2];
        let table = Array2::from_shape_fn((len, 7), |(row, column)| match column {
            5 => f64::from(row >= len / 2),
            6 => row as f64,
            _ => f64::from(stretches[column].contains(&row)),
        });
        let counts = |means: &[f64]| means.iter().map(|mean| mean * len as f64).collect::<Vec<_>>();
        let result = boot(20_000).of_means(&table, counts).unwrap();
        for (count, stretch) in result.components().iter().zip(stretches) {
            let size = stretch.len() as f64;
            let spread = (size * (1.0 - size / len as f64)).sqrt();
            assert!(count.bias().abs() < 4.0 * spread / 20_000f64.sqrt());
            assert_relative_eq!(count.standard_error(), spread, max_relative = 0.025);
        }
        for (front, back) in result[4].replicates().iter().zip(result[5].replicates()) {
            assert_relative_eq!(front + back, len as f64, max_relative = 1e-12);
        }
    }
}

#[test]
fn built_ins_keep_their_digits_far_from_zero() {
    let near: Vec<f64> =
        normals(40, &mut rng(3)).iter().map(|z| (z * 1024.0).round() / 1024.0).collect();
    let (far, other) = (near.iter().map(|x| x + 1e9).collect::<Vec<_>>(), normals(40, &mut rng(4)));
    let all = |x: &Vec<f64>| {
        [boot(500).mean(x), boot(500).variance(x), boot(500).correlation(x, &other)]
            .map(|result| result.unwrap().standard_error())
    };
    assert_relative_eq!(all(&far)[..], all(&near)[..], max_relative = 1e-6);
}

#[test]
fn any_element_type_and_layout_gets_the_same_rows() {
    let numbers: Vec<usize> = (0..30).collect();
    let expected = boot(50).run(&numbers, |x| x[0] + 100 * x[x.len() - 1]).unwrap();
    let words: Vec<String> = numbers.iter().map(|&length| "x".repeat(length)).collect();
    assert_eq!(
        boot(50).run(&words[..], |x| x[0].len() + 100 * x[x.len() - 1].len()).unwrap(),
        expected
    );
    for columns in 1..=6 {
        let by_column = Array2::from_shape_fn((columns, 30), |(_, row)| row).reversed_axes();
        let result =
            boot(50).run(&by_column, |x| x[[0, 0]] + 100 * x[[x.nrows() - 1, columns - 1]]);
        assert_eq!(result.unwrap(), expected);
    }
    let cube = Array3::from_shape_fn((30, 2, 2), |(row, ..)| row);
    assert_eq!(
        boot(50).run(&cube.view(), |x| x[[0, 1, 0]] + 100 * x.last().unwrap()).unwrap(),
        expected
    );
}

#[test]
fn vectors_have_the_covariance_of_their_parts() {
    let table = Array2::from_shape_vec((200, 2), normals(400, &mut rng(5)))
        .unwrap()
        .dot(&ndarray::array![[1.0, 2.0], [0.0, 1.0]]);
    let centred = &table - &table.mean_axis(Axis(0)).unwrap();
    let closure = boot(20_000).run(&table, |rows| rows.mean_axis(Axis(0)));
    for result in [closure, boot(20_000).of_means(&table, <[f64]>::to_vec)].map(Result::unwrap) {
        assert_relative_eq!(
            result.covariance().unwrap(),
            centred.t().dot(&centred) / 40_000.0,
            max_relative = 0.05
        );
        assert_eq!(result.to_string().lines().count(), 4);
    }
    assert_refused(boot(9).run(&[1, 2, 3], |x| vec![0.0; x[0]]), "numbers instead of 1");
}

#[test]
fn a_users_standard_error_studentizes() {
    let studentized = |x: &[f64]| Studentized {
        value: mean(x),
        standard_error: (variance(x) / x.len() as f64).sqrt(),
    };
    let interval = boot(100_000)
        .run(&crate::published::AIRCONDIT, studentized)
        .unwrap()
        .interval(Method::Studentized, 0.95)
        .unwrap();
    // From a million resamples in NumPy 2.4.6, within six Monte Carlo errors.
    assert_abs_diff_eq!(interval.lower, 47.039, epsilon = 1.7);
    assert_abs_diff_eq!(interval.upper, 292.231, epsilon = 5.1);
}

/// A resample of four rows is one row four times with probability 1/64.
#[test]
fn failed_replicates_are_an_error_unless_skipped() {
    let (x, y) = ([1.0, 2.0, 3.0, 4.0], [1.0, 3.0, 2.0, 5.0]);
    for result in [boot(64_000).correlation(&x, &y), boot(64_000).paired(&x, &y, correlation)] {
        assert!(
            matches!(
                result,
                Err(Error::ReplicatesFailed { failed: 870..=1_130, total: 64_000, .. })
            ),
            "{result:?}"
        );
    }
    let skipped = boot(640).skip_failures().correlation(&x, &y).unwrap();
    assert_eq!(skipped.replicates().len() + skipped.provenance().failures, 640);
    assert!(
        skipped
            .to_string()
            .contains("failed and are left out, the first because a column is constant")
    );
    assert_refused(
        boot(9).run(&x, |_| None::<f64>),
        "failed on the original data: it returned None",
    );
    assert_refused(
        boot(99).run(&x, |x| if x[0] == 1.0 { Ok(1.0) } else { Err("no luck") }),
        "no luck",
    );
}

#[test]
fn a_failed_jackknife_costs_only_bca() {
    let minds_a_gap = |x: &[f64]| (x != [1.0, 2.0, 4.0]).then(|| mean(x));
    let result = boot(99).run(&[1.0, 2.0, 3.0, 4.0], minds_a_gap).unwrap();
    assert_refused(result.interval(Method::Bca, 0.9), "failed in the jackknife");
    assert!(result.confidence_interval(0.9).unwrap().contains(2.5));
    let without = boot(99).without_jackknife().run(&[1.0, 2.0, 3.0, 4.0], |x| x[3]).unwrap();
    assert_refused(without.acceleration(), "no jackknife was run");
}

#[test]
fn a_large_samples_jackknife_costs_a_tenth_and_finds_the_acceleration() {
    let values: Vec<f64> = normals(20_000, &mut rng(6)).iter().map(|z| z.exp()).collect();
    let pairs = Scheme::strata((0..20_000).map(|row| row / 10));
    for (scheme, most_calls) in [(Scheme::independent(), 5_501), (pairs, 5_600)] {
        let (boot, calls) = (boot(5_000).scheme(scheme), AtomicUsize::new(0));
        let counted = |x: &[f64]| (calls.fetch_add(1, Relaxed), aview1(x).mean()).1;
        let (grouped, exact) =
            (boot.run(&values, counted).unwrap(), boot.resamples(2).mean(&values).unwrap());
        assert!(calls.into_inner() <= most_calls);
        assert_abs_diff_eq!(
            grouped.acceleration().unwrap(),
            exact.acceleration().unwrap(),
            epsilon = 0.008
        );
    }
}

#[test]
fn a_stopped_run_is_the_beginning_of_a_whole_one_and_can_be_finished() {
    let values = normals(300, &mut rng(7));
    let impatient =
        boot(6_000).observe(|now| if now.done > 1_000 { Break(()) } else { Continue(()) });
    let early = impatient.run(&values, mean).unwrap();
    let done = early.replicates().len();
    assert!(early.provenance().was_stopped && done < 6_000);
    let late = boot(6_000 - done).starting_at(done).run(&values, mean).unwrap();
    assert_refused(late.clone().join(early.clone()), "the later run's first replicate");
    assert_eq!(early.join(late).unwrap(), boot(6_000).run(&values, mean).unwrap());
}

#[test]
fn a_ratio_of_counts_in_few_clusters_stays_above_zero() {
    let boot = boot(999).scheme(Scheme::clusters([0, 0, 1, 1, 2, 2]));
    let ratio = boot.ratio(&[0, 1, 9, 8, 1, 0], &[10, 9, 11, 10, 12, 9]).unwrap();
    assert!(ratio.confidence_interval(0.95).unwrap().lower >= 0.0);
}

#[test]
fn an_unseeded_run_reports_a_seed_that_repeats_it() {
    let unseeded = Bootstrap::new();
    let [first, second] = [(); 2].map(|()| unseeded.mean(&[1, 5, 9]).unwrap());
    assert_ne!(first.provenance().seed, second.provenance().seed);
    assert_eq!(first.replicates().len(), 9_999);
    assert_eq!(unseeded.seed(first.provenance().seed.unwrap()).mean(&[1, 5, 9]).unwrap(), first);
}

#[test]
fn bad_input_is_refused() {
    assert_refused(boot(9).run(&[0.0; 0], mean), "the sample is empty");
    assert_refused(boot(9).mean(&[1.0]), "its largest stratum, is 1,");
    assert_refused(boot(1).mean(&[1, 2]), "the number of resamples is 1");
    assert_refused(boot(9).median(&[1.0, f64::NAN]), "row 1 of the sample is NaN");
    assert_refused(boot(9).quantile(&[1, 2], 1.5), "the probability of a quantile is 1.5");
    assert_refused(boot(9).mean(&Array2::<f64>::zeros((3, 2))), "the number of columns");
    assert_refused(boot(9).ratio(&[1, 2], &[1, 2, 3]), "the length of the second sample is 3");
}
