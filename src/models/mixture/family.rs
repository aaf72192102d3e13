//! The kinds of answer that a mixture can model.

use std::fmt::Debug;

use num_traits::AsPrimitive;

pub(super) mod sealed {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
    #[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
    pub enum Kind {
        Bernoulli,
        Categorical,
        Binomial,
    }

    pub trait Sealed {
        const KIND: Kind;
    }
}

pub(super) use sealed::Kind;

/// [`Bernoulli`], [`Categorical`] or [`Binomial`].
pub trait Family: sealed::Sealed + Copy + Debug + PartialEq + Send + Sync + 'static {}

/// A family whose data are a table of rows by items: [`Bernoulli`] or [`Categorical`].
pub trait TableFamily: Family {
    /// The cell type of simulated tables.
    type Code: Copy + 'static;

    #[doc(hidden)]
    fn code(code: i64) -> Self::Code;
}

/// Items answered 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bernoulli {}

/// Items answered with one of several whole-number codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Categorical {}

/// A number of successes out of a number of trials.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binomial {}

macro_rules! family {
    ($name:ident $(, $code:ty)?) => {
        impl sealed::Sealed for $name {
            const KIND: Kind = Kind::$name;
        }

        impl Family for $name {}

        $(impl TableFamily for $name {
            type Code = $code;

            fn code(code: i64) -> $code {
                code.as_()
            }
        })?
    };
}
family!(Bernoulli, u8);
family!(Categorical, i64);
family!(Binomial);
