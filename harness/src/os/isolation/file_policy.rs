//! The checks on file system calls that Landlock cannot make.
//!
//! Landlock does not restrict changes of metadata, cannot tell new files in `/dev/shm` from existing
//! ones, and does not report which paths it denied.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::seccomp::{Notification, Rule};

const SHARED_MEMORY_DIRECTORY: &str = "/dev/shm";
const MAX_LOGGED_PATHS: usize = 1000;
const WRITE_FLAGS: u32 = (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) as u32;

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    /// Opens a file for writing, with its flags in the argument of this index.
    Open(usize),
    /// Creates a directory entry that must not exist yet.
    Create,
    /// Removes or replaces a directory entry.
    Replace,
    /// Changes a file, or the target of a symbolic link, without opening it.
    Modify,
    /// The same for a symbolic link itself.
    ModifyLink,
}

/// Where a call has a path: the indices of a directory descriptor and of a path relative to it.
type PathArguments = (Option<usize>, Option<usize>);

const fn from_directory(index: usize) -> PathArguments {
    (Some(index), Some(index + 1))
}

const fn from_working_directory(index: usize) -> PathArguments {
    (None, Some(index))
}

const DESCRIPTOR_ONLY: PathArguments = (Some(0), None);

/// A call with two paths has two entries.
const SYSCALLS: &[(libc::c_long, Operation, PathArguments)] = &[
    (libc::SYS_openat, Operation::Open(2), from_directory(0)),
    (libc::SYS_mkdirat, Operation::Create, from_directory(0)),
    (libc::SYS_mknodat, Operation::Create, from_directory(0)),
    (libc::SYS_symlinkat, Operation::Create, from_directory(1)),
    (libc::SYS_linkat, Operation::Create, from_directory(2)),
    (libc::SYS_unlinkat, Operation::Replace, from_directory(0)),
    (libc::SYS_renameat, Operation::Replace, from_directory(0)),
    (libc::SYS_renameat, Operation::Replace, from_directory(2)),
    (libc::SYS_renameat2, Operation::Replace, from_directory(0)),
    (libc::SYS_renameat2, Operation::Replace, from_directory(2)),
    (libc::SYS_truncate, Operation::Modify, from_working_directory(0)),
    (libc::SYS_fchmod, Operation::Modify, DESCRIPTOR_ONLY),
    (libc::SYS_fchmodat, Operation::Modify, from_directory(0)),
    (libc::SYS_fchmodat2, Operation::Modify, from_directory(0)),
    (libc::SYS_fchown, Operation::Modify, DESCRIPTOR_ONLY),
    (libc::SYS_fchownat, Operation::Modify, from_directory(0)),
    (libc::SYS_utimensat, Operation::Modify, from_directory(0)),
    (libc::SYS_setxattr, Operation::Modify, from_working_directory(0)),
    (libc::SYS_lsetxattr, Operation::ModifyLink, from_working_directory(0)),
    (libc::SYS_fsetxattr, Operation::Modify, DESCRIPTOR_ONLY),
    (libc::SYS_removexattr, Operation::Modify, from_working_directory(0)),
    (libc::SYS_lremovexattr, Operation::ModifyLink, from_working_directory(0)),
    (libc::SYS_fremovexattr, Operation::Modify, DESCRIPTOR_ONLY),
];

/// The older forms of the same calls, which only x86-64 has.
#[cfg(target_arch = "x86_64")]
const LEGACY_SYSCALLS: &[(libc::c_long, Operation, PathArguments)] = &[
    (libc::SYS_open, Operation::Open(1), from_working_directory(0)),
    (libc::SYS_creat, Operation::Modify, from_working_directory(0)),
    (libc::SYS_mkdir, Operation::Create, from_working_directory(0)),
    (libc::SYS_mknod, Operation::Create, from_working_directory(0)),
    (libc::SYS_symlink, Operation::Create, from_working_directory(1)),
    (libc::SYS_link, Operation::Create, from_working_directory(1)),
    (libc::SYS_unlink, Operation::Replace, from_working_directory(0)),
    (libc::SYS_rmdir, Operation::Replace, from_working_directory(0)),
    (libc::SYS_rename, Operation::Replace, from_working_directory(0)),
    (libc::SYS_rename, Operation::Replace, from_working_directory(1)),
    (libc::SYS_chmod, Operation::Modify, from_working_directory(0)),
    (libc::SYS_chown, Operation::Modify, from_working_directory(0)),
    (libc::SYS_lchown, Operation::ModifyLink, from_working_directory(0)),
    (libc::SYS_utime, Operation::Modify, from_working_directory(0)),
    (libc::SYS_utimes, Operation::Modify, from_working_directory(0)),
    (libc::SYS_futimesat, Operation::Modify, from_directory(0)),
];
#[cfg(not(target_arch = "x86_64"))]
const LEGACY_SYSCALLS: &[(libc::c_long, Operation, PathArguments)] = &[];

