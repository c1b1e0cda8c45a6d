//! Measure a data structure small, check it against its model, and project it to production size.
//!
//! A program of your own gets the whole command line, over your structures and the built-in ones.
//! Describe any [`structure()`] with closures, or
//! implement a family's trait ([`Set`], [`Issuer`], [`Counter`], [`Router`] or [`Cache`]), install
//! the [`Meter`], and call [`main`]:
//!
//! ```no_run
#![doc = include_str!("../examples/own_set.rs")]
//! ```
//!
//! A [`Variant`] can also have [`Param`]s and a [`Model`]. The structures that heapfit tunes are in
//! [`kernels`], for use in production.

mod analysis;
mod base;
mod builtin;
mod cli;
mod decide;
mod external;
pub mod family;
mod fit;
mod gate;
mod history;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
pub mod kernels;
pub mod keys;
pub mod meter;
pub mod models;
mod os;
mod record;
mod report;
mod run;
mod spec;
mod variant;

pub use anyhow::{Error, Result};
pub use cli::main;
pub use family::cache::{self, Cache};
pub use family::codes::{self, Issuer};
pub use family::membership::{self, Set};
pub use family::ring::{self, Router};
pub use family::structure::{Structure, built, structure};
pub use family::top_k::{self, Counter};
pub use keys::{Key, Keys};
pub use meter::Meter;
pub use record::{Expect, Metric, Model, metric};
pub use variant::{Invalid, Kind, Param, Registry, Setup, Variant, require};
