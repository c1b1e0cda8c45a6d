//! Writes items to a server through the templates, and weighs them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use redis::{cmd, pipe};

use super::guest::Guest;
use super::items::{Item, Items, MAX_BUCKET_LOAD};
use super::saturation::{self, SaturatedKey};
use super::template::{LEASE_SECONDS, Scope, Template};
use super::{BUCKETS, VALUE_BYTES};
use crate::external::measure::{self, Host, Weight};
use crate::external::redis::rehash;
use crate::external::redis::server::{NOISE, Server};

use crate::variant::Setup;

/// A batch has at most this many items, and values of about this many bytes.
const BATCH_ITEMS: u64 = 1024;
const BATCH_BYTES: u64 = 1 << 20;
/// The most that a command takes besides its words, which is a stream's first node.
const COMMAND_BYTES: u64 = 5 << 10;
/// What each key or member may add when its table doubles.
const DOUBLING_BYTES: u64 = 32;

/// A key that many items write to.
struct Collection {
    lookup: &'static str,
    scope: Scope,
    writes: u64,
    /// Its writes when it was last known not to be rehashing.
    settled: u64,
}

#[derive(Default)]
struct Written {
    /// The items that the bytes are to stand for, and those that whole buckets came to.
    asked: u64,
    added: u64,
    /// The items and the keys when the database was last known not to be rehashing.
    settled: [u64; 2],
    collections: HashMap<String, Collection>,
    /// The bytes of the saturated keys, which do not depend on the number of items.
    saturated_bytes: u64,
}

pub struct Store<'a> {
    server: &'a Server,
    templates: &'a [Template],
    guest: Option<RefCell<Guest>>,
    saturated_keys: Vec<SaturatedKey<'a>>,
    written: RefCell<Written>,
    /// `used_memory` when it last held nothing.
    idle: std::cell::Cell<u64>,
}

/// One build, whose keys are removed when it is dropped.
pub struct Build<'a> {
    store: &'a Store<'a>,
    items: Items,
    batch: u64,
}

impl<'a> Store<'a> {
    pub fn new(server: &'a Server, templates: &'a [Template], setup: &Setup) -> Result<Self> {
        let guest = server.private.is_none().then(Guest::new).transpose()?.map(RefCell::new);
        let target = setup
            .target
            .filter(|&target| target > setup.n && guest.is_none() && !server.is_on_disk);
        let saturated_keys = match target
            .zip(setup.param(&BUCKETS))
            .map(|(target, bucket_count)| target / bucket_count)
        {
            // Buckets of a lower load are built as full as they will be.
            Some(load) if load > MAX_BUCKET_LOAD => {
                let items = Items::new(setup)?;
                saturation::find_saturated_keys(server, templates, &items, load.min(items.pool))?
            }
            _ => Vec::new(),
        };
        Ok(Self {
            server,
            templates,
            guest,
            saturated_keys,
            written: RefCell::default(),
            idle: 0.into(),
        })
    }

    pub fn build(&'a self, setup: &Setup) -> Result<Build<'a>> {
        let batch = (BATCH_BYTES / setup.param(&VALUE_BYTES)).clamp(1, BATCH_ITEMS);
        Ok(Build { store: self, items: Items::new(setup)?, batch })
    }

    fn write(&self, items: &[Item]) -> Result<()> {
        let (mut commands, mut written, mut bytes) = (pipe(), self.written.borrow_mut(), 0);
        let expiring = Vec::from_iter(self.templates.iter().map(|t| t.expires(self.templates)));
        for item in items {
            for (template, &expires) in self.templates.iter().zip(&expiring) {
                let mut words = template.fill(|place| item.text(place));
                if let Some(guest) = &self.guest {
                    words[0] = guest.borrow_mut().name(&words[0], expires);
                }
                commands.cmd(template.verb).arg(&words).ignore();
                if self.guest.is_some() {
                    commands.cmd("EXPIRE").arg((&words[0], LEASE_SECONDS)).ignore();
                }
                bytes += COMMAND_BYTES + 4 * words.iter().map(String::len).sum::<usize>() as u64;
                let scope = template.scope();
                if let Some(lookup) = template.lookup.filter(|_| scope != Scope::Item) {
                    let new = Collection { lookup, scope, writes: 0, settled: 0 };
                    written.collections.entry(words.swap_remove(0)).or_insert(new).writes += 1;
                }
            }
        }
        written.added += items.len() as u64;
        if self.guest.is_some() {
            // The tables that double hold the server's own keys too.
            let keys: u64 = self.server.ask(&cmd("DBSIZE"))?;
            let members = written.added * self.templates.len() as u64;
            self.server.ensure_room(bytes + DOUBLING_BYTES * keys.max(members))?;
        }
        self.server.send(&mut commands).context("the server refused one of `commands`")
    }

    fn settle(&self, thorough: bool) -> Result<()> {
        let mut written = self.written.borrow_mut();
        for (name, collection) in &mut written.collections {
            if std::mem::replace(&mut collection.settled, collection.writes) < collection.writes {
                rehash::settle_value(self.server, collection.lookup, name, collection.writes)?;
            }
        }
        // A shared database may be vast, and finishes its own rehash in the background.
        if self.guest.is_none() {
            let now = [written.added, self.server.ask(&cmd("DBSIZE"))?];
            if (0..2).any(|i| rehash::is_due(written.settled[i], now[i], thorough)) {
                rehash::settle_keys(self.server, now[1])?;
                written.settled = now;
            }
        }
        Ok(())
    }

    /// The rise in `used_memory`, for just the items that were asked for.
    pub fn rise(&self) -> Result<u64> {
        let Written { asked, added, saturated_bytes, .. } = *self.written.borrow();
        let rise = self.server.used()?.saturating_sub(self.idle.get() + saturated_bytes);
        Ok(saturated_bytes + (rise as f64 * asked as f64 / added.max(1) as f64) as u64)
    }
}

impl Build<'_> {
    fn write(&self, count: u64, bucket: Option<u64>) -> Result<()> {
        let from = self.store.written.borrow().added;
        if from == 0 && count > 0 && !self.store.saturated_keys.is_empty() {
            let Store { server, saturated_keys, written, .. } = self.store;
            let initial_bytes = server.used()?;
            saturated_keys
                .iter()
                .try_for_each(|key| key.restore_all(server, self.items.buckets))?;
            written.borrow_mut().saturated_bytes = server.used()?.saturating_sub(initial_bytes);
        }
        (from..from + count).step_by(self.batch as usize).try_for_each(|start| {
            self.store
                .write(&self.items.make(start..(from + count).min(start + self.batch), bucket))
        })
    }

