use tipover_harness::{
    Choices, Control, Diagnostics, Document, Inquiry, ScenarioFile, Search, Verdict,
};
use tipover_reports::{Effect, Hysteresis, Tip, Zone};

use crate::support::*;
use crate::verdicts::PAPER;

const SLOW_AI: &str = "extends = 'slow-ai'";
const SMALL_POOL: &str = r#"
duration = "100s"
load.users = { to = "api", rate = 50, arrivals = "even", timeout = "1s", retry = { attempts = 3 } }
service.api = { workers = 1, queue = 500, work = "10ms" }
"#;

fn ask(
    text: &str,
    choices: Choices,
    question: impl for<'a> Fn(&'a Search) -> Result<Inquiry<'a>, Diagnostics>,
) -> Document {
    let search = Search::new(&ScenarioFile::parse("case.toml", text).unwrap(), choices).unwrap();
    question(&search).unwrap().answer(&Control::default())
}

fn with(set: &[&str]) -> Choices {
    Choices { set: set.iter().map(|set| set.to_string()).collect(), ..Choices::default() }
}

#[track_caller]
fn loop_of(text: &str, set: &[&str], collapse: f64, recovery: f64) -> Hysteresis {
    let found = ask(text, with(set), Search::hysteresis).hysteresis.unwrap();
    assert_near(found.collapse_rate.unwrap(), collapse, 0.03);
    assert_near(found.recovery_rate.unwrap(), recovery, 0.04);
    found
}

fn tip(text: &str, choices: Choices, vary: &str) -> Tip {
    ask(text, choices, |search| search.tip(vary)).tip.unwrap()
}

#[test]
fn two_attempts_halve_the_load_at_which_it_heals() {
    for (rate, zone) in [(100, Zone::Safe), (280, Zone::Vulnerable), (400, Zone::OverCapacity)] {
        assert_eq!(
            loop_of(PAPER, &[&format!("load.users.rate={rate}")], 300.0, 150.0).zone,
            Some(zone)
        );
    }
}

#[test]
fn three_attempts_cut_it_to_a_third_and_one_leaves_no_loop() {
    loop_of(SMALL_POOL, &[], 100.0, 33.3);
    loop_of(SMALL_POOL, &["load.users.retry=false"], 100.0, 100.0);
}

#[test]
fn the_loop_of_slow_ai_costs_at_most_thirty_runs() {
    let (found, plain) = (loop_of(SLOW_AI, &[], 980.0, 330.0), run(SLOW_AI, &[]));
    assert!(
        found.probes.iter().map(|probe| probe.hops).sum::<u64>()
            < 30 * (plain.hops + plain.baseline_hops)
    );
}

#[test]
fn a_safety_margin_can_be_expected() {
    let [collapse, recovery] = measure(SMALL_POOL, &[], ["collapse_rate", "recovery_rate"]);
    assert_near(collapse, 100.0, 0.03);
    assert_near(recovery, 33.3, 0.04);
}

#[test]
fn a_whole_number_tips_where_littles_law_says() {
    // 100 a second, each for 125 ms, keep 12.5 workers busy.
    let found = tip(
        PLAIN,
        with(&["service.api={ workers = 1, queue = 0, work = 125ms }"]),
        "service.api.workers=1..100",
    );
    let flip = found.flips[0];
    assert_eq!(
        (found.flips.len(), flip.below, flip.above),
        (1, Verdict::Overloaded, Verdict::Healthy)
    );
    assert_eq!((flip.low, flip.high, found.value), (12.0, 13.0, Some(13.0)));
}

#[test]
fn each_flip_is_where_theory_puts_it() {
    // Retries double the load, so it drains below 150/s, and has no room at all above 300/s.
    let found = tip(PAPER, with(&[]), "load.users.rate=50..400");
    let verdicts: Vec<_> = found.flips.iter().map(|flip| flip.above).collect();
    assert_eq!(verdicts, [Verdict::Draining, Verdict::Metastable, Verdict::Overloaded]);
    assert_near(found.flips[1].high, 150.0, 0.01);
    assert_near(found.flips[2].high, 300.0, 0.01);
}

#[test]
fn no_tipping_point_is_invented_and_seeds_may_disagree() {
    assert_eq!(tip(PAPER, with(&[]), "fault.stall.for=5s..20s").value, None);
    let random = ["load.users={ arrivals = poisson, rate = 200 }", "duration=60s"];
    let found =
        tip(PAPER, Choices { seeds: Some(4), ..with(&random) }, "fault.stall.for=100ms..3s");
    let [from, to] = found.disagreement.unwrap();
    assert!(0.9 < from && from < to && to < 1.6, "{from} to {to}");
}

