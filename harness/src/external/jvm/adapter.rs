//! The class path of a subject: the adapter that is inside this program, libraries, and its class.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, include_dir};
use regex_lite::Regex;

use super::cache::{self, Cached};
use super::maven;
use crate::variant::{Code, Lack};

static SOURCES: [Dir; 2] = [
    include_dir!("$CARGO_MANIFEST_DIR/adapters/jvm/src/main/java"),
    include_dir!("$CARGO_MANIFEST_DIR/adapters/spark/src/main/java"),
];
pub const SPARK: &str = "heapfit.spark.SparkCounts";
/// The artifacts that the adapter's classes need. The others need only the JDK.
const LIBRARIES: [(&str, &[&str]); 7] = [
    ("heapfit.subjects.LongSets", &["fastutil-core"]),
    ("heapfit.subjects.GuavaBloom", &["guava"]),
    ("heapfit.subjects.CommonsBloom", &["commons-collections4"]),
    ("heapfit.subjects.CaffeineCache", &["caffeine"]),
    ("heapfit.subjects.RedissonBloom", &["redisson", "slf4j-nop"]),
    ("heapfit.subjects.JedisBloom", &["jedis", "slf4j-nop"]),
    (SPARK, &["spark-core_2.13"]),
];
pub const GET_JAVA: &str = "install a JDK, 17 or later, or set `java` to the path of its java";

/// What a spec says of a subject. Its paths are whole.
#[derive(Default)]
pub struct Subject {
    pub java: PathBuf,
    /// A class's name, or the path of its source.
    pub class: String,
    pub classpath: Vec<PathBuf>,
    pub libraries: Vec<String>,
    /// A built Maven project, to use in place of the adapter inside this program.
    pub project: Option<PathBuf>,
}

/// What it takes to start one.
#[derive(Default)]
pub struct Classes {
    pub name: String,
    path: Vec<PathBuf>,
    /// The folders on that path that may not be made yet, each after those that it needs.
    cached: Vec<Cached>,
}

pub fn is_source(class: &str) -> bool {
    class.ends_with(".java")
}

/// The files that an entry of a class path stands for.
pub fn code(entry: &Path) -> [Code; 2] {
    let path = entry.parent().filter(|_| entry.ends_with("*")).unwrap_or(entry);
    [Code::File(path.into()), Code::Directory(path.into(), &["class", "jar"])]
}

fn contents(dir: &Dir<'static>) -> Vec<(&'static Path, &'static [u8])> {
    let files = dir.files().map(|file| (file.path(), file.contents()));
    files.chain(dir.dirs().flat_map(contents)).collect()
}

fn compiler(javac: &Path, classpath: &OsString, into: &Path) -> Command {
    let mut javac = Command::new(javac);
    javac.arg(format!("-J{}", cache::BRIEF)).args(["-encoding", "UTF-8", "-proc:none", "-cp"]);
    javac.arg(classpath).arg("-d").arg(into.join("classes")).current_dir(into);
    javac
}

impl Subject {
    /// A program of the JDK that `java` is from.
    fn tool(&self, name: &str) -> PathBuf {
        let java = which::which(&self.java).ok().and_then(|java| java.canonicalize().ok());
        java.map_or(name.into(), |java| java.with_file_name(name))
    }

    /// The spec's libraries, and those of a shipped class for which it names no other release.
    fn libraries(&self) -> Result<Vec<String>> {
        let named = Vec::from_iter(self.libraries.iter().filter_map(|one| maven::parts(one)));
        let own = LIBRARIES.iter().filter(|known| known.0 == self.class).flat_map(|known| known.1);
        let own = own.filter(|&&artifact| named.iter().all(|parts| parts[1] != artifact));
        let named = self.libraries.iter().cloned().map(Ok);
        own.map(|artifact| maven::shipped(artifact)).chain(named).collect()
    }

    /// The protocol, with the class if that is one of the adapter's.
    fn adapter(&self, jars: &[PathBuf]) -> Result<Cached> {
        let file = format!("{}.java", self.class.replace('.', "/"));
        let shipped = Some(file).filter(|file| SOURCES.iter().any(|dir| dir.contains(file)));
        let jars = std::env::join_paths(jars.iter().filter(|_| shipped.is_some()))?;
        let (javac, sources) = (self.tool("javac"), SOURCES.each_ref().map(contents));
        let jar = (self.class == SPARK).then(|| self.tool("jar"));
        Ok(Cached {
            folder: cache::folder("adapter", (sources, &shipped, &jars))?,
            work: format!("compile {}", shipped.as_ref().map_or("the adapter", |_| &self.class)),
            tool: (javac.clone(), GET_JAVA),
            make: Box::new(move |folder| {
                SOURCES.iter().try_for_each(|dir| dir.extract(folder))?;
                let mut javac = compiler(&javac, &jars, folder);
                javac.args(["--release", "17", "-sourcepath", ".", "heapfit/Main.java"]);
                cache::run(javac.args(&shipped))?;
                // Spark sends this to its executors.
                jar.iter().try_for_each(|jar| {
                    let args = ["cf", "heapfit-spark.jar", "-C", "classes", "."];
                    cache::run(Command::new(jar).args(args).current_dir(folder))
                })
            }),
        })
    }

