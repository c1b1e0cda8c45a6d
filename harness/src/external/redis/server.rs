//! A connection to a server, which on somebody else's server touches only keys of its own.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};

use redis::{Client, Cmd, Connection, FromRedisValue, InfoDict, Pipeline, cmd, pipe};

use super::URL;
use super::private::{Private, random_word};
use super::rehash;
use super::turn::Turn;
use crate::base::units::Bytes;
use crate::external::measure::{Host, Weight};

use crate::variant::Setup;

/// A cell that is killed cannot remove its keys, so they expire this many seconds after last use.
const LEASE_SECONDS: u64 = 300;
const CONNECTS_WITHIN: Duration = Duration::from_secs(10);
const REPLIES_WITHIN: Duration = Duration::from_secs(120);
/// What buffers and statistics make `used_memory` wander by.
pub const NOISE: u64 = 48 << 10;

/// How a structure's bytes are best read.
#[derive(Clone, Copy, PartialEq)]
pub enum Gauge {
    /// From `used_memory`. `MEMORY USAGE` only estimates a structure of many blocks, and gives a
    /// module's before the allocator's rounding.
    Whole,
    /// From `MEMORY USAGE`, which is right for a string, and blind to other clients.
    Keys,
}

pub struct Server {
    connection: RefCell<Connection>,
    client: Client,
    pub private: Option<Private>,
    /// The subject's key, and the one where Redisson keeps its settings.
    pub keys: [String; 2],
    name: String,
    pub is_on_disk: bool,
    gauge: Gauge,
    /// The members of a set, and how many it had when it was last known not to be rehashing.
    pub members: Cell<[u64; 2]>,
    /// `used_memory` when there last was no subject.
    pub idle: Cell<u64>,
    _turn: Option<Turn>,
}

fn connect(client: &Client) -> Result<Connection> {
    let connection = client.get_connection_with_timeout(CONNECTS_WITHIN)?;
    connection.set_read_timeout(Some(REPLIES_WITHIN))?;
    connection.set_write_timeout(Some(REPLIES_WITHIN))?;
    Ok(connection)
}

impl Server {
    pub fn open(setup: &Setup, gauge: Gauge, on_tcp: bool) -> Result<Self> {
        let (client, private, place) = match setup.param(&URL) {
            Some(url) => (Client::open(&*url)?, None, url),
            None => {
                let private = Private::start(setup, on_tcp)?;
                (private.client.clone(), Some(private), "the private server".into())
            }
        };
        let unusable = |cause: anyhow::Error| anyhow!("cannot use {place}: {cause}");
        let mut connection = connect(&client).map_err(unusable)?;
        let info: InfoDict =
            cmd("INFO").arg("server").query(&mut connection).map_err(|e| unusable(e.into()))?;
        let version = |name: &str| info.get::<String>(&format!("{}_version", name.to_lowercase()));
        let name = ["Kvrocks", "Valkey", "Redis"]
            .iter()
            .find_map(|n| Some(format!("{n} {}", version(n)?)));
        let is_on_disk = version("Kvrocks").is_some();
        let is_shared = private.is_none() && !is_on_disk;
        let turn =
            is_shared.then(|| Turn::wait(&mut connection, || connect(&client))).transpose()?;
        // The braces keep both keys in one slot, and stop Redisson from adding its own.
        let key = format!("heapfit:{{{}}}:subject", random_word()?);
        Ok(Self {
            connection: connection.into(),
            keys: [key.clone(), format!("{key}:config")],
            name: name.unwrap_or("an unnamed server".into()),
            is_on_disk,
            _turn: turn,
            members: Cell::default(),
            idle: Cell::default(),
            client,
            private,
            gauge,
        })
    }

