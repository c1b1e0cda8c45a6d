//! Declared settings. One declaration serves checking, reading, `heapfit list` and the schema.

use std::{marker::PhantomData, path::PathBuf};

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::value::Values;

/// The values that a setting takes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Kind {
    /// `true` or `false`.
    Flag,
    /// A whole number in this range, such as `100_000` or `"1M"`.
    Count(u64, u64),
    /// A number in this range.
    Number(f64, f64),
    /// A number strictly between 0 and 1, such as `1e-4` or `"1%"`.
    Probability,
    /// A share, always with its percent sign.
    Percent,
    /// A size, such as `"2 GiB"`.
    Bytes,
    /// Any text.
    Text,
    /// A name, or a number from 1.
    Column,
    /// One of these words.
    Choice(&'static [&'static str]),
    /// A path, relative to the spec.
    Path,
    /// A list of texts, which is one value and not a sweep.
    Words,
}

impl Kind {
    /// What it takes, in words.
    pub fn describe(self) -> String {
        match self {
            Self::Flag => "true or false".into(),
            Self::Count(min, max) if max >= 1 << 40 => format!("a whole number from {min}"),
            Self::Count(min, max) => format!("a whole number from {min} to {max}"),
            Self::Number(min, f64::MAX) => format!("a number from {min}"),
            Self::Number(min, max) => format!("a number from {min} to {max}"),
            Self::Probability => "a number above 0 and below 1".into(),
            Self::Percent => "a percentage, such as \"0.5%\"".into(),
            Self::Bytes => "a size, such as \"2 GiB\"".into(),
            Self::Text => "text in quotes".into(),
            Self::Column => "a name in quotes, or a number from 1".into(),
            Self::Choice(words) => format!("one of {}", words.join(", ")),
            Self::Path => "a path in quotes".into(),
            Self::Words => "a list of texts".into(),
        }
    }
}

/// A setting, without its Rust type.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Field {
    /// Its name in a spec.
    pub name: &'static str,
    /// What it means.
    pub about: &'static str,
    /// The values that it takes.
    pub kind: Kind,
    /// Its value when left out, as TOML.
    pub default: Option<&'static str>,
    /// Whether leaving it out is an error.
    pub required: bool,
}

/// A setting that reads as `T`. It starts optional; [`or`](Param::or) gives it a default.
///
/// ```
/// use heapfit::Param;
/// const SHARDS: Param<u64> = Param::count("shards", 1, 64, "Tables to split keys over").or("16");
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Param<T> {
    /// Its description.
    pub field: Field,
    reads_as: PhantomData<fn() -> T>,
}

impl<T> Param<T> {
    /// A setting of any kind. `T` must be able to hold its values.
    pub const fn new(name: &'static str, kind: Kind, about: &'static str) -> Self {
        let field = Field { name, about, kind, default: None, required: false };
        Self { field, reads_as: PhantomData }
    }
}

impl<T: DeserializeOwned> Param<T> {
    /// Its value in `values`.
    ///
    /// # Panics
    /// If it has to have a value and has none, because it was never declared.
    pub fn read(&self, values: &Values) -> T {
        let name = self.field.name;
        T::deserialize(values.get(name).unwrap_or(&Value::Null))
            .unwrap_or_else(|_| panic!("`{name}` is read but not declared with `Variant::param`"))
    }
}

impl<T> Param<Option<T>> {
    /// Gives it a default, written as in a spec.
    pub const fn or(self, default: &'static str) -> Param<T> {
        Param { field: Field { default: Some(default), ..self.field }, reads_as: PhantomData }
    }

    /// Makes it an error to leave it out.
    pub const fn required(self) -> Param<T> {
        Param { field: Field { required: true, ..self.field }, reads_as: PhantomData }
    }
}

impl Param<bool> {
    /// A switch that is off by default.
    pub const fn flag(name: &'static str, about: &'static str) -> Self {
        Param::<Option<bool>>::new(name, Kind::Flag, about).or("false")
    }
}

impl Param<Option<u64>> {
    /// A whole number from `min` to `max`.
    pub const fn count(name: &'static str, min: u64, max: u64, about: &'static str) -> Self {
        Self::new(name, Kind::Count(min, max), about)
    }
}

impl Param<Option<f64>> {
    /// A number from `min` to `max`.
    pub const fn number(name: &'static str, min: f64, max: f64, about: &'static str) -> Self {
        Self::new(name, Kind::Number(min, max), about)
    }

    /// A number strictly between 0 and 1.
    pub const fn probability(name: &'static str, about: &'static str) -> Self {
        Self::new(name, Kind::Probability, about)
    }
}

impl Param<Option<String>> {
    /// Any text.
    pub const fn text(name: &'static str, about: &'static str) -> Self {
        Self::new(name, Kind::Text, about)
    }

    /// One of `words`.
    pub const fn choice(
        name: &'static str,
        words: &'static [&'static str],
        about: &'static str,
    ) -> Self {
        Self::new(name, Kind::Choice(words), about)
    }
}

impl Param<Option<PathBuf>> {
    /// A path, which is resolved from the spec's folder.
    pub const fn path(name: &'static str, about: &'static str) -> Self {
        Self::new(name, Kind::Path, about)
    }
}
