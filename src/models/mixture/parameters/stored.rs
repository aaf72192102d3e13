//! The serialised form of a mixture's parameters.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::layout::Layout;
use super::typed::MixtureParams;
use super::values::Parameters;
use crate::data::design::{Design, Term};
use crate::data::versioned::{self, Version};
use crate::emission::binomial::Trials;
use crate::emission::contract::Emission;
use crate::emission::discrete::items::{Coding, Items};
use crate::emission::mixed::parts::{Product, Variable};
use crate::emission::normal::{Covariance, Normal};
use crate::emission::poisson::Rates;
use crate::error::{Error, Result, require_size};
use crate::models::mixture::families::family::{Family, Tag};
use crate::models::mixture::membership::basis::Basis;
use crate::models::mixture::membership::logit::Logit;

/// Format 1 has the first six.
#[rustfmt::skip]
const FIELDS: &[&str] = &[
    "format", "family", "codes", "weights", "classes", "regression",
    "shared", "details", "item_names", "covariate_names", "terms",
];

#[derive(Serialize, Deserialize)]
struct Stored {
    format: Version<2>,
    family: Tag,
    /// Of each item, if they are binary, categorical or binomial.
    codes: Vec<Vec<i64>>,
    weights: Vec<f64>,
    /// The emission's numbers of each class.
    #[serde(alias = "probabilities")]
    classes: Vec<Vec<f64>>,
    regression: Option<Regression>,
    #[serde(default)]
    shared: Vec<f64>,
    #[serde(default)]
    details: Option<Details>,
    #[serde(default)]
    item_names: Vec<String>,
    #[serde(default)]
    covariate_names: Vec<String>,
    #[serde(default)]
    terms: Vec<Term>,
}

#[derive(Serialize, Deserialize)]
struct Regression {
    width: usize,
    coefficients: Vec<f64>,
    basis: Option<Arc<Basis>>,
}

/// What the codes do not say of an emission. Binary formats number the variants, so only append.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Details {
    Placeholders,
    Rates { columns: u32, exposure: Option<f64> },
    Normal { columns: u32, shape: Covariance },
    Columns(Vec<Variable>),
}

impl Stored {
    fn new(family: Tag, params: &Parameters) -> Self {
        let Layout { membership, item_names, covariate_names, design, .. } = &*params.layout;
        let (codes, details) = describe(params);
        let regression = |logit: &Logit| Regression {
            width: logit.width,
            coefficients: params.membership().to_vec(),
            basis: logit.basis.clone(),
        };
        Self {
            format: Version(2),
            family,
            codes,
            weights: params.weights().to_vec(),
            classes: (0..params.classes()).map(|class| params.of_class(class).to_vec()).collect(),
            regression: membership.logit().map(regression),
            shared: params.shared().to_vec(),
            details,
            item_names: item_names.to_vec(),
            covariate_names: covariate_names.to_vec(),
            terms: design.terms.clone(),
        }
    }

    fn emission(&self, family: Tag) -> Result<Arc<dyn Emission>> {
        let items = self.codes.len();
        let is_binary = items > 0 && self.codes.iter().all(|codes| *codes == [0, 1]);
        Ok(match (Some(family).filter(|&ours| ours == self.family), &self.details) {
            (Some(Tag::Bernoulli), None) if is_binary => Arc::new(Items::binary(items)),
            (Some(Tag::Binomial), None) if is_binary && items == 1 => Arc::new(Trials),
            (Some(Tag::Categorical), None) => Arc::new(Items::from_codes(&self.codes)?),
            (Some(Tag::Categorical), Some(Details::Placeholders)) => {
                let mut items = Items::from_codes(&self.codes)?;
                items.coding = Coding::Placeholders;
                Arc::new(items)
            }
            (Some(Tag::Poisson), &Some(Details::Rates { columns: columns @ 1.., exposure })) => {
                Arc::new(Rates::with_exposure(columns as usize, exposure)?)
            }
            (Some(Tag::Gaussian), &Some(Details::Normal { columns: columns @ 1.., shape })) => {
                Arc::new(Normal::new(columns as usize, shape))
            }
            (Some(Tag::MixedType), Some(Details::Columns(variables))) => {
                Arc::new(Product::new(variables.clone())?)
            }
            _ => {
                let reason = format!("the stored family or its columns are not {family:?}");
                return Err(Error::unavailable("loading", reason));
            }
        })
    }

    fn open(self, family: Tag) -> Result<Parameters> {
        let emission = self.emission(family)?;
        for class in &self.classes {
            require_size("the count of a class's numbers", class.len(), emission.numbers())?;
        }
        require_size("the count of shared numbers", self.shared.len(), emission.shared())?;
        let numbers = [self.classes.concat(), self.shared].concat();
        let mut params = Parameters::new(emission, &self.weights, &numbers)?;
        if let Some(Regression { width, coefficients, basis }) = self.regression {
            params = params.with_logit(Logit { width, basis }, &coefficients)?;
        }

        let layout = Arc::make_mut(&mut params.layout);
        let (design, covariates) = (Design { terms: self.terms }, layout.membership.covariates());
        let lists = [
            ("the number of item names", self.item_names.len(), layout.emission.items()),
            ("the number of covariate names", self.covariate_names.len(), covariates),
            ("the number of columns of the terms", design.width(), covariates),
        ];
        let mut given = lists.into_iter().filter(|&(_, found, _)| found > 0);
        given.try_for_each(|(what, found, expected)| require_size(what, found, expected))?;
        (layout.item_names, layout.covariate_names, layout.design) =
            (self.item_names.into(), self.covariate_names.into(), design.into());
        Ok(params)
    }
}

fn describe(params: &Parameters) -> (Vec<Vec<i64>>, Option<Details>) {
    if let Some(items) = params.emission_as::<Items>() {
        let codes = (0..items.items()).map(|item| items.codes(item).to_vec()).collect();
        (codes, (items.coding == Coding::Placeholders).then_some(Details::Placeholders))
    } else if let Some(&Rates { columns, exposure }) = params.emission_as() {
        (Vec::new(), Some(Details::Rates { columns: columns as u32, exposure }))
    } else if let Some(&Normal { width, shape, .. }) = params.emission_as() {
        (Vec::new(), Some(Details::Normal { columns: width as u32, shape }))
    } else if let Some(Product { variables, .. }) = params.emission_as() {
        (Vec::new(), Some(Details::Columns(variables.clone())))
    } else {
        (vec![vec![0, 1]], None)
    }
}

impl<F: Family> Serialize for MixtureParams<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        Stored::new(F::TAG, &self.inner).serialize(serializer)
    }
}

impl<'de, F: Family> Deserialize<'de> for MixtureParams<F> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let stored: Stored = versioned::open(deserializer, &[&FIELDS[..6], FIELDS])?;
        stored.open(F::TAG).map(Self::from_inner).map_err(serde::de::Error::custom)
    }
}
