use crate::machine::Refused;
use crate::protocol::ReadError;
use crate::transport::Failure;

/// Why a request of a broker's own has no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError {
    /// It could not be made.
    #[error(transparent)]
    Refused(#[from] Refused),
    /// It got no answer.
    #[error(transparent)]
    NoReply(#[from] Failure),
    /// The answer is a failure, or cannot be read.
    #[error(transparent)]
    Failed(#[from] ReadError),
}
