//! A fault that comes over an API, and not from a file.

use serde_json::Value;
use tipover_faults::{FaultSettings, Reach};
use tipover_vocab::Problems;

use crate::source::{read_value, without_credentials};
use crate::{Diagnostics, Scenario, check};

#[derive(Clone, Debug)]
pub struct GivenFault {
    pub settings: FaultSettings,
    /// Its keys, with credentials hidden.
    pub shown: Value,
}

impl Scenario {
    /// Reads a fault that a proxy is to put on at once. No `{env.NAME}` in it is filled in.
    pub fn fault_for_proxy(&self, name: &str, table: &Value) -> Result<GivenFault, Diagnostics> {
        let settings = read_value("the fault", table, |fault: &FaultSettings, problems| {
            check::check_spelling("", name, problems);
            check::check_site(self, &fault.on, fault.route.as_deref(), problems);
            fault.check(self.site_of(&fault.on), Default::default(), problems);
            check_for_proxy(fault, problems);
            if self.is_tcp(&fault.on) {
                fault.check_for_tcp(problems);
            }
        })?;
        Ok(GivenFault { settings, shown: without_credentials(table) })
    }

    /// What to send a proxy, for it to put this fault on.
    pub fn fault_table(&self, name: &str) -> Value {
        let mut table = self.unhidden["fault"][name].clone();
        table.as_object_mut().into_iter().for_each(|keys| {
            keys.retain(|key, _| !["at", "for", "every", "until"].contains(&&**key))
        });
        table
    }
}

fn check_for_proxy(fault: &FaultSettings, problems: &mut Problems) {
    if fault
        .effect()
        .is_some_and(|effect| !matches!(effect.reach(), Reach::Attempts | Reach::Connections(_)))
    {
        let key = fault.effect_key();
        problems.error(key, format!("a proxy cannot bring `{key}` about"));
    }
    let scheduled = [
        ("at", fault.at.is_some()),
        ("every", fault.every.is_some()),
        ("replica", fault.replica.is_some()),
    ];
    for (key, _) in scheduled.iter().filter(|(_, given)| *given) {
        problems
            .error(key, format!("this fault starts at once in the proxy, and takes no `{key}`"));
    }
}
