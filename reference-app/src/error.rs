use serde_json::json;
use tipover_proxy::http::{Broken, Response, wire};
use tipover_resilience::Error;
use tipover_vocab::{Cause, Failure, Outcome};

#[derive(Debug, thiserror::Error)]
pub enum AppError {
    /// A protection turned the request away, or a call failed.
    #[error(transparent)]
    Protection(#[from] Failure),
    #[error("{0}")]
    BadParameter(String),
    #[error("there is no such {0}")]
    NotFound(&'static str),
    #[error("only GET is served")]
    WrongMethod,
    #[error("the request is malformed")]
    Malformed,
    #[error("the database failed: {0}")]
    Database(#[from] rusqlite::Error),
}

impl Error for AppError {
    fn failure(&self) -> Failure {
        let status = match self {
            AppError::Protection(failure) => return *failure,
            AppError::BadParameter(_) => 400,
            AppError::NotFound(_) => 404,
            AppError::WrongMethod => 405,
            AppError::Malformed | AppError::Database(_) => 500,
        };
        Failure::of_status(status, Cause::Reply)
    }
}

impl AppError {
    pub fn is_invalid(&self) -> bool {
        self.failure().outcome == Outcome::Invalid
    }

    pub fn into_reply(self) -> Result<Response, Broken> {
        match self {
            AppError::Protection(failure) => wire::failure_reply(failure),
            own => Ok(wire::json_reply(
                own.failure().status,
                json!({ "error": { "message": own.to_string() } }).to_string(),
            )),
        }
    }
}
