//! A heapfit binary with odd, broken and formula-free subjects, for the tests to drive.

mod faulty;
mod growing;
mod living;
mod production;
mod slow;

#[global_allocator]
static METER: heapfit::Meter = heapfit::Meter;

fn main() -> std::process::ExitCode {
    let variants = [
        faulty::variants(),
        growing::variants(),
        living::variants(),
        production::variants(),
        slow::variants(),
    ]
    .into_iter()
    .flatten();
    heapfit::main(variants.fold(heapfit::Registry::builtin(), heapfit::Registry::with))
}
