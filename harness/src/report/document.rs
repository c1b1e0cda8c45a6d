//! A page of unescaped content, and its forms in Markdown and HTML.

use super::Table;
use super::plot::{Plot, flame};
use crate::base::escape;

pub enum Block {
    Heading(String),
    /// A heading that leads to another document, by its path without an ending.
    Link(String, String),
    /// The answer.
    Lead(String),
    Text(String),
    /// Small print, such as a key to a table.
    Aside(String),
    List(Vec<String>),
    Table(Table),
    Plot(Box<Plot>),
    /// Flame graphs, as SVG.
    Flames(String),
    /// A language, and text in it.
    Code(&'static str, String),
    /// Detail that is folded away under a title.
    Fold(String, Vec<Block>),
}

impl Block {
    pub fn markdown(&self) -> String {
        match self {
            Self::Heading(text) => format!("## {}\n", escape::markdown(text)),
            Self::Link(text, path) => {
                format!("## [{}]({}.md)\n", escape::markdown(text), escape::url(path))
            }
            Self::Lead(text) => format!("**{}**\n", escape::markdown(text)),
            Self::Text(text) => escape::markdown(text) + "\n",
            Self::Aside(text) => format!("<sub>{}</sub>\n", escape::markdown(text)),
            Self::List(items) => {
                items.iter().map(|item| format!("- {}\n", escape::markdown(item))).collect()
            }
            Self::Table(table) => table.markdown(),
            Self::Plot(plot) => {
                format!("![{}]({})\n", escape::markdown(&plot.title), escape::url(&plot.file()))
            }
            Self::Flames(_) => format!("![{}]({})\n", flame::TITLE, flame::FILE),
            Self::Code(language, text) => escape::code_block(language, text),
            Self::Fold(title, blocks) => {
                format!(
                    "<details><summary>{}</summary>\n\n{}\n</details>\n",
                    escape::html(title),
                    markdown(blocks)
                )
            }
        }
    }

    fn html(&self) -> String {
        let tag = |tag: &str, text: &str| format!("<{tag}>{}</{tag}>\n", escape::html(text));
        match self {
            Self::Heading(text) => tag("h2", text),
            Self::Link(text, path) => format!(
                "<h2><a href=\"{}.html\">{}</a></h2>\n",
                escape::url(path),
                escape::html(text)
            ),
            Self::Lead(text) => format!("<p><strong>{}</strong></p>\n", escape::html(text)),
            Self::Text(text) => tag("p", text),
            Self::Aside(text) => tag("aside", text),
            Self::List(items) => format!(
                "<ul>\n{}</ul>\n",
                items.iter().map(|item| tag("li", item)).collect::<String>()
            ),
            Self::Table(table) => table.html(),
            Self::Plot(plot) => format!("<figure>{}</figure>\n", plot.svg()),
            Self::Flames(svg) => format!("<figure>{svg}</figure>\n"),
            Self::Code(_, text) => tag("pre", text),
            Self::Fold(title, blocks) => {
                format!(
                    "<details>{}{}</details>\n",
                    tag("summary", title),
                    blocks.iter().map(Self::html).collect::<String>()
                )
            }
        }
    }

    /// The name and the text of each of its plots' files.
    fn plots(&self) -> Vec<(String, String)> {
        match self {
            Self::Plot(plot) => vec![(plot.file(), plot.svg())],
            Self::Flames(svg) => vec![(flame::FILE.into(), svg.clone())],
            Self::Fold(_, blocks) => blocks.iter().flat_map(Self::plots).collect(),
            _ => Vec::new(),
        }
    }
}

pub fn markdown(blocks: &[Block]) -> String {
    blocks.iter().map(Block::markdown).collect::<Vec<_>>().join("\n")
}

pub struct Document {
    pub title: String,
    pub blocks: Vec<Block>,
}

impl Document {
    pub fn markdown(&self) -> String {
        format!("# {}\n\n{}", escape::markdown(&self.title), markdown(&self.blocks))
    }

    /// One file, which its own policy keeps off the network.
    pub fn html(&self) -> String {
        format!(
            "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; \
             style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<link rel=\"icon\" href=\"data:,\">\n\
             <title>{title}</title>\n<style>\n{}</style>\n</head>\n<body>\n<h1>{title}</h1>\n{}\
             <script>\n{}</script>\n</body>\n</html>\n",
            include_str!("page/page.css"),
            self.blocks.iter().map(Block::html).collect::<String>(),
            include_str!("page/page.js"),
            title = escape::html(&self.title),
        )
    }

    /// `stem` in both formats, and the plots that the Markdown links to.
    pub fn files(&self, stem: &str) -> Vec<(String, String)> {
        let plots = self.blocks.iter().flat_map(Block::plots);
        [(format!("{stem}.md"), self.markdown()), (format!("{stem}.html"), self.html())]
            .into_iter()
            .chain(plots)
            .collect()
    }
}
