/* A program with an MPI_Send of its own, as a profiler has. */
#include "scenario.h"

static int sends;

int MPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) {
    sends++;
    return PMPI_Send(buf, count, datatype, dest, tag, comm);
}

SCENARIO(only_the_programs_own_sends_are_counted) {
    int value = rank;
    if (rank == 0) send_int(5, 1, 0);
    if (rank == 1) CHECK(receive_int(0, 0) == 5);
    MPI_Sendrecv_replace(&value, 1, MPI_INT, !rank, 0, !rank, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Send_c(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    CHECK(value == !rank && sends == (rank == 0));
}
