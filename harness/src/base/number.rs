//! Writes numbers for people, and for programs.

/// Every digit, for programs.
pub fn plain(x: f64) -> String {
    if x != 0.0 && !(1e-6..1e21).contains(&x.abs()) { format!("{x:e}") } else { x.to_string() }
}

/// A whole number with its thousands marked.
pub fn grouped(x: f64) -> String {
    let digits = format!("{:.0}", x.abs());
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    format!("{}{}", if x <= -0.5 { "-" } else { "" }, groups.collect::<Vec<_>>().join(","))
}

/// A number to this many significant digits, or to the unit if it has more.
pub fn significant(x: f64, digits: i32) -> String {
    if x == 0.0 {
        return "0".into();
    }
    if !(1e-4..1e12).contains(&x.abs()) {
        return format!("{x:.*e}", (digits - 1).max(0) as usize);
    }
    match digits - 1 - x.abs().log10().floor() as i32 {
        ..=0 => grouped(x),
        decimals => format!("{x:.*}", decimals as usize),
    }
}

/// A size as a spec would give it: 500M where that is exact, and otherwise every digit.
pub fn count(n: u64) -> String {
    let scales = [(1_000_000_000_000, "T"), (1_000_000_000, "B"), (1_000_000, "M"), (1_000, "k")];
    match scales.into_iter().find(|&(scale, _)| n >= scale) {
        Some((scale, suffix)) if n.is_multiple_of(scale / 10) => {
            format!("{}{suffix}", n as f64 / scale as f64)
        }
        _ => grouped(n as f64),
    }
}

/// Bytes as a spec would give them: the briefest exact form, in a binary or a decimal unit.
pub fn capacity(bytes: u64) -> String {
    let units = [("T", 4), ("G", 3), ("M", 2), ("K", 1)].into_iter().flat_map(|(prefix, power)| {
        let decimal = format!("{}B", prefix.replace('K', "k"));
        [(decimal, 1000u64.pow(power)), (format!("{prefix}iB"), 1024u64.pow(power))]
    });
    let is_exact = |unit: &(String, u64)| {
        bytes >= unit.1 && (10 * u128::from(bytes)).is_multiple_of(unit.1.into())
    };
    let forms =
        units.filter(is_exact).map(|(unit, size)| format!("{} {unit}", bytes as f64 / size as f64));
    forms.min_by_key(String::len).unwrap_or_else(|| format!("{} B", grouped(bytes as f64)))
}

/// A cell's size, which is a count or a capacity in bytes.
pub fn size(in_bytes: bool, n: u64) -> String {
    if in_bytes { capacity(n) } else { count(n) }
}

/// The binary unit that suits `bytes`, and its size.
pub fn byte_unit(bytes: f64) -> (&'static str, f64) {
    let units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let power = ((bytes.abs().max(1.0).log2() / 10.0) as usize).min(units.len() - 1);
    (units[power], 1024f64.powi(power as i32))
}

/// Bytes in a binary unit.
pub fn bytes(bytes: f64) -> String {
    match byte_unit(bytes) {
        ("B", _) => format!("{} B", grouped(bytes)),
        (unit, size) => format!("{} {unit}", significant(bytes / size, 3)),
    }
}

/// A change, given as a share, with its sign.
pub fn change(share: f64) -> String {
    match share {
        0.0 => "0%".into(),
        f64::INFINITY => "from 0".into(),
        10.0.. => format!("{}x", significant(share + 1.0, 3)),
        _ => format!("{}{}%", if share > 0.0 { "+" } else { "" }, significant(100.0 * share, 3)),
    }
}

/// The nearest number that has this many significant digits.
pub fn round(x: f64, digits: i32) -> f64 {
    // By way of decimal text, since scaling by a power of ten is not exact.
    format!("{x:.*e}", digits.max(1) as usize - 1).parse().unwrap_or(x)
}

/// A number to this many significant digits, with zeros in place of the rest.
pub fn rounded(x: f64, digits: i32) -> String {
    significant(round(x, digits), digits)
}

/// A number to three digits, without zeros at the end.
pub fn short(x: f64) -> String {
    match round(x, 3) {
        x if x.abs() >= 1000.0 => significant(x, 3),
        x if x != 0.0 && x.abs() < 1e-4 => format!("{x:e}"),
        x => x.to_string(),
    }
}

/// In a sentence, smaller shares are written as powers of ten.
pub const LEAST_PERCENT: f64 = 1e-4;

/// A share as a percentage, or as a power of ten where it is tiny.
pub fn share(x: f64) -> String {
    if x == 0.0 || x.abs() >= LEAST_PERCENT { format!("{}%", short(100.0 * x)) } else { short(x) }
}

/// "a", "a and b", or "a, b and c". Past `most`, the rest are counted.
pub fn list<S: AsRef<str>>(
    items: impl IntoIterator<Item = S>,
    last_word: &str,
    most: usize,
) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.as_ref().into()).collect();
    if items.len() > most + 1 {
        let others = items.drain(most..).count();
        items.push(format!("{others} others"));
    }
    match items.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} {last_word} {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// "keys" or "entries".
pub fn plural(item: &str) -> String {
    item.strip_suffix("ry").map_or(format!("{item}s"), |stem| format!("{stem}ries"))
}

/// The unit for times of at least `nanos`, and its nanoseconds.
pub fn time_unit(nanos: f64) -> (&'static str, f64) {
    let units = [("ms", 1e6), ("µs", 1e3)];
    units.into_iter().find(|unit| nanos >= 10.0 * unit.1).unwrap_or(("ns", 1.0))
}
