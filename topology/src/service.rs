//! A modelled service: its protections, then a worker that does the work and makes the calls.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{self, Poll};

use futures_util::future::join_all;
use tipover_clock::now;
use tipover_faults::{Blow, Exposure};
use tipover_metrics::{Count, Kind, Meter};
use tipover_resilience::{ServiceLayer, ServiceSettings, ServiceStack, Shared, Shedder};
use tipover_scenarios::{Scenario, Step};
use tipover_vocab::{Cause, Context, Failure, Outcome, Sampler, Success};
use tower::{Layer, Service as _};

use crate::Answer;
use crate::link::Link;
use crate::run::Run;
use crate::vitals::Vitals;
use crate::watch::Watch;

pub const DOWN: Failure = Failure::new(Outcome::Error, Cause::Down);

pub struct Service {
    name: Rc<str>,
    settings: RefCell<Option<tipover_scenarios::Service>>,
    layer: RefCell<ServiceLayer<Watch>>,
    stack: RefCell<ServiceStack<Worker, Watch>>,
    body: Rc<Body>,
    meter: Rc<Meter>,
    run: Rc<Run>,
}

/// What the workers share.
#[derive(Default)]
struct Body {
    /// Which replica it is, and so which caller of its links.
    replica: usize,
    /// By route.
    plans: RefCell<Vec<Rc<Plan>>>,
    exposure: Rc<Exposure>,
    vitals: Vitals,
}

/// What a worker does for one route.
struct Plan {
    work: Option<RefCell<Sampler>>,
    /// In order; the links of one step are called in parallel.
    steps: Vec<Vec<Rc<Link>>>,
}

impl Service {
    /// It can serve once [`update`](Service::update) has told it what to do.
    pub fn new(run: &Rc<Run>, name: &str, replica: usize) -> Service {
        let (name, body): (Rc<str>, _) =
            (name.into(), Rc::new(Body { replica, ..Body::default() }));
        let watch = Watch::new(run, &name, Kind::Service, None);
        let layer = ServiceLayer::new(&ServiceSettings::default(), watch);
        let stack = RefCell::new(layer.layer(Worker(body.clone())));
        let meter = run.recorder.meter(&name, Kind::Service);
        Service {
            name,
            settings: RefCell::default(),
            layer: RefCell::new(layer),
            stack,
            body,
            meter,
            run: run.clone(),
        }
    }

    pub fn update(&self, scenario: &Scenario, link_to: impl Fn(&str) -> Rc<Link>) {
        let settings = &scenario.service[&*self.name];
        if self.settings.replace(Some(settings.clone())).as_ref() == Some(settings) {
            return;
        }
        self.change(|layer| layer.update(&settings.protections_for(scenario.routes())));
        let plan = |route: &str| {
            let replica = if self.body.replica == 0 {
                String::new()
            } else {
                format!(" {}", self.body.replica)
            };
            let stream = self
                .run
                .stream(&self.name, &format!("work {route} {}{replica}", now().nanos().max(0)));
            let step = |step: &Step| step.callees().iter().map(|callee| link_to(callee)).collect();
            Rc::new(Plan {
                work: settings.work_for(route).map(|law| RefCell::new(law.sampler(stream))),
                steps: settings.calls_for(route).iter().map(step).collect(),
            })
        };
        let usual = plan("");
        let of_route =
            |route| if settings.route.contains_key(route) { plan(route) } else { usual.clone() };
        self.body.plans.replace(scenario.routes().into_iter().map(of_route).collect());
    }

    /// Takes this shedder, or keeps its own, and gives the one that it then has.
    pub fn shed_with(&self, shedder: Option<Shared<Shedder>>) -> Shared<Shedder> {
        self.change(|layer| {
            shedder.into_iter().for_each(|shedder| layer.shed_with(shedder));
            layer.shedder()
        })
    }

    pub fn scale(&self, guard: &str, workers: Option<u32>) {
        self.layer.borrow_mut().scale(guard, workers);
    }

    fn change<T>(&self, change: impl FnOnce(&mut ServiceLayer<Watch>) -> T) -> T {
        let mut layer = self.layer.borrow_mut();
        let result = change(&mut layer);
        self.stack.replace(layer.layer(Worker(self.body.clone())));
        result
    }

    /// Lets go of its links, which may lead back to it by another route.
    pub fn unplug(&self) {
        self.body.plans.take();
    }

