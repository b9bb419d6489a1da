//! Figures as people read them: a few digits and a unit.

/// Three significant digits, or a whole number with thousands separated.
pub fn number(value: f64) -> String {
    let decimals = match value.abs() {
        99.95.. => 0,
        9.995.. => 1,
        0.9995.. => 2,
        _ => 3,
    };
    let text = trimmed(value, decimals);
    if decimals > 0 || !value.is_finite() {
        return text;
    }
    let digits = text.trim_start_matches('-').as_bytes();
    let groups: Vec<_> = digits.rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if value < 0.0 { "-" } else { "" }, groups.join(","))
}

/// A percentage that reads 0% or 100% only when it is exactly that.
pub fn share(fraction: f64) -> String {
    let percent = fraction * 100.0;
    let margin = percent.min(100.0 - percent).abs();
    let decimals = match margin {
        10.0.. => 0,
        0.1.. => 1,
        0.01.. => 2,
        _ => 4,
    };
    format!("{}%", trimmed(percent, decimals))
}

pub fn seconds(seconds: f64) -> String {
    match seconds {
        7200.0.. => format!("{}h", number(seconds / 3600.0)),
        0.0 | 0.9995.. => format!("{}s", number(seconds)),
        0.000_999_5.. => format!("{}ms", number(seconds * 1e3)),
        _ => format!("{}us", number(seconds * 1e6)),
    }
}

/// A time in a run, as 1:05 or 2:01:05.
pub fn clock(seconds: f64) -> String {
    let whole = seconds as u64;
    match (whole / 3600, whole / 60 % 60, whole % 60) {
        (0, minutes, rest) => format!("{minutes}:{rest:02}"),
        (hours, minutes, rest) => format!("{hours}:{minutes:02}:{rest:02}"),
    }
}

/// Enough digits to tell it from a figure that it rounds to.
pub fn exact(value: f64) -> String {
    trimmed(value, 7)
}

pub fn rate(per_second: f64) -> String {
    format!("{}/s", number(per_second))
}

/// "1 run", "2 runs".
pub fn count(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(count as f64), if count == 1 { "" } else { "s" })
}

/// "a", "a and b", "a, b and c".
pub fn list<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// Users' text on one line, with nothing that a terminal would obey.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| {
            if c.is_whitespace() {
                ' '
            } else if c.is_control() {
                '\u{fffd}'
            } else {
                c
            }
        })
        .collect()
}

fn trimmed(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$}");
    match decimals {
        0 => text,
        _ => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
    }
}
