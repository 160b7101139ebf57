//! Apache RocketMQ's remoting protocol, without IO.
