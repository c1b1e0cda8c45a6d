//! Draws a plot. It brings its own background, so it is legible whatever the page's theme.

use super::scale::Scale;
use super::{Mark, Plot, Shape, Trace};
use crate::base::escape;

/// Narrow enough that its text can still be read when a phone shrinks it.
pub const WIDTH: f64 = 560.0;
const LEFT: f64 = 84.0;
const RIGHT: f64 = WIDTH - 20.0;
const TOP: f64 = 38.0;
const BOTTOM: f64 = 300.0;
const ROW: f64 = 19.0;
/// The colours of style.css, after Okabe and Ito. No series is told by colour alone.
const COLOURS: usize = 6;
const MARKERS: [&str; 5] = [
    "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "M-3.6-3.6h7.2v7.2h-7.2z",
    "M0-4.8 4.6 3.6h-9.2z",
    "M0-5 5 0 0 5-5 0z",
    "M-1.4-4.6h2.8v3.2h3.2v2.8h-3.2v3.2h-2.8v-3.2h-3.2v-2.8h3.2z",
];

/// A generous width of a character at 14 px, since the reader's font is not known.
fn advance(c: char) -> f64 {
    match c {
        '\u{1100}'.. | 'W' | 'M' | 'm' | 'w' | '@' | '%' => 14.5,
        'A'..='Z' | '=' | '<' | '>' | '&' | '#' | '+' | '~' => 11.0,
        ' ' | '.' | ',' | ':' | 'i' | 'l' | 'j' | 't' | 'f' | 'r' | '-' => 5.5,
        _ => 8.9,
    }
}

fn width(text: &str) -> f64 {
    text.chars().map(advance).sum()
}

/// Escaped text that fits `room`. The middle goes, since a label's end is what tells a sweep apart.
pub fn fitted(text: &str, room: f64) -> String {
    let text = escape::one_line(text);
    if width(&text) <= room {
        return escape::html(&text);
    }
    let half = |chars: &mut dyn Iterator<Item = char>| {
        let mut left = (room - 14.0) / 2.0;
        let fits = |c: &char| {
            left -= advance(*c);
            left >= 0.0
        };
        chars.take_while(fits).collect::<Vec<char>>()
    };
    let (head, tail) = (half(&mut text.chars()), half(&mut text.chars().rev()));
    escape::html(&head.iter().chain(&['…']).chain(tail.iter().rev()).collect::<String>())
}

fn colour(series: &Trace) -> String {
    let variable = series.style.map_or("faint".into(), |style| format!("c{}", style % COLOURS));
    format!("style=\"color:var(--{variable})\"")
}

fn marker(series: &Trace, x: f64, y: f64, class: &str) -> String {
    let shape = |style: usize| MARKERS[style % MARKERS.len()];
    let path = |style: usize| {
        format!(
            "<path class=\"{class}\" transform=\"translate({x:.1} {y:.1})\" d=\"{}\"/>",
            shape(style)
        )
    };
    series.style.map(path).unwrap_or_default()
}

struct Frame {
    x: Scale,
    y: Scale,
}

impl Frame {
    fn new(plot: &Plot) -> Self {
        let marks = || plot.series.iter().flat_map(|series| &series.marks);
        let lines = plot
            .series
            .iter()
            .flat_map(|series| &series.lines)
            .flat_map(|line| line.points.iter().copied());
        let points = lines
            .chain(marks().map(|mark| mark.at))
            .filter(|(x, y)| x.is_finite() && y.is_finite());
        let (xs, ys): (Vec<f64>, Vec<f64>) = points.unzip();
        let reaches: Vec<f64> =
            marks().filter_map(|mark| mark.range).flat_map(<[f64; 2]>::from).collect();
        Self { x: Scale::new(&plot.x, &xs, &[]), y: Scale::new(&plot.y, &ys, &reaches) }
    }

    fn across(share: f64) -> f64 {
        LEFT + share * (RIGHT - LEFT)
    }

    fn up(share: f64) -> f64 {
        BOTTOM - share * (BOTTOM - TOP)
    }

    fn at(&self, (x, y): (f64, f64)) -> (f64, f64) {
        (Self::across(self.x.place(x)), Self::up(self.y.place(y)))
    }

    fn grid(&self) -> String {
        let columns = self.x.ticks().into_iter().map(|(share, label)| {
            let (x, y) = (Self::across(share), BOTTOM + 17.0);
            format!(
                "<path class=\"grid\" d=\"M{x:.1} {TOP}V{BOTTOM}\"/>\
                 <text class=\"faint\" x=\"{x:.1}\" y=\"{y}\" text-anchor=\"middle\">{label}</text>\n"
            )
        });
        let rows = self.y.ticks().into_iter().map(|(share, label)| {
            let (x, y) = (LEFT - 5.0, Self::up(share));
            format!(
                "<path class=\"grid\" d=\"M{LEFT} {y:.1}H{RIGHT}\"/>\
                 <text class=\"faint\" x=\"{x}\" y=\"{y:.1}\" dy=\"4\" text-anchor=\"end\">{label}</text>\n"
            )
        });
        columns.chain(rows).collect()
    }

    fn lines(&self, series: &Trace) -> String {
        let draw = |line: &super::Line| {
            let mut points: Vec<String> = line
                .points
                .iter()
                .map(|&p| self.at(p))
                .map(|(x, y)| format!("{x:.1},{y:.1}"))
                .collect();
            points.dedup();
            let class = if line.dashed { "line dashed" } else { "line" };
            format!(
                "<polyline class=\"{class}\" {} points=\"{}\"/>\n",
                colour(series),
                points.join(" ")
            )
        };
        series.lines.iter().map(draw).collect()
    }

