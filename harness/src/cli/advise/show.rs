//! Advice as a table, as CSV, and as a spec that tests it.

use anyhow::Result;

use crate::analysis::memory_limit::recommend_structure_limit;
use crate::base::value::show;
use crate::base::{escape, number};
use crate::decide::{self, Contender, Loss, Unknown};
use crate::external::runtime::Runtime;
use crate::family::membership::FP_RATE;
use crate::keys::KeySource;
use crate::models::fingerprint;
use crate::record::goal::Choice;
use crate::record::metric::{CHURN_PEAK_BYTES, FOOTPRINT_BYTES, LIVE_BYTES, PEAK_BYTES};
use crate::record::{Expect, Metric};
use crate::report::answer::{limit, reason};
use crate::report::{Entry, Table};
use crate::spec::advice::{Advice, Need, Solution};

/// How many of the best a spec tests.
const LEADERS: usize = 3;
/// The largest size that such a spec measures.
const SMALL: u64 = 1_000_000;

static METRICS: [Metric; 3] = [PEAK_BYTES, FP_RATE, FOOTPRINT_BYTES];

/// The solutions, as a report's decision ranks them.
pub struct Ranked<'a> {
    /// The best first.
    pub qualified: Vec<&'a Solution>,
    /// How many of those tie for the choice.
    chosen: usize,
    pub rejected: Vec<(String, String)>,
    /// The one of those that comes nearest, among those that were solved.
    nearest: Option<(String, String)>,
}

impl<'a> Ranked<'a> {
    pub fn new(need: &Need, goal: &'a Choice, advice: &'a Advice) -> Self {
        let contender = |solution: &'a Solution| {
            let figure = |name: &'a str| {
                let metric = METRICS.iter().find(|metric| metric.name == name);
                let row = metric.and_then(|metric| {
                    Some(decide::from_model(need.n, metric, solution.model.get(metric)?))
                });
                row.ok_or(Unknown { metric: name, n: need.n, is_refuted: false })
            };
            let required =
                goal.require.iter().map(|requirement| figure(&requirement.metric)).collect();
            Contender {
                label: &solution.variant,
                barred: None,
                objective: figure(&METRICS[0].name),
                required,
                bracket: None,
            }
        };
        let ranking = decide::rank(goal, advice.solved.iter().map(contender).collect());
        let mut ranked = Self {
            qualified: Vec::new(),
            chosen: ranking.chosen().count(),
            rejected: Vec::new(),
            nearest: None,
        };
        for (contender, loss) in &ranking.0 {
            match *loss {
                None | Some(Loss::Behind) => ranked
                    .qualified
                    .extend(advice.solved.iter().find(|s| s.variant == contender.label)),
                Some(loss) => ranked
                    .rejected
                    .push((contender.label.into(), reason::reason(contender, loss, None, None))),
            }
        }
        ranked.nearest = ranked.rejected.first().cloned();
        ranked.rejected.extend_from_slice(&advice.rejected);
        ranked
    }
}

/// A solution's live and peak bytes.
fn bytes(solution: &Solution) -> [f64; 2] {
    [LIVE_BYTES, PEAK_BYTES].map(|metric| solution.model.get(&metric).map_or(0.0, Expect::value))
}

fn params(choice: &Solution, equals: &str, separator: &str) -> String {
    let settings =
        choice.params.iter().map(|(name, value)| format!("{name}{equals}{}", show(value)));
    settings.collect::<Vec<_>>().join(separator)
}

fn describe(need: &Need) -> String {
    let suffix = if need.n == 1 { "" } else { "s" };
    let keys = match need.keys {
        KeySource::Ids { universe } => format!("id{suffix} below {}", number::count(universe)),
        KeySource::Text { .. } if !need.has_key_length => format!("key{suffix} of any length"),
        KeySource::Text { length } => format!("key{suffix} of {length} bytes"),
        _ => format!("64-bit integer{suffix}"),
    };
    let rate = match need.rate {
        0.0 => "held exactly".into(),
        rate => format!("at a false-positive rate of at most {}", number::share(rate)),
    };
    format!("{} {keys}, {rate}", number::count(need.n))
}

fn headline(need: &Need, advice: &Ranked) -> String {
    let Some(best) = advice.qualified.first() else {
        let memory = need.memory.map(|memory| format!(", in {memory}")).unwrap_or_default();
        let nearest =
            advice.nearest.as_ref().map(|(label, why)| format!(" The nearest is {label}: {why}."));
        return format!(
            "Nothing can hold {}{memory}.{}",
            describe(need),
            nearest.unwrap_or_default()
        );
    };
    let names = number::list(
        advice.qualified[..advice.chosen].iter().map(|choice| &choice.variant),
        "or",
        3,
    );
    let (tie, peak) =
        (if advice.chosen > 1 { " (a tie)" } else { "" }, number::bytes(bytes(best)[1]));
    let chosen = advice.qualified[..advice.chosen].iter();
    let most = chosen
        .filter_map(|choice| choice.model.get(&FOOTPRINT_BYTES))
        .map(|expect| expect.ends().1)
        .reduce(f64::max);
    let limit = most.map(|most| recommend_structure_limit(most, need.memory));
    let limit =
        need.runtime.caution().map(|caution| format!(" {caution}")).or(limit.map(|limit| {
            format!(
                " Set a limit of {}, on top of the rest of the program.",
                limit::format_limit(limit)
            )
        }));
    let is_presized =
        |choice: &&Solution| choice.params.get("presize").is_some_and(|value| *value == true);
    let condition = match advice.qualified[..advice.chosen].iter().any(is_presized) {
        true => ", if it is presized for all of them",
        false => "",
    };
    let layout = need
        .runtime
        .describe_layout(&best.model)
        .map(|note| format!(" {note}"))
        .unwrap_or_default();
    format!(
        "Choose {names}{tie} for {}: peak memory ≈{peak}{condition}.{layout}{}",
        describe(need),
        limit.unwrap_or_default()
    )
}

