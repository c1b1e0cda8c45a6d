//! heapfit with structures from published crates, used as applications use them.

mod data;
mod held_out;
mod tuning;

#[global_allocator]
static METER: heapfit::Meter = heapfit::Meter;

fn main() -> std::process::ExitCode {
    // One build of each will do: the truth of one that varies is then as much a draw as a user's.
    let variants = tuning::variants().into_iter().chain(held_out::variants());
    let variants = variants.map(heapfit::Variant::repeatable);
    heapfit::main(variants.fold(heapfit::Registry::builtin(), heapfit::Registry::with))
}
