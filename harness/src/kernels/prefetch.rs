//! Keeps many cache misses in flight at once.

/// How many keys ahead of its use a line is asked for.
pub(super) const AHEAD: usize = 128;

/// Starts to fetch the cache line at `address`, which need not be valid.
#[inline(always)]
#[allow(unsafe_code)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint that never faults, and every x86-64 has it.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch is a hint that never faults, and every AArch64 has it.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Goes through keys a chunk at a time, while it fetches the next chunk's items of a table.
struct Sweep<'a, K, T, H> {
    table: *const T,
    keys: &'a [K],
    home: H,
    done: usize,
    homes: [[usize; AHEAD]; 2],
}

impl<'a, K: Copy, T, H: Fn(K) -> usize + Copy> Sweep<'a, K, T, H> {
    #[inline(always)]
    fn new(table: *const T, keys: &'a [K], home: H) -> Self {
        let mut homes = [[0; AHEAD]; 2];
        for (at, &key) in homes[0].iter_mut().zip(keys) {
            *at = home(key);
            prefetch(table.wrapping_add(*at));
        }
        Self { table, keys, home, done: 0, homes }
    }

    /// Visits a chunk, with each key's number and home. It says whether there was one.
    #[inline(always)]
    fn step(&mut self, visit: &mut impl FnMut(usize, K, usize)) -> bool {
        let (rest, done, table, home) = (&self.keys[self.done..], self.done, self.table, self.home);
        let (chunk, later) = rest.split_at(rest.len().min(AHEAD));
        let [even, odd] = &mut self.homes;
        let (due, next) = if done.is_multiple_of(2 * AHEAD) { (even, odd) } else { (odd, even) };
        // A loop of its own, so that hashing runs in vectors.
        for (at, &key) in next.iter_mut().zip(later) {
            *at = home(key);
        }
        for (i, &key) in chunk.iter().enumerate() {
            prefetch(table.wrapping_add(next[i]));
            visit(done + i, key, due[i]);
        }
        self.done += chunk.len();
        !chunk.is_empty()
    }
}

/// Takes keys through a table of a power of two of items, each from its `home` onwards. `visit`
/// says whether to go on, and with what key. Those that do wait while their next item is fetched.
#[inline(always)]
pub(super) fn chase<K: Copy + Default, T>(
    table: *const [T],
    keys: &[K],
    home: impl Fn(K) -> usize + Copy,
    mut visit: impl FnMut(usize, K, usize) -> (bool, K),
) {
    const ROOM: usize = 2 * AHEAD;
    let (table, mask) = (table.cast::<T>(), table.len() - 1);
    let mut sweep = Sweep::new(table, keys, home);
    let mut queues = [[(0, K::default(), 0); ROOM]; 2];
    let [mut due, mut next] = queues.each_mut();
    let (mut waiting, mut more) = (0, true);
    while more || waiting > 0 {
        let mut queued = 0;
        let mut take = inlined(
            #[inline(always)]
            |i, key, at| {
                let (further, key) = visit(i, key, at);
                // Always writing, and only sometimes moving on, leaves no branch to mispredict.
                next[queued % ROOM] = (i, key, at);
                queued += usize::from(further);
            },
        );
        if waiting <= ROOM - AHEAD {
            more = sweep.step(&mut take);
        }
        for &(i, key, at) in &due[..waiting] {
            take(i, key, (at + 1) & mask);
        }
        for &(_, _, at) in &next[..queued] {
            prefetch(table.wrapping_add(at + 1));
        }
        (due, next, waiting) = (next, due, queued);
    }
}

/// Stable Rust takes an attribute on a closure only where it is an argument.
#[inline(always)]
fn inlined<F>(closure: F) -> F {
    closure
}

/// Whether a table is about the size of the second-level cache or less, so that prefetching
/// only costs time.
#[inline(always)]
pub(super) fn is_near<T>(table: &[T]) -> bool {
    size_of_val(table) <= 1 << 20
}
