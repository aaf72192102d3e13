//! Quantiles from bins, against those of the rows.

use approx::assert_relative_eq;
use emboot::bootstrap::{Buckets, Scheme, Statistic};

use super::Log;
use crate::{assert_refused, boot};

#[test]
fn a_quantile_is_within_the_stated_accuracy() {
    let shapes: [fn(f64) -> f64; 4] =
        [|x| x, |x| (9.0 * x).exp(), |x| -1e-200 * x.exp(), |x| x.max(0.0)];
    for (shape, accuracy) in shapes.into_iter().zip([0.05, 0.01, 0.0001, 0.01]) {
        let log = Log::new(2_000, 1).map(shape);
        let buckets = log.binned(accuracy);
        for probability in [0.0, 0.001, 0.25, 0.6, 0.99, 1.0] {
            let found = boot(20).of_buckets(buckets.quantile(0, probability), |q| q[0]).unwrap();
            let exact = boot(2).quantile(&log.values, probability).unwrap().estimate();
            assert_relative_eq!(found.estimate(), exact, epsilon = 0.0, max_relative = accuracy);
        }
    }
}

#[test]
fn quantiles_of_small_whole_numbers_are_exact() {
    let buckets = Log::new(5_000, 2).map(|value| (7.0 + value).round()).binned(0.01);
    let median = boot(99).of_buckets(buckets.quantile(0, 0.5), |q| q[0]).unwrap();
    assert!(median.replicates().iter().all(|&replicate| replicate == 7.0));
}

#[test]
fn the_spread_is_that_of_the_cluster_bootstrap() {
    let [a, b] = [3, 4].map(|seed| Log::new(1_500, seed).map(f64::exp));
    let [of_a, of_b] = [&a, &b].map(|log| log.binned(0.01));
    let found = boot(9_999).of_buckets(of_a.quantile(0, 0.9), |q| q[0]).unwrap();
    let expected = a.by_cluster(9_999).quantile(&a.values, 0.9).unwrap();
    assert_relative_eq!(found.standard_error(), expected.standard_error(), max_relative = 0.03);

    let found = boot(9_999)
        .compare_buckets(of_a.quantile(0, 0.5), of_b.quantile(0, 0.5), |a, b| a[0] - b[0])
        .unwrap();
    let by_cluster = boot(9_999).schemes(Scheme::clusters(&a.units), Scheme::clusters(&b.units));
    let expected =
        by_cluster.compare(&a.values, &b.values, Statistic::Median, |a, b| a - b).unwrap();
    assert_relative_eq!(found.standard_error(), expected.standard_error(), max_relative = 0.03);
}

#[test]
fn a_far_quantile_has_an_interval_where_units_outnumber_buckets() {
    let (log, few) = (Log::new(20_000, 6), Buckets::with_size(1, 256).unwrap());
    let buckets = log.fill(few.with_quantiles(0, 0.01).unwrap());
    let interval = |probability| {
        boot(999).of_buckets(buckets.quantile(0, probability), |q| q[0])?.confidence_interval(0.95)
    };
    // The normal quantile.
    assert!(interval(0.999).unwrap().contains(3.090_232));
    assert_refused(interval(0.999_99), "too few clusters");
}

#[test]
fn what_bins_cannot_show_is_refused() {
    let log = Log::new(50, 5);
    let (binned, empty) = (log.binned(0.01), || Buckets::new(1).unwrap());
    let quantile = |buckets: &Buckets, column, probability| {
        boot(99).of_buckets(buckets.quantile(column, probability), |q| q[0])
    };
    assert_refused(quantile(&log.buckets(), 0, 0.5), "`with_quantiles`");
    assert_refused(quantile(&binned, 1, 0.5), "below 1");
    assert_refused(quantile(&binned, 0, f64::NAN), "from 0 to 1");
    assert_refused(
        quantile(&binned, 0, 0.99).unwrap().confidence_interval(0.95),
        "too few clusters",
    );
    assert_refused(
        boot(9).compare_buckets(&binned, binned.quantile(0, 0.5), |a, b| a[0] - b[0]),
        "only one arm",
    );
    assert_refused(log.buckets().with_quantiles(0, 0.01), "before the rows");
    assert_refused(empty().with_quantiles(0, 0.0), "from 0.0001 to 0.5");
    assert_refused(empty().with_quantiles(1, 0.01), "below 1");
    assert_refused(
        quantile(&log.map(|value| value + 1e9).binned(0.01), 0, 0.5),
        "subtract their offset",
    );
}
