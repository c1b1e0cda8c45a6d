//! Structures with no model, each with a growth law of its own, for the fit to learn.

use std::collections::{BTreeSet, HashSet};

use heapfit::internals::mix;
use heapfit::kernels::SeededHasher;
use heapfit::{Key, Result, Set, Variant, membership};
use indexmap::IndexSet;

type Ints = HashSet<u64, SeededHasher>;

/// Any collection, with its own insert and lookup.
struct Plain<T> {
    inner: T,
    insert: fn(&mut T, Key),
    contains: fn(&T, Key) -> bool,
    finish: fn(&mut T),
}

impl<T> Set for Plain<T> {
    fn insert(&mut self, key: Key) -> Result<()> {
        (self.insert)(&mut self.inner, key);
        Ok(())
    }

    fn contains(&self, key: Key) -> Result<bool> {
        Ok((self.contains)(&self.inner, key))
    }

    fn finish(&mut self) -> Result<()> {
        (self.finish)(&mut self.inner);
        Ok(())
    }
}

fn plain<T: 'static>(
    name: &str,
    new: fn(usize) -> T,
    insert: fn(&mut T, Key),
    contains: fn(&T, Key) -> bool,
    finish: fn(&mut T),
) -> Variant {
    membership::variant(name, move |setup| {
        Ok(Plain { inner: new(setup.n as usize), insert, contains, finish })
    })
}

/// Linear probing, with any growth and any trigger. Zero marks an empty slot.
struct Probing {
    slots: Vec<u64>,
    len: usize,
    growth: f64,
    load: f64,
}

impl Probing {
    fn new(growth: f64, load: f64) -> Self {
        Self { slots: vec![0; 16], len: 0, growth, load }
    }

    fn slot(&self, id: u64) -> usize {
        let start = (mix(id) % self.slots.len() as u64) as usize;
        (start..self.slots.len())
            .chain(0..start)
            .find(|&i| [0, id].contains(&self.slots[i]))
            .unwrap()
    }

    fn place(&mut self, id: u64) {
        let slot = self.slot(id);
        self.slots[slot] = id;
    }

    fn insert(&mut self, key: Key) {
        self.len += 1;
        if self.len as f64 > self.load * self.slots.len() as f64 {
            let grown = vec![0; (self.slots.len() as f64 * self.growth) as usize];
            std::mem::replace(&mut self.slots, grown)
                .into_iter()
                .filter(|&id| id != 0)
                .for_each(|id| self.place(id));
        }
        self.place(key.int());
    }

    fn contains(&self, key: Key) -> bool {
        self.slots[self.slot(key.int())] != 0
    }
}

fn sorted(name: &str, finish: fn(&mut Vec<u64>)) -> Variant {
    plain(
        name,
        |_| Vec::new(),
        |v, k| v.push(k.int()),
        |v, k| v.binary_search(&k.int()).is_ok(),
        finish,
    )
}

/// A set of integers, whose `insert` takes some more memory besides.
fn with_extra(name: &str, insert: fn(&mut Ints, Key)) -> Variant {
    plain(name, |_| Ints::default(), insert, |s, k| s.contains(&k.int()), |_| ())
}

fn shard(key: Key) -> usize {
    (key.int() >> 60) as usize
}

fn two(name: &str, new: fn(usize) -> (Ints, Probing)) -> Variant {
    let insert = |both: &mut (Ints, Probing), key: Key| {
        both.0.insert(key.int());
        both.1.insert(key);
    };
    plain(name, new, insert, |both, key| both.1.contains(key), |_| ())
}

fn leak(bytes: usize) {
    std::hint::black_box(Vec::<u8>::with_capacity(bytes).leak());
}

pub fn variants() -> Vec<Variant> {
    vec![
        plain(
            "std-strings",
            |_| HashSet::<String>::new(),
            |s, k| _ = s.insert(format!("{:020}", k.int())),
            |s, k| s.contains(&format!("{:020}", k.int())),
            |_| (),
        ),
        plain(
            "texts",
            |_| HashSet::<Box<str>>::new(),
            |s, k| _ = s.insert(k.text().into()),
            |s, k| s.contains(&*k.text()),
            |_| (),
        ),
        plain(
            "presized-boxes",
            HashSet::<Box<[u64; 4]>>::with_capacity,
            |s, k| _ = s.insert(Box::new([k.int(); 4])),
            |s, k| s.contains(&[k.int(); 4]),
            |_| (),
        ),
        plain(
            "index-map",
            |_| IndexSet::<u64>::new(),
            |s, k| _ = s.insert(k.int()),
            |s, k| s.contains(&k.int()),
            |_| (),
        ),
        plain(
            "std-btree",
            |_| BTreeSet::new(),
            |s, k| _ = s.insert(k.int()),
            |s, k| s.contains(&k.int()),
            |_| (),
        ),
        plain("grow-1.5", |_| Probing::new(1.5, 0.8), Probing::insert, Probing::contains, |_| ()),
        plain("grow-phi", |_| Probing::new(1.618, 0.7), Probing::insert, Probing::contains, |_| ()),
        two("two-tables", |_| (Ints::default(), Probing::new(2.0, 0.6))),
        two("two-ratios", |_| (Ints::default(), Probing::new(1.5, 0.5))),
        plain(
            "sharded",
            |_| vec![Ints::default(); 16],
            |s, k| _ = s[shard(k)].insert(k.int()),
            |s, k| s[shard(k)].contains(&k.int()),
            |_| (),
        ),
        plain(
            "late-presize",
            |n| (n, Ints::default()),
            |s, k| {
                s.1.reserve(s.0 - s.1.len());
                s.1.insert(k.int());
            },
            |s, k| s.1.contains(&k.int()),
            |_| (),
        ),
        sorted("vec", |v| v.sort_unstable()),
        sorted("capped-vec", |v| v.sort_unstable())
            .model(|_| heapfit::Model::default().ceiling(1 << 30, "It cannot pass 1 GiB.")),
        sorted("vec-that-widens", |v| v.sort_unstable()).model(|setup| {
            let width = if setup.n < 1 << 20 { 8 } else { 16 };
            heapfit::Model::default().live(width * setup.n.next_power_of_two())
        }),
        sorted("shrunk-vec", |v| {
            v.sort_unstable();
            v.shrink_to_fit();
        }),
        with_extra("arena", |s, k| {
            if s.insert(k.int()) && s.len() % 128 == 0 {
                leak(4096);
            }
        }),
        with_extra("early-change", |s, k| {
            if s.insert(k.int()) && s.len() > 2000 {
                leak(48);
            }
        }),
        with_extra("late-change", |s, k| {
            if s.insert(k.int()) && s.len() > 70_000 {
                leak(48);
            }
        }),
        with_extra("n-log-n", |s, k| {
            s.insert(k.int());
            leak(8 * s.len().ilog2() as usize);
        }),
        with_extra("quadratic", |s, k| {
            if s.insert(k.int()) && s.len() % 100 == 0 {
                leak(s.len() / 2000);
            }
        }),
    ]
}
