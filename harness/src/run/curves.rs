//! Works out the curves that plots draw behind the measurements, since reports have no models.

use crate::base::number;
use crate::models::steps;
use crate::record::metric::LIVE_BYTES;
use crate::record::{Cell, MAX_PLOTTED, ModelCurves};
use crate::spec::Spec;

/// The points of `curve` that a straight line between their neighbours would miss by 0.3%.
fn corners(curve: &[(u64, u64)]) -> Vec<(u64, u64)> {
    let mut kept: Vec<(u64, u64)> = curve.first().copied().into_iter().collect();
    for pair in curve.windows(2).skip(1) {
        let [(x0, y0), (x1, y1), (x2, y2)] =
            [kept[kept.len() - 1], pair[0], pair[1]].map(|(n, bytes)| (n as f64, bytes as f64));
        if (y0 + (y2 - y0) * (x1 - x0) / (x2 - x0) - y1).abs() > 0.003 * y1 {
            kept.push(pair[0]);
        }
    }
    kept.extend(curve.last().filter(|_| curve.len() > 1));
    kept
}

fn staircase(spec: &Spec, variant: usize, largest: u64) -> Option<Vec<(u64, u64)>> {
    let plan = &spec.plan;
    let target =
        plan.target.as_ref().filter(|_| plan.target_is_alike()).map_or(0, |target| target.n);
    let mut setup = spec.setup(Cell { variant, n: largest });
    let mut live = |n: u64| {
        setup.n = n;
        spec.variants[variant].validate(&setup).map_err(drop)?;
        spec.variants[variant]
            .expect(&setup)
            .get(&LIVE_BYTES)
            .map(|bytes| bytes.value() as u64)
            .ok_or(())
    };
    // Traced from size to size, so that it passes through each measured point.
    let sizes =
        plan.sizes.iter().copied().filter(|&n| n <= largest).step_by(plan.sizes.len().div_ceil(20));
    let mut stops: Vec<u64> = sizes.chain([largest, largest.max(target)]).collect();
    stops.dedup();
    let mut curve = Vec::new();
    for pair in stops.windows(2) {
        curve.pop();
        curve.extend(corners(&steps::trace(pair[0]..=pair[1], 2, &mut live).ok()?));
    }
    Some(curve)
}

/// The curves for the cells of `spec` that a run has, in any of its shards.
pub fn curves(spec: &Spec, cells: &[Cell]) -> ModelCurves {
    let Some(largest) = cells.iter().map(|cell| cell.n).max() else {
        return ModelCurves::default();
    };
    let variants = cells
        .chunk_by(|a, b| a.variant == b.variant)
        .map(|cells| cells[0].variant)
        .take(MAX_PLOTTED);
    let staircases = variants
        .filter_map(|i| Some((spec.plan.variants[i].label.clone(), staircase(spec, i, largest)?)));
    let mut curves = ModelCurves { staircases: staircases.collect(), bound: Vec::new() };
    if let Some(bound) = spec.variants[0].family.bound {
        let setup = spec.setup(Cell { n: largest, ..cells[0] });
        // Close together at high rates, where the curve bends on a logarithmic axis.
        let rates =
            std::iter::successors(Some(0.5f64), |&p| Some(p.powf(1.25)).filter(|&p| p > 1e-90));
        let round = |x: f64| number::round(x, 4);
        curves.bound = rates.map(|p| (round(p), round(bound(&setup, p)))).collect();
    }
    curves
}
