//! Our model of a broker: it takes messages, and keeps each until it is acknowledged or given up.

mod batch;
mod delivery;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use bytes::Bytes;
use http::HeaderValue;
use tipover_clock::{Phase, Time, now, sleep_until, spawn};
use tipover_faults::Exposure;
use tipover_metrics::{Count, Kind, Level, Meter, Timing};
use tipover_resilience::Retrier;
use tipover_scenarios::{self as scenarios, Scenario, limits};
use tipover_vocab::{Cause, Context, Failure, Outcome, Success};

use crate::Answer;
use crate::link::Link;
use crate::run::Run;
use batch::BatchSize;

/// What a live publisher sent, with its media type.
pub type Payload = (Bytes, Option<HeaderValue>);

pub struct Queue {
    name: String,
    settings: RefCell<scenarios::Queue>,
    link: RefCell<Option<Rc<Link>>>,
    /// The faults on publishing, and those on acknowledgements.
    pub exposure: Rc<Exposure>,
    pub acknowledgements: Rc<Exposure>,
    /// By their numbers: all that are neither acknowledged nor parked.
    messages: RefCell<BTreeMap<u32, Message>>,
    ready: RefCell<VecDeque<u32>>,
    dead: RefCell<Vec<u32>>,
    /// How many are being delivered, and how many are waiting to be tried again.
    out: Cell<usize>,
    pausing: Cell<usize>,
    last_number: Cell<u32>,
    payload_bytes: Cell<usize>,
    batch: RefCell<BatchSize>,
    retrier: RefCell<Option<Retrier>>,
    /// A redrive job stops once the edition that it was started under has passed.
    job_edition: Cell<u32>,
    consumer: Consumer,
    meter: Rc<Meter>,
    run: Rc<Run>,
}

struct Consumer {
    meter: Rc<Meter>,
    /// For a real one that does not report its own.
    usual_workers: Option<u32>,
    validates: Cell<bool>,
}

struct Message {
    context: Context,
    published: Time,
    payload: Option<Box<Payload>>,
    /// Shared with its deliveries, which may outlive it.
    is_handled: Rc<Cell<bool>>,
    /// Once it has died: how often the redrive job has tried it.
    redrives: Option<u32>,
}

impl Queue {
    /// It can deliver once [`update`](Queue::update) has given it its link.
    pub fn new(run: &Rc<Run>, scenario: &Scenario, name: &str) -> Queue {
        let consumer = &scenario.queue[name].consumer;
        let (settings, link, exposure, acknowledgements, messages, ready, dead, out, pausing) =
            Default::default();
        let (last_number, payload_bytes, retrier, job_edition) = Default::default();
        Queue {
            name: name.to_owned(),
            batch: RefCell::new(BatchSize::new(None)),
            consumer: Consumer {
                meter: run.recorder.meter(consumer, Kind::Service),
                usual_workers: scenario.service[consumer].protections.workers,
                validates: Cell::new(false),
            },
            meter: run.recorder.meter(name, Kind::Queue),
            run: run.clone(),
            settings,
            link,
            exposure,
            acknowledgements,
            messages,
            ready,
            dead,
            out,
            pausing,
            last_number,
            payload_bytes,
            retrier,
            job_edition,
        }
    }

    pub fn update(self: &Rc<Queue>, scenario: &Scenario, link: Rc<Link>) {
        let new = &scenario.queue[&self.name];
        let old = self.settings.replace(new.clone());
        self.link.replace(Some(link));
        self.consumer.validates.set(scenario.service[&new.consumer].protections.validate);
        if old.batch != new.batch {
            self.batch.replace(BatchSize::new(new.batch));
        }
        if old.retry != new.retry {
            self.retrier.replace(
                new.retry
                    .clone()
                    .map(|retry| Retrier::new(retry, self.run.stream(&self.name, "jitter"))),
            );
        }
        if old.redrive != new.redrive {
            self.job_edition.update(|edition| edition + 1);
            let job = new.redrive.map(|job| {
                self.clone().redrive(job.every.0, now().max(Time::ZERO - *scenario.warmup))
            });
            job.into_iter().for_each(spawn);
        }
        self.deliver_what_fits();
    }

