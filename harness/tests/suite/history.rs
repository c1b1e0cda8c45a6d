//! Steps and creep over many runs.

use serde_json::Value;

use crate::common::{Sandbox, assert_says, membership};

/// Stores copies of one real run as nights, with each variant's live bytes scaled by `scale`.
pub fn plant(sandbox: &Sandbox, nights: usize, scale: impl Fn(&str, usize) -> f64) {
    let variants =
        ["stepped", "creeping", "steady"].map(|name| format!("use = 'hashbrown', name = '{name}'"));
    sandbox.run(&membership("sizes = [5000]", &variants.each_ref().map(|variant| &**variant)));
    let lines = sandbox.read("results/latest/t.jsonl");
    for night in 0..nights {
        let edit = |line: &str| {
            let mut line: Value = serde_json::from_str(line).unwrap();
            if let Some(run) = line.pointer_mut("/header/run") {
                run["id"] = format!("run-{night}").into();
                run["started"] = format!("2026-01-01T00:00:00.{night:06}Z").into();
                run["commit"] = format!("c0ffee{night:03}").into();
            } else if let Some(cell) = line.get_mut("cell") {
                let factor = scale(cell["variant"].as_str().unwrap(), night);
                let bytes = &mut cell["outcome"]["readings"]["live_bytes"]["exact"];
                *bytes = (bytes.as_f64().unwrap() * factor).round().into();
            }
            format!("{line}\n")
        };
        // Folder names must not decide the order.
        sandbox.write(
            &format!("history/{}/t.jsonl", nights - night),
            lines.lines().map(edit).collect::<String>(),
        );
    }
}

#[test]
fn a_planted_step_and_a_planted_creep_are_both_found() {
    let sandbox = Sandbox::new();
    plant(&sandbox, 365, |variant, night| match variant {
        "stepped" if night >= 200 => 1.03,
        "creeping" => 1.0 + night as f64 * 1e-4,
        _ => 1.0,
    });
    let text = sandbox.exits(0, "history history").out;
    let [_, steps, creep, trends] = text.split("\n## ").collect::<Vec<_>>()[..] else {
        panic!("{text}")
    };
    assert_says(steps, &["stepped", "+3.00%", "c0ffee199", "c0ffee200"]);
    assert_says(creep, &["creeping", "+3.64%", "c0ffee000", "c0ffee364"]);
    assert!(
        !steps.contains("creeping")
            && !creep.contains("stepped")
            && !(steps.to_owned() + creep).contains("steady")
    );
    assert_says(trends, &["steady", "▁▁▁█"]);
}

#[test]
fn a_projection_is_followed_too() {
    let sandbox = Sandbox::zoo();
    for (night, variant) in ["hashbrown", "arena"].into_iter().enumerate() {
        sandbox.write(
            "t.toml",
            membership(
                "sizes = ['100k']\ntarget = '10M'",
                &[&format!("use = '{variant}', name = 'x'")],
            ),
        );
        sandbox.exits(0, &format!("run t.toml --results history/{night}"));
    }
    let text = sandbox.exits(0, "history history").out;
    assert_says(text.split("## Creep").next().unwrap(), &["| 10M | live_bytes (fit) | 150,99"]);
}

#[test]
fn a_folder_with_no_runs_is_an_error() {
    assert_says(&Sandbox::new().exits(2, "history .").err, &["no finished records"]);
}
