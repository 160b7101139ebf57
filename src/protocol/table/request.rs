/// Declares requests: `Name = CODE: (header, body) -> (reply's header, reply's body)`.
///
/// `read_only` marks one that changes nothing, and `accepts(…)` lists the codes other than 0 that are no failure.
/// `written_by(…)` names a function that writes the reply's body.
macro_rules! requests {
    ($(
        $(#[$doc:meta])*
        $name:ident = $code:ident: ($header:ty, $body:ty) -> ($reply_header:ty, $reply_body:ty)
            $(accepts($($accepted:ident),+))? $(written_by($writer:ident))? $(, $read_only:ident)?;
    )*) => {$(
        $(#[$doc])*
        #[doc = concat!("\n\nCode [`", stringify!($code), "`](crate::code::RequestCode::", stringify!($code), ").")]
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

            $(fn write_reply_body<'b>(
                request: &$crate::frame::Frame,
                body: &'b $reply_body,
            ) -> Result<alloc::borrow::Cow<'b, [u8]>, $crate::frame::EncodeError> {
                Ok($writer(request, body)?.into())
            })?
        }
    )*};
    (@read_only) => { true };
}
pub(crate) use requests;
