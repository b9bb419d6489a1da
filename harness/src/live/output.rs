//! Saves what processes print, with secrets taken out.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::Mutex;
use tipover_clock::Stopwatch;
use tipover_scenarios::Secrets;

const TAIL_LINES: usize = 15;
/// An excerpt has up to so many lines from so long before its time, and from so long after it.
const EXCERPT_BEFORE: (usize, Duration) = (8, Duration::from_secs(3));
const EXCERPT_AFTER: (usize, Duration) = (7, Duration::from_secs(2));
const INDEX_INTERVAL: Duration = Duration::from_millis(2);
const SHOWN_LINE: usize = 300;
const LONGEST_LINE: u64 = 64 << 10;
const MOST_SAVED: usize = 64 << 20;

/// The output of one service or fault, over all the processes that it has.
pub struct Output {
    log: Arc<Mutex<Log>>,
    readers: RefCell<Vec<JoinHandle<()>>>,
}

struct Log {
    path: PathBuf,
    file: Option<File>,
    saved: usize,
    tail: VecDeque<String>,
    secrets: Secrets,
    stopwatch: Stopwatch,
    /// Times on `stopwatch`, each with the offset in `file` of what was printed from then on.
    index: Vec<(Duration, usize)>,
}

impl Output {
    pub fn new(folder: &Path, name: &str, secrets: &Secrets) -> Output {
        let (path, secrets) = (folder.join(format!("{name}.log")), secrets.clone());
        let log = Log {
            path,
            file: None,
            saved: 0,
            tail: VecDeque::new(),
            secrets,
            stopwatch: Stopwatch::start(),
            index: Vec::new(),
        };
        Output { log: Arc::new(Mutex::new(log)), readers: RefCell::default() }
    }

    pub fn pipe(&self) -> io::Result<PipeWriter> {
        let ((reader, writer), log) = (io::pipe()?, self.log.clone());
        let mut readers = self.readers.borrow_mut();
        readers.retain(|reader| !reader.is_finished());
        readers.push(thread::Builder::new().spawn(move || copy(reader, &log))?);
        Ok(writer)
    }

    pub fn add(&self, output: impl Read) {
        copy(output, &self.log);
    }

    /// Waits a moment for the last lines of a process that has just ended.
    fn wait_for_readers(&self) {
        for _ in 0..50 {
            if self.readers.borrow().iter().all(JoinHandle::is_finished) {
                break;
            }
            thread::sleep(Duration::from_millis(2));
        }
    }

    /// The lines that were printed around the time that is `age` ago.
    pub fn read_excerpt(&self, age: Duration) -> String {
        let time = self.log.lock().stopwatch.elapsed().saturating_sub(age);
        self.wait_for_readers();
        let log = self.log.lock();
        let before = log.read_text(time.saturating_sub(EXCERPT_BEFORE.1)..time).unwrap_or_default();
        let after = log.read_text(time..time + EXCERPT_AFTER.1).unwrap_or_default();
        let mut lines: Vec<_> =
            before.lines().rev().filter_map(shorten_line).take(EXCERPT_BEFORE.0).collect();
        lines.reverse();
        lines.extend(after.lines().filter_map(shorten_line).take(EXCERPT_AFTER.0));
        lines.join("\n")
    }

    fn read_tail(&self) -> String {
        self.wait_for_readers();
        Vec::from(self.log.lock().tail.clone()).join("\n")
    }

    /// A sentence, followed by the last lines.
    pub fn explain(&self, sentence: &str) -> String {
        let sentence = self.log.lock().secrets.redact(sentence);
        match self.read_tail() {
            tail if tail.is_empty() => format!("{sentence}. It printed nothing."),
            tail => format!("{sentence}. Its output ends:\n| {}", tail.replace('\n', "\n| ")),
        }
    }
}

fn copy(source: impl Read, log: &Mutex<Log>) {
    let (mut source, mut pending) = (BufReader::new(source), Vec::new());
    loop {
        let read = source.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut pending).unwrap_or(0);
        let mut log = log.lock();
        let mut text = log.secrets.redact(&String::from_utf8_lossy(&pending));
        // The end of a piece of a very long line may be the start of a secret.
        let undecided =
            if read == 0 || text.ends_with('\n') { 0 } else { log.secrets.get_max_length() };
        pending = text
            .split_off(text.floor_char_boundary(text.len().saturating_sub(undecided)))
            .into_bytes();
        log.write(&text);
        if read == 0 {
            return;
        }
    }
}

/// `None` for a blank line.
fn shorten_line(line: &str) -> Option<String> {
    (!line.trim().is_empty()).then(|| line.trim_end().chars().take(SHOWN_LINE).collect())
}

impl Log {
    /// What was printed in `span`, as far as the file has it.
    fn read_text(&self, span: Range<Duration>) -> io::Result<String> {
        let [start, end] = [span.start, span.end].map(|time| {
            let index = self.index.partition_point(|(printed, _)| *printed < time);
            self.index.get(index).map_or(self.saved, |(_, offset)| *offset) as u64
        });
        let (mut file, mut bytes) = (File::open(&self.path)?, Vec::new());
        file.seek(SeekFrom::Start(start))?;
        file.take(end - start).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn write(&mut self, text: &str) {
        let time = self.stopwatch.elapsed();
        if self.saved <= MOST_SAVED
            && self.index.last().is_none_or(|(last, _)| time - *last >= INDEX_INTERVAL)
        {
            self.index.push((time, self.saved));
        }
        if let Some(line) = shorten_line(text) {
            self.tail.push_back(line);
            self.tail.drain(..self.tail.len().saturating_sub(TAIL_LINES));
        }
        if self.saved == 0 && !text.is_empty() {
            self.file = File::options()
                .write(true)
                .create(true)
                .truncate(true)
                .mode(0o600)
                .open(&self.path)
                .ok();
        }
        self.saved += text.len();
        if let Some(file) = self.file.as_mut().filter(|_| self.saved <= MOST_SAVED) {
            _ = file.write_all(text.as_bytes());
        }
    }
}
