//! Java's own structures and libraries, through the adapter in harness/adapters/jvm.

mod adapter;
mod cache;
mod filters;
pub mod heap;
mod layout;
mod maven;
mod sets;
mod spark;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::command::{self, TIMEOUT};
use super::protocol::Session;
use super::remote::{CACHE, PROTOCOLS, Protocol};
use crate::base::value::show;
use crate::record::metric::HEAP_LIMIT_BYTES;
use crate::variant::{Code, Invalid, Kind, Lack, Param, Setup, Variant, require};
use adapter::{GET_JAVA, Subject};

#[cfg(feature = "redis")]
pub(super) use filters::{FP, guava_bits, refused, with_double_hashing};

const FLAGS: Param<Vec<String>> =
    Param::<Option<_>>::new("flags", Kind::Words, "Options for the JVM, such as -Xmx8g").or("[]");
const JAVA: Param<String> = Param::text("java", "The program that starts a JVM").or("'java'");
const ADAPTER: Param<Option<PathBuf>> = Param::path(
    "adapter",
    "A built copy of the adapter's Maven project, to use in place of heapfit's own",
);
const CLASS: Param<String> = Param::text(
    "class",
    "A class that implements heapfit.Subject: its .java file, or its full name",
)
.required();
const CLASSPATH: Param<Vec<String>> =
    Param::<Option<_>>::new("classpath", Kind::Words, "More jars and folders of classes").or("[]");
const LIBRARIES: Param<Option<Vec<String>>> =
    Param::new("libraries", Kind::Words, "Jars for Maven to fetch, each as GROUP:ARTIFACT:VERSION");
const OPTIONS: Param<Vec<String>> =
    Param::<Option<_>>::new("options", Kind::Words, "Texts of the form name=value for the class")
        .or("[]");

const MAIN: &str = "heapfit.Main";

/// The spec's own flags come later, and so override these.
const OWN_FLAGS: [&str; 5] = [
    // A full collection would otherwise leave dead space, which the histogram counts as arrays.
    "-XX:MarkSweepDeadRatio=0",
    // Stdout is for replies.
    "-XX:+DisplayVMOutputToStderr",
    "-Xlog:disable",
    "-Xlog:all=warning:stderr",
    // A JVM that is killed would leave this file behind.
    "-XX:-UsePerfData",
];

/// A class to run, and what it needs.
pub(super) struct Launch<'a> {
    pub class: &'a str,
    pub flags: &'a [&'a str],
}

impl<'a> Launch<'a> {
    pub const fn of(class: &'a str) -> Self {
        Self { class, flags: &[] }
    }

    fn subject(&self, setup: &Setup) -> Result<Subject> {
        let whole = |path: &str| super::from_spec(setup, path);
        let has_classpath = setup.params.contains_key(CLASSPATH.field.name);
        let classpath = if has_classpath { setup.param(&CLASSPATH) } else { Vec::new() };
        Ok(Subject {
            java: super::program(setup, &setup.param(&JAVA))?,
            class: match adapter::is_source(self.class) {
                true => whole(self.class)?.to_string_lossy().into(),
                false => self.class.into(),
            },
            classpath: classpath.iter().map(|entry| whole(entry)).collect::<Result<_>>()?,
            libraries: setup.param(&LIBRARIES).unwrap_or_default(),
            project: setup.param(&ADAPTER).map(std::path::absolute).transpose()?,
        })
    }

    fn lacks(&self, setup: &Setup) -> Vec<Lack> {
        self.subject(setup).map(|subject| subject.lacks()).unwrap_or_default()
    }

