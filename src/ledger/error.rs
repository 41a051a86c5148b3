//! The ways in which the ledger can fail.

use std::{fmt, io};

use rusqlite::ErrorCode;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    NewerSchema {
        found: u32,
        supported: u32,
    },
    /// SQLite reports damage, or a row does not have the form that its schema requires.
    Corrupt,
    /// Another process holds a lock, or the ledger awaits a sync that migrates or restores it.
    Busy,
    Io(io::Error),
    Database(rusqlite::Error),
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NewerSchema { found, supported } => write!(
                formatter,
                "written by a newer release (schema {found}; this one has {supported}), so it is left alone; upgrade"
            ),
            Self::Corrupt => formatter.write_str("damaged"),
            Self::Busy => formatter.write_str("locked by another program"),
            Self::Io(error) => error.fmt(formatter),
            Self::Database(error) => error.fmt(formatter),
        }
    }
}

impl std::error::Error for Error {}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::Error::{
            FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType, QueryReturnedNoRows, Utf8Error,
        };
        let is_unreadable_row = matches!(
            error,
            FromSqlConversionFailure(..)
                | IntegralValueOutOfRange(..)
                | InvalidColumnType(..)
                | QueryReturnedNoRows
                | Utf8Error(..)
        );
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::Busy,
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Corrupt,
            _ if is_unreadable_row => Self::Corrupt,
            _ => return Self::Database(error),
        }
        .log_cause(&error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Corrupt.log_cause(&error)
    }
}

impl Error {
    fn log_cause(self, cause: &dyn fmt::Display) -> Self {
        log::debug!("ledger: {self}: {cause}");
        self
    }
}
