//! The one parser and evaluator of conditions: `SUBJECT.METRIC [in WINDOW] OP VALUE`.

use tipover_vocab::{Period, Share, Verdict, close_arrows, find_nearest, parse_rate, suggest};

use crate::{Kind, Metric, Unit, WindowName};

/// A claim about a run, such as `orders.wait in during < 100ms`.
#[derive(Clone, Debug)]
pub struct Condition {
    pub quantity: Quantity,
    pub comparison: Comparison,
    pub wanted: Value,
}

/// What a condition measures.
#[derive(Clone, Debug)]
pub enum Quantity {
    Verdict,
    RecoveryTime,
    /// These three take further runs to find.
    Contention(WindowName),
    CollapseRate,
    RecoveryRate,
    Metric {
        part: String,
        metric: Metric,
        window: WindowName,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Number(f64, Unit),
    Verdict(Verdict),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    AtMost,
    AtLeast,
    Equal,
    NotEqual,
    Below,
    Above,
}

/// Why a condition's text cannot be used.
#[derive(Clone, Debug, PartialEq)]
pub struct Mistake {
    pub message: String,
    pub help: Option<String>,
}

impl Mistake {
    pub fn new(message: impl Into<String>, help: impl Into<Option<String>>) -> Mistake {
        Mistake { message: message.into(), help: help.into() }
    }
}

impl From<String> for Mistake {
    fn from(message: String) -> Mistake {
        Mistake::new(message, None)
    }
}

impl Comparison {
    /// Longer signs come first, so that `<=` is not read as `<`.
    const SIGNS: [(&str, Comparison); 6] = [
        ("<=", Comparison::AtMost),
        (">=", Comparison::AtLeast),
        ("==", Comparison::Equal),
        ("!=", Comparison::NotEqual),
        ("<", Comparison::Below),
        (">", Comparison::Above),
    ];

    pub fn sign(self) -> &'static str {
        Comparison::SIGNS[self as usize].0
    }
}

impl Condition {
    /// Parses `text`. `resolve` turns a subject and a metric's name into the part that records
    /// it and its row in the table.
    pub fn parse(
        text: &str,
        resolve: impl FnOnce(&str, &str) -> Result<(String, Metric), Mistake>,
    ) -> Result<Condition, Mistake> {
        let text = close_arrows(text);
        let (left, comparison, right) = split_at_sign(&text).ok_or_else(|| {
            let help = "write it like \"shoppers.success_rate in after >= 99%\"".to_owned();
            Mistake::new("a condition needs one of <, <=, >, >=, == or !=", help)
        })?;
        let mut words = left.split_whitespace();
        let name = words.next().unwrap_or_default();
        let window = parse_window(&words.collect::<Vec<_>>())?;
        let quantity = match name.split_once('.') {
            Some((subject, metric)) => {
                let (part, metric) = resolve(subject, &metric.to_lowercase())?;
                Quantity::Metric { part, metric, window }
            }
            None => Quantity::of_the_run(&name.to_lowercase(), &window)?,
        };
        let wanted = match &quantity {
            Quantity::Verdict if comparison != Comparison::Equal => {
                return Err("`verdict` takes only ==".to_owned().into());
            }
            Quantity::Verdict => parse_verdict(right)?,
            Quantity::RecoveryTime => parse_number(right, Unit::Seconds)?,
            Quantity::Contention(_) => parse_number(right, Unit::Share)?,
            Quantity::CollapseRate | Quantity::RecoveryRate => {
                parse_number(right, Unit::PerSecond)?
            }
            Quantity::Metric { metric, .. } => parse_number(right, metric.unit)?,
        };
        Ok(Condition { quantity, comparison, wanted })
    }

    pub fn holds(&self, measured: Value) -> bool {
        let (Value::Number(measured, _), Value::Number(wanted, _)) = (measured, self.wanted) else {
            return measured == self.wanted;
        };
        // Sums of shares and seconds carry rounding errors far below this.
        let equal = (measured - wanted).abs() <= 1e-12 * wanted.abs().max(1e-3);
        match self.comparison {
            Comparison::Below => measured < wanted && !equal,
            Comparison::AtMost => measured < wanted || equal,
            Comparison::Above => measured > wanted && !equal,
            Comparison::AtLeast => measured > wanted || equal,
            Comparison::Equal => equal,
            Comparison::NotEqual => !equal,
        }
    }
}

