use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Child;
use std::sync::Arc;
use std::thread;

/// Serves each request on a thread. `answer` gets its head and body, and writes raw bytes.
pub fn raw_server(
    answer: impl Fn(&str, &mut TcpStream) -> std::io::Result<()> + Send + Sync + 'static,
) -> String {
    let (listener, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(answer));
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let answer = answer.clone();
            thread::spawn(move || {
                let (mut reader, mut request) = (BufReader::new(&stream), String::new());
                while reader.read_line(&mut request).is_ok_and(|read| read > 2) {}
                request += &String::from_utf8_lossy(reader.buffer());
                _ = answer(&request, &mut stream);
            });
        }
    });
    url
}

pub fn reply(stream: &mut TcpStream, status: u16, body: &str) -> std::io::Result<()> {
    write!(
        stream,
        "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
}

/// The status and body of a reply, whatever the status.
pub fn get(url: &str) -> (u16, String) {
    let request = ureq::get(url).config().proxy(None).http_status_as_error(false).build();
    let mut response = request.call().unwrap();
    (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
}

/// A child that is killed when the test ends.
pub struct Running(pub Child);

impl Running {
    /// The first URL that it prints.
    pub fn url(&mut self) -> String {
        let mut line = String::new();
        BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        line[line.find("http://").expect(&line)..].trim().to_owned()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
