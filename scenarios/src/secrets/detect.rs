//! Finds the secrets in a scenario's settings and in the environment.

use serde_json::Value;

use super::patterns::{
    find_inline_secrets, find_variable_values, is_configuration, is_flag, is_sensitive_name,
    is_trivial, list_literals,
};
use super::{HIDDEN, MIN_SUBSTRING_LENGTH, Secrets};

/// The keys below which a setting is passed to a process, sent to a server or expected from one.
const OUTBOUND_KEYS: [&str; 12] = [
    "command",
    "setup",
    "env",
    "url",
    "headers",
    "body",
    "path",
    "run",
    "ready",
    "metrics",
    "ok_if",
    "degraded_if",
];
/// Headers that describe a message, and do not authenticate it.
const PUBLIC_HEADERS: [&str; 9] = [
    "accept",
    "accept-encoding",
    "accept-language",
    "cache-control",
    "content-encoding",
    "content-type",
    "host",
    "retry-after",
    "user-agent",
];
/// Inherited variables whose values are common in logs.
const PUBLIC_VARIABLES: [&str; 8] =
    ["HOSTNAME", "LANG", "LC_ALL", "LOGNAME", "NO_PROXY", "no_proxy", "TERM", "USER"];

/// The keys of `path` from the outbound one on, if it has one.
fn get_outbound_keys(path: &[String]) -> Option<&[String]> {
    // The first two keys are a kind of component and its name.
    let keys = path.get(if path.first()? == "variant" { 4 } else { 2 }..)?;
    Some(&keys[keys.iter().position(|key| OUTBOUND_KEYS.contains(&key.as_str()))?..])
}

impl Secrets {
    /// Hides the secrets in `settings`, which are a scenario's tables or any layer of them, and adds them to `self`.
    pub fn redact_settings(&mut self, settings: &mut Value) {
        self.redact_at(settings, &mut Vec::new());
    }

    fn redact_at(&mut self, value: &mut Value, path: &mut Vec<String>) {
        match value {
            Value::Object(table) => {
                for (key, child) in table {
                    path.push(key.clone());
                    self.redact_at(child, path);
                    path.pop();
                }
            }
            Value::Array(items) => {
                if get_outbound_keys(path).is_some() {
                    self.redact_arguments(items);
                }
                for item in items {
                    self.redact_at(item, path);
                }
            }
            Value::String(_) | Value::Number(_) => self.redact_leaf(value, path),
            Value::Bool(_) | Value::Null => {}
        }
    }

    /// A flag may be in another argument than its value, and the value runs to the end of its own.
    fn redact_arguments(&mut self, arguments: &mut [Value]) {
        let words: Vec<&str> = arguments.iter().filter_map(Value::as_str).collect();
        let is_sensitive_flag = |word: &str| word.starts_with('-') && is_sensitive_name(word);
        let joined = words.iter().filter_map(|word| word.split_once('='));
        let separate = words
            .array_windows()
            .map(|[flag, value]| (*flag, *value))
            .filter(|(_, value)| !is_flag(value));
        let values = joined
            .chain(separate)
            .filter(|(flag, _)| is_sensitive_flag(flag))
            .flat_map(|(_, value)| list_literals(value));
        let mut secrets = find_inline_secrets(&words.join(" "));
        secrets.extend(
            values.filter(|value| !is_trivial(value) && value.contains(char::is_alphanumeric)),
        );
        self.redact_strings(arguments, &secrets);
    }

    /// Only `secrets` are hidden, so that the result does not depend on the order of the settings.
    fn redact_strings(&mut self, values: &mut [Value], secrets: &[String]) {
        let mut own = Secrets::default();
        for secret in secrets {
            own.add(secret, HIDDEN);
            self.add(secret, HIDDEN);
        }
        for value in values {
            if let Value::String(text) = value {
                *text = own.redact(text);
            }
        }
    }

