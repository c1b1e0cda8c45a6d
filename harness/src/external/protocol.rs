//! Version 1 of the protocol, which docs/external.md describes for the authors of subjects.

use std::cell::RefCell;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::measure::{Host, Weight};
use super::process::{Process, excerpt, start_of};
use crate::family::life::CannotRemove;
use crate::family::{Stopwatch, top_k::Top};
use crate::keys::{Keys, MAX_KEY_BYTES};

const VERSION: &str = "1";
/// Room in a reply for an error message or a description.
const SHORT: usize = 1 << 16;

/// What a subject says that it is.
fn greeting(line: &str) -> Result<String> {
    let mut words = line.splitn(3, ' ');
    ensure!(
        words.next() == Some("heapfit"),
        "printed {}, and not `heapfit {VERSION}`; only replies may go to stdout",
        excerpt(line.as_bytes())
    );
    let version = words.next().unwrap_or_default();
    ensure!(
        version == VERSION,
        "speaks version {} of the protocol, and this heapfit speaks {VERSION}",
        excerpt(version.as_bytes())
    );
    Ok(start_of(words.next().unwrap_or("an unnamed subject"), 200))
}

/// Splits a reply into the subject's time and what `parse` makes of the rest.
fn reply<T>(line: &str, parse: impl FnOnce(&str) -> Result<T>) -> Result<(Duration, T)> {
    if let Some(message) = line.strip_prefix("error ") {
        bail!("said: {}", crate::base::secret::mark_terminal_only(&start_of(message, 1000)));
    }
    let parts = || {
        let rest = line.strip_prefix("ok ").context("it must start with `ok` or `error`")?;
        let (nanos, rest) = rest.split_once(' ').unwrap_or((rest, ""));
        anyhow::Ok((Duration::from_nanos(number(nanos, u64::MAX)?), parse(rest)?))
    };
    parts().with_context(|| format!("replied {}", excerpt(line.as_bytes())))
}

fn number(word: &str, most: u64) -> Result<u64> {
    let number = word.parse().ok().context("a whole number is missing")?;
    ensure!(number <= most, "{number} is more than the {most} that is possible");
    Ok(number)
}

fn nothing(rest: &str) -> Result<()> {
    ensure!(rest.is_empty(), "nothing may follow the time");
    Ok(())
}

fn weight(rest: &str) -> Result<Option<Weight>> {
    if rest == "unknown" {
        return Ok(None);
    }
    let [bytes, tolerance, method] = rest.splitn(3, ' ').collect::<Vec<_>>()[..] else {
        bail!("it needs the bytes, their tolerance and the method");
    };
    let (bytes, tolerance) = (number(bytes, 1 << 56)?, number(tolerance, 1 << 56)?);
    Ok(Some(Weight { bytes, tolerance, method: method.into() }))
}

fn top(rest: &str) -> Result<Top> {
    let entry = |word: &str| {
        let (hex, count) = word.split_once(':').context("each entry must be HEX:COUNT")?;
        Ok((hex::decode(hex)?.into(), number(count, u64::MAX)?))
    };
    rest.split_ascii_whitespace().map(entry).collect()
}

fn owners(rest: &str, keys: usize) -> Result<Vec<usize>> {
    let owner = |word| Ok(number(word, u32::MAX.into())? as usize);
    let owners: Vec<usize> = rest.split_ascii_whitespace().map(owner).collect::<Result<_>>()?;
    ensure!(owners.len() == keys, "it names {} owners for {keys} keys", owners.len());
    Ok(owners)
}

/// A request that carries keys.
fn batch(verb: &str, keys: Keys) -> Vec<u8> {
    let (kind, bytes) = match keys {
        Keys::Ints(ints) => ("u64", 8 * ints.len()),
        Keys::Texts { .. } => ("text", keys.iter().map(|key| 4 + key.bytes().len()).sum()),
    };
    let mut request = format!("{verb} {kind} {} {bytes}\n", keys.len()).into_bytes();
    request.reserve(bytes);
    if let Keys::Ints(ints) = keys {
        request.extend(ints.iter().flat_map(|int| int.to_le_bytes()));
    } else {
        request.extend(keys.iter().flat_map(|key| (key.bytes().len() as u32).to_le_bytes()));
        keys.iter().for_each(|key| request.extend_from_slice(key.bytes()));
    }
    request
}

