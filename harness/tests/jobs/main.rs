//! Programs whose peak memory is known by construction. Sizes are in units of 1,000 bytes.
#![allow(unsafe_code)]

use std::fs::File;
use std::hint::black_box;
use std::io::{BufRead, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use memmap2::{Mmap, MmapMut};

/// Long enough that all of a job's processes hold their memory at the same time.
const HOLD_TIME: Duration = Duration::from_millis(400);

fn allocate_bytes(byte_count: usize) -> Vec<u8> {
    black_box(vec![1; byte_count])
}

/// Runs `work` in a fork.
fn spawn_fork(work: impl FnOnce()) {
    // SAFETY: this program has one thread.
    if unsafe { libc::fork() } == 0 {
        work();
        std::process::exit(0);
    }
}

fn wait_for_children() {
    // SAFETY: a null status pointer is allowed.
    while unsafe { libc::wait(std::ptr::null_mut()) } > 0 {}
}

/// Overwrites the first byte of the command line, as `setproctitle` does.
fn change_process_title() {
    unsafe extern "C" {
        static program_invocation_name: *mut u8;
    }
    // SAFETY: it points to `argv[0]`, which is writable and not empty.
    unsafe { *program_invocation_name = b'#' };
}

fn read_pages(bytes: &[u8]) {
    black_box(bytes.iter().step_by(64).fold(0u8, |sum, byte| sum ^ black_box(*byte)));
}

/// Makes the given system calls fail with `EPERM`, as a container's seccomp profile does.
fn deny_syscalls(syscalls: &[libc::c_long]) {
    let instruction =
        |code: u32, k: u32, jf: u8| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut filter = vec![instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
    for &syscall in syscalls {
        filter.push(instruction(libc::BPF_JMP | libc::BPF_JEQ, syscall as u32, 1));
        filter.push(instruction(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0));
    }
    filter.push(instruction(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0));
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    rustix::thread::set_no_new_privs(true).unwrap();
    // SAFETY: `program` points to `filter`, which outlives the call.
    let status =
        unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const program) };
    assert_eq!(status, 0);
}

fn run_sized_job(job: &str, byte_count: usize) {
    match job {
        "linear" => drop(allocate_bytes(byte_count)),
        "memfd" => {
            let mut file = File::from(
                rustix::fs::memfd_create("data", rustix::fs::MemfdFlags::empty()).unwrap(),
            );
            (0..byte_count / 1000).for_each(|_| file.write_all(&[1; 1000]).unwrap());
            sleep(HOLD_TIME / 10);
        }
        // The parent and three workers hold one size each. Every worker also forks an idle helper.
        "nested-forks" => {
            let _parent_data = allocate_bytes(byte_count);
            for _ in 0..3 {
                spawn_fork(|| {
                    let _worker_data = allocate_bytes(byte_count);
                    spawn_fork(|| sleep(HOLD_TIME));
                    wait_for_children();
                });
            }
            wait_for_children();
        }
        // Eight workers only read the parent's data.
        "pool" => {
            let data = allocate_bytes(byte_count);
            for _ in 0..8 {
                spawn_fork(|| {
                    change_process_title();
                    read_pages(&data);
                    sleep(HOLD_TIME / 4);
                });
            }
            wait_for_children();
        }
        // Four workers map one segment, after `exec`.
        "shared-segment" => {
            let path = format!("/dev/shm/heapfit-test-{}", std::process::id());
            let file = File::create_new(&path).unwrap();
            rustix::fs::fallocate(&file, rustix::fs::FallocateFlags::empty(), 0, byte_count as u64)
                .unwrap();
            let spawn_worker =
                |_| Command::new("/proc/self/exe").args(["scan", &path]).spawn().unwrap();
            [0; 4]
                .map(spawn_worker)
                .iter_mut()
                .for_each(|worker| assert!(worker.wait().unwrap().success()));
        }
        // Workers fill an anonymous shared mapping one after another, and the parent never touches it.
        "sequential-workers" => {
            let (protection, flags) =
                (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
            // SAFETY: the mapping is new, has this length, and is never unmapped.
            let data = unsafe {
                let start = libc::mmap(std::ptr::null_mut(), byte_count, protection, flags, -1, 0);
                std::slice::from_raw_parts_mut(start.cast::<u8>(), byte_count)
            };
            for part in data.chunks_mut(byte_count.div_ceil(4)) {
                spawn_fork(|| part.fill(1));
                wait_for_children();
            }
            sleep(HOLD_TIME / 10);
        }
        _ => panic!("unknown job {job}"),
    }
}

fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let parse = |text: &str| text.parse::<usize>().unwrap();
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["quadratic", n, sleep_milliseconds] => {
            sleep(Duration::from_millis(parse(sleep_milliseconds) as u64));
            allocate_bytes(8 * parse(n) * parse(n));
        }
        // A start-up peak, and then so many bytes for each line.
        ["keep", startup_bytes, bytes_per_line] => {
            MmapMut::map_anon(parse(startup_bytes).max(1)).unwrap().fill(1);
            let lines = std::io::stdin().lock().lines();
            black_box(Vec::from_iter(lines.map(|_| allocate_bytes(parse(bytes_per_line)))));
        }
        ["scan", path] => {
            // SAFETY: nothing writes to the file.
            read_pages(&unsafe { Mmap::map(&File::open(path).unwrap()) }.unwrap());
        }
        ["connect", address] if address.starts_with('/') => {
            drop(UnixStream::connect(address).unwrap())
        }
        ["connect", address] => drop(TcpStream::connect(address).unwrap()),
        ["connect-to-self"] => {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        }
        [restriction @ ("without-namespaces" | "without-isolation"), program, ref rest @ ..] => {
            let syscalls = [libc::SYS_unshare, libc::SYS_landlock_create_ruleset];
            deny_syscalls(&syscalls[..if restriction == "without-namespaces" { 1 } else { 2 }]);
            panic!("{}", Command::new(program).args(rest).exec());
        }
        [job, size] => run_sized_job(job, 1000 * parse(size)),
        _ => panic!("unknown arguments {arguments:?}"),
    }
}
