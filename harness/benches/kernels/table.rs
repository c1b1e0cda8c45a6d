//! Words a race as a row of Markdown.

use crate::contenders::Pair;
use crate::race::{Operation, Race, Side};

pub const HEAD: &str = "\
| Ours | Peer | Keys | Single | Batch | Peer, ns | Line, ns | Bytes | Rate, % |
|---|---|--:|--:|--:|--:|--:|--:|--:|";

/// The peer's time over ours that each way of calling aims for.
const SINGLE_TARGET: f64 = 1.0;
const BATCH_TARGET: f64 = 2.0;

pub fn row(pair: &Pair, size: &str, race: &Race) -> String {
    let each = |cell: &dyn Fn(Operation) -> String| Operation::ALL.map(cell).join(" / ");
    let ratios = |side, target| {
        each(&|operation| match race.speedup(side, operation) {
            ratio if pair.has_targets && ratio < target => format!("**{ratio:.2}**"),
            ratio => format!("{ratio:.2}"),
        })
    };
    let rate = |side| 100.0 * race.rate(side);
    let cells = [
        format!("`{}`", pair.ours),
        pair.peer.into(),
        size.into(),
        ratios(Side::Single, SINGLE_TARGET),
        ratios(Side::Batch, BATCH_TARGET),
        each(&|operation| format!("{:.1}", race.time(Side::Peer, operation))),
        format!("{:.1}", race.time(Side::Line, Operation::Hit)),
        format!("{:.2}", race.bytes(Side::Single) / race.bytes(Side::Peer)),
        format!("{:.2} / {:.2}", rate(Side::Single), rate(Side::Peer)),
    ];
    format!("| {} |", cells.join(" | "))
}
