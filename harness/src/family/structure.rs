//! Any structure, given as closures: a graph, an arena, an index.

use std::hint::black_box;

use anyhow::{Result, ensure};

use super::life::{self, DEFAULT_CHURN, Gauge, Turn};
use super::presize;
use super::timing::{self, SINGLE_INSERT};
use crate::base::units::Unit;
use crate::keys::Batch;
use crate::meter::Watch;
use crate::record::metric::{
    BLOCKS, CHURN_PEAK_BYTES, DRAINED_BYTES, INSERT_NS, LEAK_BYTES, LIVE_BYTES, Role,
    SLOWEST_INSERT_NS, STEADY_BYTES,
};
use crate::record::{Metric, Model, Outcome, Reading};
use crate::variant::{Family, Field, FileUse, Param, Setup, Variant, require};

/// The structure family.
pub static FAMILY: Family = Family {
    name: "structure",
    sizes: "items",
    item: "item",
    sources: &["u64"],
    file_use: FileUse::Items,
    workload: &[DEFAULT_CHURN.field],
    metrics: &[
        BLOCKS,
        STEADY_BYTES,
        CHURN_PEAK_BYTES,
        DRAINED_BYTES,
        LEAK_BYTES,
        INSERT_NS,
        SLOWEST_INSERT_NS,
    ],
    knobs: &[],
    check: |_| Ok(()),
    derive: |_, model| model,
    bound: None,
    work: |setup, _| setup.n.saturating_mul(1 + 2 * setup.workload(&DEFAULT_CHURN)),
};

type Step<S> = Box<dyn Fn(&mut S, u64) + Send + Sync>;
type ModelFunction = Box<dyn Fn(&Setup) -> Model + Send + Sync>;
type Read<S> = Box<dyn Fn(&S) -> f64 + Send + Sync>;

/// A structure to be passed to [`Registry::with`](crate::Registry::with).
pub struct Structure<S> {
    name: String,
    make: Box<dyn Fn(&Setup) -> S + Send + Sync>,
    add: Option<Step<S>>,
    remove: Option<Step<S>>,
    figures: Vec<(Metric, Read<S>)>,
    fields: Vec<Field>,
    description: String,
    model: Option<ModelFunction>,
}

fn step<S>(step: impl Fn(&mut S, u64) + Send + Sync + 'static) -> Option<Step<S>> {
    Some(Box::new(move |subject, item| {
        step(subject, item);
        // A tail call would take the user's line off the stack.
        black_box(());
    }))
}

/// A structure that `make` makes empty, and to which `add` adds item number i, from 0.
///
/// ```
/// # use std::collections::HashMap;
/// heapfit::structure("names", |_| HashMap::new(), |map, i| _ = map.insert(i, i.to_string()))
///     .remove(|map, i| _ = map.remove(&i));
/// ```
pub fn structure<S: 'static>(
    name: &str,
    make: impl Fn(&Setup) -> S + Send + Sync + 'static,
    add: impl Fn(&mut S, u64) + Send + Sync + 'static,
) -> Structure<S> {
    Structure { add: step(add), ..built(name, make) }
}

/// A structure that `build` makes whole, with [`Setup::n`] items in it.
pub fn built<S: 'static>(
    name: &str,
    build: impl Fn(&Setup) -> S + Send + Sync + 'static,
) -> Structure<S> {
    let make = Box::new(move |setup: &Setup| {
        let subject = build(setup);
        black_box(());
        subject
    });
    Structure {
        name: name.into(),
        make,
        add: None,
        remove: None,
        figures: Vec::new(),
        fields: Vec::new(),
        description: String::new(),
        model: None,
    }
}

impl<S> Structure<S> {
    /// Says how to remove item number i, so that it is also churned and then emptied, oldest first.
    pub fn remove(self, remove: impl Fn(&mut S, u64) + Send + Sync + 'static) -> Self {
        Self { remove: step(remove), ..self }
    }

    /// A figure of its own, read after the fill, of which less is better.
    pub fn error(
        self,
        name: &'static str,
        read: impl Fn(&S) -> f64 + Send + Sync + 'static,
    ) -> Self {
        self.figure(name, Role::Error, Box::new(read))
    }