#[test]
fn explain_blames_retries_with_the_queue_and_each_cure_heals() {
    let found = ask(SLOW_AI, with(&[]), Search::explain).explanation.unwrap();
    let blamed: Vec<_> = found
        .suspects
        .iter()
        .filter(|suspect| suspect.sustains)
        .map(|suspect| &suspect.name)
        .collect();
    assert_eq!(blamed, ["the retries of `gateway->orders`", "the long queue of `orders`"]);
    assert!(found.experiments < 60);
    let cures: Vec<_> = found
        .cures
        .iter()
        .filter(|cure| cure.verdict == Verdict::Healthy)
        .map(|cure| &*cure.variant)
        .collect();
    let pasted = run_with(
        &format!("{SLOW_AI}\n{}", cures.join("\n")),
        Choices { seed: Some(7), ..Choices::default() },
    );
    assert!(cures.len() >= 5 && pasted.runs.len() == cures.len() + 1);
    assert!(pasted.runs[1..].iter().all(|run| run.verdict == Verdict::Healthy));
}

#[test]
fn explain_invents_no_problem_in_a_healthy_scenario() {
    let set = [
        "fault.f={ on = db, at = 5s, for = 5s, error = 500 }",
        "duration=30s",
        "link.api.db={ fallback = true, bulkhead = 50 }",
    ];
    let found = ask(CHAIN, with(&set), Search::explain).explanation.unwrap();
    assert!(found.suspects.is_empty() && found.cures.is_empty() && found.fights.is_empty());
    assert_eq!(
        found.protections.iter().map(|each| each.effect).collect::<Vec<_>>(),
        [Effect::Helps, Effect::Nothing]
    );
}

#[test]
fn hysteresis_scales_from_the_peak_of_a_rate_curve() {
    let found = loop_of(
        SMALL_POOL,
        &[r#"load.users.rate=[["0s", 5], ["20s", 50], ["90s", 10]]"#],
        100.0,
        33.3,
    );
    assert_eq!((found.load, found.zone), (50.0, Some(Zone::Vulnerable)));
}

#[test]
fn hysteresis_tries_the_faults_of_the_file() {
    // A slowdown engages the guard for good. Overload lets it go, because its exit needs high throughput.
    let found = ask("extends = 'stuck-guard'", with(&[]), Search::hysteresis).hysteresis.unwrap();
    assert_eq!(found.zone, Some(Zone::Vulnerable));
    assert!(found.probes.iter().any(|probe| probe.after_faults && probe.rate == found.load));
}

#[test]
fn explain_makes_no_claim_that_holds_on_only_some_seeds() {
    // Without the retries of `users`, the attempts offer 105% of the capacity, which may drain by chance.
    let text = r#"
        duration = "100s"
        load.users = { to = "api", rate = 9, timeout = "2s", retry = { attempts = 2 } }
        load.other = { to = "api", rate = 2, timeout = "2s", retry = { attempts = 6 } }
        service.api = { workers = 4, queue = 150, work = { dist = "exponential", mean = "200ms" } }
        fault.stall = { on = "api", at = "10s", for = "15s", stall = true }"#;
    let mut disputed_count = 0;
    for seed in [1, 6] {
        let found = ask(text, Choices { seed: Some(seed), ..with(&[]) }, Search::explain)
            .explanation
            .unwrap();
        let suspect =
            found.suspects.iter().find(|suspect| suspect.name == "the retries of `users`").unwrap();
        let direct = run_with(
            text,
            Choices { seed: Some(seed), seeds: Some(5), ..with(&["load.users.retry=false"]) },
        );
        let recovering_count =
            direct.runs.iter().filter(|run| run.verdict <= Verdict::Draining).count();
        assert_eq!(suspect.sustains, recovering_count == 5);
        disputed_count += usize::from((1..5).contains(&recovering_count));
    }
    assert!(disputed_count > 0);
}

#[test]
fn explain_names_the_saturated_service_behind_the_longest_queue() {
    let text = r#"
        duration = "40s"
        load.users = { to = "api", rate = 60, timeout = "1s", retry = { attempts = 3 } }
        service.api = { workers = 40, queue = 500, calls = ["search", "pool"] }
        service.search.work = "220ms"
        service.pool = { workers = 6, calls = ["db"] }
        service.db = { workers = 4, work = "40ms" }
        fault.stall = { on = "db", at = "5s", for = "5s", stall = true }"#;
    let found = ask(text, with(&[]), Search::explain).explanation.unwrap();
    assert_eq!(found.saturated.as_deref(), Some("db"));
    assert!(
        found
            .story
            .iter()
            .any(|sentence| sentence.contains("`db`, which is the saturated resource"))
    );
}

#[test]
fn explain_with_no_fault_tests_nothing() {
    let document = ask(SMALL_POOL, with(&[]), Search::explain);
    assert!(!document.passed && document.explanation.unwrap().untested);
}
