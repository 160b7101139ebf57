//! What machines need of a request that they have only as a frame.

use alloc::vec::Vec;

use super::call::{Request, Traits, Untyped};
use super::dispatch::{Visitor, visit};
use crate::code::RequestCode;
use crate::frame::{Frame, fields_of};

impl Traits {
    pub fn of_code(code: RequestCode) -> Self {
        struct Find;

        impl Visitor for Find {
            type Output = Traits;

            fn visit<R: Request>(self) -> Traits {
                Traits::of::<R>()
            }
        }

        visit(code, Find).unwrap_or(Self::UNKNOWN)
    }
}

impl Untyped<'_> {
    /// Takes a request apart, to be written afresh. It names its broker, unless it does so itself.
    pub fn of_frame<T>(
        code: RequestCode,
        frame: &Frame,
        broker_name: Option<&str>,
        then: impl FnOnce(&Untyped<'_>) -> T,
    ) -> T {
        let traits = Traits::of_code(code);
        let fields = frame.fields();
        let extra = Vec::from_iter(fields.iter().map(|(key, value)| (&**key, &**value)));
        then(&Untyped {
            code,
            read_only: traits.read_only,
            fields: &fields_of(&()),
            body: Ok(frame.body().into()),
            implied: None,
            extra: &extra,
            routing: broker_name
                .filter(|_| !fields.contains_key(traits.routing_key))
                .map(|name| (traits.routing_key, name)),
        })
    }
}
