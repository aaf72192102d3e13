//! The serialised form of bootstrap results.

use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::distribution::{Distribution, Studentization};
use super::joint::JointDistribution;
use super::output::Gathered;
use crate::bootstrap::intervals::evidence::{Evidence, Kind, Proportion, Spread};
use crate::bootstrap::intervals::jackknife::{Expansion, Summary};
use crate::data::versioned::{self, Version};
use crate::error::{Error, Result, require, require_at_most, require_each, require_size};
use crate::limits;
use crate::resample::replicates::Provenance;

/// Format 2 adds the last two.
#[rustfmt::skip]
const FIELDS: &[&str] = &[
    "format", "estimate", "replicates", "studentization", "jackknife", "expansion", "has_thin_tail",
    "provenance", "evidence", "name",
];
const FORMATS: [&[&str]; 2] = [FIELDS.split_at(8).0, FIELDS];

#[derive(Deserialize)]
struct Stored {
    format: Version<2>,
    estimate: f64,
    replicates: Vec<f64>,
    studentization: Option<Studentization>,
    jackknife: std::result::Result<Summary, String>,
    expansion: Option<Expansion>,
    has_thin_tail: bool,
    provenance: Provenance,
    #[serde(default)]
    evidence: Option<Evidence>,
    #[serde(default)]
    name: Option<String>,
}

fn within(what: &str, value: f64, least: f64, most: f64) -> Result<()> {
    require((least..=most).contains(&value), what, value, &format!("from {least:?} to {most:?}"))
}

fn validate(Evidence { range: [least, most], spread, kind, .. }: &Evidence) -> Result<()> {
    within("the top of the range", most.unwrap_or(f64::MAX), least.unwrap_or(f64::MIN), f64::MAX)?;
    if let Some(Spread { standard_error, degrees_of_freedom }) = *spread {
        within("the standard error", standard_error, 0.0, f64::MAX)?;
        within("the number of degrees of freedom", degrees_of_freedom, 1.0, f64::MAX)?;
    }
    let Kind::Proportions(proportions) = kind else { return Ok(()) };
    proportions.iter().try_for_each(|&Proportion { share, weight, rows, units }| {
        within("a proportion", share, 0.0, 1.0)?;
        within("the weight of a proportion", weight, f64::MIN, f64::MAX)?;
        within("the number of rows or units", rows.min(units), 0.5, f64::MAX)
    })
}

impl Stored {
    fn open(self) -> Result<Distribution> {
        let Self { estimate, jackknife, expansion, has_thin_tail, provenance, evidence, .. } = self;
        let is_complete = (evidence.is_some() || self.name.is_some()) == (self.format.0 == 2);
        let expected = "2 with evidence or a name, 1 without";
        require(is_complete, "the format version", self.format.0.into(), expected)?;
        evidence.iter().try_for_each(validate)?;
        let skipped = provenance.first.saturating_add(provenance.failures);
        require_at_most("the number of resamples", skipped, limits::STORED_NUMBERS)?;
        if let Ok(Summary { bias, standard_error, acceleration, .. }) = &jackknife {
            let figures = [bias, standard_error, acceleration];
            require_each("jackknife figure", figures, "finite", f64::is_finite)?;
        }
        if let Some(Expansion { multiple, degrees_of_freedom }) = expansion {
            within("the expansion", multiple, 0.5, 2.0)?;
            within("the number of degrees of freedom", degrees_of_freedom, 1.0, f64::MAX)?;
        }
        let bare = Distribution::new(estimate, self.replicates, provenance);
        let studentization = self.studentization;
        Distribution { studentization, jackknife, expansion, has_thin_tail, evidence, ..bare }
            .validated()
    }
}

/// A distribution, and its name if it is a component that has one.
struct Named<D, N>(D, Option<N>);

impl Serialize for Named<&Distribution, &String> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let Self(result, name) = self;
        // What was opened from format 1 is stored as it was, unless it has gained a name.
        let format = Version::<2>(if result.evidence.is_some() || name.is_some() { 2 } else { 1 });
        let count = FORMATS[format.0 as usize - 1].len();
        let mut stored = serializer.serialize_struct("Stored", count)?;
        stored.serialize_field("format", &format)?;
        stored.serialize_field("estimate", &result.estimate)?;
        stored.serialize_field("replicates", &result.replicates)?;
        stored.serialize_field("studentization", &result.studentization)?;
        stored.serialize_field("jackknife", &result.jackknife)?;
        stored.serialize_field("expansion", &result.expansion)?;
        stored.serialize_field("has_thin_tail", &result.has_thin_tail)?;
        stored.serialize_field("provenance", &result.provenance)?;
        if format.0 == 2 {
            stored.serialize_field("evidence", &result.evidence)?;
            stored.serialize_field("name", name)?;
        }
        stored.end()
    }
}

impl<'de> Deserialize<'de> for Named<Distribution, String> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let stored: Stored = versioned::open(deserializer, &FORMATS)?;
        let name = stored.name.clone();
        Ok(Self(stored.open().map_err(de::Error::custom)?, name))
    }
}

impl Serialize for Distribution {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        Named(self, None).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Distribution {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Named::deserialize(deserializer).map(|Named(result, _)| result)
    }
}

/// A list of its components, each of which carries the format version and its name.
impl Serialize for JointDistribution {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let named = |(index, component)| Named(component, self.names.0.get::<usize>(index));
        serializer.collect_seq(self.components.iter().enumerate().map(named))
    }
}

fn line_up(named: Vec<Named<Distribution, String>>) -> Result<JointDistribution> {
    let names: Option<Vec<String>> = named.iter().map(|Named(_, name)| name.clone()).collect();
    let components: Vec<_> = named.into_iter().map(|Named(component, _)| component).collect();
    let first = components.first().ok_or(Error::Empty { what: "the list of components" })?;
    for other in &components {
        require_size(
            "the number of replicates of a component",
            other.replicates.len(),
            first.replicates.len(),
        )?;
    }
    Ok(JointDistribution::gather(components).named(names.unwrap_or_default()))
}

impl<'de> Deserialize<'de> for JointDistribution {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        line_up(Vec::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
