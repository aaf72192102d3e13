//! The recommended interval holds the truth as often as it should. The example `coverage` measures
//! that closely; these short runs allow two standard errors of their own.

use approx::assert_abs_diff_eq;
use emboot::bootstrap::{
    Alternative, Bootstrap, Distribution, Interval, Method, Scheme, Statistic,
};
use emboot::{Generator, Result};
use ndarray::aview1;
use rand::RngExt;

use crate::{assert_refused, boot, mean, normals, rng};

fn interval(result: Result<Distribution>) -> Interval {
    result.unwrap().confidence_interval(0.95).unwrap()
}

#[track_caller]
fn assert_covers(
    truth: f64,
    percent: f64,
    samples: u32,
    study: impl Fn(Bootstrap, &mut Generator) -> Result<Distribution>,
) {
    let covers =
        |&seed: &u64| interval(study(boot(999).seed(seed), &mut rng(seed))).contains(truth);
    let found = 100.0 * (0..samples.into()).filter(covers).count() as f64 / f64::from(samples);
    let allowance = 2.0 * (percent * (100.0 - percent) / f64::from(samples)).sqrt();
    assert!((percent - allowance..99.5).contains(&found), "{found}");
}

fn lognormals(count: usize, rng: &mut Generator) -> Vec<f64> {
    normals(count, rng).into_iter().map(f64::exp).collect()
}

#[test]
fn skewed_data() {
    for (n, built_in, closure) in [(10, 91.0, 89.5), (20, 93.0, 92.5), (50, 94.5, 94.5)] {
        assert_covers(0.5f64.exp(), built_in, 1_500, |boot, rng| boot.mean(&lognormals(n, rng)));
        assert_covers(0.5f64.exp(), closure, 1_500, |boot, rng| {
            boot.run(&lognormals(n, rng), mean)
        });
    }
    assert_covers(1.0, 93.0, 1_000, |boot, rng| {
        boot.variance(&rng.sample_iter(rand_distr::Exp1).take(50).collect::<Vec<f64>>())
    });
    assert_covers(0.1, 93.0, 500, |boot, rng| {
        boot.run(&normals(40, rng), |x| (0.1 + mean(x)).max(0.0))
    });
}

#[test]
fn equal_arms_of_mostly_zeros() {
    for n in [200, 1_000] {
        assert_covers(0.0, 94.0, 500, |boot, rng| {
            let mut arm = || {
                lognormals(n, rng)
                    .into_iter()
                    .map(|x| x * f64::from(rng.random_bool(0.09)))
                    .collect::<Vec<_>>()
            };
            boot.compare(&arm(), &arm(), Statistic::Mean, |a, b| a - b)
        });
    }
}

#[test]
fn a_handful_of_units() {
    assert_covers(0.0, 94.0, 1_500, |boot, rng| boot.mean(&normals(4, rng)));
    assert_covers(0.0, 94.0, 1_000, |boot, rng| {
        boot.compare(&normals(4, rng), &normals(4, rng), Statistic::Mean, |a, b| a - b)
    });
    let pairs = Scheme::strata([0, 0, 1, 1, 2, 2, 3, 3]);
    assert_covers(0.0, 94.0, 1_000, |boot, rng| boot.scheme(pairs.clone()).mean(&normals(8, rng)));
}

#[test]
fn a_handful_of_units_in_each_stratum() {
    for (strata, each, rows) in [(2, 2, 5), (4, 2, 5), (4, 2, 1), (1, 4, 5)] {
        let clusters = Vec::from_iter((0..strata * each * rows).map(|row| row / rows));
        let scheme =
            Scheme::clusters_within_strata(&clusters, clusters.iter().map(|c| c / each)).unwrap();
        assert_covers(0.0, 94.0, 1_000, |boot, rng| {
            boot.scheme(scheme.clone()).run(&clustered(&clusters, rng), mean)
        });
        assert_covers(0.0, 94.0, 1_000, |boot, rng| {
            boot.scheme(scheme.clone()).median(&clustered(&clusters, rng))
        });
    }
}

#[test]
fn normal_data_pay_at_most_a_tenth_in_length() {
    for (n, is_built_in) in [(10, true), (10, false), (30, true)] {
        let is_within = |&seed: &u64| {
            let (boot, x) = (boot(1_999).seed(seed), normals(n, &mut rng(seed)));
            let result = if is_built_in { boot.mean(&x) } else { boot.run(&x, mean) }.unwrap();
            let [ours, bca] = [Method::Envelope, Method::ExpandedBca]
                .map(|method| result.interval(method, 0.95).unwrap());
            ours.upper - ours.lower <= 1.1 * (bca.upper - bca.lower)
        };
        assert!((0..200).filter(is_within).count() > 100);
    }
}

