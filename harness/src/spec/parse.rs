//! Turns a spec's text into a plan.

use std::{collections::BTreeMap, path::Path};

use toml::de::DeTable;

use super::fields::{EFFORT, NOTES, SEED, TITLE};
use super::size::Scale;
use super::survey::Survey;
use super::table::{Checked, Problem, Section, choose, one_or_many};
use super::variants::{self, Origin};
use super::{MAX_CELLS, Spec, budget, ceiling, folder_of, goal, ladder, redaction, shape, sources};
use crate::base::secret;
use crate::base::value::Values;
use crate::external::program::{self, INPUT};
use crate::keys::KeySource;
use crate::record::goal::{Choice, Goal};
use crate::record::{Cell, Model, Plan, Target};
use crate::variant::{Family, FileUse, Invalid, Registry, Setup};

/// The `[keys]` and `[workload]` tables, as measured or as at the target.
struct Settings<'a> {
    tables: [Section<'a>; 2],
    keys: Values,
    source: KeySource,
    workload: Values,
    /// What a program's input holds.
    input: Option<program::Input>,
}

impl<'a> Settings<'a> {
    fn read(tables: [Section<'a>; 2], family: &Family) -> Checked<Self> {
        let (keys, source) = sources::source(&tables[0], family)?;
        tables[1].allow("workload setting", &shape::fields(family.workload))?;
        Ok(Self { keys, source, workload: tables[1].values(family.workload)?, tables, input: None })
    }

    /// Looks at a program's input, and notes in the workload what each run must know of it.
    fn with_input(mut self) -> Checked<Self> {
        if let Some(node) = self.tables[1].get(INPUT.field.name) {
            let input = program::Input::survey(&INPUT.read(&self.workload).unwrap_or_default());
            self.input =
                Some(input.map_err(|cause| Problem::new(node.span(), format!("{cause:#}")))?);
        }
        Ok(self)
    }

    /// Points at the field that a family or a variant objects to.
    fn locate(&self, origin: &Origin, invalid: Invalid, n: u64) -> Problem {
        let tables = [&origin.params, &origin.table, &self.tables[0], &self.tables[1]];
        let node = tables.iter().find_map(|table| table.get(invalid.field));
        let span = node.or(origin.table.get("use")).map_or(0..0, |node| node.span());
        Problem::new(span, invalid.message)
            .help(format!("this is for `{}` at size {n}", origin.variant.name))
    }
}

fn target<'a>(
    root: &Section<'a>,
    base: &Settings<'a>,
    family: &Family,
) -> Checked<Option<(u64, Settings<'a>)>> {
    let Some(node) = root.get("target") else {
        let lines = base.input.as_ref().map(|input| input.lines);
        return lines
            .map(|lines| Ok((lines, Settings::read(base.tables.clone(), family)?)))
            .transpose();
    };
    let scale = Scale::of(root, family);
    if !node.get_ref().is_table() {
        return Ok(Some((
            scale.read(node, "target")?,
            Settings::read(base.tables.clone(), family)?,
        )));
    }
    let table = root.open(node, "target")?;
    table.allow("field", &shape::target(family))?;
    let n = scale
        .read(table.require("n", "give the size to project to, such as n = \"500M\"")?, "n")?;
    let keys = table.child("keys")?;
    let keys = if keys.get("source").is_some() { keys } else { base.tables[0].overridden(&keys) };
    let tables = [keys, base.tables[1].overridden(&table.child("workload")?)];
    let settings = Settings::read(tables, family)?;
    if matches!(settings.source, KeySource::File { .. }) && settings.source != base.source {
        return Err(Problem::new(node.span(), "the target cannot have a key file of its own"));
    } else if settings.workload.get(INPUT.field.name) != base.workload.get(INPUT.field.name) {
        return Err(Problem::new(node.span(), "the target cannot have an input of its own"));
    }
    Ok(Some((n, settings)))
}

/// The sizes with the keys at each, and what is known of the key file if there is one.
type Sizes = (Vec<(u64, KeySource)>, Option<(Survey, String)>);