impl Quantity {
    pub fn window(&self) -> Option<&WindowName> {
        match self {
            Quantity::Metric { window, .. } | Quantity::Contention(window) => Some(window),
            _ => None,
        }
    }

    fn of_the_run(name: &str, window: &WindowName) -> Result<Quantity, Mistake> {
        let quantity = match name {
            "verdict" => Quantity::Verdict,
            "recovery_time" => Quantity::RecoveryTime,
            "contention" => return Ok(Quantity::Contention(window.clone())),
            "collapse_rate" => Quantity::CollapseRate,
            "recovery_rate" => Quantity::RecoveryRate,
            _ if Kind::ALL.iter().any(|&kind| Metric::find(kind, name).is_some()) => {
                let help = format!("name the part first, as in `shoppers.{name}`");
                return Err(Mistake::new(format!("`{name}` of what?"), help));
            }
            _ => {
                let names =
                    ["verdict", "recovery_time", "contention", "collapse_rate", "recovery_rate"];
                let nearest =
                    find_nearest(name, names).map(|name| format!("did you mean `{name}`? "));
                let help = format!(
                    "{}the metrics are `{}` and SUBJECT.METRIC",
                    nearest.unwrap_or_default(),
                    names.join("`, `")
                );
                return Err(Mistake::new(format!("unknown metric `{name}`"), help));
            }
        };
        match window {
            WindowName::Whole => Ok(quantity),
            _ => Err(format!("`{name}` is about the whole run, and takes no window").into()),
        }
    }
}

fn split_at_sign(text: &str) -> Option<(&str, Comparison, &str)> {
    text.char_indices().find_map(|(index, _)| {
        let (left, rest) = text.split_at(index);
        let (sign, comparison) =
            Comparison::SIGNS.iter().find(|(sign, _)| rest.starts_with(sign))?;
        let arrow = left.ends_with('-') && rest.starts_with('>');
        (!arrow).then(|| (left, *comparison, rest[sign.len()..].trim()))
    })
}

fn parse_window(words: &[&str]) -> Result<WindowName, Mistake> {
    let text = match words {
        [] => return Ok(WindowName::Whole),
        [first, rest @ ..] if first.eq_ignore_ascii_case("in") && !rest.is_empty() => {
            rest.join(" ")
        }
        _ => {
            let message = format!("expected `in WINDOW` or a sign, found `{}`", words.join(" "));
            return Err(message.into());
        }
    };
    if let Some((from, to)) = text.split_once("..") {
        let (from, to): (Period, Period) = (from.parse()?, to.parse()?);
        return match from < to {
            true => Ok(WindowName::Between(from, to)),
            false => Err(format!("the window {text} does not end after it starts").into()),
        };
    }
    let phase = WindowName::PHASES.into_iter().find(|w| w.to_string().eq_ignore_ascii_case(&text));
    Ok(phase.unwrap_or(WindowName::Fault(text)))
}

fn parse_verdict(text: &str) -> Result<Value, Mistake> {
    let text = text.trim_matches(['"', '\'']);
    let verdict =
        Verdict::ALL.into_iter().find(|verdict| verdict.name().eq_ignore_ascii_case(text));
    verdict.map(Value::Verdict).ok_or_else(|| {
        Mistake::new(
            format!("unknown verdict `{text}`"),
            suggest(text, Verdict::ALL.map(Verdict::name)),
        )
    })
}

fn parse_number(text: &str, unit: Unit) -> Result<Value, Mistake> {
    let plain = |digits: &str| match digits.trim().parse::<f64>() {
        Ok(number) if number.is_finite() && number >= 0.0 => Ok(number),
        _ => Err(format!("expected a plain number, zero or more, found `{text}`")),
    };
    let number = match unit {
        Unit::Seconds if text == "0" => 0.0,
        Unit::Seconds => text.parse::<Period>()?.as_secs_f64(),
        Unit::Share => text.parse::<Share>()?.get(),
        Unit::PerSecond => parse_rate(text)?,
        Unit::Number => plain(text)?,
    };
    Ok(Value::Number(number, unit))
}
