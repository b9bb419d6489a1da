//! Every way in which a bulkhead's place or a worker comes back.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{self, Poll, Waker};
use std::time::Duration;

use tipover_clock::{Stream, simulate, sleep};
use tipover_resilience::{LinkLayer, LinkSettings, ServiceLayer, ServiceSettings};
use tipover_vocab::{Cause, Context, Failure, Outcome, Period, RouteId, Success};
use tower::{Layer, Service, service_fn};

type Answer = Result<Success, Failure>;
type Call = Pin<Box<dyn Future<Output = Answer>>>;

const SUCCEEDS: u16 = 0;
const FAILS: u16 = 1;
const HANGS: u16 = 2;
const PANICS: u16 = 3;

async fn handle(context: Context) -> Answer {
    match context.route.0 {
        SUCCEEDS => Ok(Success::default()),
        FAILS => Err(Failure::new(Outcome::Error, Cause::Reply)),
        HANGS => std::future::pending().await,
        _ => panic!("the handler fails"),
    }
}

fn caller(
    mut stack: impl Service<Context, Response = Success, Error = Failure, Future: 'static> + 'static,
) -> Box<dyn FnMut(u16) -> Call> {
    Box::new(move |route| {
        Box::pin(stack.call(Context { route: RouteId(route), ..Context::default() }))
    })
}

fn pool(queue: u32) -> Box<dyn FnMut(u16) -> Call> {
    let settings = ServiceSettings { workers: Some(1), queue: Some(queue), ..Default::default() };
    caller(ServiceLayer::new(&settings, ()).layer(service_fn(handle)))
}

fn bulkhead() -> Box<dyn FnMut(u16) -> Call> {
    let settings =
        LinkSettings { bulkhead: Some(1), timeout: Some(Period::secs(1)), ..Default::default() };
    caller(LinkLayer::new(&settings, Stream::new(1, "jitter"), ()).layer(service_fn(handle)))
}

fn poll(call: &mut Call) -> Poll<Outcome> {
    call.as_mut().poll(&mut task::Context::from_waker(Waker::noop())).map(Outcome::of)
}

#[test]
fn a_permit_comes_back_on_success_error_cancellation_and_panic() {
    simulate(async {
        for mut call in [pool(0), bulkhead()] {
            for route in [SUCCEEDS, FAILS, HANGS, PANICS] {
                let mut first = call(route);
                assert_eq!(poll(&mut call(SUCCEEDS)), Poll::Ready(Outcome::Busy));
                let panicked =
                    catch_unwind(AssertUnwindSafe(move || _ = poll(&mut first))).is_err();
                assert_eq!(panicked, route == PANICS);
                assert_eq!(
                    poll(&mut call(SUCCEEDS)),
                    Poll::Ready(Outcome::Ok),
                    "after route {route}"
                );
            }
        }
    });
}

#[test]
fn a_bulkhead_place_comes_back_on_timeout() {
    simulate(async {
        let mut call = bulkhead();
        let mut hung = call(HANGS);
        assert_eq!(Outcome::of(hung.as_mut().await), Outcome::Timeout);
        assert_eq!(poll(&mut call(SUCCEEDS)), Poll::Ready(Outcome::Ok));
    });
}

#[test]
fn a_worker_is_never_lost_to_a_waiter_that_has_left() {
    simulate(async {
        let mut call = pool(3);
        let [holder, leaves_early, leaves_once_granted, mut stays] =
            [HANGS, SUCCEEDS, SUCCEEDS, SUCCEEDS].map(|route| {
                let mut call = call(route);
                assert!(poll(&mut call).is_pending());
                call
            });
        drop((leaves_early, holder));
        sleep(Duration::from_secs(1)).await;
        assert!(poll(&mut stays).is_pending());
        drop(leaves_once_granted);
        assert_eq!(poll(&mut stays), Poll::Ready(Outcome::Ok));
    });
}

#[tokio::test]
async fn the_layers_work_on_plain_tokio_in_any_task() {
    let settings =
        LinkSettings { timeout: Some(Period::millis(5)), fallback: true, ..Default::default() };
    let mut stack =
        LinkLayer::new(&settings, Stream::new(1, "jitter"), ()).layer(service_fn(handle));
    let answer =
        tokio::spawn(stack.call(Context { route: RouteId(HANGS), ..Context::default() })).await;
    assert_eq!(answer.unwrap(), Ok(Success { degraded: true }));
}
