use crate::support::*;

#[test]
fn all_errors_are_shown_at_once_each_in_its_own_file() {
    let parent = r#"duration = 90
[load.users]
to = "apy"
rat = 100
retry = { attempts = 3, jiter = "none", budget = 10 }
[service.api]
workers = -4
order = "stack"
work = { dist = "lognormal", p50 = "10ms" }
"#;
    let child = r#"extends = "parent.toml"
[fault.slow]
on = "api"
at = "5s"
slowdown = nan
[expect]
"fast" = "users.latency < 1s"
[variant.patient]
load.users.timeout = "5 parsecs"
"#;
    let folder = Folder::with(&[("parent.toml", parent), ("child.toml", child)]);
    let ran = folder.run("run child.toml --set service.api.queu=5").exits(2);
    assert_eq!(ran.out, "");
    insta::assert_snapshot!(ran.err);
}

#[test]
fn each_kind_of_mistake_is_named() {
    let folder = Folder::with(&[("a.toml", SMALL)]);
    for (set, words) in [
        ("load.users.rate=inf", "must be finite"),
        ("load.users.rate=-1.5", "cannot be negative"),
        ("load.users.rate=0", "above zero"),
        ("load.users.rate=1e12", "the limit is 1,000,000,000"),
        ("load.users.rate=[[5s, 1], [2s, 3]]", "must not go back"),
        ("load.users.users=3", "not both"),
        ("load.users.timeout=0s", "above zero"),
        ("load.users.retry.backoff=1s", "`attempts` is missing"),
        ("load.users.breaker.ramp=[50%, 10%]", "must rise"),
        ("duration=300days", "the limit is"),
        ("duration=false", "needs a `duration`"),
        ("service.api.workers=1.5", "expected a whole number"),
        ("service.api.calls=[api]", "cycle: api -> api"),
        ("service.api.calls=[[[a]]]", "expected text"),
        ("service.apy.workers=1", "did you mean `api`?"),
        ("service.users={}", "already called `users`"),
        ("service.after={}", "is reserved"),
        ("link.api.db.timeout=1s", "does not call `db`"),
        ("link.users.api.timeout=1s", "go in [load.users]"),
        ("fault.f=false", "no fault `f` to remove"),
        ("fault.f={ on = api, at = 1s }", "has no effect"),
        ("fault.f={ on = api, stall = true }", "no fault has an `at`"),
        ("fault.f={ on = api, at = 20s, stall = true }", "before this fault starts"),
        ("fault.f={ on = api, at = 1s, surge = 2 }", "acts on a load"),
        ("fault.f={ on = api, at = 1s, stall = true, share = 5% }", "takes no `share`"),
        ("fault.f={ on = api, at = 1s, hang = true, reset = true }", "has one effect"),
        ("fault.f={ on = api, at = 1s, hang = true, every = 1s }", "needs a `for`"),
        ("fault.f={ on = api, at = 1s, error = 200 }", "from 400 to 599"),
        ("expect.a=users.p99 in 10s..30s < 1s", "past the end of the run"),
        ("expect.a=users.p99 in durring < 1s", "did you mean `during`?"),
        ("expect.a=user.p99 < 1s", "did you mean `users`?"),
        ("expect.a=users.p99 < 100", "has no unit"),
        ("expect.a=users.success_rate > 99", "write \"99%\""),
        ("expect.a=users.trips == 0", "needs a `breaker`"),
        ("expect.a=verdict != healthy", "takes only =="),
        ("mode=live", "runs only live"),
        ("workers", "is not PATH=VALUE"),
    ] {
        folder.run(&format!("run a.toml --set '{set}'")).exits(2).says(words);
    }
    folder.run("run a.toml --variant fast").exits(2).says("has no variant `fast`");
    folder.run("run a").exits(2).says("did you mean `a.toml`?");
}

#[test]
fn files_that_cannot_be_scenarios_are_refused() {
    let folder = Folder::with(&[
        ("a.toml", "extends = 'b.toml'"),
        ("b.toml", "extends = './a.toml'"),
        ("c.toml", &format!("{SMALL}[variant.x]\nextends = 'y'\n[variant.y]\nextends = 'x'")),
        ("bare.toml", "duration = 90s"),
        ("empty.toml", ""),
        ("deep.toml", &format!("a = {}", "[".repeat(100_000))),
    ]);
    folder.write("utf16.toml", [0xff, 0xfe, b'a', 0]);
    folder.write("huge.toml", "# padding\n".repeat(300_000));
    for (file, words) in [
        ("a", "extends itself"),
        ("c", "extends itself"),
        ("bare", "need quotes"),
        ("empty", "needs a `duration`"),
        ("deep", "deep.toml"),
        ("utf16", "not UTF-8"),
        ("huge", "larger than the limit"),
    ] {
        folder.run(&format!("check {file}.toml")).exits(2).says(words);
    }
}

#[test]
fn check_warns_of_what_the_file_gives_away() {
    let risky = r#"duration = "60s"
[load.users]
to = "api"
rate = 500
timeout = "1s"
retry = { attempts = 3 }
[service.api]
workers = 10
queue = 5000
calls = ["db"]
[link.api.db]
timeout = "2s"
retry = { attempts = 4 }
[service.db]
work = "25ms"
"#;
    let folder = Folder::with(&[("risky.toml", risky), ("fine.toml", SMALL)]);
    insta::assert_snapshot!(folder.run("check risky.toml").exits(0).out);
    folder.run("check fine.toml").exits(0).says("no errors, 0 warnings");
}

#[test]
fn mistakes_in_queues_caches_and_replicas_are_named_with_their_line() {
    for (more, words) in [
        ("[queue.jobs]", "needs a `consumer`"),
        ("calls = ['jobs']\n[queue.jobs]\nconsumer = 'api'", "cycle: api -> jobs -> api"),
        (
            "calls = ['db']\n[service.db]\n[link.api.db]\ncache = { size = 9 }",
            "`users`, which has no `keys`",
        ),
        (
            "replicas = 3\n[fault.f]\non = 'api'\nat = '1s'\ndown = true\nreplica = 3",
            "numbered 0 to 2",
        ),
        ("adaptive_limit = { min = 9, max = 2, target = '1s' }", "`min` is above `max`"),
        ("[queue.jobs]\nconsumer = 'api'\nbatch = { min = 9, max = 2 }", "`min` is above `max`"),
        ("[fault.f]\non = 'users'\nat = '1s'\nflush = 1", "has no `cache`"),
    ] {
        Folder::with(&[("a.toml", &format!("{SMALL}{more}"))])
            .run("check a.toml")
            .exits(2)
            .says(words)
            .says("--> a.toml:1");
    }
}
