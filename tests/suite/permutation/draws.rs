//! Random arrangements: their distribution, their seeds and their observer.

use std::ops::ControlFlow;

use emboot::bootstrap::Alternative::{Greater, TwoSided};
use emboot::bootstrap::{Scheme, Statistic};
use ndarray::Array1;

use super::{A, B, difference, permutation};
use crate::{assert_refused, mean, normals, on_threads, rng, variance};

#[test]
fn every_row_is_as_likely_to_be_first_and_strata_keep_their_sizes() {
    for (first, second, strata) in [
        (50, 50, 1),
        (3, 127, 1),
        (140, 61, 1),
        (70, 150, 3),
        (9, 9, 9),
        (90, 38, 1),
        (64, 64, 2),
        (40, 40, 40),
    ] {
        let rows: Vec<usize> = (0..first + second).collect();
        let scheme = if strata > 1 {
            Scheme::strata(rows.iter().map(|row| row % strata))
        } else {
            Scheme::independent()
        };
        let in_stratum = |rows: &[usize], of: usize| {
            rows.iter().filter(|&row| row % strata == of % strata).count() as f64
        };
        let members = |a: &[usize], b: &[usize]| {
            assert!((0..strata).all(|of| in_stratum(a, of) == in_stratum(&rows[..first], of)));
            let mut marks = Array1::<f64>::zeros(rows.len());
            a.iter().for_each(|&row| marks[row] += 1.0);
            assert!(b.len() == second && b.iter().all(|&row| marks[row] == 0.0));
            marks
        };
        let random = permutation(if strata == 9 { 500 } else { 10_000 }).scheme(scheme);
        let tests = random.two_samples(&rows[..first], &rows[first..], members).unwrap();
        for (row, test) in tests.components().iter().enumerate() {
            let share = in_stratum(&rows[..first], row) / in_stratum(&rows, row);
            let error = (share * (1.0 - share) / test.replicates().len() as f64).sqrt();
            assert!((mean(test.replicates()) - share).abs() < 4.5 * error, "{first}, row {row}");
        }
    }
}

#[test]
fn every_split_is_as_likely() {
    // 3 of 10 rows that are powers of two: 120 splits, told apart by their sums. They are drawn one
    // way alone, and another beside a second stratum.
    let rows: Vec<u32> = (0..10).map(|row| 1 << row).chain([0]).collect();
    for scheme in [None, Some(Scheme::strata((0..11).map(|row| row < 10)))] {
        let (mut counts, rest) = (vec![0.0; 1_024], &rows[3..10 + usize::from(scheme.is_some())]);
        for seed in 0..600 {
            let random = permutation(100).seed(seed).scheme(scheme.clone().unwrap_or_default());
            let test = random.two_samples(&rows[..3], rest, |a, _| a.iter().sum::<u32>()).unwrap();
            test.replicates().iter().for_each(|&sum| counts[sum as usize] += 1.0);
        }
        counts.retain(|&count| count > 0.0);
        let chi_squared: f64 = counts.iter().map(|count| (count - 500.0f64).powi(2) / 500.0).sum();
        // The 0.999 quantile on 119 degrees of freedom is 172.
        assert!(counts.len() == 120 && chi_squared < 172.0, "{chi_squared}");
    }
}

#[test]
fn every_order_is_as_likely() {
    let (mut counts, digits) = (vec![0.0; 55_556], [1, 2, 3, 4, 5]);
    let number = |_: &[u32], y: &[u32]| y.iter().fold(0, |number, digit| 10 * number + digit);
    for seed in 0..600 {
        let test = permutation(100).seed(seed).independence(&digits, &digits, number).unwrap();
        test.replicates().iter().for_each(|&number| counts[number as usize] += 1.0);
    }
    counts.retain(|&count| count > 0.0);
    let chi_squared: f64 = counts.iter().map(|count| (count - 500.0f64).powi(2) / 500.0).sum();
    assert!(counts.len() == 120 && chi_squared < 172.0, "{chi_squared}");
}

#[test]
fn counting_the_zeros_gives_fishers_exact_test() {
    for (first, second) in [(300, 700), (700, 300), (20_000, 20_000)] {
        let ones = |rows: usize, ones: usize| (0..rows).map(|row| row < ones).collect::<Vec<_>>();
        let (hits, all) = (20 * first / (first + second) + 3, 20);
        let (a, b) = (ones(first, hits), ones(second, all - hits));
        let choose =
            |n: usize, k: usize| (0..k).map(|i| (n - i) as f64 / (i + 1) as f64).product::<f64>();
        let ways: f64 = (hits..=all).map(|k| choose(first, k) * choose(second, all - k)).sum();
        let test = permutation(40_000).compare(&a, &b, Statistic::Mean).unwrap();
        let miss = test.p_value(Greater) - ways / choose(first + second, all);
        assert!(miss.abs() < 4.0 * test.monte_carlo_error(Greater), "{first}: {miss}");
    }
}

#[test]
fn a_random_p_value_is_never_zero_and_has_the_error_that_it_claims() {
    let (low, high): (Vec<f64>, Vec<f64>) =
        (0..30).map(|row| (f64::from(row), f64::from(row + 99))).unzip();
    assert_eq!(
        permutation(999).two_samples(&high, &low, difference).unwrap().p_value(Greater),
        0.001
    );

    let test = |seed| permutation(400).seed(seed).two_samples(&A, &B, difference).unwrap();
    let p: Vec<f64> = (0..400).map(|seed| test(seed).p_value(TwoSided)).collect();
    let errors: Vec<f64> = (0..400).map(|seed| test(seed).monte_carlo_error(TwoSided)).collect();
    assert!((variance(&p).sqrt() / mean(&errors) - 1.0).abs() < 0.12);
}

#[test]
fn threads_change_nothing() {
    let (a, b) = (normals(700, &mut rng(1)), normals(700, &mut rng(2)));
    let random = permutation(2_000);
    let run = || {
        [
            random.two_samples(&a, &b, difference),
            random.compare(&a, &b, Statistic::Mean),
            random.compare(&a, &b, Statistic::Median),
            random.two_samples(&a[..50], &b[..50], |a, b| {
                (0..200).map(|_| difference(a, b)).sum::<f64>()
            }),
            random.paired(&a, &b, difference),
            random.independence(&a, &b, |a, b| a[0] * b[0]),
        ]
        .map(Result::unwrap)
    };
    assert_eq!(on_threads(1, run), on_threads(3, run));
}

#[test]
fn an_observer_stops_a_random_run_but_spoils_an_enumeration() {
    let run = |resamples| {
        let stopping = permutation(resamples).observe(|_| ControlFlow::Break(()));
        stopping.two_samples(&A, &B, difference)
    };
    let (part, whole) =
        (run(400).unwrap(), permutation(400).two_samples(&A, &B, difference).unwrap());
    assert!(part.provenance().was_stopped && whole.replicates().starts_with(part.replicates()));
    assert_refused(run(462), "stopped by the observer");
}
