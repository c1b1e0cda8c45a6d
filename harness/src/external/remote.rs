//! The structure that a session holds, as a subject of each family.

use std::ops::Range;

use anyhow::Result;

use super::measure;
use super::protocol::Session;
use crate::family::top_k::{self, Counter, Files, Top};
use crate::family::{cache, membership, ring, structure};
use crate::keys::{Batch, Key, Keys};
use crate::record::{Model, Outcome};
use crate::variant::{Family, Kind, Param, Setup, Variant};

/// Measures what a session holds.
type Workload = fn(&Setup, &Model, &Session) -> Result<Outcome>;

/// A family that the protocol covers.
#[derive(Clone, Copy)]
pub struct Protocol(pub &'static Family, Workload);

pub static MEMBERSHIP: Protocol = Protocol(&membership::FAMILY, |setup, model, session| {
    measure::set(setup, model, session, &|setup| Remote::new(session, &MEMBERSHIP, setup))
});
pub static TOP_K: Protocol = Protocol(&top_k::FAMILY, |setup, model, session| {
    measure::counter(setup, model, session, &|setup| Remote::new(session, &TOP_K, setup))
});
pub static RING: Protocol = Protocol(&ring::FAMILY, |setup, model, session| {
    measure::router(setup, model, session, &|setup| Remote::new(session, &RING, setup))
});
pub static CACHE: Protocol = Protocol(&cache::FAMILY, |setup, _, session| {
    measure::cache(setup, session, &|setup| Remote::new(session, &CACHE, setup))
});
pub static STRUCTURE: Protocol = Protocol(&structure::FAMILY, |setup, _, session| {
    measure::items(setup, session, &|setup| Remote::new(session, &STRUCTURE, setup))
});
pub static PROTOCOLS: [&Protocol; 5] = [&MEMBERSHIP, &TOP_K, &RING, &CACHE, &STRUCTURE];

const EXACT: Param<Option<bool>> = Param::new(
    "exact",
    Kind::Flag,
    "Whether it never errs, which is checked and then relied on at the target",
);

impl Protocol {
    /// A variant whose subject `start` starts.
    pub fn variant(
        self,
        name: &str,
        start: impl Fn(&Setup) -> Result<Session> + Send + Sync + 'static,
    ) -> Variant {
        let variant =
            Variant::new(self.0, name, move |setup, model| self.1(setup, model, &start(setup)?));
        if self.0.name == cache::FAMILY.name { cache::with_scan(variant) } else { variant }
    }

    /// Gives the user's own subject a `model`, and lets it be declared exact where there are errors.
    pub fn may_be_exact(self, variant: Variant, model: fn(&Setup) -> Model) -> Variant {
        let exact: fn(Model) -> Model = match self.0.name {
            name if name == membership::FAMILY.name => |model| model.fp_rate(0.0, 0.0),
            name if name == top_k::FAMILY.name => Model::exact_top,
            _ => return variant.model(model),
        };
        variant.param(&EXACT).model(move |setup| match setup.param(&EXACT) {
            Some(true) => exact(model(setup)),
            _ => model(setup),
        })
    }
}

/// A session's structure, which the session lets go of when this is dropped.
pub struct Remote<'a>(&'a Session);

impl<'a> Remote<'a> {
    pub fn new(session: &'a Session, family: &Protocol, setup: &Setup) -> Result<Self> {
        // Half of the seeds would not fit the signed integers of many languages.
        session.order(&format!("new {} {} {}", family.0.name, setup.n, setup.seed >> 1))?;
        Ok(Self(session))
    }
}

impl Drop for Remote<'_> {
    fn drop(&mut self) {
        // The session remembers a failure, and gives it at the next request.
        let _ = self.0.order("drop");
    }
}

/// Calls `with` on a batch of just `key`.
pub fn alone<T>(key: Key, with: impl FnOnce(Keys) -> T) -> T {
    let mut batch = Batch::default();
    batch.push(key);
    with(batch.keys())
}

/// Writes the methods of [`Set`](membership::Set) that take one key, from those that take a batch.
macro_rules! set_by_batches {
    () => {
        fn insert(&mut self, key: $crate::keys::Key) -> anyhow::Result<()> {
            $crate::external::remote::alone(key, |keys| self.insert_all(keys))
        }

        fn contains(&self, key: $crate::keys::Key) -> anyhow::Result<bool> {
            Ok($crate::external::remote::alone(key, |keys| self.count_contained(keys))? == 1)
        }
    };
}

/// The same for [`Cache`](cache::Cache).
macro_rules! cache_by_batches {
    () => {
        fn request(&mut self, key: $crate::keys::Key) -> anyhow::Result<bool> {
            Ok($crate::external::remote::alone(key, |keys| self.count_hits(keys))? == 1)
        }

        fn holds(&self, key: $crate::keys::Key) -> anyhow::Result<bool> {
            Ok($crate::external::remote::alone(key, |keys| self.count_held(keys))? == 1)
        }
    };
}
#[cfg(feature = "redis")]
pub(super) use {cache_by_batches, set_by_batches};

impl membership::Set for Remote<'_> {
    set_by_batches!();

    fn finish(&mut self) -> Result<()> {
        self.0.order("finish")
    }

    fn insert_all(&mut self, keys: Keys) -> Result<()> {
        self.0.give("add", keys)
    }

    fn remove_all(&mut self, keys: Keys) -> Result<()> {
        self.0.remove(keys)
    }

    fn count_contained(&self, keys: Keys) -> Result<u64> {
        self.0.count("has", keys)
    }
}

/// Calls `send` on the numbers of `items`, in batches.
fn numbered(items: Range<u64>, send: impl Fn(Keys) -> Result<()>) -> Result<()> {
    Batch::parts(items).try_for_each(|part| send(Keys::Ints(&Vec::from_iter(part))))
}

impl measure::Items for Remote<'_> {
    fn add_items(&mut self, items: Range<u64>) -> Result<()> {
        numbered(items, |keys| self.0.give("add", keys))
    }

    fn remove_items(&mut self, items: Range<u64>) -> Result<()> {
        numbered(items, |keys| self.0.remove(keys))
    }
}

impl Counter for Remote<'_> {
    fn add(&mut self, key: Key) -> Result<()> {
        alone(key, |keys| self.add_all(keys))
    }

    fn top(&mut self, k: usize) -> Result<Top> {
        self.0.top(k)
    }

    fn add_all(&mut self, keys: Keys) -> Result<()> {
        self.0.give("add", keys)
    }

    fn files(&self) -> Files {
        Files::default()
    }
}

impl ring::Router for Remote<'_> {
    fn set_nodes(&mut self, nodes: &[String]) -> Result<()> {
        let mut names = Batch::default();
        nodes.iter().for_each(|name| names.push(Key::Text(name)));
        self.0.give("nodes", names.keys())
    }

    fn owner(&self, key: Key) -> Result<usize> {
        Ok(alone(key, |keys| self.0.owners(keys))?[0])
    }

    fn add_owners(&self, keys: Keys, owners: &mut Vec<usize>) -> Result<()> {
        owners.extend(self.0.owners(keys)?);
        Ok(())
    }
}

impl cache::Cache for Remote<'_> {
    cache_by_batches!();

    fn count_hits(&mut self, keys: Keys) -> Result<u64> {
        self.0.count("get", keys)
    }

    fn count_held(&self, keys: Keys) -> Result<u64> {
        keys.chunks(Batch::KEYS as usize).map(|keys| self.0.count("has", keys)).sum()
    }
}
