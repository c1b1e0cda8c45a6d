//! Brings the records of format 1 up to date.
//!
//! Serde already reads that format's arrays as the named fields that they stand for. What is left
//! is its growth, and facts that its readers worked out from a family's names.

use serde::Deserialize;
use serde::de::Error;

use super::metric::LIVE_BYTES;
use super::{FORMAT, Growth, Header, Reading, Record};
use crate::base::secret;

pub fn upgrade_header(header: &mut Header) {
    let plan = &mut header.plan;
    header.format = FORMAT;
    plan.keys_repeat = plan.keys.contains_key("distinct");
    for metric in &mut plan.metrics {
        metric.invariant = matches!(
            (&*plan.family, &*metric.name),
            ("membership", "false_negatives") | ("top-k", "keys")
        );
    }
    plan.is_unrelated =
        plan.variants.iter().any(|variant| variant.swept.iter().any(|name| name == "scan"));
    plan.variants.iter_mut().for_each(|variant| variant.is_bound = variant.uses == "belady");
    for (name, value) in plan.variants.iter_mut().flat_map(|variant| &mut variant.params) {
        *value = secret::mask_setting(name, value);
    }
    plan.source = secret::mask(&plan.source);
}

/// Completes the `record` that was read from `line`.
pub fn upgrade_record(record: &mut Record, line: &str, header: &Header) -> serde_json::Result<()> {
    #[derive(Deserialize)]
    struct Line {
        cell: Cell,
    }
    #[derive(Deserialize)]
    struct Cell {
        outcome: Outcome,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Outcome {
        growth: Growth,
    }

    let (growth, outcome) =
        (serde_json::from_str::<Line>(line)?.cell.outcome.growth, &mut record.outcome);
    let finish_live = outcome.get(&LIVE_BYTES).map_or(0.0, Reading::value) as u64;
    outcome.series = Growth { finish_live, ..growth }.series(0);
    for text in outcome.failure.iter_mut().chain(&mut outcome.notes) {
        *text = secret::mask(text);
    }
    let variant = header.plan.variants.iter().find(|variant| variant.label == record.variant);
    let params =
        &variant.ok_or_else(|| serde_json::Error::custom("the cell was not planned"))?.params;
    let asked = params
        .get("fp")
        .and_then(|fp| fp.as_f64())
        .filter(|&fp| fp > 0.0 && header.plan.family == "membership");
    record.model.asked.extend(asked.map(|fp| ("fp_rate".into(), fp)));
    Ok(())
}
