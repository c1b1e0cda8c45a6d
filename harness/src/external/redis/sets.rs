//! A set, a bitmap and a Bloom filter, each under one key.

use anyhow::{Result, ensure};
use redis::{Pipeline, pipe};

use super::server::{Gauge, Server};
use super::{declared, rehash};
use crate::base::hash::subseed;
use crate::external::jvm::FP;
use crate::external::measure;
use crate::external::remote::set_by_batches;
use crate::family::life::CannotRemove;
use crate::family::membership::{self, FP_RATE, Set};
use crate::keys::{Generator, Keys};
use crate::models::bloom;
use crate::record::metric::{LIVE_BYTES, PEAK_BYTES};
use crate::record::{Expect, Model};
use crate::variant::{Setup, Variant, require};

/// A string's bits have offsets below this.
pub const MOST_BITS: u64 = 1 << 32;

const SET: &str = "redis-set";
const BLOOM: &str = "redis-bloom";
pub const JEDIS_BLOOM: &str = "jedis-bloom";
/// RedisBloom's largest capacity.
const MAX_FILTER_CAPACITY: u64 = 1 << 30;
/// The bits of a filter that fits, with its header, in valkey-bloom's default limit of 128 MiB.
const MAX_FILTER_BITS: u64 = 8 * (127 << 20);

#[derive(Clone, Copy, PartialEq)]
enum Structure {
    Set,
    Bitmap,
    Bloom,
}

struct Stored<'a> {
    server: &'a Server,
    structure: Structure,
}

impl<'a> Stored<'a> {
    fn new(server: &'a Server, structure: Structure, setup: &Setup) -> Result<Self> {
        let (stored, key) = (Self { server, structure }, &server.keys[0]);
        match structure {
            Structure::Set => {
                // An entry, its share of two tables, and its text with rounding, or 20 digits.
                let [_, _, bytes] = setup.keys.lengths().total(setup.n, |key| 96 + key + key / 4);
                server.ensure_room(bytes as u64)?;
            }
            Structure::Bitmap => {
                let bits = setup.keys.space();
                server.ensure_room(size_class(bits / 8 + 16))?;
                // The last bit comes first, so that the string is made once, at its full size.
                server.send::<()>(pipe().cmd("SETBIT").arg((key, bits - 1, 0)).ignore())?;
            }
            Structure::Bloom => {
                prepare_bloom(server, setup)?;
                let shape = (key, setup.param(&FP), setup.n, "NONSCALING");
                server.send::<()>(pipe().cmd("BF.RESERVE").arg(shape).ignore())?;
            }
        }
        Ok(stored)
    }

    /// The server's own users may have taken the room since the cell began. A batch is held as
    /// input, as arguments and as entries, and a set of `members` may double its table.
    fn ensure_room(&self, keys: Keys, members: u64) -> Result<()> {
        let batch: usize = keys.iter().map(|key| key.bytes().len()).sum();
        self.server.ensure_room(4 * batch as u64 + 16 * members)
    }

    /// The commands for a batch: the verb of a set or a filter once, or a bitmap's for each key.
    fn commands(&self, [set, bitmap, bloom]: [&str; 3], keys: Keys, bit: Option<u8>) -> Pipeline {
        let (mut commands, name) = (pipe(), &self.server.keys[0]);
        if self.structure == Structure::Bitmap {
            keys.iter().for_each(|key| _ = commands.cmd(bitmap).arg((name, key.int(), bit)));
        } else {
            commands.cmd(if self.structure == Structure::Set { set } else { bloom }).arg(name);
            keys.iter().for_each(|key| _ = commands.arg(&*key.text()));
        }
        commands
    }
}

