use approx::{assert_abs_diff_eq, assert_relative_eq};
use emboot::Generator;
use emboot::bootstrap::{Method, Scheme, block_lengths};
use ndarray::{Array2, Axis};

use crate::published::HORMONE;
use crate::{assert_refused, boot, mean, normals, rng, variance};

fn resampled_rows(scheme: Scheme, rows: usize) -> Vec<Vec<usize>> {
    boot(4_000).scheme(scheme).resamples_of(&(0..rows).collect::<Vec<_>>()).unwrap().collect()
}

#[test]
fn strata_keep_their_places_and_remove_the_variance_between_them() {
    let labels = ["a", "b", "a", "c", "b", "a"];
    let scheme = Scheme::strata(labels).with_certainty([3]).unwrap();
    for rows in resampled_rows(scheme.clone(), 6) {
        assert_eq!(rows.iter().map(|&row| labels[row]).collect::<Vec<_>>(), labels);
    }
    // Sums of squares within the strata are 8, 2 and 0.
    let result = boot(50_000).scheme(scheme).mean(&[1, 100, 3, -50, 102, 5]).unwrap();
    assert_relative_eq!(
        variance(result.replicates()).sqrt(),
        10f64.sqrt() / 6.0,
        max_relative = 0.02
    );
    // Without bias they are 8 · 3/2 and 2 · 2/1.
    assert_relative_eq!(result.standard_error(), 16f64.sqrt() / 6.0, max_relative = 0.02);
}

#[test]
fn clusters_are_drawn_whole_and_count_as_one_unit() {
    let scheme =
        Scheme::clusters_within_strata([1, 2, 1, 1, 2, 2], ['x', 'x', 'x', 'y', 'y', 'y']).unwrap();
    for rows in resampled_rows(scheme, 6) {
        let count = |row| rows.iter().filter(|&&drawn| drawn == row).count();
        assert_eq!((count(0), count(4)), (count(2), count(5)));
        assert_eq!((count(0) + count(1), count(3) + count(4)), (2, 2));
    }
    let units = normals(8, &mut rng(1));
    let repeated: Vec<f64> = units.iter().flat_map(|&value| [value; 5]).collect();
    let clustered =
        boot(999).scheme(Scheme::clusters((0..40).map(|row| row / 5))).run(&repeated, mean);
    let [found, expected] = [clustered, boot(999).run(&units, mean)]
        .map(|result| result.unwrap().confidence_interval(0.9).unwrap());
    assert_abs_diff_eq!(
        [found.lower, found.upper][..],
        [expected.lower, expected.upper][..],
        epsilon = 1e-9
    );
}

#[test]
fn every_row_of_a_stratum_is_as_likely_in_each_of_its_places() {
    // Strata of 2, 3, 5 and 27 rows, interleaved.
    let stratum =
        |row: usize| [19, 13, 7, 1].iter().position(|&step| row.is_multiple_of(step)).unwrap();
    let mut seen = [[0.0; 37]; 37];
    for rows in resampled_rows(Scheme::strata((0..37).map(stratum)), 37) {
        rows.iter().enumerate().for_each(|(place, &row)| seen[place][row] += 1.0);
    }
    let (mut chi_squared, mut freedom) = (0.0, 0.0);
    for (place, seen) in seen.iter().enumerate() {
        let own: Vec<f64> =
            (0..37).filter(|&row| stratum(row) == stratum(place)).map(|row| seen[row]).collect();
        let expected = 4_000.0 / own.len() as f64;
        assert_eq!(own.iter().sum::<f64>(), 4_000.0);
        chi_squared += own.iter().map(|count| (count - expected).powi(2) / expected).sum::<f64>();
        freedom += own.len() as f64 - 1.0;
    }
    assert_abs_diff_eq!(chi_squared, freedom, epsilon = 3.0 * (2.0 * freedom).sqrt());
}

/// Cells are copied in several ways, which depend on their type and on the size of the units.
#[test]
fn the_rows_drawn_do_not_depend_on_their_width_or_type() {
    for rows in [9, 150, 700] {
        let mut schemes = vec![
            Scheme::independent(),
            Scheme::strata((0..rows).map(|row| row % 4)),
            Scheme::clusters((0..rows).map(|row| row * row % 41)),
            Scheme::clusters_within_strata(
                (0..rows).map(|row| row / 2),
                (0..rows).map(|row| row < 4),
            )
            .unwrap(),
            Scheme::moving_blocks(4),
            Scheme::stationary_blocks(2.5),
        ];
        schemes.extend([2, 3, 7].map(|size| Scheme::clusters((0..rows).map(|row| row / size))));
        for scheme in schemes {
            let boot = boot(40).starting_at(30).scheme(scheme);
            let names: Vec<String> = (0..rows).map(|row| row.to_string()).collect();
            let parsed =
                |names: Vec<String>| names.iter().map(|name| name.parse().unwrap()).collect();
            let expected: Vec<Vec<usize>> =
                boot.resamples_of(&names).unwrap().map(parsed).collect();
            for width in 1..=5 {
                let table = Array2::from_shape_fn((rows, width), |(row, column)| 10 * row + column);
                for (found, drawn) in boot.resamples_of(&table).unwrap().zip(&expected) {
                    assert_eq!(found, table.select(Axis(0), drawn));
                }
            }
        }
    }
}

#[test]
fn a_huge_value_does_not_blur_the_blocks_that_miss_it() {
    let mut series = normals(200, &mut rng(3));
    series[0] = 1e15;
    for scheme in [Scheme::circular_blocks(5), Scheme::stationary_blocks(5.0)] {
        let boot = boot(200).scheme(scheme);
        assert_relative_eq!(
            boot.variance(&series).unwrap().replicates(),
            boot.run(&series, variance).unwrap().replicates(),
            max_relative = 1e-9
        );
    }
}

