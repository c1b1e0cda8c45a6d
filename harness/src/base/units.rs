//! Sizes, counts and rates, as people write and read them.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::number;

/// An amount of memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Bytes(pub u64);

/// A number of items.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Count(pub u64);

/// A chance or a share.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Rate(pub f64);

macro_rules! read_and_shown {
    ($type:ident, $parse:ident, $show:expr) => {
        impl FromStr for $type {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                $parse(text).map(Self)
            }
        }

        impl Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(&$show(self.0))
            }
        }
    };
}
read_and_shown!(Bytes, parse_bytes, |bytes| number::bytes(bytes as f64));
read_and_shown!(Count, parse_count, number::count);
read_and_shown!(Rate, parse_share, number::share);

/// What a metric is counted in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    /// Memory or disk.
    Bytes,
    /// Time.
    #[serde(rename = "ns")]
    Nanos,
    /// A chance or a share.
    Ratio,
    /// Things, by their plural noun.
    #[serde(untagged)]
    Count(Cow<'static, str>),
}

impl Unit {
    /// Things of this plural noun.
    pub const fn count(noun: &'static str) -> Self {
        Self::Count(Cow::Borrowed(noun))
    }

    /// The word in CSV files.
    pub fn name(&self) -> &str {
        match self {
            Self::Bytes => "bytes",
            Self::Nanos => "ns",
            Self::Ratio => "ratio",
            Self::Count(noun) => noun,
        }
    }

    /// A value to three digits, in the unit that suits it.
    pub fn briefly(&self, x: f64) -> String {
        match self {
            Self::Bytes => number::bytes(x),
            Self::Ratio => number::share(x),
            _ => self.in_full(x),
        }
    }

    /// A value, in full where it is a whole number.
    pub fn in_full(&self, x: f64) -> String {
        match self {
            Self::Bytes => format!("{} B", number::grouped(x)),
            Self::Nanos => {
                let (symbol, size) = number::time_unit(x);
                format!("{} {symbol}", number::significant(x / size, 3))
            }
            _ if x.fract() == 0.0 && x.abs() < 1e12 => number::grouped(x),
            _ => number::significant(x, 3),
        }
    }
}

/// Drops the separators of thousands, unless they could be a decimal comma.
fn ungroup(text: &str) -> Result<String, String> {
    let digits = |group: &str| group.bytes().take_while(u8::is_ascii_digit).count();
    if text.split(',').skip(1).any(|group| digits(group) != 3) || text.starts_with("0,") {
        return Err(format!("the comma in `{text}` is ambiguous: write a decimal point as `.`"));
    }
    Ok(text.replace([',', '_', ' ', '\'', '\u{a0}', '\u{202f}'], ""))
}

/// Reads `1000`, `1,000`, `1e3`, `1k`, `2.5M`, `4B`, `4G`, `1T` or `2^32`.
fn parse_count(text: &str) -> Result<u64, String> {
    let unreadable = || format!("`{text}` is not a whole number such as 100000, 100k, 1e6 or 2^32");
    let too_large = || format!("`{text}` is too large");
    let plain = ungroup(text.trim())?.to_ascii_lowercase();
    if let Some((base, power)) = plain.split_once('^') {
        let (Ok(base), Ok(power)) = (base.parse::<u64>(), power.parse()) else {
            return Err(unreadable());
        };
        return base.checked_pow(power).ok_or_else(too_large);
    }
    let suffixes = [('k', 3), ('m', 6), ('b', 9), ('g', 9), ('t', 12)];
    let scaled =
        suffixes.iter().find_map(|&(suffix, zeros)| Some((plain.strip_suffix(suffix)?, zeros)));
    let (number, zeros) = scaled.unwrap_or((&plain, 0));
    let (mantissa, exponent) = number.split_once('e').unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if fraction.len() == 3 && mantissa == plain {
        return Err(format!("the point in `{text}` is ambiguous: write thousands with `,` or `_`"));
    }
    // Decimal arithmetic, because 1.1 x 1000 is not a whole number in binary.
    let digits: u128 = format!("{whole}{fraction}").parse().map_err(|_| unreadable())?;
    let shift = i64::from(exponent.parse::<i16>().map_err(|_| unreadable())?) + zeros
        - fraction.len() as i64;
    let scale = 10u128.checked_pow(shift.unsigned_abs() as u32);
    let count = match shift {
        0.. => scale.and_then(|scale| digits.checked_mul(scale)).ok_or_else(too_large)?,
        _ => scale
            .filter(|&scale| digits.is_multiple_of(scale))
            .map(|s| digits / s)
            .ok_or_else(unreadable)?,
    };
    count.try_into().map_err(|_| too_large())
}

/// Reads `2 GiB`, `500MB` or a plain number of bytes.
fn parse_bytes(text: &str) -> Result<u64, String> {
    // A bare letter is binary, as it is to Java and Docker.
    let plain = ungroup(text.trim())?.to_lowercase();
    let is_bare = plain.ends_with(['k', 'm', 'g', 't', 'p']);
    match (plain + if is_bare { "ib" } else { "" }).parse::<bytesize::ByteSize>() {
        Ok(size) if size.0 < u64::MAX => Ok(size.0),
        _ => Err(format!("`{text}` is not a size such as 500MB or 2GiB")),
    }
}

/// Reads `0.01`, `1e-2` or `1%`.
fn parse_share(text: &str) -> Result<f64, String> {
    let plain = ungroup(text.trim())?;
    let share = match plain.strip_suffix('%') {
        // Moving the point in the text keeps 0.07% equal to 0.0007.
        Some(percent) => {
            format!("{percent}e-2").parse().or_else(|_| percent.parse().map(|p: f64| p / 100.0))
        }
        None => plain.parse(),
    };
    share.ok().filter(|share| share.is_finite()).ok_or_else(|| format!("`{text}` is not a number"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_read_as_people_write_them() {
        for text in [
            "1100000",
            "1.1M",
            "1100k",
            "1,100,000",
            "1_100_000",
            "1.1e6",
            " 1 100 000 ",
            "0.0011B",
        ] {
            assert_eq!(text.parse(), Ok(Count(1_100_000)), "{text}");
        }
        assert_eq!("1B".parse(), Ok(Count(1_000_000_000)));
        assert_eq!("62^6".parse(), Ok(Count(56_800_235_584)));
    }

    #[test]
    fn doubtful_counts_are_refused() {
        for text in ["", "1,5M", "1.000", "1.5", "-1", "1e30", "2^64", "10 KiB", "nan", "1e-3", "k"]
        {
            assert!(parse_count(text).is_err(), "{text}");
        }
    }

    #[test]
    fn sizes_and_shares_keep_their_units() {
        assert_eq!(parse_bytes("2 GiB"), Ok(1 << 31));
        assert_eq!(parse_bytes("2GB"), Ok(2_000_000_000));
        assert_eq!([parse_bytes("1g"), parse_bytes("1024M")], [Ok(1 << 30), Ok(1 << 30)]);
        assert_eq!(parse_share("0.07 %"), Ok(0.0007));
        assert!(parse_share("0,001").is_err());
    }
}