    fn redact_leaf(&mut self, value: &mut Value, path: &[String]) {
        let Some([key, names @ ..]) = get_outbound_keys(path) else { return };
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let has_sensitive_name =
            names.iter().flat_map(|name| name.split('/')).any(is_sensitive_name);
        let is_private = match (key.as_str(), names) {
            ("env", _) => true,
            ("headers", [name]) => !PUBLIC_HEADERS.contains(&name.to_lowercase().as_str()),
            _ => false,
        };
        if has_sensitive_name || (is_private && !is_configuration(&text)) {
            self.redact_whole_value(value, &text, has_sensitive_name);
        } else {
            self.redact_strings(std::slice::from_mut(value), &find_inline_secrets(&text));
        }
    }

    fn redact_whole_value(&mut self, value: &mut Value, text: &str, is_sensitive: bool) {
        let literals = list_literals(text);
        let is_scheme = |word: &str| ["bearer", "basic"].contains(&word.to_lowercase().as_str());
        // Beside a placeholder, a short literal is a path or a separator.
        let min_length = if is_sensitive || literals.len() == 1 { 1 } else { MIN_SUBSTRING_LENGTH };
        let mut has_secret = self.add_inline_secrets(text);
        for literal in literals.iter().filter(|literal| {
            literal.len() >= min_length && !is_trivial(literal) && !is_scheme(literal)
        }) {
            has_secret = true;
            let words = literal
                .split_whitespace()
                .filter(|word| is_sensitive && word.len() >= 4 && !is_scheme(word));
            for secret in words
                .chain([literal.as_str()])
                .filter(|secret| secret.contains(char::is_alphanumeric))
            {
                self.add(secret, HIDDEN);
            }
        }
        if has_secret {
            *value = HIDDEN.into();
        }
    }

    /// Returns whether `text` has any.
    fn add_inline_secrets(&mut self, text: &str) -> bool {
        let secrets = find_inline_secrets(text);
        self.redact_strings(&mut [], &secrets);
        !secrets.is_empty()
    }

    /// Adds the secrets in lines of a file that have an error, and so may be missing from its settings.
    pub(crate) fn add_source_lines(&mut self, lines: &str) {
        self.add_inline_secrets(lines);
        for value in find_variable_values(lines) {
            self.add(value, HIDDEN);
        }
    }

    /// Adds the value of a variable that a setting names as `{env.NAME}`.
    pub(crate) fn add_variable(&mut self, name: &str, value: &str) {
        if !is_trivial(value) {
            self.add(value, &format!("{{env.{name}}}"));
            self.add_inline_secrets(value);
        }
    }