/// Coverage is summed exactly over the number of ones.
#[test]
fn rare_ones() {
    for n in [10, 40, 200] {
        let of_count =
            |ones| interval(boot(999).mean(&(0..n).map(|row| row < ones).collect::<Vec<_>>()));
        let intervals: Vec<Interval> = (0..=n).map(of_count).collect();
        assert!(intervals.iter().all(|interval| interval.lower >= 0.0 && interval.upper <= 1.0));
        for p in (1..200).map(|step| f64::from(step) / 1_000.0) {
            let (mut chance, mut coverage) = ((1.0 - p).powi(n), 0.0);
            for (ones, interval) in (0..).zip(&intervals) {
                coverage += chance * f64::from(interval.contains(p));
                chance *= f64::from(n - ones) / f64::from(ones + 1) * p / (1.0 - p);
            }
            assert!(coverage >= 0.93, "{coverage} at {p} of {n}");
        }
    }
}

#[test]
fn proportions_are_known_in_any_coding_and_in_a_difference() {
    let coded =
        |no: f64, yes: f64| (0..40).map(|row| if row == 3 { yes } else { no }).collect::<Vec<_>>();
    let (bits, codes) =
        (interval(boot(999).mean(&coded(0.0, 1.0))), interval(boot(999).mean(&coded(1.0, 101.0))));
    assert_abs_diff_eq!(
        [codes.lower, codes.upper][..],
        [1.0 + 100.0 * bits.lower, 1.0 + 100.0 * bits.upper][..],
        epsilon = 1e-9
    );
    // With no ones, Wilson's interval ends at z² / (n + z²).
    let none = interval(boot(999).compare(&[0; 10], &[0; 20], Statistic::Mean, |a, b| a - b));
    assert_abs_diff_eq!(
        [none.lower, none.upper][..],
        [-3.841_46 / 23.841_46, 3.841_46 / 13.841_46][..],
        epsilon = 1e-6
    );
    let clusters = boot(999).scheme(Scheme::clusters((0..100).map(|row| row / 10)));
    assert_abs_diff_eq!(
        interval(clusters.mean(&[false; 100])).upper,
        3.841_46 / 13.841_46,
        epsilon = 1e-6
    );
}

fn clustered(labels: &[usize], rng: &mut Generator) -> Vec<f64> {
    let (effects, noise) = (normals(20, rng), normals(labels.len(), rng));
    labels.iter().zip(noise).map(|(&label, z)| (effects[label] + z) / 2f64.sqrt()).collect()
}

#[test]
fn clusters() {
    let uneven: Vec<usize> = (0..290).map(|row| (row / 10).min(19)).collect();
    let scheme = Scheme::clusters(&uneven);
    assert_covers(0.0, 93.0, 600, |boot, rng| {
        boot.scheme(scheme.clone()).mean(&clustered(&uneven, rng))
    });
    assert_covers(0.0, 93.0, 600, |boot, rng| {
        boot.scheme(scheme.clone()).run(&clustered(&uneven, rng), mean)
    });

    let even: Vec<usize> = (0..1_000).map(|row| row / 50).collect();
    let tail = |boot: Bootstrap, labels: &[usize], rng: &mut Generator| {
        boot.scheme(Scheme::clusters(labels)).quantile(&clustered(labels, rng), 0.95)
    };
    assert_covers(1.644_854, 90.0, 300, |boot, rng| tail(boot, &even, rng));
    let of_ten = tail(boot(99), &even[..500], &mut rng(1)).unwrap();
    assert_refused(of_ten.confidence_interval(0.95), "too few clusters");
    assert!(of_ten.to_string().contains("too few clusters"));
}

fn series(slope: f64, len: usize, rng: &mut Generator) -> Vec<f64> {
    let mut values = normals(len, rng);
    (1..len).for_each(|row| {
        values[row] = slope * values[row - 1] + (1.0 - slope * slope).sqrt() * values[row]
    });
    values
}

fn autocorrelation(x: &[f64]) -> f64 {
    let x = &aview1(x) - mean(x);
    x.iter().zip(x.iter().skip(1)).map(|(a, b)| a * b).sum::<f64>() / x.dot(&x)
}

/// Lynx trapped in Canada each year from 1821 to 1934: `lynx` of R's datasets.
#[rustfmt::skip]
const LYNX: [u16; 114] = [
    269, 321, 585, 871, 1475, 2821, 3928, 5943, 4950, 2577, 523, 98, 184, 279, 409, 2285, 2685,
    3409, 1824, 409, 151, 45, 68, 213, 546, 1033, 2129, 2536, 957, 361, 377, 225, 360, 731, 1638,
    2725, 2871, 2119, 684, 299, 236, 245, 552, 1623, 3311, 6721, 4254, 687, 255, 473, 358, 784,
    1594, 1676, 2251, 1426, 756, 299, 201, 229, 469, 736, 2042, 2811, 4431, 2511, 389, 73, 39, 49,
    59, 188, 377, 1292, 4031, 3495, 587, 105, 153, 387, 758, 1307, 3465, 6991, 6313, 3794, 1836,
    345, 382, 808, 1388, 2713, 3800, 3091, 2985, 3790, 674, 81, 80, 108, 229, 399, 1132, 2432, 3574,
    2935, 1537, 529, 485, 662, 1000, 1590, 2657, 3396,
];