/// A running subject. It holds one structure at a time.
pub struct Session {
    pub process: RefCell<Process>,
    name: String,
}

impl Session {
    pub fn greet(mut process: Process) -> Result<Self> {
        let line = process.exchange("its start", &[], SHORT)?;
        let name = greeting(&line).map_err(|cause| process.fail("its start", &cause))?;
        Ok(Self { process: process.into(), name })
    }

    fn call<T>(
        &self,
        request: &[u8],
        longest: usize,
        parse: impl FnOnce(&str) -> Result<T>,
    ) -> Result<T> {
        let verb = request.split(u8::is_ascii_whitespace).next().unwrap_or_default();
        let verb = format!("`{}`", verb.escape_ascii());
        let mut process = self.process.borrow_mut();
        let line = process.exchange(&verb, request, SHORT + longest)?;
        let (time, answer) = reply(&line, parse).map_err(|cause| process.fail(&verb, &cause))?;
        Stopwatch::report(time);
        Ok(answer)
    }

    /// Sends `new`, `finish` or `drop`.
    pub fn order(&self, line: &str) -> Result<()> {
        self.call(format!("{line}\n").as_bytes(), 0, nothing)
    }

    /// Sends `add` or `nodes`.
    pub fn give(&self, verb: &str, keys: Keys) -> Result<()> {
        self.call(&batch(verb, keys), 0, nothing)
    }

    /// Sends `remove`, which a subject need not be able to do.
    pub fn remove(&self, keys: Keys) -> Result<()> {
        let parse = |rest: &str| {
            if rest == "unsupported" { Ok(false) } else { nothing(rest).map(|()| true) }
        };
        if self.call(&batch("remove", keys), 0, parse)? { Ok(()) } else { Err(CannotRemove.into()) }
    }

    /// Sends `has` or `get`.
    pub fn count(&self, verb: &str, keys: Keys) -> Result<u64> {
        self.call(&batch(verb, keys), 0, |rest| number(rest, keys.len() as u64))
    }

    pub fn top(&self, k: usize) -> Result<Top> {
        self.call(format!("top {k}\n").as_bytes(), k * (2 * MAX_KEY_BYTES + 22), top)
    }

    pub fn owners(&self, keys: Keys) -> Result<Vec<usize>> {
        self.call(&batch("owners", keys), 11 * keys.len(), |rest| owners(rest, keys.len()))
    }
}

impl Host for Session {
    fn retained(&self, _: bool) -> Result<Option<Weight>> {
        self.call(b"bytes\n", 0, weight)
    }

    fn process(&self) -> Option<u32> {
        Some(self.process.borrow().id())
    }

    fn describe(&self) -> String {
        format!("Measured in {}, which also times itself.", self.name)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn batches_are_laid_out_as_documented() {
        assert_eq!(batch("add", Keys::Ints(&[258])), b"add u64 1 8\n\x02\x01\0\0\0\0\0\0");
        let texts = Keys::Texts { joined: "xaé", bounds: &[1, 2, 4] };
        assert_eq!(batch("has", texts), "has text 2 11\n\x01\0\0\0\x02\0\0\0aé".as_bytes());
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]
        #[test]
        fn a_reply_is_refused_or_is_possible(
            line in "(ok |ok |error |heapfit )?(-?[0-9]{1,2} |[0-9]{18,22} |[0-9a-g]{0,4}:[0-9] |\\PC){0,5}"
        ) {
            let line = line.trim_end();
            prop_assert_eq!(greeting(line).is_ok(), line == "heapfit 1" || line.starts_with("heapfit 1 "));
            let words = line.split_ascii_whitespace().count();
            if let Ok((_, count)) = reply(line, |rest| number(rest, 50)) {
                prop_assert!(count <= 50 && words == 3);
            }
            prop_assert!(reply(line, nothing).is_err() || words == 2);
            prop_assert!(reply(line, weight).is_err() || words >= 4);
            prop_assert!(reply(line, top).ok().is_none_or(|(_, top)| top.len() + 2 == words));
            prop_assert!(reply(line, |rest| owners(rest, 2)).is_err() || words == 4);
        }
    }
}
