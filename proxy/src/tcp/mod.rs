//! The TCP proxy: it knows nothing of what the bytes mean.

mod connection;
mod flow;
mod pipe;
mod relay;

pub use relay::{Counters, Relay};

use std::rc::Rc;
use std::time::Duration;

use tipover_clock::{Phase, Time, now, sleep_until};
use tipover_faults::Exposure;
use tipover_faults::valves::Way;
use url::Url;

use crate::listener::Listener;
use crate::socket::get_host_and_port;
use crate::{Sight, Witness};

/// How often the traffic is told.
const TELL: Duration = Duration::from_millis(100);

/// Proxies a scenario's link under the faults of these places, until dropped.
pub async fn forward(
    listener: Rc<Listener>,
    upstream: Url,
    exposures: Vec<Rc<Exposure>>,
    witness: Rc<dyn Witness>,
) {
    let relay =
        Relay::open(listener, &get_host_and_port(&upstream), witness.clone(), Rc::default());
    let (places, weak): (Vec<_>, _) =
        (exposures.iter().map(Rc::downgrade).collect(), Rc::downgrade(&relay));
    let follow = move || {
        let tampers: Vec<_> = places
            .iter()
            .filter_map(|place| place.upgrade())
            .flat_map(|place| place.tampers())
            .collect();
        weak.upgrade().iter().for_each(|relay| relay.refit(tampers.clone()));
    };
    follow();
    exposures.iter().for_each(|exposure| exposure.on_change(follow.clone()));
    let (counters, every) = (relay.counters(), TELL.as_nanos() as i64);
    loop {
        let from = Time::from_nanos(now().nanos().div_euclid(every) * every);
        sleep_until(from + TELL, Phase::Completion).await;
        let [sent, received] = [Way::Up, Way::Down].map(|way| counters.sent[way as usize].take());
        let (connections, open) = (counters.connections.take(), counters.open.get());
        witness.saw(from, Sight::Carried { connections, open, sent, received });
    }
}
