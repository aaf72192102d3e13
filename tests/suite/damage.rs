//! Stored values with a few of their parts changed at random.

use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{rng, seeded};

fn damage(value: &mut Value, rng: &mut emboot::Generator) {
    let goes_deeper = rng.random_bool(0.95);
    let inner = match value {
        Value::Array(items) if goes_deeper => items.iter_mut().choose(rng),
        Value::Object(fields) if goes_deeper => fields.values_mut().choose(rng),
        _ => None,
    };
    if let Some(inner) = inner {
        return damage(inner, rng);
    }
    let others = json!([
        0,
        1,
        2,
        3,
        0.5,
        -1.5,
        5e-324,
        1e15,
        1e300,
        f64::MAX,
        f64::MIN,
        u64::MAX,
        null,
        true
    ]);
    match value {
        Value::Array(items) if rng.random() => items.extend(items.first().cloned()),
        Value::Array(items) => drop(items.pop()),
        _ => *value = others.as_array().unwrap().choose(rng).unwrap().clone(),
    }
}

/// Shows `exercise` each damaged copy that opens, which must be at least one in twenty.
pub fn open_damaged<T: serde::Serialize + DeserializeOwned>(
    whole: &T,
    cases: u32,
    exercise: impl Fn(T),
) {
    let (stored, cases) = (serde_json::to_value(whole).unwrap(), seeded(cases).cases);
    let open = |case: u32| {
        let (mut copy, rng) = (stored.clone(), &mut rng(case.into()));
        (0..=case % 3).for_each(|_| damage(&mut copy, rng));
        serde_json::from_value(copy).ok()
    };
    let opened = (0..cases).filter_map(open).map(exercise).count();
    assert!(opened >= cases as usize / 20, "{opened} of {cases}");
}
