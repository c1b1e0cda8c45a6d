//! Isolation by mount, IPC and network namespaces.
//!
//! The directories that a job usually writes to get an overlay whose upper layer is discarded. All
//! other mounts become read-only. The setup runs between `fork` and `exec`, so it is planned in
//! advance and allocates nothing.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixDatagram;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use procfs_core::net::UnixNetEntries;
use procfs_core::process::MountInfos;
use rustix::fs::{CWD, Mode, OFlags};
use rustix::mount::{self, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags};
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, SendAncillaryBuffer, SendAncillaryMessage,
};
use rustix::thread::UnshareFlags;

use crate::os::processes::read_process_file;
use crate::os::sandbox::{self, SandboxOptions};

/// The directories, in the scratch directory, that hold the upper layers. A layer is on the tmpfs
/// if its lower directory is, so that the same writes count as memory as in a real run.
const DISK_LAYERS: &CStr = c"disk-layers";
const TMPFS_LAYERS: &CStr = c"tmpfs-layers";

fn to_c_string(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

struct Overlay {
    mount_point: CString,
    upper_directory: CString,
    work_directory: CString,
    mode: Mode,
    mount_options: CString,
    /// Whether a failure to mount it is an error. Otherwise the directory stays read-only.
    is_required: bool,
    is_mounted: bool,
}

impl Overlay {
    fn plan(index: usize, directory: &Path, is_required: bool) -> io::Result<Self> {
        let layers = if sandbox::is_tmpfs(directory) { TMPFS_LAYERS } else { DISK_LAYERS };
        let [upper, work] =
            ["upper", "work"].map(|name| format!("{}/{name}-{index}", layers.to_string_lossy()));
        // `volatile` skips the sync of the whole file system at unmount.
        let mut mount_options =
            format!("userxattr,volatile,upperdir={upper},workdir={work},lowerdir=").into_bytes();
        for &byte in directory.as_os_str().as_bytes() {
            mount_options
                .extend(b",:\\".contains(&byte).then_some(b'\\').into_iter().chain([byte]));
        }
        Ok(Self {
            mount_point: to_c_string(directory)?,
            upper_directory: CString::new(upper)?,
            work_directory: CString::new(work)?,
            mode: Mode::from_raw_mode(directory.metadata()?.mode()) | Mode::RWXU,
            mount_options: CString::new(mount_options)?,
            is_required,
            is_mounted: false,
        })
    }

    fn mount(&self) -> io::Result<()> {
        rustix::fs::mkdir(&*self.upper_directory, Mode::RWXU)?;
        rustix::fs::chmod(&*self.upper_directory, self.mode)?;
        rustix::fs::mkdir(&*self.work_directory, Mode::RWXU)?;
        Ok(mount::mount(
            c"overlay",
            &*self.mount_point,
            c"overlay",
            MountFlags::empty(),
            &*self.mount_options,
        )?)
    }
}

/// Returns the directories that get an overlay, with each one before those that it contains.
fn select_writable_directories(options: &SandboxOptions) -> io::Result<Vec<PathBuf>> {
    let mounts: MountInfos =
        read_process_file(std::process::id(), "mountinfo").ok_or(io::ErrorKind::Unsupported)?;
    // An overlay would hide the file systems that are mounted inside its directory.
    let has_submounts = |directory: &Path| {
        mounts
            .iter()
            .any(|mount| mount.mount_point != directory && mount.mount_point.starts_with(directory))
    };
    if has_submounts(options.working_directory) {
        return Err(io::Error::other(
            "the working directory has other file systems mounted inside it",
        ));
    }
    let usual = ["/dev/shm", "/tmp", "/var/tmp"].map(PathBuf::from).into_iter();
    let usual = usual.chain([std::env::temp_dir()]).chain(std::env::home_dir());
    let outputs =
        options.output_paths.iter().filter_map(|path| path.ancestors().find(|path| path.is_dir()));
    let outputs =
        outputs.filter(|path| ["/dev", "/proc", "/sys"].iter().all(|root| !path.starts_with(root)));
    let candidates =
        usual.chain(outputs.map(Path::to_path_buf)).filter_map(|path| path.canonicalize().ok());
    let mut directories = Vec::from_iter(candidates.filter(|directory| !has_submounts(directory)));
    directories.retain(|directory| !directory.starts_with(options.working_directory));
    directories.sort();
    directories.dedup_by(|inner, outer| inner.starts_with(outer));
    // It has an overlay of its own even inside another, since a user namespace cannot copy up a
    // parent directory that belongs to another user.
    directories.push(options.working_directory.into());
    Ok(directories)
}

/// Returns the Unix sockets under `directories`, which cannot be reached through an overlay.
fn list_hidden_sockets(directories: &[PathBuf]) -> io::Result<Vec<CString>> {
    let sockets = read_process_file::<UnixNetEntries>(std::process::id(), "net/unix");
    let mut paths = Vec::from_iter(
        sockets
            .into_iter()
            .flat_map(|sockets| sockets.0)
            .filter_map(|socket| socket.path?.canonicalize().ok()),
    );
    paths.retain(|path| directories.iter().any(|directory| path.starts_with(directory)));
    paths.sort();
    paths.dedup();
    paths.iter().map(|path| to_c_string(path)).collect()
}

fn check_status(status: libc::c_long) -> io::Result<()> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn set_read_only(mount_point: &CStr, is_read_only: bool, flags: libc::c_int) -> io::Result<()> {
    let (attr_set, attr_clr) =
        if is_read_only { (libc::MOUNT_ATTR_RDONLY, 0) } else { (0, libc::MOUNT_ATTR_RDONLY) };
    let attributes = libc::mount_attr { attr_set, attr_clr, propagation: 0, userns_fd: 0 };
    // SAFETY: `mount_point` is NUL-terminated, and the size is that of `attributes`.
    check_status(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            mount_point.as_ptr(),
            flags,
            &raw const attributes,
            size_of_val(&attributes),
        )
    })
}

