use tipover_clock::{Stream, Time};
use tipover_scenarios::{Arrivals, Rate};

/// The instants at which an open load's requests are due.
///
/// Requests are spaced along the integral of the rate, which is solved for time one straight
/// stretch at a time. Counting from the stretch's start keeps even arrivals free of drift.
pub struct Schedule {
    rate: Rate,
    factor: f64,
    poisson: Option<Stream>,
    stretch: Stretch,
    /// How many requests' worth of the stretch lie before the next request.
    ahead: f64,
}

struct Stretch {
    start: f64,
    end: f64,
    rate: f64,
    slope: f64,
    requests: f64,
}

impl Stretch {
    fn from(start: f64, points: &Rate, factor: f64) -> Stretch {
        let rate = points.at(start) * factor;
        let Some((end, last)) = points.next_point(start) else {
            return Stretch {
                start,
                end: f64::INFINITY,
                rate,
                slope: 0.0,
                requests: f64::INFINITY,
            };
        };
        let slope = (last * factor - rate) / (end - start);
        Stretch { start, end, rate, slope, requests: (rate + last * factor) / 2.0 * (end - start) }
    }
}

impl Schedule {
    /// Requests at `factor` times the rate. If they are even, the first comes `lead` gaps after `start`.
    pub fn new(
        rate: &Rate,
        factor: f64,
        arrivals: Arrivals,
        start: Time,
        lead: f64,
        stream: Stream,
    ) -> Schedule {
        let mut poisson = (arrivals == Arrivals::Poisson).then_some(stream);
        let ahead = poisson.as_mut().map_or(lead, Stream::exponential);
        let stretch = Stretch::from(start.secs(), rate, factor);
        Schedule { rate: rate.clone(), factor, poisson, stretch, ahead }
    }
}

impl Iterator for Schedule {
    type Item = Time;

    #[inline]
    fn next(&mut self) -> Option<Time> {
        while self.ahead >= self.stretch.requests {
            self.ahead -= self.stretch.requests;
            self.stretch = Stretch::from(self.stretch.end, &self.rate, self.factor);
        }
        let Stretch { start, rate, slope, .. } = self.stretch;
        let offset = match slope {
            0.0 if rate == 0.0 => return None,
            0.0 => self.ahead / rate,
            _ if self.ahead == 0.0 => 0.0,
            _ => {
                2.0 * self.ahead / (rate + (rate * rate + 2.0 * slope * self.ahead).max(0.0).sqrt())
            }
        };
        self.ahead += self.poisson.as_mut().map_or(1.0, Stream::exponential);
        Some(Time::from_secs_f64(start + offset))
    }
}
