/* The collectives, on any number of ranks. What a rank does not use, it passes as nonsense. */
#include "scenario.h"

#include <complex.h>
#include <stdbool.h>
#include <unistd.h>

#define UNUSED NULL, -1, MPI_DATATYPE_NULL
#define IN_PLACE MPI_IN_PLACE, -1, MPI_DATATYPE_NULL

static int n, root, *own, *all;

/* Runs a step at each root, with blocks of no ints, a few, and several segments' worth. */
static void everywhere(void (*step)(void)) {
    static const int COUNTS[] = { 0, 3, 40000 };
    for (root = 0; root < ranks; root++)
        for (int i = 0; i < LENGTH(COUNTS); i++) {
            n = COUNTS[i], own = counting(rank * n, n), all = counting(0, ranks * n);
            step();
            free(own), free(all);
        }
}

static void spoil(int *values, int count) { memset(values, 0xff, count * sizeof *values); }

/* For an alltoall: what each rank ends with counts from its rank times the total. */
static void fill_for_exchange(int *blocks) {
    for (int i = 0; i < ranks * n; i++) blocks[i] = (i / n * ranks + rank) * n + i % n;
}

static void move(void) {
    spoil(all, ranks * n);
    if (rank == root) MPI_Gather(own, n, MPI_INT, all, 4 * n, MPI_BYTE, root, WORLD);
    else MPI_Gather_c(own, n, MPI_INT, UNUSED, root, WORLD);
    CHECK(!MPI_Bcast(all, ranks * n, MPI_INT, root, WORLD) && counts_from(all, 0, ranks * n));

    spoil(own, n);
    if (rank == root) MPI_Scatter(all, n, MPI_INT, own, n, MPI_INT, root, WORLD);
    else MPI_Scatter_c(UNUSED, own, n, MPI_INT, root, WORLD);
    CHECK(counts_from(own, rank * n, n));

    spoil(all, ranks * n);
    CHECK(!MPI_Allgather(own, n, MPI_INT, all, n, MPI_INT, WORLD) && counts_from(all, 0, ranks * n));

    int *out = counting(0, ranks * n);
    fill_for_exchange(out);
    spoil(all, ranks * n);
    MPI_Alltoall(out, n, MPI_INT, all, n, MPI_INT, WORLD);
    CHECK(counts_from(all, rank * ranks * n, ranks * n));
    free(out);
}

SCENARIO(data_moves_from_every_root) { everywhere(move); }

static void keep_only_own_block(void) {
    spoil(all, ranks * n);
    memcpy(all + rank * n, own, n * sizeof *own);
}

static void move_in_place(void) {
    keep_only_own_block();
    if (rank == root) MPI_Gather(IN_PLACE, all, n, MPI_INT, root, WORLD);
    else MPI_Gather(own, n, MPI_INT, UNUSED, root, WORLD);
    CHECK(rank != root || counts_from(all, 0, ranks * n));

    if (rank != root) spoil(own, n);
    if (rank == root) MPI_Scatter(all, n, MPI_INT, IN_PLACE, root, WORLD);
    else MPI_Scatter(UNUSED, own, n, MPI_INT, root, WORLD);
    CHECK(rank == root ? counts_from(all, 0, ranks * n) : counts_from(own, rank * n, n));

    keep_only_own_block();
    CHECK(!MPI_Allgather_c(IN_PLACE, all, n, MPI_INT, WORLD) && counts_from(all, 0, ranks * n));

    fill_for_exchange(all);
    CHECK(!MPI_Alltoall_c(IN_PLACE, all, n, MPI_INT, WORLD) && counts_from(all, rank * ranks * n, ranks * n));
}

SCENARIO(data_moves_in_place) { everywhere(move_in_place); }

static void reduce(void) {
    for (int form = 0; form < 4; form++) {
        bool to_all = form & 1, gets_result = to_all || rank == root, in_place = form & 2 && gets_result;
        spoil(all, n);
        if (in_place) memcpy(all, own, n * sizeof *own);
        const void *input = in_place ? MPI_IN_PLACE : own;
        if (to_all) MPI_Allreduce(input, all, n, MPI_INT, MPI_SUM, WORLD);
        else MPI_Reduce(input, gets_result ? all : NULL, n, MPI_INT, MPI_SUM, root, WORLD);
        for (int i = 0; gets_result && i < n; i++) CHECK(all[i] == n * ranks * (ranks - 1) / 2 + ranks * i);
        CHECK(counts_from(own, rank * n, n));
    }
}

SCENARIO(reductions_reach_every_root) { everywhere(reduce); }

/* Reduces `value`, a function of the rank r, across the job and locally, against C's own `combined` of a and b. */
#define REDUCES(type, datatype, op, value, combined)                            \
    do {                                                                        \
        type a = 0, own_value = 0, across, local = 0;                           \
        for (int r = 0; r < ranks; r++) {                                       \
            type b = (value);                                                   \
            if (r == rank) own_value = b;                                       \
            if (r == 0) a = local = b;                                          \
            else a = (combined), MPI_Reduce_local(&b, &local, 1, datatype, op); \
        }                                                                       \
        MPI_Allreduce_c(&own_value, &across, 1, datatype, op, WORLD);           \
        CHECK(across == a && local == a);                                       \
    } while (0)

/* -1 is the least of a signed type and the greatest of an unsigned one. */
#define ORDERS(type, datatype)                              \
    REDUCES(type, datatype, MPI_MAX, r - 1, a > b ? a : b); \
    REDUCES(type, datatype, MPI_MIN, 2 - r, a < b ? a : b)

SCENARIO(every_op_gives_its_result) {
    ORDERS(signed char, MPI_SIGNED_CHAR);
    ORDERS(unsigned char, MPI_UNSIGNED_CHAR);
    ORDERS(short, MPI_SHORT);
    ORDERS(uint16_t, MPI_UINT16_T);
    ORDERS(int, MPI_INT);
    ORDERS(unsigned, MPI_UNSIGNED);
    ORDERS(long, MPI_LONG);
    ORDERS(uint64_t, MPI_UINT64_T);
    ORDERS(float, MPI_FLOAT);
    ORDERS(double, MPI_DOUBLE);
    REDUCES(long long, MPI_LONG_LONG, MPI_PROD, r + 1000, a * b);
    REDUCES(double, MPI_DOUBLE, MPI_SUM, r + 0.5, a + b);
    REDUCES(double complex, MPI_C_DOUBLE_COMPLEX, MPI_SUM, r - 2 * r * I, a + b);
    REDUCES(unsigned char, MPI_BYTE, MPI_BAND, ~(1 << r), a & b);
    REDUCES(short, MPI_SHORT, MPI_BOR, 3 << r, a | b);
    REDUCES(int, MPI_INT, MPI_BXOR, 3 << r, a ^ b);
    REDUCES(int, MPI_INT, MPI_LAND, 1 << r, a && b);
    REDUCES(bool, MPI_C_BOOL, MPI_LOR, r > 0, a || b);
    REDUCES(int, MPI_INT, MPI_LXOR, 1 << r, !a != !b);
}

SCENARIO(a_barrier_waits_for_the_last_rank) {
    if (rank == ranks - 1) usleep(5000);
    double entered = MPI_Wtime();
    MPI_Barrier(WORLD);
    double left = MPI_Wtime();
    /* The ranks are on one host, and so have one clock. */
    MPI_Bcast(&entered, 1, MPI_DOUBLE, ranks - 1, WORLD);
    CHECK(left >= entered);
}