fn sizes(root: &Section, base: &Settings, family: &Family, target: Option<u64>) -> Checked<Sizes> {
    let nodes = root.get("sizes").map_or(Ok(Vec::new()), |node| one_or_many(node, "sizes"))?;
    let mut sizes = nodes
        .iter()
        .map(|node| Scale::of(root, family).read(node, "sizes"))
        .collect::<Checked<Vec<_>>>()?;
    sizes.sort_unstable();
    sizes.dedup();
    let help = format!("list the {} to measure, such as sizes = [\"10k\", \"100k\"]", family.sizes);
    let effort = effort(root, base, family, target)?;
    let lines = base.input.as_ref().map_or(u64::MAX, |input| input.lines);
    if let Some(n) = sizes.last().filter(|&&n| n > lines) {
        let span = root.require("sizes", "")?.span();
        return Err(Problem::new(span, format!("the input has {lines} lines, fewer than {n}")));
    }
    let KeySource::File(keys) = &base.source else {
        match target.zip(effort) {
            Some((target, effort)) => sizes = ladder::sizes(family, target, effort),
            None => {
                root.require("sizes", &format!("give a `target` to project to, or {help}"))?;
            }
        }
        return Ok((sizes.iter().map(|&n| (n, base.source.clone())).collect(), None));
    };
    let path = &keys.path;
    let span = base.tables[0].require("path", "")?.span();
    let at_path = |cause: anyhow::Error| Problem::new(span.clone(), format!("{cause:#}"));
    if path.exists() && !path.is_file() && !path.is_dir() {
        return Err(Problem::new(
            span,
            "each cell reads the key file again, so it cannot be a pipe",
        ));
    }
    let survey = Survey::new(keys, family.file_use, &sizes, target).map_err(at_path)?;
    if survey.count == 0 {
        return Err(Problem::new(span, format!("{} holds no keys", path.display())));
    }
    if family.file_use == FileUse::Whole {
        root.require("sizes", &help)?;
    } else if let Some(n) = sizes.last().filter(|&&n| n > survey.count) {
        let message =
            format!("{} has {} {}, fewer than {n}", path.display(), survey.count, family.sizes);
        let help = "use smaller sizes, or leave `sizes` out to take all of the file";
        return Err(Problem::new(root.require("sizes", help)?.span(), message).help(help));
    }
    let sizes = survey.sizes.iter().map(|(n, keys)| (*n, KeySource::File(keys.clone()))).collect();
    Ok((
        sizes,
        Some((survey, crate::base::hash::file(path).map_err(|cause| at_path(cause.into()))?)),
    ))
}

/// How large heapfit may build, where it picks the sizes.
fn effort(
    root: &Section,
    base: &Settings,
    family: &Family,
    target: Option<u64>,
) -> Checked<Option<u64>> {
    let is_picked = root.get("sizes").is_none() && !matches!(base.source, KeySource::File(_));
    if let Some(node) = root.get("effort").filter(|_| !is_picked) {
        let help = "leave out `effort`, or `sizes` and any key file";
        return Err(
            Problem::new(node.span(), "`effort` is for sizes that heapfit picks").help(help)
        );
    }
    let (own, lines) =
        (EFFORT.read(&root.values(&[EFFORT.field])?), base.input.as_ref().map(|input| input.lines));
    let effort =
        target.filter(|_| is_picked).map(|target| own.unwrap_or(ladder::effort(family, target)));
    Ok(effort.map(|effort| effort.min(lines.unwrap_or(effort))))
}

