//! Any keyspace, as the commands that write one item of it.

mod buckets;
mod guest;
mod items;
mod saturation;
mod store;
mod template;

use anyhow::{Result, anyhow};

use super::server::{Gauge, Server};
use super::{SERVER, URL, declared, rehash};
use crate::external::measure::{self, Items};
use crate::meter::footprint;
use crate::record::Outcome;
use crate::variant::{Family, FileUse, Invalid, Kind, Param, Setup, Variant, require};
use store::Store;
use template::{Place, Scope, Template};

const COMMANDS: Param<Vec<String>> = Param::<Option<_>>::new(
    "commands",
    Kind::Words,
    "What writes one item, with {key}, {value}, {bucket} and its number {i}",
)
.required();
const VALUE_BYTES: Param<u64> =
    Param::count("value_bytes", 1, 1 << 24, "Bytes in {value}").or("32");
const BUCKETS: Param<Option<u64>> =
    Param::count("buckets", 1, 1 << 40, "How many values {bucket} has at the target");

static FAMILY: Family = Family {
    name: "keyspace",
    sizes: "items, each with a key of its own",
    item: "item",
    sources: &["u64", "sha256-hex", "text", "ids", "sequential", "clustered", "file"],
    file_use: FileUse::DistinctKeys,
    workload: &[],
    metrics: &[],
    knobs: &[],
    check: crate::family::membership::has_enough_keys,
    derive: |_, model| model,
    bound: None,
    work: |setup, _| setup.n,
};

fn templates(setup: &Setup) -> Result<Vec<Template>, String> {
    setup.param(&COMMANDS).iter().map(|text| Template::parse(text)).collect()
}

fn check(setup: &Setup) -> Result<(), Invalid> {
    let all = templates(setup).map_err(|message| Invalid { field: "commands", message })?;
    let has = |place: Place| all.iter().any(|template| template.has(place));
    let message = "`commands` must write an item, as in [\"SET user:{key} {value} EX 3600\"]";
    require([Place::Key, Place::Value, Place::Number].into_iter().any(has), "commands", message)?;
    let message = "{bucket} in `commands` and the parameter `buckets` need each other";
    require(has(Place::Bucket) == setup.param(&BUCKETS).is_some(), "commands", message)?;
    let is_kept = |template: &Template| template.scope() == Scope::Item && !template.expires(&all);
    require(
        setup.param(&URL).is_none() || !all.iter().any(is_kept),
        "url",
        "a killed run would leave these keys on a shared server, and an expiry would add to their \
         bytes: give them one, or leave out `url`",
    )
}

/// Gives a private server a `maxmemory`, as the report advises. With that and an LRU or LFU policy,
/// small integers are no longer shared, so LRU is assumed unless `server` sets a policy.
fn apply_advised_settings(server: &Server, setup: &Setup) -> Result<()> {
    const UNREACHABLE_BYTES: u64 = 1 << 50;
    if server.private.is_none() || server.is_on_disk || server.memory("maxmemory")? > 0 {
        return Ok(());
    }
    if !setup.param(&SERVER).iter().any(|word| word.contains("maxmemory-policy")) {
        server.ask::<()>(redis::cmd("CONFIG").arg(("SET", "maxmemory-policy", "allkeys-lru")))?;
    }
    server.ask(redis::cmd("CONFIG").arg(("SET", "maxmemory", UNREACHABLE_BYTES)))
}

fn run(setup: &Setup) -> Result<Outcome> {
    let templates = templates(setup).map_err(|why| anyhow!(why))?;
    let server = Server::open(setup, Gauge::Whole, false)?;
    rehash::stop_in_background(&server)?;
    apply_advised_settings(&server, setup)?;
    let store = Store::new(&server, &templates, setup)?;
    // Until the end of a footprint's build, its buckets are emptier than the target's.
    let is_mixed = footprint::is_wanted() && setup.param(&BUCKETS).is_some();
    let setup = &Setup { detailed: setup.detailed && !is_mixed, ..setup.clone() };
    let mut outcome = measure::items(setup, &store, &|setup| store.build(setup))?;
    if !rehash::wants_peak(&outcome) {
        return Ok(outcome);
    }
    let mut build = store.build(setup)?;
    rehash::add_peak(setup, &mut outcome, |items| {
        build.add_items(items).and_then(|()| store.rise())
    })?;
    if let Some(target) = setup.target.filter(|&target| target > setup.n) {
        if setup.detailed {
            build.ensure_final_encodings(target as f64 / setup.n as f64)?;
        }
        let note = "Its buckets are as full as at the target, and so fewer.";
        outcome.notes.extend(setup.param(&BUCKETS).map(|_| note.into()));
    } else if setup.is_open_ended && setup.detailed {
        build.ensure_final_encodings(f64::INFINITY)?;
    }
    Ok(outcome)
}

pub fn variant() -> Variant {
    let variant = Variant::new(&FAMILY, "redis", |setup, _| run(setup));
    declared(variant.param(&COMMANDS).param(&VALUE_BYTES).param(&BUCKETS), check)
        .about("Strings, hashes, sets, lists or streams in Redis or Valkey, from command templates")
}
