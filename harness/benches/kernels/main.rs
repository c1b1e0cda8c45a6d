//! Our kernels beside their peers, and beside the machine's limit. It prints the table of
//! docs/kernels.md.
//!
//! An argument such as `u64-set`, `5M` or `u64-set/5M` chooses a kernel, a number of keys, or both.

mod contenders;
mod limit;
mod pages;
mod race;
mod table;

use std::process::ExitCode;

use heapfit::kernels::Simd;

use contenders::PAIRS;
use race::Race;

#[global_allocator]
static ALLOCATOR: pages::HugePages = pages::HugePages;

const SIZES: [&str; 3] = ["70k", "3M", "23M"];

fn keys_in(size: &str) -> Option<u64> {
    let digits = size.replace('k', "000").replace('M', "000000");
    digits.parse().ok().filter(|keys| (1..1 << 32).contains(keys))
}

fn main() -> ExitCode {
    // Cargo adds `--bench` when it wants times, and not under `cargo test`.
    let (flags, choices): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|argument| argument.starts_with('-'));
    if !flags.iter().any(|flag| flag == "--bench") {
        return ExitCode::SUCCESS;
    }
    let (sizes, names): (Vec<_>, Vec<_>) = (choices.iter().flat_map(|choice| choice.split('/')))
        .partition(|word| keys_in(word).is_some());
    if let Some(name) = names.iter().find(|&&name| PAIRS.iter().all(|pair| pair.ours != name)) {
        eprintln!("`{name}` is neither a kernel, such as u64-set, nor a size, such as 5M");
        return ExitCode::from(2);
    }

    println!("With {}:\n\n{}", Simd::default().name(), table::HEAD);
    for pair in PAIRS.iter().filter(|pair| names.is_empty() || names.contains(&pair.ours)) {
        for size in if sizes.is_empty() { &SIZES[..] } else { &sizes } {
            let race = Race::run(pair, keys_in(size).expect("it was read as a size"));
            println!("{}", table::row(pair, size, &race));
        }
    }
    ExitCode::SUCCESS
}