impl Set for Stored<'_> {
    set_by_batches!();

    fn insert_all(&mut self, keys: Keys) -> Result<()> {
        if self.structure == Structure::Set {
            self.server.members.update(|[members, settled]| [members + keys.len() as u64, settled]);
        }
        self.ensure_room(keys, self.server.members.get()[0])?;
        let mut commands = self.commands(["SADD", "SETBIT", "BF.MADD"], keys, Some(1));
        // A full filter refuses keys one by one, inside a reply that is otherwise fine.
        self.server.send::<redis::Value>(&mut commands)?.extract_error()?;
        Ok(())
    }

    fn remove_all(&mut self, keys: Keys) -> Result<()> {
        ensure!(self.structure != Structure::Bloom, CannotRemove);
        self.server
            .members
            .update(|counts| counts.map(|count| count.saturating_sub(keys.len() as u64)));
        self.server.send(&mut self.commands(["SREM", "SETBIT", ""], keys, Some(0)))
    }

    fn count_contained(&self, keys: Keys) -> Result<u64> {
        self.ensure_room(keys, 0)?;
        let mut commands = self.commands(["SMISMEMBER", "GETBIT", "BF.MEXISTS"], keys, None);
        let found: Vec<bool> = match self.structure {
            Structure::Bitmap => self.server.send(&mut commands)?,
            _ => self.server.send::<Vec<Vec<bool>>>(&mut commands)?.concat(),
        };
        Ok(found.into_iter().map(u64::from).sum())
    }
}

impl Drop for Stored<'_> {
    fn drop(&mut self) {
        // If the server is out of reach, the lease ends the key.
        let _ = self.server.remove();
    }
}

fn variant(name: &str, structure: Structure, gauge: Gauge) -> Variant {
    Variant::new(&membership::FAMILY, name, move |setup, model| {
        let server = Server::open(setup, gauge, false)?;
        let build = |setup: &Setup| Stored::new(&server, structure, setup);
        let mut outcome = measure::set(setup, model, &server, &build)?;
        if structure == Structure::Set && rehash::wants_peak(&outcome) {
            let keys = Generator::new(&setup.keys, setup.n, subseed(setup.seed, 0))?;
            let mut set = build(setup)?;
            rehash::add_peak(setup, &mut outcome, |items| {
                keys.feed(items, &mut |keys| set.insert_all(keys))?;
                Ok(server.used()?.saturating_sub(server.idle.get()))
            })?;
        }
        Ok(outcome)
    })
}

pub fn set() -> Variant {
    declared(variant(SET, Structure::Set, Gauge::Whole), |_| Ok(()))
        .about("A Redis set, through SADD and SMISMEMBER")
        .removes(|_| 0)
        // The bytes of an entry change from one release to the next, so a fit projects them.
        .model(|_| Model::default().fp_rate(0.0, 0.0))
}

/// Redis's jemalloc has four sizes of block for each doubling.
fn size_class(bytes: u64) -> u64 {
    bytes.next_multiple_of((bytes.next_power_of_two() / 8).max(16))
}

/// Redis 7.0's set as a table: an entry and a text for each member, and a pointer for each bucket.
fn table_bytes(setup: &Setup) -> (u64, u64) {
    const ENTRY: u64 = 32;
    let digits = u64::from(setup.keys.space().saturating_sub(1).max(1).ilog10()) + 1;
    let text = |length: u64| match if setup.keys.is_text() { length } else { digits } {
        ..=6 => 8,
        length @ ..32 => size_class(length + 2),
        length @ ..256 => size_class(length + 4),
        length => size_class(length + 6),
    };
    let [_, members, _] = setup.keys.lengths().total(setup.n, |length| ENTRY + text(length));
    let table = 8 * setup.n.next_power_of_two();
    (members as u64 + table, members as u64 + table + table / 2)
}

