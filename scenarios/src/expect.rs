//! Reads `[expect]`, and ties each condition to the part that it measures.

use indexmap::IndexSet;
use tipover_metrics::{Condition, Kind, Metric, Mistake, Need, WindowName};
use tipover_vocab::{Mode, Problems, find_nearest, human, link_name, suggest};

use crate::Scenario;
use crate::source::{Node, Value};

/// A named claim about a run.
#[derive(Clone, Debug)]
pub struct Expectation {
    pub name: String,
    /// The condition as it was written.
    pub that: String,
    pub condition: Condition,
    /// The only mode in which it applies.
    pub mode: Option<Mode>,
    /// Where it stands in the file.
    pub(crate) path: Vec<String>,
}

impl Expectation {
    /// What a run expects if no expectation names `verdict` or `recovery_time`.
    pub fn healthy() -> Expectation {
        let that = "verdict == healthy";
        let condition = Scenario::default().condition(that).expect("the condition is valid");
        Expectation {
            name: "it is healthy".to_owned(),
            that: that.to_owned(),
            condition,
            mode: None,
            path: vec![],
        }
    }
}

const GROUPS: [(&str, Option<Mode>); 3] =
    [("always", None), ("sim", Some(Mode::Sim)), ("live", Some(Mode::Live))];

pub(crate) fn read(table: &Node, scenario: &Scenario, problems: &mut Problems) -> Vec<Expectation> {
    let mut found = Vec::new();
    problems
        .within(&["expect"], |problems| read_group(table, None, scenario, problems, &mut found));
    found
}

fn read_group(
    table: &Node,
    group: Option<(&str, Option<Mode>)>,
    scenario: &Scenario,
    problems: &mut Problems,
    found: &mut Vec<Expectation>,
) {
    if !matches!(table.value, Value::Table(_) | Value::Bool(false)) {
        problems.error("", "expected a table of \"what it means\" = \"condition\"");
    }
    for (name, node) in table.entries() {
        let inner = GROUPS.into_iter().find(|(known, _)| known == name && group.is_none());
        problems.within(&[name], |problems| match &node.value {
            Value::Bool(false) => {}
            Value::Table(_) if inner.is_some() => {
                read_group(node, inner, scenario, problems, found)
            }
            Value::Table(_) => {
                let help =
                    "a name with a dot needs quotes; the groups are `always`, `sim` and `live`";
                problems.error("", "expected a condition, found a table").help(help.to_owned());
            }
            Value::Text(that) => match scenario.condition(that) {
                Ok(condition) => found.push(Expectation {
                    name: name.clone(),
                    that: that.trim().to_owned(),
                    condition,
                    mode: group.and_then(|(_, mode)| mode),
                    path: problems.path().to_vec(),
                }),
                Err(Mistake { message, help }) => problems.error("", message).help(help),
            },
            _ => {
                _ = problems
                    .error("", "expected a condition in quotes, like \"verdict == healthy\"")
            }
        });
    }
}

impl Scenario {
    /// Parses a condition about this scenario's parts and windows.
    pub fn condition(&self, text: &str) -> Result<Condition, Mistake> {
        let condition = Condition::parse(text, |subject, metric| self.metric(subject, metric))?;
        let Some(window) = condition.quantity.window() else { return Ok(condition) };
        match window {
            WindowName::Fault(name) if !self.fault.contains_key(name) => {
                let phases = WindowName::PHASES.map(|phase| phase.to_string());
                let help = suggest(name, phases.iter().chain(self.fault.keys()));
                Err(Mistake::new(format!("unknown window `{name}`"), help))
            }
            WindowName::Between(_, to) if *to > self.duration && !self.duration.is_zero() => Err(
                format!("the window {window} reaches past the end of the run at {}", self.duration)
                    .into(),
            ),
            _ => Ok(condition),
        }
    }

    /// The part that records this metric of this subject, and the metric.
    fn metric(&self, subject: &str, name: &str) -> Result<(String, Metric), Mistake> {
        let ends = self.ends_of(subject);
        let mut parts: Vec<(Kind, String)> = Vec::new();
        let mut own = |kind, is_one: bool| parts.extend(is_one.then(|| (kind, subject.to_owned())));
        own(Kind::Load, self.load.contains_key(subject));
        own(Kind::Service, self.service.contains_key(subject));
        own(Kind::Fault, self.fault.contains_key(subject));
        own(Kind::Guard, self.all_stages().any(|stage| stage.guard.contains_key(subject)));
        own(Kind::Queue, self.queue.contains_key(subject));
        own(Kind::Probe, self.probe.contains_key(subject));
        parts.extend(ends.map(|(caller, callee)| (Kind::Link, link_name(caller, callee))));
        let Some((kind, _)) = parts.first() else {
            let help = suggest(
                subject,
                self.site_names()
                    .iter()
                    .chain(self.fault.keys())
                    .chain(self.probe.keys())
                    .chain(self.guard.keys()),
            );
            return Err(Mistake::new(format!("nothing is called `{subject}`"), help));
        };
        let found = parts.iter().find_map(|(kind, part)| Some((part, Metric::find(*kind, name)?)));
        let Some((part, metric)) = found else {
            let kinds = parts.iter().map(|(kind, _)| *kind);
            return Err(Mistake::new(
                format!("a {kind} has no metric `{name}`"),
                list_metrics(name, kinds),
            ));
        };
        let reports_itself =
            self.reporter_of(part, &metric).is_some_and(|name| !self.service[name].has_model());
        let lacks = match metric.need {
            Need::Tcp => (!self.is_tcp(subject)).then_some("a `tcp://` service at its end"),
            _ if reports_itself => None,
            Need::Nothing | Need::Live => None,
            Need::Workers => self
                .all_stages()
                .all(|stage| stage.service[subject].protections.workers.is_none())
                .then_some("`workers`"),
            Need::Cache => ends
                .filter(|(caller, callee)| {
                    self.all_stages()
                        .all(|stage| stage.link_settings(caller, callee).cache.is_none())
                })
                .map(|_| "a `cache`"),
            Need::Controller => ends
                .filter(|(caller, callee)| {
                    self.all_stages()
                        .all(|stage| stage.link_settings(caller, callee).breaker.is_none())
                })
                .map(|_| "a `breaker`"),
        };
        match lacks {
            Some(what) => Err(format!("`{name}` needs {what}, and `{subject}` has none").into()),
            None => Ok((part.clone(), metric)),
        }
    }
}

/// The help for an unknown metric `name`: the nearest metric of these kinds, and then all of them.
fn list_metrics(name: &str, kinds: impl Iterator<Item = Kind>) -> String {
    let names: IndexSet<_> = kinds.flat_map(Kind::metrics).map(Metric::to_string).collect();
    let nearest = find_nearest(name, &names).map(|name| format!("did you mean `{name}`? "));
    let percentiles = names.iter().any(|name| name.ends_with("p99"));
    format!(
        "{}the metrics are {}{}",
        nearest.unwrap_or_default(),
        human::list(names.iter().map(|name| format!("`{name}`"))),
        if percentiles { "; any percentile may replace 99, as in `p95` or `p99.9`" } else { "" },
    )
}
