//! Hands messages to the consumer, and decides what becomes of each.

use std::rc::Rc;
use std::time::Duration;

use tipover_clock::{Phase, Time, now, sleep_until, spawn};
use tipover_metrics::{Count, Level, Timing};
use tipover_vocab::{Cause, Context, Failure, Outcome, Success};

use super::Queue;
use crate::{Answer, reply};

/// With no `retry`, the pause before a message is delivered again.
const USUAL_PAUSE: Duration = Duration::from_secs(1);

impl Queue {
    pub fn deliver_what_fits(self: &Rc<Queue>) {
        let reported =
            Some(self.consumer.meter.level(Level::Workers) as u32).filter(|workers| *workers > 0);
        let most = self
            .batch
            .borrow()
            .get()
            .or(reported)
            .or(self.consumer.usual_workers)
            .unwrap_or(u32::MAX);
        while self.out.get() < most as usize && !self.run.is_over() {
            let Some(number) = self.ready.borrow_mut().pop_front() else { return };
            self.out.update(|out| out + 1);
            spawn(self.clone().deliver(number));
        }
    }

    async fn deliver(self: Rc<Queue>, number: u32) {
        let deadline = now() + *self.settings.borrow().timeout();
        let context = Context { deadline, ..self.messages.borrow()[&number].context };
        let answer = tokio::select! {
            biased;
            () = sleep_until(deadline, Phase::Timeout) => Err(Failure::new(Outcome::Timeout, Cause::Timeout)),
            answer = self.hand_over(context) => answer,
        };
        self.out.update(|out| out - 1);
        self.batch.borrow_mut().saw(Outcome::of(answer));
        let pause = self.settle(&context, answer);
        self.deliver_what_fits();
        if let Some(pause) = pause {
            self.pausing.update(|pausing| pausing + 1);
            sleep_until(now() + pause, Phase::Arrival).await;
            self.pausing.update(|pausing| pausing - 1);
            self.ready.borrow_mut().push_back(number);
            self.deliver_what_fits();
        }
    }

    /// What the queue hears from the consumer, which works on even after the queue has given up.
    async fn hand_over(self: &Rc<Queue>, context: Context) -> Answer {
        let (is_handled, dedupes) = (
            self.messages.borrow()[&context.message].is_handled.clone(),
            self.settings.borrow().dedupe,
        );
        let answer = match self.link.borrow().clone().filter(|_| !(dedupes && is_handled.get())) {
            None => None,
            Some(link) => {
                let (queue, (sender, awaited)) = (self.clone(), reply::channel());
                spawn(async move {
                    let answer = link.call(0, context).await;
                    if answer.is_ok() && is_handled.replace(true) && !dedupes {
                        queue.meter.count(Count::Duplicates, now());
                    }
                    sender.send(answer);
                });
                Some(awaited)
            }
        };
        let answer = match answer {
            Some(awaited) => awaited.await,
            None => Ok(Success::default()),
        };
        if self.is_acknowledgement(answer) && self.acknowledgements.draw(&context).is_some() {
            self.tell(&context, "does not hear the acknowledgement");
            std::future::pending::<()>().await;
        }
        answer
    }

    /// A consumer that validates acknowledges a malformed message, and audits it.
    fn is_acknowledgement(&self, answer: Answer) -> bool {
        answer.is_ok() || (Outcome::of(answer) == Outcome::Invalid && self.consumer.validates.get())
    }

    /// Gives the pause before the next delivery, if there is to be one.
    fn settle(&self, context: &Context, answer: Answer) -> Option<Duration> {
        let (now, number) = (now(), context.message);
        let Some(failure) = answer.err().filter(|_| !self.is_acknowledgement(answer)) else {
            self.remove(context, if answer.is_ok() { Count::Served } else { Count::Audited }, now);
            return None;
        };
        let mut messages = self.messages.borrow_mut();
        let message = messages.get_mut(&number)?;
        if let Some(redrives) = &mut message.redrives {
            *redrives += 1;
            if self.settings.borrow().redrive.is_some_and(|job| *redrives >= job.attempts) {
                drop(messages);
                self.remove(context, Count::Parked, now);
                return None;
            }
        } else if let Some(pause) = self
            .retrier
            .borrow_mut()
            .as_mut()
            .map_or(Some(USUAL_PAUSE), |retrier| retrier.pause(context, failure.as_reply()))
        {
            message.context.attempt = context.attempt.saturating_add(1);
            return Some(pause);
        } else {
            message.redrives = Some(0);
            self.count_failure(context, Count::Dead, now);
            self.meter.shift(Level::Queue, now, -1.0);
            self.tell(context, "moves the message to the dead letters");
        }
        self.dead.borrow_mut().push(number);
        None
    }

    /// Counts a dead or parked message. The verdict leaves malformed ones out.
    fn count_failure(&self, context: &Context, fate: Count, now: Time) {
        self.meter.count(fate, now);
        if context.malformed {
            self.meter.count(Count::Malformed, now);
        }
    }

    fn remove(&self, context: &Context, fate: Count, now: Time) {
        let Some(message) = self.messages.borrow_mut().remove(&context.message) else { return };
        self.payload_bytes
            .update(|bytes| bytes - message.payload.map_or(0, |payload| payload.0.len()));
        match fate {
            Count::Parked => self.count_failure(context, fate, now),
            _ => self.meter.count(fate, now),
        }
        self.tell(
            context,
            if fate == Count::Parked { "parks the message" } else { "hears the acknowledgement" },
        );
        if fate != Count::Parked {
            self.meter.count(Count::Waits, now);
            self.meter.time(Timing::Wait, now, now - message.published);
        }
        match message.redrives {
            None => self.meter.shift(Level::Queue, now, -1.0),
            Some(_) if fate == Count::Served => self.meter.count(Count::Redriven, now),
            Some(_) => {}
        }
    }
}
