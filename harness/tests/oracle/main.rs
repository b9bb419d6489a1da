//! Checks verdicts on seeded random scenarios against an oracle that shares no code with the rules.
//!
//! `ORACLE_SCENARIOS` sets how many scenarios are tried, and `ORACLE_FIRST_SEED` the first one's seed.

mod generator;
mod oracle;

use std::collections::BTreeMap;
use std::thread;

use tipover_harness::{Test, Verdict};

use generator::{Case, Family};
use oracle::{Finding, Truth};

fn read_setting(name: &str, default: u64) -> u64 {
    std::env::var(name)
        .map_or(default, |value| value.parse().expect("the setting is a whole number"))
}

/// Prints the scenario if its verdict is wrong.
fn check_scenario(seed: u64) -> (Family, Verdict, Finding) {
    let case = Case::generate(seed);
    let run = Test::parse(&case.get_text()).run().document.runs.remove(0);
    let truth = Truth::measure(&case);
    let finding = truth.check_verdict(run.verdict);
    if matches!(finding, Finding::FalsePass | Finding::FalseFailure) {
        println!(
            "# {finding:?}, seed {seed}: {}. {}\n# {truth:?}\n{}",
            run.verdict,
            run.evidence,
            case.get_text()
        );
    }
    (case.family, run.verdict, finding)
}

#[test]
fn verdicts_agree_with_raw_outcomes_of_longer_runs() {
    let first_seed = read_setting("ORACLE_FIRST_SEED", 0);
    let scenario_count = read_setting("ORACLE_SCENARIOS", 140);
    let thread_count = thread::available_parallelism().map_or(1, usize::from);
    let results: Vec<(Family, Verdict, Finding)> = thread::scope(|scope| {
        let spawn_worker = |index| {
            let seeds = (first_seed..first_seed + scenario_count).skip(index).step_by(thread_count);
            scope.spawn(|| seeds.map(check_scenario).collect::<Vec<_>>())
        };
        let workers: Vec<_> = (0..thread_count).map(spawn_worker).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });

    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for (_, verdict, finding) in &results {
        *counts.entry((*finding, *verdict)).or_default() += 1;
    }
    for ((finding, verdict), count) in counts {
        println!("{count:5} {finding:?}: {verdict}");
    }
    let count_findings =
        |expected: Finding| results.iter().filter(|(.., finding)| *finding == expected).count();
    assert_eq!(count_findings(Finding::FalsePass), 0);
    assert!(count_findings(Finding::FalseFailure) * 100 < results.len());
    // The test would pass vacuously if the oracle rarely decided, or if a family never failed.
    assert!(count_findings(Finding::Confirmed) * 100 > results.len() * 80);
    for family in Family::ALL {
        let has_confirmed = |is_pass: bool| {
            results.iter().any(|result| {
                result.0 == family
                    && (result.1 == Verdict::Healthy) == is_pass
                    && result.2 == Finding::Confirmed
            })
        };
        assert!(
            has_confirmed(true) && has_confirmed(false),
            "{family:?} lacks a confirmed pass or failure"
        );
    }
}