    /// Fails if a key is still in a compact encoding that it will outgrow on the way to the target,
    /// which is `reach` times as large.
    pub fn ensure_final_encodings(&self, reach: f64) -> Result<()> {
        let (server, written) = (self.store.server, self.store.written.borrow());
        for (name, collection) in &written.collections {
            let growth = match (collection.scope, &self.items.filled) {
                (Scope::Bucket, Some(buckets)) => buckets.shortfall as f64,
                _ => reach,
            };
            if growth <= 1.0 {
                continue;
            }
            let encoding: String = server.ask(cmd("OBJECT").arg(("ENCODING", name)))?;
            let (kind, count) = match collection.lookup {
                "HMGET" => ("hash", "HLEN"),
                "SMISMEMBER" => ("set", "SCARD"),
                _ => ("zset", "ZCARD"),
            };
            let members: u64 = server.ask(cmd(count).arg(name))?;
            // One whose members are written over and over does not grow.
            if ["hashtable", "skiplist"].contains(&&*encoding) || 2 * members < collection.writes {
                continue;
            }
            let setting = format!("{kind}-max-{encoding}-entries");
            let most = server.ask::<(String, u64)>(cmd("CONFIG").arg(("GET", &setting))).ok();
            ensure!(
                most.is_some_and(|(_, most)| members as f64 * growth <= most as f64),
                "a {kind} of {members} members is still a {encoding}, and may outgrow `{setting}` \
                 before the target: add a larger size, or a `target` if there is none"
            );
        }
        Ok(())
    }
}

impl measure::Items for Build<'_> {
    fn add_items(&mut self, items: Range<u64>) -> Result<()> {
        self.store.written.borrow_mut().asked = items.end;
        loop {
            let added = self.store.written.borrow().added;
            let left = items.end.saturating_sub(added);
            let Some(buckets) = &mut self.items.filled else { return self.write(left, None) };
            // Counted bytes are scaled from whole buckets.
            let load = buckets.next_load();
            if left == 0 || added > 0 && load > left {
                return Ok(());
            }
            let bucket = buckets.start();
            self.write(load, Some(bucket))?;
        }
    }
}

impl Drop for Build<'_> {
    fn drop(&mut self) {
        let Store { server, guest, written, .. } = self.store;
        written.take();
        // If the server is out of reach, the leases end the keys.
        let _ = match guest {
            Some(guest) => guest.borrow_mut().leave(server),
            None => server.ask(cmd("FLUSHALL").arg("SYNC")),
        };
    }
}

impl Host for Store<'_> {
    fn retained(&self, thorough: bool) -> Result<Option<Weight>> {
        if self.server.is_on_disk {
            return Ok(None);
        }
        self.settle(thorough)?;
        self.server.wait_until_freed()?;
        if self.written.borrow().added == 0 {
            self.idle.set(self.server.used()?);
        }
        Ok(Some(Weight {
            bytes: self.idle.get() + self.rise()?,
            tolerance: NOISE + self.guest.as_ref().map_or(0, |guest| guest.borrow().doubt),
            method: "the rise in used_memory once rehashing has settled".into(),
        }))
    }

    fn process(&self) -> Option<u32> {
        self.server.process()
    }

    fn describe(&self) -> String {
        format!("Measured in {}.", self.server.title())
    }
}
