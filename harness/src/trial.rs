//! Makes one run in the mode that was chosen.

use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;
use tipover_reports::{Run, Status};
use tipover_scenarios::Scenario;
use tipover_topology::Halt;

use crate::play::{Terms, Trial};
use crate::{Choices, Control, live};

/// Where the processes of a live run wrote their output.
#[derive(Default)]
pub struct Logs {
    folder: PathBuf,
    temporary: Option<TempDir>,
}

const OWNER_ONLY: u32 = 0o700;

/// Creates `path` and its missing parents so that only their owner can read them.
pub fn create_private_directory(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(OWNER_ONLY).create(path)
}

pub fn create_private_temporary_directory(prefix: &str) -> io::Result<TempDir> {
    tempfile::Builder::new()
        .prefix(prefix)
        .permissions(fs::Permissions::from_mode(OWNER_ONLY))
        .tempdir()
}

impl Choices {
    pub(crate) fn play<'a>(
        &self,
        scenario: &'a Scenario,
        terms: Terms<'_>,
        control: &Control,
    ) -> (Trial<'a>, Logs) {
        let Some(live) = &self.live else {
            return (Trial::simulate(scenario, terms, control), Logs::default());
        };
        let logs = match &live.logs {
            Some(all) => {
                let name = scenario.name.replace(|c: char| !c.is_alphanumeric(), "-");
                let folder = all.join(format!("{name}.{}.{}", scenario.variant, terms.seed));
                _ = create_private_directory(&folder);
                Logs { folder, temporary: None }
            }
            None => {
                let temporary = create_private_temporary_directory("tipover-logs-").ok();
                Logs {
                    folder: temporary.as_ref().map_or("/dev/null".into(), |dir| dir.path().into()),
                    temporary,
                }
            }
        };
        let played =
            live::play(scenario, Terms { heeds_stops: true, ..terms }, live, &logs.folder, control);
        if matches!(played.halt, Some(Halt::Stopped(_))) {
            control.cancel();
        }
        (Trial::from_live_run(scenario, terms.seed, played), logs)
    }
}

impl Logs {
    /// Keeps them if they were asked for, or may explain the run.
    pub fn settle(self, run: &mut Run) {
        let any = fs::read_dir(&self.folder).is_ok_and(|mut files| files.next().is_some());
        if any && (self.temporary.is_none() || run.status != Status::Passed) {
            _ = self.temporary.map(TempDir::keep);
            run.logs = Some(self.folder.to_string_lossy().into_owned());
        }
    }
}