    /// Starts it. The class is given the variant's numbers and flags, and what `prepare` adds.
    pub fn start(
        &self,
        setup: &Setup,
        prepare: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<Session> {
        let classes = self.subject(setup)?.classes()?;
        let classpath = classes.path()?;
        let scratch =
            format!("-Djava.io.tmpdir={}", std::path::absolute(&setup.scratch)?.display());
        let numbers =
            setup.params.iter().filter(|(_, value)| value.is_number() || value.is_boolean());
        let process = command::start(setup, &setup.param(&JAVA), |java| {
            java.args(OWN_FLAGS).arg(scratch).args(self.flags).args(setup.param(&FLAGS));
            java.arg("-cp").arg(classpath).args([MAIN, &classes.name]);
            prepare(java.args(numbers.map(|(name, value)| format!("{name}={}", show(value)))))
        });
        Session::greet(process.context(GET_JAVA)?)
    }
}

/// The command that serves the class in `file`, if that is Java source.
pub(super) fn command(file: &str) -> Option<Result<Command>> {
    let command = || {
        let class = std::path::absolute(file)?.to_string_lossy().into();
        let classes = Subject { java: "java".into(), class, ..Subject::default() }.classes()?;
        let mut java = Command::new("java");
        java.args(OWN_FLAGS).arg("-cp").arg(classes.path()?).args([MAIN, &classes.name]);
        Ok(java)
    };
    adapter::is_source(file).then(command)
}

pub(super) fn check(setup: &Setup) -> Result<(), Invalid> {
    setup.param(&LIBRARIES).iter().flatten().try_for_each(|library| {
        let message = format!("`{library}` must be GROUP:ARTIFACT:VERSION, as Maven names it");
        require(maven::parts(library).is_some(), "libraries", message)
    })
}

fn with_params(variant: Variant) -> Variant {
    let variant = variant.needs(super::runtime::JAVA).param(&FLAGS).param(&JAVA).param(&LIBRARIES);
    variant.param(&ADAPTER).param(&TIMEOUT).check(check)
}

/// Declares what every variant has that runs one of the adapter's classes.
pub(super) fn declared(variant: Variant, class: &'static str) -> Variant {
    with_params(variant).lacks(move |setup| Launch::of(class).lacks(setup))
}

/// Says that its bytes are on the heap, so that there is a heap to set.
fn on_heap(mut variant: Variant) -> Variant {
    variant.metrics.push(HEAP_LIMIT_BYTES);
    variant
}

/// A variant of one of the adapter's classes.
fn shipped(family: &Protocol, name: &str, class: &'static str) -> Variant {
    let variant = family.variant(name, move |setup| Launch::of(class).start(setup, |java| java));
    on_heap(declared(variant, class))
}

fn own_code(setup: &Setup) -> Vec<Code> {
    let entries = setup.param(&CLASSPATH).into_iter().map(|entry| setup.dir.join(entry));
    let project = setup.param(&ADAPTER).map(|project| project.join("target/classes"));
    let source = Code::File(setup.dir.join(setup.param(&CLASS)));
    entries.chain(project).flat_map(|entry| adapter::code(&entry)).chain([source]).collect()
}

fn own_class(family: &Protocol) -> Variant {
    let variant = family.variant("jvm", |setup| {
        Launch::of(&setup.param(&CLASS)).start(setup, |java| java.args(setup.param(&OPTIONS)))
    });
    let variant = with_params(variant.param(&CLASS).param(&CLASSPATH).param(&OPTIONS));
    on_heap(family.may_be_exact(variant, layout::ceiling))
        .about("Your own class, on the JVM")
        .code(own_code)
        .lacks(|setup| Launch::of(&setup.param(&CLASS)).lacks(setup))
        .check(|setup| {
            let class = setup.param(&CLASS);
            let is_there = !adapter::is_source(&class) || setup.dir.join(&class).is_file();
            require(is_there, "class", format!("there is no {class} in the spec's folder"))?;
            check(setup)
        })
}

pub(super) fn variants() -> Vec<Variant> {
    let caffeine = shipped(&CACHE, "caffeine", "heapfit.subjects.CaffeineCache")
        .about("Caffeine, with Long or String keys and Long values");
    let own = [
        sets::strings(),
        sets::digests(),
        sets::longs(),
        sets::counts(),
        filters::guava(),
        filters::commons(),
        spark::variant(),
    ];
    own.into_iter()
        .map(Variant::repeatable)
        .chain([caffeine])
        .chain(PROTOCOLS.map(own_class))
        .collect()
}
