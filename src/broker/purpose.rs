use super::registrar::TaskId;
use super::slave::SlaveRequest;

/// Which part is to hear the outcome of a request.
#[derive(Debug)]
pub(crate) enum Purpose {
    Registrar(TaskId),
    Slave(SlaveRequest),
}
