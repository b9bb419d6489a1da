use tipover_clock::Time;
use tipover_vocab::{Cause, Context, Failure, Outcome, RouteId};

use crate::Gate;

/// Refuses the shares of traffic that guards ask it to.
#[derive(Debug, Default)]
pub struct Shedder(Vec<Shed>);

#[derive(Debug)]
struct Shed {
    guard: String,
    route: Option<RouteId>,
    share: f64,
    position: f64,
}

impl Shedder {
    /// Sets one guard's share, of one route or of all.
    pub fn set(&mut self, guard: &str, route: Option<RouteId>, share: f64) {
        self.0.retain(|shed| shed.guard != guard);
        self.0.extend((share > 0.0).then(|| Shed {
            guard: guard.to_owned(),
            route,
            share,
            position: 0.0,
        }));
    }
}

impl Gate for Shedder {
    type Ticket = ();

    fn settles(&self) -> bool {
        false
    }

    #[inline]
    fn admit(&mut self, context: &Context, _: Time) -> Result<(), Failure> {
        for shed in
            self.0.iter_mut().filter(|shed| shed.route.is_none_or(|route| route == context.route))
        {
            // Steps of the golden ratio are evenly spread, and never fall in step with a caller.
            shed.position = (shed.position + std::f64::consts::GOLDEN_RATIO).fract();
            if shed.position < shed.share {
                return Err(Failure::new(Outcome::Busy, Cause::Shed));
            }
        }
        Ok(())
    }
}
