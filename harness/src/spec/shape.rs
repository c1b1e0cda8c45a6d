//! What a spec may hold. The parser refuses anything else, and the schema is made from this.

use super::fields::{
    ALLOCATOR, CEILING_BYTES, CEILING_N, EFFORT, LIMIT, N, NAME, NOTES, SEED, TITLE, WHY,
};
use super::sources::SOURCES;
use crate::record::Metric;
use crate::variant::{Family, Field, Kind, Registry, Variant};

#[derive(Clone)]
pub enum Shape {
    Value(Kind),
    /// One of these words.
    Words(Vec<String>),
    Table(Vec<Entry>),
    List(Box<Shape>),
    AnyOf(Vec<Shape>),
}

/// A name in a table.
#[derive(Clone)]
pub struct Entry {
    pub name: String,
    pub about: String,
    pub shape: Shape,
    pub required: bool,
}

impl Entry {
    fn new(name: &str, about: &str, shape: Shape) -> Self {
        Self { name: name.into(), about: about.into(), shape, required: false }
    }

    fn required(self, required: bool) -> Self {
        Self { required, ..self }
    }

    /// The same, or a list of them.
    fn or_many(self) -> Self {
        Self {
            shape: Shape::AnyOf(vec![self.shape.clone(), Shape::List(self.shape.into())]),
            ..self
        }
    }
}

impl From<&Field> for Entry {
    fn from(field: &Field) -> Self {
        Self::new(field.name, field.about, Shape::Value(field.kind)).required(field.required)
    }
}

fn words<'a>(words: impl IntoIterator<Item = &'a str>) -> Shape {
    Shape::Words(words.into_iter().map(String::from).collect())
}

fn metric_names(family: &Family) -> Shape {
    words(family.all_metrics().iter().map(|metric| &*metric.name))
}

/// What a bound on `metric` is written as.
pub fn bound_kind(metric: &Metric) -> Kind {
    if metric.is_bytes() { Kind::Bytes } else { Kind::Number(0.0, f64::MAX) }
}

fn bounds(kind: Kind) -> [Entry; 2] {
    [("min", "The least allowed"), ("max", "The most allowed")]
        .map(|(name, about)| Entry::new(name, about, Shape::Value(kind)))
}

pub fn fields(fields: &[Field]) -> Vec<Entry> {
    fields.iter().map(Entry::from).collect()
}

/// `[keys]`, for the source `name`.
pub fn keys(name: &str, family: &Family) -> Vec<Entry> {
    let (_, about, own) = SOURCES.into_iter().find(|source| source.0 == name).unwrap_or_default();
    let source = Entry::new("source", about, words([name])).required(name != family.sources[0]);
    [fields(own), vec![source]].concat()
}

pub fn target(family: &Family) -> Vec<Entry> {
    let overrides = |name: &&str| {
        Shape::Table(keys(name, family).into_iter().map(|entry| entry.required(false)).collect())
    };
    vec![
        Entry::from(&N.field),
        Entry::new(
            "keys",
            "What differs in the target's keys",
            Shape::AnyOf(family.sources.iter().map(overrides).collect()),
        ),
        Entry::new(
            "workload",
            "What differs in the target's workload",
            Shape::Table(fields(family.workload)),
        ),
    ]
}

pub fn gate(family: &Family) -> Vec<Entry> {
    let limit = |metric: Metric| {
        Entry::new(
            &metric.name,
            "How much worse than the baseline it may be",
            Shape::Value(LIMIT.field.kind),
        )
    };
    [Entry::from(&LIMIT.field)]
        .into_iter()
        .chain(family.all_metrics().into_iter().map(limit))
        .collect()
}

pub fn params(variant: &Variant) -> Vec<Entry> {
    let entry = |field: &Field| {
        if field.kind == Kind::Words { Entry::from(field) } else { Entry::from(field).or_many() }
    };
    variant.fields.iter().map(entry).collect()
}

pub fn ceiling() -> Vec<Entry> {
    fields(&[CEILING_N.field, CEILING_BYTES.field, WHY.field])
}

pub fn variant(variant: &Variant) -> Vec<Entry> {
    vec![
        Entry::new("use", &variant.about, words([&*variant.name])).required(true),
        Entry::from(&NAME.field),
        Entry::new("params", "Its parameters; a list sweeps", Shape::Table(params(variant))),
        Entry::new(
            "ceiling",
            "Where its layout changes, past which it is not projected",
            Shape::Table(ceiling()),
        ),
        Entry::new("gate", "Its own limits", Shape::Table(gate(variant.family))),
    ]
}

