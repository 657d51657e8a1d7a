/* A message of more than 4 GiB, between two ranks that have little memory. */
#include "scenario.h"

#include <sys/mman.h>
#include <unistd.h>

static const MPI_Count HEAD = 4LL << 30, TILE = 4 << 20;

/* One tile of memory repeated for 4 GiB, and then a tile of its own. */
static char *tiled(void) {
    int file = memfd_create("tiles", 0), flags = MAP_SHARED | MAP_FIXED | MAP_POPULATE;
    char *start = mmap(NULL, HEAD + TILE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED && !ftruncate(file, 2 * TILE));
    for (MPI_Count at = 0; at <= HEAD; at += TILE)
        CHECK(mmap(start + at, TILE, PROT_READ | PROT_WRITE, flags, file, at / HEAD * TILE) != MAP_FAILED);
    return start;
}

SCENARIO(counted_in_bytes_and_in_doubles) {
    const MPI_Count bytes = HEAD + TILE;
    const int doubles = bytes / sizeof(double), ints = TILE / sizeof(int);
    char *data = tiled();
    int *head = (int *)data, *tail = (int *)(data + HEAD), count;
    MPI_Count large;
    MPI_Status status;
    for (int sender = 0; sender < 2; sender++) {
        for (int i = 0; rank == sender && i < ints; i++) head[i] = sender + i, tail[i] = 7 + sender + i;
        if (rank == sender) {
            if (rank == 0) MPI_Send_c(data, bytes, MPI_BYTE, 1, 0, WORLD);
            else MPI_Send(data, doubles, MPI_DOUBLE, 0, 0, WORLD);
            continue;
        }
        if (rank == 0) MPI_Recv_c(data, bytes, MPI_BYTE, 1, 0, WORLD, &status);
        else MPI_Recv(data, doubles, MPI_DOUBLE, 0, 0, WORLD, &status);
        CHECK(counts_from(head, sender, ints) && counts_from(tail, 7 + sender, ints));
        CHECK(!MPI_Get_count_c(&status, MPI_BYTE, &large) && large == bytes);
        CHECK(!MPI_Get_count(&status, MPI_DOUBLE, &count) && count == doubles);
        CHECK(!MPI_Get_count(&status, MPI_BYTE, &count) && count == MPI_UNDEFINED);
    }
}
