//! Lets one cell at a time use a shared server, whatever run, machine or database it comes from.
//!
//! Two at once could each see room for itself below `maxmemory`, and each would weigh the other.
//! The lock is a subscription: channels belong to the whole server, cannot be evicted, and are
//! given up when the connection ends, however it ends.

use std::time::Duration;

use anyhow::{Context, Result};
use redis::{Connection, cmd};

const CHANNEL: &str = "heapfit:turn";
const POLL: Duration = Duration::from_millis(50);

/// The server is this cell's until it is dropped.
pub struct Turn {
    _subscribed: Connection,
}

impl Turn {
    /// Waits for the server, asking through `asker`. The cell's `--timeout` bounds the wait.
    pub fn wait(asker: &mut Connection, connect: impl Fn() -> Result<Connection>) -> Result<Self> {
        let needs = "cells take turns on a shared server, which needs SUBSCRIBE and PUBSUB NUMSUB on the channel heapfit:turn";
        let mut holders = || {
            let reply = cmd("PUBSUB").arg(("NUMSUB", CHANNEL)).query::<(String, u64)>(asker);
            reply.map(|(_, count)| count).context(needs)
        };
        loop {
            if holders()? == 0 {
                let mut subscribed = connect()?;
                cmd("SUBSCRIBE").arg(CHANNEL).exec(&mut subscribed).context(needs)?;
                if holders()? == 1 {
                    return Ok(Self { _subscribed: subscribed });
                }
            }
            // Two that came at once must not come back at once.
            let dice = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0) % 100;
            std::thread::sleep(POLL.mul_f64(1.0 + dice as f64 / 100.0));
        }
    }
}
