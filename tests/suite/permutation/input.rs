//! What is refused, and what must make no difference.

use emboot::bootstrap::Alternative::Less;
use emboot::bootstrap::{Scheme, Statistic, Studentized};
use ndarray::Array2;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use super::{A, B, difference, p_values, permutation};
use crate::{assert_no_nan, assert_refused, awkward, mean, seeded};

const STATISTICS: [Statistic; 4] =
    [Statistic::Mean, Statistic::Variance, Statistic::Median, Statistic::Quantile(1.0)];

#[test]
fn errors_name_their_cause() {
    let (all, mean) = (permutation(999), Statistic::Mean);
    let under = |scheme| all.clone().scheme(scheme);
    assert_refused(all.two_samples(&A, &B[..0], difference), "the second sample is empty");
    assert_refused(all.groups(&[&A[..], &[]], |x| x.len()), "the size of group 1 is 0");
    assert_refused(all.groups(&[A], |x| x.len()), "the number of groups is 1");
    assert_refused(all.compare(&A, &[1.0, f64::NAN], mean), "row 1 of the second sample is NaN");
    assert_refused(all.signs(&[1.0, f64::NAN], |x| x[0]), "row 1 of the sample is NaN");
    assert_refused(all.two_samples(&A, &[f64::NAN], difference), "it returned NaN");
    assert_refused(all.paired(&A, &B, difference), "the length of the second sample is 5");
    assert_refused(all.independence(&A, &B, difference), "the length of the second sample is 5");
    assert_refused(all.compare(&[1], &B, mean), "in the first sample is 1");
    assert_refused(all.compare(&A, &B, Statistic::Ratio), "columns of the samples is 1");
    assert_refused(all.compare(&A, &B, Statistic::Quantile(2.0)), "probability of a quantile");
    let zeros = Array2::<f64>::zeros((3, 2));
    assert_refused(all.compare(&zeros, &zeros, Statistic::Ratio), "the sum of column 1");
    assert_refused(all.compare(&zeros, &B, mean), "the number of columns");
    assert_refused(permutation(1).compare(&A, &B, mean), "at least 2");
    assert_refused(permutation(usize::MAX).compare(&A, &B, mean), "above the limit");

    assert_refused(
        under(Scheme::strata(0..6)).compare(&A, &B, mean),
        "labels is 6, but must be 11",
    );
    assert_refused(under(Scheme::strata(0..11)).compare(&A, &B, mean), "nothing can move");
    assert_refused(under(Scheme::moving_blocks(2)).compare(&A, &B, mean), "not exchangeable");
    let shared = under(Scheme::clusters((0..6).chain(0..5)));
    assert_refused(shared.compare(&A, &B, mean), "one cluster in two samples");
    let uneven = under(Scheme::clusters([0, 0, 0, 1, 1, 2]));
    assert_refused(uneven.independence(&A, &A, difference), "different sizes");

    assert_refused(all.shift_interval(&A[..3], &B[..3], mean, 0.95), "too few arrangements");
    assert_refused(all.shift_interval(&A, &B, Statistic::Variance, 0.9), "a mean or a quantile");
}

#[test]
fn failures_are_an_error_unless_skipped() {
    let fussy = |a: &[f64], b: &[f64]| a.contains(&19.0).then(|| difference(a, b));
    assert_refused(permutation(999).two_samples(&A, &B, fussy), "210 of 462 replicates failed");
    let test = permutation(999).skip_failures().two_samples(&A, &B, fussy).unwrap();
    assert_eq!((test.replicates().len(), test.provenance().failures), (252, 210));
}

#[test]
fn an_outlier_hides_no_difference_of_medians() {
    let with = |outlier: f64| {
        let a = [A[0], A[1], A[3], A[4], A[5], 27.0, 26.0, outlier];
        permutation(9_999).compare(&a, &B, Statistic::Median).unwrap()
    };
    for outlier in [1e12, u64::MAX as f64, 1e300] {
        assert_eq!(p_values(&with(outlier)), p_values(&with(1e6)));
    }
}

#[test]
fn a_shift_interval_of_one_point_is_not_empty() {
    let (a, b) = ([0.0, 2.0, 2.0], [2.0, -0.759_241_556_967_757_4, 2.0]);
    let within = permutation(22).scheme(Scheme::strata([2, 0, 0, 1, 0, 1]));
    assert!(!within.shift_interval(&a, &b, Statistic::Mean, 0.6).unwrap().is_empty());
}

#[test]
fn negating_both_columns_changes_no_ratio() {
    let within = permutation(99).scheme(Scheme::strata((0..40).map(|row| row % 2)));
    let p = |sign: f64| {
        let cell = |top: usize, (row, column)| sign * [top + row % 3, 1 + row % 4][column] as f64;
        let [a, b] =
            [2, 1].map(|top| Array2::from_shape_fn((20, 2), |at: (usize, usize)| cell(top, at)));
        p_values(&within.compare(&a, &b, Statistic::Ratio).unwrap())
    };
    assert_eq!(p(-1.0), p(1.0));
}

