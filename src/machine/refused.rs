use crate::address::AddressError;
use crate::basics::Text;
use crate::frame::EncodeError;

/// Why a machine does not take a command. Nothing has changed. All machines share this one list.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refused {
    /// A cap has been reached. Poll, let some work end, and try again.
    #[error("the limit {setting} ({limit}) has been reached")]
    #[non_exhaustive]
    Full {
        /// The setting that holds the cap.
        setting: &'static str,
        /// Its value.
        limit: usize,
    },
    /// The frame cannot be written.
    #[error(transparent)]
    Encode(#[from] EncodeError),
    /// A reply was given where a request belongs, or the other way round.
    #[error("a reply was given as a request, or a request as a reply")]
    WrongDirection,
    /// No route names this broker, or not with the member that was asked for.
    #[error("no address is known for the broker {name:?}; is its topic watched, and its master up?")]
    #[non_exhaustive]
    UnknownBroker {
        /// Its name.
        name: Text,
    },
    /// The route names the broker with something that is no address.
    #[error("the broker {name:?} has registered a bad address: {error}")]
    #[non_exhaustive]
    BadAddress {
        /// Its name.
        name: Text,
        /// What is wrong, with the address.
        error: AddressError,
    },
    /// Only a master can do this.
    #[error("this broker is no master")]
    NotMaster,
    /// The list of name servers is empty.
    #[error("no name server is known")]
    NoNameServer,
    /// The connection has ended.
    #[error("the connection is closed")]
    Closed,
    /// The machine has been shut down.
    #[error("shut down")]
    ShutDown,
    /// A group was given no name.
    #[error("the name of a group must not be empty")]
    EmptyGroup,
}

impl Refused {
    /// Checks a cap: there is room for one more while `count` is below `limit`.
    ///
    /// # Errors
    ///
    /// [`Full`](Self::Full), with the name of the setting that holds the cap.
    pub fn at_cap(count: usize, limit: usize, setting: &'static str) -> Result<(), Self> {
        if count < limit { Ok(()) } else { Err(Self::Full { setting, limit }) }
    }
}
