//! Turns a command into a change of the script.

use super::Shared;
use super::command::{Command, LONGEST_TEXT, Objection, object};
use super::offer::{by_path, in_words};
use super::script::{self, Deed, Script};
use super::settings::{find_real_service_of_model, get_setting, is_in_force, list_settings};
use indexmap::IndexMap;
use serde_json::{Map, Value, json};
use tipover_clock::Time;
use tipover_faults::{FaultSettings, Reach, Upset};
use tipover_scenarios::{Override, Scenario};
use tipover_vocab::Period;

/// How long a live fault lasts, unless its file or its form says.
pub const USUAL_LIVE_FAULT: Period = Period::secs(60);
/// The keys that a form cannot give: a page must not run commands, and a fault starts at once.
const NOT_FROM_A_FORM: [&str; 4] = ["run", "at", "every", "until"];

/// Reads `PATH=VALUE` from a form, which must not be able to read this process's variables.
fn parse(field: &str, change: &str) -> Result<Value, Objection> {
    let layer = Override::parse("this", change)
        .or_else(|errors| object(field, errors.plainly()))?
        .to_json();
    match layer.to_string() {
        text if text.contains("{env.") => object(field, "a page cannot use {env.NAME}"),
        text if text.len() > LONGEST_TEXT => {
            object(field, format!("the limit is {LONGEST_TEXT} characters"))
        }
        _ => Ok(layer),
    }
}

fn get_reach(fault: &FaultSettings) -> Option<Reach> {
    fault.effect().map(|effect| effect.reach())
}

/// False for a service or queue that nothing in the scenario calls.
pub fn has_inbound_traffic(scenario: &Scenario, component: &str) -> bool {
    scenario.ends_of(component).is_some()
        || scenario.links().iter().any(|(_, callee)| *callee == component)
}

pub struct Editor<'a> {
    pub day: &'a Shared,
    pub script: Script,
    pub now: Time,
    pub is_live: bool,
    /// The settings in force before the command.
    pub settings: &'a Scenario,
}