    /// A figure of its own, read after the fill, of which more is better.
    pub fn score(
        self,
        name: &'static str,
        read: impl Fn(&S) -> f64 + Send + Sync + 'static,
    ) -> Self {
        self.figure(name, Role::Quality, Box::new(read))
    }

    fn figure(mut self, name: &'static str, role: Role, read: Read<S>) -> Self {
        self.figures.push((Metric::new(name, name, Unit::count("value"), role).headline(), read));
        self
    }

    /// Describes it for `heapfit list`.
    pub fn about(self, description: &str) -> Self {
        Self { description: description.into(), ..self }
    }

    /// Gives it a model, which is checked at each size and projected to the target.
    pub fn model(self, model: impl Fn(&Setup) -> Model + Send + Sync + 'static) -> Self {
        Self { model: Some(Box::new(model)), ..self }
    }

    /// Declares a parameter, which a spec can set or sweep.
    pub fn param<T>(mut self, param: &Param<T>) -> Self {
        self.fields.push(param.field);
        self
    }

    fn measure(&self, setup: &Setup) -> Result<Outcome> {
        let (n, make) = (setup.n, |setup: &Setup| Ok((self.make)(setup)));
        let mut watch = Watch::start(n, setup.detailed)?;
        let mut subject = watch.create(|| make(setup))?;
        if let Some(add) = &self.add {
            watch.each(0..n, |item| {
                add(&mut subject, item);
                Ok(())
            })?;
        }
        let figures = Vec::from_iter(
            self.figures.iter().map(|(metric, read)| (metric, watch.count(|| read(&subject)))),
        );
        let mut outcome = watch.weigh(&LIVE_BYTES)?;
        if let Some((add, remove)) = self.add.as_ref().zip(self.remove.as_ref()) {
            life::follow(
                &mut watch,
                &mut outcome,
                n,
                setup.workload(&DEFAULT_CHURN),
                |watch, turn, items| {
                    watch.count(|| {
                        for item in items {
                            remove(&mut subject, item);
                            if turn == Turn::Replace {
                                add(&mut subject, item + n);
                            }
                        }
                        Ok(())
                    })
                },
            )?;
        }
        watch.release(subject)?;
        for (metric, value) in figures {
            ensure!(
                value.is_finite() && value >= 0.0,
                "its figure `{}` is {value}, and must be a number from 0",
                metric.name
            );
            outcome.set(metric, Reading::Exact(value));
        }
        match self.add {
            Some(_) => presize::scan(setup, &mut outcome, make),
            // One call shows nothing of how it grew.
            None => outcome.series.clear(),
        }
        if !setup.is_repeat {
            self.time(setup, &mut outcome)?;
        }
        Ok(outcome)
    }

    fn time(&self, setup: &Setup, outcome: &mut Outcome) -> Result<()> {
        timing::rounds(setup, [&SINGLE_INSERT], outcome, &mut |_, _, [insert]| {
            // It is dropped once the clock has stopped.
            let subject = insert.time(setup.n, || {
                let mut subject = (self.make)(setup);
                self.add
                    .iter()
                    .for_each(|add| (0..setup.n).for_each(|item| add(&mut subject, item)));
                subject
            });
            drop(subject);
            Ok(())
        })?;
        let Some(add) = &self.add else { return Ok(()) };
        timing::slowest_insert(setup, outcome, &mut |pauses| {
            let mut subject = (self.make)(setup);
            Batch::parts(0..setup.n).try_for_each(|items| {
                pauses.each(items, |item| {
                    add(&mut subject, item);
                    Ok(())
                })
            })
        })
    }
}

impl<S: 'static> From<Structure<S>> for Variant {
    fn from(mut structure: Structure<S>) -> Self {
        let (description, model) = (structure.description.clone(), structure.model.take());
        let (name, fields) = (structure.name.clone(), structure.fields.clone());
        let metrics = Vec::from_iter(structure.figures.iter().map(|figure| figure.0.clone()));
        let can_churn = structure.add.is_some() || structure.remove.is_none();
        let mut variant = Self::new(&FAMILY, &name, move |setup, _| structure.measure(setup))
            .check(move |_| {
                require(
                    can_churn,
                    "use",
                    "`remove` needs a way to add one item: make it with `heapfit::structure`",
                )
            });
        (variant.fields, variant.metrics) = (fields, metrics);
        model.into_iter().fold(variant.about(&description), Self::model)
    }
}