pub fn budget(family: &Family) -> Vec<Entry> {
    let place = [
        Entry::new("variant", "A label, or the name of a sweep", Shape::Value(Kind::Text))
            .required(true),
        Entry::new("metric", "What is limited", metric_names(family)).required(true),
        Entry::from(&N.field),
    ];
    place.into_iter().chain(bounds(Kind::Number(0.0, f64::MAX))).collect()
}

/// The word for the size as an objective, and for what `holds` may ask besides a metric.
pub const SIZE: &str = "n";
pub const PROJECTIONS: &str = "projections";

pub fn requirement(metric: &Metric) -> Vec<Entry> {
    bounds(bound_kind(metric)).into()
}

pub fn require(family: &Family) -> Vec<Entry> {
    family
        .all_metrics()
        .iter()
        .map(|metric| Entry::new(&metric.name, &metric.title, Shape::Table(requirement(metric))))
        .collect()
}

/// The forms of `[goal]`. The first entry of each says that it is meant.
pub fn goals(family: &Family) -> [Vec<Entry>; 4] {
    let metrics = family.all_metrics();
    let metric_or =
        |word: &'static str| words(metrics.iter().map(|metric| &*metric.name).chain([word]));
    let choose = |name: &str, about: &str| {
        vec![
            Entry::new(name, about, metric_or(SIZE)).required(true),
            Entry::new("require", "What a choice must meet", Shape::Table(require(family))),
            Entry::new(
                "for_each",
                "A swept parameter, for each value of which to choose",
                Shape::Value(Kind::Text),
            ),
            Entry::new(
                "n",
                "The size to choose at; the target, or the largest size, if left out",
                Shape::Value(N.field.kind),
            ),
        ]
    };
    let pairs = Shape::List(Shape::Value(Kind::Words).into());
    [
        choose("minimize", "What to have least of"),
        choose("maximize", "What to have most of"),
        vec![
            Entry::new(
                "holds",
                "Ask whether this metric's models hold, or the projections",
                metric_or(PROJECTIONS),
            )
            .required(true),
        ],
        vec![
            Entry::new(
                "compare",
                "Ask whether the first of each pair is as good as the second on this",
                metric_names(family),
            )
            .required(true),
            Entry::new("pairs", "Labels, or names of sweeps to pair in order", pairs)
                .required(true),
            Entry::new(
                "within",
                "How much worse it may be; 10% for a sampled figure, or else 0%, if left out",
                Shape::Value(Kind::Percent),
            ),
        ],
    ]
}

/// A whole spec of `family`.
pub fn root(family: &Family, registry: &Registry) -> Vec<Entry> {
    let sources = family.sources.iter().map(|name| Shape::Table(keys(name, family))).collect();
    let variants = registry.of(family.name).map(|each| Shape::Table(variant(each))).collect();
    let sections = vec![
        Entry::new("family", "What kind of structure is measured", words([family.name]))
            .required(true),
        Entry::new(
            "sizes",
            &format!(
                "The {} to measure; given a target, heapfit picks them if left out",
                family.sizes
            ),
            Shape::Value(N.field.kind),
        )
        .or_many(),
        Entry::new(
            "target",
            "The size to project to",
            Shape::AnyOf(vec![Shape::Value(N.field.kind), Shape::Table(target(family))]),
        ),
        Entry::from(&EFFORT.field),
        Entry::from(&ALLOCATOR.field).or_many(),
        Entry::new(
            "goal",
            "The question that the report answers",
            Shape::AnyOf(goals(family).map(Shape::Table).into()),
        ),
        Entry::new("keys", "Where keys come from", Shape::AnyOf(sources)),
        Entry::new(
            "workload",
            "Settings for all the variants",
            Shape::Table(fields(family.workload)),
        ),
        Entry::new("variant", "A structure to measure", Shape::List(Shape::AnyOf(variants).into()))
            .required(true),
        Entry::new(
            "budget",
            "An absolute limit for the gate",
            Shape::List(Shape::Table(budget(family)).into()),
        ),
        Entry::new("gate", "Limits against the baseline", Shape::Table(gate(family))),
    ];
    [fields(&[TITLE.field, NOTES.field, SEED.field]), sections].concat()
}
