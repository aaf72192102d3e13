//! Seeded output, pinned. A change here is a change for users, and goes in the changelog.

use approx::assert_relative_eq;
use emboot::bootstrap::Scheme;

use crate::boot;

#[test]
fn the_rows_of_each_scheme_are_pinned() {
    let schemes = [
        Scheme::independent(),
        Scheme::strata([0, 1, 0, 1, 0, 1, 0]),
        Scheme::clusters([0, 0, 1, 1, 2, 2, 3]),
        Scheme::circular_blocks(3),
        Scheme::stationary_blocks(3.0),
    ];
    let rows = schemes.map(|scheme| {
        boot(2).scheme(scheme).resamples_of(&b"abcdefg"[..]).unwrap().last().unwrap()
    });
    assert_eq!(
        rows.map(|rows| String::from_utf8(rows).unwrap()),
        ["dfcefff", "cbgbgdg", "efabefcd", "defgaba", "defadcd"]
    );
}

#[test]
fn the_rows_of_a_long_sample_are_pinned() {
    let rows: Vec<u32> = (0..1_000).collect();
    let drawn = boot(2).resamples_of(&rows).unwrap().last().unwrap();
    assert_eq!([drawn[0], drawn[1], drawn[500], drawn[999]], [458, 82, 713, 577]);
}

#[test]
fn built_in_replicates_are_pinned() {
    let (distinct, bits): (Vec<u32>, Vec<bool>) = (0..5_000).map(|row| (row, row % 3 == 0)).unzip();
    let results = [
        boot(2).mean(&distinct),
        boot(2).mean(&bits),
        boot(2).median(&distinct),
        boot(2).bayesian(&bits, |_, weights| weights[0]),
    ];
    let replicates = results.map(|result| result.unwrap().replicates()[1]);
    assert_relative_eq!(
        replicates[..],
        [2_470.304_6, 0.33, 2_506.0, 1.192_720_892_332_673e-4][..],
        max_relative = 1e-12
    );
}