pub fn spec<'a>(path: &Path, text: &str, registry: &'a Registry) -> Checked<Spec<'a>> {
    let document =
        DeTable::parse(text).map_err(|e| Problem::new(e.span().unwrap_or(0..0), e.message()))?;
    let root = Section::new(document.get_ref(), 0..0, folder_of(path))?;
    let families = registry.families();
    // Every family has the same sections, and a mistyped `family` is best named as such.
    families.iter().take(1).try_for_each(|any| root.allow("field", &shape::root(any, registry)))?;
    let own = root.values(&[TITLE.field, NOTES.field, SEED.field])?;
    let family_names: Vec<&str> = families.iter().map(|family| family.name).collect();
    let node = root.require("family", &format!("choose from {}", family_names.join(", ")))?;
    let family = families[choose(node, "family", &family_names)?];
    let metrics = family.all_metrics();

    let base =
        Settings::read([root.child("keys")?, root.child("workload")?], family)?.with_input()?;
    let target = target(&root, &base, family)?;
    let (mut candidates, origins) = variants::read(&root, family, registry)?;
    let in_bytes = Scale::of(&root, family).in_bytes;
    if let Some(origin) = origins.iter().find(|origin| in_bytes && !origin.variant.takes_bytes) {
        let able = registry.of(family.name).filter(|v| v.takes_bytes).map(|v| &*v.name);
        let message = format!("`{}` takes a capacity in entries, not bytes", origin.variant.name);
        return Err(Problem::new(origin.table.require("use", "")?.span(), message).help(format!(
            "count entries in `sizes`, or choose from {}",
            Vec::from_iter(able).join(", ")
        )));
    }
    let (sizes, key_file) = sizes(&root, &base, family, target.as_ref().map(|target| target.0))?;
    let ((sizes, keys), (survey, key_file)): ((Vec<_>, _), _) =
        (sizes.into_iter().unzip(), key_file.unzip());
    if candidates.len() * sizes.len() > MAX_CELLS {
        let message = format!(
            "the spec has {} cells; the limit is {MAX_CELLS}",
            candidates.len() * sizes.len()
        );
        return Err(Problem::new(root.get("sizes").map_or(0..0, |node| node.span()), message));
    }

    let params = candidates.iter().map(|candidate| candidate.params.clone()).collect();
    for (name, value) in candidates.iter_mut().flat_map(|candidate| &mut candidate.params) {
        *value = secret::mask_setting(name, value);
    }
    let source = secret::mask(&redaction::redact_commands(text, &mut candidates, &origins));

    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let mut inputs = BTreeMap::from([("spec".into(), crate::base::hash::hash_spec_text(text))]);
    inputs.extend(key_file.map(|hash| ("key file".into(), hash)));
    inputs.extend(base.input.iter().map(|input| ("input".into(), input.fingerprint.clone())));
    let plan = Plan {
        title: secret::mask(&TITLE.read(&own).unwrap_or_else(|| name.clone())),
        name,
        path: path.to_string_lossy().into(),
        source,
        inputs,
        code: BTreeMap::new(),
        notes: secret::mask(&NOTES.read(&own).unwrap_or_default()),
        family: family.name.into(),
        item: if in_bytes { "byte" } else { base.input.as_ref().map_or(family.item, |_| "line") }
            .into(),
        effort: effort(&root, &base, family, target.as_ref().map(|target| target.0))?,
        in_bytes,
        is_unrelated: variants::are_unrelated(&candidates, &origins),
        goal: None,
        metrics,
        seed: SEED.read(&own),
        sizes,
        keys: base.keys.clone(),
        keys_repeat: base.source.repeats() && family.file_use == FileUse::Items,
        workload: base.workload.clone(),
        target: target.as_ref().map(|(n, at)| Target {
            n: *n,
            keys: at.keys.clone(),
            workload: at.workload.clone(),
            typical_from: survey.as_ref().map_or(0, |survey| survey.typical_from(*n)),
            key_ratio: survey.as_ref().and_then(|survey| survey.key_ratio(*n)),
        }),
        variants: candidates,
        budgets: Vec::new(),
    };

    let mut spec = Spec {
        plan,
        variants: origins.iter().map(|origin| origin.variant).collect(),
        keys,
        params,
        targets: Vec::new(),
        is_default_effort: root.get("effort").is_none(),
        input: base.input.clone(),
    };

    for cell in spec.cells() {
        let origin = &origins[cell.variant];
        origin
            .variant
            .validate(&spec.setup(cell))
            .map_err(|invalid| base.locate(origin, invalid, cell.n))?;
    }
    spec.plan.goal = goal::read(&root, &spec.plan, family)?;
    let largest = spec.plan.sizes[spec.plan.sizes.len() - 1];
    let mut production =
        Vec::from_iter((0..origins.len()).map(|variant| spec.setup(Cell { variant, n: largest })));
    let ceilings = origins.iter().map(|origin| ceiling::read(&origin.table));
    let ceilings = ceilings.collect::<Checked<Vec<_>>>()?;
    for (candidate, ceiling) in spec.plan.variants.iter_mut().zip(&ceilings) {
        // With no target, it still bounds the most that fits.
        (candidate.largest_n, candidate.at_target) =
            (ceiling.n, ceiling.bound(Model::default(), 0));
    }
    if let Some((n, at)) = target {
        let keys = match (&at.source, survey) {
            (KeySource::File(_), Some(survey)) => KeySource::File(survey.target),
            (source, _) => source.clone(),
        };
        for (variant, origin) in origins.iter().enumerate() {
            let setup = super::setup(&spec.plan, Cell { variant, n }, &keys, &at.workload);
            let setup = Setup { params: spec.params[variant].clone(), ..setup };
            origin.variant.validate(&setup).map_err(|invalid| at.locate(origin, invalid, n))?;
            spec.plan.variants[variant].at_target =
                ceilings[variant].bound(origin.variant.expect(&setup), n);
            spec.targets.push(setup.clone());
            production[variant] = setup;
        }
    }
    if let Some(Goal::Choose(Choice { objective: None, require, .. })) = &spec.plan.goal {
        for (place, setup) in production.into_iter().enumerate() {
            spec.plan.variants[place].meets =
                goal::sizes_that_meet(spec.variants[place], setup, &ceilings[place], require);
        }
    }
    let budgets = root.children("budget")?;
    spec.plan.budgets = budgets
        .iter()
        .map(|table| budget::read(table, &spec.plan, family))
        .collect::<Checked<_>>()?;
    Ok(spec)
}
