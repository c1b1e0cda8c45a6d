//! The Landlock rulesets of an isolated run.

use std::io;
use std::path::Path;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};

/// Devices that hold no data. `/dev/shm` is guarded by the file policy instead, which can tell
/// new files from existing ones.
const WRITABLE_PATHS: [&str; 8] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/shm",
];

fn to_unsupported(error: RulesetError) -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, error)
}

/// Creates a ruleset that forbids signals to processes outside the sandbox, from Linux 6.12.
pub fn create_signal_ruleset() -> io::Result<RulesetCreated> {
    Ruleset::default().scope(Scope::Signal).and_then(Ruleset::create).map_err(to_unsupported)
}

/// Creates a ruleset that also forbids writes outside `scratch_directory`.
pub fn create_write_ruleset(scratch_directory: &Path) -> io::Result<RulesetCreated> {
    let writes = AccessFs::from_write(ABI::V3);
    let paths = WRITABLE_PATHS.map(Path::new).into_iter().chain([scratch_directory]);
    let create = || {
        Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_write(ABI::V1))?
            .set_compatibility(CompatLevel::BestEffort)
            .handle_access(writes)?
            .scope(Scope::Signal)?
            .create()?
            .add_rules(path_beneath_rules(paths, writes))
    };
    create().map_err(to_unsupported)
}