/// The model that advice goes by. It needs bytes before any server is at hand, and a peak.
pub fn advised(variant: &Variant, setup: &Setup) -> Model {
    let mut model = variant.expect(setup);
    // Jedis is a client of the same filter.
    if [BLOOM, JEDIS_BLOOM].contains(&&*variant.name) {
        let split = model_split_filters(setup);
        model.expects.extend(split.expects);
        model.notes = split.notes;
    }
    match model.get(&LIVE_BYTES) {
        // One block, which is made once.
        Some(live) => model.with(&PEAK_BYTES, live),
        None if variant.name == SET => {
            let (live, peak) = table_bytes(setup);
            model.live(live).peak(peak)
        }
        None => model,
    }
}

/// The bytes of a string of `bits` bits, which may have `spare` more, under any allocator.
pub fn string_bytes(bits: u64, spare: u64) -> Model {
    let bytes = bits.div_ceil(8);
    let [likely, most] = [0, spare].map(|more| size_class(bytes + more + 16) as f64);
    Model::default().with(&LIVE_BYTES, Expect::between(bytes as f64, likely, most))
}

pub fn bitmap() -> Variant {
    declared(variant("redis-bitmap", Structure::Bitmap, Gauge::Keys), |setup| {
        let message =
            format!("`redis-bitmap` needs a universe of ids: {}", setup.keys.how_to_get_ids());
        require(setup.keys.universe().is_some(), "use", message)?;
        let message = "a Redis string ends at 2^32 bits: lower `universe`";
        require(setup.keys.space() <= MOST_BITS, "universe", message)
    })
    .about("One bit of a Redis string for every id, through SETBIT and GETBIT")
    .removes(|_| 0)
    .model(|setup| string_bytes(setup.keys.space(), 0).fp_rate(0.0, 0.0))
}

pub fn prepare_bloom(server: &Server, setup: &Setup) -> Result<()> {
    server.ensure_bloom_commands()?;
    server.ensure_room(bloom::bits_for(setup.n, setup.param(&FP)) / 4)
}

/// RedisBloom takes the textbook's bits in one block. Servers hash in different ways, so all that
/// can be expected of the rate is what was asked for.
pub fn bloom_model(setup: &Setup) -> Model {
    if setup.n > MAX_FILTER_CAPACITY {
        return model_split_filters(setup);
    }
    let fp = setup.param(&FP);
    string_bytes(bloom::bits_for(setup.n, fp), 0).with(&FP_RATE, Expect::AtMost(fp))
}

/// Models the keys as split by hash among as few filters as every server accepts.
fn model_split_filters(setup: &Setup) -> Model {
    /// A filter rejects keys once it is full, so it has room for this many standard deviations more.
    const SPARE_DEVIATIONS: f64 = 6.0;
    let fp = setup.param(&FP);
    let filter_count = bloom::bits_for(setup.n, fp)
        .div_ceil(MAX_FILTER_BITS)
        .max(setup.n.div_ceil(MAX_FILTER_CAPACITY / 2));
    let mean_keys = setup.n.div_ceil(filter_count);
    let capacity = mean_keys
        + if filter_count > 1 { (SPARE_DEVIATIONS * (mean_keys as f64).sqrt()) as u64 } else { 0 };
    let filter = string_bytes(bloom::bits_for(capacity, fp), 0).get(&LIVE_BYTES);
    let [low, value, high] = filter.map_or([0.0; 3], |bytes| {
        [bytes.ends().0, bytes.value(), bytes.ends().1].map(|bytes| bytes * filter_count as f64)
    });
    let mut model = Model::default()
        .with(&LIVE_BYTES, Expect::between(low, value, high))
        .with(&FP_RATE, Expect::AtMost(fp));
    model.notes.extend((filter_count > 1).then(|| {
        format!("Split the keys by hash among {filter_count} filters, each from `BF.RESERVE KEY {fp} {capacity} NONSCALING`.")
    }));
    model
}

pub fn bloom() -> Variant {
    declared(variant(BLOOM, Structure::Bloom, Gauge::Whole).param(&FP), |_| Ok(()))
        .about("A server's own Bloom filter, through BF.RESERVE with NONSCALING")
        .model(bloom_model)
}
