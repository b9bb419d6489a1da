//! Parses the sample lines of the Prometheus text format and of OpenMetrics.

use std::collections::BTreeMap;

/// A metric's name and labels, which together identify one time series.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SeriesId {
    pub name: String,
    pub labels: BTreeMap<String, String>,
}

#[derive(Debug, PartialEq)]
pub struct Sample {
    pub series: SeriesId,
    pub value: f64,
}

/// Parses a line that is neither blank nor a comment. Any timestamp and exemplar are ignored.
pub fn parse_sample(line: &str) -> Result<Sample, &'static str> {
    let mut rest = line.trim_start();
    let mut series = SeriesId { name: take_name(&mut rest).to_owned(), labels: BTreeMap::new() };
    if take_symbol(&mut rest, '{') {
        while !take_symbol(&mut rest, '}') {
            // A name with other characters is quoted, and a metric's then stands among its labels.
            let is_quoted = rest.starts_with('"');
            let name =
                if is_quoted { take_quoted(&mut rest)? } else { take_name(&mut rest).to_owned() };
            if !name.is_empty() && take_symbol(&mut rest, '=') {
                series.labels.insert(name, take_quoted(&mut rest)?);
            } else if is_quoted && series.name.is_empty() {
                series.name = name;
            } else {
                return Err("expected a label as name=\"value\"");
            }
            if !take_symbol(&mut rest, ',') && !rest.starts_with('}') {
                return Err("expected `,` or `}` after a label");
            }
        }
    }
    if series.name.is_empty() {
        return Err("expected the name of a metric");
    }
    // An exemplar follows a `#`.
    let numbers = rest.split('#').next().unwrap_or_default().split_whitespace().map(str::parse);
    match numbers.collect::<Result<Vec<f64>, _>>().as_deref() {
        Ok(&[value] | &[value, _]) => Ok(Sample { series, value }),
        _ => Err("expected a number, and after it at most a timestamp"),
    }
}

fn take_name<'a>(rest: &mut &'a str) -> &'a str {
    let length =
        rest.find(|c: char| !c.is_ascii_alphanumeric() && !"_:".contains(c)).unwrap_or(rest.len());
    let name;
    (name, *rest) = rest.split_at(length);
    name
}

/// Skips `symbol`, if it is next, and the blanks around it.
fn take_symbol(rest: &mut &str, symbol: char) -> bool {
    *rest = rest.trim_start();
    rest.strip_prefix(symbol).map(|after| *rest = after.trim_start()).is_some()
}

fn take_quoted(rest: &mut &str) -> Result<String, &'static str> {
    let mut characters =
        rest.strip_prefix('"').ok_or("expected a label's value in double quotes")?.chars();
    let mut text = String::new();
    loop {
        let mut take_next = || characters.next().ok_or("a quote is not closed");
        match take_next()? {
            '"' => break,
            '\\' => match take_next()? {
                'n' => text.push('\n'),
                escaped @ ('"' | '\\') => text.push(escaped),
                other => text.extend(['\\', other]),
            },
            character => text.push(character),
        }
    }
    *rest = characters.as_str();
    Ok(text)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_form_of_a_sample_is_read() {
        for line in [
            "jobs_total 7",
            "jobs_total{} 7.0E0 1799215200000",
            "  jobs_total { a = \"#\" , } \t +7 1799215200.5",
            "jobs_total{a=\"}\"} 7 # {trace_id=\"abc\"} 1.0 1799215200.5",
            "{\"jobs_total\", \"a.b\"=\"c\"} 7",
        ] {
            let sample = parse_sample(line).unwrap();
            assert_eq!((sample.series.name.as_str(), sample.value), ("jobs_total", 7.0), "{line}");
        }
        assert_eq!(parse_sample("up +Inf").unwrap().value, f64::INFINITY);
        assert!(parse_sample("up NaN").unwrap().value.is_nan());
    }

    #[test]
    fn malformed_samples_are_errors() {
        for line in [
            "up",
            "up seven",
            "up 1 2 3",
            "up{a} 1",
            "up{a=b} 1",
            "up{a=\"b} 1",
            "up{a=\"b\" c=\"d\"} 1",
            "{} 1",
            "<html>",
            "up{",
        ] {
            assert!(parse_sample(line).is_err(), "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_label_value_survives_escaping(value in "[a-c\"\\\\\n{},=# é]{0,12}") {
            let escaped = value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
            let sample = parse_sample(&format!("up{{a=\"{escaped}\",b=\"\"}} 1")).unwrap();
            prop_assert_eq!(&sample.series.labels["a"], &value);
        }
    }
}
