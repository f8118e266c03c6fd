//! The names of the learners.

/// The kind of a learner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is named after its learner")]
pub enum Algorithm {
    Sac,
    Td3,
    Dqn,
    Ppo,
    Stream,
    Adapter,
}

impl Algorithm {
    /// Its name in lower case, as files have it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Sac => "sac",
            Self::Td3 => "td3",
            Self::Dqn => "dqn",
            Self::Ppo => "ppo",
            Self::Stream => "stream",
            Self::Adapter => "adapter",
        }
    }
}
