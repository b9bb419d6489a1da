use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const TIPOVER: &str = env!("CARGO_BIN_EXE_tipover");

/// A quick scenario that passes.
pub const SMALL: &str = r#"duration = "20s"

[load.users]
to = "api"
rate = 100

[service.api]
workers = 4
queue = 10
work = "5ms"
"#;

/// An empty folder to work in.
pub struct Folder(TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `line` is split into arguments as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(TIPOVER);
        command.args(shlex::split(line).unwrap()).current_dir(self.0.path());
        command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// One stall of the host can void a short live run, so a run that reports that is repeated once.
    pub fn run(&self, line: &str) -> Ran {
        let run_once = || self.command(line).output().unwrap();
        let output = run_once();
        let is_void = output.status.code() == Some(3)
            && String::from_utf8_lossy(&output.stdout).contains("The load generator fell behind");
        Ran::of(if is_void { run_once() } else { output })
    }

    pub fn json(&self, line: &str) -> Value {
        let ran = self.run(&format!("{line} --json -"));
        serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{}", ran.err))
    }
}

impl Ran {
    pub fn of(output: std::process::Output) -> Ran {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            code: output.status.code().unwrap_or(-1),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Ran {
        assert_eq!(self.code, code, "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Ran {
        let all = format!("{}{}", self.out, self.err);
        let flat = all.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(flat.contains(words), "no {words:?} in:\n{all}");
        self
    }
}

pub fn tipover(line: &str) -> Ran {
    Folder::with(&[]).run(line)
}

/// Waits for something that another process brings about.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    for _ in 0..6000 {
        if holds() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    panic!("gave up waiting until {what}");
}

/// Waits until a process has its own handler for Ctrl-C.
pub fn wait_until_listening(pid: u32) {
    eventually("it handles signals", || {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
        u64::from_str_radix(caught.trim(), 16).unwrap() & 2 != 0
    });
}
