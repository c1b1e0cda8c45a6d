//! These families' models, against values computed to 50 digits and against other libraries.

use crate::common::assert_close;
use crate::reference::{Case, cases};
use heapfit::Expect;
use heapfit::internals::cache::{Che, lru_survivors};
use heapfit::internals::codes::{self, GatingFilter};
use heapfit::internals::ring::Shares;
use heapfit::internals::zipf::Zipf;
use heapfit::internals::{Estimate, Reading, Verdict, frequency, interval, judge};
use statrs::distribution::{DiscreteCDF, Poisson};

fn law(case: &Case) -> Zipf {
    Zipf::new(case.u("distinct"), case.f("s"))
}

#[test]
fn short_codes() {
    for case in cases("short_code") {
        let attempts = codes::attempts(case.u("n"), case.u("universe"), case.f("p"));
        case.expect("attempts", attempts, 1e-12);
    }
    for case in cases("short_code_gated") {
        let gate = GatingFilter {
            space: case.u("universe"),
            bits: case.u("m"),
            hashes: case.u("k") as u32,
        };
        let (attempts, unreachable) = gate.after(case.u("n")).unwrap();
        case.expect("attempts", attempts, 1e-12);
        case.expect("unreachable_now", unreachable, 1e-12);
        case.expect("never_issued", gate.never_issued(), 1e-12);
    }
}

#[test]
fn rings() {
    for case in cases("ring") {
        let law = Shares { nodes: case.f("nodes"), points: case.f("vnodes"), keys: case.f("keys") };
        let square = Shares { keys: f64::INFINITY, ..law }.mean_square_cv();
        case.expect("cv_rms", square.sqrt(), 1e-12);
        case.expect("cv_rms_sampled", law.mean_square_cv().sqrt(), 1e-12);
        case.expect("moved", law.moved().0, 1e-12);
        case.expect("moved_sd", law.moved().1, 1e-12);
        if law.nodes > 1.0 {
            case.expect("cv2_variance", square * square / law.shape(), 1e-12);
        }
    }
    // The longest of N random arcs is the harmonic number over N.
    for nodes in [2, 3, 100] {
        let law = Shares { nodes: nodes.into(), points: 1.0, keys: f64::INFINITY };
        assert_close(law.imbalance(), (1..=nodes).map(|i| 1.0 / f64::from(i)).sum(), 1e-9);
    }
}

#[test]
fn caches() {
    for case in cases("lru_scan") {
        let later = case.u("filler") + case.u("scan");
        case.expect(
            "survivors",
            lru_survivors(case.u("capacity"), case.u("hot"), later) as f64,
            0.0,
        );
    }
    for case in cases("che") {
        let che = Che::new(case.u("capacity"), &law(&case)).unwrap();
        case.expect("time", che.time, 1e-9);
        case.expect("hit_rate", che.hit_rate, 1e-9);
    }
}

#[test]
fn frequencies() {
    for case in cases("count_min") {
        let (depth, failure) = (case.u("depth"), (-case.f("depth")).exp());
        case.expect("failure", failure, 1e-12);
        let excess = frequency::count_min_excess(case.u("total"), case.u("width"), depth, failure);
        case.expect("max_excess", excess, 1e-12);
    }
    for case in cases("space_saving") {
        let (law, excess) =
            (law(&case), frequency::space_saving_excess(case.u("total"), case.u("counters")));
        case.expect("max_excess", excess, 1e-12);
        case.expect("kth_count", case.f("total") * law.chance(case.f("top")), 1e-9);
        let needed = frequency::counters_to_hold(case.u("top"), &law);
        case.expect("counters_to_hold_top", needed as f64, 0.0);
    }
    for case in cases("sample_recall") {
        let recall = frequency::sample_recall(case.u("sample"), case.u("top"), &law(&case));
        case.expect("recall", recall, 1e-9);
    }
}

#[test]
fn the_ends_of_a_counts_interval_have_the_poisson_tails() {
    for events in [1, 7, 7000, 3_000_000] {
        let (low, high) = interval::poisson(events as f64, 0.01);
        assert_close(Poisson::new(high).unwrap().cdf(events), 0.005, 1e-4);
        assert_close(Poisson::new(low).unwrap().sf(events - 1), 0.005, 1e-4);
    }
    assert_close(interval::poisson(0.0, 0.05).1, -(0.025f64.ln()), 1e-9);
}

#[test]
fn a_root_mean_square_is_judged_by_its_gamma_law() {
    let verdict = |cv: f64, rings: f64| {
        let reading = Reading::Rms { mean_square: cv * cv, shape: rings };
        judge(reading, Estimate::of(reading), Expect::Rms { value: 1.0, shape: 1.0 })
    };
    assert_eq!(verdict(1.01, 2000.0), Verdict::Agree);
    assert_eq!(verdict(1.1, 2000.0), Verdict::Disagree);
    assert_eq!(verdict(0.9, 2000.0), Verdict::Disagree);
    assert_eq!(verdict(1.1, 30.0), Verdict::TooFewEvents);
    // One draw of an exponential law.
    let (low, high) = interval::gamma_mean(1.0, 1.0, 0.1);
    assert_close(low, -1.0 / 0.05f64.ln(), 1e-9);
    assert_close(high, -1.0 / 0.95f64.ln(), 1e-9);
}
