//! Records the compiler's version, which decides the layout of std's collections.

use std::{env, error::Error, process::Command};

fn main() -> Result<(), Box<dyn Error>> {
    let version = Command::new(env::var("RUSTC")?).arg("--version").output()?;
    println!("cargo::rustc-env=HEAPFIT_RUSTC={}", String::from_utf8(version.stdout)?.trim());
    println!("cargo::rerun-if-changed=build.rs");
    // A new source file there must be embedded too.
    println!("cargo::rerun-if-changed=adapters/jvm/src");
    Ok(())
}
