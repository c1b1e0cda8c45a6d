//! The structures that were set aside until the fit was finished. Do not tune on them.

use std::collections::{BTreeMap, HashMap, VecDeque};

use heapfit::{Variant, built, structure};

use crate::data::{hash, key, pareto, user, word};

type Tags = HashMap<u64, smallvec::SmallVec<[u32; 4]>>;

pub fn variants() -> Vec<Variant> {
    vec![
        structure("imbl-ord-map", |_| imbl::OrdMap::new(), |map, i| _ = map.insert(hash(i), i))
            .into(),
        structure("imbl-vector", |_| imbl::Vector::new(), |items, i| items.push_back([i; 3]))
            .into(),
        structure("slotmap", |_| slotmap::SlotMap::new(), |slots, i| _ = slots.insert(user(i)))
            .into(),
        structure(
            "small-vec-tags",
            |_| Tags::new(),
            |map, i| _ = map.insert(i, (0..pareto(i, 2.5) as u32).collect()),
        )
        .into(),
        structure(
            "graph-map",
            |_| petgraph::graphmap::DiGraphMap::<u64, ()>::new(),
            |graph, i| _ = graph.add_edge(i, hash(i) % (i + 1), ()),
        )
        .into(),
        structure(
            "priority-queue",
            |_| priority_queue::PriorityQueue::new(),
            |queue, i| _ = queue.push(i, hash(i)),
        )
        .into(),
        structure("lasso", |_| lasso::Rodeo::default(), |pool, i| _ = pool.get_or_intern(key(i)))
            .into(),
        structure(
            "patricia-tree",
            |_| patricia_tree::PatriciaMap::new(),
            |map, i| _ = map.insert(key(i), i),
        )
        .into(),
        structure(
            "word-counts",
            |_| BTreeMap::<String, u64>::new(),
            |counts, i| *counts.entry(word(i)).or_default() += 1,
        )
        .into(),
        structure(
            "event-queue",
            |_| VecDeque::<Box<str>>::new(),
            |queue, i| queue.push_back(format!("order {i} of user {i} shipped").as_str().into()),
        )
        .into(),
        built("linked-hash-map", |setup| {
            hashlink::LinkedHashMap::<_, _>::from_iter((0..setup.n).map(|i| (hash(i), i)))
        })
        .into(),
    ]
}
