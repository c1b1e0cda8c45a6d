//! Keeps secrets out of everything that is stored or shown.
//!
//! A secret is known by its form, such as the password of a URL. One that was seen in that form, or
//! that came from the environment, is then masked wherever else it turns up.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use regex_lite::Regex;
use serde_json::Value;

const STARS: &str = "***";
/// Unicode noncharacters that enclose the terminal-only parts of a message.
const TERMINAL_ONLY_START: char = '\u{fdd0}';
const TERMINAL_ONLY_END: char = '\u{fdd1}';
/// Masking a shorter value wherever it turns up would garble other text.
const SHORTEST_KNOWN: usize = 4;
/// The ends of the names that a secret goes by.
const NAME: &str = r"(?:password|passwd|passphrase|secret|token|credentials?|requirepass|masterauth|(?:api|access|secret|private|account)[-_.]?key|(?:\b|_)(?:pass|pwd|auth|authorization))";
/// A value in quotes, or a bare one.
const VALUE: &str = r#"(?:\\?"((?:[^"\\\n]|\\[^"])+)|'([^'\n]+)|([^\s"'&;,{\[\\][^\s"'&;\\]*))"#;

/// Each pattern's groups are secrets.
static FORMS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let forms = [
        // A careless password may hold anything, so it runs to the last @ of its word or string.
        r#"://[^\s:@/"']*:(?:\d+/[^\s"']*|((?:[^\s"\\]|\\.)*?(?:@[^\s"']*)*)@)"#.into(),
        r#""\w+://[^\s:@/"']*:((?:[^"\\\n]|\\.)*)@"#.into(),
        // With no colon, what stands before the host may be a password or a token all the same.
        r#"://([^\s:@/"']+)@"#.into(),
        format!(r#"{NAME}["']?[ \t]*[=:][ \t]*(?:(?:bearer|basic) +)?{VALUE}"#),
        // An option and its value: as words of a command, or as texts of a list.
        format!(
            r#"(?:(?:^|[\s"'])-[\w.-]*{NAME}|requirepass|masterauth)(?:["']\s*,\s*| +){VALUE}"#
        ),
        // The signature of a signed URL.
        r#"[?&][\w-]*(?:sig|signature)=([^\s"'&]+)"#.into(),
        // curl's user and password, and the password options of the Redis and MySQL clients.
        r#"(?:^|[\s"'])(?:-u|--user)(?:["']\s*,\s*["']|[ =]+)[^\s:"']+:([^\s"']+)"#.into(),
        r#"(?:redis|valkey)-cli\b[^\n|;]*?[\s"']-a(?:["']\s*,\s*["']| +)([^\s"']+)"#.into(),
        r#"\b(?:mysql|mariadb)[\w-]*[^\n|;]*?[\s"'](?-i:-p)([^\s"']+)"#.into(),
        r"\bbearer +([\w.~+/=-]{12,})".into(),
    ];
    forms
        .map(|form: String| Regex::new(&format!("(?i){form}")).expect("the forms are valid"))
        .into()
});

/// Known secrets, and what is shown for each.
pub type Known = BTreeMap<String, String>;

pub fn known() -> MutexGuard<'static, Known> {
    static KNOWN: Mutex<Known> = Mutex::new(BTreeMap::new());
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Where `text` has something in the form of a secret.
fn by_form(text: &str) -> Vec<Range<usize>> {
    // Most texts are plain words, which need not wait for the patterns to be built.
    if !text.contains([':', '=', ' ', '-']) {
        return Vec::new();
    }
    let matches = FORMS.iter().flat_map(|form| form.captures_iter(text));
    let groups = matches.filter_map(|found| Some(found.iter().skip(1).flatten().next()?.range()));
    groups.filter(|range| !range.is_empty() && !text[range.clone()].starts_with('$')).collect()
}

/// Notes the secrets that `text` has, so that they are masked in any other form too.
pub fn learn(text: &str) {
    for range in by_form(text) {
        known().entry(text[range].into()).or_insert(STARS.into());
    }
}

/// Notes the value of an environment variable, for which its name is shown.
pub fn learn_variable(name: &str, value: &str) {
    known().insert(value.into(), format!("${name}"));
    learn(value);
}

/// `text`, with `cover` of each secret and of what is shown for it in that secret's place.
fn replace(text: &str, known: &Known, cover: impl Fn(&str, &str) -> String) -> String {
    let values = known.iter().filter(|(value, _)| value.len() >= SHORTEST_KNOWN);
    let by_value = values.flat_map(|(value, shown)| {
        text.match_indices(value).map(|(at, value)| (at..at + value.len(), &**shown))
    });
    let mut secrets: Vec<_> =
        by_value.chain(by_form(text).into_iter().map(|at| (at, STARS))).collect();
    secrets.sort_by_key(|(at, _)| (at.start, std::cmp::Reverse(at.end)));
    let (mut masked, mut done) = (String::new(), 0);
    for (at, shown) in secrets {
        if at.end > done {
            masked += &text[done..at.start.max(done)];
            masked +=
                &cover(&text[at.start.max(done)..at.end], if at.start < done { "" } else { shown });
            done = at.end;
        }
    }
    masked + &text[done..]
}