#[test]
fn absurd_sizes_are_refused() {
    let (one, few) = (ndarray::array![1.0], permutation(9));
    let (long, wide) =
        (one.broadcast(3_000_000_000).unwrap(), one.broadcast(1_500_000_000).unwrap());
    let rows = [1.0; 40];
    crate::assert_too_large([
        few.compare(&long, &A, Statistic::Mean).err(),
        few.compare(&wide, &wide, Statistic::Mean).err(),
        few.two_samples(&wide, &wide, |a, _| a[0]).err(),
        few.groups(&[wide, wide], |groups| groups[0][0]).err(),
        few.signs(&long, |x| x[0]).err(),
        few.two_samples(&A, &B, |_, _| vec![0.0; 2_000_000]).err(),
        permutation(100_000_000).signs(&rows, |_| [0.0; 100]).err(),
    ]);
}

#[test]
fn every_call_survives_any_numbers_under_any_scheme() {
    let successes = std::cell::RefCell::new([0u32; 11]);
    let cell = awkward(prop_oneof![-3.0..3.0, (0..3).prop_map(f64::from)]);
    let rows = prop::collection::vec((cell, -1.0..3.0, 0..3usize), 0..20);
    let config = seeded(400);
    let (cases, inputs) = (config.cases, (rows, awkward(0.0..1.0), 0..4usize, 2..80usize));
    let outcome = TestRunner::new(config).run(&inputs, |(rows, number, scheme, resamples)| {
        let under = |count: usize| {
            let (strata, clusters) = (
                rows[..count].iter().map(|row| row.2),
                (0..count).map(|row| (row < rows.len() / 2, row / 2)),
            );
            let schemes = [
                Scheme::independent(),
                Scheme::strata(strata.clone()),
                Scheme::clusters(clusters.clone()),
                Scheme::clusters_within_strata(clusters, strata).unwrap(),
            ];
            permutation(resamples).scheme(schemes[scheme].clone()).skip_failures()
        };
        let (x, y): (Vec<f64>, Vec<f64>) = rows.iter().map(|row| (row.0, row.1)).unzip();
        let (all, (a, b)) = (under(x.len()), x.split_at(x.len() / 2));
        let table = |x: &[f64], y: &[f64]| {
            Array2::from_shape_fn((x.len(), 4), |(row, at)| [x, y, y, x][at][row])
        };
        let metrics = [("", Statistic::Ratio), ("", Statistic::Median), ("", Statistic::Variance)];
        let joint = all.compare_metrics(&table(a, &y), &table(b, &y[a.len()..]), &metrics);
        let shift =
            all.shift_interval(a, b, [Statistic::Mean, Statistic::Median][resamples % 2], 0.6);
        let mut passed = vec![joint.is_ok(), shift.is_ok()];
        prop_assert!(shift.iter().all(|shift| shift.start() <= shift.end()), "{shift:?}");
        joint.iter().for_each(|joint| {
            assert_no_nan((joint, joint.to_string(), joint.adjusted_p_values(Less)))
        });
        let tests = [
            all.compare(a, b, Statistic::Mean),
            all.compare(a, b, Statistic::Variance),
            all.compare(a, b, Statistic::Quantile(number)),
            all.two_samples(a, b, difference),
            all.two_samples(a, b, |a, b| Studentized {
                value: difference(a, b),
                standard_error: a[0].abs(),
            }),
            all.groups(&[a, b], |groups| difference(&groups[0], &groups[1])),
            all.paired(&x, &y, difference),
            all.signs(&x, mean),
            all.independence(&x, &y, |x, y| x[0] * y[0]),
        ];
        for test in tests.iter().flatten() {
            assert_no_nan((test, test.to_string()));
            prop_assert!(p_values(test).iter().all(|&p| 0.0 < p && p <= 1.0));
        }
        passed.extend(tests.iter().map(Result::is_ok));
        successes
            .borrow_mut()
            .iter_mut()
            .zip(passed)
            .for_each(|(count, ok)| *count += u32::from(ok));
        Ok(())
    });
    outcome.unwrap();
    // Many cases are meant to be refused: too few rows, a NaN, or nothing that can move.
    assert!(successes.borrow().iter().all(|&count| count >= cases / 4), "{successes:?}");
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn units_offsets_and_order_change_no_exact_p_value(
        a in prop::collection::vec(0..6, 2..6),
        b in prop::collection::vec(0..6, 2..6),
        scale in prop::sample::select(vec![0.1, 1e-200, 3e200]),
        offset in prop::sample::select(vec![0.0, 7.0, -1e7]),
    ) {
        let recast = |x: &[i32]| x.iter().rev().map(|&x| (f64::from(x) + offset) * scale).collect::<Vec<_>>();
        for statistic in STATISTICS {
            let plain = permutation(999).compare(&a, &b, statistic).unwrap();
            let other = permutation(999).compare(&recast(&a), &recast(&b), statistic).unwrap();
            prop_assert_eq!(p_values(&plain), p_values(&other), "{:?}", statistic);
        }
        let (x, y) = (recast(&a), recast(&b));
        let plain = permutation(999).two_samples(&a, &b, |a, _| a.iter().sum::<i32>()).unwrap();
        let other = permutation(999).two_samples(&x, &y, difference).unwrap();
        prop_assert_eq!(p_values(&plain), p_values(&other));
    }

    #[test]
    fn only_data_that_are_not_finite_fail(
        a in prop::collection::vec(awkward(-5.0..5.0), 2..9),
        b in prop::collection::vec(awkward(-5.0..5.0), 2..9),
    ) {
        for statistic in STATISTICS {
            let test = permutation(50).compare(&a, &b, statistic);
            prop_assert_eq!(test.is_ok(), a.iter().chain(&b).all(|x| x.is_finite()));
            test.iter().for_each(|test| assert_no_nan((test, test.to_string())));
        }
    }
}
