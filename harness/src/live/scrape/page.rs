//! Fetches a service's metrics page.

use http::header::LOCATION;
use http_body_util::{BodyExt, Limited};
use tipover_proxy::Alarm;
use tipover_proxy::http::Upstream;
use url::{Position, Url};

const MAX_PAGE_BYTES: usize = 16 << 20;
const MAX_REDIRECT_COUNT: usize = 5;

pub struct MetricsPage {
    /// Without the path of the service's `url`, which a redirect may leave.
    server: Upstream,
    url: Url,
}

impl MetricsPage {
    pub fn new(service_url: &Url, path: &str, alarm: Alarm) -> MetricsPage {
        let mut root = service_url.clone();
        root.set_path("");
        let url = format!("{}{path}", service_url.as_str().trim_end_matches('/'))
            .parse()
            .unwrap_or(root.clone());
        MetricsPage { server: Upstream::new(root, alarm), url }
    }

    /// An error completes "it gives no metrics: ...".
    pub async fn fetch_text(&self) -> Result<String, String> {
        let mut url = self.url.clone();
        for _ in 0..=MAX_REDIRECT_COUNT {
            let response = self.server.get(&url[Position::BeforePath..Position::AfterQuery]).await;
            let (head, body) = response.map_err(|error| error.to_string())?.into_parts();
            let body = Limited::new(body, MAX_PAGE_BYTES)
                .collect()
                .await
                .map_err(|error| error.to_string())?;
            if head.status.is_success() {
                return Ok(String::from_utf8_lossy(&body.to_bytes()).into_owned());
            }
            let location = head.headers.get(LOCATION).filter(|_| head.status.is_redirection());
            url = location
                .and_then(|location| url.join(location.to_str().ok()?).ok())
                .ok_or(format!("it answers {}", head.status.as_u16()))?;
            if url.origin() != self.url.origin() {
                return Err(format!(
                    "it redirects to another origin, {}",
                    url.origin().ascii_serialization()
                ));
            }
        }
        Err(format!("it redirects more than {MAX_REDIRECT_COUNT} times"))
    }
}
