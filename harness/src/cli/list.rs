//! `heapfit list`

use anyhow::Result;
use clap::Args;

use super::{Exit, print};
use crate::base::error::{refuse, suggest};
use crate::report::Table;
use crate::spec::SOURCES;
use crate::variant::{Family, Field, Registry};

/// Show the variants and their parameters
#[derive(Args)]
#[command(after_help = "Example:\n  heapfit list membership")]
pub struct List {
    /// Show this family only
    family: Option<String>,
    /// Write Markdown
    #[arg(long)]
    markdown: bool,
}

fn add(table: &mut Table, name: &str, about: &str, fields: &[Field]) {
    table.push([name.to_string(), String::new(), about.into()]);
    for field in fields {
        let default = match field.default {
            Some(default) => format!("; default {default}"),
            None if field.required => "; required".into(),
            None => String::new(),
        };
        let about = format!("{} ({}{default})", field.about, field.kind.describe());
        table.push([String::new(), field.name.into(), about]);
    }
}

impl List {
    fn section(&self, title: &str, text: &str, table: &Table) -> String {
        match self.markdown {
            true => format!("## {title}\n\n{text}\n\n{}", table.markdown()),
            false => format!("== {title} ==\n{text}\n\n{}", table.terminal()),
        }
    }

    fn family(&self, family: &Family, registry: &Registry) -> String {
        let mut table = Table::new(["Variant", "Parameter", "Meaning"]);
        for variant in registry.of(family.name) {
            add(&mut table, &variant.name, &variant.about, &variant.fields);
        }
        if !family.workload.is_empty() {
            add(
                &mut table,
                "[workload]",
                "Settings for all of the family's variants",
                family.workload,
            );
        }
        let metrics = family.all_metrics();
        let metrics: Vec<&str> = metrics.iter().map(|metric| &*metric.name).collect();
        let (sources, metrics) = (family.sources.join(", "), metrics.join(", "));
        let text = format!(
            "`sizes` counts {}.\nKey sources: {sources}.\nMetrics: {metrics}.",
            family.sizes
        );
        self.section(family.name, &text, &table)
    }

    pub fn run(self, registry: &Registry) -> Result<Exit> {
        let mut families = registry.families();
        if let Some(name) = &self.family {
            let help = suggest(name, families.iter().map(|family| family.name));
            families.retain(|family| family.name.eq_ignore_ascii_case(name));
            if families.is_empty() {
                refuse!("unknown family `{name}`: {help}");
            }
        }
        let mut sections: Vec<String> =
            families.iter().map(|family| self.family(family, registry)).collect();
        let mut sources = Table::new(["Source", "Setting", "Meaning"]);
        SOURCES.iter().for_each(|(name, about, fields)| add(&mut sources, name, about, fields));
        sections.push(self.section(
            "Key sources",
            "A family's first source is its default.",
            &sources,
        ));
        if self.markdown {
            sections.insert(
                0,
                "# Variants\n\nThis page is the output of `heapfit list --markdown`.\n".into(),
            );
        }
        print(&sections.join("\n"))?;
        Ok(Exit::Fine)
    }
}
