//! The values of settings, once they are checked.

use std::collections::BTreeMap;

use serde_json::Value;

/// Checked settings, by name.
pub type Values = BTreeMap<String, Value>;

/// A setting's value as it appears in labels and reports.
pub fn show(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
            Some(x) if x != 0.0 && x.abs() < 1e-4 => format!("{x:e}"),
            Some(x) => x.to_string(),
            None => number.to_string(),
        },
        other => other.to_string(),
    }
}
