//! Labels as users hold them, and their numbering.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::number::Number;
use crate::error::{Error, Result};

/// The name of a category: text, a number or a `bool`, or an `Option` of one, or a reference.
///
/// A label is its text, so `7`, `7.0` and `"7"` are the same. `None`, NaN and blank text are
/// missing.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a label",
    note = "use text, an integer or an `Option` of one, or implement `emboot::Label` for your type"
)]
pub trait Label {
    /// The label's text, or `None` if it is missing.
    fn text(&self) -> Option<Cow<'_, str>>;

    /// A number that determines the text, which then need not be written for every row.
    #[doc(hidden)]
    fn number(&self) -> Option<f64> {
        None
    }
}

macro_rules! text_labels {
    ($($type:ty),*) => {$(
        impl Label for $type {
            fn text(&self) -> Option<Cow<'_, str>> {
                Some(Cow::Borrowed(self))
            }
        }
    )*};
}
text_labels!(str, String, Box<str>, Rc<str>, Arc<str>, Cow<'_, str>);

macro_rules! number_labels {
    ($($type:ty),*) => {$(
        impl Label for $type {
            fn text(&self) -> Option<Cow<'_, str>> {
                let text = self.to_string();
                (text != "NaN").then(|| if text == "-0" { "0".into() } else { text.into() })
            }

            #[inline]
            fn number(&self) -> Option<f64> {
                let is_rounded = (9e15..f64::INFINITY).contains(&self.value().abs());
                (!is_rounded).then(|| self.value())
            }
        }
    )*};
}
number_labels!(bool, f32, f64, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);

impl Label for char {
    fn text(&self) -> Option<Cow<'_, str>> {
        Some(self.to_string().into())
    }
}

impl<T: Label + ?Sized> Label for &T {
    fn text(&self) -> Option<Cow<'_, str>> {
        T::text(self)
    }

    #[inline]
    fn number(&self) -> Option<f64> {
        T::number(self)
    }
}

impl<T: Label> Label for Option<T> {
    fn text(&self) -> Option<Cow<'_, str>> {
        self.as_ref()?.text()
    }

    #[inline]
    fn number(&self) -> Option<f64> {
        self.as_ref()?.number()
    }
}

/// Numbers labels as they come. A level is a float, like any other cell: NaN if it is missing.
#[derive(Default)]
pub(crate) struct Numbering {
    of_text: FxHashMap<String, f64>,
    of_number: FxHashMap<u64, f64>,
}

impl Numbering {
    /// An infinite label stays infinite, for the caller to refuse.
    #[inline]
    pub(crate) fn level(&mut self, label: impl Label) -> f64 {
        let Self { of_text, of_number } = self;
        let mut by_text = || match label.text().filter(|text| !text.trim().is_empty()) {
            None => f64::NAN,
            Some(text) => of_text.get(&*text).copied().unwrap_or_else(|| {
                let next = of_text.len() as f64;
                *of_text.entry(text.into_owned()).or_insert(next)
            }),
        };
        match label.number() {
            Some(number) if !number.is_finite() => number,
            Some(number) => *of_number.entry(number.to_bits()).or_insert_with(by_text),
            None => by_text(),
        }
    }

    /// The labels in order, to which `levels` are renumbered, so that the rows' order leaves no
    /// trace. Labels that read as numbers come first, by value.
    pub(crate) fn finish(self, levels: &mut [f64]) -> Vec<String> {
        let valued = |(text, level): (String, f64)| (text.parse().ok(), text, level as usize);
        let mut labels: Vec<(Option<f64>, _, _)> = self.of_text.into_iter().map(valued).collect();
        labels.sort_unstable_by(|a, b| {
            let by_value = a.0.unwrap_or(0.0).total_cmp(&b.0.unwrap_or(0.0));
            a.0.is_none().cmp(&b.0.is_none()).then(by_value).then_with(|| a.1.cmp(&b.1))
        });
        let mut places = vec![0.0; labels.len()];
        labels.iter().enumerate().for_each(|(place, label)| places[label.2] = place as f64);
        for level in levels.iter_mut().filter(|level| level.is_finite()) {
            *level = places[*level as usize];
        }
        labels.into_iter().map(|(_, text, _)| text).collect()
    }
}

/// Refuses two labels that are the same but for letter case or outer spaces: one is a slip.
pub(crate) fn require_distinct(column: &str, labels: &[String], levels: &[f64]) -> Result<()> {
    let mut seen = FxHashMap::default();
    for (level, label) in labels.iter().enumerate() {
        let Some(twin) = seen.insert(label.trim().to_lowercase(), level) else { continue };
        let shown = |level: usize| match levels.iter().position(|&cell| cell == level as f64) {
            Some(row) => format!("{:?} (row {row})", labels[level]),
            None => format!("{:?}", labels[level]),
        };
        let fault = match labels[twin] == *label {
            true => "which are the same",
            false => "which differ only by letter case or outer spaces; spell them alike",
        };
        let problem = format!("has the labels {} and {}, {fault}", shown(twin), shown(level));
        return Err(invalid_column(column, None, problem));
    }
    Ok(())
}

pub(crate) fn invalid_column(name: &str, row: Option<usize>, problem: impl Into<String>) -> Error {
    Error::InvalidColumn { column: name.into(), row, problem: problem.into() }
}

/// The first few of `names`, quoted, for an error.
pub(crate) fn listed<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let mut quoted: Vec<_> = names.into_iter().take(13).map(|name| format!("{name:?}")).collect();
    quoted.iter_mut().skip(12).for_each(|last| *last = "...".into());
    quoted.join(", ")
}
