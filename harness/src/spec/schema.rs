//! A JSON Schema for specs.

use serde_json::{Map, Value, json};

use super::shape::{self, Entry, Shape};
use crate::variant::{Kind, Registry};

fn of_kind(kind: Kind) -> Value {
    match kind {
        Kind::Flag => json!({ "type": "boolean" }),
        Kind::Count(min, max) => {
            json!({ "type": ["integer", "string"], "minimum": min, "maximum": max })
        }
        Kind::Number(min, max) => {
            json!({ "type": ["number", "string"], "minimum": min, "maximum": max })
        }
        Kind::Probability => {
            json!({ "type": ["number", "string"], "exclusiveMinimum": 0, "exclusiveMaximum": 1 })
        }
        Kind::Percent => {
            json!({ "type": ["string", "number"], "pattern": "%\\s*$", "minimum": 0, "maximum": 0 })
        }
        Kind::Bytes => json!({ "type": ["integer", "string"], "minimum": 0 }),
        Kind::Column => json!({ "type": ["string", "integer"], "minimum": 1 }),
        Kind::Choice(words) => json!({ "enum": words }),
        Kind::Text => {
            json!({ "type": ["string", "object"], "properties": { "env": { "type": "string" } }, "required": ["env"] })
        }
        Kind::Words => json!({ "type": "array", "items": of_kind(Kind::Text) }),
        Kind::Path => json!({ "type": "string" }),
    }
}

/// Tables that come again, such as each variant's `gate`, are written once.
#[derive(Default)]
struct Definitions(Vec<Value>);

impl Definitions {
    fn of_entry(&mut self, entry: &Entry) -> (String, Value) {
        let mut schema = self.of_shape(&entry.shape);
        schema["description"] = entry.about.clone().into();
        (entry.name.clone(), schema)
    }

    fn of_shape(&mut self, shape: &Shape) -> Value {
        match shape {
            Shape::Value(kind) => of_kind(*kind),
            Shape::Words(words) => json!({ "enum": words }),
            Shape::List(item) => {
                json!({ "type": "array", "minItems": 1, "items": self.of_shape(item) })
            }
            // Taplo completes through `anyOf`, and not through `if`.
            Shape::AnyOf(shapes) => {
                json!({ "anyOf": Vec::from_iter(shapes.iter().map(|shape| self.of_shape(shape))) })
            }
            Shape::Table(entries) => {
                let properties: Map<_, _> =
                    entries.iter().map(|entry| self.of_entry(entry)).collect();
                let required = Vec::from_iter(
                    entries.iter().filter(|entry| entry.required).map(|entry| &entry.name),
                );
                let table = json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false });
                let place = self.0.iter().position(|known| *known == table).unwrap_or_else(|| {
                    self.0.push(table);
                    self.0.len() - 1
                });
                json!({ "$ref": format!("#/definitions/table{place}") })
            }
        }
    }
}

/// The schema of specs over the variants of `registry`.
pub fn schema(registry: &Registry) -> Value {
    let families =
        registry.families().into_iter().map(|family| Shape::Table(shape::root(family, registry)));
    let mut definitions = Definitions::default();
    let mut schema = definitions.of_shape(&Shape::AnyOf(families.collect()));
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "heapfit spec".into();
    schema["definitions"] = definitions
        .0
        .into_iter()
        .zip(0..)
        .map(|(table, place)| (format!("table{place}"), table))
        .collect();
    schema
}
