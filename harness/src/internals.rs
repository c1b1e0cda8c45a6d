//! What heapfit's own tests and benchmarks reach into. It is no part of the API.
#![allow(missing_docs)]

pub use crate::analysis::{Estimate, Verdict, judge};
pub use crate::base::hash::{mix, subseed};
pub use crate::keys::batch::Batch;
pub use crate::keys::file::KeyFile;
pub use crate::keys::generate::Generator;
pub use crate::keys::permutation::Permutation;
pub use crate::keys::stream::Stream;
pub use crate::meter::sites::trace;
pub use crate::meter::watch::Watch;
pub use crate::os::{advise_huge_pages, cpu_time};
pub use crate::record::{Outcome, Reading};

macro_rules! models {
    ($($name:ident),*) => { $(pub mod $name { pub use crate::models::$name::*; })* };
}
models!(bounds, cache, codes, frequency, interval, ring, risk, zipf);
