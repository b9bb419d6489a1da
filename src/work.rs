//! Does long work with a progress bar, and lets a signal end it tidily.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tipover_harness::Control;
use tipover_reports::Document;

use tipover_vocab::human;

use crate::exit::{self, Exit, Refusal};
use crate::outputs::Outputs;

const REFRESH: Duration = Duration::from_millis(150);
/// With no terminal, live figures are printed once in so many refreshes: every ten seconds.
const REFRESHES_PER_LINE: u32 = 67;

/// Whether `nohup`, or another parent, made this process ignore `SIGHUP`.
#[expect(unsafe_code)]
fn is_hangup_ignored() -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only reads the current one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// A control that the signals which ask a process to end will interrupt.
pub fn interruptible() -> Result<Control, Refusal> {
    let control = Control::default();
    for signal in [SIGINT, SIGTERM].into_iter().chain((!is_hangup_ignored()).then_some(SIGHUP)) {
        signal_hook::flag::register_usize(signal, control.signal.clone(), signal as usize)
            .map_err(|error| Refusal::broken(format!("cannot listen for signals: {error}")))?;
    }
    Ok(control)
}

/// Says how long live work will take.
pub fn announce(what: &str, time: Option<Duration>) {
    if let Some(seconds) = time.map(|time| time.as_secs_f64()) {
        let time = if seconds < 120.0 {
            human::seconds(seconds.ceil())
        } else {
            format!("{} minutes", (seconds / 60.0).ceil())
        };
        exit::complain(&format!("Making {what}, which will take about {time}."));
    }
}

/// Does `work`, writes its reports, and gives the exit code.
pub fn perform(
    outputs: &Outputs,
    work: impl FnOnce(&Control) -> Document + Send,
) -> Result<Exit, Refusal> {
    let control = interruptible()?;
    let (finished, result) = mpsc::channel();
    let document = std::thread::scope(|scope| {
        let control = &control;
        scope.spawn(move || _ = finished.send(work(control)));
        watch(control, &result)
    });
    let document = document.expect("the scope passes on a panic");
    outputs.write(&document)?;
    Ok(match control.signal.load(Ordering::Relaxed) {
        0 => document.status().into(),
        signal => Exit::Interrupted(signal as u8),
    })
}

/// Draws the bar, if standard error is a terminal, until the result comes.
fn watch<T>(control: &Control, result: &mpsc::Receiver<T>) -> Option<T> {
    let style = ProgressStyle::with_template("{bar:10} {prefix}, {eta} left  {wide_msg}");
    let bar = ProgressBar::new(1000).with_style(style.expect("the template is valid"));
    let mut refreshes: u32 = 0;
    let result = loop {
        match result.recv_timeout(REFRESH) {
            Err(RecvTimeoutError::Timeout) => {}
            result => break result.ok(),
        }
        let (done, planned) = control.progress();
        bar.set_prefix(format!("{}/{} runs", done.floor(), planned.ceil()));
        bar.set_message(control.status());
        refreshes += 1;
        if bar.is_hidden()
            && refreshes.is_multiple_of(REFRESHES_PER_LINE)
            && !control.status().is_empty()
        {
            exit::complain(&control.status());
        }
        bar.set_position((done / planned * 1000.0) as u64);
    };
    bar.finish_and_clear();
    result
}