pub fn text(need: &Need, advice: &Ranked) -> String {
    let mut text = format!(
        "{}\nNo structure can take less than {}.",
        headline(need, advice),
        number::bytes(need.bound())
    );
    if let Some(bits) = (1..=1024)
        .find(|&bits| need.rate > 0.0 && fingerprint::floor(need.n, bits.into()) <= need.rate)
    {
        text += &format!(" A fingerprint or hash must have {bits} bits or more.");
    }
    let (unit, size) =
        number::byte_unit(advice.qualified.first().map_or(0.0, |best| bytes(best)[1]));
    let [live, peak] = ["Live", "Peak"].map(|title| format!("{title} ({unit})"));
    let mut ranked = Table::new([
        "Variant",
        "Parameters",
        &live,
        &peak,
        "Bits per key",
        "Rate",
        "Over the bound",
    ]);
    for choice in &advice.qualified {
        let [live, peak] = bytes(choice);
        let figures = [live / size, peak / size, 8.0 * live / need.n as f64, choice.rate];
        let over = live / need.bound();
        let bound = (need.bound() > 0.0)
            .then(|| Entry::number(format!("{}x", number::significant(over, 3)), over));
        let names = [choice.variant.clone(), params(choice, "=", " ")].map(Entry::from).into_iter();
        ranked.push(
            names
                .chain(figures.map(|x| Entry::number(number::significant(x, 3), x)))
                .chain([bound.unwrap_or_default()]),
        );
    }
    text += &match advice.qualified.is_empty() {
        true => "\n".into(),
        false => {
            format!("\n\nPredicted by the models, the lowest peak first:\n{}", ranked.terminal())
        }
    };
    let mut rejected = Table::new(["Rejected", "Why"]);
    advice.rejected.iter().for_each(|(variant, why)| rejected.push([variant.clone(), why.clone()]));
    if rejected.rows.is_empty() { text } else { format!("{text}\n{}", rejected.terminal()) }
}

pub fn csv(need: &Need, advice: &Ranked) -> Result<String> {
    let mut csv = ::csv::Writer::from_writer(Vec::new());
    csv.write_record(["variant", "params", "live_bytes", "peak_bytes", "fp_rate", "bound_bytes"])?;
    for choice in &advice.qualified {
        let [live, peak] = bytes(choice);
        let figures = [live, peak, choice.rate, need.bound().ceil()].map(number::plain);
        csv.write_record(
            [escape::spreadsheet(&choice.variant), params(choice, "=", " ")]
                .into_iter()
                .chain(figures),
        )?;
    }
    Ok(String::from_utf8(csv.into_inner()?)?)
}

/// A spec that measures the leaders small and projects them to the need.
pub fn spec(need: &Need, advice: &Ranked) -> String {
    let largest = need.n.min(SMALL);
    let sizes = [100, 10, 1].map(|part| largest.div_ceil(part));
    let mut target = need.n.to_string();
    let keys = match need.keys {
        // Ids that are dense at the target must be as dense when measured.
        KeySource::Ids { universe } if largest < need.n && universe / need.n < 1000 => {
            target = format!("{{ n = {target}, keys = {{ universe = \"{universe}\" }} }}");
            format!(
                "\"ids\"\nuniverse = {}",
                u128::from(universe) * u128::from(largest) / u128::from(need.n)
            )
        }
        KeySource::Ids { universe } => format!("\"ids\"\nuniverse = \"{universe}\""),
        KeySource::Text { length } => format!("\"text\"\nlength = {length}"),
        _ => "\"u64\"".into(),
    };
    let mut text = format!(
        "title = \"What should hold {}?\"\nfamily = \"membership\"\nsizes = {sizes:?}\ntarget = {target}\n\n[keys]\nsource = {keys}\n",
        describe(need)
    );
    let peak = match (need.runtime, need.has_deletes) {
        (Runtime::Rust, true) => CHURN_PEAK_BYTES.name,
        (Runtime::Redis, _) => LIVE_BYTES.name,
        _ => PEAK_BYTES.name,
    };
    text += if need.has_deletes { "\n[workload]\nchurn = 20\n" } else { "" };
    let memory = need
        .memory
        .map(|memory| format!(", {peak} = {{ max = {} }}", memory.0))
        .unwrap_or_default();
    text += &format!(
        "\n[goal]\nminimize = \"{peak}\"\nrequire = {{ fp_rate = {{ max = {:e} }}{memory} }}\n",
        need.rate
    );
    for choice in advice.qualified.iter().take(LEADERS) {
        text += &format!("\n[[variant]]\nuse = {}\n", toml::Value::from(&*choice.variant));
        if !choice.params.is_empty() {
            text += &format!("params = {{ {} }}\n", params(choice, " = ", ", "));
        }
    }
    text
}
