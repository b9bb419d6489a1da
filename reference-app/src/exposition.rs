//! `/metrics`: the pool, queue, limiter and breaker as Prometheus series.

use std::sync::atomic::AtomicU64;

use http::HeaderValue;
use http::header::CONTENT_TYPE;
use prometheus_client::metrics::{counter::Counter, family::Family, gauge::Gauge};
use prometheus_client::registry::Registry;
use tipover_metrics::exposition::{COUNTERS, GAUGES, PREFIX, WAITS_BY_LENGTH};
use tipover_metrics::{Recorder, Timing};
use tipover_proxy::http::{Response, wire};

type Labels = Vec<(&'static str, String)>;

pub fn page(recorder: &Recorder) -> Response {
    let mut registry = Registry::with_prefix(PREFIX.trim_end_matches('_'));
    let meters = recorder.meters();
    let subjects = || meters.iter().map(|(name, meter)| (vec![("subject", name.clone())], meter));
    for (name, count, help) in COUNTERS {
        let family = Family::<Labels, Counter<f64, AtomicU64>>::default();
        subjects().for_each(|(labels, meter)| {
            _ = family.get_or_create(&labels).inc_by(meter.total(*count))
        });
        registry.register(*name, *help, family);
    }
    for (name, level, help) in GAUGES {
        let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
        subjects()
            .for_each(|(labels, meter)| _ = family.get_or_create(&labels).set(meter.level(*level)));
        registry.register(*name, *help, family);
    }
    let waits = Family::<Labels, Counter>::default();
    for (labels, meter) in subjects() {
        for (length, count) in meter.histogram(Timing::Wait).lengths() {
            let labels =
                [labels.clone(), vec![("seconds", length.as_secs_f64().to_string())]].concat();
            waits.get_or_create(&labels).inc_by(count);
        }
    }
    registry.register(WAITS_BY_LENGTH, "Waits for a worker, by their length to within 1%", waits);
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry)
        .expect("writing to memory cannot fail");
    let media_type = HeaderValue::from_static(wire::OPEN_METRICS);
    wire::reply(200, [(CONTENT_TYPE, media_type)].into_iter().collect(), text)
}
