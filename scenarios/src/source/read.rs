//! Reads typed settings from a [`Node`] through serde, finding every mistake and not only the first.
//!
//! A struct's field named `*` receives the keys that its other fields do not take. Unlike
//! `#[serde(flatten)]`, that keeps each mistake at its own key.

use std::cell::RefCell;
use std::fmt;

use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Unexpected, Visitor};
use tipover_vocab::{Problem, Severity, suggest};

use super::{Diagnostic, Diagnostics, Node, Value};

const REST: &str = "*";

/// The settings that could be read, and the paths of those that could not.
pub struct Reading<T> {
    pub settings: Option<T>,
    pub dropped: Vec<Vec<String>>,
}

/// Reads `tree`, from which it removes every mistake and every `false` that stands for "none".
/// `also_known` are keys that the caller has already taken out.
pub fn read<T: DeserializeOwned>(
    tree: &mut Node,
    also_known: &[&'static str],
    found: &mut Diagnostics,
) -> Reading<T> {
    let mut dropped: Vec<Vec<String>> = Vec::new();
    loop {
        let notes = RefCell::new(Vec::new());
        let entries = Some(Rest { entries: tree.entries().collect(), known: also_known.to_vec() });
        let result =
            T::deserialize(Reader { node: tree, path: None, rest: entries, notes: &notes });
        let (settings, fatal) = match result {
            Ok(settings) => (Some(settings), None),
            Err(mistake) => (None, Some(mistake)),
        };
        let mut progress = false;
        let mut mistakes = notes.into_inner();
        mistakes.extend(fatal);
        let places: Vec<_> = mistakes
            .iter()
            .map(|m| tree.place_of(m.path.as_deref().unwrap_or_default(), m.of_key))
            .collect();
        for (mistake, place) in mistakes.into_iter().zip(places) {
            let Mistake { path, message, help, .. } = mistake;
            let path = path.unwrap_or_default();
            progress |= tree.remove(&path);
            let Some(message) = message else { continue };
            // A table that lacks a key because we dropped it has been reported already.
            if !dropped.iter().any(|earlier| earlier.starts_with(&path)) {
                let problem =
                    Problem { severity: Severity::Error, path: path.clone(), message, help };
                found.push(Diagnostic::of(problem, place));
            }
            dropped.push(path);
        }
        if settings.is_some() || !progress || dropped.len() > Diagnostics::MOST {
            return Reading { settings, dropped };
        }
    }
}

#[derive(Debug, Default)]
struct Mistake {
    path: Option<Vec<String>>,
    /// There is none for a `false` that removes a setting.
    message: Option<String>,
    help: Option<String>,
    of_key: bool,
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message.as_deref().unwrap_or_default())
    }
}

impl std::error::Error for Mistake {}

impl de::Error for Mistake {
    fn custom<T: fmt::Display>(message: T) -> Mistake {
        Mistake { message: Some(message.to_string()), ..Mistake::default() }
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn de::Expected) -> Mistake {
        let found = match found {
            Unexpected::Bool(false) => return Mistake::default(),
            Unexpected::Str(text) => format!("the text {text:?}"),
            Unexpected::Seq => "a list".to_owned(),
            Unexpected::Map => "a table".to_owned(),
            Unexpected::Bool(true) => "`true`".to_owned(),
            Unexpected::Signed(number) => number.to_string(),
            Unexpected::Float(number) if number.abs() >= 1e15 => format!("{number:e}"),
            Unexpected::Float(number) => number.to_string(),
            other => other.to_string(),
        };
        let expected = expected.to_string();
        let expected = match expected.as_str() {
            "u16" => "a whole number up to 65,535",
            "u32" => "a whole number up to 4,294,967,295",
            "u64" => "a whole number",
            "f64" => "a number",
            "a boolean" => "`true` or `false`",
            "a string" | "path string" => "text in quotes",
            "a sequence" => "a list",
            "a tuple of size 2" => "a pair",
            other if other == "a map" || other.starts_with("struct ") => "a table",
            other => other,
        };
        Mistake::custom(format!("expected {expected}, found {found}"))
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn de::Expected) -> Mistake {
        Mistake::invalid_type(found, expected)
    }

    fn unknown_variant(word: &str, known: &'static [&'static str]) -> Mistake {
        Mistake {
            help: suggest(word, known),
            ..Mistake::custom(format!("unknown choice `{word}`"))
        }
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Mistake {
        Mistake::unknown_key(key, known)
    }

    fn missing_field(key: &'static str) -> Mistake {
        Mistake::custom(format!("`{key}` is missing"))
    }
}

impl Mistake {
    fn unknown_key(key: &str, known: &[&str]) -> Mistake {
        let (help, message) = (suggest(key, known), Some(format!("unknown key `{key}`")));
        Mistake { path: None, message, help, of_key: true }
    }

    fn at(mut self, path: Option<&Path<'_>>) -> Mistake {
        self.path.get_or_insert_with(|| {
            let mut keys: Vec<_> =
                std::iter::successors(path, |p| p.0).map(|p| p.1.to_owned()).collect();
            keys.reverse();
            keys
        });
        self
    }
}

struct Path<'a>(Option<&'a Path<'a>>, &'a str);

