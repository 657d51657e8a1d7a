//! Sizes and addresses.

use crate::abi::{Count, DatatypeHandle};
use crate::buffer::Buffer;
use crate::error::Result;
use crate::pointer::{Out, Pointer};
use crate::status::Status;

pub fn type_size<C: Count>(datatype: DatatypeHandle, size: Out<C>) -> Result<()> {
    size.write(C::or_undefined(Some(datatype.get()?.size())))
}

pub fn get_count<C: Count>(
    status: Pointer<Status>,
    datatype: DatatypeHandle,
    count: Out<C>,
) -> Result<()> {
    let (bytes, size) = (status.required()?.bytes(), datatype.get()?.size());
    count.write(C::or_undefined(bytes.is_multiple_of(size).then_some(bytes / size)))
}

pub fn get_address(location: Buffer, address: Out<isize>) -> Result<()> {
    address.write(location.address() as isize)
}

pub fn aint_add(base: isize, disp: isize) -> isize {
    base.wrapping_add(disp)
}

pub fn aint_diff(addr1: isize, addr2: isize) -> isize {
    addr1.wrapping_sub(addr2)
}
