use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::servers::Running;
use crate::support::Folder;

/// Long enough for the slowest machine. Only a test that fails waits this long.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// A running `tipover proxy`. Nobody reads its log, which must not matter.
pub struct Standing {
    pub process: Running,
    pub url: String,
}

impl Standing {
    pub fn start(flags: &str) -> Standing {
        Standing::of(Folder::with(&[]).command(&format!("proxy -port 0 {flags}")).current_dir("/"))
    }

    pub fn of(command: &mut Command) -> Standing {
        let mut process =
            Running(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
        let mut line = String::new();
        BufReader::new(process.0.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
        Standing { url: line[line.find("http://").expect(&line)..].trim().to_owned(), process }
    }

    /// `line` is the method and the path.
    pub fn ask_with(
        &self,
        line: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> ureq::http::Response<String> {
        let (method, path) = line.split_once(' ').unwrap();
        let request =
            ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let agent = config.timeout_global(Some(PATIENCE)).build().new_agent();
        let response = match body {
            "" => agent.run(request.body(()).unwrap()),
            body => agent.run(request.body(body).unwrap()),
        };
        response.unwrap().map(|mut body| body.read_to_string().unwrap())
    }

    pub fn ask(&self, line: &str, body: &str) -> (u16, String) {
        let response = self.ask_with(line, &[], body);
        (response.status().as_u16(), response.into_body())
    }

    #[track_caller]
    pub fn ok(&self, line: &str, body: Value) -> Value {
        let (status, reply) =
            self.ask(line, &if body.is_null() { String::new() } else { body.to_string() });
        assert!(status < 300, "{line}: {status} {reply}");
        reply.parse().unwrap_or_default()
    }

    /// Makes the proxy `p`, and gives its address.
    pub fn to(&self, upstream: &str) -> String {
        self.ok("POST /proxies", json!({ "name": "p", "upstream": upstream }))["listen"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Adds a downstream toxic to `p`, named after its type.
    pub fn toxic(&self, kind: &str, toxicity: f64, attributes: Value) {
        self.ok(
            "POST /proxies/p/toxics",
            json!({ "name": kind, "type": kind, "toxicity": toxicity, "attributes": attributes }),
        );
    }

    pub fn megabytes(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.0.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmRSS")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() / 1024
    }

    /// The sum of the samples on `/metrics` whose line has all these words.
    pub fn metric(&self, words: &[&str]) -> f64 {
        let page = self.ask("GET /metrics", "").1;
        let lines = page
            .lines()
            .filter(|line| !line.starts_with('#') && words.iter().all(|word| line.contains(word)));
        lines.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }
}

/// Serves each connection on a thread, and gives its address.
pub fn tcp_server(serve: fn(TcpStream) -> io::Result<()>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        listener.incoming().flatten().for_each(|stream| _ = thread::spawn(move || serve(stream)))
    });
    address
}

pub fn echo() -> String {
    tcp_server(|stream| {
        io::copy(&mut &stream, &mut &stream).and_then(|_| stream.shutdown(Shutdown::Write))
    })
}

/// Sends for as long as it can.
pub fn firehose() -> String {
    tcp_server(|mut stream| io::copy(&mut io::repeat(7), &mut stream).map(drop))
}

pub fn connect(address: &str) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

/// Whether four bytes come back, or the connection was closed.
pub fn ping(stream: &mut TcpStream) -> io::Result<bool> {
    stream.write_all(b"ping")?;
    let mut reply = Vec::new();
    stream.take(4).read_to_end(&mut reply)?;
    Ok(reply == b"ping")
}

/// A port that nothing listens on, and that the system will not hand out by itself.
pub fn free_port() -> u16 {
    static TRIED: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
    let next = || {
        (10_000
            + (std::process::id() * 7 + TRIED.fetch_add(1, std::sync::atomic::Ordering::Relaxed))
                % 20_000) as u16
    };
    std::iter::repeat_with(next)
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}