    /// Adds the `variables` that child processes inherit, and so may print.
    pub(crate) fn add_inherited_variables(
        &mut self,
        variables: impl IntoIterator<Item = (String, String)>,
    ) {
        for (name, value) in variables {
            // Paths fill stack traces, and are not credentials even if `PWD` or `SSH_AUTH_SOCK` holds them.
            let is_path = value.split(':').next().is_some_and(|first| {
                first.starts_with('/') && std::path::Path::new(first).exists()
            });
            let is_public = is_path
                || (is_configuration(&value) && !is_sensitive_name(&name))
                || PUBLIC_VARIABLES.contains(&name.as_str());
            if !is_public && (value.len() >= MIN_SUBSTRING_LENGTH || is_sensitive_name(&name)) {
                self.add_variable(&name, &value);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn redact_service(settings: Value) -> (Value, Secrets) {
        let (mut tables, mut secrets) =
            (json!({ "service": { "api": settings } }), Secrets::default());
        secrets.redact_settings(&mut tables);
        (tables["service"]["api"].take(), secrets)
    }

    #[test]
    fn secrets_are_hidden_in_settings_and_in_output() {
        for settings in [
            json!({ "env": { "ANY": "s3cr" } }),
            json!({ "env": { "DSN": "host={db.host} password=s3cr" } }),
            json!({ "command": ["app", "--api-token=s3cr"] }),
            json!({ "command": ["app", "--requirepass", "s3cr"] }),
            json!({ "command": ["sh", "-c", "DB_PW='s3cr' app --port {port}"] }),
            json!({ "command": ["sh", "-c", "app --password s3cr"] }),
            json!({ "setup": ["curl", "-H", "Authorization: Bearer s3cr"] }),
            json!({ "url": "http://ann:s3cr@localhost" }),
            json!({ "command": ["curl", "-u", "ann:s3cr"] }),
            json!({ "command": ["redis-cli", "-p", "{port}", "-a", "s3cr"] }),
            json!({ "reply": { "body": "<a:Password type='x'>s3cr</a:Password>" } }),
            json!({ "reply": { "body": r#"{"query": "login(password:\"s3cr\")"}"# } }),
            json!({ "ok_if": { "json": { "/user/token": "s3cr" } } }),
            json!({ "metrics": "/metrics?page=1&sig=s3cr" }),
            json!({ "reply": { "headers": { "X-Anything": "s3cr" } } }),
            json!({ "reply": { "body": { "credentials": { "value": "s3cr" } } } }),
            json!({ "reply": { "body": "{\"password\": \"s3cr\"}" } }),
        ] {
            let (shown, secrets) = redact_service(settings.clone());
            assert!(!shown.to_string().contains("s3cr"), "{shown}");
            assert_eq!(secrets.redact("got s3cr."), "got (hidden).", "{settings}");
        }
    }

    #[test]
    fn whole_value_is_hidden_whatever_it_contains() {
        for (settings, output) in [
            (json!({ "command": ["app", "--password=s3cr&s3cr, s3cr"] }), "s3cr&s3cr, s3cr"),
            (json!({ "command": ["app", "--password", "-s3cr"] }), "-s3cr"),
            (json!({ "command": ["app", "redis://:s3cr@s3cr/#@localhost"] }), "s3cr@s3cr/#"),
            (json!({ "reply": { "body": r#"{"password": "s3cr\"s3cr"}"# } }), r#"s3cr\"s3cr"#),
            (json!({ "env": { "A": "s3cr@a b!*" } }), "s3cr%40a%20b!*"),
            (json!({ "env": { "A": "s3cr/a b+" } }), "s3cr%2fa+b%2B"),
        ] {
            let (shown, secrets) = redact_service(settings);
            assert!(!shown.to_string().contains("s3cr"), "{shown}");
            assert_eq!(secrets.redact(&format!("é {output} 5%")), "é (hidden) 5%");
        }
    }

    #[test]
    fn ordinary_settings_are_shown() {
        let settings = json!({
            "command": ["{tipover}", "reference-app", "--port", "{port}", "--design", "shipping", "--token={env.TOKEN}"],
            "env": { "ATTEMPTS": "3", "DELAY": "250ms", "HOST": "127.0.0.1", "LEVEL": "INFO", "LIMIT": 1000, "AUTH": true, "URL": "{db}/v1", "KEY": "{env.KEY}" },
            "reply": { "headers": { "Content-Type": "text/html" }, "body": { "state": "paid" } },
            "route": { "session": { "path": "/items/*?author=ann", "work": "10ms" } },
        });
        assert_eq!(redact_service(settings.clone()).0, settings);
    }

    #[test]
    fn short_values_match_only_whole_words_and_overlaps_merge() {
        let mut secrets = Secrets::default();
        for value in ["info", "abcdefgh", "efghijkl"] {
            secrets.add(value, HIDDEN);
        }
        assert_eq!(
            secrets.redact("information=info xabcdefghijklx"),
            "information=(hidden) x(hidden)x"
        );
    }

    #[test]
    fn inherited_variables_are_hidden_unless_they_are_public() {
        let variables = [
            ("ANY", "long-value"),
            ("DB_PW", "abc"),
            ("PWD", "/tmp"),
            ("LANG", "en_US.UTF-8"),
            ("MODE", "dev"),
        ];
        let mut secrets = Secrets::default();
        secrets.add_inherited_variables(
            variables.map(|(name, value)| (name.to_owned(), value.to_owned())),
        );
        assert_eq!(
            secrets.redact("long-value abc /tmp en_US.UTF-8 dev"),
            "{env.ANY} {env.DB_PW} /tmp en_US.UTF-8 dev"
        );
    }
}
