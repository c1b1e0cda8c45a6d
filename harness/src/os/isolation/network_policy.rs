//! Decides which socket addresses an isolated command may reach: by default, only its own.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::net::{IpAddr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use procfs_core::net::{TcpNetEntries, UdpNetEntries, UnixNetEntries};
use procfs_core::{ExplicitSystemInfo, FromReadSI};
use rustix::io::Errno;

use super::seccomp::{Notification, Rule};
use crate::os::processes::{list_descendants, list_descriptors, read_process_file};

/// The sockets through which libc looks up user and group names.
const NAME_SERVICE_DIRECTORIES: [&str; 4] =
    ["/run/nscd", "/var/run/nscd", "/var/lib/sss", "/run/systemd/userdb"];
const MAX_LOGGED_ADDRESSES: usize = 16;
/// The size of `sockaddr_storage`.
const MAX_ADDRESS_BYTES: u64 = 128;

enum Address {
    Internet(SocketAddr),
    /// The path of a Unix socket. An abstract name starts with `@`.
    Unix(PathBuf),
}

impl Address {
    /// Parses a `sockaddr`. Other families, such as netlink, reach no other program.
    fn parse(bytes: &[u8]) -> Option<Self> {
        let (family, rest) = bytes.split_first_chunk()?;
        let with_port = |ip: IpAddr| {
            Some(Self::Internet(SocketAddr::new(
                ip.to_canonical(),
                u16::from_be_bytes(*rest.first_chunk()?),
            )))
        };
        match i32::from(u16::from_ne_bytes(*family)) {
            libc::AF_INET => with_port(IpAddr::from(*rest.get(2..)?.first_chunk::<4>()?)),
            libc::AF_INET6 => with_port(IpAddr::from(*rest.get(6..)?.first_chunk::<16>()?)),
            libc::AF_UNIX => {
                let name = match rest.first()? {
                    0 => {
                        Vec::from_iter(rest.iter().map(|&byte| if byte == 0 { b'@' } else { byte }))
                    }
                    _ => rest.split(|&byte| byte == 0).next()?.to_vec(),
                };
                Some(Self::Unix(OsStr::from_bytes(&name).into()))
            }
            _ => None,
        }
    }

    /// Reads the address in a call of `bind`, `connect`, `sendto`, `sendmsg` or `sendmmsg`.
    fn read_argument(call: &Notification) -> Option<Self> {
        let (pointer, length) = match call.syscall {
            libc::SYS_bind | libc::SYS_connect => (call.arguments[1], call.arguments[2]),
            libc::SYS_sendto => (call.arguments[4], call.arguments[5]),
            libc::SYS_sendmsg | libc::SYS_sendmmsg => {
                // A `msghdr` starts with `msg_name` and `msg_namelen`.
                let header = call.read_memory(call.arguments[1], 12)?;
                let (pointer, rest) = header.split_first_chunk()?;
                (u64::from_ne_bytes(*pointer), u32::from_ne_bytes(*rest.first_chunk()?).into())
            }
            _ => return None,
        };
        Self::parse(&call.read_memory(pointer, length.min(MAX_ADDRESS_BYTES) as usize)?)
    }

    /// Returns the inodes of the sockets with this address in the network namespace of `pid`.
    fn find_bound_sockets(&self, pid: u32) -> Vec<u64> {
        match self {
            Self::Internet(address)
                if address.ip().is_loopback() || address.ip().is_unspecified() =>
            {
                // Only the byte order matters to these tables.
                let system = ExplicitSystemInfo {
                    boot_time_secs: 0,
                    ticks_per_second: 0,
                    page_size: 0,
                    is_little_endian: cfg!(target_endian = "little"),
                };
                let to_path = |table: &str| format!("/proc/{pid}/net/{table}");
                let tcp = ["tcp", "tcp6"]
                    .into_iter()
                    .flat_map(|table| TcpNetEntries::from_file(to_path(table), &system));
                let udp = ["udp", "udp6"]
                    .into_iter()
                    .flat_map(|table| UdpNetEntries::from_file(to_path(table), &system));
                let tcp =
                    tcp.flat_map(|table| table.0).map(|entry| (entry.local_address, entry.inode));
                let udp =
                    udp.flat_map(|table| table.0).map(|entry| (entry.local_address, entry.inode));
                tcp.chain(udp)
                    .filter(|(local, _)| local.port() == address.port())
                    .map(|(_, inode)| inode)
                    .collect()
            }
            Self::Internet(_) => Vec::new(),
            Self::Unix(path) => {
                let entries = read_process_file::<UnixNetEntries>(pid, "net/unix")
                    .into_iter()
                    .flat_map(|table| table.0);
                // The table has each path as it was given to `bind`, which may be relative.
                let has_same_name = |bound: &Path| bound.file_name() == path.file_name();
                entries
                    .filter(|entry| entry.path.as_deref().is_some_and(has_same_name))
                    .map(|entry| entry.inode)
                    .collect()
            }
        }
    }

