//! The spec that `heapfit estimate` amounts to.

use std::path::PathBuf;

use anyhow::Result;
use toml::Value;

use super::{Spec, parse};
use crate::base::error::BadInput;
use crate::base::units::{Bytes, Count};
use crate::variant::Registry;

/// A whole program, and what is asked of it.
pub struct Command {
    pub words: Vec<String>,
    pub input: Option<PathBuf>,
    pub target: Option<Count>,
    pub effort: Option<Count>,
    pub memory: Option<Bytes>,
    pub allow_network: bool,
    pub no_isolation: bool,
}

impl Command {
    pub fn spec<'a>(&self, registry: &'a Registry) -> Result<Spec<'a>> {
        let input = self.input.as_ref().map(|path| Value::from(&*path.to_string_lossy()));
        let fits = |Bytes(most)| {
            format!("goal = {{ maximize = 'n', require.footprint_bytes.max = '{most}' }}")
        };
        let lines = [
            Some("family = 'program'".into()),
            input.map(|path| format!("workload.input = {path}")),
            self.allow_network.then(|| "workload.allow_network = true".into()),
            self.no_isolation.then(|| "workload.no_isolation = true".into()),
            self.target.map(|Count(n)| format!("target = '{n}'")),
            self.effort.map(|Count(n)| format!("effort = '{n}'")),
            self.memory.map(fits),
            Some(format!(
                "[[variant]]\nuse = 'command'\nparams.run = {}",
                Value::from(self.words.clone())
            )),
        ];
        let text = Vec::from_iter(lines.into_iter().flatten()).join("\n");
        // The user never saw this text, so a place in it would not help.
        parse::spec("estimate.toml".as_ref(), &text, registry)
            .map_err(|problem| BadInput(problem.message).into())
    }
}
