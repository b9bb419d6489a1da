//! Measures the time in which the host withholds the CPU from a live run.
//!
//! A thread of its own sees two things. Its timer is late when the whole machine pauses. And the
//! kernel reports how long the run's threads waited for a CPU, which is a stall in so far as other
//! processes were using it. A target that saturates the CPU by itself is therefore not a stall.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{io, thread};

use parking_lot::Mutex;
use procfs::process::Process;
use procfs::{CurrentSI, KernelStats};
use tipover_clock::{Stopwatch, Time, now};

use super::process::list_descendants;

const TIMER_INTERVAL: Duration = Duration::from_millis(10);
const SAMPLE_INTERVAL: Duration = Duration::from_millis(250);
/// Shorter delays are ordinary scheduling.
const MIN_STALL: Duration = Duration::from_millis(20);
/// A process that is ready to run for less of the time than this keeps up with its work, even if it waits.
const MIN_RUNNABLE_FRACTION: f64 = 0.7;

/// The thread ends when this is dropped.
pub struct HostStallMonitor {
    target_process_ids: Arc<Mutex<Vec<i32>>>,
    /// As times since `start`.
    stalls: mpsc::Receiver<Range<Duration>>,
    start: Time,
}

impl HostStallMonitor {
    pub fn start() -> io::Result<HostStallMonitor> {
        let target_process_ids = Arc::new(Mutex::new(Vec::new()));
        let (sender, stalls) = mpsc::channel();
        let (start, stopwatch) = (now(), Stopwatch::start());
        let shared_ids = Arc::downgrade(&target_process_ids);
        thread::Builder::new().name("host-stalls".to_owned()).spawn(move || {
            let mut previous = CpuSample::read(stopwatch, &[]);
            loop {
                let timer_delay = measure_timer_delay();
                let Some(process_ids) = shared_ids.upgrade().map(|ids| ids.lock().clone()) else {
                    return;
                };
                let sample = CpuSample::read(stopwatch, &process_ids);
                let stall = timer_delay
                    .max(sample.estimate_starvation(&previous))
                    .min(sample.time - previous.time);
                if stall >= MIN_STALL {
                    _ = sender.send(sample.time - stall..sample.time);
                }
                previous = sample;
            }
        })?;
        Ok(HostStallMonitor { target_process_ids, stalls, start })
    }

    /// Sets the processes whose descendants make up the target.
    pub fn set_targets(&self, process_ids: Vec<i32>) {
        *self.target_process_ids.lock() = process_ids;
    }

    /// The stalls since the previous call.
    pub fn take_stalls(&self) -> impl Iterator<Item = Range<Time>> {
        self.stalls.try_iter().map(|stall| self.start + stall.start..self.start + stall.end)
    }
}

/// Sleeps for one sample interval in short steps, and sums the long delays in waking.
fn measure_timer_delay() -> Duration {
    let interval = Stopwatch::start();
    let mut total = Duration::ZERO;
    while interval.elapsed() < SAMPLE_INTERVAL {
        let step = Stopwatch::start();
        thread::sleep(TIMER_INTERVAL);
        let delay = step.elapsed().saturating_sub(TIMER_INTERVAL);
        if delay >= MIN_STALL {
            total += delay;
        }
    }
    total
}

/// The kernel's cumulative CPU counters, in seconds.
#[derive(Default)]
struct CpuSample {
    time: Duration,
    /// The time that the CPUs which Tipover may use were not idle.
    busy_seconds: f64,
    /// By process and thread of Tipover and the target: the time on a CPU, and the time waiting for one.
    processes: BTreeMap<i32, BTreeMap<i32, [f64; 2]>>,
}

