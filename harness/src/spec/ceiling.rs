//! A variant's `ceiling`: where its layout is known to change, so that no figure is given past it.

use super::fields::{CEILING_BYTES, CEILING_N, WHY};
use super::shape;
use super::table::{Checked, Section};
use crate::base::secret;
use crate::record::Model;
use crate::record::metric::LIVE_BYTES;

/// What the table of a variant declares, which may be nothing.
#[derive(Default)]
pub struct Declared {
    pub n: Option<u64>,
    bytes: Option<u64>,
    why: String,
}

impl Declared {
    /// What is left of the `model` of size `n`.
    pub fn bound(&self, model: Model, n: u64) -> Model {
        // Any figure at all is past a ceiling of no bytes.
        let bytes = if self.n.is_some_and(|most| most < n) { Some(0) } else { self.bytes };
        let Some(bytes) = bytes else { return model };
        let live = model.get(&LIVE_BYTES).map_or(0.0, |live| live.ends().1);
        if live >= bytes as f64 { Model::default() } else { model }.ceiling(bytes, &self.why)
    }
}

pub fn read(variant: &Section) -> Checked<Declared> {
    let Some(node) = variant.get("ceiling") else { return Ok(Declared::default()) };
    let table = variant.open(node, "ceiling")?;
    table.allow("field", &shape::ceiling())?;
    let values = table.values(&[CEILING_N.field, CEILING_BYTES.field, WHY.field])?;
    let (n, bytes) = (CEILING_N.read(&values), CEILING_BYTES.read(&values));
    if bytes.is_none() {
        table.require(
            "n",
            "give `n` or `bytes`, as in ceiling = { n = \"2^32\", why = \"Its ids are 32 bits.\" }",
        )?;
    }
    Ok(Declared { n, bytes, why: secret::mask(&WHY.read(&values)) })
}
