//! Fetches libraries through the user's own Maven, and so through their mirrors and proxies.

use std::process::Command;

use anyhow::{Context, Result};
use regex_lite::Regex;

use super::cache::{self, Cached};

/// The adapters' projects, which hold the version of each library.
const PROJECTS: &str = concat!(
    include_str!("../../../adapters/jvm/pom.xml"),
    include_str!("../../../adapters/spark/pom.xml")
);
const COPY: &str = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies";

/// The group, artifact and version of `GROUP:ARTIFACT:VERSION`.
pub fn parts(library: &str) -> Option<[&str; 3]> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || ":._+-".contains(c);
    let parts = <[&str; 3]>::try_from(Vec::from_iter(library.split(':'))).ok()?;
    (library.chars().all(is_plain) && !parts.contains(&"")).then_some(parts)
}

/// The adapters' own release of `artifact`.
pub fn shipped(artifact: &str) -> Result<String> {
    let entry = format!(r"<groupId>(.*)</groupId>\s*<artifactId>{artifact}<.*\s*<version>(.*)<");
    let found = Regex::new(&entry)?.captures(PROJECTS).context("no adapter has that library")?;
    Ok(format!("{}:{artifact}:{}", &found[1], &found[2]))
}

fn project(libraries: &[String]) -> String {
    let dependency = |[group, artifact, version]: [&str; 3]| {
        format!(
            "<dependency><groupId>{group}</groupId><artifactId>{artifact}</artifactId>\
             <version>{version}</version></dependency>"
        )
    };
    format!(
        "<project><modelVersion>4.0.0</modelVersion><groupId>heapfit</groupId>\
         <artifactId>libraries</artifactId><version>0</version>\
         <dependencies>{}</dependencies></project>",
        String::from_iter(libraries.iter().filter_map(|library| parts(library)).map(dependency))
    )
}

/// A folder with the jars of `libraries`, and of all that they need.
pub fn jars(libraries: &[String]) -> Result<Cached> {
    let project = project(libraries);
    Ok(Cached {
        folder: cache::folder("jars", &project)?,
        work: format!("fetch {}", libraries.join(", ")),
        tool: ("mvn".into(), "install Maven"),
        make: Box::new(move |folder| {
            std::fs::write(folder.join("pom.xml"), &project)?;
            let mut maven = Command::new("mvn");
            maven.args(["--batch-mode", "--quiet", COPY, "-DoutputDirectory=."]);
            if std::env::var_os("MAVEN_OPTS").is_none() {
                maven.env("MAVEN_OPTS", cache::BRIEF);
            }
            cache::run(maven.current_dir(folder))
        }),
    })
}