    /// Whether a descendant of this process holds a socket with this address.
    fn is_owned_by_command(&self, pid: u32) -> bool {
        let targets = HashSet::<String>::from_iter(
            self.find_bound_sockets(pid).iter().map(|inode| format!("socket:[{inode}]")),
        );
        let mut descriptors =
            list_descendants(std::process::id()).into_iter().flat_map(list_descriptors);
        !targets.is_empty() && descriptors.any(|(_, target)| targets.contains(&target))
    }

    /// Whether a call with this address reaches no server that could do work for the command.
    fn is_exempt(&self, pid: u32) -> bool {
        let Self::Unix(path) = self else { return false };
        let is_missing = !path.to_string_lossy().starts_with('@')
            && !Path::new(&format!("/proc/{pid}/cwd")).join(path).exists();
        is_missing || NAME_SERVICE_DIRECTORIES.iter().any(|directory| path.starts_with(directory))
    }

    fn describe(&self) -> String {
        match self {
            Self::Internet(address) => address.to_string(),
            Self::Unix(path) => path.display().to_string(),
        }
    }
}

pub struct NetworkPolicy {
    allow_network: bool,
    /// Whether the command has called `bind` or `listen`. Until then, no address is its own.
    has_bound_socket: bool,
    /// Addresses that are known to be the command's own. Looking one up takes milliseconds.
    own_addresses: HashSet<String>,
    external_addresses: Vec<String>,
}

impl NetworkPolicy {
    pub fn new(allow_network: bool) -> Self {
        Self {
            allow_network,
            has_bound_socket: false,
            own_addresses: HashSet::new(),
            external_addresses: Vec::new(),
        }
    }

    pub fn list_rules() -> Vec<Rule> {
        let unconditional = [
            libc::SYS_bind,
            libc::SYS_listen,
            libc::SYS_connect,
            libc::SYS_sendmsg,
            libc::SYS_sendmmsg,
        ];
        // `sendto` has a destination only if the length of that is not zero.
        let with_destination = Rule { syscall: libc::SYS_sendto, condition: Some((5, u32::MAX)) };
        unconditional
            .map(|syscall| Rule { syscall, condition: None })
            .into_iter()
            .chain([with_destination])
            .collect()
    }

    /// Returns the error with which `call` must fail, if it has a forbidden destination.
    pub fn check_call(&mut self, call: &Notification) -> Result<(), Errno> {
        // The resolver binds a netlink socket, whose address does not parse.
        self.has_bound_socket |= call.syscall == libc::SYS_listen
            || call.syscall == libc::SYS_bind && Address::read_argument(call).is_some();
        let Some(address) = Address::read_argument(call).filter(|_| call.syscall != libc::SYS_bind)
        else {
            return Ok(());
        };
        let description = address.describe();
        if self.own_addresses.contains(&description) || address.is_exempt(call.thread_id) {
            return Ok(());
        }
        if self.has_bound_socket && address.is_owned_by_command(call.thread_id) {
            // Earlier attempts were made while the command's own server was starting.
            self.external_addresses.retain(|logged| *logged != description);
            self.own_addresses.insert(description);
            return Ok(());
        }
        if self.external_addresses.len() < MAX_LOGGED_ADDRESSES
            && !self.external_addresses.contains(&description)
        {
            self.external_addresses.push(description);
        }
        match address {
            _ if self.allow_network => Ok(()),
            Address::Internet(address) if !address.ip().is_loopback() => Err(Errno::NETUNREACH),
            _ => Err(Errno::CONNREFUSED),
        }
    }

    pub fn into_external_addresses(self) -> Vec<String> {
        self.external_addresses
    }
}
