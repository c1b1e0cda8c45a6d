//! Other crates' filters, against our models of them.

use crate::common::{Sandbox, assert_says, membership};

const PEERS: [&str; 3] = [
    "use = 'fastbloom', params.fp = [0.01, 1e-6]",
    "use = 'sbbf', params.fp = [0.01, 1e-6]",
    "use = 'binary-fuse', params.fp = [0.01, 1e-4, 1e-6]",
];

#[test]
fn byte_models_are_exact() {
    let top = "sizes = [1, 2, 4, 5, 77, 1000, 11_500, 70_000]\nworkload.max_probes = 100";
    let rows = Sandbox::new().run(&membership(top, &PEERS));
    let bytes: Vec<_> = rows.0.iter().filter(|row| row.metric.ends_with("_bytes")).collect();
    assert_eq!(bytes.len(), 8 * 7 * 3);
    for row in bytes {
        assert_eq!(row.value, row.expected, "{row:?}");
    }
}

#[test]
fn countable_rates_agree() {
    let variants = ["use = 'fastbloom'", "use = 'sbbf'", "use = 'binary-fuse'"];
    let rows = Sandbox::new().run(&membership("sizes = [5000]\nworkload = {}", &variants));
    for name in ["fastbloom", "sbbf", "binary-fuse"] {
        assert_eq!(rows.find(name, 5000, "fp_rate", "measured").verdict, "agree", "{name}");
    }
}

#[test]
fn ceilings_are_refused_with_the_reason() {
    let refusals = [
        ("use = 'fastbloom', params.fp = 1e-12", "500M", "64-bit hash"),
        ("use = 'sbbf', params.fp = 0.001", "100B", "2^32 blocks"),
        ("use = 'binary-fuse'", "4B", "2^32 fingerprints"),
        ("use = 'binary-fuse', params.fp = 1e-10", "1M", "32 bits"),
    ];
    for (variant, target, reason) in refusals {
        let spec = membership(&format!("sizes = [1]\ntarget = '{target}'"), &[variant]);
        assert_says(&Sandbox::new().refusal(&spec), &[reason]);
    }
}
