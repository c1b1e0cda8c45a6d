//! The whole heapfit command line, with one structure of your own.
use heapfit::{Key, Registry, Result, Set, membership};

#[global_allocator]
static METER: heapfit::Meter = heapfit::Meter;

#[derive(Default)]
struct Seen(std::collections::HashSet<String>);

impl Set for Seen {
    fn insert(&mut self, key: Key) -> Result<()> {
        self.0.insert(key.text().into());
        Ok(())
    }
    fn contains(&self, key: Key) -> Result<bool> {
        Ok(self.0.contains(&*key.text()))
    }
}

fn main() -> std::process::ExitCode {
    heapfit::main(Registry::builtin().with(membership::variant("seen", |_| Ok(Seen::default()))))
}
