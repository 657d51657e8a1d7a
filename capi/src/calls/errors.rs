//! Error handlers, classes and messages.

use std::ffi::{c_char, c_int};

use crate::abi::*;
use crate::error::{Result, error};
use crate::handler;
use crate::pointer::Out;

pub fn comm_set_errhandler(comm: CommHandle, errhandler: ErrhandlerHandle) -> Result<()> {
    comm.handler()?.set(errhandler)
}

pub fn comm_get_errhandler(comm: CommHandle, errhandler: Out<ErrhandlerHandle>) -> Result<()> {
    errhandler.write(comm.handler()?.get())
}

pub fn errhandler_free(errhandler: Out<ErrhandlerHandle>) -> Result<()> {
    let errhandler = errhandler.required()?;
    handler::check(errhandler.get()).map(|()| errhandler.set(MPI_ERRHANDLER_NULL))
}

pub fn error_class(errorcode: c_int, errorclass: Out<c_int>) -> Result<()> {
    name_of(errorcode)?;
    errorclass.write(errorcode)
}

pub fn error_string(errorcode: c_int, string: Out<c_char>, resultlen: Out<c_int>) -> Result<()> {
    let name = name_of(errorcode)?;
    let message = handler::last_message(errorcode).unwrap_or_else(|| name.into());
    string.write_text(message.as_bytes(), MPI_MAX_ERROR_STRING, resultlen)
}

fn name_of(code: c_int) -> Result<&'static str> {
    class_name(code).ok_or_else(|| error!(MPI_ERR_ARG, "{code} is not an error code"))
}
