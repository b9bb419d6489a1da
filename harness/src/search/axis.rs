//! A setting to vary, and the range to vary it over.

use std::time::Duration;

use tipover_metrics::Unit;
use tipover_reports::Varied;
use tipover_scenarios::{Diagnostic, Diagnostics, Scenario};
use tipover_vocab::{Period, Share, parse_rate};

const LABEL: &str = "--vary";

#[derive(Clone, Debug)]
pub struct Axis {
    pub varied: Varied,
    /// Whether it takes only whole numbers.
    pub is_whole: bool,
}

fn parse_end(text: &str) -> Result<(f64, Unit), String> {
    let text = text.trim().trim_matches('"');
    match text.parse::<f64>() {
        Ok(number) if number.is_finite() && number >= 0.0 => Ok((number, Unit::Number)),
        Ok(_) => Err(format!("{text} is not a finite number, zero or more")),
        Err(_) if text.contains('/') => Ok((parse_rate(text)?, Unit::Number)),
        Err(_) if text.ends_with('%') => Ok((text.parse::<Share>()?.get(), Unit::Share)),
        Err(_) if text.contains(|c: char| c.is_ascii_digit()) => {
            Ok((text.parse::<Period>()?.as_secs_f64(), Unit::Seconds))
        }
        Err(_) => Err(format!(
            "only numbers, durations and shares can be varied, and `{text}` is none of them"
        )),
    }
}

impl Axis {
    /// Reads `PATH=LOW..HIGH`, and makes sure that the scenario takes both ends.
    pub fn parse(given: &str, scenario: &Scenario) -> Result<Axis, Diagnostics> {
        let refuse =
            |why: String| Diagnostics::from(Diagnostic::error(format!("{LABEL} {given}: {why}")));
        let parts = given
            .split_once('=')
            .and_then(|(path, range)| Some((path.trim(), range.split_once("..")?)));
        let (path, (low, high)) =
            parts.ok_or_else(|| refuse("write it like load.users.rate=100..500".to_owned()))?;
        let ((low, unit), (high, other_unit)) =
            (parse_end(low).map_err(refuse)?, parse_end(high).map_err(refuse)?);
        if unit != other_unit {
            return Err(refuse("the two ends have mixed units".to_owned()));
        } else if low >= high {
            return Err(refuse(
                "the range is reversed or empty: the low end comes first".to_owned(),
            ));
        } else if path == "seed" {
            return Err(refuse("the seed cannot be varied; use --seeds".to_owned()));
        }
        let mut axis =
            Axis { varied: Varied { path: path.to_owned(), unit, low, high }, is_whole: false };
        for end in [low, high] {
            scenario.with(LABEL, &[axis.change(end)]).map_err(|mut errors| {
                errors
                    .push(Diagnostic::error(format!("`{path}` cannot be varied over this range")));
                errors
            })?;
        }
        let has_whole_ends = unit == Unit::Number && low.fract() == 0.0 && high.fract() == 0.0;
        axis.is_whole = has_whole_ends && scenario.with(LABEL, &[axis.change(low + 0.5)]).is_err();
        Ok(axis)
    }

    /// The override that sets it to this value.
    pub fn change(&self, value: f64) -> String {
        match self.varied.unit {
            Unit::Seconds => format!(
                "{} = \"{}\"",
                self.varied.path,
                Period(Duration::from_nanos((value * 1e9).round() as u64))
            ),
            _ => format!("{} = {value}", self.varied.path),
        }
    }

    /// A value that it can take, and that reads well: four significant digits at most.
    pub fn tidy(&self, value: f64) -> f64 {
        let Varied { low, high, .. } = self.varied;
        // A narrow range far from zero needs more.
        let digits = 3 + (libm::log10(high / (high - low)) as usize).min(10);
        let value = if self.is_whole {
            value.round()
        } else {
            format!("{value:.digits$e}").parse().unwrap_or(value)
        };
        value.clamp(low, high)
    }

    /// So many values from one end to the other, or fewer if there are not as many whole ones.
    pub fn steps(&self, count: usize) -> Vec<f64> {
        let Varied { low, high, .. } = self.varied;
        let between = (1..count - 1)
            .map(|step| self.tidy(low + (high - low) * step as f64 / (count - 1) as f64));
        let mut values: Vec<f64> = [low].into_iter().chain(between).chain([high]).collect();
        values.dedup();
        values
    }
}
