//! The JVM's subjects, for `make test-external`. Even their models ask the JVM for its layout.

use std::process::Command;

use super::{assert_agree, spec};
use crate::common::{Sandbox, assert_close, assert_says, checkout};
use heapfit::Model;
use heapfit::keys::KeySource;
use heapfit::metric::LIVE_BYTES;
use serde_json::json;

const WIDE: &str = "-XX:-UseCompressedOops";
/// Bytes a key at 100k and 1M keys, with compressed pointers and without, on OpenJDK 17.
const KNOWN: [(&str, [[f64; 2]; 2]); 3] = [
    ("jvm-string-set", [[146.49, 172.98], [144.39, 168.78]]),
    ("jvm-digest-set", [[90.49, 108.99], [88.39, 104.78]]),
    ("fastutil-set", [[20.98; 2], [16.78; 2]]),
];
const KNOWN_MAP: [[f64; 2]; 2] = [[154.49, 180.99], [152.39, 176.78]];

fn model(family: &str, name: &str, n: u64, keys: KeySource, flag: &str) -> Model {
    super::expected(
        family,
        name,
        n,
        keys,
        json!({"flags": [flag], "java": "java", "sets": 1, "fp": 2e-14}),
    )
}

fn live(model: &Model) -> f64 {
    model.get(&LIVE_BYTES).unwrap().value()
}

#[test]
#[ignore = "needs Java"]
fn byte_models_give_the_known_figures() {
    for (size, n) in [100_000, 1_000_000].into_iter().enumerate() {
        for (width, flag) in ["-Xmx1g", WIDE].into_iter().enumerate() {
            for (name, known) in KNOWN {
                let model = model("membership", name, n, KeySource::Sha256Hex, flag);
                assert_close(live(&model) / n as f64, known[size][width], 5e-4);
            }
            // Every key comes so often that its count is a box of its own.
            let keys = KeySource::Zipf { distinct: n, exponent: 0.0, length: Some(50) };
            let model = model("top-k", "jvm-hash-map", 300 * n, keys, flag);
            assert_close(live(&model) / n as f64, KNOWN_MAP[size][width], 5e-4);
        }
    }
}

#[test]
#[ignore = "needs Java"]
fn guavas_rate_includes_the_floor_of_double_hashing() {
    let bits = 5e8 * -2e-14f64.ln() / std::f64::consts::LN_2.powi(2);
    let model = model("membership", "guava-bloom", 500_000_000, KeySource::U64, "-Xmx1g");
    assert_close(model.expects["fp_rate"].value(), 2e-14 + 5e8 / (bits * bits), 0.01);
}

/// `HEAPFIT_TEST_JAVAS` lists other JDKs' `java` programs, as `PATH` does.
#[test]
#[ignore = "needs Java"]
fn bytes_agree_on_each_jdk_and_layout() {
    let others = std::env::var("HEAPFIT_TEST_JAVAS").unwrap_or_default();
    for java in others.split(':').filter(|java| !java.is_empty()).chain(["java"]) {
        let flags = [
            "-XX:+UseG1GC",
            "-Xmx32750m",
            "-XX:MaxRAM=256g",
            "-XX:+UseCompactObjectHeaders",
            "-XX:ObjectAlignmentInBytes=16",
            "-XX:-CompactStrings",
            "-XX:-UseCompressedClassPointers",
        ];
        let is_known = |flag: &&str| {
            Command::new(java).args([flag, "--version"]).output().unwrap().status.success()
        };
        let variant = |name: &str, flag: &str| {
            format!(
                "use = '{name}', name = '{name} {flag}', params = {{ java = '{java}', flags = ['{flag}'] }}"
            )
        };
        let strings =
            flags.into_iter().filter(is_known).map(|flag| variant("jvm-string-set", flag));
        let variants: Vec<String> = strings.chain([variant("fastutil-set", flags[0])]).collect();
        let top =
            "sizes = ['100k']\nkeys = { source = 'text', length = 19 }\nworkload.max_probes = 10";
        let rows = Sandbox::new().run(&spec(
            "membership",
            top,
            &Vec::from_iter(variants.iter().map(|v| &**v)),
        ));
        assert_agree(&rows, &["live_bytes"]);
        assert_close(
            rows.measured("fastutil-set -XX:+UseG1GC", 100_000, "live_bytes"),
            2_097_176.0,
            0.002,
        );
    }
}

#[test]
#[ignore = "needs Java"]
fn projections_know_the_ceilings() {
    let at = |name, n| model("membership", name, n, KeySource::Sha256Hex, "-Xmx8g");
    assert_close(live(&at("jvm-string-set", 200_000_000)), 200e6 * 136.0 + 2f64.powi(30), 1e-6);
    let large = at("jvm-string-set", 500_000_000);
    assert_close(live(&large), 500e6 * 152.0 + 2f64.powi(33), 1e-6);
    assert_says(&large.notes[0], &["compressed pointers end"]);
    assert_close(live(&at("fastutil-set", 805_306_368)), 2f64.powi(33), 1e-6);
    for (name, n) in [("fastutil-set", 805_306_369), ("commons-bloom", 500_000_000)] {
        assert!(at(name, n).get(&LIVE_BYTES).is_none() && at(name, n).notes.len() == 1);
    }
}

