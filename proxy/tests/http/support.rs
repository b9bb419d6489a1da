use std::cell::RefCell;
use std::net::SocketAddr;
use std::rc::Rc;

use bytes::Bytes;
use http_body_util::{BodyExt, Empty};
use hyper::body::Incoming;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use tipover_clock::spawn;
use tipover_faults::{Exposure, Injector};

use tipover_proxy::http::{Broken, Request, Response, serve};
use tipover_proxy::{Alarm, LinkProxy, Sight, listen};
use tipover_scenarios::{Scenario, ScenarioFile, Service, Usage};
use tipover_vocab::Outcome;
use tokio::net::{TcpListener, TcpStream};

pub fn live(test: impl Future<Output = ()>) {
    tipover_clock::run_real(test).unwrap();
}

pub fn listener() -> (TcpListener, SocketAddr) {
    let listener = listen("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// Starts a server, and gives its URL.
pub fn origin<F: Future<Output = Result<Response, Broken>> + 'static>(
    handle: impl Fn(Request) -> F + Clone + 'static,
) -> String {
    let (listener, address) = listener();
    spawn(serve(listener, Alarm::default(), handle));
    format!("http://{address}")
}

pub struct Proxy {
    pub address: SocketAddr,
    sights: Rc<RefCell<Vec<Sight>>>,
    exposure: Rc<Exposure>,
}

impl Proxy {
    pub fn to(url: &str) -> Proxy {
        let ((listener, address), exposure) = (listener(), Rc::<Exposure>::default());
        let sights = Rc::<RefCell<Vec<Sight>>>::default();
        let seen = sights.clone();
        let witness = Rc::new(move |_, sight| seen.borrow_mut().push(sight));
        let mut scenario = Scenario::default();
        scenario
            .service
            .insert("b".to_owned(), Service { url: Some(url.to_owned()), ..Service::default() });
        let proxy = LinkProxy {
            scenario: &scenario,
            callee: "b",
            upstream: url.parse().unwrap(),
            probes_at_start: false,
            exposures: vec![exposure.clone()],
            witness,
            alarm: Alarm::default(),
        };
        proxy.start(listener);
        Proxy { address, sights, exposure }
    }

    /// How many attempts have ended so.
    pub fn ended(&self, wanted: Outcome) -> usize {
        self.sights
            .borrow()
            .iter()
            .filter(|sight| matches!(sight, Sight::Ended(_, outcome, ..) if *outcome == wanted))
            .count()
    }

    /// Switches on a fault with these keys. Calling the result lifts it.
    pub fn inject(&self, keys: &str) -> impl FnOnce() + use<> {
        let text = format!(
            "duration = '1s'\nload.a = {{ to = 'b', rate = 1 }}\nservice.b = {{}}\nfault.f = {{ on = 'b', {keys} }}"
        );
        let scenario = ScenarioFile::parse("f.toml", &text)
            .and_then(|file| file.resolve("base", &[], &Usage::default()));
        let settings = &scenario.unwrap_or_else(|errors| panic!("{errors}")).fault["f"];

        let (injector, exposure) =
            (Rc::new(Injector::new("f", settings, None, 1, || ())), self.exposure.clone());
        let switch = move |on| {
            injector.switch(on);
            exposure.switch(&injector, on);
        };
        switch(true);
        move || switch(false)
    }

    /// One keep-alive connection.
    pub async fn connect(&self) -> Client {
        let (sender, connection) =
            handshake(TokioIo::new(TcpStream::connect(self.address).await.unwrap())).await.unwrap();
        tokio::task::spawn_local(connection);
        Client(sender)
    }
}

pub struct Client(SendRequest<Empty<Bytes>>);

impl Client {
    pub async fn get(&mut self, path: &str) -> hyper::Result<http::Response<Incoming>> {
        self.0.ready().await?;
        self.0
            .send_request(
                http::Request::get(path).header("host", "proxy").body(Empty::new()).unwrap(),
            )
            .await
    }

    pub async fn text(&mut self, path: &str) -> (u16, String) {
        let (head, body) = self.get(path).await.unwrap().into_parts();
        (
            head.status.as_u16(),
            String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap(),
        )
    }
}

/// The next piece of a body, or `None` if it ended or broke.
pub async fn piece(body: &mut Incoming) -> Option<Bytes> {
    body.frame().await?.ok()?.into_data().ok()
}
