//! Solves each variant's parameters for a need, from its model and its family's knobs.

use crate::base::error::refuse;
use crate::base::number;
use crate::base::units::Bytes;
use crate::base::value::Values;
use crate::external::runtime::Runtime;
use crate::family::membership::{FAMILY, FP_RATE};
use crate::keys::{KeySource, MAX_KEY_BYTES};
use crate::models::bounds;
use crate::record::goal::{Choice, Requirement};
use crate::record::metric::{FOOTPRINT_BYTES, LIVE_BYTES, PEAK_BYTES};
use crate::record::{Expect, Metric, Model};
use crate::spec;
use crate::variant::{Field, Kind, Knob, Registry, Setup, Variant};

/// What the user must store.
#[derive(Clone, Debug)]
pub struct Need {
    /// How many keys.
    pub n: u64,
    /// What they are like.
    pub keys: KeySource,
    /// Whether the user said what the keys are like. Otherwise the advice must hold for any length.
    pub has_key_length: bool,
    /// The highest false-positive rate, which is zero for an exact set.
    pub rate: f64,
    /// The highest footprint.
    pub memory: Option<Bytes>,
    /// Whether all the keys are at hand before the first lookup.
    pub is_known_in_advance: bool,
    /// Whether keys come and go, so that a peak is the one under churn.
    pub has_deletes: bool,
    /// Where it is to live.
    pub runtime: Runtime,
}

impl Need {
    /// The goal that it amounts to.
    pub fn goal(&self) -> Choice {
        let at_most = |metric: &Metric, max: f64| Requirement {
            metric: metric.name.to_string(),
            min: None,
            max: Some(max),
        };
        let memory = self.memory.map(|memory| at_most(&FOOTPRINT_BYTES, memory.0 as f64));
        let require = [at_most(&FP_RATE, self.rate)].into_iter().chain(memory).collect();
        Choice {
            objective: Some(PEAK_BYTES.name.into()),
            maximize: false,
            require,
            for_each: None,
            n: None,
        }
    }
    /// The fewest bytes that any structure could take.
    pub fn bound(&self) -> f64 {
        let bits = 8 * self.keys.lengths().0.into_keys().max().unwrap_or(8);
        // Past the range of a float, each further bit of an exact key is one more to store.
        let beyond =
            if self.rate == 0.0 { bits.saturating_sub(1000) as f64 * self.n as f64 } else { 0.0 };
        (bounds::set_bits(self.n, self.keys.possible(), self.rate) + beyond) / 8.0
    }
}

/// A variant with parameters that meet the rate.
#[derive(Clone, Debug)]
pub struct Solution {
    /// What `use` calls it.
    pub variant: String,
    /// The parameters that were solved.
    pub params: Values,
    /// What its model expects with them.
    pub model: Model,
    /// Its predicted false-positive rate.
    pub rate: f64,
}

/// The answer to a need.
#[derive(Clone, Debug, Default)]
pub struct Advice {
    /// Those that meet the rate.
    pub solved: Vec<Solution>,
    /// Each variant that will not do, and why.
    pub rejected: Vec<(String, String)>,
}

/// How far a whole number is raised above its least value.
const MOST_RAISES: u64 = 512;

struct Solver<'a> {
    variant: &'a Variant,
    need: &'a Need,
    base: Setup,
}

