//! Sends one attempt over HTTP, and reads its reply to the last byte.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, LOCATION};
use http::response::Parts;
use http_body_util::BodyExt;
use tipover_clock::{Time, now, sleep};
use tipover_metrics::{Kind, Meter, Timing};
use tipover_proxy::http::{Broken, Passage, Response, Upstream, wire};
use tipover_scenarios::{Scenario, limits};
use tipover_vocab::{Cause, Context, Failure, Outcome, human, link_name};

use super::ResponseMonitor;
use super::checks::{Checks, WRONG};
use super::encoding::decode_body;
use super::request::Template;
use crate::Answer;
use crate::queue::Queue;
use crate::reply::Sender;
use crate::run::Run;

const BROKEN: Failure = Failure::new(Outcome::Error, Cause::Reply);
/// Enough to write a request whose caller left while a fault delayed it.
const LINGER: Duration = Duration::from_millis(100);
/// How much of a failure's body is read for a sample: enough for 200 characters of any size.
const SAMPLE_BYTES: usize = 1024;

pub struct Remote {
    caller: String,
    passage: Passage,
    upstream: Upstream,
    template: Template,
    /// The caller, if it is a queue, whose messages are then the bodies.
    queue: Option<Rc<Queue>>,
    checks: Checks,
    /// `None` unless the caller is a load.
    monitor: Option<Rc<ResponseMonitor>>,
    /// The bytes of bodies that are being kept for the checks.
    held: Cell<usize>,
    meter: Rc<Meter>,
    run: Rc<Run>,
}

impl Remote {
    pub fn new(
        run: &Rc<Run>,
        scenario: &Scenario,
        (from, to): (&str, &str),
        callers: &[String],
        (passage, upstream): (Passage, Upstream),
        queue: Option<Rc<Queue>>,
    ) -> Remote {
        Remote {
            queue,
            caller: from.to_owned(),
            passage,
            upstream,
            template: Template::new(scenario, (from, to), callers),
            checks: scenario.load.get(from).map(Checks::of).unwrap_or_default(),
            monitor: scenario.load.contains_key(from).then(|| run.add_response_monitor(from)),
            held: Cell::new(0),
            meter: run.recorder.meter(&link_name(from, to), Kind::Link),
            run: run.clone(),
        }
    }

    /// If the caller leaves, the connection is closed, as a real client's would be.
    ///
    /// Returns `None` if a blackhole takes the request or its response.
    pub async fn call(&self, context: Context, caller: &Sender) -> Option<Answer> {
        let started = now();
        let answer = self.send_attempt(context, caller).await;
        if self.monitor.is_some()
            && !context.malformed
            && answer.is_none_or(|answer| answer.is_err())
        {
            self.run.record_failure_time(started, caller.has_left());
        }
        answer
    }

    async fn send_attempt(&self, context: Context, caller: &Sender) -> Option<Answer> {
        let count_blackholes = || {
            self.passage.exposures.iter().map(|exposure| exposure.count_blackholes()).sum::<u32>()
        };
        let blackhole_count = count_blackholes();
        let (started, (mut head, mut body)) = (now(), self.template.fill(&context));
        if let Some((bytes, media_type)) =
            self.queue.as_ref().and_then(|queue| queue.payload_of(context.message))
        {
            head.headers.insert(wire::MESSAGE, context.message.into());
            head.headers
                .extend(media_type.map(|media_type| (http::header::CONTENT_TYPE, media_type)));
            head.headers.insert(CONTENT_LENGTH, bytes.len().into());
            body = bytes.into();
        }
        let blow = self.passage.draw(&head, &context);
        if blow.as_ref().is_some_and(|blow| blow.is_dropped) {
            return None;
        }
        if let Some(blow) = &blow
            && let Some(reply) = Box::pin(Passage::approach(&head, blow)).await
        {
            let answer = Box::pin(self.read(reply, started)).await;
            return (count_blackholes() == blackhole_count).then_some(answer);
        }
        self.template.stamp(&context, &mut head);
        let patience = if caller.has_left() { LINGER } else { Duration::ZERO };
        let exchange = async {
            let reply =
                self.passage.deliver(&self.upstream, &mut head, &mut body, &context, blow).await;
            self.read(reply, started).await
        };
        let answer = tokio::select! {
            biased;
            answer = exchange => answer,
            () = async { caller.left().await; sleep(patience).await } => Err(BROKEN),
        };
        (count_blackholes() == blackhole_count).then_some(answer)
    }