    /// The user's source file, and the full name of its class.
    fn own(&self, classpath: &[PathBuf]) -> Result<(Cached, String)> {
        let file = PathBuf::from(&self.class);
        let text = fs::read(&file).with_context(|| format!("cannot read {}", self.class))?;
        let text = String::from_utf8_lossy(&text);
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let package = Regex::new(r"(?m)^\s*package\s+([^\s;]+)\s*;")?.captures(&text);
        let name = package.map_or(stem.to_string(), |found| format!("{}.{stem}", &found[1]));
        let (javac, classpath) = (self.tool("javac"), std::env::join_paths(classpath)?);
        // It is compiled for the JDK that runs it, and against the classes that it uses.
        let jdk = Command::new(&self.java).arg("--version").output().ok().map(|jdk| jdk.stdout);
        let used = BTreeSet::from_iter(self.classpath.iter().flat_map(|entry| code(entry)));
        let cached = Cached {
            folder: cache::folder(
                "class",
                (&text, &name, &classpath, jdk, Code::hash_files(used)?),
            )?,
            work: format!("compile {}", self.class),
            tool: (javac.clone(), GET_JAVA),
            make: Box::new(move |folder| {
                // Sources on the class path would be compiled too, and their edits missed.
                cache::run(
                    compiler(&javac, &classpath, folder).args(["-sourcepath", "."]).arg(&file),
                )
            }),
        };
        Ok((cached, name))
    }

    pub fn classes(&self) -> Result<Classes> {
        let mut classes = Classes { name: self.class.clone(), ..Classes::default() };
        let libraries =
            if self.project.is_some() { self.libraries.clone() } else { self.libraries()? };
        if !libraries.is_empty() {
            classes.add(maven::jars(&libraries)?, "*");
        }
        if let Some(project) = &self.project {
            ensure!(
                project.join("target/classes/heapfit/Main.class").exists(),
                "the adapter is not built: run `mvn compile` in {}",
                project.display()
            );
            classes.path.extend(["target/classes", "target/dependency/*"].map(|p| project.join(p)));
        } else {
            classes.add(self.adapter(&classes.path)?, "classes");
        }
        let theirs = classes.path.len();
        classes.path.extend_from_slice(&self.classpath);
        if is_source(&self.class) {
            let (own, name) = self.own(&classes.path)?;
            // Ahead of any older copy of it on the spec's class path.
            classes.path.insert(theirs, own.folder.join("classes"));
            classes.cached.push(own);
            classes.name = name;
        }
        Ok(classes)
    }

    /// What is not ready. Where that cannot be told, its cells will say why.
    pub fn lacks(&self) -> Vec<Lack> {
        let cached = self.classes().into_iter().flat_map(|classes| classes.cached);
        let cached = Vec::from_iter(cached.filter(|cached| !cached.folder.exists()));
        let java = crate::external::missing(&self.java, GET_JAVA);
        let tools = cached.iter().filter_map(Cached::missing);
        let missing = Vec::from_iter(java.into_iter().chain(tools).map(Lack::Missing));
        let work =
            |cached: Cached| Lack::Work(cached.work.clone(), Box::new(move || cached.ensure()));
        if missing.is_empty() { cached.into_iter().map(work).collect() } else { missing }
    }
}

impl Classes {
    fn add(&mut self, cached: Cached, entry: &str) {
        self.path.push(cached.folder.join(entry));
        self.cached.push(cached);
    }

    /// The class path, with all that is on it made.
    pub fn path(&self) -> Result<OsString> {
        self.cached.iter().try_for_each(Cached::ensure)?;
        Ok(std::env::join_paths(&self.path)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_class_has_only_its_libraries_at_a_release_that_a_spec_can_replace() {
        let libraries = |class: &str, named: &[&str]| {
            let libraries = named.iter().map(|library| library.to_string()).collect();
            Subject { class: class.into(), libraries, ..Subject::default() }.libraries().unwrap()
        };
        for (class, artifacts) in LIBRARIES {
            let found = libraries(class, &[]);
            assert!(
                found.iter().map(|one| maven::parts(one).unwrap()[1]).eq(artifacts.iter().copied())
            );
        }
        assert!(libraries("heapfit.subjects.StringSet", &[]).is_empty());
        let older = ["com.google.guava:guava:31.1-jre"];
        assert_eq!(libraries("heapfit.subjects.GuavaBloom", &older), older);
    }
}
