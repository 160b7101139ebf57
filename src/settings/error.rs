/// A setting that a machine cannot work with.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the setting {setting} {rule}")]
#[non_exhaustive]
pub struct ConfigError {
    /// The name of its setter.
    pub setting: &'static str,
    /// The rule that it breaks, such as "must not be zero".
    pub rule: &'static str,
}

impl ConfigError {
    /// Checks a setting: `ConfigError::unless(!period.is_zero(), "period", "must not be zero")?`.
    ///
    /// # Errors
    ///
    /// If the rule does not hold.
    pub fn unless(holds: bool, setting: &'static str, rule: &'static str) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self { setting, rule }) }
    }
}
