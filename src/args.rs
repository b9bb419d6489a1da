use std::num::NonZeroU16;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, value_parser};
use tipover_harness::{Choices, LiveOptions};

use crate::commands::{
    AppArgs, ConsoleArgs, ProxyArgs, SearchArgs, SweepArgs, TipArgs, ToxiproxyCliArgs,
};
use crate::outputs::OutputArgs;

/// Finds where a service tips into a jam that outlives its cause, and checks each cure.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = "Start with: tipover run slow-ai")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run scenarios, the base and every variant, and check their expectations
    Run(RunArgs),
    /// Find mistakes and risky settings without running anything
    Check(CheckArgs),
    /// Find the load at which it collapses, and the lower load at which it heals
    Hysteresis(SearchArgs),
    /// Find the value of one setting at which the verdict flips
    Tip(TipArgs),
    /// Map the verdicts over one or two settings
    Sweep(SweepArgs),
    /// Find by experiment what sustains a jam, what each protection adds, and what cures it
    Explain(SearchArgs),
    /// List the built-in scenarios
    List,
    /// Print a scenario
    Show {
        /// A built-in scenario or a file
        name: PathBuf,
    },
    /// Write a commented starter scenario to NAME.toml
    New {
        name: PathBuf,
        /// For a service of your own, in place of a model
        #[arg(long)]
        live: bool,
    },
    /// Render saved results, and join the parts from --shard
    Report {
        #[arg(required = true, value_name = "RESULT.json")]
        files: Vec<PathBuf>,
        /// Write a sweep's points as CSV
        #[arg(long, value_name = "PATH")]
        csv: Option<PathBuf>,
        #[command(flatten)]
        outputs: OutputArgs,
    },
    /// Set two results side by side, and exit 1 if the second is worse
    Compare {
        #[arg(value_name = "BEFORE.json")]
        before: PathBuf,
        #[arg(value_name = "AFTER.json")]
        after: PathBuf,
        #[command(flatten)]
        outputs: OutputArgs,
    },
    /// Serve a page on which to push a running system, for game days and lessons
    Console(ConsoleArgs),
    /// Stand in for Toxiproxy, or hold the links of a stack that is already running
    Proxy(ProxyArgs),
    /// Change a proxy through Toxiproxy's API, as its toxiproxy-cli does
    ToxiproxyCli(ToxiproxyCliArgs),
    /// Serve the order-query service that the catalog's live runs use
    ReferenceApp(AppArgs),
    /// Print the JSON Schema of scenario files
    Schema,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct RunArgs {
    /// A scenario file, a folder of them, or a built-in scenario
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub running: Running,
    /// Run N seeds, from the first on; all must pass
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub seeds: Option<u32>,
    /// Follow N requests of each scenario's first run, attempt by attempt
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    #[arg(value_parser = value_parser!(u16).range(..=1000))]
    pub trace: u16,
    /// Make only part I of N of the runs, for `report` to join
    #[arg(long, value_name = "I/N")]
    pub shard: Option<tipover_reports::Part>,
    #[command(flatten)]
    pub outputs: OutputArgs,
}

#[derive(Args)]
pub struct CheckArgs {
    /// A scenario file, a folder of them, or a built-in scenario
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub selection: Selection,
}

/// Which variants, with which changes.
#[derive(Args)]
pub struct Selection {
    /// Only this variant; `base` is the scenario without any
    #[arg(long, value_name = "NAME")]
    pub variant: Vec<String>,
    /// Change a setting, as in link.orders.ai.timeout=300ms
    #[arg(long, value_name = "PATH=VALUE")]
    pub set: Vec<String>,
}

/// What every command that makes many runs takes.
#[derive(Args)]
pub struct Running {
    #[command(flatten)]
    one: OneRun,
    /// How many runs to make at once [default: one for each core; live, one]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroU16>,
}

/// What every command that runs scenarios takes.
#[derive(Args)]
pub struct OneRun {
    #[command(flatten)]
    pub selection: Selection,
    /// The seed of all random draws [default: the scenario's]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,

    /// Run over sockets, and start the scenario's commands
    #[arg(long)]
    pub live: bool,
    /// Let a live run reach this host beyond loopback
    #[arg(long, value_name = "HOST", requires = "live")]
    pub allow_host: Vec<String>,
    /// Keep the output of every process here, not only that of runs that fail
    #[arg(long, value_name = "FOLDER", requires = "live")]
    pub logs: Option<PathBuf>,
    /// Attach to the `tipover proxy` that holds the links with `listen`
    #[arg(long, value_name = "URL", requires = "live")]
    pub proxy: Option<url::Url>,
}

impl Selection {
    pub fn choices(&self) -> Choices {
        Choices { variants: self.variant.clone(), set: self.set.clone(), ..Choices::default() }
    }
}

impl Running {
    pub fn choices(&self) -> Choices {
        Choices { jobs: self.jobs, ..self.one.choices() }
    }
}

impl OneRun {
    pub fn choices(&self) -> Choices {
        let live = self.live.then(|| LiveOptions {
            allowed_hosts: self.allow_host.clone(),
            binary: std::env::current_exe().ok(),
            logs: self.logs.clone(),
            proxy: self.proxy.clone(),
            proxy_token: crate::commands::token(),
        });
        Choices { seed: self.seed, live, ..self.selection.choices() }
    }
}
