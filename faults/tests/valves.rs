//! Valves against arithmetic, with no sockets and no clock.

use std::rc::Rc;
use std::time::Duration;

use tipover_clock::Time;
use tipover_faults::valves::*;

struct Always(fn() -> Box<dyn Valve>);

impl Tamper for Always {
    fn valve(&self, _: u64, _: Way) -> Option<Box<dyn Valve>> {
        Some(self.0())
    }
}

fn millis(count: i64) -> Time {
    Time::from_nanos(count * 1_000_000)
}

/// Sends chunks of 1,000 bytes at these times, and gives when each piece leaves and its length.
fn departures(valves: &[fn() -> Box<dyn Valve>], arrivals: &[i64]) -> Vec<(i64, usize)> {
    let tampers: Vec<Rc<dyn Tamper>> =
        valves.iter().map(|valve| Rc::new(Always(*valve)) as _).collect();
    let (mut chain, mut left, mut now) = (Chain::default(), Vec::new(), Time::ZERO);
    chain.refit(&tampers, |index| tampers[index].valve(0, Way::Down));
    let mut arrivals = arrivals.iter().map(|at| millis(*at)).peekable();
    while now != Time::NEVER {
        while arrivals.next_if_eq(&now).is_some() {
            chain.push(Piece::Data(vec![0; 1000].into()), now);
        }
        match chain.pull(now, |_| {}) {
            Ok(Piece::Data(data)) => left.push((now.nanos() / 1_000_000, data.len())),
            Ok(Piece::End(_)) => break,
            Err(wake) => now = arrivals.peek().map_or(wake, |next| wake.min(*next)),
        }
    }
    left
}

fn delay() -> Box<dyn Valve> {
    Box::new(Delay::new(|| Duration::from_millis(100)))
}

#[test]
fn delays_overlap_from_chunk_to_chunk_and_add_from_valve_to_valve() {
    assert_eq!(departures(&[delay], &[0, 10, 20]), [(100, 1000), (110, 1000), (120, 1000)]);
    assert_eq!(departures(&[delay, delay], &[0, 10]), [(200, 1000), (210, 1000)]);
}

#[test]
fn a_throttle_takes_size_over_rate_and_saves_nothing_up() {
    let left = departures(&[|| Box::new(Throttle::new(25_000.0))], &[0, 0, 500]);
    assert_eq!(left, [20, 40, 60, 80, 520, 540].map(|at| (at, 500)));
}

#[test]
fn limits_stop_at_the_very_byte() {
    assert_eq!(
        departures(&[|| Box::new(Cut(1500)), delay], &[0, 10, 20]),
        [(100, 1000), (110, 500)]
    );
    assert_eq!(departures(&[|| Box::new(Freeze(1001))], &[0, 10, 20]), [(0, 1000), (10, 1)]);
}
