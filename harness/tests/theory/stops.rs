use crate::support::*;

fn stopped_at(set: &[&str]) -> Option<String> {
    let run = run(PLAIN, &[&["duration=60s"], set].concat());
    Some(run.problems.first()?.strip_prefix("Stopped at ")?.split(',').next()?.to_owned())
}

const HURTING: &str = "stop.hurting=users.success_rate < 20% for 5s";

#[test]
fn a_stop_looks_back_over_its_whole_length() {
    assert_eq!(
        stopped_at(&[HURTING, "fault.f={ on = api, at = 10s, error = 500 }"]).unwrap(),
        "15s"
    );
    assert_eq!(
        stopped_at(&[HURTING, "fault.f={ on = api, at = 10s, for = 3s, error = 500 }"]),
        None
    );
}

#[test]
fn slow_is_not_failed_and_silence_is_not_either() {
    assert_eq!(stopped_at(&[HURTING, "service.api.work=20s"]), None);
    assert_eq!(stopped_at(&["stop.a=users.goodput < 1 for 2s", "service.api.work=20s"]), None);
    assert_eq!(stopped_at(&[HURTING, "load.users.rate=[[0s, 100], [5s, 0]]"]), None);
}

#[test]
fn requests_that_hang_fire_a_stop_long_before_their_timeout() {
    let hang = "fault.f={ on = api, at = 10s, hang = true }";
    assert_eq!(stopped_at(&[HURTING, hang]).unwrap(), "16s");
    assert_eq!(stopped_at(&[HURTING, hang, "service.api.work=4s"]).unwrap(), "22s");
    assert_eq!(stopped_at(&["stop.a=users.p99 > 2.5s", hang]).unwrap(), "13s");
}
