//! Java's clients for Bloom filters in Redis. The JVM does the work, and the server has the bytes.

use anyhow::Result;
use redis::Client;

use super::server::{Gauge, Server};
use super::sets::{MOST_BITS, bloom_model, prepare_bloom, string_bytes};
use super::{URL, declared};
use crate::external::jvm::{self, FP, Launch, guava_bits};
use crate::external::measure::{self, Host};
use crate::external::remote::{MEMBERSHIP, Remote, set_by_batches};
use crate::family::membership::{self, Set};
use crate::keys::Keys;
use crate::models::bloom;
use crate::record::{Model, Outcome};
use crate::variant::{Setup, Variant, require};

/// A filter that a JVM drives, under the server's lease.
struct Leased<'a> {
    server: &'a Server,
    remote: Option<Remote<'a>>,
}

impl Set for Leased<'_> {
    set_by_batches!();

    fn insert_all(&mut self, keys: Keys) -> Result<()> {
        self.server.ensure_room(0)?;
        self.remote.iter_mut().try_for_each(|remote| remote.insert_all(keys))?;
        self.server.renew()
    }

    fn count_contained(&self, keys: Keys) -> Result<u64> {
        self.server.renew()?;
        self.remote.iter().map(|remote| remote.count_contained(keys)).sum()
    }
}

impl Drop for Leased<'_> {
    fn drop(&mut self) {
        // If the server is out of reach, the lease ends the keys.
        let _ = self.server.remove();
    }
}

type Prepare = fn(&Server, &Setup) -> Result<()>;

fn run(
    setup: &Setup,
    model: &Model,
    class: &str,
    gauge: Gauge,
    prepare: Prepare,
) -> Result<Outcome> {
    let server = Server::open(setup, gauge, true)?;
    prepare(&server, setup)?;
    let url = server.private.as_ref().map_or(setup.param(&URL), |private| private.url.clone());
    let client = Client::open(url.unwrap_or_default())?;
    let (address, login) =
        (client.get_connection_info().addr(), client.get_connection_info().redis_settings());
    // A client library may quote its settings when it fails, with the URL's escapes undone.
    crate::base::secret::learn(&format!("password='{}'", login.password().unwrap_or_default()));
    let session = Launch::of(class).start(setup, |java| {
        // Other users can read a process's arguments, but not its environment.
        java.env("HEAPFIT_REDIS_PASSWORD", login.password().unwrap_or_default());
        java.arg(format!("address={address}")).arg(format!("database={}", login.db()));
        java.arg(format!("user={}", login.username().unwrap_or_default()));
        java.arg(format!("key={}", server.keys[0]))
    })?;
    let mut outcome = measure::set(setup, model, &server, &|setup| {
        // Made first, so that the keys are removed even if the client fails halfway.
        let mut leased = Leased { server: &server, remote: None };
        leased.remote = Some(Remote::new(&session, &MEMBERSHIP, setup)?);
        server.renew().map(|()| leased)
    })?;
    outcome.notes.push(session.describe());
    Ok(outcome)
}

fn variant(name: &str, class: &'static str, gauge: Gauge, prepare: Prepare) -> Variant {
    let variant = Variant::new(&membership::FAMILY, name, move |setup, model| {
        run(setup, model, class, gauge, prepare)
    });
    declared(jvm::declared(variant.param(&FP), class), |setup| {
        jvm::check(setup)?;
        let is_tcp = setup.param(&URL).is_none_or(|url| url.starts_with("redis://"));
        require(is_tcp, "url", "Java's clients need a `url` that starts with redis://")
    })
    .needs(crate::external::runtime::JAVA_AND_REDIS)
}

fn redisson_model(setup: &Setup) -> Model {
    let (bits, most) = (guava_bits(setup), MOST_BITS - 2);
    if !(1..=most).contains(&bits) {
        return jvm::refused(bits, most);
    }
    // Redis doubles a string that outgrows its block, by at most a mebibyte.
    let bytes = string_bytes(bits, (bits / 8).min(1 << 20));
    jvm::with_double_hashing(bytes, setup, bits, bloom::best_hashes(setup.n, bits)).note(
        "Its odd probes are multiples of one hash, which keeps it above its model at any size.",
    )
}

pub fn redisson() -> Variant {
    let prepare: Prepare = |server, setup| server.ensure_room(guava_bits(setup) / 2);
    variant("redisson-bloom", "heapfit.subjects.RedissonBloom", Gauge::Keys, prepare)
        .about("Redisson's RBloomFilter, which keeps its bits in a string of any Redis server")
        .model(redisson_model)
}

pub fn jedis() -> Variant {
    variant(super::sets::JEDIS_BLOOM, "heapfit.subjects.JedisBloom", Gauge::Whole, prepare_bloom)
        .about("A server's own Bloom filter, through Jedis's BF.* calls")
        .model(bloom_model)
}
