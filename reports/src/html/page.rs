//! The shell that the report and the console share: styles, chart code and textures, all inline.

use base64::Engine;
use maud::{DOCTYPE, Html, html};
use serde::Serialize;
use serde_json::json;

/// A script or a style sheet: its file name, and its text.
pub type Asset = (&'static str, &'static str);

/// The files with these names in the calling crate's `page` folder.
#[macro_export]
macro_rules! assets {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/page/", $name)))),*]
    };
}

const SHARED: &[Asset] = assets![
    "base.css",
    "charts.css",
    "charts.js",
    "diagram.js",
    "dom.js",
    "format.js",
    "graph.js",
    "health.js",
    "layout.js",
    "lines.js",
    "panels.js",
    "plot.js",
    "series.js",
    "states.js",
    "viewport.js",
];

/// A page can reach the server that it came from, and nothing else.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data:; connect-src 'self'; form-action 'none'; base-uri 'none'";

const TEXTURES: [(&str, &str); 4] = [
    ("degraded", "M3 4h2"),
    ("refused", "M0 4h8"),
    ("timeout", "M0 8l8-8M-1 1l2-2M7 9l2-2"),
    ("error", "M0 0l8 8M0 8l8-8"),
];

/// A whole page. The last of its own assets is the script that starts it, and `data` is its `#data`.
pub fn page(title: &str, own: &[Asset], data: &impl Serialize, body: Html) -> String {
    let all =
        |extension| SHARED.iter().chain(own).filter(move |(name, _)| name.ends_with(extension));
    // An import map lets the scripts stay modules, with no bundler.
    let as_url = |text| {
        format!("data:text/javascript;base64,{}", base64::prelude::BASE64_STANDARD.encode(text))
    };
    let imports: serde_json::Map<_, _> =
        all(".js").map(|(name, text)| (format!("tipover/{name}"), as_url(text).into())).collect();
    let start = own.last().map_or("", |(name, _)| name);
    let markup = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="referrer" content="no-referrer";
                meta http-equiv="content-security-policy" content=(POLICY);
                link rel="icon" href="data:,";
                title { (title) }
                style { @for (_, sheet) in all(".css") { (Html::from_already_escaped_const(sheet)) } }
            }
            body {
                (textures())
                (body)
                script #data type="application/json" { (in_script(data)) }
                script type="importmap" { (in_script(&json!({ "imports": imports }))) }
                script type="module" { (Html::from_already_escaped(format!("import \"tipover/{start}\";"))) }
            }
        }
    };
    markup.into_string() + "\n"
}

/// With no `<` in it, JSON cannot end the script or start a comment.
fn in_script(data: &impl Serialize) -> Html {
    Html::from_already_escaped(
        serde_json::to_string(data).expect("it has only text keys").replace('<', "\\u003c"),
    )
}

fn textures() -> Html {
    html! {
        svg.patterns width="0" height="0" aria-hidden="true" {
            @for (id, lines) in TEXTURES {
                pattern id=(id) width="8" height="8" patternUnits="userSpaceOnUse" { rect width="8" height="8" {} path d=(lines) {} }
            }
            marker #arrow viewBox="0 0 8 8" refX="6" refY="4" markerWidth="10" markerHeight="10" markerUnits="userSpaceOnUse" orient="auto" {
                path d="M0 0l8 4-8 4z" {}
            }
        }
    }
}
