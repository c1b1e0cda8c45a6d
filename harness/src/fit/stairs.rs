//! Finds geometric staircases among a curve's jumps.

use super::curve::Jump;

/// Two steps give a ratio, and it takes a third to check it.
const MIN_STEPS: usize = 3;
/// Below these ratios steps blur into a line, and above them no build has room for three.
const RATIOS: std::ops::RangeInclusive<f64> = 1.05..=17.0;
/// jemalloc rounds each of the two blocks in a step up to this.
const PAGE: f64 = 4096.0;
/// What a table has besides its slots, such as a group of control bytes.
const TRAILER: f64 = 64.0;
/// Keeps an n that is exactly at a step from falling past it by rounding.
const ROUNDING: f64 = 1e-12;

/// A step may be this share of n from its place, for a table's rounding of its capacity.
const LEAST_LEEWAY: f64 = 0.01;
/// A shard's count is Poisson: four deviations, for one of 64 shards, are this over the root of n.
const SHARD_LEEWAY: f64 = 32.0;
/// With more leeway, chance jumps would pass for steps.
const MOST_LEEWAY: f64 = 0.15;
/// No step is sought further than this ratio below its place. It only bounds the search.
const SEARCH: f64 = 1.5;
/// A rise may be this share off, for the steady growth that was taken out of it.
const RISE_SLACK: f64 = 0.02;
/// Rounding to pages may explain up to this share of a small rise.
const MOST_ROUNDING: f64 = 0.7;
/// Rises within this ratio are of shards at one level, and not of one step and the next.
const SAME_LEVEL: f64 = 1.03;
/// The ratios of two steps' places and of their rises agree to within this logarithm.
const RATIOS_AGREE: f64 = 0.5;
/// Candidate ratios that are closer than this would find the same chain.
const SAME_RATIO: f64 = 1.002;
/// A chain must have shrunk by this ratio two steps down, or it is a row of equal blocks.
const LEAST_GROWTH: f64 = 1.1;
/// A chain fits nearly as well as the best with up to twice its misfit, and this much more.
const NEAR_MISFIT: f64 = 0.03;
/// Next steps whose rises are within this share of the finest are as fine as it.
const AS_FINE: f64 = 0.9;
/// A ratio is taken from this many of the last steps, as earlier ones are mostly rounding.
const RECENT: usize = 4;
/// Code grows its blocks by simple fractions: each denominator, and how many times a ratio's error
/// it may be away. Three steps can look steady by luck, so the commonest get more room.
const FRACTIONS: [(f64, f64); 7] =
    [(1.0, 4.0), (2.0, 4.0), (3.0, 1.0), (4.0, 1.0), (5.0, 1.0), (8.0, 1.0), (10.0, 1.0)];
/// A ratio is moved to a fraction by at least the first share, for rounding, and at most the second more.
const SNAP: (f64, f64) = (1e-4, 0.04);
/// A spike within this many bytes of the old block is that block: each is rounded to a page.
const OLD_BLOCK_SLACK: f64 = 1.5 * PAGE;
/// Later steps may fall this many times further from their places than the two that were seen.
const SCATTER_MARGIN: f64 = 1.5;
/// No step is placed better than this share, since the items before it are counted whole.
const LEAST_SCATTER: f64 = 1e-3;

/// A block that is replaced by one `ratio` times larger whenever n has grown by that ratio.
#[derive(Clone, Debug)]
pub struct Stair {
    pub ratio: f64,
    /// The n that brought the last step that was seen.
    pub at: f64,
    /// Its bytes after that step.
    pub bytes: f64,
    /// The bytes held only during that step.
    pub spike: f64,
    /// The share by which a step may fall away from its place.
    pub scatter: f64,
    /// The share by which `ratio` may be off.
    pub ratio_error: f64,
    /// Its steps, the last first.
    pub steps: Vec<Jump>,
}

impl Stair {
    /// How many steps it takes after the last one seen, on the way to `n`. Negative for a smaller n.
    pub fn steps_to(&self, n: f64) -> f64 {
        ((n / self.at).ln() / self.ratio.ln() - ROUNDING).floor()
    }

    /// The share of n within which the step near `n` cannot be placed.
    pub fn doubt(&self, n: f64) -> f64 {
        self.scatter + self.ratio_error * self.steps_to(n).max(1.0)
    }
}

/// How far a step may be from where its neighbour puts it. Shards fill unevenly, most when small.
fn leeway(jump: &Jump) -> f64 {
    (LEAST_LEEWAY + SHARD_LEEWAY / jump.at().sqrt()).min(MOST_LEEWAY) + 2.0 * jump.placement_error()
}

/// Follows a staircase of `ratio` down from `head`. It gives the steps and their total misfit.
fn descend(jumps: &[Jump], free: &[bool], head: usize, ratio: f64) -> (Vec<usize>, f64) {
    let (mut chain, mut misfit) = (vec![head], 0.0);
    let (mut last, mut rise) = (head, jumps[head].rise);
    loop {
        let at = jumps[last].at() / ratio;
        rise /= ratio;
        let from = jumps[..last].partition_point(|jump| jump.at() < at / SEARCH);
        let fitting = (from..last).filter(|&i| free[i]).filter_map(|i| {
            let (late, off) = ((jumps[i].at() / at).ln().abs(), (jumps[i].rise - rise).abs());
            let slack = (RISE_SLACK + 2.0 * jumps[i].placement_error()) * rise
                + (2.0 * PAGE).min(MOST_ROUNDING * rise);
            (late <= leeway(&jumps[i]) && off <= slack).then_some((i, late + off / rise))
        });
        let Some((next, off)) = fitting.min_by(|a, b| a.1.total_cmp(&b.1)) else {
            return (chain, misfit);
        };
        // The last steps are the ones that the projection rests on.
        misfit += if chain.len() < MIN_STEPS { off } else { 0.0 };
        chain.push(next);
        last = next;
    }
}

