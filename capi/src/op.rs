//! What a reduction's handle stands for.

use weir::Op;
use weir::raw::{Element, Reduction};

use crate::abi::*;
use crate::datatype::Family::{self, *};
use crate::error::{Error, Result, error};

impl OpHandle {
    /// How the engine does this to `datatype`, and what it takes the data to be made of.
    #[inline(always)]
    pub fn on(self, datatype: DatatypeHandle) -> Result<(Reduction, Element)> {
        let (op, families) = self.meaning()?;
        let described = datatype.get()?;
        if !families.contains(&described.family) {
            return Err(error!(MPI_ERR_OP, "{self} is not defined for {datatype}"));
        }
        // Complex numbers add part by part, but do not multiply so.
        let op = op.filter(|&op| described.family != Complex || op == Op::Sum);
        op.zip(described.element)
            .and_then(|(op, element)| Some((Reduction::new(element, op)?, element)))
            .ok_or_else(|| Error::unsupported(format_args!("{self} on {datatype}")))
    }

    /// The engine's operation, if it has one, and the datatypes that the standard defines it for.
    #[inline(always)]
    fn meaning(self) -> Result<(Option<Op>, &'static [Family])> {
        Ok(match self {
            MPI_SUM => (Some(Op::Sum), &[Integer, Real, Complex]),
            MPI_PROD => (Some(Op::Product), &[Integer, Real, Complex]),
            MPI_MIN => (Some(Op::Min), &[Integer, Real]),
            MPI_MAX => (Some(Op::Max), &[Integer, Real]),
            MPI_BAND => (Some(Op::BitAnd), &[Integer, Byte]),
            MPI_BOR => (Some(Op::BitOr), &[Integer, Byte]),
            MPI_BXOR => (Some(Op::BitXor), &[Integer, Byte]),
            MPI_LAND => (Some(Op::And), &[Integer, Logical]),
            MPI_LOR => (Some(Op::Or), &[Integer, Logical]),
            MPI_LXOR => (Some(Op::Xor), &[Integer, Logical]),
            MPI_MINLOC | MPI_MAXLOC => (None, &[Pair]),
            _ => return Err(error!(MPI_ERR_OP, "{self} is not a reduction")),
        })
    }
}
