//! Confidence intervals, and how many events a verdict needs.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::{bisect, gamma_below, ln_choose};

/// The chance that one interval misses: 1% shared among a thousand cells. It is fixed, so that no
/// verdict depends on which other cells ran.
pub const ALPHA: f64 = 0.01 / 1000.0;
/// Independent events that catch a 10% error over 99% of the time.
pub const EVENTS_FOR_VERDICT: f64 = 7000.0;

/// The Clopper-Pearson interval for `events` in `trials`.
pub fn clopper_pearson(events: u64, trials: u64, alpha: f64) -> (f64, f64) {
    let limit = |count: u64| upper_logit(count as f64, trials as f64, alpha / 2.0);
    let low = if events == 0 { 0.0 } else { logistic(-limit(trials - events)) };
    (low, if events >= trials { 1.0 } else { logistic(limit(events)) })
}

fn logistic(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

/// The logit of the p at which `x` or fewer events in `n` trials have chance `tail`.
///
/// statrs's Beta inverse never returns on rare events. The log of the tail is concave in the
/// logit, so Newton's method converges from any start.
fn upper_logit(x: f64, n: f64, tail: f64) -> f64 {
    let ways = ln_choose(n, x);
    let mut logit = ((x + 0.5) / (n - x - 0.5)).ln();
    for _ in 0..100 {
        let odds = logit.exp();
        // The tail over its last term, summed downwards by term ratios.
        let (mut sum, mut term, mut j) = (1.0, 1.0, x);
        while j > 0.0 && term > 1e-17 * sum {
            term *= j / ((n - j + 1.0) * odds);
            sum += term;
            j -= 1.0;
        }
        let ln_tail = ways - x * odds.recip().ln_1p() - (n - x) * odds.ln_1p() + f64::ln(sum);
        let step = (ln_tail - tail.ln()) * sum / ((n - x) * logistic(logit));
        logit += step;
        if step.abs() < 1e-11 {
            break;
        }
    }
    logit
}

/// The standard normal's two-sided critical value.
pub fn z(alpha: f64) -> f64 {
    -Normal::standard().inverse_cdf(alpha / 2.0)
}

/// Student's two-sided critical value for the mean of `count` samples, if there are two or more.
pub fn t(count: u64, alpha: f64) -> Option<f64> {
    if count > 10_000 {
        return Some(z(alpha));
    }
    Some(-StudentsT::new(0.0, 1.0, count as f64 - 1.0).ok()?.inverse_cdf(alpha / 2.0))
}

/// How much instances that differ by `cv` widen the variance of a count of `events`.
pub fn dispersion(events: f64, cv: f64, instances: u64) -> f64 {
    1.0 + events * cv * cv / instances as f64
}

/// The dispersion that equal groups of trials show, where independent trials would give each
/// group's count the variance `plain`.
pub fn observed_dispersion(counts: &[u64], plain: f64) -> f64 {
    let Some(t) = t(counts.len() as u64, ALPHA).filter(|_| plain > 0.0) else {
        return 1.0;
    };
    let (_, variance) = moments(counts.iter().map(|&count| count as f64));
    // The variance is itself an estimate, which Student's t allows for.
    let widening = (t / z(ALPHA)).powi(2).min(4.0);
    (variance / plain * widening).max(1.0)
}

/// The mean of samples and their variance, which is zero for a single one.
pub fn moments(samples: impl ExactSizeIterator<Item = f64> + Clone) -> (f64, f64) {
    let count = samples.len() as f64;
    let mean = samples.clone().sum::<f64>() / count;
    (mean, samples.map(|sample| (sample - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0))
}

/// The value that a gamma law of scale 1 stays below with chance `p`.
fn gamma_quantile(shape: f64, p: f64) -> f64 {
    let top = (shape + 10.0 * shape.sqrt() + 50.0).ln();
    bisect(-700.0, top, |ln_x| gamma_below(shape, ln_x.exp()) >= p).exp()
}

/// Garwood's interval for the expectation of a Poisson count.
pub fn poisson(events: f64, alpha: f64) -> (f64, f64) {
    let low = if events > 0.0 { gamma_quantile(events, alpha / 2.0) } else { 0.0 };
    (low, gamma_quantile(events + 1.0, 1.0 - alpha / 2.0))
}

/// The interval for the expectation of a gamma law of known `shape`, from one draw of it.
pub fn gamma_mean(drawn: f64, shape: f64, alpha: f64) -> (f64, f64) {
    let end = |p: f64| drawn * shape / gamma_quantile(shape, p);
    (end(1.0 - alpha / 2.0), end(alpha / 2.0))
}
