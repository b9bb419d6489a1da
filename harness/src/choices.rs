use std::env;
use std::num::NonZeroU16;

use tipover_reports::{Part, Shard};
use tipover_scenarios::{Diagnostic, Diagnostics, Override, Scenario, Usage, hosts};
use tipover_vocab::Mode;

use crate::LiveOptions;
use crate::trial::create_private_directory;

const MOST_THREADS: u16 = 512;

/// What to do with each scenario.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    /// Default: the base and every variant.
    pub variants: Vec<String>,
    /// Settings laid over each variant, as `PATH=VALUE`.
    pub set: Vec<String>,
    /// Default: the scenario's own.
    pub seed: Option<u64>,
    /// How many seeds to run, from that one on. Default 1.
    pub seeds: Option<u32>,
    /// How many requests to follow in each scenario's first run.
    pub traces: u16,
    /// How many runs to make at once. Default: one for each core, or one if they are live.
    pub jobs: Option<NonZeroU16>,
    /// Do only this part of the work.
    pub shard: Option<Part>,
    /// Run over sockets, in place of virtual time.
    pub live: Option<LiveOptions>,
}

impl Choices {
    /// Virtual time, or live.
    pub fn mode(&self) -> Mode {
        if self.live.is_some() { Mode::Live } else { Mode::Sim }
    }

    pub(crate) fn usage(&self) -> Usage {
        let allowed_hosts = self.live.iter().flat_map(|live| live.allowed_hosts.clone()).collect();
        Usage {
            mode: Some(self.mode()),
            allowed_hosts,
            is_attached: self.proxy().is_some(),
            ..Usage::default()
        }
    }

    /// The base, unless they name a variant.
    pub(crate) fn one_variant(&self) -> Result<&str, Diagnostics> {
        match &self.variants[..] {
            [] => Ok(Scenario::BASE),
            [one] => Ok(one),
            _ => Err(Diagnostic::error("this takes one variant").into()),
        }
    }

    fn proxy(&self) -> Option<&url::Url> {
        self.live.as_ref()?.proxy.as_ref()
    }

    pub(crate) fn overrides(&self) -> Result<Vec<Override>, Diagnostics> {
        let mut found = Diagnostics::default();
        let parse =
            |given: &String| Override::parse("--set", given).map_err(|e| found.append(e)).ok();
        let overrides = self.set.iter().filter_map(parse).collect();
        found.or(overrides)
    }

    /// The mark of its part of a job, which is these scenarios, these choices and `more`.
    pub(crate) fn shard_of<'a>(
        &self,
        scenarios: impl Iterator<Item = &'a Scenario>,
        more: &str,
    ) -> Option<Shard> {
        let part = self.shard?;
        let flags = format!(
            "{:?}",
            (env!("CARGO_PKG_VERSION"), self.seed, self.seeds, self.traces, self.mode(), more)
        );
        let texts = scenarios
            .map(|each| format!("{} {} {}", each.name, each.variant, each.resolved))
            .chain([flags]);
        Some(Shard {
            part,
            job: format!("{:016x}", tipover_clock::stable_hash(texts.flat_map(String::into_bytes))),
        })
    }

    /// 0 stands for one for each core.
    pub(crate) fn threads(&self) -> usize {
        // A link has one controller at a time.
        self.jobs
            .filter(|_| self.proxy().is_none())
            .map_or(self.live.is_some().into(), |jobs| jobs.get().min(MOST_THREADS))
            .into()
    }

    /// Does `work` with as many threads as were asked for.
    pub(crate) fn on_threads<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match rayon::ThreadPoolBuilder::new().num_threads(self.threads()).build() {
            Ok(pool) => pool.install(work),
            Err(_) => work(),
        }
    }

    /// Settles what `{tipover}` stands for, and makes the folder for logs.
    pub(crate) fn prepare_for<'a>(
        &mut self,
        mut scenarios: impl Iterator<Item = &'a Scenario>,
    ) -> Result<(), Diagnostic> {
        let Some(live) = &mut self.live else { return Ok(()) };
        if let Some(url) = &live.proxy {
            let host = url.host_str().unwrap_or_default();
            if !["http", "https"].contains(&url.scheme()) || url.password().is_some() {
                return Err(Diagnostic::error("--proxy takes a URL like http://localhost:8474"));
            } else if !hosts::is_allowed(url, &live.allowed_hosts) {
                let help = format!("if you may inject faults there, add --allow-host {host}");
                return Err(Diagnostic::error(format!("the proxy at {host} is beyond loopback"))
                    .with_help(help));
            }
        }
        let on_path = || {
            env::split_paths(&env::var_os("PATH")?)
                .map(|folder| folder.join("tipover"))
                .find(|path| path.is_file())
        };
        live.binary =
            live.binary.take().or_else(on_path).and_then(|path| std::path::absolute(path).ok());
        let uses_binary = |scenario: &Scenario| {
            scenario
                .service
                .values()
                .flat_map(|s| s.templates())
                .any(|text| text.contains("{tipover}"))
        };
        if live.binary.is_none() && scenarios.any(uses_binary) {
            let help = "set `LiveOptions::binary`, or put tipover on PATH".to_owned();
            return Err(Diagnostic::error(
                "the scenario starts {tipover}, and there is no such binary",
            )
            .with_help(help));
        }
        let Some(logs) = &live.logs else { return Ok(()) };
        create_private_directory(logs)
            .map_err(|error| Diagnostic::error(format!("cannot make {}: {error}", logs.display())))
    }

    /// The command that makes one run again.
    pub(crate) fn repeat(&self, file: &str, scenario: &Scenario, seed: u64) -> String {
        let seed = seed.to_string();
        let words = ["tipover", "run", file, "--variant", &scenario.variant, "--seed", &seed];
        let hosts = self
            .live
            .iter()
            .flat_map(|live| &live.allowed_hosts)
            .flat_map(|host| ["--allow-host", host]);
        let live = self
            .live
            .iter()
            .map(|_| "--live")
            .chain(hosts)
            .chain(self.proxy().into_iter().flat_map(|url| ["--proxy", url.as_str()]));
        let sets: Vec<_> =
            self.overrides().unwrap_or_default().iter().map(Override::to_redacted_string).collect();
        let mut words: Vec<&str> = words.into_iter().chain(live).collect();
        words.extend(sets.iter().flat_map(|set| ["--set", set]));
        shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default()
    }
}
