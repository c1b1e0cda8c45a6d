//! What `heapfit estimate` prints: a whole program's peak memory, and the limit to set.

use std::time::Duration;

use serde_json::json;

use super::answer::{limit, rough};
use super::law;
use crate::analysis::memory_limit::{KERNEL_BYTES, recommend_program_limit};
use crate::analysis::program::{InconclusiveCause, ProgramAnalysis};
use crate::base::number::{self, bytes};
use crate::base::units::Bytes;
use crate::fit::{Doubt, Projection};
use crate::record::program::StopReason;
use crate::record::{Plan, Record};

pub struct Estimate<'a> {
    plan: &'a Plan,
    record: &'a Record,
    analysis: ProgramAnalysis<'a>,
    target: u64,
    /// The value of `--memory`.
    memory: Option<Bytes>,
}

/// Formats a duration of at least `seconds` as one number and one unit, as `--time-budget` takes it.
fn format_time_budget(seconds: u64) -> String {
    let units =
        [(3600, "h"), (60, "m")].into_iter().find(|(unit_seconds, _)| seconds > 2 * unit_seconds);
    let format_seconds =
        || humantime::format_duration(Duration::from_secs(seconds)).to_string().replace(' ', "");
    units.map_or_else(format_seconds, |(unit_seconds, unit)| {
        format!("{}{unit}", seconds.div_ceil(unit_seconds))
    })
}

impl<'a> Estimate<'a> {
    pub fn new(plan: &'a Plan, record: &'a Record, memory: Option<Bytes>) -> Self {
        let target = plan.target.as_ref().map_or(record.n, |target| target.n);
        Self { plan, record, analysis: ProgramAnalysis::new(&[record], target), target, memory }
    }

    pub fn is_conclusive(&self) -> bool {
        self.analysis.peak.is_ok()
    }