    pub fn ask<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        Ok(command.query(&mut *self.connection.borrow_mut())?)
    }

    /// Sends commands at once. On a shared server they renew the lease, in the same transaction.
    pub fn send<T: FromRedisValue>(&self, commands: &mut Pipeline) -> Result<T> {
        if self.private.is_none() {
            for key in &self.keys {
                commands.atomic().cmd("EXPIRE").arg(key).arg(LEASE_SECONDS).ignore();
            }
        }
        commands.query(&mut *self.connection.borrow_mut()).map_err(|cause| {
            // A batch's errors are thousands of the same.
            let all = cause.clone().into_server_errors();
            all.and_then(|all| Some(anyhow!("{}", all.first()?.1))).unwrap_or(cause.into())
        })
    }

    /// Renews the lease after another client's work.
    pub fn renew(&self) -> Result<()> {
        if self.private.is_none() { self.send(&mut pipe()) } else { Ok(()) }
    }

    /// Removes the subject. A shared server does so in the background, so that nobody waits.
    pub fn remove(&self) -> Result<()> {
        self.members.take();
        let verb = if self.private.is_some() { "DEL" } else { "UNLINK" };
        self.ask(cmd(verb).arg(&self.keys))
    }

    pub fn memory(&self, field: &str) -> Result<u64> {
        let info: InfoDict = self.ask(cmd("INFO").arg("memory"))?;
        info.get(field).with_context(|| format!("the server does not report {field}"))
    }

    /// Waits until the server has freed what was unlinked, by this cell or an earlier one.
    pub fn wait_until_freed(&self) -> Result<()> {
        let started = Instant::now();
        while self.private.is_none()
            && self.memory("lazyfree_pending_objects").is_ok_and(|left| left > 0)
        {
            ensure!(
                started.elapsed() < REPLIES_WITHIN,
                "the server never stops freeing in the background, so no bytes can be told"
            );
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(())
    }

    /// Refuses a subject that could make a shared server evict other people's keys.
    pub fn ensure_room(&self, bytes: u64) -> Result<()> {
        if self.private.is_some() || self.is_on_disk {
            return Ok(());
        }
        self.wait_until_freed()?;
        let (limit, used) = (self.memory("maxmemory")?, self.memory("used_memory")?);
        // A batch in flight takes room too.
        let needed = bytes + (4 << 20);
        ensure!(
            limit == 0 || used + needed <= limit,
            "this may need {}, and the server has {} left below its maxmemory",
            Bytes(needed),
            Bytes(limit.saturating_sub(used))
        );
        Ok(())
    }

    pub fn ensure_bloom_commands(&self) -> Result<()> {
        let asked =
            cmd("BF.EXISTS").arg(&self.keys[0]).arg("").exec(&mut *self.connection.borrow_mut());
        ensure!(
            !asked.as_ref().is_err_and(|cause| cause.code() == Some("ERR")),
            "{} has no BF.* commands: set `url` or `server` to Redis 8 with its bloom module, \
             Redis Stack or kvrocks",
            self.name
        );
        Ok(asked?)
    }

    fn settle(&self, thorough: bool) -> Result<()> {
        let [members, settled] = self.members.get();
        if rehash::is_due(settled, members, thorough) {
            rehash::settle_value(self, "SMISMEMBER", &self.keys[0], members)?;
            self.members.set([members; 2]);
        }
        Ok(())
    }

    /// As in "a private Redis 7.0.15".
    pub fn title(&self) -> String {
        format!("a {} {}", if self.private.is_some() { "private" } else { "shared" }, self.name)
    }

    fn usage(&self) -> Result<u64> {
        let usage = |key| self.ask::<Option<u64>>(cmd("MEMORY").arg("USAGE").arg(key));
        self.keys.iter().map(|key| Ok(usage(key)?.unwrap_or(0))).sum()
    }

    /// `used_memory`, without the buffers that this client's batches have grown.
    pub fn used(&self) -> Result<u64> {
        drop(self.connection.replace(connect(&self.client)?));
        // The server sees the old connection close no later than in the round of this request.
        self.ask::<()>(&cmd("PING"))?;
        self.memory("used_memory")
    }
}

impl Host for Server {
    fn retained(&self, thorough: bool) -> Result<Option<Weight>> {
        if self.is_on_disk {
            return Ok(None);
        }
        self.settle(thorough)?;
        self.wait_until_freed()?;
        let usage = self.usage()?;
        if self.gauge == Gauge::Keys {
            return Ok(Some(Weight {
                bytes: usage,
                tolerance: 512,
                method: "MEMORY USAGE".into(),
            }));
        }
        let (bytes, mut method) = (self.used()?, String::from("the rise in used_memory"));
        if usage == 0 {
            self.idle.set(bytes);
            return Ok(Some(Weight { bytes, tolerance: NOISE, method }));
        }
        method += " once rehashing has settled";
        // Other clients' keys come and go too, and the estimate is all that can tell of them.
        let doubt =
            if self.private.is_some() { 0 } else { bytes.abs_diff(self.idle.get() + usage) };
        Ok(Some(Weight { bytes, tolerance: NOISE + doubt, method }))
    }

    fn process(&self) -> Option<u32> {
        self.private.as_ref().map(Private::id)
    }

    fn describe(&self) -> String {
        let disk = if self.is_on_disk { " It keeps its data on disk." } else { "" };
        format!("Measured in {}, with the round trips of batches in its times.{disk}", self.title())
    }
}
