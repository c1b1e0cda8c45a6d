//! The `-Xmx` and the container that a report advises, against a plain Java program.

use std::process::Command;

use regex_lite::Regex;

use super::spec;
use crate::common::{Sandbox, checkout};

/// A variant, and the class that a plain program would use in its place.
const OWN: (&str, &str) = ("use = 'jvm', params.class = 'MySet.java'", "java.util.TreeSet");
const STRINGS: (&str, &str) = ("use = 'jvm-string-set'", "java.util.HashSet");
const LONGS: (&str, &str) = ("use = 'fastutil-set'", "it.unimi.dsi.fastutil.longs.LongOpenHashSet");

/// Follows the first line from 20 times below `target`. The advice is at most `most` times too much.
fn assert_sized((variant, class): (&str, &str), collector: &str, target: u64, most: f64) {
    let sandbox = Sandbox::new();
    sandbox
        .write("MySet.java", std::fs::read(checkout("harness/adapters/java/MySet.java")).unwrap());
    let top = format!(
        "sizes = [{}]\ntarget = {target}\nkeys.source = 'sha256-hex'\nworkload.max_probes = 10",
        target / 20
    );
    let variant = format!("{variant}, params.flags = ['-XX:+Use{collector}GC']");
    sandbox.run(&spec("membership", &top, &[&variant]));
    let answer = sandbox.read("reports/latest/t/answer.json");
    let advice = Regex::new(r"Set -Xmx(\d+)m (\S+) in a container of ([\d.,]+) (.)iB").unwrap();
    let advice = advice.captures(&answer).unwrap_or_else(|| panic!("{answer}"));
    let (heap, flag): (u64, _) = (advice[1].parse().unwrap(), &advice[2]);
    let container = advice[3].replace(',', "").parse::<f64>().unwrap()
        * if &advice[4] == "G" { 1024.0 } else { 1.0 };
    let timings = sandbox.rows("reports/latest/t/timings.csv");
    let row = timings.0.iter().find(|row| row.metric == "heap_limit_bytes").unwrap();
    assert_eq!((row.n, row.value), (target, Some((heap << 20) as f64)));

    let mut javac = Command::new("javac");
    javac.args(["-Xlint:all", "-Werror", "-d"]).arg(sandbox.path(""));
    assert!(javac.arg(checkout("harness/tests/data/java/Plain.java")).status().unwrap().success());
    let classpath = format!(".:{}/*", checkout("harness/adapters/jvm/target/dependency").display());
    let plain = |heap: u64| {
        let mut java = Command::new("java");
        java.args([flag, &format!("-Xmx{heap}m"), "-cp", &classpath, "Plain", class]);
        let output = java.arg(target.to_string()).current_dir(sandbox.path("")).output().unwrap();
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
        text(output.stdout).parse::<f64>().map(|kib| kib / 1024.0).map_err(|_| text(output.stderr))
    };
    // The JVM rounds a heap up to 2 MiB.
    let (rss, less) = (plain(heap).unwrap(), (heap as f64 / most) as u64 / 2 * 2);
    println!("{class}, {collector}: -Xmx{heap}m, RSS {rss:.0} of {container} MiB; trying {less}m");
    assert!(rss < container);
    assert!(plain(less).unwrap_err().contains("OutOfMemoryError"));
}

#[test]
#[ignore = "needs Java"]
fn a_plain_program_works_in_the_advised_heap_and_not_in_a_third_of_it() {
    assert_sized(OWN, "Serial", 500_000, 3.0);
}

#[test]
#[ignore = "needs Java, and minutes"]
fn at_full_size_the_advised_heap_is_within_a_quarter_of_the_smallest() {
    for subject in [LONGS, STRINGS, OWN] {
        ["G1", "Parallel"]
            .iter()
            .for_each(|collector| assert_sized(subject, collector, 5_000_000, 1.25));
    }
}
