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
    pub(crate) fn unless(holds: bool, setting: &'static str, rule: &'static str) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self { setting, rule }) }
    }
}

/// Declares settings: private fields, a setter for each, and their defaults. With `name(Type)` the setter takes
/// whatever converts into that type.
macro_rules! settings {
    ($(#[$doc:meta])* $name:ident { $($(#[doc $($text:tt)*])* $(#[cfg($cfg:meta)])? $field:ident $(($via:ty))?: $type:ty = $default:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        #[must_use]
        pub struct $name {
            $($(#[cfg($cfg)])? pub(crate) $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($(#[cfg($cfg)])? $field: $default,)* }
            }
        }

        impl $name {
            $(
                $(#[doc $($text)*])*
                $(#[cfg($cfg)])?
                #[allow(clippy::useless_conversion)]
                pub fn $field(mut self, value: $crate::machine::settings!(@taken $type $(, $via)?)) -> Self {
                    $(let value: $via = value.into();)?
                    self.$field = value.into();
                    self
                }
            )*
        }
    };
    (@taken $type:ty) => { $type };
    (@taken $type:ty, $via:ty) => { impl Into<$via> };
}
pub(crate) use settings;

/// Returns a [`ConfigError`] if one of these periods or caps is zero.
macro_rules! refuse_zero {
    ($config:expr => $($field:ident),*) => {$(
        $crate::machine::ConfigError::unless(
            $config.$field != Default::default(),
            stringify!($field),
            "must not be zero",
        )?;
    )*};
}
pub(crate) use refuse_zero;
