//! Turns return addresses into the user's own functions, files and lines.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::SiteId;
use crate::record::site::Frame;

/// Where the compiler and cargo keep the source of std and of dependencies.
const LIBRARY_PATHS: [&str; 5] =
    ["/rustc/", "/rust/deps/", "/rustlib/src/", "/registry/src/", "/git/checkouts/"];
/// With no paths to go by, these crates are passed over.
const LIBRARY_CRATES: [&str; 5] = ["std", "core", "alloc", "hashbrown", "heapfit"];
const MOST_CALLERS: usize = 12;

pub struct Symbols {
    folder: PathBuf,
    /// The user's frames at each return address. Inlining makes several.
    frames: HashMap<usize, Vec<Frame>>,
    /// The first is for bytes that have no other.
    stacks: Vec<Vec<Frame>>,
    ids: HashMap<Vec<Frame>, SiteId>,
}

/// The crate of the first path in a name such as `<shop::Cart as core::clone::Clone>::clone`.
fn crate_of(function: &str) -> Option<&str> {
    function.split_once("::")?.0.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next()
}

fn is_library(file: &Path) -> bool {
    file.starts_with(concat!(env!("CARGO_MANIFEST_DIR"), "/src"))
        || LIBRARY_PATHS.iter().any(|part| file.to_string_lossy().contains(part))
}

fn user_frame(symbol: &backtrace::Symbol, folder: &Path) -> Option<Frame> {
    // `#[global_allocator]` puts the allocator's entry points in the user's file.
    let function =
        Some(format!("{:#}", symbol.name()?)).filter(|name| !name.contains("__rust_"))?;
    let Some((file, line)) = symbol.filename().zip(symbol.lineno()) else {
        return (!LIBRARY_CRATES.contains(&crate_of(&function)?)).then(|| Frame::named(&function));
    };
    if is_library(file) || file.extension()? != "rs" {
        return None;
    }
    let source = std::fs::read_to_string(file).unwrap_or_default();
    let text = source.lines().nth(line.saturating_sub(1) as usize);
    // From the nearest folder that holds both, so that no checkout's own path is stored.
    let file = folder.ancestors().find_map(|folder| file.strip_prefix(folder).ok()).unwrap_or(file);
    let code = text.map(|text| format!("{:08x}", xxh3_64(text.trim().as_bytes()) as u32));
    Some(Frame {
        function,
        file: file.to_string_lossy().into(),
        line,
        code: code.unwrap_or_default(),
    })
}

impl Symbols {
    pub fn new(rest: Frame) -> Self {
        let folder = std::env::current_dir().unwrap_or_default();
        Self {
            folder,
            frames: HashMap::new(),
            stacks: vec![vec![rest]],
            ids: [(Vec::new(), 1)].into(),
        }
    }

    pub fn site(&mut self, returns: &[usize]) -> SiteId {
        let mut stack = Vec::new();
        for &address in returns {
            let frames = self.frames.entry(address).or_insert_with(|| {
                let mut frames = Vec::new();
                backtrace::resolve(std::ptr::without_provenance_mut(address), |symbol| {
                    frames.extend(user_frame(symbol, &self.folder))
                });
                frames
            });
            for frame in frames {
                // Recursion counts once.
                if stack.len() <= MOST_CALLERS && !stack.contains(frame) {
                    stack.push(frame.clone());
                }
            }
        }
        if let Some(&site) = self.ids.get(&stack) {
            return site;
        }
        let Ok(site) = SiteId::try_from(self.stacks.len() + 1) else { return 1 };
        self.stacks.push(stack.clone());
        self.ids.insert(stack, site);
        site
    }

    /// By their ids.
    pub fn stacks(&self) -> &[Vec<Frame>] {
        &self.stacks
    }
}
