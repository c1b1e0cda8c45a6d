//! How a structure is described to heapfit: its parameters, its workload and its model.

mod code;
mod family;
mod param;
mod registry;

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub(crate) use code::Code;
pub use family::{Family, FileUse, Knob};
pub use param::{Field, Kind, Param};
pub use registry::Registry;

use crate::base::value::Values;
use crate::keys::KeySource;
use crate::record::{Metric, Model, Outcome};

/// All that a subject or a model may depend on.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Setup {
    /// The size: for a set, how many keys it will be given.
    pub n: u64,
    /// The size that this build will be projected to.
    #[serde(default)]
    pub(crate) target: Option<u64>,
    /// Whether it will be projected with no target, as far as the goal allows.
    #[serde(default)]
    pub(crate) is_open_ended: bool,
    /// Whether `n` is a cache's capacity in bytes.
    #[serde(default)]
    pub(crate) in_bytes: bool,
    /// Whether the subject is in another process.
    #[serde(default)]
    pub(crate) is_external: bool,
    /// Whether a decision rests on its times.
    #[serde(default)]
    pub(crate) times_decide: bool,
    /// Whether the cell has been measured, and this process is only for more samples of its times.
    #[serde(default)]
    pub(crate) is_for_times: bool,
    /// The memory at which a whole program is killed.
    #[serde(default)]
    pub(crate) memory_limit_bytes: Option<u64>,
    /// Seed every hasher from this, so that a run repeats.
    pub seed: u64,
    /// What the keys are like.
    pub keys: KeySource,
    /// The spec's `[workload]`.
    pub workload: Values,
    /// The variant's `params`.
    pub params: Values,
    /// The folder that the spec is in.
    pub dir: PathBuf,
    /// A folder for the cell's files, removed when it ends, however it ends.
    pub scratch: PathBuf,
    /// Whether this cell's growth is what a projection is fitted on.
    pub detailed: bool,
    /// Whether the cell has been measured, and this build only shows whether its figures repeat.
    /// Times and samples are then not wanted.
    pub is_repeat: bool,
}

impl Setup {
    /// A setup with no parameters, no workload settings and no folders.
    pub fn new(n: u64, keys: KeySource) -> Self {
        let (workload, params, dir, scratch) = Default::default();
        Self {
            n,
            in_bytes: false,
            is_external: false,
            times_decide: false,
            is_for_times: false,
            memory_limit_bytes: None,
            target: None,
            is_open_ended: false,
            seed: 0,
            keys,
            workload,
            params,
            dir,
            scratch,
            detailed: false,
            is_repeat: false,
        }
    }

    /// The value of one of the variant's parameters.
    pub fn param<T: DeserializeOwned>(&self, param: &Param<T>) -> T {
        param.read(&self.params)
    }

    /// The value of one of the family's workload settings.
    pub fn workload<T: DeserializeOwned>(&self, param: &Param<T>) -> T {
        param.read(&self.workload)
    }
}

/// Why a setup cannot be run.
#[derive(Clone, Debug)]
pub struct Invalid {
    /// The field of the spec to point at, if it is there.
    pub field: &'static str,
    /// What is wrong, and what to do.
    pub message: String,
}

/// Refuses a setup unless `holds`, pointing at `field` of the spec.
pub fn require(
    holds: bool,
    field: &'static str,
    message: impl Into<String>,
) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid { field, message: message.into() }) }
}

/// Something that a subject in another process needs, and that is not there.
pub(crate) enum Lack {
    /// What the user must install, as a sentence.
    Missing(String),
    /// What heapfit can do itself, as in "compile Sorted.java".
    Work(String, Box<dyn FnOnce() -> Result<()>>),
}

type Hook<T> = Box<dyn Fn(&Setup) -> T + Send + Sync>;
type Workload = Box<dyn Fn(&Setup, &Model) -> Result<Outcome> + Send + Sync>;

/// A structure that specs can name. Make one with a family's `variant` function, such as
/// [`membership::variant`](crate::membership::variant).
#[non_exhaustive]
pub struct Variant {
    /// The family that it belongs to.
    pub family: &'static Family,
    /// What `use` calls it.
    pub name: String,
    /// One sentence on what it is.
    pub about: String,
    /// What `params` may hold.
    pub fields: Vec<Field>,
    /// The programs that it cannot run without, if it is outside the process.
    pub needs: Option<&'static str>,
    /// Its own figures, which the registry adds to its family's.
    pub(crate) metrics: Vec<Metric>,
    pub(crate) is_repeatable: bool,
    /// Whether it takes all its keys before the first lookup.
    pub(crate) is_built_once: bool,
    /// The most bytes that churn adds to its live ones, if it can remove keys and that is known.
    pub(crate) churn_bytes: Option<Hook<u64>>,
    pub(crate) is_bound: bool,
    /// The setting by which its server caps the bytes that are counted.
    pub(crate) cap: Option<&'static str>,
    pub(crate) takes_bytes: bool,
    /// Whether it is heapfit's own, and so does its family's job and no other.
    pub(crate) is_builtin: bool,
    /// Whether the user's program registered it, so that its code is in this executable.
    pub(crate) is_user_defined: bool,
    code: Hook<Vec<Code>>,
    lacks: Vec<Hook<Vec<Lack>>>,
    workload: Workload,
    model: Hook<Model>,
    check: Hook<Result<(), Invalid>>,
}

