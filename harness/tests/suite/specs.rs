//! Specs are checked before anything runs.

use crate::common::{Sandbox, assert_says, checkout, membership};

const GOOD: &str =
    "family = 'membership'\nsizes = [10]\n\n[[variant]]\nuse = 'bloom'\nparams = { fp = 0.1 }\n";

#[test]
fn a_mistake_is_refused_with_its_place_and_a_remedy() {
    let cases: &[(&str, &str, &[&str])] = &[
        ("sizes", "size", &["t.toml:2:1", "size = [10]", "did you mean `sizes`?"]),
        ("'bloom'", "'blom'", &["t.toml:5:7", "did you mean `bloom`?"]),
        ("fp =", "fpp =", &["t.toml:6:12", "unknown parameter", "did you mean `fp`?"]),
        ("membership", "members", &["did you mean `membership`?"]),
        ("0.1", "true", &["t.toml:6", "`fp` must be"]),
        ("0.1", "[0.1, 1]", &["t.toml:6:23", "`fp` must be"]),
        ("0.1", "0", &["`fp` must be"]),
        ("0.1", "nan", &["`fp` must be"]),
        ("0.1", "[]", &["empty list"]),
        ("0.1", "[0.1, 0.1]", &["duplicate label `bloom fp=0.1`"]),
        ("0.1", "0.1, bits_per_key = 8", &["give one"]),
        ("params = { fp = 0.1 }", "fp = 0.1", &["params = { fp = ... }"]),
        ("[10]", "[0]", &["t.toml:2:10", "`sizes` must be"]),
        ("[10]", "['1,5M']", &["ambiguous"]),
        ("[10]", "[10", &["t.toml:"]),
        ("[10]", "[10]\nkeys = { universe = 5 }", &["source = \"ids\""]),
        (
            "[10]",
            "[10]\nkeys = { source = 'ids', universe = 5 }",
            &["t.toml:3", "raise `universe`"],
        ),
        (
            "[10]",
            "[10]\ntarget = 99\nkeys = { source = 'ids', universe = 50 }",
            &["99 distinct keys"],
        ),
        ("[10]", "[10]\nkeys = { source = 'file', path = 'gone' }", &["t.toml:3", "gone"]),
        ("[10]", "[10]\nworkload.probes = 1", &["max_probes"]),
        ("[10]", "[10]\ngate.limit = 1", &["a percentage"]),
        (
            "[10]",
            "[10]\nbudget = [{ variant = 'bloom', metric = 'live_bytes', n = 11, max = 1 }]",
            &["matches nothing"],
        ),
        ("'bloom'\nparams = { fp = 0.1 }", "'bitmap'", &["t.toml:5", "needs a universe"]),
    ];
    for (good, bad, parts) in cases {
        let sandbox = Sandbox::new();
        assert_says(&sandbox.refusal(&GOOD.replace(good, bad)), parts);
        assert!(!sandbox.path("results").exists());
    }
}

#[test]
fn a_spec_reads_the_same_however_it_is_saved() {
    let sandbox = Sandbox::new();
    sandbox.write("t.toml", GOOD);
    let clean = sandbox.exits(0, "run t.toml --dry-run").out;
    let windows = format!("\u{feff}{}", GOOD.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [utf16, windows.into_bytes(), GOOD.to_uppercase().into_bytes()] {
        sandbox.write("t.toml", bytes);
        assert_eq!(sandbox.exits(0, "run t.toml --dry-run").out, clean);
    }
    assert!(!sandbox.path("results").exists());
}

#[test]
fn lists_sweep_and_filters_narrow() {
    let sandbox = Sandbox::new();
    let variants =
        ["use = 'u64-set', name = 'S', params = { sets = [1, 2], bits = [8, 9] }", "use = 'bloom'"];
    sandbox.write("specs/t.toml", membership("sizes = ['1k', 1e4, '1,000,000']", &variants));
    sandbox.write("specs/deeper/u.toml", "not a spec");
    assert_says(&sandbox.exits(0, "run specs --dry-run").out, &["S sets=2 bits=8", "Cells: 15"]);
    assert_says(&sandbox.exits(0, "run specs --dry-run --only S --max-n 10k").out, &["Cells: 8"]);
    assert_says(&sandbox.exits(2, "run specs --only blom").err, &["did you mean `bloom`?"]);
}

#[test]
fn input_past_a_limit_is_refused() {
    let (sandbox, many) = (Sandbox::new(), format!("{:?}", (1..=1000).collect::<Vec<_>>()));
    assert_says(&sandbox.refusal(&"#".repeat(2 << 20)), &["1 MiB"]);
    let sweep = format!("use = 'bloom', params.bits_per_key = {many}");
    assert_says(
        &sandbox.refusal(&membership(&format!("sizes = {many}"), &[&sweep])),
        &["limit is 100000"],
    );
}

#[test]
fn the_shipped_specs_are_valid() {
    let status = Sandbox::new()
        .command("run --dry-run")
        .arg(checkout("experiments"))
        .output()
        .unwrap()
        .status;
    assert!(status.success());
}