/// The staircase down from `head`: of those that fit nearly as well as the best, the finest.
fn best_chain(jumps: &[Jump], free: &[bool], head: usize) -> Option<Vec<usize>> {
    let top = &jumps[head];
    let lower = (0..head)
        .filter(|&i| free[i] && jumps[i].rise > 0.0 && jumps[i].rise < top.rise / SAME_LEVEL);
    let pairs = lower.map(|i| [top.at() / jumps[i].at(), top.rise / jumps[i].rise]);
    let mut ratios: Vec<f64> =
        pairs.filter(|[a, b]| (a / b).ln().abs() < RATIOS_AGREE).flatten().collect();
    ratios.retain(|ratio| RATIOS.contains(ratio));
    ratios.sort_by(f64::total_cmp);
    ratios.dedup_by(|next, kept| *next < *kept * SAME_RATIO);
    let mut chains: Vec<_> =
        ratios.iter().map(|&ratio| descend(jumps, free, head, ratio)).collect();
    chains.retain(|(chain, _)| {
        chain.len() >= MIN_STEPS && jumps[chain[2]].rise < top.rise / LEAST_GROWTH
    });
    let best = chains.iter().map(|chain| chain.1).min_by(f64::total_cmp)?;
    chains.retain(|chain| chain.1 <= 2.0 * best + NEAR_MISFIT);
    let finest = chains.iter().map(|chain| chain.0[1]).max()?;
    // Among shards, several next steps are as fine as one another.
    chains.retain(|chain| jumps[chain.0[1]].rise > AS_FINE * jumps[finest].rise);
    chains.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).map(|chain| chain.0)
}

/// The ratio of the last steps and its error, from their places or their rises, whichever is steadier.
fn ratio(steps: &[Jump]) -> (f64, f64) {
    let recent = &steps[..steps.len().min(RECENT)];
    let estimate = |of: fn(&Jump) -> f64, blur: f64| {
        let mean =
            (of(&recent[0]) / of(&recent[recent.len() - 1])).powf(1.0 / (recent.len() - 1) as f64);
        let off = recent.windows(2).map(|pair| (of(&pair[0]) / of(&pair[1]) / mean - 1.0).abs());
        (mean, off.fold(blur, f64::max))
    };
    let by_place = estimate(Jump::at, recent[0].placement_error() + 1.0 / recent[1].at());
    let by_rise = estimate(|step| step.rise, 0.0);
    let (ratio, error) = if by_place.1 < by_rise.1 { by_place } else { by_rise };
    // A small error here is raised to a high power, so a simple fraction nearby is preferred.
    let simple = FRACTIONS.into_iter().find_map(|(parts, room): (f64, f64)| {
        let simple = (ratio * parts).round() / parts;
        (simple > 1.0 && (simple / ratio - 1.0).abs() <= (room * error).min(SNAP.1) + SNAP.0)
            .then_some(simple)
    });
    simple.map_or((ratio, error), |simple| (simple, 0.0))
}

fn stair(steps: Vec<Jump>) -> Stair {
    let (ratio, ratio_error) = ratio(&steps);
    let (last, first) = (steps[0], steps[steps.len() - 1]);
    // The rises add up to the block as rounded, and rounding does not scale. The last rise gives
    // the block itself where both its ends were rounded alike.
    let rounded = first.rise / (ratio - 1.0) + steps.iter().map(|step| step.rise).sum::<f64>();
    let scaled = last.rise * ratio / (ratio - 1.0);
    let bytes =
        if (-TRAILER..=PAGE + TRAILER).contains(&(rounded - scaled)) { scaled } else { rounded };
    // Most often what is held during a step is the old block, which has the same rounding.
    let is_old_block = (last.spike - bytes / ratio).abs() <= OLD_BLOCK_SLACK;
    let spike = if is_old_block && last.spike > 0.0 { bytes / ratio } else { last.spike };
    let off = |back: usize| (steps[back].at() * ratio.powi(back as i32) / last.at() - 1.0).abs();
    let scatter = SCATTER_MARGIN * off(1).max(off(2)) + last.placement_error() + LEAST_SCATTER;
    Stair { ratio, at: last.at(), bytes, spike, scatter, ratio_error, steps }
}

/// The staircases among `jumps`, which are in order of n.
pub fn find(jumps: &[Jump]) -> Vec<Stair> {
    let mut free = vec![true; jumps.len()];
    let mut stairs = Vec::new();
    for head in (0..jumps.len()).rev() {
        if free[head]
            && let Some(chain) = best_chain(jumps, &free, head)
        {
            chain.iter().for_each(|&i| free[i] = false);
            stairs.push(stair(chain.into_iter().map(|i| jumps[i]).collect()));
        }
    }
    stairs
}
