//! Correct programs. Each test runs the C function of its own name, which checks the results.

use crate::program::{Program, SETTINGS};

fn passes_in_every_setting(program: &str, sizes: &[usize], scenario: &str) {
    let program = Program::named(program);
    for &ranks in sizes {
        SETTINGS.iter().for_each(|setting| program.passes(ranks, setting, scenario));
    }
}

macro_rules! scenarios {
    ($($program:ident on $ranks:tt { $($scenario:ident,)* })*) => {$(
        mod $program {
            $(#[test]
            fn $scenario() {
                super::passes_in_every_setting(stringify!($program), &$ranks, stringify!($scenario));
            })*
        }
    )*};
}

scenarios! {
    environment on [2] {
        the_library_describes_itself,
        allocated_memory_can_be_sent,
        duplicates_keep_their_messages_apart,
        comm_self_has_one_rank,
        a_request_outlives_its_communicator,
        threads_call_at_the_same_time,
        a_forked_child_may_finalize_and_exit,
        datatypes_have_the_sizes_of_their_types,
    }
    point_to_point on [2] {
        every_mode_delivers_every_size,
        a_status_describes_what_wildcards_matched,
        the_two_ends_may_use_different_datatypes,
        a_synchronous_send_waits_for_its_receive,
        both_ranks_may_sendrecv_at_once,
        proc_null_completes_at_once,
        a_probe_leaves_its_message,
        a_matched_probe_takes_its_message,
    }
    requests on [2] {
        all_complete_together,
        any_completes_in_order_of_arrival,
        some_reports_each_request_once,
        null_requests_are_inactive,
        get_status_keeps_its_requests,
        an_unmatched_receive_can_be_cancelled,
        a_matched_receive_survives_a_cancel,
        a_freed_send_still_arrives,
    }
    collectives on [1, 2, 5] {
        data_moves_from_every_root,
        data_moves_in_place,
        reductions_reach_every_root,
        every_op_gives_its_result,
        a_barrier_waits_for_the_last_rank,
    }
    returned_errors on [2] {
        an_error_comes_back_with_its_message,
        handlers_are_inherited_and_separate,
        a_truncated_receive_keeps_what_fits,
        waitall_says_which_request_failed,
        a_request_that_is_waited_for_can_be_cancelled,
    }
}

#[test]
fn a_message_may_be_longer_than_4_gib() {
    let program = Program::named("huge");
    program.passes(2, "--transports shm", "counted_in_bytes_and_in_doubles");
    program.passes(2, "--transports tcp", "counted_in_bytes_and_in_doubles");
}

#[test]
fn a_program_may_wrap_a_function_with_its_profiling_name() {
    Program::named("profiled").passes(2, "", "only_the_programs_own_sends_are_counted");
}
