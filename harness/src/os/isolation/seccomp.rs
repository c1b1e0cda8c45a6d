//! Seccomp user notifications: a filter that suspends chosen system calls until they are answered.
#![allow(unsafe_code)]

use std::io;
use std::mem::offset_of;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use libc::{
    BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, seccomp_data, sock_filter,
};
use rustix::io::Errno;

/// `AUDIT_ARCH_*` of the architectures that heapfit supports.
const AUDIT_ARCH: u32 = if cfg!(target_arch = "aarch64") { 0xc000_00b7 } else { 0xc000_003e };

/// A system call to intercept.
#[derive(Clone, Copy)]
pub struct Rule {
    pub syscall: libc::c_long,
    /// The index of an argument, and the bits of which it must have one. `None` matches every call.
    pub condition: Option<(usize, u32)>,
}

/// A suspended system call.
pub struct Notification {
    id: u64,
    pub thread_id: u32,
    pub syscall: libc::c_long,
    pub arguments: [u64; 6],
}

fn compile_filter(rules: &[Rule]) -> Vec<sock_filter> {
    let instruction =
        |code: u32, k: u32, jt: u8, jf: u8| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset: usize| instruction(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0, 0);
    let [allow, notify] = [libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF]
        .map(|action| instruction(BPF_RET, action, 0, 0));
    let mut program = vec![
        load(offset_of!(seccomp_data, arch)),
        instruction(BPF_JMP | BPF_JEQ, AUDIT_ARCH, 1, 0),
        allow,
        load(offset_of!(seccomp_data, nr)),
    ];
    for rule in rules {
        let body = match rule.condition {
            None => vec![notify],
            Some((index, mask)) => vec![
                load(offset_of!(seccomp_data, args) + 8 * index),
                instruction(BPF_JMP | BPF_JSET, mask, 0, 1),
                notify,
                allow,
            ],
        };
        program.push(instruction(BPF_JMP | BPF_JEQ, rule.syscall as u32, 0, body.len() as u8));
        program.extend(body);
    }
    program.push(allow);
    program
}

/// Receives the system calls that a filter intercepts.
pub struct Listener(OwnedFd);

impl Listener {
    /// Installs a filter on the calling thread, which its future children inherit.
    pub fn install_filter(rules: &[Rule]) -> io::Result<Self> {
        rustix::thread::set_no_new_privs(true)?;
        let mut filter = compile_filter(rules);
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
        // Without `SPEC_ALLOW`, some kernels slow the command down with speculation mitigations.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // SAFETY: `program` points to `filter`, which outlives the call.
        match unsafe {
            libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &raw const program,
            )
        } {
            ..0 => Err(io::Error::new(io::ErrorKind::Unsupported, io::Error::last_os_error())),
            // SAFETY: the call returned a new file descriptor.
            descriptor => Ok(Self(unsafe { OwnedFd::from_raw_fd(descriptor as i32) })),
        }
    }

    /// Returns the next suspended call, or `None` if its thread has been killed meanwhile.
    pub fn receive_notification(&self) -> Option<Notification> {
        // SAFETY: the kernel requires a zeroed `seccomp_notif`, and fills it in.
        let (status, request) = unsafe {
            let mut request: libc::seccomp_notif = std::mem::zeroed();
            (
                libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut request),
                request,
            )
        };
        (status == 0).then(|| Notification {
            id: request.id,
            thread_id: request.pid,
            syscall: request.data.nr.into(),
            arguments: request.data.args,
        })
    }

    /// Lets the call proceed, or makes it fail with the error in `verdict`.
    pub fn send_verdict(&self, notification: &Notification, verdict: Result<(), Errno>) {
        let (error, flags) = match verdict {
            Ok(()) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Err(errno) => (-errno.raw_os_error(), 0),
        };
        let mut response = libc::seccomp_notif_resp { id: notification.id, val: 0, error, flags };
        // SAFETY: `response` is the structure that this request reads. It fails only if the thread has gone.
        unsafe {
            libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut response)
        };
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Notification {
    /// Reads up to `length` bytes at `address` in the calling process.
    pub fn read_memory(&self, address: u64, length: usize) -> Option<Vec<u8>> {
        let memory = std::fs::File::open(format!("/proc/{}/mem", self.thread_id)).ok()?;
        let mut bytes = vec![0; length];
        let read_length = rustix::io::pread(memory, &mut bytes[..], address).ok()?;
        bytes.truncate(read_length);
        Some(bytes)
    }
}

/// Whether a filter can be installed. The probe uses a thread of its own, since that is permanent.
pub fn is_supported() -> bool {
    std::thread::spawn(|| Listener::install_filter(&[]).is_ok()).join().unwrap_or(false)
}
