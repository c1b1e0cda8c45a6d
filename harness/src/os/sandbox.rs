//! The settings and the results of an isolated run, and its temporary directory.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

#[cfg(target_os = "linux")]
pub use super::isolation::{Sandbox, is_available};

/// Creates the command, given a function that translates the user's paths in one of its words.
pub type CommandFactory<'a> =
    &'a dyn Fn(&dyn Fn(&str) -> String) -> io::Result<std::process::Command>;

/// How to isolate one run. All paths are canonical.
pub struct SandboxOptions<'a> {
    pub working_directory: &'a Path,
    /// An existing directory for the run's writes, which the caller removes afterwards.
    pub scratch_directory: &'a Path,
    /// Paths that the command is expected to write to.
    pub output_paths: &'a [PathBuf],
    pub allow_network: bool,
}

/// What an isolated command tried to reach.
#[derive(Debug, Default)]
pub struct AccessLog {
    /// The addresses of sockets that belong to none of the command's processes.
    pub external_addresses: Vec<String>,
    /// Paths to which a write was denied.
    pub denied_paths: Vec<PathBuf>,
    /// Paths to which a write was denied only because they were not among `output_paths`.
    pub paths_to_copy: Vec<PathBuf>,
}

/// Whether the files under `directory` are held in memory.
pub fn is_tmpfs(directory: &Path) -> bool {
    const TMPFS_MAGIC: u64 = 0x0102_1994;
    rustix::fs::statfs(directory).is_ok_and(|stats| stats.f_type as u64 == TMPFS_MAGIC)
}

/// Creates a private temporary directory, on a disk if there is one, so that files in it are not
/// counted as the command's memory.
pub fn create_scratch_root() -> io::Result<tempfile::TempDir> {
    let default_parent = std::env::temp_dir();
    let create_in = |parent: &Path| {
        tempfile::Builder::new().prefix("heapfit-").tempdir_in(parent.canonicalize()?)
    };
    match is_tmpfs(&default_parent) {
        true => create_in("/var/tmp".as_ref()).or_else(|_| create_in(&default_parent)),
        false => create_in(&default_parent),
    }
}

/// Removes `directory`, even if it has subdirectories of mode 000, as overlayfs leaves behind.
pub fn remove_scratch_directory(directory: &Path) -> io::Result<()> {
    fn grant_access(directory: &Path) -> io::Result<()> {
        fs::set_permissions(directory, Permissions::from_mode(0o700))?;
        let entries = fs::read_dir(directory)?.flatten();
        let mut subdirectories =
            entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        subdirectories.try_for_each(|entry| grant_access(&entry.path()))
    }
    fs::remove_dir_all(directory)
        .or_else(|_| grant_access(directory).and_then(|()| fs::remove_dir_all(directory)))
}

#[cfg(not(target_os = "linux"))]
pub use unsupported::{Sandbox, is_available};

/// Only Linux has isolation.
#[cfg(not(target_os = "linux"))]
mod unsupported {
    use std::{io, os::fd::OwnedFd};

    use super::{AccessLog, CommandFactory, SandboxOptions};
    use crate::os::child::Child;

    pub struct Sandbox {
        pub private_tmpfs: Option<OwnedFd>,
    }

    pub fn is_available() -> bool {
        false
    }

    impl Sandbox {
        pub fn spawn(_: &SandboxOptions, _: CommandFactory) -> io::Result<(Child, Self)> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub fn finish(self) -> AccessLog {
            AccessLog::default()
        }
    }
}