    pub fn unplug(&self) {
        self.link.take();
    }

    pub async fn publish(self: &Rc<Queue>, context: Context, payload: Option<Payload>) -> Answer {
        self.run.hops.update(|hops| hops + 1);
        if let Some(blow) = self.exposure.draw(&context) {
            Box::pin(blow.on_the_way()).await.map_err(|reply| reply.failure())?;
        }
        let (now, capacity) = (now(), self.settings.borrow().capacity);
        self.meter.count(Count::Started, now);
        if capacity.is_some_and(|capacity| self.meter.level(Level::Queue) >= f64::from(capacity)) {
            [Count::Refused, Count::Overflowed]
                .into_iter()
                .for_each(|count| self.meter.count(count, now));
            self.tell(&context, "is full");
            return Err(Failure::new(Outcome::Busy, Cause::QueueFull));
        }
        self.last_number.update(|number| number + 1);
        self.payload_bytes
            .update(|bytes| bytes + payload.as_ref().map_or(0, |(body, _)| body.len()));
        // The publisher's deadline stops here.
        let context = Context {
            deadline: Time::NEVER,
            attempt: 1,
            idempotent: true,
            message: self.last_number.get(),
            depth: context.depth.saturating_add(1),
            ..context
        };
        let message = Message {
            context,
            published: now,
            payload: payload.map(Box::new),
            is_handled: Rc::default(),
            redrives: None,
        };
        self.messages.borrow_mut().insert(context.message, message);
        self.ready.borrow_mut().push_back(context.message);
        self.retrier.borrow_mut().iter_mut().for_each(Retrier::first_attempt);
        self.meter.count(Count::Published, now);
        self.meter.shift(Level::Queue, now, 1.0);
        self.tell(&context, "takes the message");
        if self.messages.borrow().len() > limits::MESSAGES {
            self.run.reach_limit(limits::MESSAGES as f64, &format!("messages in `{}`", self.name));
        } else if self.payload_bytes.get() > limits::MESSAGE_BYTES_IN_ALL {
            self.run.reach_limit(
                limits::MESSAGE_BYTES_IN_ALL as f64,
                &format!("bytes of messages in `{}`", self.name),
            );
        }
        self.deliver_what_fits();
        Ok(Success::default())
    }

    pub fn payload_of(&self, number: u32) -> Option<Payload> {
        self.messages.borrow().get(&number)?.payload.as_deref().cloned()
    }

    fn tell(&self, context: &Context, text: &str) {
        if context.trace != 0 {
            self.run.tracer.say(&self.name, context, text.to_owned());
        }
    }

    async fn redrive(self: Rc<Queue>, every: std::time::Duration, mut due: Time) {
        let edition = self.job_edition.get();
        loop {
            due = due + every;
            sleep_until(due, Phase::Arrival).await;
            if self.job_edition.get() != edition {
                return;
            }
            self.ready.borrow_mut().extend(self.dead.take());
            self.deliver_what_fits();
        }
    }

    /// Sets the books against what is really there, and books the age of what is still waiting.
    pub fn close(&self) {
        let total = |count| self.meter.total(count);
        let held = self.ready.borrow().len()
            + self.dead.borrow().len()
            + self.out.get()
            + self.pausing.get();
        let lost = total(Count::Published)
            - total(Count::Served)
            - total(Count::Audited)
            - total(Count::Parked)
            - held as f64;
        self.meter.set(Level::Value, Time::ZERO, lost.abs());
        if let Some(oldest) =
            self.messages.borrow().values().find(|message| message.redrives.is_none())
        {
            let last = now().min(self.run.end.get() - std::time::Duration::from_nanos(1));
            self.meter.time(Timing::Wait, last, now() - oldest.published);
        }
    }
}
