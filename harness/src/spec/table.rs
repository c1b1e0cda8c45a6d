//! Walks a TOML table, keeping track of where everything is for error messages.

use std::{ops::Range, path::Path};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde_json::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{shape::Entry, value};
use crate::base::error::suggest;
use crate::base::value::Values;
use crate::variant::Field;

pub type Span = Range<usize>;
pub type Node<'a> = &'a Spanned<DeValue<'a>>;
pub type Checked<T> = Result<T, Problem>;

/// What is wrong with a spec, and where.
#[derive(Debug)]
pub struct Problem {
    span: Span,
    pub message: String,
    help: Option<String>,
}

impl Problem {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// The message, without the leading "error: " that the command line adds.
    pub fn render(&self, path: &Path, text: &str) -> String {
        let span =
            text.floor_char_boundary(self.span.start)..text.ceil_char_boundary(self.span.end);
        let snippet = Snippet::source(text).path(path.to_string_lossy());
        let mut group = Level::ERROR
            .primary_title(&self.message)
            .element(snippet.annotation(AnnotationKind::Primary.span(span)));
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help));
        }
        Renderer::plain().render(&[group]).trim_start_matches("error: ").into()
    }
}

/// Names match whatever their letter case, and whether they are joined by `-` or `_`.
pub fn same_name(a: &str, b: &str) -> bool {
    let plain = |byte: u8| if byte == b'_' { b'-' } else { byte.to_ascii_lowercase() };
    a.trim().bytes().map(plain).eq(b.trim().bytes().map(plain))
}

/// The place among `names` of the one that `node` gives.
pub fn choose(node: Node, what: &str, names: &[&str]) -> Checked<usize> {
    let typed = value::text(node, what)?;
    let exact = names.iter().position(|name| *name == typed);
    exact.or_else(|| names.iter().position(|name| same_name(name, typed))).ok_or_else(|| {
        Problem::new(node.span(), format!("unknown {what} `{typed}`"))
            .help(suggest(typed, names.iter().copied()))
    })
}

/// The items of a list, or a single value as a list of one.
pub fn one_or_many<'a>(node: Node<'a>, name: &str) -> Checked<Vec<Node<'a>>> {
    match node.get_ref().as_array() {
        Some(items) if items.is_empty() => {
            Err(Problem::new(node.span(), format!("`{name}` is an empty list: give it a value")))
        }
        Some(items) => Ok(items.iter().collect()),
        None => Ok(vec![node]),
    }
}

/// A table of a spec, which may have been left out.
#[derive(Clone)]
pub struct Section<'a> {
    /// Each name, where it is, and its value, in the order of the file.
    pub entries: Vec<(&'a str, Span, Node<'a>)>,
    pub span: Span,
    /// The spec's folder.
    pub dir: &'a Path,
}

impl<'a> Section<'a> {
    pub fn new(table: &'a DeTable<'a>, span: Span, dir: &'a Path) -> Checked<Self> {
        let mut entries: Vec<_> =
            table.iter().map(|(k, v)| (&**k.get_ref(), k.span(), v)).collect();
        entries.sort_by_key(|entry| entry.1.start);
        Ok(Self { entries, span, dir })
    }

    /// The table that `node` holds.
    pub fn open(&self, node: Node<'a>, name: &str) -> Checked<Self> {
        let Some(table) = node.get_ref().as_table() else {
            let found = node.get_ref().type_str();
            return Err(Problem::new(
                node.span(),
                format!("`{name}` must be a table, not this {found}"),
            ));
        };
        Self::new(table, node.span(), self.dir)
    }

    /// The table under `name`, or an empty one.
    pub fn child(&self, name: &str) -> Checked<Self> {
        let empty = || Ok(Self { entries: Vec::new(), ..self.clone() });
        self.get(name).map_or_else(empty, |node| self.open(node, name))
    }

    /// The tables of the list under `name`.
    pub fn children(&self, name: &str) -> Checked<Vec<Self>> {
        let nodes = self.get(name).map_or(Ok(Vec::new()), |node| one_or_many(node, name))?;
        nodes.into_iter().map(|node| self.open(node, name)).collect()
    }

    /// This table, with the entries of `overrides` in place of its own.
    pub fn overridden(&self, overrides: &Self) -> Self {
        let kept = self.entries.iter().filter(|entry| overrides.get(entry.0).is_none());
        Self { entries: overrides.entries.iter().chain(kept).cloned().collect(), ..self.clone() }
    }

    pub fn get(&self, name: &str) -> Option<Node<'a>> {
        self.entries.iter().find(|entry| same_name(entry.0, name)).map(|entry| entry.2)
    }

    pub fn require(&self, name: &str, help: &str) -> Checked<Node<'a>> {
        self.get(name).ok_or_else(|| {
            Problem::new(self.span.clone(), format!("`{name}` is missing")).help(help)
        })
    }

    /// Refuses any entry but `known`, calling it an unknown `what`.
    pub fn allow(&self, what: &str, known: &[Entry]) -> Checked<()> {
        let known = Vec::from_iter(known.iter().map(|entry| &*entry.name));
        for (i, (name, span, _)) in self.entries.iter().enumerate() {
            if !known.iter().any(|known| same_name(known, name)) {
                let help = suggest(name, known.iter().copied());
                return Err(
                    Problem::new(span.clone(), format!("unknown {what} `{name}`")).help(help)
                );
            }
            if self.entries[..i].iter().any(|earlier| same_name(earlier.0, name)) {
                return Err(Problem::new(span.clone(), format!("`{name}` is given twice")));
            }
        }
        Ok(())
    }

    /// The value of `field`, or its default.
    pub fn value(&self, field: &Field) -> Checked<Option<Value>> {
        match (self.get(field.name), field.default) {
            (Some(node), _) => value::read(node, field, self.dir).map(Some),
            (None, Some(default)) => {
                let fault = || format!("the default of `{}` is not a valid value", field.name);
                let node = DeValue::parse(default).ok();
                let value = node.and_then(|node| value::read(&node, field, self.dir).ok());
                value.map(Some).ok_or_else(|| Problem::new(self.span.clone(), fault()))
            }
            (None, None) if field.required => self.require(field.name, field.about).map(|_| None),
            (None, None) => Ok(None),
        }
    }

    /// The values of those of `fields` that have one.
    pub fn values(&self, fields: &[Field]) -> Checked<Values> {
        let named = |field: &Field| Ok(self.value(field)?.map(|value| (field.name.into(), value)));
        fields.iter().filter_map(|field| named(field).transpose()).collect()
    }
}
