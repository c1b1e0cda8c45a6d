//! States a growth law in words.

use crate::base::number::{self, short};
use crate::base::units::Rate;
use crate::fit::{Term, Trend};

/// A smaller power of n cannot be told from logarithmic growth.
const MIN_EXPONENT: f64 = 0.05;

fn words(term: Term, item: &str) -> String {
    let several = |count: usize, noun: &str, verb: &str| match count {
        1 => (format!("a {noun}"), format!("{verb}s")),
        _ => (format!("{count} {noun}s"), verb.into()),
    };
    let when = |is_presized: bool| if is_presized { ", sized in advance" } else { "" };
    match term {
        Term::Each(bytes) => format!("{} bytes per {item}", short(bytes.abs())),
        Term::Tables { count, slot, load, is_presized } => {
            let (tables, double) = several(count, "table", "double");
            format!(
                "{tables} of {slot} bytes per slot that {double} at {} full{}",
                Rate(load),
                when(is_presized)
            )
        }
        Term::Blocks { count, ratio, each, is_presized } => {
            let (blocks, grow) =
                several(count, "block", if ratio == 2.0 { "double" } else { "grow" });
            let by = if ratio == 2.0 { String::new() } else { format!(" {}x", short(ratio)) };
            format!(
                "{blocks} that {grow}{by} when full, at {} bytes per {item}{}",
                short(each),
                when(is_presized)
            )
        }
        Term::Similar(trend, each) => {
            let each = format!("{} bytes per {item} at the target", short(each));
            let power = |power: f64| match power.abs() < MIN_EXPONENT {
                true => "log n".into(),
                false => format!("n^{power:.2}"),
            };
            match trend {
                Trend::Proportional | Trend::Level => {
                    format!("growth in proportion to n, with {each}")
                }
                Trend::Affine => format!("a fixed part and growth in proportion to n, with {each}"),
                Trend::NLogN => {
                    format!("a cost per {item} that changes alike with each doubling, to {each}")
                }
                Trend::Power(p) => format!("growth as {}, with {each}", power(p)),
                Trend::FixedAndPower(p) => {
                    format!("a fixed part and growth as {}, with {each}", power(p))
                }
                Trend::EachAndPower(p) => format!("growth as n and as {}, with {each}", power(p)),
            }
        }
        Term::LongerIds(from, bytes) => {
            format!(
                "{} bytes more per {item} from {} on, as ids get longer",
                short(bytes),
                number::count(from as u64)
            )
        }
        Term::Fixed(bytes) => format!("a fixed {}", number::bytes(bytes)),
        Term::OnFinish(bytes) => format!("{} bytes per {item} once finished", short(bytes.abs())),
    }
}

/// Such as "32 bytes per key, plus a table of 9 bytes per slot that doubles at 87.5% full".
pub fn describe(terms: &[Term], item: &str) -> String {
    let is_negative =
        |term: &Term| matches!(term, Term::Each(bytes) | Term::OnFinish(bytes) if *bytes < 0.0);
    let (negative, positive): (Vec<Term>, Vec<Term>) = terms.iter().copied().partition(is_negative);
    let sum = Vec::from_iter(positive.into_iter().map(|term| words(term, item))).join(", plus ");
    // A negative term is a correction to the others, and by itself is only noise.
    match sum.is_empty() && !negative.is_empty() {
        true => "no measurable growth".into(),
        false => negative
            .into_iter()
            .fold(sum, |sum, term| format!("{sum}, minus {}", words(term, item))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_term_is_negative_or_a_zero_power() {
        assert_eq!(describe(&[Term::Each(-0.0576)], "line"), "no measurable growth");
        assert_eq!(
            describe(&[Term::Each(-2.0), Term::Fixed(1024.0)], "key"),
            "a fixed 1.00 KiB, minus 2 bytes per key"
        );
        assert_eq!(
            describe(&[Term::Similar(Trend::Power(0.001), 3.0)], "key"),
            "growth as log n, with 3 bytes per key at the target"
        );
    }
}
