//! One part's calls to another: each caller's protections, then the wire with its faults.

use std::cell::RefCell;
use std::rc::Rc;
use std::task::{self, Poll};

use tipover_clock::{Phase, Stream, now, sleep_until, spawn};
use tipover_faults::{Blow, Exposure};
use tipover_metrics::Kind;
use tipover_resilience::{Balancer, LinkLayer, LinkSettings, LinkStack, Shared, Shedder};
use tipover_scenarios::Scenario;
use tipover_vocab::{CallerId, Context, Failure, Success, link_name};
use tower::{Layer, Service as _};

use crate::Answer;
use crate::cluster::Cluster;
use crate::live::Remote;
use crate::queue::Queue;
use crate::reply::{self, Awaited};
use crate::run::Run;
use crate::service::DOWN;
use crate::streamed_reply::StreamedReplies;
use crate::watch::Watch;

type Stack = LinkStack<Wire, Watch>;
pub type Call = <Stack as tower::Service<Context>>::Future;

pub struct Link {
    callers: Vec<RefCell<Caller>>,
    wire: Wire,
    /// Faults that act on whole calls, above the protections.
    pub storms: Exposure,
    /// By route.
    idempotent: Vec<bool>,
}

/// What lies at the end of a link.
pub enum Callee {
    /// In virtual time: the service itself, and the faults on the way to it.
    Model(Rc<Cluster>, Rc<Exposure>),
    /// The same for a service whose replies take time to send.
    Streaming(Rc<Cluster>, Rc<Exposure>, Rc<StreamedReplies>),
    Queue(Rc<Queue>, Rc<Exposure>),
    Remote(Rc<Remote>),
}

/// The names by which callees tell the callers of one part apart.
pub fn caller_names(scenario: &Scenario, part: &str) -> Vec<String> {
    match scenario
        .load
        .get(part)
        .and_then(|load| load.callers)
        .unwrap_or(scenario.callee(part).replicas())
    {
        1 => vec![part.to_owned()],
        count => (0..count).map(|number| format!("{part}/{number}")).collect(),
    }
}

/// How a link chooses among its callee's replicas.
pub fn balancer(run: &Run, scenario: &Scenario, (from, to): (&str, &str)) -> Rc<RefCell<Balancer>> {
    let name = link_name(from, to);
    let new = || {
        Balancer::new(
            scenario.link_settings(from, to).balance.unwrap_or_default(),
            run.stream(&name, "balance"),
        )
    };
    run.balancers
        .borrow_mut()
        .entry(name.clone())
        .or_insert_with(|| Rc::new(RefCell::new(new())))
        .clone()
}

struct Caller {
    id: CallerId,
    layer: LinkLayer<Watch>,
    stack: Stack,
}

impl Link {
    pub fn new(
        run: &Rc<Run>,
        scenario: &Scenario,
        (from, to): (&str, &str),
        callers: &[String],
        callee: Callee,
    ) -> Link {
        let name: Rc<str> = link_name(from, to).into();
        let settings = scenario.link_settings(from, to);
        let meter = scenario.load.get(from).map(|_| run.recorder.meter(from, Kind::Load));
        let wire = Wire(Rc::new(FarEnd {
            callee,
            balancer: balancer(run, scenario, (from, to)),
            run: run.clone(),
        }));
        let caller = |(index, caller): (usize, &String)| {
            let watch = Watch::new(run, &name, Kind::Link, meter.clone());
            let layer =
                LinkLayer::new(&settings, run.stream(&name, &format!("jitter {index}")), watch);
            RefCell::new(Caller {
                id: CallerId::of(caller.as_bytes()),
                stack: layer.layer(wire.clone()),
                layer,
            })
        };
        let callers = callers.iter().enumerate().map(caller).collect();
        let service = scenario.callee(to);
        let idempotent = match service.route.values().all(|route| route.idempotent) {
            true => Vec::new(),
            false => scenario.routes().iter().map(|route| service.is_idempotent(route)).collect(),
        };
        Link { callers, wire, storms: Exposure::default(), idempotent }
    }

    pub fn callers(&self) -> usize {
        self.callers.len()
    }

    #[inline]
    pub fn call(&self, caller: usize, mut context: Context) -> Call {
        context.idempotent = self.idempotent.get(context.route.index()).copied().unwrap_or(true);
        let caller = &mut *self.callers[caller].borrow_mut();
        context.caller = caller.id;
        let mut stormy =
            self.storms.draw(&context).and_then(|blow| self.storm_stack(caller, &blow));
        stormy.as_deref_mut().unwrap_or(&mut caller.stack).call(context)
    }

    #[cold]
    fn storm_stack(&self, caller: &Caller, blow: &Blow) -> Option<Box<Stack>> {
        let storm = blow.storm?;
        Some(Box::new(
            caller.layer.impatient(storm.attempts, storm.timeout).layer(self.wire.clone()),
        ))
    }

