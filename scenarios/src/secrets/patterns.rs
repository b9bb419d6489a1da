//! Recognizes secrets within text, by their shape or by the name beside them.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use regex::Regex;
use tipover_vocab::{Period, template};

use super::HIDDEN;

/// Values of variables and headers that are configuration, whatever their name.
const COMMON_VALUES: [&str; 14] = [
    "127.0.0.1",
    "0.0.0.0",
    "::1",
    "localhost",
    "trace",
    "debug",
    "info",
    "warn",
    "warning",
    "error",
    "development",
    "test",
    "staging",
    "production",
];

/// Matches a name such as `DB_PW`, `--api-token` or `X-Jwt`, but not `author`.
const SENSITIVE_NAME: &str = r"(?:[\w.-]*(?:auth[a-np-z0-9_.-]|auth\b|authori[sz]|cookie|credential|dsn|jwt|key|pass|pwd|secret|session|signature|token)[\w.-]*|(?:[\w.-]*[_.-]|\b)(?:otp|pin|pw|sig)(?:[_.-][\w.-]*|\b))";
/// A value in quotes, which may themselves be escaped, or a bare one.
const VALUE: &str =
    r#"(?:"((?:[^"\\]|\\.)+)"|\\"(.+?)\\"|'([^']+)'|(?:bearer\s+|basic\s+)?([^\s"'&;,]+))"#;

static NAME_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(&format!("^{SENSITIVE_NAME}$")));

/// The first group captures a URL's login, and each other one a secret.
static INLINE_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let alternatives = [
        r#"://([^/\s:@"']*:[^\s"']*)@"#.to_owned(),
        // name=value, name: value, "name": "value", and --name value.
        format!(r#"(?:{SENSITIVE_NAME}\\?["']?\s*[=:]|--{SENSITIVE_NAME}\s)\s*{VALUE}"#),
        format!(r"<(?:[\w]+:)?{SENSITIVE_NAME}(?:\s[^<>]*)?>([^<]+)</"),
        r#"\bbearer\s+([^\s"']+)"#.to_owned(),
        // The logins of curl and of redis-cli.
        r#"\s(?:-u|--user|--proxy-user)[\s=]+["']?[^\s:/"']*:([^\s/"'][^\s"']*)"#.to_owned(),
        format!(r"-cli\s(?:[^;&|]*?\s)?-a\s+{VALUE}"),
    ];
    compile_pattern(&alternatives.join("|"))
});

/// Scenario keys are in lower case, so a key in upper case is a variable.
static VARIABLE_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(&format!(r#"\b(?-i:[A-Z][A-Z0-9_]*)["']?\s*=\s*{VALUE}"#)));

fn compile_pattern(pattern: &str) -> Regex {
    // ASCII classes compile far faster, and `check` must stay quick.
    let pattern = pattern.replace(r"\w", "a-z0-9_").replace(r"\b", r"(?-u:\b)");
    Regex::new(&format!("(?i){pattern}")).expect("the pattern is valid")
}

/// Booleans and small numbers are settings, not credentials.
pub fn is_trivial(value: &str) -> bool {
    let value = value.trim();
    value.is_empty()
        || value == HIDDEN
        || (value.len() <= 3 && value.parse::<f64>().is_ok())
        || ["true", "false", "yes", "no", "on", "off"]
            .iter()
            .any(|word| value.eq_ignore_ascii_case(word))
}

/// Whether `word` looks generated: long, with letters and several digits.
fn resembles_token(word: &str) -> bool {
    word.len() >= 20
        && word.bytes().filter(u8::is_ascii_digit).count() >= 3
        && word.contains(|c: char| c.is_ascii_alphabetic())
}

/// The parts of `text` between its placeholders.
pub fn list_literals(text: &str) -> Vec<String> {
    template::fill(text, |_| Some("\0".to_owned()))
        .split('\0')
        .map(|part| part.trim().to_owned())
        .collect()
}

pub fn is_sensitive_name(name: &str) -> bool {
    NAME_PATTERN.is_match(name)
}

/// Whether `value` is a port, a duration, a log level or the like.
pub fn is_configuration(value: &str) -> bool {
    let has_unit =
        value.ends_with(['s', 'm', 'h']) && value.len() <= 6 && value.parse::<Period>().is_ok();
    has_unit
        || value.parse::<u16>().is_ok()
        || COMMON_VALUES.iter().any(|common| value.eq_ignore_ascii_case(common))
}

/// The passwords, tokens and values of sensitive names within `text`.
pub fn find_inline_secrets(text: &str) -> Vec<String> {
    let mut secrets: Vec<String> = Vec::new();
    // Most settings have none of the separators, and need no pattern compiled.
    let captures = text.contains(['=', ':', ' ', '<']).then(|| INLINE_PATTERN.captures_iter(text));
    for groups in captures.into_iter().flatten() {
        if let Some((user, password)) =
            groups.get(1).and_then(|login| login.as_str().split_once(':'))
        {
            if !password.starts_with("{env.") {
                let decode = |text| percent_decode_str(text).decode_utf8_lossy();
                let basic =
                    BASE64_STANDARD.encode(format!("{}:{}", decode(user), decode(password)));
                secrets.extend([password.to_owned(), decode(password).into_owned(), basic]);
            }
        } else if let Some(value) = groups.iter().skip(2).flatten().next() {
            // A shell variable's name is not its value, and neither is the next flag.
            let literals = list_literals(value.as_str()).into_iter();
            secrets.extend(literals.filter(|literal| {
                !literal.starts_with('$') && !is_flag(literal) && !is_trivial(literal)
            }));
        }
    }
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-+".contains(c));
    secrets.extend(words.filter(|word| resembles_token(word)).map(str::to_owned));
    secrets.retain(|secret| secret.contains(char::is_alphanumeric));
    secrets
}

/// `--name` or `-n`. A longer word after one dash may be a password.
pub fn is_flag(word: &str) -> bool {
    word.starts_with("--") || (word.starts_with('-') && word.len() <= 2)
}

/// The values that `source`, which may be invalid TOML, gives to environment variables.
pub fn find_variable_values(source: &str) -> impl Iterator<Item = &str> {
    let values = VARIABLE_PATTERN
        .captures_iter(source)
        .filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.as_str()));
    values.filter(|value| {
        !is_trivial(value) && !is_configuration(value) && !value.starts_with(['{', '['])
    })
}
