//! Serves a modelled service over HTTP.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;

use http_body_util::BodyExt;
use indexmap::IndexMap;
use tipover_clock::{Stream, spawn};
use tipover_proxy::Alarm;
use tipover_proxy::http::{Broken, Request, Response, serve, wire};
use tipover_resilience::Balancer;
use tipover_scenarios::{RouteTable, Scenario};
use tipover_vocab::Context;
use tokio::net::TcpListener;

use super::canned::{self, Canned};
use crate::cluster::Cluster;
use crate::reply;
use crate::run::Run;

pub struct Stub {
    name: String,
    service: Rc<Cluster>,
    /// By the name of the calling part. The last is for a caller that does not give one.
    balancers: IndexMap<String, Rc<RefCell<Balancer>>>,
    routes: RouteTable,
    /// By route.
    replies: Vec<Rc<Canned>>,
    gaps: RefCell<Stream>,
    run: Rc<Run>,
}

/// How much of a request's body is kept, to see whether it asks for a stream.
const LONGEST_KEPT: usize = 1 << 20;

impl Stub {
    pub fn new(
        run: &Rc<Run>,
        scenario: &Scenario,
        name: &str,
        service: Rc<Cluster>,
    ) -> io::Result<Stub> {
        let mut callers: Vec<&str> = scenario
            .links()
            .into_iter()
            .filter(|(_, to)| *to == name)
            .map(|(from, _)| from)
            .collect();
        callers.sort_by_key(|from| scenario.callee(from).is_real());
        callers.extend(callers.is_empty().then_some(""));
        let settings = &scenario.service[name];
        Ok(Stub {
            name: name.to_owned(),
            service,
            balancers: callers
                .into_iter()
                .map(|from| (from.to_owned(), crate::link::balancer(run, scenario, (from, name))))
                .collect(),
            routes: RouteTable::new(scenario, settings),
            replies: Canned::load_by_route(scenario, name)?,
            gaps: RefCell::new(run.stream(name, "gaps")),
            run: run.clone(),
        })
    }

    pub async fn serve(self, listener: TcpListener, alarm: Alarm) {
        let stub = Rc::new(self);
        serve(listener, alarm, move |request| stub.clone().handle(request)).await;
    }

    /// The work starts at once, in a task that goes on even if hyper drops the returned future.
    fn handle(self: Rc<Stub>, request: Request) -> impl Future<Output = Result<Response, Broken>> {
        let (head, mut body) = request.into_parts();
        let started = wire::select_route(&self.routes, &head).map(|route| {
            let (stub, (sender, awaited)) = (self.clone(), reply::channel());
            let context = Context { route, ..wire::read_context(&head.headers) };
            let caller = head
                .headers
                .get(wire::CALLER)
                .and_then(|name| name.to_str().ok()?.split('/').next());
            let balancer = caller
                .and_then(|name| self.balancers.get_index_of(name))
                .unwrap_or(self.balancers.len() - 1);
            self.run.opened();
            spawn(async move {
                sender.send(stub.service.serve(context, &stub.balancers[balancer]).await);
                stub.run.closed();
            });
            (route, awaited)
        });
        if started.is_none() {
            let (name, method, path) = (&self.name, &head.method, head.uri.path());
            self.run.remark("not found", || {
                format!("`{name}` has no route for {method} {path}, and answered 404.")
            });
        }
        async move {
            let canned = &self.replies[started.as_ref().map_or(0, |(route, _)| route.index())];
            // With its body unread, hyper would neither reuse the connection nor see its client leave.
            let mut kept = Vec::new();
            while let Some(frame) = body.frame().await.transpose()? {
                let wanted = canned.has_choice() && kept.len() < LONGEST_KEPT;
                kept.extend(frame.data_ref().filter(|_| wanted).into_iter().flatten());
            }
            let wants_stream = canned.has_choice() && canned::asks_for_stream(&head.headers, &kept);
            drop(kept);
            let Some((_, awaited)) = started else { return Ok(wire::json_reply(404, "{}")) };
            match awaited.await {
                Ok(success) => Ok(canned.reply(
                    success,
                    wants_stream,
                    &mut self.gaps.borrow_mut(),
                    &self.service,
                )),
                Err(failure) => wire::failure_reply(failure),
            }
        }
    }
}
