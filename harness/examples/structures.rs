//! Any structure, given as closures.
use heapfit::{Registry, structure};
use std::collections::HashMap;

#[global_allocator]
static METER: heapfit::Meter = heapfit::Meter;

fn main() -> std::process::ExitCode {
    let log = structure("log", |_| Vec::new(), |log, i| log.push([i; 4]));
    let names = structure("names", |_| HashMap::new(), |map, i| _ = map.insert(i, i.to_string()))
        .remove(|map, i| _ = map.remove(&i));
    heapfit::main(Registry::builtin().with(log).with(names))
}
