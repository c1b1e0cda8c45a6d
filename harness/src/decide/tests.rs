//! The choice on made-up results, against a plain reading of the rules.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::record::goal::Requirement;
use crate::record::{Expect, Status};

/// A figure as (low, high), where it is known.
type Made = Option<(u32, u32)>;

fn made() -> impl Strategy<Value = Made> {
    prop::option::weighted(
        0.9,
        (0..100u32, prop_oneof![Just(0), 0..20u32]).prop_map(|(low, width)| (low, low + width)),
    )
}

fn figure(made: Made) -> figure::Figure<'static> {
    let row = |(low, high): (u32, u32)| {
        from_model(1, &SIZE, Expect::between(low.into(), f64::from(low + high) / 2.0, high.into()))
    };
    made.map(row).ok_or(Unknown { metric: "n", n: 1, is_refuted: false })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]
    #[test]
    fn the_choice_breaks_no_requirement_and_nothing_better_qualifies(
        results in prop::collection::vec((0..10u8, made(), made(), made()), 1..8),
        (min, max, maximize) in (0..60u32, 40..120u32, any::<bool>()),
    ) {
        let require = vec![
            Requirement { metric: "a".into(), min: Some(min.into()), max: None },
            Requirement { metric: "b".into(), min: None, max: Some(max.into()) },
        ];
        let choice = Choice { objective: Some("c".into()), maximize, require, for_each: None, n: None };
        let labels: Vec<String> = (0..results.len()).map(|i| i.to_string()).collect();
        let contenders = results.iter().zip(&labels).map(|(&(luck, objective, a, b), label)| Contender {
            label,
            barred: [Loss::Bound, Loss::Failed(Status::OutOfMemory, 1)].get(usize::from(luck)).copied(),
            objective: figure(objective),
            required: vec![figure(a), figure(b)],
            bracket: None,
        });
        let ranking = rank(&choice, contenders.collect());

        let qualifies = |&(luck, objective, a, b): &(u8, Made, Made, Made)| {
            objective.filter(|_| luck > 1 && a.is_some_and(|a| a.0 >= min) && b.is_some_and(|b| b.1 <= max))
        };
        let qualified: Vec<(u32, u32)> = results.iter().filter_map(qualifies).collect();
        prop_assert_eq!(ranking.0.len(), results.len());
        prop_assert_eq!(ranking.chosen().next().is_none(), qualified.is_empty());
        let score = |(low, high): (u32, u32)| i64::from(low + high) * if maximize { -1 } else { 1 };
        let of = |contender: &Contender| qualifies(&results[contender.label.parse::<usize>().unwrap()]);
        if let Some(first) = ranking.chosen().next() {
            let best = of(first).unwrap();
            prop_assert!(qualified.iter().all(|&other| score(best) <= score(other)));
            for (contender, loss) in &ranking.0 {
                let ties = of(contender).is_some_and(|own| own.0 <= best.1 && best.0 <= own.1);
                prop_assert_eq!(loss.is_none(), ties);
            }
        }
    }
}
