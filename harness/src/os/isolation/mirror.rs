//! A disposable copy of the working directory, for isolation without overlay mounts.
//!
//! Small files are copied, and all else is a symbolic link, through which Landlock denies writes.
//! The ancestors of the working directory are mirrored with links, so that `../data` still resolves.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use crate::os::sandbox::SandboxOptions;

/// The budget for what is copied without being among the run's `output_paths`.
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_TOTAL_BYTES: u64 = 32 << 20;
const MAX_ENTRY_COUNT: usize = 2000;
/// Directories of dependencies, which are large and only read. Hidden directories are linked too.
const LINKED_DIRECTORIES: [&str; 4] = ["node_modules", "target", "venv", "site-packages"];

pub struct Mirror {
    /// The mirror of `/`.
    root: PathBuf,
    /// The real working directory.
    source_directory: PathBuf,
}

fn copy_file(source: &Path, destination: &Path, metadata: &fs::Metadata) -> io::Result<()> {
    fs::copy(source, destination)?;
    // Build tools and bytecode caches compare modification times.
    File::open(destination)?.set_modified(metadata.modified()?)
}

impl Mirror {
    fn to_mirror_path(&self, path: &Path) -> PathBuf {
        self.root.join(path.strip_prefix("/").unwrap_or(path))
    }

    pub fn create(options: &SandboxOptions) -> io::Result<Self> {
        let mirror = Self {
            root: options.scratch_directory.join("root"),
            source_directory: options.working_directory.into(),
        };
        fs::create_dir_all(mirror.get_working_directory())?;
        let ancestors = options.working_directory.ancestors().skip(1);
        let siblings =
            ancestors.flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        for path in siblings.filter(|path| !options.working_directory.starts_with(path)) {
            symlink(&path, mirror.to_mirror_path(&path))?;
        }
        mirror.copy_contents(options)?;
        Ok(mirror)
    }

    /// Fills the mirror of the working directory breadth first, until the budget is used up.
    fn copy_contents(&self, options: &SandboxOptions) -> io::Result<()> {
        let device = self.source_directory.metadata()?.dev();
        let mut directories = VecDeque::from([self.source_directory.clone()]);
        let (mut entry_count, mut total_bytes) = (0, 0);
        while let Some(directory) = directories.pop_front() {
            for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
                let (source, name) = (entry.path(), entry.file_name());
                let (Ok(metadata), destination) = (entry.metadata(), self.to_mirror_path(&source))
                else {
                    continue;
                };
                entry_count += 1;
                let is_output = options.output_paths.iter().any(|path| path.starts_with(&source));
                let is_optional = entry_count <= MAX_ENTRY_COUNT
                    && metadata.dev() == device
                    && !options.scratch_directory.starts_with(&source);
                let is_dependency = name.as_encoded_bytes().starts_with(b".")
                    || LINKED_DIRECTORIES.iter().any(|linked| name == *linked);
                let is_small = metadata.len() <= MAX_FILE_BYTES && total_bytes < MAX_TOTAL_BYTES;
                if metadata.is_dir() && (is_output || is_optional && !is_dependency) {
                    fs::create_dir(destination)?;
                    directories.push_back(source);
                } else if metadata.is_file()
                    && (is_output || is_optional && is_small)
                    && File::open(&source).is_ok()
                {
                    copy_file(&source, &destination, &metadata)?;
                    total_bytes += metadata.len();
                } else {
                    symlink(fs::read_link(&source).unwrap_or(source), destination)?;
                }
            }
        }
        Ok(())
    }

    pub fn get_working_directory(&self) -> PathBuf {
        self.to_mirror_path(&self.source_directory)
    }

    /// Redirects the absolute paths in a command's `word` that are inside the working directory.
    pub fn translate_word(&self, word: &str) -> String {
        let source_prefix = format!("{}/", self.source_directory.display());
        let (mut translated, mut position) = (String::new(), 0);
        for (index, _) in word.match_indices(&source_prefix) {
            if word[..index].chars().next_back().is_none_or(|before| " =<>\"':,".contains(before)) {
                translated += &format!("{}{}", &word[position..index], self.root.display());
                position = index;
            }
        }
        translated + &word[position..]
    }

    /// Whether `path` is inside the working directory, and the mirror only links to it.
    pub fn is_linked(&self, path: &Path) -> bool {
        let mut ancestors =
            path.ancestors().take_while(|path| path.starts_with(&self.source_directory));
        ancestors
            .any(|path| self.to_mirror_path(path).read_link().is_ok_and(|target| target == path))
    }
}