impl Variant {
    /// For families: a variant that `workload` measures, given what the model expects.
    pub fn new(
        family: &'static Family,
        name: &str,
        workload: impl Fn(&Setup, &Model) -> Result<Outcome> + Send + Sync + 'static,
    ) -> Self {
        Self {
            family,
            name: name.into(),
            about: String::new(),
            fields: Vec::new(),
            needs: None,
            metrics: Vec::new(),
            is_repeatable: false,
            is_built_once: false,
            churn_bytes: None,
            is_bound: false,
            cap: None,
            takes_bytes: false,
            is_builtin: false,
            is_user_defined: true,
            code: Box::new(|_| Vec::new()),
            lacks: Vec::new(),
            workload: Box::new(workload),
            model: Box::new(|_| Model::default()),
            check: Box::new(|_| Ok(())),
        }
    }

    /// Describes it for `heapfit list`.
    pub fn about(mut self, about: &str) -> Self {
        self.about = about.into();
        self
    }

    /// Declares that it runs in other programs, and says which.
    pub fn needs(mut self, programs: &'static str) -> Self {
        self.needs = Some(programs);
        self
    }

    /// Promises that the seed decides all its figures, which spares the builds that would find out.
    pub fn repeatable(mut self) -> Self {
        self.is_repeatable = true;
        self
    }

    /// Says that it needs all its keys before the first lookup, so that advice offers it only then.
    pub fn built_once(mut self) -> Self {
        self.is_built_once = true;
        self
    }

    /// Says that it can remove keys, and the most bytes that churn adds, for `advise --deletes`.
    pub fn removes(mut self, added: impl Fn(&Setup) -> u64 + Send + Sync + 'static) -> Self {
        self.churn_bytes = Some(Box::new(added));
        self
    }

    /// Says that it only shows what is possible, so that it is never a choice.
    pub(crate) fn bound(mut self) -> Self {
        self.is_bound = true;
        self
    }

    /// Says that its size may be a capacity in bytes.
    pub(crate) fn takes_bytes(mut self) -> Self {
        self.takes_bytes = true;
        self
    }

    /// Says where its code is, if that is not in this program.
    pub(crate) fn code(
        mut self,
        code: impl Fn(&Setup) -> Vec<Code> + Send + Sync + 'static,
    ) -> Self {
        self.code = Box::new(code);
        self
    }

    /// Adds a way to find what it lacks on this machine.
    pub(crate) fn lacks<L: IntoIterator<Item = Lack>>(
        mut self,
        lacks: impl Fn(&Setup) -> L + Send + Sync + 'static,
    ) -> Self {
        self.lacks.push(Box::new(move |setup| lacks(setup).into_iter().collect()));
        self
    }

    pub(crate) fn lacking(&self, setup: &Setup) -> Vec<Lack> {
        self.lacks.iter().flat_map(|lacks| lacks(setup)).collect()
    }

    /// Whether it is a whole program, which knows nothing of heapfit.
    pub(crate) fn is_program(&self) -> bool {
        self.family.is_program()
    }

    pub(crate) fn code_paths(&self, setup: &Setup) -> Vec<Code> {
        (self.code)(setup)
    }

    /// Declares a parameter.
    pub fn param<T>(mut self, param: &Param<T>) -> Self {
        self.fields.push(param.field);
        self
    }

    /// Gives it a model, which is checked at each size and projected to the target.
    pub fn model(mut self, model: impl Fn(&Setup) -> Model + Send + Sync + 'static) -> Self {
        self.model = Box::new(model);
        self
    }

    /// Lets it refuse a spec before anything runs.
    pub fn check(
        mut self,
        check: impl Fn(&Setup) -> Result<(), Invalid> + Send + Sync + 'static,
    ) -> Self {
        self.check = Box::new(check);
        self
    }

    /// Whether the family and the variant both accept `setup`.
    pub fn validate(&self, setup: &Setup) -> Result<(), Invalid> {
        (self.family.check)(setup)?;
        (self.check)(setup)
    }

    /// What the variant's model expects, with what the family derives from that.
    pub fn expect(&self, setup: &Setup) -> Model {
        let mut model = (self.family.derive)(setup, (self.model)(setup));
        // JSON has no infinity, and a figure past the range of a float says nothing.
        model.endless = model
            .expects
            .iter()
            .filter(|(_, expect)| expect.value() == f64::INFINITY)
            .map(|(name, _)| name.clone())
            .collect();
        model.expects.retain(|_, expect| expect.value().is_finite());
        model
    }

    /// Runs the workload in this process.
    pub fn measure(&self, setup: &Setup, model: &Model) -> Result<Outcome> {
        (self.workload)(setup, model)
    }
}
