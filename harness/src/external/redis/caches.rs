//! Redis as a cache. Its limit is in bytes, so that limit is steered to hold the entries wanted.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::Result;
use redis::{cmd, pipe};

use super::server::{Gauge, Server};
use super::{URL, declared};
use crate::external::measure;
use crate::external::remote::cache_by_batches;
use crate::family::Stopwatch;
use crate::family::cache::{self, Cache};
use crate::keys::{Batch, Keys};
use crate::record::Outcome;
use crate::variant::{Param, Setup, Variant, require};

const RATE: Param<Option<u64>> = Param::count(
    "rate",
    1,
    1 << 30,
    "Requests a second. If left out, they are sent at once, and LRU ages are exact to a batch",
);
/// A client's buffers count against the limit, so few requests are sent at once.
const PIPELINE: usize = 128;
/// Below this, those buffers are a large part of the limit.
const FEWEST_ENTRIES: u64 = 1000;
const VALUE: &str = "a value.";
const LRU_POLICY: &str = "allkeys-lru";
/// Redis's LRU clock has 24 bits of seconds. The rest of them is left for the real time that passes.
const MAX_IDLE_SECONDS: u64 = 15_000_000;

struct Evicting<'a> {
    server: &'a Server,
    capacity: u64,
    /// `used_memory` when it was empty.
    empty: u64,
    entries: u64,
    rate: Option<u64>,
    virtual_clock: Option<VirtualClock>,
    /// The fewest and the most entries since it was first full.
    range: &'a Cell<Option<(u64, u64)>>,
}

/// Advances the LRU clock by one second for each batch. The real clock ticks so rarely that a cache
/// under full load turns over within one tick, and then evicts at random.
struct VirtualClock {
    /// `VALUE`, as `DUMP` serializes it.
    payload: Vec<u8>,
    elapsed_seconds: u64,
}

impl VirtualClock {
    fn new(server: &Server) -> Result<Self> {
        let key = &server.keys[0];
        let (payload,) =
            server.send(pipe().set(key, VALUE).ignore().cmd("DUMP").arg(key).del(key).ignore())?;
        Ok(Self { payload, elapsed_seconds: 0 })
    }

    /// Gives `keys` a lower idle time than every key before them.
    fn touch_keys(&mut self, server: &Server, keys: Keys) -> Result<()> {
        self.elapsed_seconds += 1;
        let (mut commands, idle_seconds) =
            (pipe(), MAX_IDLE_SECONDS.saturating_sub(self.elapsed_seconds));
        for key in keys.iter() {
            commands
                .cmd("RESTORE")
                .arg((&*key.text(), 0, &self.payload, "REPLACE", "IDLETIME", idle_seconds))
                .ignore();
        }
        server.send(&mut commands)
    }
}

fn set_limit(server: &Server, bytes: u64) -> Result<()> {
    server.ask(cmd("CONFIG").arg(("SET", "maxmemory", bytes)))
}

impl Evicting<'_> {
    /// Sets the limit when the cache first fills, and again whenever its entries drift by 0.5%.
    fn steer(&mut self) -> Result<()> {
        let (entries, known) = (self.entries, self.range.get());
        if known.is_none() && entries < self.capacity {
            return Ok(());
        }
        let (fewest, most) = known.unwrap_or((entries, entries));
        self.range.set(Some((fewest.min(entries), most.max(entries))));
        if known.is_some() && entries.abs_diff(self.capacity) <= self.capacity / 200 {
            return Ok(());
        }
        let used = self.server.memory("used_memory")?;
        let each = used.saturating_sub(self.empty) as f64 / entries.max(1) as f64;
        set_limit(
            self.server,
            (used as f64 + each * (self.capacity as f64 - entries as f64)) as u64,
        )
    }
}

impl Cache for Evicting<'_> {
    cache_by_batches!();

    fn count_hits(&mut self, keys: Keys) -> Result<u64> {
        let mut hits = 0;
        for keys in keys.chunks(PIPELINE) {
            let (mut commands, started) = (pipe(), Instant::now());
            // With NX, a key that is there is only touched, as by GET.
            keys.iter().for_each(|key| _ = commands.cmd("SET").arg((&*key.text(), VALUE, "NX")));
            let loaded: Vec<Option<String>> = self.server.send(&mut commands)?;
            Stopwatch::report(started.elapsed());
            hits += loaded.iter().filter(|reply| reply.is_none()).count() as u64;
            self.virtual_clock
                .iter_mut()
                .try_for_each(|clock| clock.touch_keys(self.server, keys))?;
            self.entries = self.server.ask(&cmd("DBSIZE"))?;
            self.steer()?;
            if let Some(rate) = self.rate {
                let due = Duration::from_secs_f64(keys.len() as f64 / rate as f64);
                std::thread::sleep(due.saturating_sub(started.elapsed()));
            }
        }
        Ok(hits)
    }

    fn count_held(&self, keys: Keys) -> Result<u64> {
        // Or the room for these requests would be made by evicting.
        set_limit(self.server, 0)?;
        let held = |keys: Keys| {
            let mut exists = cmd("EXISTS");
            keys.iter().for_each(|key| _ = exists.arg(&*key.text()));
            self.server.ask::<u64>(&exists)
        };
        keys.chunks(Batch::KEYS as usize).map(held).sum()
    }
}

impl Drop for Evicting<'_> {
    fn drop(&mut self) {
        // The server is private, and if it has died the next request says so.
        let _ = set_limit(self.server, 0).and(self.server.ask::<()>(cmd("FLUSHALL").arg("SYNC")));
    }
}

fn run(setup: &Setup, policy: &str) -> Result<Outcome> {
    let (server, range) = (Server::open(setup, Gauge::Whole, false)?, Cell::new(None));
    server.ask::<()>(cmd("CONFIG").arg(("SET", "maxmemory-policy", policy)))?;
    let rate = setup.param(&RATE);
    let has_virtual_clock = policy == LRU_POLICY && rate.is_none();
    let mut outcome = measure::cache(setup, &server, &|setup| {
        let virtual_clock = has_virtual_clock.then(|| VirtualClock::new(&server)).transpose()?;
        let empty = server.memory("used_memory")?;
        range.set(None);
        Ok(Evicting {
            server: &server,
            capacity: setup.n,
            empty,
            entries: 0,
            rate,
            virtual_clock,
            range: &range,
        })
    })?;
    if let Some((fewest, most)) = range.get() {
        outcome.notes.push(format!("Once full, it held {fewest} to {most} entries."));
    }
    outcome.notes.push(match has_virtual_clock {
        true => "Its LRU clock was advanced with each batch, as if the cache took many seconds to turn over. Set `rate` to see the effect of a faster turnover.".into(),
        false => "Its LRU clock ticks in seconds and its LFU counts decay in minutes, so what it evicts depends on the pace of requests, which the rate parameter sets.".into(),
    });
    Ok(outcome)
}

pub fn variant(name: &str, policy: &'static str) -> Variant {
    let variant = Variant::new(&cache::FAMILY, name, move |setup, _| run(setup, policy));
    declared(cache::with_scan(variant).param(&RATE), |setup| {
        let message = "a cache has to flush and reconfigure its server, so it runs only on a \
                       private one: leave out `url`";
        require(setup.param(&URL).is_none(), "url", message)?;
        let message = "Redis's limit is in bytes, which is too coarse for under 1,000 entries";
        require(setup.n >= FEWEST_ENTRIES, "use", message)
    })
    .about(&format!("A private Redis server under {policy}, with 8-byte values"))
}
