use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use tipover_vocab::Problems;

use crate::effect::ANY_PATH;
use crate::{Effect, Needs, Reach, Site, Upset};

/// Two commands, each a list with no shell.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
pub struct Commands {
    /// Brings the fault about.
    pub start: Vec<String>,
    /// Undoes it. It runs even if Tipover is killed.
    pub stop: Vec<String>,
    /// Where they run. Default: the scenario's folder.
    #[serde(default)]
    pub cwd: PathBuf,
}

impl Effect for Commands {
    fn sites(&self) -> &'static [Site] {
        ANY_PATH
    }

    fn needs(&self) -> Needs {
        Needs::Live
    }

    fn describe(&self, on: &str) -> String {
        format!("runs a command against `{on}`")
    }

    fn reach(&self) -> Reach {
        Reach::Whole(Upset::Run(self.clone()))
    }

    fn check(&self, _: Option<Site>, problems: &mut Problems) {
        for (key, _) in [("run.start", &self.start), ("run.stop", &self.stop)]
            .iter()
            .filter(|(_, c)| c.is_empty())
        {
            problems.error(key, "a command needs at least the program's name");
        }
    }
}