#[test]
fn two_samples_have_their_own_streams_and_schemes() {
    let rows: Vec<usize> = (0..50).collect();
    let shared = |a: &[usize], b: &[usize]| a.iter().zip(b).filter(|(a, b)| a == b).count();
    assert_abs_diff_eq!(
        boot(5_000).two_samples(&rows, &rows, shared).unwrap().mean(),
        1.0,
        epsilon = 0.06
    );
    assert_eq!(boot(50).paired(&rows, &rows, shared).unwrap().mean(), 50.0);
    let mixed = boot(50).schemes(Scheme::independent(), Scheme::strata([0, 0, 1, 1]));
    assert_eq!(
        mixed.two_samples(&rows, &[3.0, 3.0, 8.0, 8.0], |_, b| mean(b)).unwrap().standard_error(),
        0.0
    );
}

#[test]
fn blocks_run_on_as_their_scheme_says() {
    let follows = |pair: &[usize]| pair[1] == (pair[0] + 1) % 10;
    let (moving, circular) = (
        resampled_rows(Scheme::moving_blocks(4), 10),
        resampled_rows(Scheme::circular_blocks(4), 10),
    );
    for rows in moving.iter().chain(&circular) {
        assert!(rows.len() == 10 && rows.chunks(4).all(|block| block.windows(2).all(follows)));
    }
    assert_eq!(
        [moving, circular].map(|all| all.iter().map(|rows| rows[0]).max()),
        [Some(6), Some(9)]
    );

    // A block goes on with probability 3/4, and a new one begins at the next row by a chance of 1/10.
    for (mean_length, expected) in [(4.0, 0.775), (1.0, 0.1)] {
        let stationary = resampled_rows(Scheme::stationary_blocks(mean_length), 10);
        let continued =
            stationary.iter().flat_map(|rows| rows.windows(2)).filter(|pair| follows(pair)).count();
        assert_abs_diff_eq!(continued as f64 / 36_000.0, expected, epsilon = 0.01);
    }
}

/// Expected lengths are from `optimal_block_length` of arch 9.0.0.
#[test]
fn the_automatic_block_length_matches_arch() {
    let lengths = block_lengths(HORMONE).unwrap();
    assert_abs_diff_eq!(
        [lengths.stationary, lengths.circular][..],
        [2.612_037_477_455, 2.990_036_502_526][..],
        epsilon = 1e-10
    );
    assert_eq!(Scheme::moving_blocks_for(HORMONE).unwrap(), Scheme::moving_blocks(3));
    assert_eq!(Scheme::circular_blocks_for([7; 20]).unwrap(), Scheme::circular_blocks(1));

    // A season keeps the window at its widest.
    let seasonal = block_lengths((0..5_000u64).map(|t| t * t * 7_919 % 10_007 + 400 * (t % 12)));
    assert_abs_diff_eq!(seasonal.unwrap().circular, 49.819_798_082_979_67, epsilon = 1e-8);
}

#[test]
fn parametric_and_bayesian_errors_match_their_closed_forms() {
    let values = normals(25, &mut rng(2));
    let parametric =
        boot(20_000).parametric(&values, |rng: &mut Generator| normals(25, rng), mean).unwrap();
    assert_relative_eq!(parametric.standard_error(), 0.2, max_relative = 0.02);

    let weighted = |x: &[f64], weights: &[f64]| ndarray::aview1(x).dot(&ndarray::aview1(weights));
    let expected = (ndarray::aview1(&values).var(0.0) / 26.0).sqrt();
    assert_relative_eq!(
        boot(20_000).bayesian(&values, weighted).unwrap().standard_error(),
        expected,
        max_relative = 0.02
    );
    let stratified = boot(20)
        .scheme(Scheme::strata([0, 1, 1, 1]).with_certainty([0]).unwrap())
        .bayesian(&[4.0, 8.0, 8.0, 8.0], weighted)
        .unwrap();
    assert_abs_diff_eq!(stratified.replicates(), &[7.0; 20][..], epsilon = 1e-12);
}

#[test]
fn a_method_that_does_not_suit_the_scheme_is_refused_by_name() {
    let blocks = boot(99).scheme(Scheme::moving_blocks(3));
    let result = blocks.mean(&HORMONE).unwrap();
    assert_refused(
        result.interval(Method::Bca, 0.9),
        "the BCa interval is not available: its corrections assume independent",
    );
    assert_refused(
        result.interval(Method::Studentized, 0.9),
        "the studentized interval is not available",
    );
    assert!(result.to_string().contains("95% envelope"));
    assert_refused(
        blocks.bayesian(&HORMONE, |_, weights| weights[0]),
        "the Bayesian bootstrap is not available",
    );
    assert_refused(blocks.jackknife(&HORMONE, |x| x[0]), "the jackknife is not available");
    let posterior = boot(99).bayesian(&HORMONE, |_, weights| weights[0]).unwrap();
    assert_refused(posterior.interval(Method::Basic, 0.9), "the basic interval is not available");
}

#[test]
fn a_scheme_that_does_not_fit_the_sample_is_refused() {
    let with = |scheme| boot(9).scheme(scheme).mean(&[1, 2, 3]);
    assert_refused(with(Scheme::strata([0, 1])), "the number of labels is 2, but must be 3");
    assert_refused(with(Scheme::clusters([0, 0, 0])), "its largest stratum, is 1,");
    for scheme in
        [Scheme::moving_blocks(0), Scheme::circular_blocks(3), Scheme::stationary_blocks(f64::NAN)]
    {
        assert_refused(with(scheme), "the block length");
    }
}
