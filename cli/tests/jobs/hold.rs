//! Programs that need more than credit: they finish, in the budget.

use weir::Any;

use crate::harness::{job, pattern, peak_memory};

const MESSAGES: u32 = 50_000;

#[test]
fn held_message_is_matched_past_a_full_window() {
    job(2).budgets(&["1MiB", "0"]).run(|world| {
        if world.rank() == 0 {
            let sends = (0..MESSAGES)
                .map(|number| world.isend(1, 1, vec![number; 64]))
                .collect::<Result<Vec<_>, _>>()?;
            let last = world.isend(1, 2, vec![MESSAGES])?;
            world.barrier()?;
            return Ok(sends
                .into_iter()
                .chain([last])
                .try_for_each(|send| send.wait().map(drop))?);
        }
        let (memory_before, mut buffer) = (peak_memory(), [0u32; 64]);
        world.barrier()?;
        assert_eq!(world.probe(Any, 2)?.count::<u32>(), 1);
        world.recv(0, 2, &mut buffer)?;
        assert_eq!(buffer[0], MESSAGES);
        for number in 0..MESSAGES {
            world.recv(Any, Any, &mut buffer)?;
            assert_eq!(buffer, [number; 64]);
        }
        assert!(peak_memory() < memory_before + (4 << 20));
        Ok(())
    });
}

#[test]
fn messages_are_matched_in_the_reverse_of_the_order_that_they_were_posted_in() {
    job(2).budgets(&["1MiB", "0"]).run(|world| {
        let other = 1 - world.rank();
        let receives = (0..MESSAGES)
            .map(|tag| world.irecv(other, tag, vec![0u32]))
            .collect::<Result<Vec<_>, _>>()?;
        let sends = (0..MESSAGES)
            .rev()
            .map(|tag| world.isend(other, tag, vec![tag]))
            .collect::<Result<Vec<_>, _>>()?;
        for (tag, receive) in (0..).zip(receives) {
            assert_eq!(receive.wait()?.0, [tag]);
        }
        Ok(sends.into_iter().try_for_each(|send| send.wait().map(drop))?)
    });
}

#[test]
fn ranks_that_both_send_first_are_lent_the_room() {
    job(2).budgets(&["32MiB"]).run(|world| {
        let other = 1 - world.rank();
        for (messages, len) in [(10_000, 1 << 10), (20, 64 << 10)] {
            (0..messages).try_for_each(|number| world.send(other, 0, &pattern(number, len)))?;
            for number in 0..messages {
                assert!(world.irecv(other, 0, vec![0u8; len])?.wait()?.0 == pattern(number, len));
            }
        }
        Ok(())
    });
}
