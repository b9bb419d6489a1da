//! What must hold in any scenario at all, tried on seeded random ones.

use tipover_clock::{Stream, simulate, sleep};
use tipover_harness::{ScenarioFile, Test};
use tipover_metrics::{Count, Kind, Level};
use tipover_scenarios::Usage;
use tipover_topology::{Options, Topology};
use tipover_vocab::{Cause, Outcome};

const OF_A_SERVICE: &[&str] = &[
    "queue = 5",
    "order = 'lifo'",
    "max_wait = '80ms'",
    "drop_expired = true",
    "validate = true",
    "replicas = 2",
    "rate_limit = { rate = 70 }",
    "leaky_bucket = { rate = 90, queue = 9 }",
    "adaptive_limit = { min = 1, max = 5, target = '40ms' }",
];
const OF_A_LINK: &[&str] = &[
    "timeout = '60ms'",
    "fallback = true",
    "bulkhead = 2",
    "retry = { attempts = 3, backoff = '10ms', budget = '50%' }",
    "breaker = { window = '1s', min_calls = 5, open_for = '300ms', ramp = ['50%'], ramp_step = '100ms' }",
    "rate_limit = { rate = 80 }",
    "leaky_bucket = { rate = 90, queue = 5 }",
    "adaptive_limit = { min = 1, max = 3, target = '40ms' }",
    "cache = { size = 5, ttl = '200ms', stale = '1s', coalesce = true }",
];
const ON_A_SERVICE: &[&str] = &[
    "latency = '200ms'",
    "slowdown = 9",
    "error = 503",
    "error = 500, after = true",
    "hang = true",
    "reset = true",
    "stall = true",
    "down = true",
];
const ON_THE_LOAD: &[&str] = &[
    "surge = 4",
    "hang = true, share = '30%'",
    "retry_storm = { attempts = 4, timeout = '20ms' }",
];

struct Dice(Stream);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        (self.0.uniform() * limit as f64) as usize
    }

    fn one(&mut self, options: &[&'static str]) -> &'static str {
        options[self.below(options.len())]
    }

    fn some(&mut self, options: &[&str]) -> String {
        options.iter().filter(|_| self.0.chance(0.35)).map(|option| format!("{option}\n")).collect()
    }
}

/// Eight seconds of trouble, a long calm, and then a few single requests from `probe`.
fn scenario(seed: u64) -> String {
    let mut dice = Dice(Stream::new(seed, "scenario"));
    let (count, keys) = (1 + dice.below(4), "to = 's0'\nkeys.count = 9");
    let mut text = format!(
        "duration = '600s'
        [load.users]\n{keys}\nrate = [['0s', 60], ['8s', 60], ['8s', 0]]\ninvalid = '5%'\ncallers = 2\n{}
        [load.probe]\n{keys}\nrate = [['500s', 0], ['500s', 0.05]]\narrivals = 'even'
        [fault.on-load]\non = 'users'\nat = '2s'\nfor = '2s'\n{}
        [action.restart]\nat = '{}s'\nrestart = 's{}'
        [action.resize]\nat = '3s'\nfor = '2s'\nset = {{ 'service.s0.workers' = 1, 'load.users.bulkhead' = 3 }}\n",
        dice.some(OF_A_LINK),
        dice.one(ON_THE_LOAD).replace(", share", "\nshare"),
        1 + dice.below(6),
        dice.below(count),
    );
    for n in 0..count {
        let callees: Vec<_> = (n + 1..count)
            .filter(|to| *to == n + 1 || dice.0.chance(0.4))
            .map(|to| format!("s{to}"))
            .collect();
        let calls =
            if dice.0.chance(0.5) { format!("[{callees:?}]") } else { format!("{callees:?}") };
        let (workers, work) = (1 + dice.below(6), 1 + dice.below(25));
        text += &format!(
            "[service.s{n}]\nworkers = {workers}\nwork = {{ dist = 'exponential', mean = '{work}ms' }}\ncalls = {calls}\n{}",
            dice.some(OF_A_SERVICE)
        );
        callees
            .iter()
            .for_each(|to| text += &format!("[link.s{n}.{to}]\n{}", dice.some(OF_A_LINK)));
        text += &format!(
            "[fault.f{n}]\non = 's{n}'\nat = '{}s'\nfor = '1500ms'\n{}\n",
            dice.below(6),
            dice.one(ON_A_SERVICE).replace(", ", "\n")
        );
    }
    text
}

#[test]
fn every_request_ends_once_and_no_permit_leaks() {
    for seed in 0..300 {
        let text = scenario(seed);
        let scenario = ScenarioFile::parse("random.toml", &text)
            .and_then(|file| file.resolve("base", &[], &Usage::default()));
        let scenario = scenario.unwrap_or_else(|errors| panic!("{errors}"));
        simulate(async {
            let topology = Topology::new(&scenario, &Options { seed, ..Options::default() }, None);
            topology.start(&scenario);
            topology.play(&scenario).await;
            sleep(*scenario.duration).await;
            for (name, meter) in topology.meters() {
                let ended: f64 =
                    Outcome::ALL.into_iter().map(|outcome| meter.total(outcome.into())).sum();
                let is_a_caller = matches!(meter.kind(), Kind::Load | Kind::Link);
                assert!(!is_a_caller || ended == meter.total(Count::Started), "{name} in\n{text}");
                assert_eq!(
                    [Level::Working, Level::Queue].map(|level| meter.level(level)),
                    [0.0; 2],
                    "{name} in\n{text}"
                );
            }
            assert_eq!(topology.meter("probe").unwrap().total(Count::Started), 5.0);
            // A limit of 1 may refuse a request that reaches a service by two ways at once.
            let refusals = topology.finish().refusals;
            let leaked = refusals.iter().find(|refusal| {
                refusal.load == 1
                    && matches!(refusal.cause, Cause::Bulkhead | Cause::AdaptiveLimit)
                    && ["s0", "s1", "s0->s1"].contains(&&*refusal.part)
            });
            assert_eq!(leaked, None, "{text}");
        });
    }
}

#[test]
fn every_run_repeats_byte_for_byte() {
    for seed in 300..340 {
        let run = || Test::parse(&scenario(seed)).run().document.to_json();
        assert!(run() == run(), "{}", scenario(seed));
    }
}
