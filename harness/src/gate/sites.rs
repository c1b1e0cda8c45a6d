//! The sites that hold more than they did in the baseline.

use serde::Serialize;

use crate::analysis::Findings;
use crate::record::metric::BLOCKS;
use crate::record::site::{COLUMNS, Frame, Sites};

/// A site has grown when it adds this share to the variant's bytes.
const LEAST_SHARE: f64 = 0.002;

/// A site that has grown, at the largest size that both runs traced.
#[derive(Clone, Debug, Serialize)]
pub struct GrownSite {
    pub experiment: String,
    pub variant: String,
    /// The function, with its file and line where they are known.
    pub site: String,
    /// The metric that its bytes are part of.
    pub metric: &'static str,
    pub n: u64,
    /// Bytes per item.
    pub before: f64,
    pub after: f64,
    #[serde(skip)]
    pub item: String,
}

type Held = Vec<(Frame, [u64; 4])>;

fn held(findings: &Findings, n: u64) -> Option<Held> {
    let sites = Sites::of(&findings.record(n)?.outcome.series).without_callers();
    let held: Held = sites
        .0
        .into_iter()
        .filter_map(|(mut stack, rows)| Some((stack.pop()?, *rows.get(&n)?)))
        .collect();
    (!held.is_empty()).then_some(held)
}

/// What each of the `new` sites held before. Lines move, so they are known by their text, and
/// edited ones by their function.
fn matched(old: &Held, new: &Held) -> Vec<[u64; 4]> {
    let tests: [fn(&Frame, &Frame) -> bool; 3] = [
        |a, b| (&a.function, &a.file, &a.code) == (&b.function, &b.file, &b.code),
        |a, b| !a.code.is_empty() && a.code == b.code,
        |a, b| a.function == b.function,
    ];
    // Where several could be meant, it is the one that holds most nearly the same.
    let distance = |&(i, j): &(usize, usize)| {
        let apart = |column: usize| {
            ((old[i].1[column] as f64).ln_1p() - (new[j].1[column] as f64).ln_1p()).abs()
        };
        apart(0) + apart(1)
    };
    let (mut before, mut is_taken) = (vec![None; new.len()], vec![false; old.len()]);
    for is_same in tests {
        let all = (0..old.len()).flat_map(|i| (0..new.len()).map(move |j| (i, j)));
        let mut pairs = Vec::from_iter(all.filter(|&(i, j)| is_same(&old[i].0, &new[j].0)));
        pairs.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        for (i, j) in pairs {
            if !is_taken[i] && before[j].is_none() {
                (is_taken[i], before[j]) = (true, Some(old[i].1));
            }
        }
    }
    before.into_iter().map(Option::unwrap_or_default).collect()
}

/// The sites that grew in the first phase of its life in which the variant did, the worst first.
pub fn grown(experiment: &str, item: &str, old: &Findings, new: &Findings) -> Vec<GrownSite> {
    let both = new
        .records
        .iter()
        .rev()
        .find_map(|record| Some((record.n, held(old, record.n)?, held(new, record.n)?)));
    let has_lines = |held: &Held| held.iter().any(|site| !site.0.file.is_empty());
    // Inlining hides functions from a build with no debug information, so the two cannot be matched.
    let Some((n, before, after)) = both.filter(|(_, old, new)| has_lines(old) == has_lines(new))
    else {
        return Vec::new();
    };
    let total =
        |held: &Held, column: usize| held.iter().map(|site| site.1[column] as f64).sum::<f64>();
    let least = |column: usize| LEAST_SHARE * total(&before, column).max(total(&before, 0));
    let has_grown = |&column: &usize| {
        COLUMNS[column] != BLOCKS.name
            && total(&after, column) - total(&before, column) > least(column)
    };
    let Some(column) = (0..COLUMNS.len()).find(has_grown) else { return Vec::new() };
    let pairs = after.iter().zip(matched(&before, &after));
    let mut sites = Vec::from_iter(
        pairs
            .filter(|((_, now), then)| now[column] as f64 - then[column] as f64 > least(column))
            .map(|((frame, now), then)| GrownSite {
                experiment: experiment.into(),
                variant: new.variant.label.clone(),
                site: frame.to_string(),
                metric: COLUMNS[column],
                n,
                before: then[column] as f64 / n as f64,
                after: now[column] as f64 / n as f64,
                item: item.into(),
            }),
    );
    sites.sort_by(|a, b| (b.after - b.before).total_cmp(&(a.after - a.before)));
    sites
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_line_does_not_take_the_place_of_an_edited_one() {
        let site = |line, code: &str, bytes, blocks| {
            (Frame { line, code: code.into(), ..Frame::named("add") }, [bytes, blocks, 0, 0])
        };
        let old = vec![site(7, "name", 4800, 100), site(8, "insert", 8500, 1)];
        let new = vec![
            site(7, "clone", 3200, 100),
            site(8, "name", 4800, 100),
            site(9, "insert more", 11_700, 1),
        ];
        assert_eq!(Vec::from_iter(matched(&old, &new).iter().map(|held| held[0])), [0, 4800, 8500]);
    }
}
