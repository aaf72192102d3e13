//! What a statistic may return.

use std::fmt::Display;

use ndarray::{Array, Dimension};

use super::distribution::Distribution;
use super::family::Names;
use super::joint::JointDistribution;
use crate::error::{Error, require_at_most};
use crate::{Number, limits};

/// What a statistic may return:
///
/// | Output | Result |
/// |---|---|
/// | a number, or [`Studentized`] | [`Distribution`] |
/// | an array, `Vec`, ndarray array or tuple of numbers | [`JointDistribution`] |
/// | a struct of [`params!`](crate::params!) | the same, named by its fields |
/// | an `Option` or `Result` of any of these | the same; `None` and `Err` are failed replicates |
#[diagnostic::on_unimplemented(
    message = "a statistic cannot return `{Self}`",
    note = "return a number, `Studentized`, or an array, `Vec`, ndarray array or tuple of numbers",
    note = "for a struct, derive `Clone` and add `emboot::params!(Name {{ field, field }});`",
    note = "any of these may be wrapped in `Option` or `Result`"
)]
pub trait Output: Sized {
    /// What bootstrapping such a statistic returns.
    type Result: Gathered;

    /// Whether the numbers are a value and its standard error.
    #[doc(hidden)]
    const IS_STUDENTIZED: bool = false;

    /// Appends the numbers, or says why there are none.
    #[doc(hidden)]
    fn write(self, numbers: &mut Vec<f64>) -> Result<(), String>;

    /// The names of the numbers, or none. Only a type that has names asks for an `example`.
    #[doc(hidden)]
    fn names(_example: impl FnOnce() -> Option<Self>) -> Vec<String> {
        Vec::new()
    }

    /// A result without names. There is at least one component.
    #[doc(hidden)]
    fn gather(components: Vec<Distribution>) -> Self::Result {
        Gathered::gather(components)
    }
}

/// One distribution, or several.
pub trait Gathered: Sized {
    /// There is at least one component.
    fn gather(components: Vec<Distribution>) -> Self;

    /// There is a name for each component, or for none.
    #[must_use]
    fn named(self, _names: Vec<String>) -> Self {
        self
    }
}

impl Gathered for Distribution {
    fn gather(mut components: Vec<Distribution>) -> Self {
        components.swap_remove(0)
    }
}

impl Gathered for JointDistribution {
    fn gather(components: Vec<Distribution>) -> Self {
        Self { names: Names::default(), components }
    }

    fn named(self, names: Vec<String>) -> Self {
        Self { names: Names(names), ..self }
    }
}

/// Gives a statistic's result the names that an `example` of its output has.
pub(crate) fn named<O: Output>(result: O::Result, example: impl FnOnce() -> O) -> O::Result {
    result.named(O::names(|| Some(example())))
}

/// The part of [`params!`](crate::params!) that lets a statistic return the struct.
#[doc(hidden)]
#[macro_export]
macro_rules! params_output {
    ($type:ty) => {
        impl $crate::bootstrap::Output for $type {
            type Result = $crate::bootstrap::JointDistribution;

            fn write(self, numbers: &mut Vec<f64>) -> ::std::result::Result<(), String> {
                $crate::Params::append_to(&self, numbers);
                ::std::result::Result::Ok(())
            }

            fn names(example: impl FnOnce() -> Option<Self>) -> Vec<String> {
                let mut paths = Vec::new();
                example().inspect(|example| $crate::Params::append_names(example, "", &mut paths));
                paths.iter().map(|path| path.trim_start_matches('.').to_owned()).collect()
            }
        }
    };
}

/// A statistic with its own standard error, which [`Method::Studentized`](crate::bootstrap::Method) needs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Studentized {
    /// The statistic.
    pub value: f64,
    /// Its standard error, estimated from the same sample.
    pub standard_error: f64,
}

impl<T: Number> Output for T {
    type Result = Distribution;

    #[inline]
    fn write(self, numbers: &mut Vec<f64>) -> Result<(), String> {
        numbers.push(self.value());
        Ok(())
    }
}

impl Output for Studentized {
    type Result = Distribution;
    const IS_STUDENTIZED: bool = true;

    #[inline]
    fn write(self, numbers: &mut Vec<f64>) -> Result<(), String> {
        numbers.extend([self.value, self.standard_error]);
        if self.standard_error < 0.0 {
            Err("its standard error is negative".into())
        } else {
            Ok(())
        }
    }
}

macro_rules! vector_output {
    ([$($generics:tt)*] $type:ty) => {
        impl<T: Number, $($generics)*> Output for $type {
            type Result = JointDistribution;

            fn write(self, numbers: &mut Vec<f64>) -> Result<(), String> {
                numbers.extend(self.iter().map(T::value));
                Ok(())
            }
        }
    };
}
vector_output!([] Vec<T>);
vector_output!([const N: usize] [T; N]);
vector_output!([D: Dimension] Array<T, D>);

macro_rules! tuple_output {
    ($($type:ident $index:tt),+) => {
        impl<$($type: Output),+> Output for ($($type,)+) {
            type Result = JointDistribution;

            fn write(self, numbers: &mut Vec<f64>) -> Result<(), String> {
                $(self.$index.write(numbers)?;)+
                Ok(())
            }
        }
    };
}
tuple_output!(A 0, B 1);
tuple_output!(A 0, B 1, C 2);
tuple_output!(A 0, B 1, C 2, D 3);
tuple_output!(A 0, B 1, C 2, D 3, E 4);
tuple_output!(A 0, B 1, C 2, D 3, E 4, F 5);

impl<O: Output, E: Display> Output for Result<O, E> {
    type Result = O::Result;
    const IS_STUDENTIZED: bool = O::IS_STUDENTIZED;

    fn write(self, numbers: &mut Vec<f64>) -> Result<(), String> {
        self.map_err(|error| error.to_string())?.write(numbers)
    }

    fn names(example: impl FnOnce() -> Option<Self>) -> Vec<String> {
        O::names(|| example()?.ok())
    }
}

impl<O: Output> Output for Option<O> {
    type Result = O::Result;
    const IS_STUDENTIZED: bool = O::IS_STUDENTIZED;

    fn write(self, numbers: &mut Vec<f64>) -> Result<(), String> {
        self.ok_or("it returned None").write(numbers)
    }

    fn names(example: impl FnOnce() -> Option<Self>) -> Vec<String> {
        O::names(|| example()?)
    }
}

/// Appends finite numbers, as many as `width` if that is known, or appends nothing and says why.
#[inline]
pub(crate) fn record(
    output: impl Output,
    width: Option<usize>,
    numbers: &mut Vec<f64>,
) -> Result<(), String> {
    let before = numbers.len();
    let outcome = output.write(numbers).and_then(|()| {
        let new = &numbers[before..];
        match new.iter().find(|number| !number.is_finite()) {
            Some(number) => Err(format!("it returned {number}")),
            None if new.is_empty() || width.is_some_and(|width| width != new.len()) => {
                Err(format!("it returned {} numbers instead of {}", new.len(), width.unwrap_or(1)))
            }
            None => Ok(()),
        }
    });
    outcome.inspect_err(|_| numbers.truncate(before))
}

/// The numbers of a statistic on the original data.
pub(crate) fn estimate_of(output: impl Output) -> crate::Result<Vec<f64>> {
    let mut numbers = Vec::new();
    record(output, None, &mut numbers).map_err(|cause| Error::StatisticFailed { cause })?;
    require_at_most("the statistic's length", numbers.len(), limits::COMPONENTS)?;
    Ok(numbers)
}