#[test]
#[ignore = "needs Java"]
fn growth_with_narrow_references_is_not_set_against_a_model_with_wide_ones() {
    let sandbox = Sandbox::new();
    let top = "sizes = ['20k']\ntarget = '500M'\nkeys.source = 'sha256-hex'";
    let rows = sandbox.run(&spec(
        "membership",
        top,
        &["use = 'jvm-string-set', params.flags = ['-Xmx1g']"],
    ));
    assert!(!rows.0.iter().any(|row| row.source == "fit"));
    assert_says(&sandbox.read("reports/latest/t/answer.json"), &["≈78.8 GiB", "\"warnings\": []"]);
}

#[test]
fn an_adapter_that_is_not_built_says_how_to_build_it() {
    let sandbox = Sandbox::new();
    sandbox
        .write("t.toml", spec("cache", "sizes = [9]", &["use = 'caffeine', params.adapter = 'x'"]));
    assert_says(&sandbox.exits(1, "run t.toml").err, &["not built", "mvn compile"]);
}

#[test]
#[ignore = "needs Java"]
fn sets_have_the_known_bytes_and_a_fit_finds_the_string_sets_law() {
    let variants = KNOWN.iter().flat_map(|(name, _)| {
        let wide = format!("use = '{name}', name = 'wide {name}', params.flags = ['{WIDE}']");
        [format!("use = '{name}'"), wide]
    });
    let variants: Vec<String> = variants.collect();
    let top = "sizes = ['100k']\nkeys.source = 'sha256-hex'\nworkload.max_probes = 1000";
    let variants: Vec<&str> = variants.iter().map(|variant| &**variant).collect();
    let rows = Sandbox::new().run(&spec("membership", top, &variants));
    assert_agree(&rows, &["live_bytes", "false_negatives"]);
    for (name, [known, _]) in KNOWN {
        for (label, known) in [name.into(), format!("wide {name}")].iter().zip(known) {
            assert_close(rows.measured(label, 100_000, "live_bytes") / 1e5, known, 0.005);
        }
    }
    let rows =
        Sandbox::new().run(&spec("membership", &format!("{top}\ntarget = '10M'"), &variants[..1]));
    let fit = rows.find("jvm-string-set", 10_000_000, "live_bytes", "fit").value.unwrap();
    assert_close(fit, 10e6 * 136.0 + 2f64.powi(26), 0.01);
}

#[test]
#[ignore = "needs Java"]
fn filters_agree_when_large_and_guava_does_not_when_small() {
    let variants = ["use = 'guava-bloom'", "use = 'commons-bloom'"];
    let rows = Sandbox::new().run(&spec("membership", "sizes = ['100k']", &variants));
    assert_agree(&rows, &["live_bytes", "fp_rate"]);
    let variant = "use = 'guava-bloom', params.fp = 1e-4";
    let top = "sizes = [100]\nworkload.max_probes = '10M'";
    let rows = Sandbox::new().run(&spec("membership", top, &[variant]));
    assert_eq!(rows.find("guava-bloom", 100, "fp_rate", "measured").verdict, "disagree");
}

#[test]
#[ignore = "needs Java"]
fn the_map_counts_exactly_and_caffeine_is_near_its_policy() {
    let top = "sizes = ['2M']\nkeys = { distinct = '10k', exponent = 0.3, length = 50 }";
    let rows = Sandbox::new().run(&spec("top-k", top, &["use = 'jvm-hash-map'"]));
    assert_agree(&rows, &["live_bytes", "recall", "max_error"]);
    let rows = Sandbox::new().run(&spec(
        "cache",
        "sizes = [5000]",
        &["use = 'caffeine'", "use = 'w-tinylfu'"],
    ));
    let [real, plain] = ["caffeine", "w-tinylfu"].map(|name| rows.measured(name, 5000, "hit_rate"));
    assert_close(real, plain, 0.03);
}

#[test]
#[ignore = "needs Java"]
fn a_full_heap_says_what_to_raise() {
    let (sandbox, variant) = (Sandbox::new(), "use = 'jvm-string-set', params.flags = ['-Xmx24m']");
    sandbox.write("t.toml", spec("membership", "sizes = ['20M']", &[variant]));
    assert_says(&sandbox.exits(1, "run t.toml").err, &["raise -Xmx"]);
}

