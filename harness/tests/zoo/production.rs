//! Types as production has them, with random hashers, and a `main` that has work of its own.

use std::collections::HashSet;
use std::hint::black_box;
use std::sync::{Mutex, mpsc};

use dashmap::DashMap;
use heapfit::{Cache, Key, Param, Result, Set, Variant, cache, membership};

const EXTRA: Param<u64> = Param::count("extra", 0, 1 << 30, "Bytes that it takes besides").or("0");

struct Padded<T> {
    inner: T,
    _extra: Vec<u8>,
}

fn padded<T>(inner: T, extra: u64) -> Result<Padded<T>> {
    Ok(Padded { inner, _extra: Vec::with_capacity(extra as usize) })
}

impl Set for Padded<DashMap<u64, u64>> {
    fn insert(&mut self, key: Key) -> Result<()> {
        self.inner.insert(key.int(), 0);
        Ok(())
    }

    fn contains(&self, key: Key) -> Result<bool> {
        Ok(self.inner.contains_key(&key.int()))
    }
}

impl Cache for Padded<moka::sync::Cache<u64, u64>> {
    fn request(&mut self, key: Key) -> Result<bool> {
        Ok(!self.inner.entry(key.int()).or_insert(0).is_fresh())
    }

    fn holds(&self, key: Key) -> Result<bool> {
        Ok(self.inner.contains_key(&key.int()))
    }
}

type Task = Box<dyn FnOnce() + Send>;

/// A presized set that runs `chore` for each key, and keeps what it gives.
struct WithChore(HashSet<u64>, Vec<Vec<u8>>, fn(u64) -> Vec<u8>);

impl Set for WithChore {
    fn insert(&mut self, key: Key) -> Result<()> {
        self.0.insert(key.int());
        self.1.push(self.2(self.0.len() as u64));
        Ok(())
    }

    fn contains(&self, key: Key) -> Result<bool> {
        Ok(self.0.contains(&key.int()))
    }
}

static FROM_MAIN: Mutex<Vec<u8>> = Mutex::new(Vec::new());
static WORKER: Mutex<Option<mpsc::SyncSender<Task>>> = Mutex::new(None);

/// Has the thread that `main` started run `work`, and waits for it.
fn on_worker(work: impl FnOnce() -> Vec<u8> + Send + 'static) -> Vec<u8> {
    static DONE: Mutex<Option<Vec<u8>>> = Mutex::new(None);
    let task: Task = Box::new(move || *DONE.lock().unwrap() = Some(work()));
    let worker = WORKER.lock().unwrap();
    assert!(worker.as_ref().unwrap().try_send(task).is_ok());
    loop {
        match DONE.lock().unwrap().take() {
            Some(done) => return done,
            None => std::thread::yield_now(),
        }
    }
}

fn with_chore(name: &str, chore: fn(u64) -> Vec<u8>) -> Variant {
    membership::variant(name, move |setup| {
        let n = setup.n as usize;
        Ok(WithChore(HashSet::with_capacity(n), Vec::with_capacity(n), chore))
    })
}

/// What a `main` may do before it calls heapfit.
fn prepare() {
    *FROM_MAIN.lock().unwrap() = Vec::with_capacity(4 << 20);
    let (sender, tasks) = mpsc::sync_channel::<Task>(1);
    std::thread::spawn(move || tasks.iter().for_each(|task| task()));
    *WORKER.lock().unwrap() = Some(sender);
}

pub fn variants() -> Vec<Variant> {
    if std::env::var_os("ZOO_BUSY_MAIN").is_some() {
        prepare();
    }
    vec![
        membership::variant("dash-map", |s| padded(DashMap::new(), s.param(&EXTRA))).param(&EXTRA),
        cache::variant("moka", |s| padded(moka::sync::Cache::new(s.n), s.param(&EXTRA)))
            .param(&EXTRA),
        with_chore("idle", |_| Vec::new()),
        with_chore("frees-mains", |count| {
            if count == 50 {
                *FROM_MAIN.lock().unwrap() = Vec::new();
            }
            Vec::new()
        }),
        with_chore("logs", |count| {
            let line = format!("key {count}");
            on_worker(move || {
                black_box(line.repeat(100).leak());
                Vec::new()
            })
        }),
        with_chore("built-by-worker", |_| on_worker(|| vec![1; 100])),
    ]
}
