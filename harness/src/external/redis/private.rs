//! A server of the cell's own, which keeps nothing and ends with the cell.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use redis::{Client, ConnectionAddr, IntoConnectionInfo};

use super::SERVER;
use crate::os::child::tail;
use crate::variant::Setup;

pub const GET_SERVER: &str = "install it, or set `server` or `url`";
const SOCKET: &str = "redis.sock";
/// Systems allow a socket's path little more than this.
const LONGEST_SOCKET_PATH: usize = 100;
const STARTS_WITHIN: Duration = Duration::from_secs(30);

/// Text that nobody can guess, and that no other run has.
pub fn random_word() -> Result<String> {
    let mut bytes = [0; 12];
    File::open("/dev/urandom")?.read_exact(&mut bytes)?;
    Ok(hex::encode(bytes))
}

pub struct Private {
    child: Child,
    pub client: Client,
    /// Where it listens, if that is on TCP.
    pub url: Option<String>,
    /// Its open folder, which gives a socket a short path.
    _folder: File,
}

impl Private {
    /// Starts it on a Unix socket or, for Java's clients, on a loopback port with a password.
    pub fn start(setup: &Setup, on_tcp: bool) -> Result<Self> {
        let (words, path) = (setup.param(&SERVER), std::path::absolute(&setup.scratch)?);
        let (folder, log) = (File::open(&path)?, File::create(path.join("server.log"))?);
        let is_kvrocks = words[0].rsplit('/').next().is_some_and(|name| name.contains("kvrocks"));
        // It has mode 0600, which keeps the password from other users.
        let mut config = tempfile::NamedTempFile::new_in(&path)?;
        writeln!(
            config,
            "dir .\n{}",
            if is_kvrocks { "log-dir stdout\nworkers 1" } else { "save \"\"" }
        )?;
        let (mut url, mut socket) = (None, path.join(SOCKET));
        let client = if on_tcp {
            let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
            let password = random_word()?;
            crate::base::secret::learn(&format!("password={password}"));
            writeln!(config, "bind 127.0.0.1\nport {port}\nrequirepass {password}")?;
            Client::open(&**url.insert(format!("redis://:{password}@127.0.0.1:{port}")))?
        } else {
            // kvrocks refuses port 0, and binds no port where it has a socket.
            let port = if is_kvrocks { "" } else { "port 0" };
            writeln!(config, "unixsocket {SOCKET}\nunixsocketperm 700\n{port}")?;
            if socket.as_os_str().len() > LONGEST_SOCKET_PATH {
                socket = PathBuf::from(format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()));
            }
            Client::open(ConnectionAddr::Unix(socket).into_connection_info()?)?
        };
        let mut command = Command::new(crate::external::program(setup, &words[0])?);
        command.args(is_kvrocks.then_some("-c")).arg(config.path()).args(&words[1..]);
        command.current_dir(&path).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        let child = command
            .spawn()
            .with_context(|| format!("cannot start `{}`: {GET_SERVER}", words[0]))?;
        let mut private = Self { child, client, url, _folder: folder };
        private.wait_until_ready().with_context(|| {
            let log = tail(&fs::read(path.join("server.log")).unwrap_or_default());
            format!(
                "`{}` did not start, and said: {}",
                words[0],
                crate::base::secret::mark_terminal_only(&log)
            )
        })?;
        Ok(private)
    }

    fn wait_until_ready(&mut self) -> Result<()> {
        let started = Instant::now();
        while let Err(cause) = self.client.get_connection_with_timeout(STARTS_WITHIN) {
            if let Some(status) = self.child.try_wait()? {
                bail!("it ended with {status}");
            } else if started.elapsed() > STARTS_WITHIN {
                return Err(cause.into());
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(())
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }
}

impl Drop for Private {
    fn drop(&mut self) {
        // Both fail only where it has already gone.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