impl CpuSample {
    /// A process may end at any time, so one that cannot be read is skipped.
    fn read(stopwatch: Stopwatch, target_process_ids: &[i32]) -> CpuSample {
        let mut sample = CpuSample {
            time: stopwatch.elapsed(),
            busy_seconds: read_busy_seconds().unwrap_or(0.0),
            ..CpuSample::default()
        };
        // Tipover's other descendants belong to other runs.
        let descendants = target_process_ids.iter().flat_map(|&id| list_descendants(id));
        for process_id in descendants.chain([std::process::id() as i32]) {
            for task in Process::new(process_id)
                .and_then(|process| process.tasks())
                .into_iter()
                .flatten()
                .flatten()
            {
                if let Ok(counters) = task.schedstat() {
                    let seconds = [counters.sum_exec_runtime, counters.run_delay]
                        .map(|nanos| nanos as f64 / 1e9);
                    sample.processes.entry(process_id).or_default().insert(task.tid, seconds);
                }
            }
        }
        sample
    }

    /// The running and waiting seconds of each process since `previous`.
    fn list_increases(&self, previous: &CpuSample) -> Vec<[f64; 2]> {
        let mut increases = Vec::new();
        for (process_id, threads) in &self.processes {
            let mut sums = [0.0; 2];
            for (thread_id, [running, waiting]) in threads {
                let earlier =
                    previous.processes.get(process_id).and_then(|threads| threads.get(thread_id));
                let [earlier_running, earlier_waiting] = earlier.unwrap_or(&[0.0; 2]);
                sums[0] += (running - earlier_running).max(0.0);
                sums[1] += (waiting - earlier_waiting).max(0.0);
            }
            increases.push(sums);
        }
        increases
    }

    /// How much of the time since `previous` the run's most starved process lost to other processes.
    fn estimate_starvation(&self, previous: &CpuSample) -> Duration {
        let interval_seconds = (self.time - previous.time).as_secs_f64();
        let increases = self.list_increases(previous);
        let own_seconds: f64 = increases.iter().map(|[running, _]| running).sum();
        let busy_seconds = self.busy_seconds - previous.busy_seconds;
        let foreign_fraction =
            if busy_seconds > own_seconds { 1.0 - own_seconds / busy_seconds } else { 0.0 };
        let delays = increases
            .into_iter()
            .filter(|[running, waiting]| {
                running + waiting >= MIN_RUNNABLE_FRACTION * interval_seconds
            })
            // Many threads can wait at once, so their sum may exceed the interval.
            .map(|[running, waiting]| {
                waiting.min(interval_seconds * waiting / (running + waiting))
            });
        Duration::from_secs_f64(delays.fold(0.0, f64::max) * foreign_fraction)
    }
}

fn read_busy_seconds() -> Option<f64> {
    let allowed_ranges = Process::myself().ok()?.status().ok()?.cpus_allowed_list?;
    let cpus = (0..).zip(KernelStats::current().ok()?.cpu_time);
    let allowed = cpus.filter(|(index, _)| {
        allowed_ranges.iter().any(|(first, last)| (first..=last).contains(&index))
    });
    let busy_ticks: u64 =
        allowed.map(|(_, cpu)| cpu.user + cpu.nice + cpu.system + cpu.steal.unwrap_or(0)).sum();
    Some(busy_ticks as f64 / procfs::ticks_per_second() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The starvation in one second on two CPUs that are never idle, given each thread's running and waiting seconds.
    fn estimate_for_threads(threads: &[[f64; 2]]) -> f64 {
        let sample = CpuSample {
            time: Duration::from_secs(1),
            busy_seconds: 2.0,
            processes: BTreeMap::from([(1, (0..).zip(threads.iter().copied()).collect())]),
        };
        sample.estimate_starvation(&CpuSample::default()).as_secs_f64()
    }

    #[test]
    fn target_that_saturates_the_cpu_is_not_starved() {
        assert_eq!(estimate_for_threads(&[[0.25, 0.75]; 8]), 0.0);
    }

    #[test]
    fn mostly_idle_target_is_not_starved() {
        assert_eq!(estimate_for_threads(&[[0.1, 0.3]]), 0.0);
    }

    #[test]
    fn waiting_behind_other_processes_is_starvation() {
        assert!((estimate_for_threads(&[[0.2, 0.8]]) - 0.8 * 0.9).abs() < 1e-6);
    }
}
