//! Structures in a real Redis server: a private one, or the one that a URL names.

mod caches;
mod clients;
mod keyspace;
mod private;
mod rehash;
mod server;
mod sets;
mod turn;

pub use sets::advised;

use super::runtime;
use crate::variant::{Invalid, Kind, Lack, Param, Setup, Variant, require};

const URL: Param<Option<String>> =
    Param::text("url", "A server to use, as redis://[:PASSWORD@]HOST[:PORT][/DB] or unix://PATH");
const SERVER: Param<Vec<String>> = Param::<Option<_>>::new(
    "server",
    Kind::Words,
    "Without `url`: the program and options of a private server, which may be kvrocks",
)
.or("['redis-server']");

fn check(setup: &Setup) -> Result<(), Invalid> {
    require(!setup.param(&SERVER).is_empty(), "server", "`server` must name a program")?;
    match setup.param(&URL).map(redis::Client::open) {
        Some(Err(cause)) => require(false, "url", format!("`url` cannot be used: {cause}")),
        _ => Ok(()),
    }
}

fn lacks(setup: &Setup) -> Option<Lack> {
    let server = setup.param(&SERVER).into_iter().next().filter(|_| setup.param(&URL).is_none())?;
    super::missing(&super::program(setup, &server).ok()?, private::GET_SERVER).map(Lack::Missing)
}

/// Declares what every variant on Redis has, and a check of its own.
fn declared(variant: Variant, own_check: fn(&Setup) -> Result<(), Invalid>) -> Variant {
    let mut variant = variant.needs(runtime::REDIS).param(&URL).param(&SERVER).lacks(lacks);
    variant.cap = Some("maxmemory");
    variant.check(move |setup| check(setup).and_then(|()| own_check(setup)))
}

pub fn variants() -> Vec<Variant> {
    vec![
        sets::set().repeatable(),
        sets::bitmap().repeatable(),
        sets::bloom().repeatable(),
        clients::redisson().repeatable(),
        clients::jedis().repeatable(),
        keyspace::variant().repeatable(),
        caches::variant("redis-lru", "allkeys-lru"),
        caches::variant("redis-lfu", "allkeys-lfu"),
    ]
}
