use tipover_harness::{Choices, Control, Document, Plan, Run, ScenarioFile};
use tipover_reports::Measured;

pub fn run_with(text: &str, choices: Choices) -> Document {
    let plan = ScenarioFile::parse("case.toml", text).and_then(|file| Plan::new(&[file], choices));
    plan.unwrap_or_else(|errors| panic!("{errors}")).run(&Control::default())
}

/// The base run, with some settings changed.
pub fn run(text: &str, set: &[&str]) -> Run {
    let set = set.iter().map(|set| set.to_string()).collect();
    run_with(text, Choices { set, variants: vec!["base".into()], ..Choices::default() })
        .runs
        .remove(0)
}

/// The values of these quantities, such as `users.p99 in during`. One with no samples is NaN.
pub fn measure<const N: usize>(text: &str, set: &[&str], quantities: [&str; N]) -> [f64; N] {
    let asks: Vec<_> =
        quantities.iter().enumerate().map(|(i, q)| format!("expect.q{i}={q} >= 0")).collect();
    let run = run(text, &[set, &asks.iter().map(String::as_str).collect::<Vec<_>>()].concat());
    let explicit: Vec<_> = run.expectations.iter().filter(|each| !each.implicit).collect();
    std::array::from_fn(|index| match explicit[explicit.len() - N + index].value {
        Some(Measured::Number(number)) => number,
        _ => f64::NAN,
    })
}

/// `tolerance` is relative.
#[track_caller]
pub fn assert_near(measured: f64, known: f64, tolerance: f64) {
    assert!(
        (measured - known).abs() <= known * tolerance + 1e-9,
        "measured {measured}, known {known}"
    );
}

#[track_caller]
pub fn assert_exactly<const N: usize>(measured: [f64; N], known: [f64; N]) {
    let same = measured.iter().zip(known).all(|(measured, known)| (measured - known).abs() < 1e-9);
    assert!(same, "measured {measured:?}, known {known:?}");
}

/// An even 100 requests a second for 10 s, to one service that answers at once.
pub const PLAIN: &str = r#"
duration = "10s"
load.users = { to = "api", rate = 100, arrivals = "even" }
service.api = {}
"#;

/// The same, with a call to a second service.
pub const CHAIN: &str = r#"
duration = "10s"
load.users = { to = "api", rate = 100, arrivals = "even" }
service.api.calls = ["db"]
service.db = {}
"#;
