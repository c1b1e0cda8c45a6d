//! The structures that the fit was tuned on.

use std::collections::{BTreeMap, BinaryHeap, HashMap};

use heapfit::{Variant, built, structure};

use crate::data::{hash, key, pareto, uniform, user, word};

fn fst_set(n: u64) -> fst::Set<Vec<u8>> {
    let mut keys = Vec::from_iter((0..n).map(|i| format!("{:010x}", hash(i) >> 24)));
    keys.sort_unstable();
    keys.dedup();
    fst::Set::from_iter(keys).expect("the keys are sorted")
}

fn link(graph: &mut petgraph::Graph<[u64; 2], f32>, i: u64) {
    let node = graph.add_node([i; 2]);
    for edge in 0..3 {
        let other = petgraph::graph::NodeIndex::new((hash(3 * i + edge) % (i + 1)) as usize);
        graph.add_edge(node, other, 1.0);
    }
}

fn post(index: &mut HashMap<String, Vec<u32>>, i: u64) {
    (0..4).for_each(|place| index.entry(word(4 * i + place)).or_default().push(i as u32));
}

pub fn variants() -> Vec<Variant> {
    vec![
        structure("users-by-key", |_| HashMap::new(), |map, i| _ = map.insert(key(i), user(i)))
            .into(),
        structure("users-in-order", |_| BTreeMap::new(), |map, i| _ = map.insert(key(i), user(i)))
            .into(),
        structure(
            "numbered-ids",
            |_| Vec::<Box<str>>::new(),
            |ids, i| ids.push(format!("customer:{i}:v").as_str().into()),
        )
        .into(),
        built("fst-set", |setup| fst_set(setup.n)).into(),
        structure(
            "heavy-tailed-map",
            |_| HashMap::new(),
            |map, i| _ = map.insert(i, vec![1u32; pareto(i, 1.5) as usize]),
        )
        .into(),
        structure("inverted-index", |_| HashMap::new(), post).into(),
        structure(
            "group-by",
            |_| HashMap::<u64, Vec<u64>>::new(),
            |groups, i| groups.entry(hash(i) % 50_000).or_default().push(i),
        )
        .into(),
        structure(
            "rpds-hash-trie",
            |_| rpds::HashTrieMap::new(),
            |map, i| map.insert_mut(hash(i), i),
        )
        .into(),
        structure(
            "lru-unbounded",
            |_| lru::LruCache::unbounded(),
            |cache, i| _ = cache.put(hash(i), [i; 4]),
        )
        .into(),
        structure("petgraph", |_| petgraph::Graph::new(), link).into(),
        structure("bumpalo", |_| bumpalo::Bump::new(), |arena, i| _ = arena.alloc([i; 7])).into(),
        structure("dashmap", |_| dashmap::DashMap::new(), |map, i| _ = map.insert(i, [i; 2]))
            .into(),
        structure(
            "interned-words",
            |_| <string_interner::DefaultStringInterner>::new(),
            |pool, i| _ = pool.get_or_intern(word(i)),
        )
        .into(),
        structure(
            "roaring-dense-ids",
            |_| roaring::RoaringTreemap::new(),
            |ids, i| _ = ids.insert(5 * i + hash(i) % 5),
        )
        .into(),
        built("rstar-bulk", |setup| {
            rstar::RTree::bulk_load(
                (0..setup.n).map(|i| [uniform(2 * i), uniform(2 * i + 1)]).collect(),
            )
        })
        .into(),
        structure(
            "json-values",
            |_| Vec::new(),
            |rows, i| rows.push(serde_json::json!([i, key(i), [1.5, true]])),
        )
        .into(),
        structure("indexmap", |_| indexmap::IndexMap::new(), |map, i| _ = map.insert(key(i), i))
            .into(),
        structure("binary-heap", |_| BinaryHeap::new(), |heap, i| heap.push((hash(i), [i; 2])))
            .into(),
        structure(
            "skip-list",
            |_| crossbeam_skiplist::SkipMap::new(),
            |map, i| _ = map.insert(i, i),
        )
        .into(),
        structure(
            "presized-map",
            |setup| HashMap::with_capacity(setup.n as usize),
            |map, i| _ = map.insert(i, key(i)),
        )
        .into(),
    ]
}
