//! Where the bytes are, in words, a table and a flame graph.

use anyhow::Result;

use super::document::Block;
use super::{Entry, Table, plot};
use crate::analysis::sites::{Heap, heaps};
use crate::analysis::{Analysis, Findings, Source};
use crate::base::number::{self, short};
use crate::base::units::Rate;
use crate::base::{escape, owned};
use crate::gate::GrownSite;
use crate::record::MAX_PLOTTED;
use crate::record::metric::{DRAINED_BYTES, STEADY_BYTES};

pub const FILE: &str = "sites.csv";
/// The most sites of one variant in the table, and the least share of one.
const MOST_SITES: usize = 10;
const LEAST_SHARE: f64 = 0.001;
const NO_LINES: &str = "This build has no debug information, so sites have no lines, and a function that was inlined counts as its caller. Add `debug = 1` under [profile.bench] in the workspace's Cargo.toml, or under [profile.release] for a binary.";

pub fn leak(label: &str, bytes: f64) -> String {
    format!("{label} leaks {} bytes with each item that is replaced.", short(bytes))
}

pub fn growth(site: &GrownSite) -> String {
    let GrownSite { variant, item, metric, .. } = site;
    let when = [(STEADY_BYTES, " after churn"), (DRAINED_BYTES, " once emptied")]
        .into_iter()
        .find(|phase| phase.0.name == *metric);
    format!(
        "In {variant}, {} went from {} to {} bytes per {item}{}.",
        site.site,
        short(site.before),
        short(site.after),
        when.map_or("", |phase| phase.1)
    )
}

fn all<'a>(analysis: &Analysis<'a>) -> Vec<(&'a str, Vec<Heap>)> {
    let target = analysis.plan().target.as_ref().map(|target| target.n);
    let of = |findings: &Findings<'a>| (&*findings.variant.label, heaps(findings, target));
    analysis.variants.iter().map(of).filter(|(_, heaps)| !heaps.is_empty()).collect()
}

/// The text of [`FILE`], if any variant was traced.
pub fn csv(analysis: &Analysis) -> Result<Option<String>> {
    let (mut csv, all) = (csv::Writer::from_writer(Vec::new()), all(analysis));
    csv.write_record(owned::SITES_HEADER.split(','))?;
    for (label, heap) in
        all.iter().flat_map(|(label, heaps)| heaps.iter().map(move |heap| (label, heap)))
    {
        for (site, figures) in heap.sites() {
            let [bytes, blocks] = figures.map(number::plain);
            csv.write_record([
                &*escape::spreadsheet(label),
                &heap.n.to_string(),
                &escape::spreadsheet(&site.to_string()),
                heap.source.name(),
                &bytes,
                &blocks,
            ])?;
        }
    }
    Ok(Some(String::from_utf8(csv.into_inner()?)?).filter(|_| !all.is_empty()))
}

/// The report's section, from each variant's heap at the target, or else its largest.
pub fn section(analysis: &Analysis) -> Vec<Block> {
    let last = Vec::from_iter(
        all(analysis).into_iter().filter_map(|(label, mut heaps)| Some((label, heaps.pop()?))),
    );
    if last.is_empty() {
        return Vec::new();
    }
    let each = format!("Bytes per {}", analysis.plan().item);
    let mut table = Table::new(["Variant", "Site", "At", "Live memory", "Share", &each, "Blocks"]);
    for (label, heap) in &last {
        let total = heap.total();
        let entry = |text: String, value: f64| Entry {
            predicted: heap.source != Source::Measured,
            ..Entry::number(text, value)
        };
        for (site, [bytes, blocks]) in heap
            .sites()
            .into_iter()
            .take(MOST_SITES)
            .filter(|site| site.1[0] >= LEAST_SHARE * total)
        {
            let each = bytes / heap.n as f64;
            table.push([
                label.to_string().into(),
                site.to_string().into(),
                Entry::count(heap.n),
                entry(number::bytes(bytes), bytes),
                entry(Rate(number::round(bytes / total, 2)).to_string(), bytes / total),
                entry(short(each), each),
                entry(number::count(number::round(blocks, 3) as u64), blocks),
            ]);
        }
    }
    let has_lines =
        last.iter().flat_map(|(_, heap)| &heap.stacks).any(|stack| !stack.0[0].file.is_empty());
    let flames = Block::Flames(plot::flame::draw(&last[..last.len().min(MAX_PLOTTED)]));
    [Block::Heading("Where the bytes are".into()), Block::Table(table), flames]
        .into_iter()
        .chain((!has_lines).then(|| Block::Text(NO_LINES.into())))
        .collect()
}
