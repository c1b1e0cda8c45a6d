//! Runs a command so that it changes none of the user's files and reaches no other program.
//!
//! Overlay mounts in new namespaces are the first choice. Where the kernel forbids those, Landlock
//! confines writes to a copy of the working directory. In both cases a seccomp supervisor decides
//! which socket addresses the command may reach.

mod file_policy;
mod landlock;
mod mirror;
mod namespaces;
mod network_policy;
mod seccomp;
mod supervisor;

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use super::child::Child;
use super::sandbox::{AccessLog, CommandFactory, SandboxOptions};
use file_policy::FilePolicy;
use mirror::Mirror;
use network_policy::NetworkPolicy;
use supervisor::Supervisor;

/// The isolation of one running command.
pub struct Sandbox {
    supervisor: Supervisor,
    /// The tmpfs that holds the command's writes to `/dev/shm`, under namespaces.
    pub private_tmpfs: Option<OwnedFd>,
    mirror: Option<Mirror>,
}

fn spawn_in_namespaces(
    options: &SandboxOptions,
    mut command: Command,
) -> io::Result<(Child, Sandbox)> {
    let tmpfs_receiver = namespaces::configure_command(&mut command, options)?;
    let (child, supervisor) = Supervisor::spawn_command(
        &mut command,
        landlock::create_signal_ruleset().ok(),
        NetworkPolicy::new(options.allow_network),
        None,
    )?;
    let private_tmpfs = Some(tmpfs_receiver.receive_directory()?);
    Ok((child, Sandbox { supervisor, private_tmpfs, mirror: None }))
}

fn spawn_with_landlock(
    options: &SandboxOptions,
    create_command: CommandFactory,
) -> io::Result<(Child, Sandbox)> {
    let ruleset = landlock::create_write_ruleset(options.scratch_directory)?;
    let mirror = Mirror::create(options)?;
    let temporary_directory = options.scratch_directory.join("tmp");
    std::fs::create_dir_all(&temporary_directory)?;
    let mut command = create_command(&|word| mirror.translate_word(word))?;
    command.current_dir(mirror.get_working_directory());
    command.env("PWD", mirror.get_working_directory()).env("TMPDIR", temporary_directory);
    let (child, supervisor) = Supervisor::spawn_command(
        &mut command,
        Some(ruleset),
        NetworkPolicy::new(options.allow_network),
        Some(FilePolicy::new(options.scratch_directory)),
    )?;
    Ok((child, Sandbox { supervisor, private_tmpfs: None, mirror: Some(mirror) }))
}

/// Whether this machine supports either method of isolation.
pub fn is_available() -> bool {
    static IS_AVAILABLE: OnceLock<bool> = OnceLock::new();
    *IS_AVAILABLE.get_or_init(|| {
        let has_landlock = landlock::create_write_ruleset(Path::new("/dev/shm")).is_ok();
        has_landlock && seccomp::is_supported() || namespaces::is_supported()
    })
}

impl Sandbox {
    /// Starts a command in isolation.
    pub fn spawn(
        options: &SandboxOptions,
        create_command: CommandFactory,
    ) -> io::Result<(Child, Self)> {
        spawn_in_namespaces(options, create_command(&str::to_owned)?).or_else(|namespace_error| {
            spawn_with_landlock(options, create_command).map_err(|error| match error.kind() {
                io::ErrorKind::Unsupported => namespace_error,
                _ => error,
            })
        })
    }

    /// Returns what the command tried to reach. Call it after all its processes have been killed.
    pub fn finish(self) -> AccessLog {
        let mut log = self.supervisor.stop();
        if let Some(mirror) = self.mirror {
            let is_copyable = |path: &mut PathBuf| mirror.is_linked(path);
            log.paths_to_copy = log.denied_paths.extract_if(.., is_copyable).collect();
        }
        log
    }
}