#[test]
#[ignore = "needs Java"]
fn a_users_class_runs_and_each_family_conforms() {
    let (sandbox, built) = (Sandbox::new(), checkout("harness/adapters/jvm/target"));
    sandbox.write(
        "Mod.java",
        "public class Mod implements heapfit.Subject {
           int nodes;
           public void setNodes(java.util.List<String> all) { nodes = all.size(); System.out.println(all); }
           public int owner(heapfit.Key key) { return Math.floorMod(key.text().hashCode(), nodes); }
         }",
    );
    let classes = format!("{0}/classes:{0}/dependency/*:.", built.display());
    let mut javac = Command::new("javac");
    assert!(
        javac.args(["-cp", &classes]).arg(sandbox.path("Mod.java")).status().unwrap().success()
    );
    let top = "sizes = [1]\nworkload = { nodes = 4, max_rings = 100 }";
    let rows = sandbox.run(&spec(
        "ring",
        top,
        &["use = 'jvm', params = { class = 'Mod', classpath = ['.'] }"],
    ));
    assert_close(rows.measured("jvm", 1, "moved"), 0.8, 0.02);

    for (family, class) in [
        ("ring", "Mod"),
        ("membership", "heapfit.subjects.StringSet"),
        ("top-k", "heapfit.subjects.CountMap"),
        ("cache", "heapfit.subjects.CaffeineCache"),
    ] {
        let mut conform = sandbox.command(&format!("conform --family {family} -- java -cp"));
        let output = conform.args([&classes, "heapfit.Main", class]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
#[ignore = "needs Java"]
fn a_source_file_is_a_structure_that_is_churned_and_compiled_again_after_an_edit() {
    let sandbox = Sandbox::new();
    let write = |more: &str| {
        let class = "package my.app; public class Blocks implements heapfit.Subject {
           final java.util.ArrayDeque<long[]> blocks = new java.util.ArrayDeque<>();
           public void add(heapfit.Key item) { blocks.add(new long[126]); }";
        sandbox.write("Blocks.java", format!("{class} {more} }}"));
    };
    let variant = "use = 'jvm', params.class = 'Blocks.java'";
    let spec = spec("structure", "sizes = [2000]\nworkload.churn = 3", &[variant]);
    assert_says(&sandbox.refusal(&spec), &["there is no Blocks.java"]);
    write("int broken = true;");
    assert_says(&sandbox.refusal(&spec), &["cannot compile", "Blocks.java:3"]);
    write("");
    assert_close(sandbox.run(&spec).measured("jvm", 2000, "live_bytes"), 2000.0 * 1028.0, 0.01);
    assert_says(&sandbox.read("results/latest/t.jsonl"), &["so it was not churned"]);
    write("public void remove(heapfit.Key item) { blocks.remove(); }");
    let rows = sandbox.run(&spec);
    assert_close(rows.measured("jvm", 2000, "steady_bytes"), 2000.0 * 1028.0, 0.01);
    assert!(rows.measured("jvm", 2000, "drained_bytes") < 100_000.0);
}

#[test]
fn a_dry_run_names_what_is_missing() {
    let sandbox = Sandbox::new().with("PATH", "").with("XDG_CACHE_HOME", "/dev/null");
    let dry = |variant: &str| {
        sandbox.write("t.toml", spec("membership", "sizes = [9]", &[variant]));
        sandbox.exits(0, "run t.toml --dry-run").out
    };
    let plain = dry("use = 'jvm-string-set'");
    assert_says(&plain, &["`java` is missing: install a JDK"]);
    assert!(!plain.contains("mvn"));
    assert_says(&dry("use = 'fastutil-set'"), &["`mvn` is missing"]);
    assert_says(&dry("use = 'command', params.run = ['node', 'x']"), &["`node` is missing"]);
    let odd = spec(
        "membership",
        "sizes = [9]",
        &["use = 'fastutil-set', params.libraries = ['a:b:<c>']"],
    );
    assert_says(&sandbox.refusal(&odd), &["GROUP:ARTIFACT:VERSION"]);
}

#[test]
#[ignore = "needs Java"]
fn advice_for_the_jvm_ranks_its_own_sets() {
    let advice = Sandbox::new().exits(0, "advise --keys 5M --key-bytes 64 --runtime jvm").out;
    // 136 bytes for a node, a string and its array, and 2^23 references.
    assert_says(advice.lines().next().unwrap(), &["Choose jvm-string-set", "680 MiB"]);
    assert!(!advice.contains("hashbrown") && !advice.contains("rest of the program"));
}

#[test]
#[ignore = "needs Spark"]
fn spark_finds_the_true_top_of_awkward_keys() {
    let sandbox = Sandbox::new();
    let rows = (1..=300).flat_map(|i| (0..3000 / i).map(move |_| format!("\"clé {i}\n%41+\",x\n")));
    sandbox.write("log.csv", format!("key,other\n{}", rows.collect::<String>()));
    let top = "sizes = [18000]\nkeys = { source = 'file', path = 'log.csv', column = 'key' }";
    let rows = sandbox.run(&spec("top-k", top, &["use = 'spark', params.master = 'local[2]'"]));
    assert_agree(&rows, &["recall", "max_error"]);
    assert_eq!(rows.measured("spark", 18_000, "top_count"), 3000.0);
}
