//! Turns Ctrl-C and its kin into a flag, so that a run can stop in good order.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn catch_interrupts() -> std::io::Result<()> {
    // SIGHUP is left alone, so that `nohup` still works.
    for signal in [SIGINT, SIGTERM] {
        // A second one exits at once. Each cell then sees its parent go, and cleans up.
        signal_hook::flag::register_conditional_shutdown(signal, 1, Arc::clone(&INTERRUPTED))?;
        signal_hook::flag::register(signal, Arc::clone(&INTERRUPTED))?;
    }
    // Once this is caught, passing a file size limit fails the write as a full disk does.
    signal_hook::flag::register(SIGXFSZ, Arc::default()).map(drop)
}

pub fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}
