//! The serialised form of a mixture's parameters.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::MixtureParams;
use super::family::{Family, Kind};
use super::items::Items;
use super::parameters::{Parameters, Regression};
use crate::error::{Error, Result, require_format, require_size};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    family: Kind,
    /// Of each item.
    codes: Vec<Vec<i64>>,
    weights: Vec<f64>,
    /// Of each class, for every category of every item.
    probabilities: Vec<Vec<f64>>,
    regression: Option<Regression>,
}

impl Stored {
    fn open<F: Family>(self) -> Result<MixtureParams<F>> {
        require_format(self.format, FORMAT)?;
        let items = Items::from_codes(&self.codes)?;
        let suits_family = match F::KIND {
            Kind::Bernoulli => items == Items::binary(items.len()),
            Kind::Binomial => items == Items::binary(1),
            Kind::Categorical => true,
        };
        if self.family != F::KIND || !suits_family {
            let reason = format!("the stored family or its codes are not {:?}", F::KIND);
            return Err(Error::unavailable("loading", reason));
        }
        for class in &self.probabilities {
            require_size(
                "the number of probabilities of a class",
                class.len(),
                items.categories(),
            )?;
        }
        let Self { weights, regression, .. } = self;
        let probabilities = self.probabilities.concat();
        MixtureParams::validated(Parameters {
            items: Arc::new(items),
            weights,
            probabilities,
            regression,
        })
    }
}

impl<F: Family> Serialize for MixtureParams<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let params = &self.inner;
        let stored = Stored {
            format: FORMAT,
            family: F::KIND,
            codes: (0..params.items.len()).map(|item| params.items.codes(item).to_vec()).collect(),
            weights: params.weights.clone(),
            probabilities: (0..params.classes())
                .map(|class| params.of_class(class).to_vec())
                .collect(),
            regression: params.regression.clone(),
        };
        stored.serialize(serializer)
    }
}

impl<'de, F: Family> Deserialize<'de> for MixtureParams<F> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Stored::deserialize(deserializer)?.open().map_err(serde::de::Error::custom)
    }
}
