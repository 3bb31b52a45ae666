//! What the caller supplies: the interestingness test, and an observer.

use crate::case::Case;

/// Why a reduction ended early.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user asked it to stop.
    #[error("interrupted")]
    Interrupted,
    /// A reduction made text that cannot be read, and `abort_on_unreadable` is set.
    #[error("a reduction made MIR that cannot be read: {0}")]
    Unreadable(String),
    /// The oracle or the observer failed.
    #[error("{0}")]
    Outside(Box<dyn std::error::Error + Send + Sync>),
}

/// What a test says of a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It still shows what is sought.
    Interesting,
    /// It does not.
    Uninteresting,
    /// The test was stopped before it could tell.
    Cancelled,
}

/// The test. It is called on several threads at once.
pub trait Oracle: Sync {
    /// A handle by which one test can be stopped.
    type CancelToken: Clone + Send;

    /// A handle for the next test.
    fn cancel_token(&self) -> Result<Self::CancelToken, Error>;

    /// Tests a file. An error ends the reduction.
    fn test(&self, text: &str, token: &Self::CancelToken) -> Result<Verdict, Error>;

    /// Says that a test's answer is no longer needed.
    fn cancel(&self, token: &Self::CancelToken);
}

/// What became of the candidates.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    /// Given to the test.
    pub tested: usize,
    /// Discarded by the verifier.
    pub invalid: usize,
    /// Seen before.
    pub repeated: usize,
}

/// Is told of progress, on any thread.
pub trait Observer: Sync {
    /// A reduction begins.
    fn started(&self, _reduction: &'static str) {}

    /// A candidate is not tested, because of this error.
    fn discarded(&self, _error: &str) {}

    /// A test has ended.
    fn tested(&self, _counts: Counts) {}

    /// `best` is the smallest interesting file so far. An error ends the reduction.
    fn improved(&self, reduction: &'static str, best: &Case) -> Result<(), Error>;
}
