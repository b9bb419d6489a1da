//! Scenarios as tests in a Rust suite.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use libtest_mimic::{Arguments, Trial};
use tipover_reports::{Document, Measured, terminal};
use tipover_scenarios::{Diagnostics, ScenarioFile, find_files};
use tipover_vocab::Verdict;

use crate::{Choices, Control, LiveOptions, Plan};

/// A scenario, and how to run it. It runs the base and every variant, in virtual time, unless told otherwise.
///
/// ```
/// use tipover_harness::{Test, Verdict};
///
/// Test::open("retry-storm").variant("max-wait").run().assert_passed();
///
/// let tested = Test::parse(r#"
///     duration = "20s"
///     load.users = { to = "api", rate = 100 }
///     service.api = { workers = 1, work = "5ms" }
/// "#)
/// .set("service.api.work", "20ms")
/// .expect("served", "api.throughput > 0")
/// .run();
/// assert_eq!(tested.verdict(), Verdict::Overloaded);
/// assert_eq!(tested.measured("served").round(), 50.0);
/// ```
#[derive(Clone, Debug)]
#[must_use = "a test does nothing until it is run"]
pub struct Test {
    file: Result<ScenarioFile, Diagnostics>,
    choices: Choices,
}

/// The results of a [`Test`].
#[derive(Clone, Debug)]
#[must_use = "call `assert_passed`, or look at the results"]
pub struct Tested {
    /// All that `--json` would write.
    pub document: Document,
}

impl Test {
    /// A file, or a scenario of the catalog.
    pub fn open(name: impl AsRef<Path>) -> Test {
        Test { file: ScenarioFile::open(name), choices: Choices::default() }
    }

    /// A scenario's text. Paths in it start from the present folder.
    pub fn parse(text: &str) -> Test {
        Test { file: ScenarioFile::parse("scenario.toml", text), choices: Choices::default() }
    }

    /// Runs only this variant, and any other that is named.
    pub fn variant(mut self, name: &str) -> Test {
        self.choices.variants.push(name.to_owned());
        self
    }

    /// Changes a setting or adds a part, as `--set` does.
    pub fn set(mut self, path: &str, value: impl Display) -> Test {
        self.choices.set.push(format!("{path}={value}"));
        self
    }

    /// Adds an expectation to every run.
    pub fn expect(self, name: &str, condition: &str) -> Test {
        self.set(
            &format!("expect.{}", serde_json::Value::from(name)),
            serde_json::Value::from(condition),
        )
    }

    /// Runs so many seeds, starting from `first`. All must pass.
    pub fn seeds(mut self, first: u64, count: u32) -> Test {
        (self.choices.seed, self.choices.seeds) = (Some(first), Some(count.max(1)));
        self
    }

    /// Runs over sockets, and starts the scenario's commands.
    pub fn live(self) -> Test {
        self.live_with(LiveOptions::default())
    }

    /// The same, with hosts to allow, a binary for `{tipover}`, or a standing proxy.
    pub fn live_with(mut self, options: LiveOptions) -> Test {
        self.choices.live = Some(options);
        self
    }

    /// Runs it, or gives what is wrong with the scenario. `control` can interrupt it from another thread.
    pub fn try_run(self, control: &Control) -> Result<Tested, Diagnostics> {
        Ok(Tested { document: Plan::new(&[self.file?], self.choices)?.run(control) })
    }

    /// Runs it, and blocks this thread meanwhile.
    ///
    /// # Panics
    ///
    /// If the scenario has a mistake, with the message that the command line gives.
    #[track_caller]
    pub fn run(self) -> Tested {
        or_panic(self.try_run(&Control::default()))
    }

    /// The same on a thread of its own, so that a server on the test's runtime goes on serving.
    /// Dropping the future interrupts the run.
    pub async fn run_async(self) -> Tested {
        struct Interrupt(Arc<Control>);
        impl Drop for Interrupt {
            fn drop(&mut self) {
                self.0.signal.store(1, Relaxed);
            }
        }
        let (interrupt, (sender, result)) =
            (Interrupt(Arc::default()), tokio::sync::oneshot::channel());
        let control = interrupt.0.clone();
        std::thread::spawn(move || _ = sender.send(self.try_run(&control)));
        or_panic(result.await.expect("the run does not panic"))
    }

    /// The `main` of a test target with `harness = false`: one case for each variant of each
    /// scenario in a folder. `adjust` is given each case, to make it live for instance.
    pub fn folder(folder: impl AsRef<Path>, adjust: impl Fn(Test) -> Test) -> ExitCode {
        let case = |name: String, test: Test| {
            Trial::test(name, move || match test.try_run(&Control::default())? {
                tested if tested.document.passed => Ok(()),
                tested => Err(tested.report().into()),
            })
        };
        let cases_of = |path: PathBuf| {
            let (test, stem) = (Test::open(&path), path.file_stem().unwrap_or_default().display());
            match &test.file {
                Ok(file) => file
                    .variant_names()
                    .map(|name| case(format!("{stem}::{name}"), adjust(test.clone().variant(name))))
                    .collect(),
                Err(_) => vec![case(stem.to_string(), test)],
            }
        };
        let cases = or_panic(find_files(folder.as_ref())).into_iter().flat_map(cases_of);
        libtest_mimic::run(&Arguments::from_args(), cases.collect()).exit_code()
    }
}

#[track_caller]
fn or_panic<T>(result: Result<T, Diagnostics>) -> T {
    match result {
        Ok(value) => value,
        Err(errors) => panic!("\n{errors}\n"),
    }
}

impl Tested {
    /// What the command line would print.
    pub fn report(&self) -> String {
        anstream::adapter::strip_str(&terminal::render(&self.document)).to_string()
    }

    /// # Panics
    ///
    /// With the [report](Tested::report), unless every expectation held in every run.
    #[track_caller]
    pub fn assert_passed(&self) -> &Tested {
        assert!(self.document.passed, "\n{}", self.report());
        self
    }

    /// # Panics
    ///
    /// With the [report](Tested::report), unless every run had this verdict.
    #[track_caller]
    pub fn assert_verdict(&self, wanted: Verdict) -> &Tested {
        let runs = &self.document.runs;
        assert!(
            !runs.is_empty() && runs.iter().all(|run| run.verdict == wanted),
            "wanted the verdict {wanted}\n{}",
            self.report()
        );
        self
    }

    /// The worst verdict of any run.
    pub fn verdict(&self) -> Verdict {
        self.document.runs.iter().map(|run| run.verdict).max().unwrap_or(Verdict::Inconclusive)
    }

    /// The figure that the expectation of this name measured in the first run. Times are seconds,
    /// and shares run from 0 to 1.
    ///
    /// # Panics
    ///
    /// If it measured no figure.
    #[track_caller]
    pub fn measured(&self, name: &str) -> f64 {
        let mut results = self.document.runs.iter().take(1).flat_map(|run| &run.expectations);
        match results.find(|each| each.name == name).and_then(|each| each.value) {
            Some(Measured::Number(figure)) => figure,
            _ => panic!("no expectation called {name:?} measured a figure\n{}", self.report()),
        }
    }
}