    async fn read(&self, reply: Result<Response, Broken>, started: Time) -> Answer {
        let (head, mut body) = reply.map_err(|_| BROKEN)?.into_parts();
        let usual = wire::answer_of(head.status, &head.headers);
        let mut kept = Kept { bytes: Vec::new(), held: &self.held };
        let status = head.status.as_u16();
        let needs_sample = (usual.is_err() || !head.status.is_success())
            && self.monitor.as_ref().is_some_and(|monitor| monitor.needs_sample(status));
        let mut body_size = 0;
        let mut next = body.frame().await;
        self.meter.time(Timing::FirstByte, started, now() - started);
        while let Some(frame) = next {
            let data = frame.map_err(|_| BROKEN)?.into_data().unwrap_or_default();
            if self.checks.read_body() {
                self.keep(&mut kept, &data)?;
            } else if needs_sample {
                let capacity =
                    (SAMPLE_BYTES + self.run.secrets.get_max_length()).saturating_sub(body_size);
                self.keep(&mut kept, &data[..data.len().min(capacity)])?;
            }
            body_size += data.len();
            next = body.frame().await;
        }
        let mut decoded = Vec::new();
        let body = if head.headers.contains_key(CONTENT_ENCODING) && !kept.bytes.is_empty() {
            // A failure stays what it is, even if its body cannot be read.
            self.decode(&head, &kept.bytes, &mut decoded)
                .or_else(|wrong| if usual.is_ok() { Err(wrong) } else { Ok(()) })?;
            &decoded
        } else {
            &kept.bytes
        };
        let answer = self.checks.judge(usual, head.status.as_u16(), body);
        if answer == Err(WRONG) {
            self.run.remark("wrong", || {
                let body = String::from_utf8_lossy(body);
                format!("`{}` got a wrong reply: {} {body}", self.caller, head.status.as_u16())
            });
        }
        match &self.monitor {
            Some(monitor) => self.monitor_response(monitor, answer, &head, body, body_size),
            None => answer,
        }
    }

    /// Records a load's response. Without `ok_if`, a success in a new status class becomes `wrong`.
    fn monitor_response(
        &self,
        monitor: &ResponseMonitor,
        answer: Answer,
        head: &Parts,
        body_start: &[u8],
        body_size: usize,
    ) -> Answer {
        let status = head.status.as_u16();
        let is_unchecked = Outcome::of(answer) == Outcome::Ok && !self.checks.has_ok_if();
        let answer = if is_unchecked && !self.run.accept_status(monitor, &self.caller, status) {
            Err(WRONG)
        } else {
            answer
        };
        if answer.is_err() {
            monitor.record_failure(status, || {
                // A query may hold a token, and says nothing about the failure.
                let location = head
                    .headers
                    .get(LOCATION)
                    .and_then(|value| value.to_str().ok()?.split('?').next());
                let redirect =
                    location.map(|target| format!("Location: {target} ")).unwrap_or_default();
                self.run.secrets.redact(&(redirect + &String::from_utf8_lossy(body_start)))
            });
        } else if is_unchecked && !self.checks.read_body() {
            monitor.record_success(&head.headers, body_size, self.run.is_before_faults());
        }
        answer
    }

    /// Fails only if the checks need the body. A sample is cut short, so its decoding ends in an error.
    fn decode(&self, head: &Parts, encoded: &[u8], decoded: &mut Vec<u8>) -> Result<(), Failure> {
        let result = decode_body(&head.headers, encoded, limits::CHECKED_BODY_BYTES + 1, decoded);
        if !self.checks.read_body() {
            return Ok(());
        }
        self.check_length(decoded.len())?;
        result.map_err(|error| {
            self.run.remark("wrong", || {
                format!("`{}` got a response whose body cannot be decoded: {error}.", self.caller)
            });
            WRONG
        })
    }

    fn check_length(&self, length: usize) -> Result<(), Failure> {
        if length > limits::CHECKED_BODY_BYTES {
            let limit = human::count(limits::CHECKED_BODY_BYTES, "byte");
            self.run.remark("wrong", || {
                format!("`{}` got a reply of over {limit}, too long to check.", self.caller)
            });
            return Err(WRONG);
        }
        Ok(())
    }

    fn keep(&self, kept: &mut Kept<'_>, data: &[u8]) -> Result<(), Failure> {
        self.check_length(kept.bytes.len() + data.len())?;
        kept.bytes.extend_from_slice(data);
        self.held.update(|held| held + data.len());
        if self.held.get() > limits::CHECKED_BYTES_IN_ALL {
            self.run.reach_limit(
                limits::CHECKED_BYTES_IN_ALL as f64,
                "bytes of replies waiting to be checked",
            );
        }
        Ok(())
    }
}

struct Kept<'a> {
    bytes: Vec<u8>,
    held: &'a Cell<usize>,
}

impl Drop for Kept<'_> {
    fn drop(&mut self) {
        self.held.update(|held| held - self.bytes.len());
    }
}