    pub fn flush(&self, share: f64, stream: &mut Stream) {
        self.callers.iter().for_each(|caller| caller.borrow().layer.flush(share, stream));
    }

    pub fn update(&self, settings: &LinkSettings) {
        self.wire.0.balancer.borrow_mut().balance = settings.balance.unwrap_or_default();
        if self.callers[0].borrow().layer.settings() != settings {
            (0..self.callers())
                .for_each(|caller| self.change(caller, |layer| layer.update(settings)));
        }
    }

    pub fn shedder(&self) -> Shared<Shedder> {
        let shedder = self.callers[0].borrow_mut().layer.shedder();
        (0..self.callers())
            .for_each(|caller| self.change(caller, |layer| layer.shed_with(shedder.clone())));
        shedder
    }

    /// Makes a caller forget all that its protections have learnt.
    pub fn reset(&self, caller: usize) {
        self.change(caller, LinkLayer::reset);
    }

    fn change(&self, caller: usize, change: impl FnOnce(&mut LinkLayer<Watch>)) {
        let caller = &mut *self.callers[caller].borrow_mut();
        change(&mut caller.layer);
        caller.stack = caller.layer.layer(self.wire.clone());
    }
}

/// Sends attempts. Each travels in a task of its own, so it arrives even if its caller has left.
#[derive(Clone)]
pub struct Wire(Rc<FarEnd>);

struct FarEnd {
    balancer: Rc<RefCell<Balancer>>,
    callee: Callee,
    run: Rc<Run>,
}

impl tower::Service<Context> for Wire {
    type Response = Success;
    type Error = Failure;
    type Future = Awaited;

    fn poll_ready(&mut self, _: &mut task::Context<'_>) -> Poll<Result<(), Failure>> {
        Poll::Ready(Ok(()))
    }

    #[inline]
    fn call(&mut self, context: Context) -> Awaited {
        let (far, (sender, awaited)) = (self.0.clone(), reply::channel());
        far.run.sent();
        // A task of its own kind for each, so that each stays small.
        match &self.0.callee {
            Callee::Model(cluster, exposure) => {
                let (cluster, exposure) = (cluster.clone(), exposure.clone());
                spawn(async move {
                    let answer = far
                        .pass_faults(&exposure, &context, || cluster.serve(context, &far.balancer))
                        .await;
                    far.answer(sender, answer);
                });
            }
            Callee::Streaming(cluster, exposure, replies) => {
                let (cluster, exposure, replies) =
                    (cluster.clone(), exposure.clone(), replies.clone());
                spawn(async move {
                    let exchange = || async {
                        let success = cluster.serve(context, &far.balancer).await?;
                        let is_complete =
                            replies.wait_for_last_event(&context, cluster.clone()).await;
                        if is_complete { Ok(success) } else { Err(DOWN) }
                    };
                    far.answer(sender, far.pass_faults(&exposure, &context, exchange).await);
                });
            }
            Callee::Queue(queue, exposure) => {
                let (queue, exposure) = (queue.clone(), exposure.clone());
                spawn(async move {
                    far.answer(
                        sender,
                        far.pass_faults(&exposure, &context, || queue.publish(context, None)).await,
                    );
                });
            }
            Callee::Remote(remote) => {
                let remote = remote.clone();
                spawn(async move {
                    let answer = remote.call(context, &sender).await;
                    far.answer(sender, answer);
                });
            }
        }
        awaited
    }
}

impl FarEnd {
    /// With no `answer`, only the caller's timeout ends its attempt.
    #[inline]
    fn answer(&self, sender: reply::Sender, answer: Option<Answer>) {
        self.run.closed();
        if let Some(answer) = answer {
            sender.send(answer.map_err(Failure::as_reply));
        }
    }

    /// Calls `exchange` unless a fault answers first. `None` if a blackhole takes the request or its response.
    #[inline]
    async fn pass_faults<F: Future<Output = Answer>>(
        &self,
        exposure: &Exposure,
        context: &Context,
        exchange: impl FnOnce() -> F,
    ) -> Option<Answer> {
        sleep_until(now(), Phase::Arrival).await;
        let blackhole_count = exposure.count_blackholes();
        let passage = match exposure.draw(context) {
            Some(blow) if blow.is_dropped => return None,
            Some(blow) => Box::pin(self.suffer(blow, context)).await,
            None => Ok(()),
        };
        let answer = match passage {
            Ok(()) => exchange().await,
            Err(failure) => Err(failure),
        };
        (exposure.count_blackholes() == blackhole_count).then_some(answer)
    }

    async fn suffer(&self, blow: Box<Blow>, context: &Context) -> Result<(), Failure> {
        if context.trace != 0 {
            self.run.tracer.say(
                "a fault",
                context,
                format!("hits attempt {} on its way", context.attempt),
            );
        }
        blow.on_the_way().await.map_err(|reply| reply.failure())?;
        sleep_until(now(), Phase::Arrival).await;
        Ok(())
    }
}
