//! Reads single values, in the forms that people write them.

use std::path::Path;

use serde_json::Value;
use toml::de::DeValue;

use super::table::{Checked, Node, Problem, choose};
use crate::base::units::{Bytes, Count, Rate};
use crate::variant::{Field, Kind};

pub fn text<'a>(node: Node<'a>, name: &str) -> Checked<&'a str> {
    node.get_ref().as_str().ok_or_else(|| {
        let found = node.get_ref().type_str();
        Problem::new(node.span(), format!("`{name}` must be text in quotes, not this {found}"))
    })
}

/// Text in quotes, or the value of the variable that `{ env = "NAME" }` names.
fn text_or_variable(node: Node, name: &str) -> Checked<Value> {
    let table = node.get_ref().as_table().filter(|table| table.len() == 1);
    let Some(variable) = table.and_then(|table| table.get("env")) else {
        return text(node, name).map(Value::from);
    };
    let variable = text(variable, "env")?;
    let value = std::env::var(variable).ok().filter(|value| !value.is_empty());
    let value = value.ok_or_else(|| {
        Problem::new(node.span(), format!("the environment variable {variable} is not set"))
    })?;
    crate::base::secret::learn_variable(variable, &value);
    Ok(value.into())
}

/// A number's digits, whether or not it is in quotes.
fn digits(value: &DeValue) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Integer(int) => {
            Some(i128::from_str_radix(int.as_str(), int.radix()).ok()?.to_string())
        }
        DeValue::Float(float) => Some(float.as_str().into()),
        _ => None,
    }
}

/// Checks one value against its field.
pub fn read(node: Node, field: &Field, dir: &Path) -> Checked<Value> {
    let Field { name, kind, .. } = *field;
    let wrong = || Problem::new(node.span(), format!("`{name}` must be {}", kind.describe()));
    let wrong_type = || wrong().help(format!("found this {}", node.get_ref().type_str()));
    let digits = || digits(node.get_ref()).ok_or_else(wrong_type);
    let share = || digits()?.parse().map(|Rate(share)| share).map_err(|help| wrong().help(help));
    let only_if = |valid: bool, value: Value| valid.then_some(value).ok_or_else(wrong);
    match kind {
        Kind::Flag => node.get_ref().as_bool().map(Value::from).ok_or_else(wrong_type),
        Kind::Count(min, max) => {
            match digits()?.parse().map(|Count(count)| count).map_err(|help| wrong().help(help))? {
                count if count > max => Err(wrong().help(format!("the limit is {max}"))),
                count => only_if(count >= min, count.into()),
            }
        }
        Kind::Number(min, max) => share().and_then(|x| only_if((min..=max).contains(&x), x.into())),
        Kind::Probability => share().and_then(|p| only_if(p > 0.0 && p < 1.0, p.into())),
        Kind::Percent => {
            let share = share()?;
            only_if(share >= 0.0 && (share == 0.0 || digits()?.trim().ends_with('%')), share.into())
        }
        Kind::Bytes => {
            let digits = digits()?;
            let plain =
                digits.parse().map(|Count(count)| count).ok().filter(|_| !node.get_ref().is_str());
            plain
                .map_or_else(|| digits.parse().map(|Bytes(bytes)| bytes), Ok)
                .map(Value::from)
                .map_err(|help| wrong().help(help))
        }
        Kind::Text => text_or_variable(node, name),
        Kind::Column if node.get_ref().is_str() => text(node, name).map(Value::from),
        Kind::Column => read(node, &Field { kind: Kind::Count(1, 1 << 20), ..*field }, dir),
        Kind::Choice(words) => Ok(words[choose(node, name, words)?].into()),
        Kind::Path => Ok(dir.join(text(node, name)?).to_string_lossy().into()),
        Kind::Words => {
            let items = node.get_ref().as_array().ok_or_else(wrong_type)?;
            items.iter().map(|item| text_or_variable(item, name)).collect()
        }
    }
}
