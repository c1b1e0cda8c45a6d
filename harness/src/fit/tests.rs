//! The fit on made-up curves, whose bytes are known at every n.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::models::{allocator::Allocator, steps};
use crate::record::{Creep, Sample, Step};

const END: u64 = 200_000;

/// A block that grows by `ratio` whenever it is full, beside a cost for each item.
#[derive(Clone, Copy, Debug)]
struct Table {
    fixed: u64,
    each: u64,
    slot: u64,
    ratio: f64,
    first: u64,
}

impl Table {
    fn capacities(self) -> impl Iterator<Item = u64> {
        std::iter::successors(Some(self.first), move |&slots| {
            Some((slots as f64 * self.ratio) as u64)
        })
    }

    fn live(self, n: u64) -> u64 {
        self.fixed
            + self.each * n
            + self.slot * self.capacities().find(|&slots| slots >= n).unwrap()
    }

    fn steps(self, n: u64) -> Vec<Step> {
        let step = |full: u64| {
            let (before, after) = (self.live(full), self.live(full + 1));
            Step { since: full, n: full + 1, before, after, peak: after + self.slot * full }
        };
        self.capacities().take_while(|&full| full < n).map(step).collect()
    }

    fn peak(self, n: u64) -> u64 {
        self.steps(n).iter().map(|step| step.peak).fold(self.live(n), u64::max)
    }

    fn law(self) -> Law {
        law(|n| (self.live(n), self.peak(n)), |n| self.steps(n))
    }
}

fn law(bytes: impl Fn(u64) -> (u64, u64), steps: impl Fn(u64) -> Vec<Step>) -> Law {
    let growth = |end: u64| {
        let marks =
            [0, end / 256, end / 128, end / 64].into_iter().chain((1..=32).map(|i| end * i / 32));
        let sample = |n: u64| Sample {
            n,
            live: bytes(n).0,
            peak: bytes(n).1,
            allocated: bytes(n).0 + 4096,
            ..Sample::default()
        };
        let (timeline, live) = (marks.map(sample).collect(), bytes(end).0);
        Growth {
            timeline,
            steps: steps(end),
            finish_live: live,
            finish_peak: live,
            curve: steps::grid(end, end, 24, 6).into_iter().map(|n| (n, bytes(n).into())).collect(),
            ..Growth::default()
        }
    };
    let total = |n: u64| Total::new(n, bytes(n).0 as f64, bytes(n).1 as f64, &growth(n));
    Law::fit([END / 100, END / 10, END].map(total).into(), &growth(END), Added::default(), 0.0)
        .unwrap()
}

fn smooth(bytes: impl Fn(f64) -> f64) -> Law {
    law(|n| (bytes(n as f64) as u64, bytes(n as f64) as u64), |_| Vec::new())
}

/// As another process is weighed: with no steps, and with a tolerance.
fn weighed(bytes: impl Fn(u64) -> u64, target: u64) -> Law {
    let sizes = [0].into_iter().chain(steps::grid(END, target, 16, 5));
    let timeline = sizes.map(|n| Sample::of(n, bytes(n))).collect();
    let growth = Growth { timeline, finish_live: bytes(END), ..Growth::default() };
    let total = |n: u64| Total::new(n, bytes(n) as f64, 0.0, &Growth::default());
    Law::fit([END / 10, END].map(total).into(), &growth, Added::default(), 8192.0).unwrap()
}

#[track_caller]
fn assert_holds(found: Projection, truth: f64) {
    assert!((found.low..=found.high).contains(&truth), "{found:?} {truth}");
}

#[track_caller]
fn assert_narrow(found: Projection, truth: f64) {
    assert_holds(found, truth);
    assert!(!found.is_rough(), "{found:?}");
}

