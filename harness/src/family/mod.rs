//! Families of structures. Each owns a subject trait, a workload, its metrics and its variants.

mod bits;
pub mod bytes;
pub mod cache;
pub mod codes;
pub(crate) mod life;
pub mod membership;
mod presize;
pub mod ring;
pub mod structure;
pub(crate) mod timing;
pub mod top_k;

pub(crate) use timing::Stopwatch;
