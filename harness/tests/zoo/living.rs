//! Structures given as closures, and the changes that a gate must catch in them.

use std::collections::{BTreeMap, HashMap};
use std::hint::black_box;

use heapfit::kernels::SeededHasher;
use heapfit::{Key, Param, Result, Set, Variant, built, structure};

const CHANGE: Param<String> =
    Param::choice("change", &["none", "clone", "wide", "forget", "log"], "What has gone wrong")
        .or("'none'");

#[derive(Default)]
struct Users {
    change: String,
    by_id: HashMap<u64, (Box<str>, Vec<u8>), SeededHasher>,
    by_name: BTreeMap<Box<str>, u64>,
    log: Vec<u64>,
}

// With no debug information, only a function that is not inlined has a name.
#[inline(never)]
fn name(id: u64) -> Box<str> {
    format!("{id:032}").as_str().into()
}

#[inline(never)]
fn profile(is_wide: bool) -> Vec<u8> {
    // A tail call would take this function off the stack.
    black_box(vec![1; if is_wide { 80 } else { 64 }])
}

impl Users {
    #[inline(never)]
    fn index(&mut self, id: u64) {
        self.by_name.insert(format!("{id:032}").as_str().into(), id);
    }

    #[inline(never)]
    fn add(&mut self, id: u64) {
        self.by_id.insert(id, (name(id), profile(self.change == "wide")));
        match &*self.change {
            "clone" => self.index(id),
            "log" => self.log.push(id),
            _ => {}
        }
    }

    fn remove(&mut self, id: u64) {
        let user = self.by_id.remove(&id);
        self.by_name.pop_first();
        if self.change == "forget" {
            std::mem::forget(user);
        }
    }
}

/// Loses 64 bytes with each removal.
#[derive(Default)]
struct LeakySet(BTreeMap<u64, Box<[u8; 64]>>);

impl Set for LeakySet {
    fn insert(&mut self, key: Key) -> Result<()> {
        self.0.insert(key.int(), Box::new([0; 64]));
        Ok(())
    }

    fn contains(&self, key: Key) -> Result<bool> {
        Ok(self.0.contains_key(&key.int()))
    }

    fn remove(&mut self, key: Key) -> Result<()> {
        std::mem::forget(black_box(self.0.remove(&key.int())));
        Ok(())
    }
}

const SCRATCH: Param<u64> =
    Param::count("scratch", 0, 1 << 20, "Bytes that each item needs for a while").or("0");

/// Small blocks that stay, between larger ones that are all freed at the end.
fn pinned(n: u64, scratch: usize) -> Vec<Box<[u64]>> {
    let mut freed = Vec::with_capacity(n as usize);
    let mut add = |i: u64| {
        freed.push(black_box(vec![1u8; scratch]));
        Box::from([i; 3])
    };
    (0..n).map(&mut add).collect()
}

pub fn variants() -> Vec<Variant> {
    let words = || HashMap::<u64, u64, SeededHasher>::default();
    vec![
        built("modelled-array", |setup| vec![1u8; setup.n as usize])
            .about("One byte for each item")
            .model(|setup| heapfit::Model::default().live(heapfit::meter::rounded(setup.n, 1)))
            .into(),
        heapfit::membership::variant("leaky-set", |_| Ok(LeakySet::default())).repeatable(),
        structure(
            "users",
            |setup| Users { change: setup.param(&CHANGE), ..Users::default() },
            Users::add,
        )
        .remove(Users::remove)
        .param(&CHANGE)
        .into(),
        structure("words", move |_| words(), |map, i| _ = map.insert(i, i))
            .remove(|map, i| _ = map.remove(&i))
            .into(),
        structure(
            "tree",
            |_| BTreeMap::new(),
            |map, i| _ = map.insert(i.wrapping_mul(0x9e37_79b9_7f4a_7c15), i),
        )
        .remove(|map, i| _ = map.remove(&i.wrapping_mul(0x9e37_79b9_7f4a_7c15)))
        .into(),
        structure(
            "small-boxes",
            |setup| Vec::with_capacity(8 * setup.n as usize),
            |all, i| all.push(Box::new(i)),
        )
        .into(),
        structure(
            "numbered",
            |_| Vec::<Box<str>>::new(),
            |ids, i| ids.push(format!("customer:{i}:v").as_str().into()),
        )
        .into(),
        structure(
            "waves",
            |_| Vec::<Vec<u64>>::new(),
            // Blocks come four times as large until 60k items, and then twice, as a set's do in Python.
            |blocks, i| {
                let room = blocks.first().map_or(0, Vec::capacity);
                if i as usize >= room {
                    *blocks =
                        vec![Vec::with_capacity((room * if i < 60_000 { 4 } else { 2 }).max(20))];
                }
            },
        )
        .into(),
        built("by-halves", |setup| {
            let sizes = std::iter::successors(Some(100), |&room| Some(room + room / 2));
            sizes.filter(|&room| room >= setup.n as usize).map(Vec::<u64>::with_capacity).next()
        })
        .into(),
        built("pinned", |setup| pinned(setup.n, setup.param(&SCRATCH) as usize))
            .param(&SCRATCH)
            .into(),
        built("whole", move |setup| {
            let mut map = words();
            (0..setup.n).for_each(|i| _ = map.insert(i, i));
            (map, Vec::from_iter((0..setup.n).map(name)))
        })
        .into(),
        structure(
            "sample",
            |setup| (setup.param(&CHANGE) == "wide", Vec::new()),
            |(is_sparse, kept), i| {
                kept.extend((i % if *is_sparse { 20 } else { 10 } == 0).then_some(i))
            },
        )
        .error("gap", |(_, kept)| (kept[1] - kept[0]) as f64)
        .param(&CHANGE)
        .into(),
    ]
}
