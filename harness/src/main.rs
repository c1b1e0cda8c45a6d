//! The `heapfit` command, with the built-in variants.

#[global_allocator]
static METER: heapfit::Meter = heapfit::Meter;

fn main() -> std::process::ExitCode {
    heapfit::main(heapfit::Registry::builtin())
}
