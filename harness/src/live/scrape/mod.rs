//! Reads real services' Prometheus series into the meters of the run.

mod exposition;
mod page;
mod series;

use std::time::Duration;

use indexmap::IndexMap;
use tipover_clock::{Phase, Time, now, sleep_until, timeout};
use tipover_metrics::Quantity;
use tipover_metrics::exposition::PREFIX;
use tipover_scenarios::{Probe, Scenario};
use tipover_topology::{Halt, Network, Topology};
use tipover_vocab::link_name;

use exposition::{Sample, parse_sample};
use page::MetricsPage;
use series::{ProbeReader, Subject};

const SCRAPE_INTERVAL: Duration = Duration::from_millis(200);
const SCRAPE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Scraper<'a> {
    service: String,
    page: MetricsPage,
    path: String,
    /// The service and its links, by name.
    subjects: IndexMap<String, Subject>,
    probes: Vec<ProbeReader>,
    previous_scrape: Option<Time>,
    topology: &'a Topology,
}

/// Scrapes each service once, and makes sure that it reports what the scenario asks of it.
pub async fn prepare<'a>(
    scenario: &Scenario,
    network: &Network,
    topology: &'a Topology,
) -> Result<Vec<Scraper<'a>>, String> {
    let mut scrapers = Vec::new();
    for (name, service) in scenario.service.iter().filter(|(_, service)| service.is_scraped()) {
        let parts = [name.clone()]
            .into_iter()
            .chain(service.callees().into_iter().map(|to| link_name(name, to)));
        let guards = scenario.all_stages().flat_map(|stage| {
            stage.guard.keys().filter(|guard| stage.real_owner(guard) == Some(name))
        });
        let parts = parts.chain(guards.cloned());
        let subject = |part: String| {
            let meter = topology.meter(&part)?;
            Some((part, Subject::new(meter)))
        };
        let prober = |(name, probe): (&String, &Probe)| {
            Some(ProbeReader::new(probe.clone(), topology.meter(name)?))
        };
        let path = service.metrics.as_deref().unwrap_or_default();
        let mut scraper = Scraper {
            service: name.clone(),
            page: MetricsPage::new(network.address_of(name), path, topology.alarm()),
            path: path.to_owned(),
            subjects: parts.filter_map(subject).collect(),
            probes: scenario
                .probe
                .iter()
                .filter(|(_, probe)| probe.on == *name)
                .filter_map(prober)
                .collect(),
            previous_scrape: None,
            topology,
        };
        scraper
            .scrape()
            .await
            .map_err(|error| format!("`{name}` gives no metrics at {}: {error}.", scraper.path))?;
        let expected =
            scenario.expectations.iter().filter(|each| each.mode != Some(tipover_vocab::Mode::Sim));
        let stops = scenario.stops();
        for condition in expected
            .map(|each| &each.condition)
            .chain(stops.iter().map(|stop| &stop.trigger.condition))
        {
            if let Quantity::Metric { part, metric, .. } = &condition.quantity
                && scenario.reporter_of(part, metric) == Some(name)
                && !scraper.subjects[part].is_reported
            {
                return Err(format!(
                    "`{part}.{metric}` cannot be measured: {path} has no {PREFIX} series with subject=\"{part}\"."
                ));
            }
        }
        scrapers.push(scraper);
    }
    Ok(scrapers)
}

impl Scraper<'_> {
    /// A scrape that fails is skipped, as the service may be stalled or down.
    pub async fn scrape_repeatedly(mut self) {
        let interval = SCRAPE_INTERVAL.as_nanos() as i64;
        loop {
            let next = Time::from_nanos((now().nanos().div_euclid(interval) + 1) * interval);
            sleep_until(next, Phase::Completion).await;
            _ = self.scrape().await;
        }
    }

    async fn scrape(&mut self) -> Result<(), String> {
        let text =
            timeout(SCRAPE_TIMEOUT, self.page.fetch_text()).await.ok_or("it does not answer")??;
        let samples = self.parse_page(&text);
        let now = now();
        let previous = self.previous_scrape.replace(now);
        // What was counted happened since the last scrape or, after a gap, most likely just now.
        let counted_at = previous.map(|previous| now - (now - previous).min(SCRAPE_INTERVAL) / 2);
        for (name, subject) in &mut self.subjects {
            let own =
                samples.iter().filter(|sample| sample.series.labels.get("subject") == Some(name));
            subject.record_samples(own, counted_at, now);
        }
        for probe in &mut self.probes {
            probe.record_samples(&samples, previous, now);
        }
        Ok(())
    }

    /// Only the first scrape parses the lines that nothing reads. A bad line that is read halts the run.
    fn parse_page(&self, text: &str) -> Vec<Sample> {
        let mut samples = Vec::new();
        let mut unread_error = None;
        for (index, line) in text.trim_start_matches('\u{feff}').lines().map(str::trim).enumerate()
        {
            let name = line.trim_start_matches(['{', '"']);
            let is_read = name.starts_with(PREFIX)
                || self.probes.iter().any(|reader| name.starts_with(&reader.probe.series));
            if line.is_empty()
                || line.starts_with('#')
                || (!is_read && self.previous_scrape.is_some())
            {
                continue;
            }
            let describe = |cause| {
                format!(
                    "Line {} of {} on `{}` cannot be parsed: {cause}, in `{line}`.",
                    index + 1,
                    self.path,
                    self.service
                )
            };
            match parse_sample(line) {
                Ok(sample) if is_read && sample.value.is_finite() => samples.push(sample),
                Ok(_) => {}
                Err(cause) if is_read => self.topology.halt(Halt::Broken(describe(cause))),
                Err(cause) => _ = unread_error.get_or_insert_with(|| describe(cause)),
            }
        }
        if let Some(error) = unread_error {
            self.topology.record_warning("metrics", error);
        }
        samples
    }
}
