//! The same short scenarios, with the same known answers, in virtual time and over sockets.

use tipover_harness::{Choices, Control, LiveOptions, Plan, ScenarioFile};

/// A live run may add a little time to anything, so each upper bound on a time leaves room for it.
fn holds(live: bool, scenario: &str, expectations: &[&str]) {
    let set = expectations
        .iter()
        .enumerate()
        .map(|(index, that)| format!("expect.e{index}={that}"))
        .collect();
    let choices = Choices { set, live: live.then(LiveOptions::default), ..Choices::default() };
    let plan =
        ScenarioFile::parse("case.toml", scenario).and_then(|file| Plan::new(&[file], choices));
    let document = plan.unwrap_or_else(|errors| panic!("{errors}")).run(&Control::default());
    assert!(document.passed, "{}", tipover_reports::terminal::render(&document));
}

macro_rules! cases {
    ($($name:ident: $scenario:literal => $expectations:expr;)*) => {$(
        mod $name {
            #[test]
            fn in_virtual_time() {
                super::holds(false, $scenario, &$expectations);
            }

            #[test]
            fn live() {
                super::holds(true, $scenario, &$expectations);
            }
        }
    )*};
}

cases! {
    even_load_is_exact: r#"
        duration = "10s"
        load.users = { to = "api", rate = 90, arrivals = "even" }
        service.api = {}
        fault.nothing = { on = "api", at = "1s", error = 500, share = "0%" }
    "# => ["users.requests == 900", "users.success_rate == 100%", "nothing.hits == 0"];

    a_stall_is_counted_from_when_requests_were_due: r#"
        duration = "10s"
        load.users = { to = "api", rate = 100, arrivals = "even" }
        service.api = {}
        fault.f = { on = "api", at = "4s", for = "2s", stall = true }
    "# => ["users.requests == 1000", "users.p99 > 1.87s", "users.p99 < 2.15s", "users.p90 > 0.98s", "users.p90 < 1.25s"];

    half_of_all_attempts_fail_and_there_are_three: r#"
        duration = "6s"
        load.users = { to = "api", rate = 300, arrivals = "even", retry = { attempts = 3 } }
        service.api = {}
        fault.f = { on = "users->api", at = "0s", error = 500, share = "50%" }
    "# => ["users.success_rate > 85%", "users.success_rate < 90%", "users.amplification > 1.69", "users.amplification < 1.81"];

    a_delay_past_the_timeout_is_retried_and_still_arrives: r#"
        duration = "9s"
        load.users = { to = "api", rate = [["0s", 10], ["1s", 10], ["1s", 0]], arrivals = "even", timeout = "2s", retry = { attempts = 2 } }
        service.api = {}
        fault.f = { on = "users", at = "0s", latency = "5s" }
    "# => ["users.timeout_rate == 100%", "users.amplification == 2", "users.mean >= 4s", "users.mean < 4.5s", "api.rate in 4s..9s == 4"];

    workers_go_on_after_their_callers_have_left: r#"
        duration = "4s"
        load.users = { to = "api", rate = 20, arrivals = "even", timeout = "200ms" }
        service.api = { workers = 20, work = "500ms" }
    "# => ["users.timeout_rate == 100%", "api.wasted == 100%", "api.utilization in 1s..4s > 47%", "api.utilization in 1s..4s < 60%", "verdict == overloaded"];

    deadlines_travel_down_the_chain: r#"
        duration = "4s"
        load.users = { to = "api", rate = 20, arrivals = "even", timeout = "200ms" }
        service.api = { work = "300ms", calls = ["db"] }
        service.db = { drop_expired = true }
    "# => ["db.rejected_rate > 95%", "verdict == overloaded"];

    routes_fallbacks_and_validation_travel_too: r#"
        duration = "4s"
        load.a = { to = "api", route = "a", rate = 20, arrivals = "even" }
        load.b = { to = "api", route = "b", rate = 20, arrivals = "even" }
        load.junk = { to = "api", rate = 20, invalid = "100%", retry = { attempts = 3 } }
        service.api = { calls = ["db"], validate = true }
        service.db = {}
        link.api.db.fallback = true
        fault.f = { on = "db", route = "b", at = "0s", reset = true }
    "# => ["a.degraded_rate == 0%", "b.degraded_rate == 100%", "junk.success_rate == 0%", "junk.amplification == 1"];

    retry_after_is_obeyed: r#"
        duration = "3s"
        load.users = { to = "api", rate = 20, arrivals = "even", retry = { attempts = 2, on = ["limited"] } }
        service.api = {}
        fault.f = { on = "api", at = "0s", error = 429, retry_after = "400ms" }
    "# => ["users.amplification == 2", "users.mean >= 400ms", "users.mean < 800ms"];

    a_breaker_trips_once_and_closes_again: r#"
        duration = "8s"
        load.users = { to = "api", rate = 100, arrivals = "even", breaker = { window = "1s", open_for = "3s" } }
        service.api = {}
        fault.f = { on = "api", at = "1s", for = "2s", down = true }
    "# => ["users.trips == 1", "users.success_rate in 2s..4s == 0%", "users.success_rate in 6s..8s == 100%"];

    a_few_failures_just_before_the_fault_are_not_an_overload: r#"
        duration = "16s"
        load.users = { to = "api", rate = 60, arrivals = "even" }
        load.unlucky = { to = "slow", rate = [["3.1s", 0], ["3.1s", 5], ["3.8s", 5], ["3.8s", 0]], arrivals = "even", timeout = "10ms" }
        service = { api = {}, slow.work = "1s" }
        fault.f = { on = "api", at = "5s", for = "1s", error = 500 }
    "# => ["unlucky.requests == 4", "verdict == healthy"];

    a_hang_ends_with_its_fault: r#"
        duration = "4s"
        load.users = { to = "api", users = 3, think = "20ms" }
        service.api = {}
        fault.f = { on = "api", at = "1s", for = "2s", hang = true }
    "# => ["f.hits == 3", "users.max > 1.7s", "users.max < 2.5s", "users.success_rate in 3.5s..4s == 100%"];
}
