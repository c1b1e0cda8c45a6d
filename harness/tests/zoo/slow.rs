//! A set that takes a known time, by running or by sleeping.

use std::collections::BTreeSet;
use std::time::Duration;

use heapfit::internals::cpu_time;
use heapfit::{Key, Keys, Param, Result, Set, Variant, membership};

const CALL: Param<u64> = Param::count("call", 0, 1000, "Microseconds that each call runs").or("0");
const PAUSE: Param<u64> =
    Param::count("pause", 0, 1000, "Milliseconds that the fifth runs").or("0");
const SLEEP: Param<u64> =
    Param::count("sleep", 0, 1000, "Milliseconds that the fifth sleeps").or("0");

struct Slow {
    keys: BTreeSet<u64>,
    call: Duration,
    pause: Duration,
    sleep: Duration,
}

fn run_for(time: Duration) {
    let start = cpu_time();
    while cpu_time() - start < time {}
}

impl Slow {
    fn add(&mut self, key: Key) {
        self.keys.insert(key.int());
        if self.keys.len() == 5 {
            run_for(self.pause);
            std::thread::sleep(self.sleep);
        }
    }
}

impl Set for Slow {
    fn insert(&mut self, key: Key) -> Result<()> {
        run_for(self.call);
        self.add(key);
        Ok(())
    }

    fn insert_all(&mut self, keys: Keys) -> Result<()> {
        run_for(self.call);
        keys.iter().for_each(|key| self.add(key));
        Ok(())
    }

    fn contains(&self, key: Key) -> Result<bool> {
        Ok(self.keys.contains(&key.int()))
    }
}

pub fn variants() -> Vec<Variant> {
    let slow = membership::variant("slow", |setup| {
        let [pause, sleep] = [PAUSE, SLEEP].map(|time| Duration::from_millis(setup.param(&time)));
        Ok(Slow {
            keys: BTreeSet::new(),
            call: Duration::from_micros(setup.param(&CALL)),
            pause,
            sleep,
        })
    });
    vec![slow.param(&CALL).param(&PAUSE).param(&SLEEP).repeatable()]
}
