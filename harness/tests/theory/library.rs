//! What a Rust test suite sees.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tipover_harness::{Test, Verdict};

fn small() -> Test {
    Test::parse(
        "duration = '20s'\nload.users = { to = 'api', rate = 100, arrivals = 'even' }\nservice.api.work = '5ms'",
    )
}

fn message_of(failing: impl FnOnce()) -> String {
    *catch_unwind(AssertUnwindSafe(failing)).unwrap_err().downcast().unwrap()
}

#[test]
fn a_failure_reads_as_it_does_on_the_command_line() {
    let tested = small().expect("it is \"quick\" = good", "users.p99 < 1ms").run();
    assert_eq!(tested.measured("it is \"quick\" = good"), 0.005);
    let mistake = message_of(|| drop(small().set("service.api.wrokers", 2).run()));
    insta::assert_snapshot!(message_of(|| _ = tested.assert_passed()) + &mistake);
    assert!(
        message_of(|| _ = tested.assert_verdict(Verdict::Metastable))
            .starts_with("wanted the verdict metastable")
    );
}

#[tokio::test]
async fn many_run_at_once_from_inside_a_runtime() {
    let blocking = small().run();
    let all = futures_util::future::join_all((0..8).map(|_| small().run_async())).await;
    assert!(
        blocking.document.passed && all.iter().all(|tested| tested.document == blocking.document)
    );
}
