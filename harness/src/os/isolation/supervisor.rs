//! Starts a command under a seccomp filter, and answers its intercepted system calls.
//!
//! The policies prevent accidental side effects. They are not a defence against a hostile program.

use std::io::{self, PipeReader, PipeWriter};
use std::process::Command;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use landlock::RulesetCreated;
use rustix::event::{PollFd, PollFlags, poll};

use super::file_policy::FilePolicy;
use super::network_policy::NetworkPolicy;
use super::seccomp::Listener;
use crate::os::child::Child;
use crate::os::sandbox::AccessLog;

pub struct Supervisor {
    thread: JoinHandle<AccessLog>,
    /// Closing this pipe stops the thread.
    stop_signal: PipeWriter,
}

fn serve_notifications(
    listener: &Listener,
    stop_signal: &PipeReader,
    network_policy: &mut NetworkPolicy,
    mut file_policy: Option<&mut FilePolicy>,
) {
    loop {
        let mut descriptors =
            [PollFd::new(listener, PollFlags::IN), PollFd::new(stop_signal, PollFlags::IN)];
        if poll(&mut descriptors, None).is_err() {
            continue;
        }
        if !descriptors[0].revents().contains(PollFlags::IN) {
            return;
        }
        if let Some(call) = listener.receive_notification() {
            let file_verdict =
                file_policy.as_mut().map_or(Ok(()), |policy| policy.check_call(&call));
            listener
                .send_verdict(&call, file_verdict.and_then(|()| network_policy.check_call(&call)));
        }
    }
}

impl Supervisor {
    /// Spawns `command` under `ruleset` and the policies. Without a `file_policy`, namespaces
    /// isolate the command, so it also runs where no filter can be installed.
    pub fn spawn_command(
        command: &mut Command,
        ruleset: Option<RulesetCreated>,
        mut network_policy: NetworkPolicy,
        mut file_policy: Option<FilePolicy>,
    ) -> io::Result<(Child, Self)> {
        let is_filter_required = file_policy.is_some();
        let mut rules = NetworkPolicy::list_rules();
        rules.extend(file_policy.iter().flat_map(|_| FilePolicy::list_rules()));
        let ((stop_reader, stop_signal), (sender, receiver)) = (io::pipe()?, mpsc::channel());
        let thread = thread::Builder::new().spawn(move || {
            if let Ok(listener) = receiver.recv() {
                serve_notifications(
                    &listener,
                    &stop_reader,
                    &mut network_policy,
                    file_policy.as_mut(),
                );
            }
            AccessLog {
                external_addresses: network_policy.into_external_addresses(),
                denied_paths: file_policy.map(FilePolicy::finish).unwrap_or_default(),
                paths_to_copy: Vec::new(),
            }
        })?;
        // Landlock and seccomp restrict a thread for good, so a short-lived thread spawns the child.
        let restrict_and_spawn = move || {
            ruleset.map(RulesetCreated::restrict_self).transpose().map_err(io::Error::other)?;
            match Listener::install_filter(&rules) {
                Ok(listener) => sender.send(listener).map_err(|_| io::ErrorKind::BrokenPipe)?,
                Err(error) if is_filter_required => return Err(error),
                Err(_) => {}
            }
            Child::start(command, false)
        };
        let child = thread::scope(|scope| scope.spawn(restrict_and_spawn).join());
        Ok((child.map_err(|_| io::ErrorKind::Other)??, Self { thread, stop_signal }))
    }

    pub fn stop(self) -> AccessLog {
        drop(self.stop_signal);
        self.thread.join().unwrap_or_default()
    }
}
