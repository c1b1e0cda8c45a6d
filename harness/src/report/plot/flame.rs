//! Flame graphs of heaps: each function is as wide as its bytes, with those that it calls below it.

use std::collections::BTreeMap;

use super::svg::{WIDTH, fitted, sheet};
use crate::analysis::Source;
use crate::analysis::sites::Heap;
use crate::base::{escape, number};
use crate::record::site::Frame;

pub const TITLE: &str = "The heap, by the lines that hold it";
pub const FILE: &str = "plot-heap.svg";
const MARGIN: f64 = 12.0;
const ROW: f64 = 22.0;
/// Narrower boxes are not drawn, and those narrower than the second have no text.
const THINNEST: f64 = 0.5;
const ROOM_FOR_TEXT: f64 = 40.0;

struct Canvas {
    svg: String,
    /// The lowest edge so far.
    bottom: f64,
}

impl Canvas {
    /// Draws the outermost frame of each of `stacks` from `at`, and then the rest below it.
    fn row(&mut self, stacks: &[(&[Frame], f64)], mut at: (f64, f64), scale: f64, mark: &str) {
        let mut groups = BTreeMap::<&Frame, Vec<(&[Frame], f64)>>::new();
        for (stack, bytes) in stacks {
            stack
                .split_last()
                .into_iter()
                .for_each(|(outer, inner)| groups.entry(outer).or_default().push((inner, *bytes)));
        }
        for (frame, inner) in groups {
            let bytes: f64 = inner.iter().map(|stack| stack.1).sum();
            let (x, y, width) = (at.0, at.1, bytes * scale);
            at.0 += width;
            if width < THINNEST {
                continue;
            }
            let size = format!("{mark}{}", number::bytes(bytes));
            let text = if width < ROOM_FOR_TEXT {
                String::new()
            } else {
                fitted(&format!("{frame} {size}"), width - 8.0)
            };
            self.svg += &format!(
                "<g><title>{}\n{size}</title><rect class=\"flame\" x=\"{x:.1}\" y=\"{y}\" width=\"{width:.1}\" height=\"{ROW}\"/><text x=\"{:.1}\" y=\"{}\">{text}</text></g>\n",
                escape::html(&frame.to_string()),
                x + 4.0,
                y + ROW - 6.0
            );
            self.bottom = self.bottom.max(y + ROW);
            self.row(&inner, (x, y + ROW), scale, mark);
        }
    }
}

/// One graph for each labelled heap.
pub fn draw(heaps: &[(&str, Heap)]) -> String {
    let style =
        "<style>svg .flame { fill: var(--c1); fill-opacity: 0.3; stroke: var(--paper); }</style>\n";
    let (mut canvas, width) = (Canvas { svg: style.into(), bottom: 28.0 }, WIDTH - 2.0 * MARGIN);
    for (label, heap) in heaps {
        let (mark, top) =
            (if heap.source == Source::Measured { "" } else { "≈" }, canvas.bottom + ROW);
        let caption =
            format!("{label} at {}: {mark}{}", number::count(heap.n), number::bytes(heap.total()));
        canvas.svg +=
            &format!("<text x=\"{MARGIN}\" y=\"{top}\">{}</text>\n", fitted(&caption, width));
        let stacks =
            Vec::from_iter(heap.stacks.iter().map(|(stack, figures)| (&stack[..], figures[0])));
        canvas.bottom = top;
        canvas.row(&stacks, (MARGIN, top + 6.0), width / heap.total(), mark);
    }
    sheet(TITLE, canvas.bottom + MARGIN, &canvas.svg)
}
