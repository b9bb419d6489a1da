use std::panic::{AssertUnwindSafe, catch_unwind};

use tipover_clock::Stream;

const NUMBERS: &[&str] = &[
    "0",
    "1",
    "-1",
    "2",
    "0.5",
    "1e-9",
    "1e-320",
    "1e18",
    "1e308",
    "65536",
    "4294967295",
    "9223372036854775807",
    "18446744073709551616",
    "nan",
    "inf",
];
const WORDS: &[&str] = &[
    "",
    "false",
    "true",
    "null",
    "base",
    "end",
    "users",
    "api",
    "db",
    "ns",
    "h",
    "days",
    "é",
    "İ",
    "\u{1f600}",
    "\0",
    "dist",
    "extends",
];
const MARKS: &[&str] = &[
    "", "\"", "'", "[", "]", "{", "}", "[]", "{}", "=", ",", ".", "..", "->", "%", "\n", " ", "\\",
    "`", "<", " in ", " for ",
];

/// Runs of digits, runs of letters, and single other characters.
fn tokens(text: &str) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    let belong = |a: &char, b: &char| {
        (a.is_ascii_digit() && b.is_ascii_digit())
            || [a, b].iter().all(|c| c.is_alphabetic() || **c == '_')
    };
    characters.chunk_by(belong).map(String::from_iter).collect()
}

fn mutate(text: &str, stream: &mut Stream) -> String {
    let mut below = |limit: usize| (stream.uniform() * limit as f64) as usize;
    let mut tokens = tokens(text);
    for _ in 0..1 + below(3) {
        let numbers: Vec<_> = (0..tokens.len())
            .filter(|at| tokens[*at].starts_with(|c: char| c.is_ascii_digit()))
            .collect();
        let (at, other) = (below(tokens.len()), below(tokens.len()));
        match below(8) {
            0..4 if !numbers.is_empty() => {
                tokens[numbers[below(numbers.len())]] = NUMBERS[below(NUMBERS.len())].to_owned()
            }
            4 => tokens[at] = WORDS[below(WORDS.len())].to_owned(),
            5 => tokens[at] = tokens[other].clone(),
            6 => tokens.iter_mut().skip(at).take(1 + below(12)).for_each(String::clear),
            _ => tokens[at] += MARKS[below(MARKS.len())],
        }
    }
    tokens.concat()
}

/// `accepts` says whether the input was still valid, which some must be and some must not.
pub fn fuzz(rounds: u64, samples: &[&str], accepts: impl Fn(&str) -> bool) {
    let setting = |name| std::env::var(name).map_or(1, |value| value.parse().unwrap());
    let (rounds, mut stream, mut accepted) =
        (rounds * setting("FUZZ_ROUNDS"), Stream::new(setting("FUZZ_SEED"), "fuzz"), 0);
    for sample in samples.iter().cycle().take(rounds as usize) {
        let text = mutate(sample, &mut stream);
        let result = catch_unwind(AssertUnwindSafe(|| accepts(&text)));
        accepted += u64::from(result.unwrap_or_else(|_| panic!("it panicked on:\n{text}")));
    }
    assert!((rounds / 50..rounds).contains(&accepted), "{accepted} of {rounds} were valid");
}
