/* Sends, receives and probes, on two ranks. */
#include "scenario.h"

enum { LONG_INTS = 300000 }; /* long enough for a rendezvous */
static const int COUNTS[] = { 0, 1, 1000, LONG_INTS };

static void send_in_mode(int mode, const int *data, int count) {
    MPI_Request request = MPI_REQUEST_NULL;
    switch (mode) {
    case 0: MPI_Send(data, count, MPI_INT, 1, mode, WORLD); break;
    case 1: MPI_Ssend(data, count, MPI_INT, 1, mode, WORLD); break;
    case 2: MPI_Rsend(data, count, MPI_INT, 1, mode, WORLD); break;
    case 3: MPI_Send_c(data, count, MPI_INT, 1, mode, WORLD); break;
    case 4: MPI_Isend(data, count, MPI_INT, 1, mode, WORLD, &request); break;
    case 5: MPI_Issend(data, count, MPI_INT, 1, mode, WORLD, &request); break;
    case 6: MPI_Irsend(data, count, MPI_INT, 1, mode, WORLD, &request); break;
    case 7: MPI_Isend_c(data, count, MPI_INT, 1, mode, WORLD, &request); break;
    }
    CHECK((request == MPI_REQUEST_NULL) == (mode < 4));
    CHECK(!MPI_Wait(&request, MPI_STATUS_IGNORE) && request == MPI_REQUEST_NULL);
}

SCENARIO(every_mode_delivers_every_size) {
    for (int mode = 0; mode < 8; mode++)
        for (int i = 0; i < LENGTH(COUNTS); i++) {
            int count = COUNTS[i], *data = counting(rank == 0 ? mode : -1, count);
            MPI_Request request;
            MPI_Status status;
            if (rank == 1) MPI_Irecv(data, count, MPI_INT, 0, mode, WORLD, &request);
            MPI_Barrier(WORLD);
            if (rank == 0) send_in_mode(mode, data, count);
            if (rank == 1) CHECK(!MPI_Wait(&request, &status) && describes(&status, 0, mode, count));
            CHECK(counts_from(data, mode, count));
            free(data);
        }
}

SCENARIO(a_status_describes_what_wildcards_matched) {
    int room[8] = { 0 };
    MPI_Status status = { .MPI_ERROR = 99 };
    if (rank == 1) {
        MPI_Send(counting(5, 3), 3, MPI_INT, 0, INT32_MAX, WORLD);
        return;
    }
    MPI_Recv(room, LENGTH(room), MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    CHECK(describes(&status, 1, INT32_MAX, 3) && status.MPI_ERROR == 99);
    CHECK(counts_from(room, 5, 3) && room[3] == 0);
}

SCENARIO(the_two_ends_may_use_different_datatypes) {
    int *data = counting(10 * rank, 3), count;
    MPI_Status status;
    if (rank == 0) MPI_Send(data, 3, MPI_INT, 1, 0, WORLD);
    if (rank == 1) {
        MPI_Recv(data, 12, MPI_BYTE, 0, 0, WORLD, &status);
        CHECK(counts_from(data, 0, 3) && !MPI_Get_count(&status, MPI_SHORT, &count) && count == 6);
        CHECK(!MPI_Get_count(&status, MPI_DOUBLE, &count) && count == MPI_UNDEFINED);
    }
    data = counting(10 * rank, 3);
    MPI_Bcast(data, rank ? 3 : 12, rank ? MPI_INT : MPI_PACKED, 1, WORLD);
    CHECK(counts_from(data, 10, 3));
}

SCENARIO(a_synchronous_send_waits_for_its_receive) {
    int sent = 8, has_ended = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) MPI_Issend(&sent, 1, MPI_INT, 1, 0, WORLD, &request);
    if (rank == 1) MPI_Probe(0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    if (rank == 0) CHECK(!MPI_Test(&request, &has_ended, MPI_STATUS_IGNORE) && !has_ended);
    MPI_Barrier(WORLD);
    if (rank == 1) CHECK(receive_int(0, 0) == 8);
    while (!has_ended) MPI_Test(&request, &has_ended, MPI_STATUS_IGNORE);
    CHECK(request == MPI_REQUEST_NULL);
}

SCENARIO(both_ranks_may_sendrecv_at_once) {
    for (int i = 0; i < LENGTH(COUNTS); i++) {
        int count = COUNTS[i], *out = counting(rank, count), *in = counting(-9, count);
        MPI_Status status;
        MPI_Sendrecv(out, count, MPI_INT, !rank, rank, in, count, MPI_INT, !rank, !rank, WORLD, &status);
        CHECK(counts_from(in, !rank, count) && describes(&status, !rank, !rank, count));
        MPI_Sendrecv_replace(in, count, MPI_INT, !rank, 4, MPI_ANY_SOURCE, 4, WORLD, &status);
        CHECK(counts_from(in, rank, count) && describes(&status, !rank, 4, count));
    }
}

/* Spoils the status too, so that the next call must fill it in again. */
static int is_from_nobody(MPI_Status *status) {
    int is = describes(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
    memset(status, 0x55, sizeof *status);
    return is;
}

SCENARIO(proc_null_completes_at_once) {
    int value = 3, found = 0;
    MPI_Request request;
    MPI_Message message;
    MPI_Status status;
    CHECK(!MPI_Ssend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD));
    CHECK(!MPI_Issend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request) && !MPI_Wait(&request, &status));
    CHECK(!MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status) && is_from_nobody(&status));
    MPI_Irecv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
    CHECK(!MPI_Wait(&request, &status) && is_from_nobody(&status));
    CHECK(!MPI_Iprobe(MPI_PROC_NULL, 0, WORLD, &found, &status) && found && is_from_nobody(&status));
    CHECK(!MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, &status) && message == MPI_MESSAGE_NO_PROC);
    CHECK(is_from_nobody(&status) && !MPI_Mrecv(&value, 1, MPI_INT, &message, &status));
    CHECK(is_from_nobody(&status) && message == MPI_MESSAGE_NULL && value == 3);

    /* A shift along a line: each end has one neighbour missing. */
    int next = rank ? MPI_PROC_NULL : 1, previous = rank ? 0 : MPI_PROC_NULL;
    MPI_Sendrecv(&rank, 1, MPI_INT, next, 0, &value, 1, MPI_INT, previous, 0, WORLD, &status);
    CHECK(rank ? value == 0 : value == 3 && is_from_nobody(&status));
}

