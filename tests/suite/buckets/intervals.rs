//! Standard errors and coverage of means and totals.

use approx::assert_relative_eq;
use emboot::bootstrap::{Buckets, Resampling, Scheme, Statistic};
use rand::RngExt;
use rand_distr::Poisson;

use super::Log;
use crate::{boot, mean, on_threads, rng};

#[test]
fn the_standard_error_is_that_of_the_cluster_bootstrap() {
    for units in [30, 1_000, 20_000] {
        let log = Log::new(units, 3);
        let found = boot(20_000).of_buckets(&log.buckets(), |means| means[0]).unwrap();
        let expected = log.by_cluster(20_000).mean(&log.values).unwrap();
        assert_relative_eq!(found.estimate(), mean(&log.values), epsilon = 1e-14);
        assert_relative_eq!(found.standard_error(), expected.standard_error(), max_relative = 0.03);
        assert_eq!(found.provenance().resampling, Resampling::Clusters);
    }
}

#[test]
fn a_ratio_has_the_standard_error_of_the_delta_method() {
    let (log, mut buckets) = (Log::new(20_000, 4).map(f64::exp), Buckets::new(2).unwrap());
    let rows = Vec::from_iter(
        log.units.iter().zip(&log.values).map(|(unit, &value)| (unit, [value.min(1.0), value])),
    );
    rows.iter().for_each(|(unit, row)| buckets.push(unit, row).unwrap());
    let [top, bottom] = [0, 1].map(|column| rows.iter().map(|row| row.1[column]).sum::<f64>());
    let residual =
        |rows: &[(_, [f64; 2])]| rows.iter().map(|(_, [x, y])| x - y * top / bottom).sum::<f64>();
    let error = rows.chunk_by(|a, b| a.0 == b.0).map(residual).fold(0.0, f64::hypot) / bottom;
    for view in [(&buckets).into(), buckets.totals()] {
        let ratio = boot(9_999).of_buckets(view, |x| x[0] / x[1]).unwrap();
        assert_relative_eq!(ratio.estimate(), top / bottom, max_relative = 1e-12);
        assert_relative_eq!(ratio.standard_error(), error, max_relative = 0.03);
        assert_relative_eq!(ratio.jackknife_standard_error().unwrap(), error, max_relative = 0.03);
    }
}

#[test]
fn a_total_has_the_variance_of_a_poisson_bootstrap_however_many_the_units() {
    for units in [30, 3_000, 30_000] {
        let log = Log::new(units, 5).map(|value| value + 3.0);
        let rows = Vec::from_iter(log.units.iter().zip(&log.values));
        let of_units =
            rows.chunk_by(|a, b| a.0 == b.0).map(|rows| rows.iter().map(|row| row.1).sum());
        let total = boot(9_999).of_buckets(log.buckets().totals(), |totals| totals[0]).unwrap();
        assert_relative_eq!(total.estimate(), log.values.iter().sum(), max_relative = 1e-12);
        assert_relative_eq!(
            total.standard_error(),
            of_units.fold(0.0, f64::hypot),
            max_relative = 0.03
        );
    }
}

#[test]
fn two_arms_agree_with_two_samples_of_clusters_on_any_number_of_threads() {
    let (a, b) = (Log::new(3_000, 6), Log::new(200, 7).map(|value| value / 4.0));
    let compare =
        || boot(9_999).compare_buckets(&a.buckets(), &b.buckets(), |a, b| a[0] - b[0]).unwrap();
    let by_cluster = boot(9_999).schemes(Scheme::clusters(&a.units), Scheme::clusters(&b.units));
    let expected = by_cluster.compare(&a.values, &b.values, Statistic::Mean, |a, b| a - b).unwrap();
    let found = on_threads(1, compare);
    assert_relative_eq!(found.estimate(), expected.estimate(), epsilon = 1e-14);
    assert_relative_eq!(found.standard_error(), expected.standard_error(), max_relative = 0.03);
    assert_eq!(found, on_threads(3, compare));
}

#[test]
fn buckets_and_surveys_name_the_fields_of_a_struct() {
    #[derive(Clone)]
    struct Figures {
        level: f64,
        square: f64,
    }
    emboot::params!(Figures { level, square });
    let (log, figures) =
        (Log::new(40, 1), |x: &[f64]| Figures { level: x[0], square: x[0] * x[0] });
    let (buckets, boot) = (log.binned(0.01), boot(9));
    for result in [
        boot.of_buckets(&buckets, figures),
        boot.of_buckets(buckets.quantile(0, 0.5), figures),
        boot.compare_buckets(&buckets, &buckets, |a, _| figures(a)),
        boot.survey(&log.values, &emboot::Survey::new(), |_, weights| figures(weights)),
    ] {
        assert_eq!(result.unwrap().names(), ["level", "square"]);
    }
}

#[test]
fn an_interval_follows_the_unit_and_the_offset() {
    let ends = |scale: f64, offset: f64| {
        let buckets = Log::new(20_000, 8).map(|value| scale * value + offset).buckets();
        let interval = boot(999)
            .of_buckets(&buckets, |means| means[0])
            .unwrap()
            .confidence_interval(0.95)
            .unwrap();
        [interval.lower, interval.upper].map(|end| (end - offset) / scale)
    };
    let [lower, upper] = ends(1.0, 0.0);
    for (scale, offset) in [(1e-200, 0.0), (1e200, 0.0), (1.0, 1e9), (1.0, -1e11)] {
        let found = ends(scale, offset);
        assert!(
            (found[0] - lower).abs().max((found[1] - upper).abs()) < 0.005 * (upper - lower),
            "{found:?} at {offset}"
        );
    }
}

#[test]
fn intervals_cover_from_thirty_units() {
    const RUNS: u64 = 1_000;
    let mut covered = [0; 4];
    for seed in 0..RUNS {
        let [a, b] = [seed, RUNS + seed]
            .map(|seed| Log::new(30, seed).map(|value| (value / 2.0).exp()).binned(0.01));
        let (boot, truth) = (boot(499).seed(seed), 0.125f64.exp());
        let arrivals: f64 = rng(2 * RUNS + seed).sample(Poisson::new(30.0).unwrap());
        let visitors = Log::new(arrivals as usize, seed).map(|value| (value / 2.0).exp());
        let results = [
            (boot.of_buckets(&a, |means| means[0]), truth),
            (boot.compare_buckets(&a, &b, |a, b| a[0] / b[0]), 1.0),
            (boot.of_buckets(visitors.buckets().totals(), |totals| totals[0]), 90.0 * truth),
        ];
        let median = (seed % 4 == 0).then(|| (boot.of_buckets(a.quantile(0, 0.5), |q| q[0]), 1.0));
        for (covered, (result, truth)) in covered.iter_mut().zip(results.into_iter().chain(median))
        {
            *covered +=
                u32::from(result.unwrap().confidence_interval(0.95).unwrap().contains(truth));
        }
    }
    println!("{covered:?}");
    // Two standard errors of the simulation below 95%.
    assert!(
        covered.iter().zip([936, 936, 936, 230]).all(|(&found, least)| found >= least),
        "{covered:?}"
    );
    assert!(covered.iter().all(|&found| found < 980), "{covered:?}");
}
