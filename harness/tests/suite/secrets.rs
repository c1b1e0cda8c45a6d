//! Secrets reach the subject, and no record, report or console.

use crate::common::{Sandbox, assert_says, membership};

const SECRET: &str = "hunter2secret";

/// Runs a subject that saves its arguments, prints `script`'s text to stderr, and dies.
fn run(sandbox: &Sandbox, script: &str, words: &str) -> String {
    sandbox.write("s.sh", format!("echo \"$@\" > given; {script} >&2; exit 1"));
    let variant = format!("use = 'command', params.run = ['sh', 's.sh', {words}]");
    sandbox.write("t.toml", membership("sizes = [9]", &[&variant]));
    let said = sandbox.exits(1, "run t.toml");
    let said = said.out + &said.err;
    assert!(!said.contains(SECRET), "{said}");
    sandbox.assert_never_stored(SECRET);
    said
}

#[test]
fn what_has_the_form_of_a_secret_is_masked_in_every_form() {
    for words in [
        "'--token=X'",
        "'-Dredis.password=X'",
        "'--requirepass', 'X'",
        "'postgres://app:X@db'",
        "'--api-key', \"X\"",
    ] {
        let (sandbox, words) = (Sandbox::new(), words.replace('X', SECRET));
        assert_says(&run(&sandbox, &format!("echo \"$@\" and {SECRET}"), &words), &["and ***"]);
        assert_says(&sandbox.read("given"), &[SECRET]);
        let mistyped = membership(
            "sizes = [9]",
            &[&format!("use = 'command', params.run = [{words}], typo = 1")],
        );
        assert!(!sandbox.refusal(&mistyped).contains(SECRET));
    }
}

#[test]
fn a_url_on_stderr_is_masked_even_where_the_cut_falls_in_it() {
    let url = format!("echo mysql://app:{SECRET}@db");
    assert_says(&run(&Sandbox::new(), &url, "'x'"), &["mysql://app:***@db"]);
    run(&Sandbox::new(), &format!("({url}; printf %1982s end)"), "'x'");
}

#[test]
fn a_value_from_the_environment_is_never_stored() {
    let sandbox = Sandbox::new().with("LOGIN", SECRET);
    assert_says(&run(&sandbox, "echo bad login $1", "{ env = 'LOGIN' }"), &["bad login $LOGIN"]);
    assert_eq!(sandbox.read("given").trim(), SECRET);
    let unset = membership("sizes = [9]", &["use = 'command', params.run = [{ env = 'NOT_SET' }]"]);
    assert_says(&sandbox.refusal(&unset), &["NOT_SET is not set"]);
}

#[test]
fn no_argument_that_could_be_a_secret_is_stored() {
    for words in [
        "'-a', 'X'",
        "'-pX'",
        "'-u', 'admin:X'",
        "'https://h/x?sig=X'",
        "'X'",
        "'--flagX'",
        "'-c', 'login X'",
    ] {
        let (sandbox, words) = (Sandbox::new(), words.replace('X', SECRET));
        sandbox.write("s.sh", "echo \"$@\" > given; echo \"$@\" >&2; exit 1");
        let variant = format!("use = 'command', params.run = ['sh', 's.sh', '--jobs=8', {words}]");
        sandbox.write("t.toml", membership("sizes = [9]", &[&variant]));
        sandbox.exits(1, "run t.toml");
        assert_says(&sandbox.read("given"), &[SECRET]);
        sandbox.assert_never_stored(SECRET);
        assert_says(&sandbox.read("reports/latest/t/report.md"), &["'s.sh', '--jobs=8'"]);
    }
}

#[test]
fn stderr_is_shown_on_the_terminal_only() {
    let sandbox = Sandbox::new().with("LOGIN", SECRET);
    assert_says(
        &run(&sandbox, "echo key ann@example.com $1 | tr h H", "{ env = 'LOGIN' }"),
        &["ann@example.com"],
    );
    ["ann@example.com", "Hunter2secret"].iter().for_each(|text| sandbox.assert_never_stored(text));
}

#[test]
fn real_keys_are_stored_only_if_the_spec_asks_for_them() {
    let sandbox = Sandbox::new();
    sandbox.write("k.txt", "ann@example.com\n".repeat(900) + &"bob@example.com\n".repeat(50));
    let spec = "family = 'top-k'\nkeys = { source = 'file', path = 'k.txt' }\nworkload.k = 2\nvariant = [{ use = 'space-saving' }]";
    sandbox.run(spec);
    sandbox.exits(0, "check --accept");
    sandbox.write("table.txt", "ann@example.com,1\nbob@example.com,2\n");
    assert_says(&sandbox.refusal(&spec.replace("k.txt", "table.txt")), &["ann@example.com"]);
    sandbox.assert_never_stored("example.com");
    sandbox.run(&format!("{spec}\nworkload.store_keys = true"));
    assert_says(
        &sandbox.read("reports/latest/t/report.md"),
        &["example.com | 900 |", "example.com | 50 |"],
    );
}