SCENARIO(a_probe_leaves_its_message) {
    int *data = counting(rank, LONG_INTS), found;
    MPI_Status status;
    if (rank == 1) {
        MPI_Send(data, LONG_INTS, MPI_INT, 0, 6, WORLD);
        return;
    }
    do MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, &status);
    while (!found);
    CHECK(describes(&status, 1, 6, LONG_INTS));
    CHECK(!MPI_Iprobe(1, 7, WORLD, &found, &status) && !found);
    CHECK(!MPI_Probe(1, 6, WORLD, &status) && describes(&status, 1, 6, LONG_INTS));
    MPI_Recv_c(data, LONG_INTS, MPI_INT, 1, 6, WORLD, MPI_STATUS_IGNORE);
    CHECK(counts_from(data, 1, LONG_INTS));
}

SCENARIO(a_matched_probe_takes_its_message) {
    int *data = counting(rank, LONG_INTS), found, got = -1;
    MPI_Request requests[3];
    MPI_Message first, second;
    MPI_Status status;
    if (rank == 1) {
        MPI_Isend(data, LONG_INTS, MPI_INT, 0, 0, WORLD, &requests[0]);
        for (int i = 1; i < 3; i++) MPI_Isend(&data[i], 1, MPI_INT, 0, 0, WORLD, &requests[i]);
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
        return;
    }
    CHECK(!MPI_Mprobe(1, 0, WORLD, &first, &status) && describes(&status, 1, 0, LONG_INTS));
    do MPI_Improbe(1, MPI_ANY_TAG, WORLD, &found, &second, &status);
    while (!found);
    CHECK(describes(&status, 1, 0, 1) && receive_int(1, 0) == 3);
    CHECK(!MPI_Mrecv(&got, 1, MPI_INT, &second, MPI_STATUS_IGNORE) && got == 2);
    CHECK(!MPI_Imrecv(data, LONG_INTS, MPI_INT, &first, &requests[0]) && first == MPI_MESSAGE_NULL);
    CHECK(!MPI_Wait(&requests[0], &status) && describes(&status, 1, 0, LONG_INTS));
    CHECK(counts_from(data, 1, LONG_INTS));
}