/// `text` as it may be stored or shown.
pub fn mask(text: &str) -> String {
    replace(text, &known(), |_, shown| shown.into())
}

/// Masks only what has the form of a secret, so that the result depends on `text` alone.
pub fn mask_by_form(text: &str) -> String {
    replace(text, &Known::new(), |_, shown| shown.into())
}

/// Marks `text` as a subject's own output, which may quote real keys and must never be stored.
pub fn mark_terminal_only(text: &str) -> String {
    format!("{TERMINAL_ONLY_START}{}{TERMINAL_ONLY_END}", strip_markers(text))
}

/// Returns the sentence that quotes a subject's `stderr` on the terminal, if that is not empty.
pub fn quote_stderr(stderr: &str) -> String {
    if stderr.is_empty() {
        String::new()
    } else {
        format!("\nIts stderr: {}", mark_terminal_only(stderr))
    }
}

/// Returns `text` with its terminal-only parts, and without its secrets.
pub fn format_for_terminal(text: &str) -> String {
    mask(&strip_markers(text))
}

fn strip_markers(text: &str) -> String {
    text.replace([TERMINAL_ONLY_START, TERMINAL_ONLY_END], "")
}

/// Returns `text` without its secrets and its terminal-only parts, for records and reports.
pub fn redact_for_storage(text: &str) -> String {
    let mut pieces = text.split(TERMINAL_ONLY_START);
    let first = pieces.next().unwrap_or_default();
    let rest =
        pieces.map(|piece| piece.split_once(TERMINAL_ONLY_END).map_or("", |(_, public)| public));
    mask(&Vec::from_iter([first].into_iter().chain(rest)).join("(shown on the terminal only)"))
}

/// The same with a star for each byte of a secret, so that places in the text stay as they were.
pub fn mask_in_place(text: &str) -> String {
    replace(text, &known(), |secret, _| "*".repeat(secret.len()))
}

/// The value of the setting `name` as it may be stored or shown.
pub fn mask_setting(name: &str, value: &Value) -> Value {
    let word = |before: &str, word: &str| {
        let joined = format!("{before}{word}");
        learn(&joined);
        let is_all_secret = by_form(&joined).iter().any(|at| at.start == before.len());
        if is_all_secret {
            known().entry(word.into()).or_insert(STARS.into());
        }
        let shown = known().get(word).filter(|shown| is_all_secret || *shown != STARS).cloned();
        Value::from(shown.unwrap_or_else(|| mask(word)))
    };
    match value {
        Value::String(text) => word(&format!("{name}="), text),
        Value::Array(words) => {
            let words = || words.iter().filter_map(Value::as_str);
            [""].into_iter()
                .chain(words())
                .zip(words())
                .map(|(last, next)| word(&format!("{last} "), next))
                .collect()
        }
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_all_else_stays() {
        for (text, expected) in [
            ("redis://:s3cret@host:6379/2", "redis://:***@host:6379/2"),
            ("REDIS://me:p@ss:/w#rd@host", "REDIS://me:***@host"),
            ("redis://s3cret@host", "redis://***@host"),
            (
                "cannot reach postgres://app:x9@db, sorry",
                "cannot reach postgres://app:***@db, sorry",
            ),
            ("unix:///a.sock?db=1&pass=sécret&x=1", "unix:///a.sock?db=1&pass=***&x=1"),
            (
                r#"url = ["redis://:it's \"x@a", 'redis://:y@b']"#,
                r#"url = ["redis://:***@a", 'redis://:***@b']"#,
            ),
            (
                "--token=abc -Dredis.password=x DB_PWD=y",
                "--token=*** -Dredis.password=*** DB_PWD=***",
            ),
            ("redis-server --requirepass abc --port 1", "redis-server --requirepass *** --port 1"),
            (
                "['--api-key',\n 'a b', \"--pass\", \"c\"]",
                "['--api-key',\n '***', \"--pass\", \"***\"]",
            ),
            ("api_key = \"a b\" # ours", "api_key = \"***\" # ours"),
            ("Authorization: Bearer abc.def", "Authorization: Bearer ***"),
        ] {
            assert_eq!(mask(text), expected);
            assert_eq!(mask_in_place(text).len(), text.len());
        }
        for text in [
            "url = 'redis://host:1' # ask me@work",
            "https://host:443/a@b",
            "://",
            "passes = 2, tokens=5, bypass=1, a token is a key",
            "token = { env = 'TOKEN' }",
            "['--token', { env = 'TOKEN' }]",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}
