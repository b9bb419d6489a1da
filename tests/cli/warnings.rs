//! What `check` predicts about a run, and the input that it accepts as people type it.

use crate::support::*;

#[test]
fn check_warns_of_a_run_that_is_too_short_for_a_verdict() {
    let directory = Folder::with(&[("a.toml", SMALL)]);
    let fault = "--set 'fault.f={ on = api, at = 10s, for = 5s, error = 500 }'";
    directory.run(&format!("check a.toml {fault}")).exits(0).says("make the run 3s longer");
    directory.run(&format!("run a.toml {fault}")).exits(3).says("make the run 3s longer");
    directory.run(&format!("check a.toml {fault} --set duration=23s")).exits(0).says("0 warnings");
    let early_fault = format!("{fault} --set fault.f.at=200ms --set mode=live");
    directory
        .run(&format!("check a.toml {early_fault}"))
        .exits(0)
        .says("about 20 requests come before the first fault");
}

#[test]
fn check_warns_of_a_breaker_only_if_it_cannot_open() {
    let directory = Folder::with(&[("a.toml", SMALL)]);
    let common = "a.toml --set load.users.arrivals=even --set 'load.users.breaker={ window = 1s, min_calls = 150 }' \
                  --set 'fault.f={ on = api, at = 1s, for = 5s, error = 500 }'";
    for (flags, can_open) in [
        ("", false),
        ("--set load.users.breaker.window=2s", true),
        ("--set load.users.retry.attempts=2", true),
        ("--set load.users.retry.attempts=2 --set load.users.callers=2", false),
        ("--set 'fault.surge={ on = users, at = 1s, for = 5s, surge = 2 }'", true),
    ] {
        let warnings = directory.run(&format!("check {common} {flags}")).exits(0).out;
        assert_eq!(warnings.contains("this breaker cannot open"), !can_open, "{flags}");
        let result =
            directory.json(&format!("run {common} {flags} --set 'expect.opens=users.trips > 0'"));
        assert_eq!(result["runs"][0]["expectations"][0]["passed"], can_open, "{flags}");
    }
}

#[test]
fn rates_take_a_unit() {
    let directory = Folder::with(&[("a.toml", SMALL)]);
    let get_hops =
        |flags: &str| directory.json(&format!("run a.toml {flags}"))["runs"][0]["hops"].clone();
    for rate in ["100/s", "6000/min", "'360000 / H'", r#"'[["0s", "100/s"], ["5s", "6000/min"]]'"#]
    {
        assert_eq!(get_hops(&format!("--set load.users.rate={rate}")), get_hops(""), "{rate}");
    }
    let limit = "--set load.users.rate_limit.rate";
    assert_eq!(get_hops(&format!("{limit}=600/min")), get_hops(&format!("{limit}=10")));
    directory
        .run(
            "run a.toml --set 'expect.a=users.rate > 5400/min' --set 'expect.b=users.rate < 110/s'",
        )
        .exits(0);
    directory.run("run a.toml --set load.users.rate=100/ms").exits(2).says("is not a rate");
}

#[test]
fn unknown_metric_lists_the_valid_ones() {
    let directory = Folder::with(&[("a.toml", SMALL)]);
    insta::assert_snapshot!(
        directory.run("check a.toml --set 'expect.a=users.goodpt > 1'").exits(2).err
    );
    for metric in ["p0", "p101", "p", "p9e1", "p95.5.5"] {
        directory
            .run(&format!("check a.toml --set 'expect.a=users.{metric} < 1s'"))
            .exits(2)
            .says("any percentile");
    }
}

#[test]
fn smart_quotes_are_named_as_the_cause() {
    for (line, cause) in [
        ("warmup = “5s”", "smart quote “"),
        ("warmup = ‘5s’", "smart quote ‘"),
        ("expect.“it works” = \"verdict == healthy\"", "smart quote “"),
        ("expect.a = \"verdict == “healthy”\"", "smart quote “"),
        ("warmup\u{a0}= \"5s\"", "no-break space"),
    ] {
        Folder::with(&[("a.toml", &format!("{line}\n{SMALL}"))])
            .run("check a.toml")
            .exits(2)
            .says(cause);
    }
    Folder::with(&[("a.toml", SMALL)])
        .run("check a.toml --set warmup=“5s”")
        .exits(2)
        .says("smart quote");
    Folder::with(&[("a.toml", &format!("description = \"It’s “fine”\"\n{SMALL}"))])
        .run("check a.toml")
        .exits(0);
}
