//! The names that keys take on somebody else's server.

use std::collections::HashSet;

use anyhow::Result;
use redis::cmd;
use xxhash_rust::xxh3::xxh3_64;

use crate::external::redis::private::random_word;
use crate::external::redis::server::Server;

/// Names are removed this many at a time, so that other clients never wait long.
const REMOVED_AT_ONCE: usize = 1000;
/// A key's share of the database's two tables, which the server's own keys may already have paid.
const TABLE_BYTES: u64 = 32;
/// What an expiry adds to a key, and a step between two sizes of block.
const LEASE_BYTES: u64 = 48;
const ROUNDING: u64 = 16;

pub struct Guest {
    prefix: String,
    names: HashSet<String>,
    /// How far the bytes may be from those of the real names, in a database of their own.
    pub doubt: u64,
}

impl Guest {
    pub fn new() -> Result<Self> {
        // Cells take turns, so it need only differ from those of runs that were killed.
        let prefix = format!("heapfit:{}:", &random_word()?[..6]);
        Ok(Self { prefix, names: HashSet::new(), doubt: 0 })
    }

    /// A name under the prefix that stands for `real`. It is as long, where there is room, since a
    /// name is part of the bytes.
    pub fn name(&mut self, real: &str, expires: bool) -> String {
        // Nine printable characters hold 54 bits of it.
        let hash = xxh3_64(real.as_bytes());
        let letters = (0..9).map(|i| char::from(b'0' + (hash >> (6 * i) & 63) as u8));
        let mut name = self.prefix.clone() + &String::from_iter(letters);
        let longer = name.len().saturating_sub(real.len()) as u64;
        name.extend(std::iter::repeat_n('_', real.len().saturating_sub(name.len())));
        if self.names.insert(name.clone()) {
            let lease = if expires { 0 } else { LEASE_BYTES };
            self.doubt += TABLE_BYTES + lease + longer.next_multiple_of(ROUNDING);
        }
        name
    }

    pub fn leave(&mut self, server: &Server) -> Result<()> {
        self.doubt = 0;
        let names = Vec::from_iter(self.names.drain());
        names.chunks(REMOVED_AT_ONCE).try_for_each(|names| server.ask(cmd("UNLINK").arg(names)))
    }
}
