//! From a line of a table to a type that implements `Request`.

/// Declares requests: `Name = CODE: (header, body) -> (reply's header, reply's body)`.
///
/// `read_only` marks one that changes nothing, and `accepts(…)` lists the codes other than 0 that are no failure.
/// `with { … }` holds further methods of its `Request`.
macro_rules! requests {
    ($(
        $(#[$doc:meta])*
        $name:ident = $code:ident: ($header:ty, $body:ty) -> ($reply_header:ty, $reply_body:ty)
            $(accepts($($accepted:ident),+))? $(, $read_only:ident)? $(with { $($method:item)* })?;
    )*) => {$(
        $(#[$doc])*
        #[doc = concat!("\n\nCode [`", stringify!($code), "`](crate::code::RequestCode::", stringify!($code), ").")]
        $(#[doc = concat!("It accepts `SUCCESS`", $(", `", stringify!($accepted), "`",)+ ".")])?
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {}

        impl $crate::protocol::Request for $name {
            const CODE: $crate::code::RequestCode = $crate::code::RequestCode::$code;
            $(const READ_ONLY: bool = $crate::protocol::table::requests!(@$read_only);)?
            type Header<'a> = $header;
            type Body = $body;
            type ReplyHeader<'a> = $reply_header;
            type ReplyBody = $reply_body;

            $(fn accepts(code: $crate::code::ResponseCode) -> bool {
                use $crate::code::ResponseCode;
                matches!(code, ResponseCode::SUCCESS $(| ResponseCode::$accepted)+)
            })?

            $($($method)*)?
        }
    )*};
    (@read_only) => { true };
}
pub(crate) use requests;
