//! A library to preload, whose `getaddrinfo` gives every name the IPv4 addresses in the variable `ADDRESSES`.
//! It is no module: the tests compile it by itself.

use std::ffi::c_char;
use std::net::Ipv4Addr;
use std::ptr::null;

const AF_INET: u16 = 2;

#[repr(C)]
pub struct SockaddrIn {
    family: u16,
    port: [u8; 2],
    ip: [u8; 4],
    zeros: [u8; 8],
}

#[repr(C)]
pub struct Addrinfo {
    flags: i32,
    family: i32,
    socket_type: i32,
    protocol: i32,
    address_len: u32,
    address: &'static SockaddrIn,
    name: *const c_char,
    next: Option<&'static Addrinfo>,
}

#[unsafe(no_mangle)]
pub extern "C" fn getaddrinfo(
    _name: *const c_char,
    _service: *const c_char,
    _hints: *const Addrinfo,
    list: &mut Option<&'static Addrinfo>,
) -> i32 {
    *list = None;
    for ip in std::env::var("ADDRESSES").unwrap().rsplit(' ') {
        let ip = ip.parse::<Ipv4Addr>().unwrap().octets();
        *list = Some(Box::leak(Box::new(Addrinfo {
            flags: 0,
            family: AF_INET.into(),
            socket_type: 0,
            protocol: 0,
            address_len: size_of::<SockaddrIn>() as u32,
            address: Box::leak(Box::new(SockaddrIn { family: AF_INET, port: [0; 2], ip, zeros: [0; 8] })),
            name: null(),
            next: *list,
        })));
    }
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn freeaddrinfo(_list: *const Addrinfo) {}