    pub fn exposure(&self) -> Rc<Exposure> {
        self.body.exposure.clone()
    }

    pub fn freeze(&self, on: bool) {
        self.body.vitals.freeze(on);
    }

    pub fn is_down(&self) -> bool {
        self.body.vitals.is_down()
    }

    pub fn take_down(&self, on: bool) {
        self.body.vitals.take_down(on);
        if !self.body.vitals.is_down() {
            self.restart();
        }
    }

    /// Fails every request in it, and forgets what its protections and links have learnt.
    pub fn restart(&self) {
        self.body.vitals.evict_all();
        self.change(ServiceLayer::reset);
        let plans = self.body.plans.borrow();
        plans
            .iter()
            .flat_map(|plan| plan.steps.iter().flatten())
            .for_each(|link| link.reset(self.body.replica));
    }

    #[inline]
    pub async fn serve(&self, mut context: Context) -> Answer {
        self.run.hops.update(|hops| hops + 1);
        context.depth = context.depth.saturating_add(1);
        if self.body.vitals.is_down() {
            self.meter.count(Count::Started, now());
            return Err(DOWN);
        }
        let mut stay = self.body.vitals.enter();
        let mut visit = pin!(self.admit(context));
        poll_fn(|cx| {
            if stay.is_evicted() {
                return Poll::Ready(Err(DOWN));
            }
            let answer = visit.as_mut().poll(cx);
            if answer.is_pending() {
                stay.listen(cx.waker());
            }
            answer
        })
        .await
    }

    #[inline]
    fn admit(&self, context: Context) -> impl Future<Output = Answer> + use<> {
        self.stack.borrow_mut().call(context)
    }
}

#[derive(Clone)]
struct Worker(Rc<Body>);

impl tower::Service<Context> for Worker {
    type Response = Success;
    type Error = Failure;
    type Future = Work;

    fn poll_ready(&mut self, _: &mut task::Context<'_>) -> Poll<Result<(), Failure>> {
        Poll::Ready(Ok(()))
    }

    /// Boxed only now, so that a request in the queue stays small.
    #[inline]
    fn call(&mut self, context: Context) -> Work {
        Work { body: self.0.clone(), steps: Box::pin(self.0.clone().handle(context)) }
    }
}

/// A worker's progress, which stands still while the service is frozen.
struct Work {
    body: Rc<Body>,
    steps: Pin<Box<dyn Future<Output = Answer>>>,
}

impl Future for Work {
    type Output = Answer;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Answer> {
        if self.body.vitals.is_frozen() { Poll::Pending } else { self.steps.as_mut().poll(cx) }
    }
}

impl Body {
    async fn handle(self: Rc<Body>, context: Context) -> Answer {
        let plan = self.plans.borrow()[context.route.index()].clone();
        let work = plan.work.as_ref().map(|work| work.borrow_mut().draw()).unwrap_or_default();
        let blow = self.exposure.draw(&context);
        let work = blow.as_ref().map_or(work, |blow| blow.stretch(work));
        if !work.is_zero() {
            self.vitals.work(work).await;
        }
        if let Some(blow) = &blow {
            Box::pin(suffer(blow)).await?;
        }
        let mut degraded = false;
        for step in &plan.steps {
            let answer = match step.as_slice() {
                [link] => link.call(self.replica, context).await,
                links => in_parallel(links, self.replica, context).await,
            };
            degraded |=
                answer.map_err(|_| Failure::new(Outcome::Error, Cause::CallFailed))?.degraded;
        }
        match blow.and_then(|blow| blow.reply) {
            Some(reply) => Err(reply.failure()),
            None if context.malformed => Err(Failure::new(Outcome::Error, Cause::Malformed)),
            None => Ok(Success { degraded }),
        }
    }
}

async fn suffer(blow: &Blow) -> Result<(), Failure> {
    blow.outcome().await.map_err(|reply| reply.failure())
}

/// Each call runs to its end, even if another fails.
async fn in_parallel(links: &[Rc<Link>], caller: usize, context: Context) -> Answer {
    let answers = join_all(links.iter().map(|link| link.call(caller, context))).await;
    answers.into_iter().try_fold(Success::default(), |all, answer| {
        Ok(Success { degraded: all.degraded | answer?.degraded })
    })
}
