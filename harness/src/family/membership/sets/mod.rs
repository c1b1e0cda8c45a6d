//! Sets that keep whole keys or ids.

mod bitmap;
mod boxed_set;
mod btree_set;
mod inline_set;
#[cfg(feature = "peers")]
mod roaring_model;
#[cfg(feature = "peers")]
mod roaring_set;
mod sorted_array;
mod swiss_set;

use crate::models::fingerprint;
use crate::record::Model;
use crate::variant::{Invalid, Setup, Variant, require};

pub fn variants() -> Vec<Variant> {
    vec![
        boxed_set::keys(),
        boxed_set::digests(),
        inline_set::variant(),
        swiss_set::variant(),
        btree_set::variant(),
        bitmap::variant(),
        sorted_array::variant(),
        #[cfg(feature = "peers")]
        roaring_set::variant(),
    ]
}

/// The rate of a set of [`Key::int`](crate::Key::int), which is a 64-bit hash where keys are text.
fn int_key_rate(setup: &Setup) -> f64 {
    if setup.keys.is_text() { fingerprint::floor(setup.n, 64.0) } else { 0.0 }
}

/// The bytes of `model`, which assumes uniform ids in a random order, unless the keys are not so.
fn if_uniform(setup: &Setup, model: impl FnOnce() -> Model) -> Model {
    let bytes = if setup.keys.is_uniform() { model() } else { Model::default() };
    bytes.fp_rate(int_key_rate(setup), 0.0)
}

fn needs_integers(setup: &Setup, name: &str) -> Result<(), Invalid> {
    let message = format!("`{name}` needs integer keys: {}", setup.keys.how_to_get_ids());
    require(!setup.keys.is_text(), "use", message)
}
