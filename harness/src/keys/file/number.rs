//! Reads the whole numbers of a key file.

use super::KeyType;

#[inline(always)]
fn digits<const RADIX: u32>(text: &[u8]) -> Option<u64> {
    let digit = |byte: &u8| char::from(*byte).to_digit(RADIX).map(u64::from);
    // Sixteen digits cannot overflow, and checking each would double the time.
    let (head, tail) = text.split_at(text.len().min(16));
    let head = head.iter().try_fold(0, |sum, byte| Some(sum * u64::from(RADIX) + digit(byte)?))?;
    let add = |sum: u64, byte| sum.checked_mul(RADIX.into())?.checked_add(digit(byte)?);
    tail.iter().try_fold(head, add).filter(|_| !text.is_empty())
}

/// A whole number in decimal. Data frames write `.0` after those of a column that has gaps.
#[inline]
pub fn whole(text: &[u8]) -> Option<u64> {
    digits::<10>(text).or_else(|| {
        // Three zeros could be thousands, and past 2^53 a float has lost digits.
        let whole = text.strip_suffix(b".0").or(text.strip_suffix(b".00"))?;
        digits::<10>(whole).filter(|&number| number < 1 << 53)
    })
}

/// Parses a size or a count, which a spreadsheet may have written as `1.000E+03`. That notation
/// drops digits, so it is not accepted for an id.
#[inline]
pub fn parse_amount(text: &str) -> Option<u64> {
    whole(text.as_bytes()).or_else(|| {
        let value: f64 = text.parse().ok().filter(|_| text.contains(['e', 'E']))?;
        (value >= 0.0 && value.fract() == 0.0).then_some(value as u64)
    })
}

/// The id that `text` spells.
#[inline(always)]
pub fn id(text: &[u8], kind: KeyType) -> Option<u64> {
    match text {
        [b'0', b'x' | b'X', hex @ ..] => digits::<16>(hex),
        _ if kind == KeyType::Hex => digits::<16>(text),
        _ => whole(text),
    }
}

/// The start of a value, for a message.
pub fn shown(text: &str) -> String {
    text.chars().take(40).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// Why `text` is no id, and what to do.
#[cold]
pub fn not_an_id(text: &str) -> String {
    let remedy = match digits::<16>(text.as_bytes()) {
        Some(_) => "if the ids are in hex, set type = \"hex\"",
        None => "mend it, or leave `type` out to read the keys as text",
    };
    format!("`{}` is not a whole number from 0 to 2^64 - 1: {remedy}", shown(text))
}