/// The entries of a table that are still unclaimed, and the keys that were on offer.
struct Rest<'a> {
    entries: Vec<(&'a String, &'a Node)>,
    known: Vec<&'static str>,
}

struct Reader<'a> {
    node: &'a Node,
    path: Option<&'a Path<'a>>,
    rest: Option<Rest<'a>>,
    /// Mistakes that reading can carry on past.
    notes: &'a RefCell<Vec<Mistake>>,
}

impl<'a> Reader<'a> {
    fn child<'de, S: DeserializeSeed<'de>>(
        &self,
        key: &str,
        node: &Node,
        seed: S,
    ) -> Result<S::Value, Mistake> {
        let path = Some(&Path(self.path, key));
        seed.deserialize(Reader { node, path, rest: None, notes: self.notes })
            .map_err(|m| m.at(path))
    }

    fn note(&self, key: &str, mistake: Mistake) {
        self.notes.borrow_mut().push(mistake.at(Some(&Path(self.path, key))));
    }

    fn table(self, entries: Vec<(&'a String, &'a Node)>, rest: Option<Rest<'a>>) -> Entries<'a> {
        Entries { reader: self, entries: entries.into_iter(), present: None, rest }
    }
}

impl<'de> de::Deserializer<'de> for Reader<'_> {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        use de::Error;
        match &self.node.value {
            Value::Integer(..0) => Err(Mistake::custom("a number here cannot be negative")),
            Value::Float(number) if *number < 0.0 => {
                Err(Mistake::custom("a number here cannot be negative"))
            }
            Value::Float(number) if !number.is_finite() => {
                Err(Mistake::custom("a number here must be finite"))
            }
            Value::Text(text) => visitor.visit_str(text),
            &Value::Integer(number) => visitor.visit_i64(number),
            &Value::Float(number) if number.fract() == 0.0 && number < 1e15 => {
                visitor.visit_i64(number as i64)
            }
            &Value::Float(number) => visitor.visit_f64(number),
            &Value::Bool(boolean) => visitor.visit_bool(boolean),
            Value::List(items) => {
                let mut items = Items { reader: &self, items: items.iter().enumerate() };
                let value = visitor.visit_seq(&mut items)?;
                items
                    .items
                    .next()
                    .map_or(Ok(value), |_| Err(Mistake::custom("this list is too long")))
            }
            Value::Table(table) => visitor.visit_map(self.table(table.iter().collect(), None)),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        if !matches!(self.node.value, Value::Bool(false)) {
            return visitor.visit_some(self);
        }
        self.notes.borrow_mut().push(Mistake::default().at(self.path));
        visitor.visit_none()
    }

    fn deserialize_struct<V: Visitor<'de>>(
        mut self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        match self.node.value {
            Value::Table(_) => {}
            Value::List(_) => return Err(de::Error::invalid_type(Unexpected::Seq, &visitor)),
            _ => return self.deserialize_any(visitor),
        }
        let all = || Rest { entries: self.node.entries().collect(), known: Vec::new() };
        let Rest { entries, mut known } = self.rest.take().unwrap_or_else(all);
        let (own, others) = entries
            .into_iter()
            .partition(|(key, _)| *key != REST && fields.contains(&key.as_str()));
        known.extend(fields.iter().filter(|&&field| field != REST));
        if fields.contains(&REST) {
            return visitor.visit_map(self.table(own, Some(Rest { entries: others, known })));
        }
        others.iter().for_each(|(key, _)| self.note(key, Mistake::unknown_key(key, &known)));
        visitor.visit_map(self.table(own, None))
    }

    /// A `Json` takes any value as it is: negative numbers and `false` too.
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        visitor.visit_newtype_struct(self.node.to_json()).map_err(de::Error::custom)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        choices: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        match &self.node.value {
            Value::Text(word) => visitor.visit_enum(word.trim().to_lowercase().into_deserializer()),
            Value::Bool(false) => Err(Mistake::default()),
            _ => Err(de::Error::custom(format!("expected one of \"{}\"", choices.join("\", \"")))),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        seq tuple tuple_struct map identifier ignored_any
    }
}

struct Items<'a> {
    reader: &'a Reader<'a>,
    items: std::iter::Enumerate<std::slice::Iter<'a, Node>>,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Mistake;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Mistake> {
        let Some((index, node)) = self.items.next() else { return Ok(None) };
        self.reader.child(&index.to_string(), node, seed).map(Some).map_err(|mut mistake| {
            mistake.message.get_or_insert_with(|| "`false` cannot stand in a list".to_owned());
            mistake
        })
    }
}

struct Entries<'a> {
    reader: Reader<'a>,
    entries: std::vec::IntoIter<(&'a String, &'a Node)>,
    present: Option<(&'a String, &'a Node)>,
    rest: Option<Rest<'a>>,
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Mistake;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Mistake> {
        self.present = self.entries.next();
        let key = match self.present {
            Some((key, _)) => key,
            None if self.rest.is_some() => REST,
            None => return Ok(None),
        };
        let path = Path(self.reader.path, key);
        seed.deserialize(key.into_deserializer()).map(Some).map_err(|m: Mistake| m.at(Some(&path)))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Mistake> {
        match self.present {
            Some((key, node)) => self.reader.child(key, node, seed),
            None => seed.deserialize(Reader { rest: self.rest.take(), ..self.reader }),
        }
    }
}