#[test]
fn time_series() {
    for len in [50, 200] {
        assert_covers(0.0, 94.0, 800, |boot, rng| {
            let x = series(0.5, len, rng);
            boot.scheme(Scheme::circular_blocks_for(&x)?).mean(&x)
        });
    }
    let of_lag = |boot: Bootstrap, x: &[f64]| {
        boot.scheme(Scheme::stationary_blocks_for(x)?).run(x, autocorrelation)
    };
    assert_covers(0.7, 90.0, 300, |boot, rng| of_lag(boot, &series(0.7, 200, rng)));
    let lynx = interval(of_lag(boot(9_999), &LYNX.map(f64::from)));
    assert!(lynx.contains(0.711) && lynx.lower > 0.4 && lynx.upper < 1.0, "{lynx}");
}

#[test]
fn a_slope_on_time_has_an_interval_of_about_the_right_length() {
    let slope = |rows: &[[f64; 2]]| {
        let of =
            |term: fn(&[f64; 2]) -> f64| rows.iter().map(term).sum::<f64>() / rows.len() as f64;
        let time = of(|row| row[0]);
        (of(|row| row[0] * row[1]) - time * of(|row| row[1]))
            / (of(|row| row[0] * row[0]) - time * time)
    };
    let study = |boot: Bootstrap, rng: &mut Generator| {
        let rows =
            Vec::from_iter(series(0.5, 200, rng).into_iter().zip(0..).map(|(y, t)| [t.into(), y]));
        boot.scheme(Scheme::circular_blocks(8)).run(&rows, slope)
    };
    assert_covers(0.0, 94.0, 400, study);
    // The slope's variance is 12 / n³ times the long-run variance, which is 3.
    let ideal = 2.0 * 1.96 * (36.0 / 200f64.powi(3)).sqrt();
    let lengths = (0..100)
        .map(|seed| interval(study(boot(199), &mut rng(seed))))
        .map(|it| it.upper - it.lower);
    assert!(mean(&Vec::from_iter(lengths)) < 1.25 * ideal);
}

#[test]
fn built_ins_stay_in_range_and_hold_their_estimate() {
    for (seed, scheme) in
        (0..200).zip([Scheme::independent(), Scheme::moving_blocks(2)].iter().cycle())
    {
        let (boot, x) =
            (boot(199).scheme(scheme.clone()).skip_failures(), lognormals(6, &mut rng(seed)));
        let y: Vec<f64> = x.iter().map(|x| x.sqrt()).collect();
        let most = x.iter().copied().fold(0.0, f64::max);
        for (result, least, most) in [
            (boot.variance(&x), 0.0, f64::MAX),
            (boot.correlation(&x, &y), -1.0, 1.0),
            (boot.median(&x), 0.0, most),
        ] {
            let (estimate, interval) = (result.as_ref().unwrap().estimate(), interval(result));
            assert!(
                [least, interval.lower, estimate, interval.upper, most].is_sorted(),
                "{interval}"
            );
        }
    }
}

#[test]
fn the_p_value_agrees_with_the_interval() {
    let (x, bits) = (lognormals(25, &mut rng(1)), (0..50).map(|row| row < 9).collect::<Vec<_>>());
    let blocks = boot(9_999).scheme(Scheme::moving_blocks(3));
    let results = [
        boot(9_999).mean(&x),
        boot(9_999).run(&x, mean),
        boot(9_999).mean(&bits),
        blocks.run(&x, autocorrelation),
        boot(9_999).without_jackknife().run(&x, mean),
    ];
    for result in results.map(Result::unwrap) {
        let interval = result.confidence_interval(0.9).unwrap();
        let p_value =
            |null, alternative| result.p_value(interval.method, null, alternative).unwrap();
        for (end, outward, side) in [
            (interval.lower, -1e-6, Alternative::Greater),
            (interval.upper, 1e-6, Alternative::Less),
        ] {
            assert!(
                p_value(end - outward, Alternative::TwoSided) > 0.1
                    && p_value(end + outward, Alternative::TwoSided) < 0.1
            );
            assert!(p_value(end - outward, side) > 0.05 && p_value(end + outward, side) < 0.05);
        }
        assert_eq!(p_value(result.estimate(), Alternative::TwoSided), 1.0);
    }
}
