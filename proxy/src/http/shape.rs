//! What faults do to a body on its way back.

use std::rc::Rc;
use std::time::Duration;

use futures_util::future::select_all;
use futures_util::stream::unfold;
use http_body_util::BodyExt;
use hyper::body::{Body as _, Frame};
use tipover_clock::{Phase, now, sleep, sleep_until, spawn};
use tipover_faults::valves::{Chain, Ending, Piece, Tamper};
use tipover_faults::{Blow, Injector};
use tokio::sync::mpsc;

use super::body::Item;
use super::{Body, Broken, grpc};

/// How many frames of a slowed body are read ahead, to learn when they really came.
const READ_AHEAD: usize = 64;

pub fn stretched(time: Duration, factor: f64) -> Duration {
    Duration::from_nanos((time.as_nanos() as f64 * factor) as u64)
}

pub fn apply(mut body: Body, blow: Blow, is_grpc: bool) -> Body {
    if blow.slowdown > 1.0 && !body.is_end_stream() {
        body = slowed(body, blow.slowdown);
    }
    if body.is_end_stream() || blow.on_body.is_empty() {
        return body;
    }
    let shaper =
        Shaper { body, faults: blow.on_body, chain: Chain::default(), last: None, is_grpc };
    Body::of_stream(unfold(Some(shaper), async |shaper| shaper?.next().await))
}

fn slowed(mut body: Body, factor: f64) -> Body {
    let (start, (sender, receiver)) = (now(), mpsc::channel(READ_AHEAD));
    spawn(async move {
        let read = async {
            while let Some(item) = body.frame().await {
                _ = sender.send((start + stretched(now() - start, factor), item)).await;
            }
        };
        tokio::select! {
            biased;
            () = sender.closed() => {}
            () = read => {}
        }
    });
    Body::of_stream(unfold(receiver, async |mut receiver| {
        let (due, item) = receiver.recv().await?;
        sleep_until(due, Phase::Completion).await;
        Some((item, receiver))
    }))
}

struct Shaper {
    body: Body,
    faults: Vec<Rc<Injector>>,
    chain: Chain,
    /// The trailers or the error that follow the bytes.
    last: Option<Item>,
    is_grpc: bool,
}

impl Shaper {
    /// The next frame, and itself if more may follow.
    async fn next(mut self) -> Option<(Item, Option<Shaper>)> {
        loop {
            self.faults.retain(|fault| fault.is_active());
            let tampers: Vec<_> =
                self.faults.iter().map(|fault| fault.clone() as Rc<dyn Tamper>).collect();
            self.chain.refit(&tampers, |index| {
                self.faults[index].effect.valve(self.faults[index].stream())
            });
            match self.chain.pull(now(), |_| {}) {
                Ok(Piece::Data(data)) => return Some((Ok(Frame::data(data)), Some(self))),
                Ok(Piece::End(Ending::Finished)) => return Some((self.last?, None)),
                Ok(Piece::End(_)) if self.is_grpc => {
                    let trailers =
                        grpc::build_trailers(grpc::UNAVAILABLE, &Broken::Reset.to_string());
                    return Some((Ok(Frame::trailers(trailers)), None));
                }
                Ok(Piece::End(_)) => {
                    // An error discards what hyper has not yet written.
                    sleep(Duration::from_millis(5)).await;
                    return Some((Err(Broken::Reset), None));
                }
                Err(_) if self.chain.memory() == 0 => self.read().await,
                Err(wake) => tokio::select! {
                    biased;
                    _ = select_all(self.faults.iter().map(|fault| Box::pin(fault.lifted()))) => {}
                    () = sleep_until(wake, Phase::Completion) => {}
                },
            }
        }
    }

    async fn read(&mut self) {
        let piece = match self.body.frame().await {
            Some(Ok(frame)) if frame.is_data() => {
                Piece::Data(frame.into_data().unwrap_or_default())
            }
            last => {
                self.last = last;
                Piece::End(Ending::Finished)
            }
        };
        self.chain.push(piece, now());
    }
}
