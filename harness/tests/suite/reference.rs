//! The models, against values computed to 50 digits.

use heapfit::Expect;
use heapfit::internals::{Estimate, Reading, bounds, interval, judge, risk};
use heapfit::models::{Occupancy, bloom, fingerprint};
use serde_json::Value;

pub struct Case(Value);

impl Case {
    pub fn f(&self, input: &str) -> f64 {
        self.0["inputs"][input].as_f64().unwrap()
    }

    pub fn u(&self, input: &str) -> u64 {
        self.0["inputs"][input].as_u64().unwrap()
    }

    #[track_caller]
    pub fn expect(&self, name: &str, found: f64, tolerance: f64) {
        let expected = self.0["expected"][name].as_f64().unwrap();
        assert!(
            (found - expected).abs() <= tolerance * expected.abs(),
            "{name} = {found} in {}",
            self.0
        );
    }
}

pub fn cases(model: &str) -> Vec<Case> {
    let all: Vec<Value> = serde_json::from_str(include_str!("../data/reference.json")).unwrap();
    let cases: Vec<Case> =
        all.into_iter().filter(|case| case["model"] == model).map(Case).collect();
    assert!(!cases.is_empty(), "no cases for {model}");
    cases
}

#[test]
fn bloom_filters() {
    for case in cases("bloom_size") {
        let m = bloom::bits_for(case.u("n"), case.f("p"));
        case.expect("m", m as f64, 0.0);
        case.expect("k", bloom::best_hashes(case.u("n"), m).into(), 0.0);
    }
    for case in cases("bloom") {
        let (n, m, k) = (case.u("n"), case.u("m"), case.u("k"));
        let bits = Occupancy::new(m as f64, (n * k) as f64);
        case.expect("fill", bits.fill, 1e-12);
        case.expect("set_bits_variance", bits.variance, 1e-12);
        let (p, cv) = bloom::rate(n, m, k as u32);
        let (rate, spread) =
            if m < 2 * k * k { ("fp_exact", "cv_exact") } else { ("fp_corrected", "cv_approx") };
        case.expect(rate, p, 1e-12);
        case.expect(spread, cv, 1e-12);
        case.expect("fp_exact", p, 3e-3);
    }
}

#[test]
fn fingerprints() {
    for case in cases("hash_floor") {
        case.expect("floor", fingerprint::floor(case.u("n"), case.f("bits")), 1e-12);
        case.expect("fp", fingerprint::with_floor(case.u("n"), case.f("bits"), case.f("p")), 1e-12);
    }
    for case in cases("fingerprint_set") {
        let (n, bits) = (case.u("n"), case.u("bits") as u32);
        case.expect("fp", fingerprint::rate(n, bits, 1).0, 1e-12);
        case.expect("distinct", fingerprint::distinct(n, bits)[1] as f64, 1e-6);
    }
    for case in cases("fingerprint_sets") {
        case.expect(
            "fp",
            fingerprint::rate(case.u("n"), case.u("bits") as u32, case.u("d") as u32).0,
            1e-12,
        );
    }
}

#[test]
fn risk_over_runs() {
    for case in cases("run_risk") {
        // A risk that rounds to certainty no longer tells the rate.
        let risk = case.0["expected"]["risk"].as_f64().unwrap();
        let rate = risk::rate_for(risk, case.u("n"), case.u("runs"));
        assert!(
            !(1e-300..0.999).contains(&risk) || (rate / case.f("p") - 1.0).abs() < 1e-9,
            "{}",
            case.0
        );
    }
    for case in cases("run_horizon") {
        case.expect("first_run", risk::first_run(case.f("p"), case.u("n"), case.f("risk")), 1e-12);
    }
}

#[test]
fn information_bounds() {
    for case in cases("exact_set_bound") {
        case.expect(
            "bits_per_key",
            bounds::set_bits(case.u("n"), case.f("universe"), 0.0) / case.f("n"),
            1e-12,
        );
    }
    for case in cases("filter_bound") {
        let bits = bounds::set_bits(case.u("n"), case.f("universe"), case.f("p"));
        case.expect("bits_per_key", bits / case.f("n"), 1e-12);
    }
}

#[test]
fn intervals_and_verdicts() {
    for case in cases("clopper_pearson") {
        let (low, high) =
            interval::clopper_pearson(case.u("events"), case.u("trials"), case.f("alpha"));
        case.expect("low", low, 1e-9);
        case.expect("high", high, 1e-9);
    }
    for case in cases("events_needed") {
        case.expect("z", interval::z(case.f("family_alpha") / case.f("cells")), 1e-9);
    }
    for case in cases("verdict") {
        let reading =
            Reading::Rate { events: case.u("events"), trials: case.u("trials"), dispersion: 1.0 };
        let range =
            interval::clopper_pearson(case.u("events"), case.u("trials"), 0.01 / case.f("cells"));
        let estimate = Estimate { value: reading.value(), range: Some(range) };
        let verdict = judge(reading, estimate, Expect::Rate { p: case.f("p"), cv: 0.0 });
        assert_eq!(verdict.name().replace('-', "_"), case.0["expected"]["verdict"], "{}", case.0);
    }
}

#[test]
fn one_sample_has_no_interval() {
    assert_eq!(Estimate::of(Reading::Mean { count: 1, mean: 3.0, variance: 0.0 }).range, None);
}

proptest::proptest! {
    #![proptest_config(crate::common::seeded(200))]
    #[test]
    fn interval_ends_have_the_binomial_tails(trials in 1u64..3000, share in 0.0..=1.0f64) {
        use statrs::distribution::{Binomial, DiscreteCDF};
        let events = (share * trials as f64).round() as u64;
        let (low, high) = interval::clopper_pearson(events, trials, 0.01);
        if events < trials {
            crate::common::assert_close(Binomial::new(high, trials).unwrap().cdf(events), 0.005, 1e-6);
        }
        if events > 0 {
            crate::common::assert_close(Binomial::new(low, trials).unwrap().sf(events - 1), 0.005, 1e-6);
        }
    }
}
