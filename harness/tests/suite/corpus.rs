//! Replays the fit on the recorded builds of real structures, against their true sizes.

use crate::common::{Row, Sandbox, checkout};

/// The fit of one structure's live bytes, and what it really took.
struct Case {
    fit: Row,
    real: f64,
}

impl Case {
    fn error(&self) -> f64 {
        self.fit.value.unwrap() / self.real - 1.0
    }

    /// The ends of its range, as shares of its value.
    fn range(&self) -> [f64; 2] {
        [self.fit.low, self.fit.high].map(|end| end.unwrap() / self.fit.value.unwrap() - 1.0)
    }

    fn holds(&self) -> bool {
        (self.fit.low.unwrap()..=self.fit.high.unwrap()).contains(&self.real)
    }

    fn is_narrow(&self) -> bool {
        self.range().iter().all(|end| end.abs() <= 0.03)
    }
}

fn cases(part: &str, metric: &str) -> Vec<Case> {
    let sandbox = Sandbox::new();
    let files =
        std::fs::read_dir(checkout("corpus/records")).unwrap().map(|entry| entry.unwrap().path());
    let mut files = Vec::from_iter(
        files.filter(|file| file.file_name().unwrap().to_str().unwrap().starts_with(part)),
    );
    files.sort();
    for file in &files {
        sandbox.write(
            &format!("results/latest/{}", file.file_name().unwrap().display()),
            std::fs::read(file).unwrap(),
        );
    }
    sandbox.exits(0, "report");
    let mut cases = Vec::new();
    for file in files {
        let name = file.file_stem().unwrap().display();
        let table = if metric == "footprint_bytes" { "timings" } else { "results" };
        let rows = sandbox.rows(&format!("reports/latest/{name}/{table}.csv"));
        let target = rows.0.iter().map(|row| row.n).max().unwrap();
        for real in rows
            .0
            .iter()
            .filter(|row| (row.n, &*row.metric, &*row.source) == (target, metric, "measured"))
        {
            let fit = rows.find(&real.variant, target, metric, "fit").clone();
            cases.push(Case { fit, real: real.value.unwrap() });
        }
    }
    cases
}

/// The median error, and the shares that hold the truth and that are narrow. `--nocapture` shows more.
fn marks(cases: &[Case]) -> (f64, f64, f64) {
    for case in cases {
        let ([low, high], missed) =
            (case.range().map(|end| 100.0 * end), if case.holds() { "" } else { "missed" });
        println!(
            "{:20} {:+8.3}% in {low:+6.1} to {high:+6.1}% {missed}",
            case.fit.variant,
            100.0 * case.error()
        );
    }
    let mut errors = Vec::from_iter(cases.iter().map(|case| case.error().abs()));
    errors.sort_by(f64::total_cmp);
    let [held, narrow] =
        [Case::holds, Case::is_narrow].map(|test| cases.iter().filter(|case| test(case)).count());
    let median = f64::midpoint(errors[(errors.len() - 1) / 2], errors[errors.len() / 2]);
    println!(
        "Of {}: {held} hold, {narrow} are narrow, and the median error is {:.3}%.",
        cases.len(),
        100.0 * median
    );
    (median, held as f64 / cases.len() as f64, narrow as f64 / cases.len() as f64)
}

#[test]
fn every_structure_gets_a_range_that_holds() {
    for (part, count) in [("tuning", 27), ("held-out", 16)] {
        let cases = cases(part, "live_bytes");
        let (median, held, narrow) = marks(&cases);
        assert_eq!(cases.len(), count);
        assert!(median <= 0.005 && held >= 0.95 && narrow >= 0.6, "{part}");
    }
}

#[test]
fn so_does_its_peak() {
    let (median, held, _) = marks(&cases("", "peak_bytes"));
    assert!(median <= 0.005 && held >= 0.95);
}

/// These are the values that the README and docs/figures.md state.
#[test]
fn footprints_are_projected_as_accurately_as_is_published() {
    for (part, count, max_median, max_too_low) in
        [("tuning", 27, 0.0205, 0), ("held-out", 16, 0.0285, 1)]
    {
        let cases = cases(part, "footprint_bytes");
        let (median, ..) = marks(&cases);
        let too_low = cases.iter().filter(|case| case.real > case.fit.high.unwrap());
        let too_low = Vec::from_iter(too_low.map(|case| &case.fit.variant));
        assert_eq!(cases.len(), count);
        assert!(median <= max_median && too_low.len() <= max_too_low, "{median} {too_low:?}");
    }
}
