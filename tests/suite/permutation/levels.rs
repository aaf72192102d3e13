//! How often true nulls are rejected. `--nocapture` prints the rates.

use emboot::Generator;
use emboot::bootstrap::Alternative::TwoSided;
use emboot::bootstrap::{Scheme, Statistic};
use emboot::permutation::Permutation;
use ndarray::Array2;
use rand::RngExt;
use rayon::prelude::*;

use super::{difference, permutation};
use crate::families::{correlated, holm};
use crate::{normals, rng};

const TRIALS: u64 = 10_000;

/// The percentage of trials in which `rejects`. Near 5 its standard error is 0.22.
fn rate(name: &str, rejects: impl Fn(Permutation, &mut Generator) -> bool + Sync) -> f64 {
    let trial = |&seed: &u64| rejects(permutation(199).seed(seed), &mut rng(seed));
    let rate = 100.0 * (0..TRIALS).into_par_iter().filter(trial).count() as f64 / TRIALS as f64;
    println!("{name}: {rate:.1}");
    rate
}

fn spread(rows: usize, deviation: f64, rng: &mut Generator) -> Vec<f64> {
    normals(rows, rng).iter().map(|value| value * deviation).collect()
}

fn rejects(permutation: Permutation, a: &[f64], b: &[f64], statistic: Statistic) -> bool {
    permutation.compare(a, b, statistic).unwrap().p_value(TwoSided) <= 0.05
}

#[test]
fn studentizing_keeps_the_level_under_unequal_sizes_and_spreads() {
    let plain = rate("plain difference", |permutation, rng| {
        let (a, b) = (spread(20, 3.0, rng), spread(80, 1.0, rng));
        permutation.two_samples(&a, &b, difference).unwrap().p_value(TwoSided) <= 0.05
    });
    assert!(plain > 20.0);
    for (statistic, most) in [(Statistic::Mean, 6.0), (Statistic::Median, 6.0)] {
        for [first, second] in [[3.0, 1.0], [1.0, 3.0]] {
            let rate = rate(&format!("{statistic:?}, {first} and {second}"), |permutation, rng| {
                rejects(permutation, &spread(20, first, rng), &spread(80, second, rng), statistic)
            });
            assert!((3.5..most).contains(&rate));
        }
    }
    let of_medians = rate("medians of equal samples", |permutation, rng| {
        rejects(permutation, &spread(20, 4.0, rng), &normals(20, rng), Statistic::Median)
    });
    let of_tails = rate("0.9 quantiles", |permutation, rng| {
        let a: Vec<f64> = normals(50, rng).iter().map(|z| 3.0 * z - 2.0 * 1.281_552).collect();
        rejects(permutation, &a, &normals(150, rng), Statistic::Quantile(0.9))
    });
    assert!((4.0..6.8).contains(&of_medians) && (4.0..6.0).contains(&of_tails));
}

#[test]
fn variances_are_compared_wherever_the_means_lie() {
    for (first, second, apart) in [(50, 100, 2.0), (10, 10, 0.0), (10, 10, 30.0), (50, 50, 1e4)] {
        let rate =
            rate(&format!("variances of {first}, means {apart} apart"), |permutation, rng| {
                let a: Vec<f64> = normals(first, rng).iter().map(|value| value + apart).collect();
                rejects(permutation, &a, &normals(second, rng), Statistic::Variance)
            });
        assert!((3.5..6.5).contains(&rate));
    }
}

#[test]
fn equal_arms_of_mostly_zeros_are_rejected_no_more_than_the_level() {
    for rows in [30, 200, 1_000] {
        let rate = rate(&format!("91% zeros, {rows}"), |permutation, rng| {
            let mut arm = || -> Vec<f64> {
                let amounts = normals(rows, rng).into_iter();
                amounts.map(|z| if rng.random_bool(0.09) { z.exp() } else { 0.0 }).collect()
            };
            rejects(permutation, &arm(), &arm(), Statistic::Mean)
        });
        assert!(rate < 5.7);
    }
}

