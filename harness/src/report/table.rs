//! One table of text, to which each format adds only its syntax.

use comfy_table::{CellAlignment, ContentArrangement, presets};

use crate::base::{escape, number};

/// Unescaped text, and what a format needs to know of it.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub text: String,
    /// The number that it sorts by.
    pub value: Option<f64>,
    /// Whether it was predicted, and not measured.
    pub predicted: bool,
    /// Whether it is only what the figure is known to be below.
    pub is_bound: bool,
    /// Whether it is a projection with a wide range, which its text gives.
    pub is_rough: bool,
    /// Whether the measurements refute the model that it comes from.
    pub is_refuted: bool,
}

impl Entry {
    pub fn number(text: String, value: f64) -> Self {
        Self { text, value: Some(value), ..Self::default() }
    }

    /// A size.
    pub fn count(n: u64) -> Self {
        Self::number(number::count(n), n as f64)
    }

    /// A size of `plan`, which may be in bytes.
    pub fn size(plan: &crate::record::Plan, n: u64) -> Self {
        Self::sized(plan.in_bytes, n)
    }

    /// The same, where the plan is not at hand.
    pub fn sized(in_bytes: bool, n: u64) -> Self {
        Self::number(number::size(in_bytes, n), n as f64)
    }

    /// A change, given as a share.
    pub fn change(share: f64) -> Self {
        Self::number(number::change(share), share)
    }

    /// The text, with the mark of a prediction where it is one.
    pub fn marked(&self) -> String {
        let mark = |has: bool, mark: &'static str| if has { mark } else { "" };
        [
            mark(self.is_bound, "< "),
            mark(self.predicted, "≈"),
            &self.text,
            mark(self.is_refuted, " (!)"),
        ]
        .concat()
    }

    fn markdown(&self) -> String {
        let text = escape::markdown(&self.marked());
        if self.predicted { format!("*{text}*") } else { text }
    }

    fn html(&self, class: &str) -> String {
        let text = escape::html(&self.marked());
        let text = if self.predicted { format!("<em>{text}</em>") } else { text };
        let value =
            self.value.map(|value| format!(" data-value=\"{value:e}\"")).unwrap_or_default();
        format!("<td{class}{value}>{text}</td>")
    }
}

impl From<String> for Entry {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

/// Rows under a header.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<Entry>>,
}

impl Table {
    pub fn new<S: Into<String>>(header: impl IntoIterator<Item = S>) -> Self {
        Self { header: header.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = impl Into<Entry>>) {
        self.rows.push(row.into_iter().map(Into::into).collect());
    }

    /// Adds a column, with a cell for every row.
    pub fn push_column(&mut self, title: String, cells: Vec<Entry>) {
        self.header.push(title);
        self.rows.resize(cells.len(), Vec::new());
        self.rows.iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
    }

    fn column(&self, i: usize) -> impl Iterator<Item = &Entry> {
        self.rows.iter().filter_map(move |row| row.get(i)).filter(|cell| !cell.text.is_empty())
    }

    /// The table without the columns that say nothing.
    pub fn without_empty_columns(mut self) -> Self {
        let used: Vec<bool> =
            (0..self.header.len()).map(|i| self.column(i).next().is_some()).collect();
        fn keep<T>(row: &mut Vec<T>, used: &[bool]) {
            let mut used = used.iter();
            row.retain(|_| used.next() == Some(&true));
        }
        keep(&mut self.header, &used);
        self.rows.iter_mut().for_each(|row| keep(row, &used));
        self
    }

    /// For each column, whether it holds numbers, which align to the right.
    fn numeric(&self) -> Vec<bool> {
        let is_number = |entry: &Entry| entry.value.is_some();
        (0..self.header.len()).map(|i| i > 0 && self.column(i).all(is_number)).collect()
    }

    pub fn markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let rule: String =
            self.numeric().iter().map(|&right| if right { "--:|" } else { "---|" }).collect();
        let rows = self.rows.iter().map(|row| line(row.iter().map(Entry::markdown).collect()));
        let header = line(self.header.iter().map(|title| escape::markdown(title)).collect());
        format!("{header}|{rule}\n{}", rows.collect::<String>())
    }

    pub fn html(&self) -> String {
        let prose = |i: usize| self.column(i).any(|cell| cell.text.chars().count() > 40);
        let class = |(i, right): (usize, bool)| match (right, prose(i)) {
            (true, _) => " class=\"n\"",
            (false, true) => " class=\"prose\"",
            (false, false) => "",
        };
        let classes: Vec<&str> = self.numeric().into_iter().enumerate().map(class).collect();
        let title = |(title, class): (&String, &&str)| {
            format!("<th{class}><button>{}</button></th>", escape::html(title))
        };
        let row = |row: &Vec<Entry>| {
            format!(
                "<tr>{}</tr>\n",
                row.iter().zip(&classes).map(|(cell, class)| cell.html(class)).collect::<String>()
            )
        };
        let header: String = self.header.iter().zip(&classes).map(title).collect();
        let rows: String = self.rows.iter().map(row).collect();
        format!(
            "<div class=\"scroll\"><table>\n<thead><tr>{header}</tr></thead>\n<tbody>\n{rows}</tbody></table></div>\n"
        )
    }

    pub fn terminal(&self) -> String {
        // A long title over short figures would push the table off the screen.
        let folded = |(i, title): (usize, &String)| {
            let width =
                self.column(i).map(|cell| cell.marked().chars().count()).fold(9, usize::max);
            escape::wrap(&escape::one_line(title), width).join("\n")
        };
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Disabled);
        table.set_header(self.header.iter().enumerate().map(folded));
        table.add_rows(
            self.rows.iter().map(|row| row.iter().map(|cell| escape::one_line(&cell.marked()))),
        );
        for (column, right) in table.column_iter_mut().zip(self.numeric()) {
            column.set_padding((0, 2));
            column.set_cell_alignment(if right {
                CellAlignment::Right
            } else {
                CellAlignment::Left
            });
        }
        table.trim_fmt() + "\n"
    }
}
