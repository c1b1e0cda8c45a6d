//! Finds bucket keys whose size is bounded, such as a HyperLogLog or a trimmed list.
//!
//! A small trial stands for the target only if a bucket's bytes are proportional to its items. A key
//! that has stopped growing costs the same at any size, so every trial creates it in all buckets.

use anyhow::{Context, Result};
use redis::{cmd, pipe};

use super::items::{Items, MAX_BUCKET_LOAD};
use super::template::{LEASE_SECONDS, Scope, Template};
use crate::external::redis::server::Server;

/// A key has stopped growing if doubling its items adds at most this fraction to its bytes.
const MAX_SATURATED_GROWTH: f64 = 0.05;
/// The most items that are written to find the length at which a list or a stream is trimmed.
const MAX_TRIMMED_LOAD: u64 = 1 << 20;
const BATCH_SIZE: u64 = 1024;

/// A key of one bucket that has stopped growing.
pub struct SaturatedKey<'a> {
    template: &'a Template,
    /// The key's value, as `DUMP` serializes it.
    payload: Vec<u8>,
    ttl_milliseconds: u64,
}

impl SaturatedKey<'_> {
    /// Creates this key in each of `bucket_count` buckets.
    pub fn restore_all(&self, server: &Server, bucket_count: u64) -> Result<()> {
        (0..bucket_count).try_for_each(|bucket| {
            let name = self.template.get_bucket_key(bucket);
            server.ask(cmd("RESTORE").arg((name, self.ttl_milliseconds, &self.payload)))
        })
    }
}

/// Writes items to the key of `template` in bucket 0, and returns whether it stops growing.
fn probe_key(
    server: &Server,
    templates: &[Template],
    template: &Template,
    items: &Items,
    max_load: u64,
) -> Result<bool> {
    let writers = Vec::from_iter(templates.iter().filter(|other| other.has_same_key(template)));
    let is_trimmed = writers.iter().any(|writer| writer.is_trimming());
    let max_load = max_load.min(if is_trimmed { MAX_TRIMMED_LOAD } else { MAX_BUCKET_LOAD });
    let (mut load, mut previous_bytes, mut next_load) = (0, 0, MAX_BUCKET_LOAD.min(max_load) / 2);
    while (1..=max_load).contains(&next_load) {
        for start in (load..next_load).step_by(BATCH_SIZE as usize) {
            let mut commands = pipe();
            for item in items.make(start..next_load.min(start + BATCH_SIZE), Some(0)) {
                writers.iter().for_each(|writer| {
                    _ = commands
                        .cmd(writer.verb)
                        .arg(writer.fill(|place| item.text(place)))
                        .ignore()
                });
            }
            server.send::<()>(&mut commands).context("the server refused one of `commands`")?;
        }
        let bytes: Option<u64> =
            server.ask(cmd("MEMORY").arg(("USAGE", template.get_bucket_key(0), "SAMPLES", 0)))?;
        match bytes {
            Some(bytes) if bytes as f64 <= (1.0 + MAX_SATURATED_GROWTH) * previous_bytes as f64 => {
                return Ok(true);
            }
            Some(bytes) => (load, previous_bytes, next_load) = (next_load, bytes, 2 * next_load),
            None => break,
        }
    }
    Ok(false)
}

/// Returns the bucket keys that stop growing within `max_load` items. The server must be private.
pub fn find_saturated_keys<'a>(
    server: &Server,
    templates: &'a [Template],
    items: &Items,
    max_load: u64,
) -> Result<Vec<SaturatedKey<'a>>> {
    let mut saturated = Vec::new();
    for (index, template) in templates.iter().enumerate() {
        let is_first_writer =
            !templates[..index].iter().any(|earlier| earlier.has_same_key(template));
        if template.scope() == Scope::Bucket
            && is_first_writer
            && probe_key(server, templates, template, items, max_load)?
        {
            let payload = server.ask(cmd("DUMP").arg(template.get_bucket_key(0)))?;
            let ttl_milliseconds =
                if template.expires(templates) { 1000 * LEASE_SECONDS } else { 0 };
            saturated.push(SaturatedKey { template, payload, ttl_milliseconds });
        }
    }
    server.ask::<()>(cmd("FLUSHALL").arg("SYNC"))?;
    Ok(saturated)
}