#[test]
fn clusters_and_strata_keep_the_level() {
    // Cluster c has 1 + c % 5 rows, and those of the first sample vary twice as much.
    let clusters: Vec<usize> = (0..45).flat_map(|c| std::iter::repeat_n(c, 1 + c % 5)).collect();
    let scheme = Scheme::clusters(&clusters);
    for statistic in [Statistic::Mean, Statistic::Median] {
        let rate = rate(&format!("{statistic:?} of clusters"), |permutation, rng| {
            let effects = normals(45, rng);
            let row =
                |(&c, noise): (&usize, f64)| (effects[c] + noise) * if c < 15 { 2.0 } else { 1.0 };
            let rows: Vec<f64> = clusters.iter().zip(normals(135, rng)).map(row).collect();
            rejects(permutation.scheme(scheme.clone()), &rows[..45], &rows[45..], statistic)
        });
        assert!((4.0..6.2).contains(&rate));
    }

    // The first sample has a fifth of one stratum and half of another, which lies far higher.
    let strata: Vec<bool> = (0..200).map(|row| (20..120).contains(&row)).collect();
    let scheme = Scheme::strata(&strata);
    let rate = rate("strata", |permutation, rng| {
        let noise = [spread(70, 3.0, rng), spread(130, 1.0, rng)].concat();
        let rows: Vec<f64> =
            noise.iter().zip(&strata).map(|(x, &high)| x + 50.0 * f64::from(high)).collect();
        rejects(permutation.scheme(scheme.clone()), &rows[..70], &rows[70..], Statistic::Mean)
    });
    assert!((4.0..6.0).contains(&rate));
}

#[test]
fn strata_of_different_allocations_hide_no_effect_in_either_direction() {
    let strata: Vec<bool> = (0..200).map(|row| (20..120).contains(&row)).collect();
    let within = permutation(999).scheme(Scheme::strata(&strata));
    for (statistic, shift, scale) in [
        (Statistic::Median, -1.0, 1.0),
        (Statistic::Median, 1.0, 1.0),
        (Statistic::Variance, 0.0, 0.5),
        (Statistic::Variance, 0.0, 2.0),
    ] {
        let mut rows = normals(200, &mut rng(1));
        rows[..70].iter_mut().for_each(|row| *row = *row * scale + shift);
        rows.iter_mut().zip(&strata).for_each(|(row, &high)| *row += 50.0 * f64::from(high));
        assert!(rejects(within.clone(), &rows[..70], &rows[70..], statistic), "{statistic:?}");
        if statistic == Statistic::Median {
            let found = within.shift_interval(&rows[..70], &rows[70..], statistic, 0.99).unwrap();
            assert!(found.contains(&shift) && found.end() - found.start() < 1.5, "{found:?}");
        }
    }
}

#[test]
fn the_shift_interval_covers() {
    let covers = |&seed: &u64| {
        let a: Vec<f64> = normals(8, &mut rng(seed)).iter().map(|z| z.exp() + 3.0).collect();
        let b: Vec<f64> = normals(12, &mut rng(!seed)).iter().map(|z| z.exp()).collect();
        permutation(99)
            .seed(seed)
            .shift_interval(&a, &b, Statistic::Mean, 0.9)
            .unwrap()
            .contains(&3.0)
    };
    assert!((875..=925).contains(&(0..1_000).filter(covers).count()));
}

#[test]
fn stepping_down_holds_the_familys_error_with_more_power_than_holm() {
    let metrics = [("", Statistic::Mean); 20];
    let trial = |seed| {
        let rng = &mut rng(seed);
        let effects = Array2::from_shape_fn((1, 20), |(_, at)| if at < 2 { 0.8 } else { 0.0 });
        let (a, b) = (correlated(30, rng) + effects, correlated(30, rng));
        let tests = permutation(599).seed(seed).compare_metrics(&a, &b, &metrics).unwrap();
        let adjusted = tests.adjusted_p_values(TwoSided);
        let raw: Vec<f64> = tests.components().iter().map(|test| test.p_value(TwoSided)).collect();
        let rejected = |p: &[f64]| p.iter().filter(|&&p| p <= 0.05).count();
        [rejected(&adjusted[2..]).min(1), rejected(&adjusted[..2]), rejected(&holm(&raw)[..2])]
    };
    let trials: Vec<[usize; 3]> = (0..6_000).into_par_iter().map(trial).collect();
    let [errors, found, by_holm] =
        [0, 1, 2].map(|at| trials.iter().map(|trial| trial[at]).sum::<usize>());
    println!("of 6,000: {errors} erred; of 12,000 effects: {found} found, by Holm {by_holm}");
    // The central 99% of a binomial count of 6,000 at 5%, by R's `qbinom`: 4.3% to 5.7%.
    assert!((257..=344).contains(&errors) && found > by_holm + 600);
}