impl Solver<'_> {
    /// The variant's parameters that are set in this way.
    fn knobs(&self, how: Knob) -> impl Iterator<Item = &Field> {
        let names = self.variant.family.knobs.iter().filter(move |knob| knob.1 == how);
        names.filter_map(|knob| self.variant.fields.iter().find(|field| field.name == knob.0))
    }

    /// Every setting of the switches and the whole numbers, the cheapest first.
    fn settings(&self) -> Vec<Values> {
        let switches = self.knobs(Knob::On).filter(|field| field.kind == Kind::Flag);
        let mut settings =
            vec![Values::from_iter(switches.map(|field| (field.name.into(), true.into())))];
        for field in self.knobs(Knob::Raise) {
            let Kind::Count(min, max) = field.kind else { continue };
            let with = |base: Values| {
                (min..=max.min(min.saturating_add(MOST_RAISES))).map(move |count| {
                    base.clone().into_iter().chain([(field.name.into(), count.into())]).collect()
                })
            };
            settings = settings.into_iter().flat_map(with).collect();
        }
        settings
    }

    fn evaluate(&self, params: Values) -> Result<Solution, String> {
        let mut setup = self.base.clone();
        setup.params.extend(params.clone());
        self.variant.validate(&setup).map_err(|invalid| match invalid.field {
            "use" if setup.keys.universe().is_none() => {
                "it needs a universe of integer ids (--universe)".into()
            }
            _ => invalid.message,
        })?;
        let mut model = self.need.runtime.expect(self.variant, &setup);
        if self.need.has_deletes {
            let added = self
                .variant
                .churn_bytes
                .as_ref()
                .ok_or("it cannot remove keys, or has no model of doing so (--deletes)")?(
                &setup
            ) as f64;
            if let Some((live, peak)) = model.get(&LIVE_BYTES).zip(model.get(&PEAK_BYTES)) {
                model = model
                    .with(&PEAK_BYTES, Expect::Exact(peak.ends().1.max(live.ends().1 + added)));
            }
        }
        let model = self.need.runtime.with_footprint(model);
        let unknown =
            || {
                model.notes.first().cloned().unwrap_or(
                    "it has no model of its bytes and rate: measure it with a spec".into(),
                )
            };
        let rate = model.get(&LIVE_BYTES).and(model.get(&FP_RATE)).ok_or_else(unknown)?.ends().1;
        Ok(Solution { variant: self.variant.name.clone(), params, model, rate })
    }

    /// A filter's real rate is a little off what it is sized for, so `fp` is lowered until it is met.
    fn tighten(&self, mut params: Values) -> Result<Solution, String> {
        let mut fp = self.need.rate;
        let Some(knob) =
            self.knobs(Knob::Rate).find(|field| field.kind == Kind::Probability && fp > 0.0)
        else {
            return self.evaluate(params);
        };
        let mut best: Option<Solution> = None;
        for attempt in 0..12 {
            fp = number::round(fp, 3);
            params.insert(knob.name.into(), fp.into());
            let choice = match self.evaluate(params.clone()) {
                Ok(choice) if choice.rate <= self.need.rate => return Ok(choice),
                Ok(choice) => choice,
                Err(why) => return best.ok_or(why),
            };
            // The margin widens, since a structure that comes in whole bits may ignore a small change.
            fp = (fp * (self.need.rate / choice.rate).max(1e-3))
                .min(fp * 0.995f64.powi(1 << attempt))
                .max(1e-300);
            best = Some(choice);
        }
        best.ok_or_else(String::new)
    }

    fn solve(&self) -> Result<Solution, String> {
        if self.variant.is_built_once && !self.need.is_known_in_advance {
            return Err("it is built once, from all the keys (--known-in-advance)".into());
        }
        let (mut lowest, mut refusal) = (None::<f64>, String::new());
        for setting in self.settings() {
            match self.tighten(setting) {
                Ok(choice) if choice.rate <= self.need.rate => return Ok(choice),
                Ok(choice) => {
                    lowest = Some(lowest.map_or(choice.rate, |lowest| lowest.min(choice.rate)))
                }
                Err(why) => refusal = why,
            }
        }
        Err(match lowest {
            Some(_) if self.need.rate == 0.0 => {
                "it is not exact: give a rate that you can accept (--fp)".into()
            }
            Some(rate) => format!(
                "hash floor: its rate cannot go below {} at this many keys",
                number::significant(rate, 3)
            ),
            None => refusal,
        })
    }
}

impl Advice {
    /// Considers every membership variant of `registry` that is for the need's runtime.
    pub fn new(need: &Need, registry: &Registry) -> anyhow::Result<Self> {
        let mut advice = Self::solve_all(need, registry);
        if need.has_key_length {
            return Ok(advice);
        }
        let longest_keys =
            Need { keys: KeySource::Text { length: MAX_KEY_BYTES as u64 }, ..need.clone() };
        let with_longest_keys = Self::solve_all(&longest_keys, registry).solved;
        let get_peak =
            |solution: &Solution| solution.model.get(&PEAK_BYTES).map_or(f64::MAX, Expect::value);
        let depends_on_length = |solution: &Solution| {
            !with_longest_keys.iter().any(|other| {
                other.variant == solution.variant && get_peak(other) == get_peak(solution)
            })
        };
        if advice
            .solved
            .iter()
            .min_by(|a, b| get_peak(a).total_cmp(&get_peak(b)))
            .is_some_and(depends_on_length)
        {
            refuse!(
                "the answer depends on the length of the keys: give their mean length with --key-bytes, or their range with --universe"
            );
        }
        let dependent = advice.solved.extract_if(.., |solution| depends_on_length(solution));
        let reason = "its size depends on the length of the keys (--key-bytes)";
        advice.rejected.extend(dependent.map(|solution| (solution.variant, reason.into())));
        Ok(advice)
    }

    fn solve_all(need: &Need, registry: &Registry) -> Self {
        let mut advice = Self::default();
        for variant in registry.of(FAMILY.name).filter(|variant| need.runtime.holds(variant)) {
            let settings = spec::defaults(&variant.fields).zip(spec::defaults(FAMILY.workload));
            let solved = settings
                .ok_or("it has a parameter that only you can give".into())
                .and_then(|(params, workload)| {
                    Solver {
                        variant,
                        need,
                        base: Setup { params, workload, ..Setup::new(need.n, need.keys.clone()) },
                    }
                    .solve()
                });
            match solved {
                Ok(choice) => advice.solved.push(choice),
                Err(why) => advice.rejected.push((variant.name.clone(), why)),
            }
        }
        advice
    }
}
