//! Routes requests, and puts the protections round the work.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;

use serde_json::{Value, json};
use tipover_metrics::{Kind, Recorder, Timeline};
use tipover_proxy::http::{Broken, Request, Response, wire};
use tipover_resilience::{Metering, Reply, ServiceLayer};
use tipover_scenarios::AppSettings;
use tokio::task::spawn_local;
use tower::{Layer, ServiceExt, service_fn};

use crate::advisor::{Advice, Advisor};
use crate::error::AppError;
use crate::exposition;
use crate::query::{Query, ROUTES, Wanted};
use crate::store::Store;

pub struct App {
    store: Store,
    /// There is none if no AI service was named.
    pub advisor: Option<Advisor>,
    /// Validation, limits, the queue and the workers, shared by every request.
    pub protections: RefCell<ServiceLayer<Rc<Metering>>>,
    pub recorder: Recorder,
}

struct Page {
    json: Value,
    degraded: bool,
}

impl Reply for Page {
    fn is_degraded(&self) -> bool {
        self.degraded
    }
}

impl App {
    pub fn new(settings: &AppSettings, store: Store) -> io::Result<App> {
        let recorder = Recorder::new(Timeline::new([], []));
        let metering = Rc::new(Metering::new(recorder.meter(&settings.name, Kind::Service)));
        let protections = ServiceLayer::new(&settings.service.protections_for(ROUTES), metering);
        Ok(App {
            store,
            advisor: Advisor::new(settings, &recorder)?,
            protections: RefCell::new(protections),
            recorder,
        })
    }

    pub fn apply(&self, settings: &AppSettings) {
        self.protections.borrow_mut().update(&settings.service.protections_for(ROUTES));
        self.advisor.iter().for_each(|advisor| advisor.apply(settings));
    }

    /// Health and metrics bypass the protections, so that they answer in a jam too.
    pub fn handle(
        self: Rc<App>,
        request: Request,
    ) -> impl Future<Output = Result<Response, Broken>> {
        // hyper drops a handler whose client has left. Most servers work on, and a task does.
        let reply = spawn_local(async move {
            match (request.method().as_str(), request.uri().path()) {
                ("GET" | "HEAD", "/health") => Ok(wire::json_reply(200, r#"{"status":"ok"}"#)),
                ("GET", "/metrics") => Ok(exposition::page(&self.recorder)),
                ("GET", "/list" | "/detail") => self.protected(Query::of(&request)).await,
                (_, "/health" | "/metrics" | "/list" | "/detail") => {
                    AppError::WrongMethod.into_reply()
                }
                _ => AppError::NotFound("path").into_reply(),
            }
        });
        async { reply.await.unwrap_or(Err(Broken::Reset)) }
    }

    async fn protected(&self, query: Query) -> Result<Response, Broken> {
        let complaint = query.wanted.clone().err();
        let stack = self.protections.borrow().layer(service_fn(|query| self.answer(query)));
        match (stack.oneshot(query).await, complaint) {
            (Ok(page), _) => {
                let mut response = wire::json_reply(200, page.json.to_string());
                response.headers_mut().extend(page.degraded.then(|| (wire::DEGRADED, 1.into())));
                Ok(response)
            }
            (Err(error), Some(complaint)) if error.is_invalid() => {
                AppError::BadParameter(complaint).into_reply()
            }
            (Err(error), _) => error.into_reply(),
        }
    }

    /// The work itself, which holds a worker throughout.
    async fn answer(&self, query: Query) -> Result<Page, AppError> {
        let page = match query.wanted.map_err(AppError::BadParameter)? {
            Wanted::List(list) => Page { json: self.store.orders_of(&list)?, degraded: false },
            Wanted::Detail(detail) => {
                let mut json = self.store.order(&detail)?;
                let advice = match &self.advisor {
                    Some(advisor) => advisor.ask(query.context, &json).await?,
                    None => Advice::Unavailable,
                };
                let degraded = advice.is_degraded();
                json["recommendations"] = match advice {
                    Advice::Given { products, .. } => json!({ "from": "ai", "products": products }),
                    Advice::Unavailable => {
                        json!({ "from": "best sellers", "products": self.store.best_sellers() })
                    }
                };
                Page { json, degraded }
            }
        };
        // A request that a scenario marks as malformed, and that no validation caught, fails late.
        if query.context.malformed { Err(AppError::Malformed) } else { Ok(page) }
    }
}