    fn mark(&self, series: &Trace, mark: &Mark, nudge: f64) -> String {
        let (x, y) = self.at(mark.at);
        let x = x + nudge;
        let bar = match (mark.shape, mark.range) {
            (Shape::Below, _) => {
                format!("<path class=\"line\" d=\"M{x:.1} {y:.1}v13m-3-4 3 4 3-4\"/>")
            }
            (_, Some((low, high))) => {
                let [low, high] = [low, high].map(|end| Self::up(self.y.place(end)));
                format!("<path class=\"line\" d=\"M{x:.1} {low:.1}V{high:.1}\"/>")
            }
            (_, None) => String::new(),
        };
        let shape =
            marker(series, x, y, if mark.shape == Shape::Predicted { "hollow" } else { "solid" });
        let reach = format!("<circle class=\"reach\" cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"6\"/>");
        format!(
            "<g {}><title>{}</title>{bar}{shape}{reach}</g>\n",
            colour(series),
            escape::html(&mark.tip)
        )
    }

    /// Marks that would hide one another are set side by side, up to a few.
    fn marks(&self, plot: &Plot) -> String {
        let all: Vec<(&Trace, &Mark)> =
            plot.series.iter().flat_map(|s| s.marks.iter().map(move |mark| (s, mark))).collect();
        let spot = |mark: &Mark| {
            <[f64; 2]>::from(self.at(mark.at)).map(|pixel| (pixel / 4.0).round() as i64)
        };
        let mut crowds = std::collections::HashMap::<[i64; 2], (f64, f64)>::new();
        all.iter().for_each(|(_, mark)| crowds.entry(spot(mark)).or_default().0 += 1.0);
        let draw = |(series, mark): &(&Trace, &Mark)| {
            let (count, drawn) = crowds.entry(spot(mark)).or_default();
            *drawn += 1.0;
            self.mark(series, mark, (*drawn - (*count + 1.0) / 2.0) * (28.0 / *count).min(6.0))
        };
        all.iter().map(draw).collect()
    }
}

/// The legend from `top` down, and its height.
fn legend(series: &[Trace], top: f64) -> (String, f64) {
    let widest = series.iter().map(|series| width(&series.label)).fold(0.0, f64::max);
    let columns = ((WIDTH - 24.0) / (widest + 40.0)).clamp(1.0, 4.0) as usize;
    let (rows, room) = (series.len().div_ceil(columns), (WIDTH - 24.0) / columns as f64);
    let entry = |(i, series): (usize, &Trace)| {
        let (x, y) = (12.0 + (i / rows) as f64 * room, top + (i % rows) as f64 * ROW);
        let dashed = series.style.is_none() && series.lines.iter().any(|line| line.dashed);
        let line = format!(
            "<path class=\"line{}\" d=\"M{x:.1} {y}h22\"/>",
            if dashed { " dashed" } else { "" }
        );
        let text = format!(
            "<text x=\"{:.1}\" y=\"{y}\" dy=\"5\">{}</text>",
            x + 28.0,
            fitted(&series.label, room - 34.0)
        );
        format!("<g {}>{line}{}{text}</g>\n", colour(series), marker(series, x + 11.0, y, "solid"))
    };
    (series.iter().enumerate().map(entry).collect(), rows as f64 * ROW)
}

impl Plot {
    pub fn svg(&self) -> String {
        let frame = Frame::new(self);
        let (legend, legend_height) = legend(&self.series, BOTTOM + 58.0);
        let (key_top, key) = (BOTTOM + 64.0 + legend_height, escape::wrap(&self.key, 74));
        let height = key_top + key.len() as f64 * ROW - 8.0;
        let key = key.iter().zip(0..).map(|(line, i)| {
            format!(
                "<text class=\"faint\" x=\"12\" y=\"{}\">{}</text>\n",
                key_top + f64::from(i) * ROW,
                escape::html(line)
            )
        });
        let parts = [
            frame.grid(),
            format!(
                "<text x=\"{}\" y=\"{}\" text-anchor=\"middle\">{}</text>\n",
                LEFT.midpoint(RIGHT),
                BOTTOM + 37.0,
                fitted(&self.x.title, RIGHT - LEFT)
            ),
            format!(
                "<text transform=\"translate(18 {}) rotate(-90)\" text-anchor=\"middle\">{}</text>\n",
                TOP.midpoint(BOTTOM),
                fitted(&self.y.title, BOTTOM - TOP)
            ),
            self.series.iter().map(|series| frame.lines(series)).collect(),
            frame.marks(self),
            legend,
            key.collect(),
        ];
        sheet(&self.title, height, &parts.concat())
    }
}

/// A whole file, with `inside` under its title.
pub fn sheet(title: &str, height: f64, inside: &str) -> String {
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
         viewBox=\"0 0 {WIDTH} {height}\" role=\"img\" aria-label=\"{}\">\n<style>\n{}</style>\n\
         <rect class=\"paper\" width=\"100%\" height=\"100%\" rx=\"6\"/>\n\
         <text class=\"title\" x=\"12\" y=\"22\">{}</text>\n{inside}</svg>\n",
        escape::html(title),
        include_str!("style.css"),
        fitted(title, (WIDTH - 24.0) / 1.2)
    )
}
