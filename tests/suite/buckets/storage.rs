//! Stored buckets.

use emboot::bootstrap::Buckets;
use serde_json::{Value, json};

use super::Log;

#[test]
fn buckets_come_back_as_they_were() {
    let summed = Buckets::from_sums(16, [(3, 2, [0.1, -4.0])]).unwrap();
    for buckets in [Log::new(9_000, 1).binned(0.5), summed] {
        let text = serde_json::to_string(&buckets).unwrap();
        assert_eq!(serde_json::from_str::<Buckets>(&text).unwrap(), buckets);
    }
}

fn sample() -> Buckets {
    let mut buckets = Buckets::with_size(2, 4).unwrap().with_quantiles(1, 0.1).unwrap();
    buckets
        .push_columns(&["ann", "bo", "ann", "7"], &[[1e9, 2.0, 0.1, 0.0], [5.0, 5.1, -3.0, 0.0]])
        .unwrap();
    buckets
}

#[test]
fn format_1_opens() {
    let stored: Buckets = serde_json::from_str(include_str!("buckets_v1.json")).unwrap();
    assert_eq!(stored, sample());
}

#[test]
fn damage_is_refused() {
    for (place, value, words) in [
        ("/format", json!(2), "format version"),
        ("/columns", json!(u32::MAX), "number of sums"),
        ("/counts", json!([0, 0, 0, 0]), "no rows"),
        ("/sums/0/0", json!(1e308), "sum 0 of bucket 0"),
        ("/quantiles/0/column", json!(2), "below 2"),
        ("/quantiles/0/bins", json!([]), "do not match"),
        ("/quantiles/0/bins/0/counts/0/0", json!(4), "do not match"),
        ("/quantiles/0/bins/0/counts", json!([]), "do not match"),
        ("/quantiles/0/bins/0/seen/1", json!(f64::NAN.to_bits()), "is NaN"),
    ] {
        let mut stored: Value = serde_json::to_value(sample()).unwrap();
        *stored.pointer_mut(place).unwrap() = value;
        let message = serde_json::from_value::<Buckets>(stored).unwrap_err().to_string();
        assert!(message.contains(words), "{place}: {message}");
    }
}

#[test]
fn damaged_buckets_are_refused_or_work() {
    crate::damage::open_damaged(
        &Log::new(9, 1).fill(Buckets::with_size(1, 4).unwrap().with_quantiles(0, 0.5).unwrap()),
        3_000,
        |mut buckets| {
            super::robustness::exercise(&buckets, 1.0);
            let _ = buckets.push(1, &[2.0]);
            buckets
                .merge(&buckets)
                .iter()
                .for_each(|both| _ = super::robustness::exercise(both, 0.5));
        },
    );
}
