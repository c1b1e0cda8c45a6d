//! Why a figure is rough, and what more effort would buy.

use crate::analysis::{Analysis, Findings};
use crate::base::number;
use crate::base::units::{Count, Rate};
use crate::fit::{Doubt, NARROWEST, Projection};
use crate::record::Plan;
use crate::record::metric::PEAK_BYTES;
use crate::record::program::StopReason;
use crate::report::column::title;

/// The next effort that is suggested is this many doublings larger.
const MORE: f64 = 2.0;

/// To follow "since".
pub fn cause(doubt: Doubt, item: &str) -> String {
    match doubt {
        Doubt::TooFewSizes => "too few sizes were built to test a law".into(),
        Doubt::InPhase => "its steps could fall anywhere between the sizes that were built".into(),
        Doubt::Slowing => format!("its cost per {item} is still falling"),
        Doubt::Quickening => format!("its cost per {item} is still rising"),
        Doubt::Uneven => "one doubling of its size is not like the next".into(),
        Doubt::NearStep => "a resize may fall on either side of the target".into(),
        Doubt::Noise => "its growth is small beside the noise of its readings".into(),
        Doubt::SmallBlocks => {
            "it took little memory, and allocators treat large blocks differently".into()
        }
        Doubt::Varies => "its builds differ among themselves".into(),
        Doubt::OtherKeys => {
            "the file's later keys are longer or shorter than the measured ones".into()
        }
        Doubt::RepeatingKeys => "keys repeat, and new ones may run out at any size".into(),
    }
}

/// What would narrow a figure that rests on builds of up to `from`. `setting` words a larger size.
fn remedy(figure: Projection, from: u64, target: u64, setting: impl Fn(Count) -> String) -> String {
    let next =
        Count(target.min(number::round(from.max(1000) as f64 * MORE.exp2() * 1.05, 2) as u64));
    // A trend's error falls with the doublings that are left.
    let left = 1.0 - MORE / (target as f64 / from as f64).log2();
    let share = number::round(
        ((figure.high / figure.low.max(1.0)).powf(left / 2.0) - 1.0).max(NARROWEST),
        1,
    );
    match figure.doubt {
        _ if from >= target => String::new(),
        Doubt::OtherKeys => "Shuffle the file, or leave `sizes` out to measure all of it.".into(),
        Doubt::NearStep | Doubt::RepeatingKeys => {
            format!("Only {} would settle it.", setting(Count(target)))
        }
        _ if next.0 == target => format!("Try {}, which would settle it.", setting(next)),

        Doubt::Slowing | Doubt::Quickening | Doubt::Uneven if share < 1.0 => {
            format!("Try {}, which should bring it within about {}.", setting(next), Rate(share))
        }
        _ => format!("Try {}, which may narrow it.", setting(next)),
    }
}

fn setting(plan: &Plan, size: Count) -> String {
    match plan.effort {
        Some(_) => format!("effort = \"{size}\""),
        None => format!("adding the size {size}"),
    }
}

/// The warning for a variant whose main figure at the target is rough.
pub fn warning(analysis: &Analysis, findings: &Findings) -> Option<String> {
    let (plan, fit) = (analysis.plan(), findings.fit.as_ref()?);
    let target = plan.target.as_ref()?.n;
    let rough =
        [plan.main_cost().name.clone(), PEAK_BYTES.name].map(|name| findings.best(target, &name));
    let metric = rough.into_iter().flatten().find(|row| row.is_rough())?.metric;
    let (figure, from) = (fit.get(metric)?, fit.measured.1);
    let advice = match findings.records.iter().rev().find_map(|record| record.outcome.stop_reason) {
        Some(StopReason::InputSize) => "A larger input would narrow it.".into(),
        Some(StopReason::MemoryLimit) => "A higher --memory would narrow it.".into(),
        None if plan.is_of_programs() => String::new(),
        _ => remedy(figure, from, target, |size| setting(plan, size)),
    };
    let text = format!(
        "The {} of {} is rough, since {}. It was built at up to {}. {advice}",
        title(metric),
        findings.variant.label,
        cause(figure.doubt, &plan.item),
        plan.size(from),
    );
    Some(text.trim_end().into())
}
