//! The standard MPI C interface to weir.
