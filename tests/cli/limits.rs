//! Absurd input ends with a cause, and not with the machine's memory.

use std::process::Command;

use crate::support::*;

fn under_four_gigabytes(folder: &Folder, arguments: &str) -> Ran {
    let script = format!("ulimit -v 4000000; exec '{TIPOVER}' {arguments}");
    Ran::of(Command::new("sh").args(["-c", &script]).current_dir(folder.path("")).output().unwrap())
}

#[test]
fn what_the_file_already_shows_is_refused_at_once() {
    let deep =
        |open: &str, close: &str| format!("x = {}1{}", open.repeat(100_000), close.repeat(100_000));
    let (lists, tables, keys) =
        (deep("[", "]"), deep("{a=", "}"), format!("{}a = 1", "a.".repeat(100_000)));
    let files = [
        ("s.toml", SMALL),
        ("a.toml", "extends = 'b.toml'"),
        ("b.toml", "extends = 'a.toml'"),
        ("lists.toml", &lists),
        ("tables.toml", &tables),
        ("keys.toml", &keys),
    ];
    let folder = Folder::with(&files);
    for (arguments, cause) in [
        ("s.toml --set load.users.rate=1e300", "requests to simulate"),
        ("s.toml --set duration=360days", "part-seconds"),
        ("s.toml --set duration=999999days", "limit of a year"),
        ("s.toml --set 'load.users={ rate = false, users = 4000000000 }'", "the limit for `users`"),
        ("s.toml --set load.users.callers=4000000000", "the limit for `callers`"),
        ("s.toml --set service.api.replicas=4000000000", "the limit for `replicas`"),
        ("s.toml --set load.users.retry.attempts=60000", "from 1 to 10000"),
        (
            "s.toml --set 'fault.f={ on = users, at = 1s, for = 9s, surge = 1e15 }'",
            "requests to simulate",
        ),
        (
            "s.toml --set 'fault.f={ on = api, at = 0s, for = 1ns, every = 2ns, hang = true }'",
            "repeats",
        ),
        (
            "s.toml --set 'load.users={ keys.count = 9, callers = 900, cache.size = 9000000 }' --set 'fault.f={ on = users, at = 1s, flush = 50% }'",
            "entries",
        ),
        ("s.toml --seeds 4000000000", "runs, and the limit"),
        ("a.toml", "extends itself"),
        ("lists.toml", "recurs"),
        ("tables.toml", "recurs"),
        ("keys.toml", "recurs"),
        ("/dev/zero", "larger than the limit"),
    ] {
        under_four_gigabytes(&folder, &format!("run {arguments}")).exits(2).says(cause);
    }
}

#[test]
fn what_only_a_run_shows_ends_it() {
    let chain: String = (0..6)
        .map(|n| {
            format!(
                "service.s{n}.calls = ['s{}']\nlink.s{n}.s{}.retry.attempts = 10000\n",
                n + 1,
                n + 1
            )
        })
        .collect();
    let storm = format!(
        "duration = '9s'\nload.users = {{ to = 's0', rate = 1 }}\n{chain}service.s6 = {{}}\nfault.f = {{ on = 's6', at = '0s', error = 500 }}"
    );
    let pile = "duration = '1h'\nload.users = { to = 'api', rate = 1e5, timeout = '1h' }\nservice.api = { workers = 1, work = '1h' }";
    let folder = Folder::with(&[("storm.toml", &storm), ("pile.toml", pile)]);
    under_four_gigabytes(&folder, "run storm.toml").exits(3).says("requests in one instant");
    under_four_gigabytes(&folder, "run pile.toml").exits(3).says("1,000,000 open requests");
}

#[test]
fn a_full_disk_is_found_before_the_run_and_an_old_report_stays_whole() {
    let folder = Folder::with(&[("s.toml", SMALL), ("r.html", "the old one")]);
    let with_room = |blocks: u32| {
        let script =
            format!("trap '' XFSZ; ulimit -f {blocks}; exec '{TIPOVER}' run s.toml --html r.html");
        Ran::of(
            Command::new("sh").args(["-c", &script]).current_dir(folder.path("")).output().unwrap(),
        )
    };
    with_room(0).exits(2).says("--html r.html: cannot write there");
    with_room(20).exits(3).says("cannot write").says("Passed");
    assert_eq!(
        (folder.read("r.html").as_str(), folder.path("").read_dir().unwrap().count()),
        ("the old one", 2)
    );
    folder.run("run s.toml --json /dev/full").exits(3).says("No space left");
}