impl Editor<'_> {
    /// Says what it did, unless that was to start a fault.
    pub fn carry_out(&mut self, command: &Command) -> Result<String, Objection> {
        match command {
            Command::Start { fault } => self.start(fault),
            Command::Add { name, keys } => self.add(name.trim(), keys),
            Command::Lift { fault } => {
                match script::end(&mut self.script.faults, self.now, |deed| deed.of == *fault) {
                    0 => object("fault", format!("`{fault}` is not on")),
                    _ => Ok(format!("lifted `{fault}`")),
                }
            }
            Command::Load { name, amount } => self.move_load(name, amount.as_deref()),
            Command::Switch { name, on } => self.switch(name, *on),
            Command::Set { change } => {
                let mut set = Map::new();
                by_path("", &parse("change", change)?, &mut set);
                self.check_takes_effect(&set)?;
                let did = format!("set `{}`", in_words(&set).replace(['\n', '`'], " "));
                // Only an earlier change of the very same settings is replaced.
                let paths: Vec<String> =
                    list_settings(&set).into_iter().map(|(path, _)| path).collect();
                let subject = match paths.join(" ").split('.').collect::<Vec<_>>()[..] {
                    ["load", name, "rate" | "users"] => format!("load {name}"),
                    _ => format!("set {}", paths.join(" ")),
                };
                self.act("change", &subject, Some(set));
                Ok(did)
            }
            Command::Restart { service } => self.restart_service(service),
            _ => {
                script::end(&mut self.script.faults, self.now, |_| true);
                Ok("lifted every fault".to_owned())
            }
        }
    }

    /// Refuses a live change that would only edit the model of a real service.
    fn check_takes_effect(&self, set: &Map<String, Value>) -> Result<(), Objection> {
        let settings = list_settings(set);
        let ignored = settings
            .iter()
            .find_map(|(path, _)| Some((path, find_real_service_of_model(path, self.settings)?)));
        match ignored.filter(|_| self.is_live) {
            Some((path, service)) => object(
                "",
                format!("`{service}` is a real process, and `{path}` changes only its model"),
            ),
            None => Ok(()),
        }
    }

    fn restart_service(&mut self, service: &str) -> Result<String, Objection> {
        let takes_service_down = |deed: &&Deed| {
            let fault = &self.settings.fault[&deed.name];
            deed.is_on(self.now)
                && fault.on == service
                && fault.replica.is_none()
                && get_reach(fault) == Some(Reach::Whole(Upset::Down))
        };
        if let Some(deed) = self.script.faults.iter().find(takes_service_down) {
            return object(
                "",
                format!("`{service}` is down until `{}` ends, and starts again then", deed.of),
            );
        }
        let table = json!({ "restart": service });
        if self.script.actions.iter().any(|deed| deed.at == self.now && deed.table == table) {
            return object("", format!("`{service}` was restarted at this same instant"));
        }
        let name = self.free_name(&format!("restart-{service}"), "");
        self.script.actions.push(Deed {
            name,
            of: String::new(),
            table,
            at: self.now,
            end: self.now,
        });
        Ok(format!("restarted `{service}`"))
    }

    /// A name that no part has, except perhaps the file's fault `own`.
    fn free_name(&self, wish: &str, own: &str) -> String {
        self.script.free_name(wish, |name| {
            name != own
                && (self.day.original.has_name(name) || self.script.added.contains_key(name))
        })
    }

    fn start(&mut self, fault: &str) -> Result<String, Objection> {
        if self.script.faults.iter().any(|deed| deed.of == fault && deed.is_on(self.now)) {
            return object("fault", format!("`{fault}` is on already"));
        }
        let name = self.free_name(fault, fault);
        let (mut table, lasts) =
            match (self.day.original.fault.get(fault), self.script.added.get(fault)) {
                (Some(own), _) if name == fault => (json!({}), own.lasts),
                (Some(own), _) => (self.day.blank.written()["fault"][fault].take(), own.lasts),
                (None, Some(added)) => added.clone(),
                (None, None) => return object("fault", format!("there is no fault `{fault}`")),
            };

        table.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| *value != false));
        // Whether it happens at an instant is known only once it has been read.
        let unscheduled = self.day.blank.edited(&json!({ "fault": { &name: table } }))?;
        let settings = &unscheduled.fault[&name];
        let acts_on_requests =
            matches!(get_reach(settings), Some(Reach::Attempts | Reach::Connections(_)));
        if acts_on_requests && !has_inbound_traffic(&unscheduled, &settings.on) {
            let message = format!(
                "no request to `{}` passes through Tipover, so this fault would hit nothing",
                settings.on
            );
            return object("on", message);
        }
        let is_instant =
            unscheduled.fault[&name].effect().is_some_and(|effect| effect.is_instant());
        let lasts = if is_instant {
            Some(Period::ZERO)
        } else {
            lasts.or(self.is_live.then_some(USUAL_LIVE_FAULT))
        };
        let end = script::ends(self.now, lasts.map(|lasts| *lasts));
        self.script.faults.push(Deed { name, of: fault.to_owned(), table, at: self.now, end });
        Ok(String::new())
    }

    fn add(&mut self, name: &str, keys: &IndexMap<String, String>) -> Result<String, Objection> {
        let effect =
            keys.iter().find(|(key, _)| FaultSettings::effect_keys().contains(&key.as_str()));
        if let Some((key, _)) = effect.filter(|(_, value)| value.trim().is_empty()) {
            return object(key, format!("`{key}` needs a value"));
        }
        let name = if name.is_empty() {
            let words = effect.map(|(key, _)| key).into_iter().chain(keys.get("on"));
            let words =
                words.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
            let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
            &self
                .free_name(&if words.is_empty() { "fault".to_owned() } else { words.join("-") }, "")
        } else {
            name
        };
        if self.free_name(name, "") != name {
            return object("name", format!("the name `{name}` is taken"));
        }
        let mut table = json!({});
        for (key, text) in keys.iter().filter(|(_, text)| !text.trim().is_empty()) {
            script::lay(&mut table, &parse(key, &format!("{key} = {text}"))?);
        }
        if let Some(key) = NOT_FROM_A_FORM.iter().find(|key| table.get(**key).is_some()) {
            return object(key, format!("a page cannot give a fault `{key}`"));
        }
        let lasts = self.day.blank.edited(&json!({ "fault": { name: table } }))?.fault[name].lasts;
        table.as_object_mut().into_iter().for_each(|keys| _ = keys.shift_remove("for"));
        self.script.added.insert(name.to_owned(), (table, lasts));
        self.start(name)
    }

    fn move_load(&mut self, name: &str, amount: Option<&str>) -> Result<String, Objection> {
        let key = match self.day.original.load.get(name) {
            Some(load) if load.users.is_some() => "users",
            Some(load) if load.rate.is_some() => "rate",
            _ => return object("name", format!("no load that sends is called `{name}`")),
        };
        let value = amount
            .map(|text| parse("amount", &format!("it = {}", text.trim().trim_end_matches("/s"))))
            .transpose()?;
        let set = value
            .map(|mut value| Map::from_iter([(format!("load.{name}.{key}"), value["it"].take())]));
        let did = match &set {
            Some(set) => format!(
                "set the {key} of `{name}` to {}",
                set.values().map(Value::to_string).collect::<String>()
            ),
            None => format!("put the {key} of `{name}` back"),
        };
        let (action_name, subject) = (format!("move-{name}"), format!("load {name}"));
        let is_reset = set.is_none();
        self.act(&action_name, &subject, set);
        // A switch may have changed this load too.
        let path = format!("load.{name}.{key}");
        let sets = self
            .script
            .actions
            .iter()
            .filter(|deed| deed.is_on(self.now))
            .filter_map(|deed| deed.table["set"].as_object());
        if is_reset && sets.flat_map(list_settings).any(|(other, _)| other == path) {
            let original = get_setting(&self.day.original, &path).clone();
            self.act(&action_name, &subject, Some(Map::from_iter([(path, original)])));
        }
        Ok(did)
    }

    fn switch(&mut self, name: &str, on: bool) -> Result<String, Objection> {
        let Some(switch) = self.day.offer.switches.iter().find(|switch| switch.name == name) else {
            return object("name", format!("there is no switch `{name}`"));
        };
        if on {
            self.check_takes_effect(&switch.set)?;
        }
        let is_active =
            self.script.actions.iter().any(|deed| deed.of == name && deed.is_on(self.now));
        match (on, is_active, is_in_force(&switch.set, self.settings)) {
            (true, true, true) | (false, false, false) => {
                return object("", format!("`{name}` is in that position already"));
            }
            (false, false, true) if !switch.is_removal => {
                return object("", format!("`{name}` is off, and another change has its effect"));
            }
            _ => {}
        }
        self.act(name, name, on.then(|| switch.set.clone()));
        if !on && switch.is_removal {
            self.restore_removed_settings(&switch.set);
        }
        let what =
            if switch.is_removal { format!("the {}", switch.label) } else { format!("`{name}`") };
        Ok(format!("switched {} {what}", if on != switch.is_removal { "on" } else { "off" }))
    }

    /// Ends the action that does this now, and perhaps starts another.
    /// Gives each setting in `removal` its original value, if an action that is still on removes it.
    fn restore_removed_settings(&mut self, removal: &Map<String, Value>) {
        for removed in list_settings(removal) {
            let active = self.script.actions.iter().filter(|deed| deed.is_on(self.now));
            let sets = active.filter_map(|deed| deed.table["set"].as_object());
            if sets.flat_map(list_settings).any(|setting| setting == removed) {
                let (path, _) = removed;
                let original = get_setting(&self.day.original, &path).clone();
                let set = Map::from_iter([(path.clone(), original)]);
                self.act("restore", &format!("restore {path}"), Some(set));
            }
        }
    }

    fn act(&mut self, wish: &str, of: &str, set: Option<Map<String, Value>>) {
        script::end(&mut self.script.actions, self.now, |deed| deed.of == of);
        let (name, of) = (self.free_name(wish, ""), of.to_owned());
        self.script.actions.extend(set.map(|set| Deed {
            name,
            of,
            table: json!({ "set": set }),
            at: self.now,
            end: Time::NEVER,
        }));
    }
}
