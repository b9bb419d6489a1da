use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use crate::Scenario;

/// The JSON Schema of a scenario file, for editors.
///
/// Any file may be a layer over another, so no key is required and `false` may stand for any.
pub fn schema() -> Value {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(as_layer));
    let mut schema = settings.into_generator().into_root_schema_for::<Scenario>().to_value();
    let conditions =
        json!({ "additionalProperties": { "anyOf": [{ "type": "string" }, { "const": false }] } });
    let group = |description| json!({ "description": description, "anyOf": [{ "type": "object", "additionalProperties": conditions["additionalProperties"] }, { "type": "string" }, { "const": false }] });
    schema["title"] = format!("Tipover {}", Scenario::schema_name().to_lowercase()).into();
    let properties = &mut schema["properties"];
    properties["extends"] = json!({
        "description": "A file or catalog scenario to build on. In a variant: another variant.",
        "type": "string",
    });
    properties["expect"] = json!({
        "description": "\"what it means\" = \"SUBJECT.METRIC [in WINDOW] OP VALUE\"",
        "properties": {
            "always": group("Expectations that variants inherit."),
            "sim": group("Expectations for virtual time only."),
            "live": group("Expectations for live runs only."),
        },
        "additionalProperties": conditions["additionalProperties"],
    });
    properties["variant"] = json!({
        "description": "Further runs, each with the settings that it changes.",
        "type": "object",
        "additionalProperties": { "$ref": "#" },
    });
    schema
}

fn as_layer(schema: &mut Schema) {
    let Some(object) = schema.as_object_mut() else { return };
    object.shift_remove("required");
    object.shift_remove("default");
    object.shift_remove("format");
    if let Some(Value::Object(properties)) = object.get_mut("properties") {
        properties.values_mut().for_each(allow_false);
        object.insert("additionalProperties".to_owned(), false.into());
    } else if let Some(values @ Value::Object(_)) = object.get_mut("additionalProperties") {
        allow_false(values);
    }
}

fn allow_false(schema: &mut Value) {
    let description = schema.as_object_mut().and_then(|object| object.shift_remove("description"));
    *schema = json!({ "anyOf": [schema.take(), { "const": false }] });
    if let Some(description) = description {
        schema["description"] = description;
    }
}
