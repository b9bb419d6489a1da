//! A client for the JSON APIs of `tipover proxy`.

use std::time::Duration;

use http::Method;
use http::header::AUTHORIZATION;
use http_body_util::{BodyExt, Limited};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::Alarm;
use crate::access::Token;
use crate::http::Upstream;

const MAX_RESPONSE_BYTES: usize = 256 << 20;

pub struct ApiClient {
    server: Upstream,
    token: Option<Token>,
}

/// Each message completes "the proxy ...".
#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("cannot be reached: {0}")]
    Transport(Box<dyn std::error::Error + Send + Sync>),
    #[error("does not answer")]
    Timeout,
    #[error("is not `tipover proxy` of this version: it answers {0}")]
    UnexpectedBody(u16),
    #[error("refuses: {0}")]
    Rejected(String),
}

impl ApiClient {
    pub fn new(url: Url, token: Option<Token>) -> ApiClient {
        ApiClient { server: Upstream::new(url, Alarm::default()), token }
    }

    /// An empty response reads as `null`.
    #[expect(
        clippy::disallowed_methods,
        reason = "a run sets its own clock forward when it starts"
    )]
    pub async fn send_request<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<&impl Serialize>,
        timeout: Duration,
    ) -> Result<T, ApiError> {
        let exchange = async {
            let mut request = http::Request::builder().method(method).uri(path);
            if let Some(Token(token)) = &self.token {
                request = request.header(AUTHORIZATION, format!("Bearer {token}"));
            }
            let body = body.map(serde_json::to_vec).transpose()?.unwrap_or_default();
            let (head, body) = self.server.send(request.body(body.into())?).await?.into_parts();
            Ok((head.status, Limited::new(body, MAX_RESPONSE_BYTES).collect().await?.to_bytes()))
        };
        let (status, body) = tokio::time::timeout(timeout, exchange)
            .await
            .map_err(|_| ApiError::Timeout)?
            .map_err(ApiError::Transport)?;
        let json: &[u8] = if body.is_empty() { b"null" } else { &body };
        let unexpected = |_| ApiError::UnexpectedBody(status.as_u16());
        if status.is_success() {
            return serde_json::from_slice(json).map_err(unexpected);
        }
        let rejection: Value = serde_json::from_slice(json).map_err(unexpected)?;
        Err(rejection["error"]
            .as_str()
            .map_or(ApiError::UnexpectedBody(status.as_u16()), |message| {
                ApiError::Rejected(message.to_owned())
            }))
    }
}
