//! A command with places for an item's data. It is split into words before any data is put in.

use std::ops::Range;

use crate::base::error::suggest;

/// The commands that write one key, which is their first word, and take about as much room as their
/// words do. With each is the command that looks up members, where the value has a table.
const VERBS: [(&str, Option<&str>); 24] = [
    ("SET", None),
    ("SETEX", None),
    ("PSETEX", None),
    ("SETNX", None),
    ("APPEND", None),
    ("INCR", None),
    ("INCRBY", None),
    ("EXPIRE", None),
    ("PEXPIRE", None),
    ("HSET", Some("HMGET")),
    ("HMSET", Some("HMGET")),
    ("HSETNX", Some("HMGET")),
    ("HINCRBY", Some("HMGET")),
    ("SADD", Some("SMISMEMBER")),
    ("ZADD", Some("ZMSCORE")),
    ("ZINCRBY", Some("ZMSCORE")),
    ("GEOADD", Some("ZMSCORE")),
    ("LPUSH", None),
    ("RPUSH", None),
    ("LTRIM", None),
    ("XADD", None),
    ("XTRIM", None),
    ("PFADD", None),
    ("JSON.SET", None),
];
/// Every time to live becomes this, so that no key ends while it is weighed, and none outlasts a
/// killed run for long. Its length makes no difference to the bytes.
pub const LEASE_SECONDS: u64 = 3600;
const PLACES: [(&str, Place); 4] =
    [("key", Place::Key), ("value", Place::Value), ("bucket", Place::Bucket), ("i", Place::Number)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Key,
    Value,
    Bucket,
    Number,
}

#[derive(Clone, Debug, PartialEq)]
enum Piece {
    Text(String),
    Place(Place),
}

/// Which items write to one key of the server.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    Item,
    Bucket,
    All,
}

#[derive(Debug)]
pub struct Template {
    pub verb: &'static str,
    pub lookup: Option<&'static str>,
    /// The key's name, and then the other arguments.
    words: Vec<Vec<Piece>>,
    sets_expiry: bool,
}

/// Where the first `{name}` is. Other braces, as in JSON or around a hash tag, are text.
fn first_place(word: &str) -> Option<Range<usize>> {
    word.match_indices('{').find_map(|(start, _)| {
        let name = word[start + 1..].split_once('}')?.0;
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic());
        is_name.then(|| start..start + name.len() + 2)
    })
}

fn pieces(mut word: &str) -> Result<Vec<Piece>, String> {
    let mut pieces = Vec::new();
    while let Some(span) = first_place(word) {
        let name = &word[span.start + 1..span.end - 1];
        let (_, place) = PLACES.iter().find(|known| known.0 == name).ok_or_else(|| {
            format!("there is no {{{name}}}: {}", suggest(name, PLACES.map(|known| known.0)))
        })?;
        pieces.extend([Piece::Text(word[..span.start].into()), Piece::Place(*place)]);
        word = &word[span.end..];
    }
    pieces.push(Piece::Text(word.into()));
    Ok(pieces)
}

impl Template {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut words = text.split_whitespace();
        let first = words.next().unwrap_or_default();
        let known = VERBS.iter().find(|known| known.0.eq_ignore_ascii_case(first));
        let &(verb, lookup) = known.ok_or_else(|| {
            let verbs = VERBS.map(|known| known.0).join(", ");
            format!("`{first}` is not known to write just one key: use one of {verbs}")
        })?;
        let words: Vec<_> = words.map(pieces).collect::<Result<_, _>>()?;
        if words.is_empty() {
            return Err(format!("{verb} needs a key"));
        }
        let mut template = Self { verb, lookup, words, sets_expiry: false };
        template.sets_expiry = template.lease().is_some();
        Ok(template)
    }

    /// Makes its time to live the lease, if it gives one.
    fn lease(&mut self) -> Option<()> {
        let text = |text: String| vec![Piece::Text(text)];
        let is_option = |word: &Vec<Piece>| match &word[..] {
            [Piece::Text(text)] => ["EX", "PX", "EXAT", "PXAT"].contains(&&*text.to_uppercase()),
            _ => false,
        };
        let (place, per_second) = match self.verb {
            "SETEX" | "EXPIRE" => (1, 1),
            "PSETEX" | "PEXPIRE" => (1, 1000),
            "SET" => {
                let option = 2 + self.words.iter().skip(2).position(is_option)?;
                self.words[option] = text("EX".into());
                (option + 1, 1)
            }
            _ => return None,
        };
        *self.words.get_mut(place)? = text((LEASE_SECONDS * per_second).to_string());
        Some(())
    }

    pub fn has(&self, place: Place) -> bool {
        self.words.iter().flatten().any(|piece| *piece == Piece::Place(place))
    }

    pub fn scope(&self) -> Scope {
        let has = |place: Place| self.words[0].contains(&Piece::Place(place));
        match [Place::Key, Place::Value, Place::Number].into_iter().any(has) {
            true => Scope::Item,
            false if has(Place::Bucket) => Scope::Bucket,
            false => Scope::All,
        }
    }

    /// Whether one of `all` gives its key a time to live.
    pub fn expires(&self, all: &[Self]) -> bool {
        all.iter().any(|other| other.sets_expiry && other.has_same_key(self))
    }

    pub fn has_same_key(&self, other: &Self) -> bool {
        self.words[0] == other.words[0]
    }

    /// Whether it caps the length of a list or a stream.
    pub fn is_trimming(&self) -> bool {
        let is_length_cap = |piece: &Piece| matches!(piece, Piece::Text(text) if text.eq_ignore_ascii_case("MAXLEN"));
        self.verb == "LTRIM" || self.words.iter().flatten().any(is_length_cap)
    }

    /// Returns the name of its key in `bucket`. Its scope must be `Scope::Bucket`.
    pub fn get_bucket_key(&self, bucket: u64) -> String {
        let bucket = bucket.to_string();
        self.fill(|_| &bucket).swap_remove(0)
    }

    /// Its words after the verb, with the text of each place from `data`.
    pub fn fill<'a>(&'a self, data: impl Fn(Place) -> &'a str) -> Vec<String> {
        let text = |piece: &'a Piece| match piece {
            Piece::Text(text) => &**text,
            Piece::Place(place) => data(*place),
        };
        self.words.iter().map(|word| word.iter().map(text).collect()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_stays_in_its_word_and_is_not_read_again() {
        let template = Template::parse(r#"set u:{{key}} {"v":"{value}"} EX 9"#).unwrap();
        let words =
            template.fill(|place| if place == Place::Key { "a {value}\r\nFLUSHALL" } else { "v" });
        assert_eq!(words, ["u:{a {value}\r\nFLUSHALL}", r#"{"v":"v"}"#, "EX", "3600"]);
        assert_eq!((template.verb, template.scope()), ("SET", Scope::Item));
    }

    #[test]
    fn only_an_expiry_of_the_same_key_counts() {
        let all = ["SET a:{key} EX", "HSET b:{key} f v", "EXPIRE b:{key} 9", "SET c:{key} v px 9"];
        let all = all.map(|text| Template::parse(text).unwrap());
        assert_eq!(all.each_ref().map(|one| one.expires(&all)), [false, true, true, true]);
    }
}
