//! No spec or record file, however mangled, causes a panic.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::TestRunner;

use crate::common::{Sandbox, checkout, membership, seeded};

const ODD: [&str; 14] = [
    "0",
    "1",
    "-1",
    "2",
    "1e308",
    "1e-320",
    "18446744073709551615",
    "999999999999999",
    "nan",
    "\"\"",
    "[]",
    "{}",
    "\"键\"",
    "null",
];

/// Swaps some of the numbers and words of `text` for odd values, or for one another.
fn mangle(text: &str, edits: &[(Index, Index, u8)]) -> String {
    let in_word = |c: u8| c.is_ascii_alphanumeric() || c == b'.' || c >= 0x80;
    let tokens = text.as_bytes().chunk_by(|a, b| in_word(*a) && in_word(*b));
    let mut tokens: Vec<&[u8]> = tokens.collect();
    let numbers: Vec<usize> =
        (0..tokens.len()).filter(|&i| tokens[i][0].is_ascii_digit()).collect();
    for (place, with, kind) in edits {
        let anywhere = place.index(tokens.len());
        match kind % 8 {
            0 => tokens[anywhere] = b"",
            1 => tokens[anywhere] = tokens[with.index(tokens.len())],
            _ => tokens[*place.get(&numbers)] = with.get(&ODD).as_bytes(),
        }
    }
    String::from_utf8(tokens.concat()).unwrap()
}

fn survives(sandbox: &Sandbox, file: &str, text: &str, cases: u32, commands: &[&str]) {
    let outcome = TestRunner::new(seeded(cases)).run(
        &prop::collection::vec(any::<(Index, Index, u8)>(), 1..3),
        |edits| {
            sandbox.write(file, mangle(text, &edits));
            for args in commands {
                let output = sandbox.command(args).output().unwrap();
                let said = String::from_utf8_lossy(&output.stderr);
                prop_assert!(
                    matches!(output.status.code(), Some(0 | 2 | 3)),
                    "{args}: {said}\n{}",
                    sandbox.read(file)
                );
            }
            Ok(())
        },
    );
    outcome.unwrap();
}

#[test]
fn specs() {
    for entry in std::fs::read_dir(checkout("experiments")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|ending| ending == "toml") {
            let mut spec: toml::Table = std::fs::read_to_string(path).unwrap().parse().unwrap();
            spec.remove("notes");
            survives(&Sandbox::new(), "t.toml", &spec.to_string(), 40, &["run t.toml --dry-run"]);
        }
    }
}

#[test]
fn records() {
    let sandbox = Sandbox::new();
    sandbox.run(&membership(
        "sizes = ['20k']\ntarget = '1M'",
        &["use = 'bloom'", "use = 'hashbrown'"],
    ));
    sandbox.exits(0, "check --baseline base --accept");
    let records = sandbox.read("results/latest/t.jsonl");
    survives(
        &sandbox,
        "results/latest/t.jsonl",
        &records,
        150,
        &["report", "check --baseline base", "history ."],
    );
}