fn tables() -> impl Strategy<Value = Table> {
    let ratios = prop::sample::select(vec![1.25, 1.5, 2.0, 3.0]);
    (0..5000u64, 0..200u64, 4..64u64, ratios, 300..900u64)
        .prop_map(|(fixed, each, slot, ratio, first)| Table { fixed, each, slot, ratio, first })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_staircase_is_in_its_range_which_is_narrow_unless_the_target_is_at_a_step(table in tables(), n in 2 * END..500 * END) {
        for (size, truth) in [(Size::Live, table.live(n)), (Size::Peak, table.peak(n))] {
            let found = table.law().at(size, n);
            assert_holds(found, truth as f64);
            let is_near = table.capacities().take(99).any(|full| (full as f64 / n as f64 - 1.0).abs() < 0.01);
            prop_assert!(!found.is_rough() || found.doubt == Doubt::NearStep && is_near, "{found:?}");
        }
    }

    #[test]
    fn a_resize_series_of_any_ratio_is_inside_its_bounds(table in tables(), ratio in 1.2..3.0f64, n in 2 * END..500 * END) {
        let table = Table { ratio, ..table };
        assert_holds(table.law().at(Size::Live, n), table.live(n) as f64);
    }

    #[test]
    fn the_inverse_fits_and_wastes_little(table in tables(), gib in 1..100u64) {
        let (law, bytes) = (table.law(), gib << 30);
        let n = law.largest_within(Size::Peak, bytes as f64).unwrap();
        prop_assert!(table.peak(n) <= bytes);
        prop_assert!(table.peak(n + n / 20) as f64 > 0.95 * bytes as f64);
    }

    #[test]
    fn a_law_is_like_itself_and_unlike_a_dearer_one(table in tables()) {
        let dearer = Table { each: table.each + 16, ..table };
        prop_assert!(table.law().is_like(&table.law(), 100 * END, 0.005));
        prop_assert!(!table.law().is_like(&dearer.law(), 100 * END, 0.005));
    }

    #[test]
    fn a_power_of_n_is_carried_on_beside_a_cost_for_each_item(each in 0..100u64, power in 0.5..2.0f64, n in 30 * END..100 * END) {
        let bytes = |n: f64| each as f64 * n + 500.0 * n.powf(power);
        let found = smooth(bytes).at(Size::Live, n);
        assert_holds(found, bytes(n as f64));
        prop_assert!((found.value / bytes(n as f64) - 1.0).abs() < 0.03, "{found:?}");
    }

    #[test]
    fn waves_that_repeat_with_each_doubling_need_no_name(phase in 0.0..6.3f64, n in 30 * END..100 * END) {
        let bytes = |n: f64| n * (40.0 + 4.0 * (std::f64::consts::TAU * n.max(1.0).log2() + phase).sin());
        assert_narrow(smooth(bytes).at(Size::Live, n), bytes(n as f64));
    }

    #[test]
    fn one_stray_reading_changes_nothing(place in 0..79usize, n in 30 * END..100 * END) {
        let stray = steps::grid(END, n, 16, 5).into_iter().nth(place);
        let law = weighed(|n| 56 * n + if Some(n) == stray { 300_000 } else { 0 }, n);
        assert_narrow(law.at(Size::Live, n), 56.0 * n as f64);
    }
}

#[test]
fn a_table_is_described_by_its_slots() {
    let law = Table { fixed: 0, each: 32, slot: 16, ratio: 2.0, first: 512 }.law();
    let terms = law.terms(10_000_000, law.at(Size::Live, 10_000_000));
    let [Term::Each(each), Term::Tables { count: 1, slot: 16, load, .. }] = terms[..] else {
        panic!("{terms:?}")
    };
    assert!((each - 32.0).abs() < 0.01 && load > 0.999);
    assert_eq!(law.next_step(END), Some(262_145));
}

#[test]
fn n_log_n_is_not_taken_for_a_line() {
    let bytes = |n: f64| 8.0 * n * n.max(1.0).log2();
    assert_narrow(smooth(bytes).at(Size::Live, 100 * END), bytes(100.0 * END as f64));
}

#[test]
fn a_buffer_that_has_filled_up_is_not_scaled() {
    let law = weighed(|n| 3_000_000 + 70 * n.min(END / 3), 100 * END);
    assert_narrow(law.at(Size::Live, 100 * END), (3_000_000 + 70 * (END / 3)) as f64);
}

#[test]
fn halvings_carry_on_a_line_a_table_and_an_arenas_blocks() {
    let laws: [fn(u64) -> u64; 3] =
        [|n| 5000 + 48 * n, |n| 17 * (n * 8 / 7).next_power_of_two(), |n| n.ilog2().into()];
    for law in laws {
        let points = [1000, 2000, 4000, 8000].map(|n| (n as f64, law(n) as f64));
        let found = Totals { points: &points, noise: 16.0 }.project(1_024_000.0).unwrap();
        assert_eq!(found.value.round(), law(1_024_000) as f64);
    }
}

#[test]
fn longer_ids_add_what_a_count_of_each_one_gives() {
    for allocator in Allocator::ALL {
        let added = Added::new(&[Creep { n: 20_000, size: 22, step: 1 }], allocator);
        let size = |i: u64| allocator.rounded(17 + i.to_string().len() as u64);
        let counted: u64 = (0..10_000_050).step_by(50).map(|i| 50 * (size(i) - size(0))).sum();
        assert_eq!(added.by(10_000_050.0), counted as f64);
    }
}