    fn get_status(&self) -> &'static str {
        match (self.is_conclusive(), self.analysis.is_measured()) {
            (false, _) => "inconclusive",
            (true, true) => "measured",
            (true, false) => "projected",
        }
    }

    fn find_largest_n(&self) -> Option<u64> {
        self.analysis.find_largest_n(self.memory?.0 as f64 - KERNEL_BYTES)
    }

    fn format_size(&self, n: u64) -> String {
        match self.plan.inputs.contains_key("input") {
            true => self.plan.items(n),
            false => format!("n = {}", number::count(n)),
        }
    }

    fn describe_model(&self) -> Option<String> {
        let terms = Some(self.analysis.list_terms())
            .filter(|terms| !terms.is_empty() && self.is_conclusive());
        terms.map(|terms| law::describe(&terms, &self.plan.item))
    }

    fn describe_fit_in_memory(&self, peak: Projection) -> Option<String> {
        let memory = self.memory?;
        let verdict = match memory.0 as f64 {
            bytes if bytes >= peak.high + KERNEL_BYTES => "It fits",
            bytes if bytes >= peak.low => "It may not fit",
            _ => "It does not fit",
        };
        let capacity = self.find_largest_n().filter(|&n| n != self.target).map(|n| {
            // Digits after the third are beyond the model's precision.
            format!(
                ", which holds up to {}",
                self.format_size(n - n % 10u64.pow(n.ilog10().saturating_sub(2)))
            )
        });
        Some(format!(" {verdict} in {memory}{}.", capacity.unwrap_or_default()))
    }

    fn describe_runs(&self) -> Option<String> {
        let (smallest, largest) = self.analysis.sizes.first().zip(self.analysis.sizes.last())?;
        Some(format!(
            "It was run from {} to {}, where it took {}.",
            self.format_size(smallest.n),
            self.format_size(largest.n),
            bytes(largest.get_measured_bounds().value)
        ))
    }

    fn list_inconclusive_lines(&self, cause: &InconclusiveCause) -> Vec<String> {
        let advice = match cause {
            InconclusiveCause::TimeBudget { sufficient_seconds } => format!(
                "Run it again with --time-budget {}; it stops as soon as it has the evidence.",
                format_time_budget(*sufficient_seconds)
            ),
            InconclusiveCause::BlockedNetwork(_) => "Run it again with --allow-network.".into(),
            InconclusiveCause::MissingEvidence(_, StopReason::InputSize) => {
                format!("Give an input of at least {}.", self.format_size(self.analysis.advise_line_count()))
            }
            InconclusiveCause::MissingEvidence(_, StopReason::MemoryLimit) => {
                "A larger run would pass the memory limit: leave out --memory, or use a machine with more memory.".into()
            }
            InconclusiveCause::MissingEvidence(..) => "Run it again without --max-n.".into(),
        };
        let answer = format!(
            "Inconclusive for {}: {}, so there is no limit to set. {advice}",
            self.format_size(self.target),
            cause.describe()
        );
        [answer].into_iter().chain(self.describe_runs()).collect()
    }

    fn list_conclusive_lines(&self, peak: Projection) -> Vec<String> {
        let is_measured = self.analysis.is_measured();
        let server = self.analysis.runs.list_details().find_map(|run| run.server_address.as_ref());
        let scope = match (server, self.plan.workload.get("no_isolation")) {
            (Some(address), _) => {
                format!(" This leaves out the server at {address}, which was not measured.")
            }
            (None, Some(_)) => " This leaves out any server that was already running.".into(),
            (None, None) => String::new(),
        };
        let mut lines = vec![format!(
            "Peak memory for {}: {}{} ({}{} to {}). Set a limit of {}.{}{scope}",
            self.format_size(self.target),
            if is_measured { "" } else { "≈" },
            bytes(peak.value),
            if peak.is_rough() && !is_measured { "rough: " } else { "" },
            bytes(peak.low),
            bytes(peak.high),
            limit::format_limit(recommend_program_limit(peak.high, self.memory)),
            self.describe_fit_in_memory(peak).unwrap_or_default(),
        )];
        let notes = &self.record.outcome.notes;
        if peak.is_rough() && !is_measured && (notes.is_empty() || peak.doubt != Doubt::Noise) {
            let advice = match self.record.outcome.stop_reason {
                Some(StopReason::MaxSize) => " A larger --max-n would narrow it.",
                Some(StopReason::InputSize) => " A larger input would narrow it.",
                _ => "",
            };
            lines.push(format!(
                "It is rough, since {}.{advice}",
                rough::cause(peak.doubt, &self.plan.item)
            ));
        }
        lines.extend(notes.iter().cloned());
        if is_measured {
            lines.push("It was run whole, so this is measured.".into());
        } else {
            lines.extend(self.describe_model().map(|model| format!("Its growth model: {model}.")));
            lines.extend(self.describe_runs().map(|runs| {
                format!("{runs} A change of behaviour beyond that cannot be foreseen.")
            }));
        }
        lines
    }

    fn list_lines(&self) -> Vec<String> {
        match (&self.analysis.peak, self.analysis.get_projection()) {
            (Err(cause), _) => self.list_inconclusive_lines(cause),
            (Ok(_), peak) => {
                peak.into_iter().flat_map(|peak| self.list_conclusive_lines(peak)).collect()
            }
        }
    }

    pub fn format_text(&self) -> String {
        self.list_lines().join("\n") + "\n"
    }

    pub fn format_json(&self) -> String {
        let (peak, largest) = (self.analysis.get_projection(), self.analysis.sizes.last());
        let fields = json!({
            "status": self.get_status(),
            "n": self.target,
            "footprint_bytes": peak.map(|peak| peak.value.round() as u64),
            "low": peak.map(|peak| peak.ends().0 as u64),
            "high": peak.map(|peak| peak.ends().1 as u64),
            "rough": peak.is_none_or(|peak| peak.is_rough() && !self.analysis.is_measured()),
            "limit_bytes": peak.map(|peak| recommend_program_limit(peak.high, self.memory).ceil() as u64),
            "largest_n": self.find_largest_n(),
            "law": self.describe_model().unwrap_or_default(),
            "measured_n": largest.map(|size| size.n),
            "measured_bytes": largest.map(|size| size.get_measured_bounds().value as u64),
            "answer": self.list_lines().first(),
        });
        format!("{fields:#}\n")
    }
}
