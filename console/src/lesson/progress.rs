//! Compares what a learner has done with a step's own moves.

use serde_json::Value;
use tipover_harness::day::{Command, Move, View};
use tipover_scenarios::Override;
use tipover_vocab::{Period, human};

pub struct Progress {
    /// The step's moves that the learner has yet to make, in order.
    missing_moves: Vec<Command>,
    /// What the learner did that the step does not.
    pub other_moves: Vec<String>,
    /// The learner must run for as long after the last move as the step does.
    remaining_seconds: f64,
}

impl Progress {
    /// Moves with the same time may be made in any order. Any time may pass between moves.
    pub fn measure(moves: &[(Period, Command)], until: Period, view: &View) -> Progress {
        let mut missing: Vec<&(Period, Command)> =
            moves.iter().filter(|(_, command)| !matches!(command, Command::Note { .. })).collect();
        let mut others: Vec<&Move> = Vec::new();
        let mut last_move_time = 0.0;
        for made in &view.moves {
            let mut due = missing.iter().take_while(|(at, _)| *at == missing[0].0);
            match due.position(|(_, expected)| is_equivalent(&made.command, expected, view)) {
                Some(index) => {
                    missing.remove(index);
                    last_move_time = made.at;
                    // A slider rarely lands on the right amount at once.
                    others.retain(|other| {
                        get_load(&other.command).is_none()
                            || get_load(&other.command) != get_load(&made.command)
                    });
                }
                None => others.push(made),
            }
        }
        let observation_time =
            until.saturating_sub(*moves.last().map_or(Period::ZERO, |(at, _)| *at));
        Progress {
            missing_moves: missing.into_iter().map(|(_, command)| command.clone()).collect(),
            other_moves: others.into_iter().map(|made| made.description.clone()).collect(),
            remaining_seconds: last_move_time + observation_time.as_secs_f64().floor() - view.now,
        }
    }

    /// `None` once the step is complete.
    pub fn describe_what_is_missing(&self, view: &View) -> Option<String> {
        if !self.missing_moves.is_empty() {
            return Some(format!(
                "Still to do: {}.",
                self.missing_moves.iter().map(describe_command).collect::<Vec<_>>().join("; then ")
            ));
        }
        if self.remaining_seconds > 0.0 {
            return Some(format!(
                "Let it run for {} more.",
                human::seconds(self.remaining_seconds.ceil())
            ));
        }
        let lever = view.levers.iter().find(|lever| lever.is_on && lever.left.is_some())?;
        Some(format!("`{}` is on. Run until it has ended.", lever.name))
    }
}

fn get_load(command: &Command) -> Option<&str> {
    if let Command::Load { name, .. } = command { Some(name) } else { None }
}

fn parse_change(change: &str) -> Option<Value> {
    Override::parse("", change).ok().map(|layer| layer.to_json())
}

fn is_equivalent(made: &Command, expected: &Command, view: &View) -> bool {
    match (made, expected) {
        (
            Command::Load { name, amount },
            Command::Load { name: expected_name, amount: expected_amount },
        ) => {
            let get_amount = |amount: &Option<String>| match amount {
                Some(text) => {
                    text.trim().parse().ok().or_else(|| tipover_vocab::parse_rate(text).ok())
                }
                None => view.loads.iter().find(|load| load.name == *name).map(|load| load.usual),
            };
            name == expected_name
                && (amount == expected_amount
                    || get_amount(amount)
                        .is_some_and(|amount| Some(amount) == get_amount(expected_amount)))
        }
        (Command::Add { keys, .. }, Command::Add { keys: expected_keys, .. }) => {
            let is_given = |(_, text): &(&String, &String)| !text.trim().is_empty();
            let parse_key = |(key, text): (&String, &String)| {
                parse_change(&format!("{key}={}", tipover_vocab::close_arrows(text)))
            };
            let [made, expected]: [Vec<_>; 2] = [keys, expected_keys]
                .map(|keys| keys.iter().filter(is_given).map(parse_key).collect());
            made.len() == expected.len() && made.iter().all(|key| expected.contains(key))
        }
        (Command::Set { change }, Command::Set { change: expected_change }) => {
            parse_change(change) == parse_change(expected_change)
        }
        (Command::LiftAll, Command::Lift { .. }) => true,
        _ => made == expected,
    }
}

fn describe_command(command: &Command) -> String {
    match command {
        Command::Start { fault } => format!("start `{fault}`"),
        Command::Lift { fault } => format!("lift `{fault}`"),
        Command::Add { keys, .. } => format!(
            "add a fault with {}",
            human::list(keys.iter().map(|(key, text)| format!("`{key} = {text}`")))
        ),
        Command::Load { name, amount: Some(amount) } => format!("set `{name}` to {amount}"),
        Command::Load { name, amount: None } => format!("put `{name}` back"),
        Command::Switch { name, on } => {
            format!("switch `{name}` {}", if *on { "on" } else { "off" })
        }
        Command::Set { change } => format!("change the setting `{change}`"),
        Command::Restart { service } => format!("restart `{service}`"),
        _ => "lift every fault".to_owned(),
    }
}