/// Returns the canonical path that `call` acts on, or `None` for a pipe, a device or a bad argument.
fn resolve_path(
    call: &Notification,
    operation: Operation,
    arguments: PathArguments,
) -> Option<PathBuf> {
    let process_directory = PathBuf::from(format!("/proc/{}", call.thread_id));
    let base = match arguments.0.map(|index| call.arguments[index] as i32) {
        None | Some(libc::AT_FDCWD) => process_directory.join("cwd"),
        Some(descriptor) => process_directory.join(format!("fd/{descriptor}")),
    };
    let bytes = match arguments.1.map(|index| call.arguments[index]) {
        None | Some(0) => Vec::new(),
        Some(address) => call.read_memory(address, libc::PATH_MAX as usize)?,
    };
    let name = Path::new(OsStr::from_bytes(bytes.split(|&byte| byte == 0).next()?));
    let path = match name.strip_prefix("/proc/self") {
        Ok(relative_path) => process_directory.join(relative_path),
        // These are devices, or links such as `/dev/stdout` that would resolve to this process's files.
        Err(_) if name.starts_with("/dev") && !name.starts_with(SHARED_MEMORY_DIRECTORY) => {
            return None;
        }
        Err(_) if name.as_os_str().is_empty() => return base.canonicalize().ok(),
        Err(_) => base.join(name),
    };
    let follows_links = matches!(operation, Operation::Open(_) | Operation::Modify);
    let target = follows_links.then(|| path.canonicalize().ok()).flatten();
    let resolved =
        target.or_else(|| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?)));
    resolved.filter(|path| !path.starts_with("/proc"))
}

pub struct FilePolicy {
    scratch_directory: PathBuf,
    /// The entries of `/dev/shm` that the command has created.
    created_shared_entries: HashSet<PathBuf>,
    denied_paths: Vec<PathBuf>,
}

impl FilePolicy {
    pub fn new(scratch_directory: &Path) -> Self {
        Self {
            scratch_directory: scratch_directory.into(),
            created_shared_entries: HashSet::new(),
            denied_paths: Vec::new(),
        }
    }

    pub fn list_rules() -> impl Iterator<Item = Rule> {
        SYSCALLS.iter().chain(LEGACY_SYSCALLS).map(|&(syscall, operation, _)| match operation {
            Operation::Open(flags_index) => {
                Rule { syscall, condition: Some((flags_index, WRITE_FLAGS)) }
            }
            _ => Rule { syscall, condition: None },
        })
    }

    fn check_path(&mut self, path: PathBuf, operation: Operation) -> Result<(), Errno> {
        let exists = |path: &Path| path.symlink_metadata().is_ok();
        if path.starts_with(&self.scratch_directory)
            || operation == Operation::Create && exists(&path)
        {
            return Ok(());
        }
        let shared_entry =
            path.ancestors().find(|entry| entry.parent() == Some(SHARED_MEMORY_DIRECTORY.as_ref()));
        if let Some(entry) = shared_entry
            .filter(|entry| self.created_shared_entries.contains(*entry) || !exists(entry))
        {
            self.created_shared_entries.insert(entry.into());
            return Ok(());
        }
        // `O_TMPFILE` opens the directory, and creates a file that has no name.
        if path == Path::new(SHARED_MEMORY_DIRECTORY) && matches!(operation, Operation::Open(_)) {
            return Ok(());
        }
        if self.denied_paths.len() < MAX_LOGGED_PATHS && !self.denied_paths.contains(&path) {
            self.denied_paths.push(path);
        }
        Err(Errno::ROFS)
    }

    /// Returns the error with which `call` must fail, if it would change one of the user's files.
    pub fn check_call(&mut self, call: &Notification) -> Result<(), Errno> {
        let mut entries =
            SYSCALLS.iter().chain(LEGACY_SYSCALLS).filter(|entry| entry.0 == call.syscall);
        entries.try_for_each(|&(_, operation, arguments)| {
            resolve_path(call, operation, arguments)
                .map_or(Ok(()), |path| self.check_path(path, operation))
        })
    }

    /// Removes what the command left in `/dev/shm`, and returns the paths that were denied.
    pub fn finish(self) -> Vec<PathBuf> {
        for entry in &self.created_shared_entries {
            // The command has usually removed the entry itself.
            let _ = fs::remove_file(entry).or_else(|_| fs::remove_dir_all(entry));
        }
        self.denied_paths
    }
}