fn enable_loopback() -> io::Result<()> {
    let socket = net::socket(net::AddressFamily::INET, net::SocketType::DGRAM, None)?;
    // SAFETY: all zeros is a valid `ifreq`, and SIOCSIFFLAGS only reads it.
    check_status(unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request).into()
    })
}

/// All that the child needs to isolate itself.
struct NamespaceSetup {
    namespaces: UnshareFlags,
    /// The files of `/proc/self` that map the user's ids to themselves, and their contents.
    id_mappings: [(&'static CStr, String); 3],
    scratch_directory: CString,
    working_directory: CString,
    overlays: Vec<Overlay>,
    /// Each socket to keep reachable, and a slot for a clone of its mount.
    sockets: Vec<(CString, Option<OwnedFd>)>,
    tmpfs_sender: UnixDatagram,
}

impl NamespaceSetup {
    fn enter_namespaces(&self) -> io::Result<()> {
        // SAFETY: the flags do not include `FILES`, so every file descriptor stays valid.
        let unshare = |flags: UnshareFlags| unsafe { rustix::thread::unshare_unsafe(flags) };
        // A privileged user needs no user namespace, and would lose access to others' files in one.
        if unshare(self.namespaces).is_err() {
            unshare(self.namespaces | UnshareFlags::NEWUSER)?;
            for (path, contents) in &self.id_mappings {
                let file =
                    rustix::fs::open(*path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
                rustix::io::write(file, contents.as_bytes())?;
            }
        }
        Ok(mount::mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?)
    }

    fn send_tmpfs(&self) -> io::Result<()> {
        let directory =
            rustix::fs::open(TMPFS_LAYERS, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
        let (descriptors, mut space) =
            ([directory.as_fd()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        net::sendmsg(
            &self.tmpfs_sender,
            &[IoSlice::new(&[0])],
            &mut control,
            net::SendFlags::empty(),
        )?;
        Ok(())
    }

    fn apply(&mut self) -> io::Result<()> {
        self.enter_namespaces()?;
        // The layers are named by relative paths, since an overlay may cover the scratch directory.
        rustix::process::chdir(&*self.scratch_directory)?;
        rustix::fs::mkdir(DISK_LAYERS, Mode::RWXU)?;
        rustix::fs::mkdir(TMPFS_LAYERS, Mode::RWXU)?;
        mount::mount(c"tmpfs", TMPFS_LAYERS, c"tmpfs", MountFlags::empty(), c"size=100%")?;
        for (path, mount) in &mut self.sockets {
            *mount = mount::open_tree(
                CWD,
                &**path,
                OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC,
            )
            .ok();
        }
        for overlay in &mut self.overlays {
            match overlay.mount() {
                Err(error) if overlay.is_required => return Err(error),
                result => overlay.is_mounted = result.is_ok(),
            }
        }
        for (path, mount) in
            self.sockets.iter().filter_map(|(path, mount)| Some((path, mount.as_ref()?)))
        {
            // A socket that has been removed since it was listed needs no mount.
            let _ = mount::move_mount(
                mount,
                c"",
                CWD,
                &**path,
                MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH,
            );
        }
        set_read_only(c"/", true, libc::AT_RECURSIVE)?;
        for overlay in self.overlays.iter().filter(|overlay| overlay.is_mounted) {
            set_read_only(&overlay.mount_point, false, 0)?;
        }
        if self.namespaces.contains(UnshareFlags::NEWNET) {
            enable_loopback()?;
        }
        self.send_tmpfs()?;
        Ok(rustix::process::chdir(&*self.working_directory)?)
    }
}

/// Receives the private tmpfs from a child that has been spawned.
pub struct TmpfsReceiver(UnixDatagram);

impl TmpfsReceiver {
    pub fn receive_directory(&self) -> io::Result<OwnedFd> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = net::RecvFlags::DONTWAIT | net::RecvFlags::CMSG_CLOEXEC;
        net::recvmsg(&self.0, &mut [IoSliceMut::new(&mut [0])], &mut control, flags)?;
        let directory = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
            _ => None,
        });
        directory.ok_or(io::ErrorKind::InvalidData.into())
    }
}

/// Makes `command` enter new namespaces before it executes.
pub fn configure_command(
    command: &mut Command,
    options: &SandboxOptions,
) -> io::Result<TmpfsReceiver> {
    let directories = select_writable_directories(options)?;
    let plan_overlay = |(index, directory): (usize, &PathBuf)| {
        Overlay::plan(index, directory, directory == options.working_directory)
    };
    let (network, sockets) = match options.allow_network {
        true => (UnshareFlags::empty(), list_hidden_sockets(&directories)?),
        false => (UnshareFlags::NEWNET, Vec::new()),
    };
    let (tmpfs_sender, receiver) = UnixDatagram::pair()?;
    let (uid, gid) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    let mut setup = NamespaceSetup {
        namespaces: UnshareFlags::NEWNS | UnshareFlags::NEWIPC | network,
        id_mappings: [
            (c"/proc/self/setgroups", "deny".into()),
            (c"/proc/self/uid_map", format!("{uid} {uid} 1")),
            (c"/proc/self/gid_map", format!("{gid} {gid} 1")),
        ],
        scratch_directory: to_c_string(options.scratch_directory)?,
        working_directory: to_c_string(options.working_directory)?,
        overlays: directories.iter().enumerate().map(plan_overlay).collect::<io::Result<_>>()?,
        sockets: sockets.into_iter().map(|path| (path, None)).collect(),
        tmpfs_sender,
    };
    // SAFETY: `apply` only makes system calls. It does not allocate or take locks.
    unsafe { command.pre_exec(move || setup.apply()) };
    Ok(TmpfsReceiver(receiver))
}

/// Whether a child can set up the namespaces on this machine.
pub fn is_supported() -> bool {
    let probe = || {
        let root = sandbox::create_scratch_root()?;
        let working_directory = root.path().join("working-directory");
        std::fs::create_dir(&working_directory)?;
        let options = SandboxOptions {
            working_directory: &working_directory,
            scratch_directory: root.path(),
            output_paths: &[],
            allow_network: false,
        };
        // A directory cannot be executed, so the child exits right after its setup.
        let mut command = Command::new("/");
        let receiver = configure_command(&mut command, &options)?;
        let _ = command.status();
        let tmpfs = receiver.receive_directory();
        sandbox::remove_scratch_directory(root.path()).and(tmpfs)
    };
    probe().is_ok()
}
