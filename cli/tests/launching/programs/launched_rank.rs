//! A rank that checks one allreduce, and then behaves as its argument says.

use std::env;
use std::process::{self, Command};

use weir::Op;

const ABORT_CODE: i32 = 7;

fn main() {
    weir::run(|world| {
        let mut sum = [0];
        world.allreduce(&[world.rank()], &mut sum, Op::Sum)?;
        assert_eq!(sum, [(0..world.size()).sum()]);
        if world.rank() == 0 {
            println!("{} ranks", world.size());
        }
        let is_last = world.rank() + 1 == world.size();
        match env::args().nth(1).as_deref() {
            None => return Ok(()),
            Some("abort-all") => world.abort(ABORT_CODE),
            Some(_) if !is_last => {}
            Some("abort-last") => world.abort(ABORT_CODE),
            Some("panic") => panic!("as asked"),
            Some("exit") => process::exit(5),
            Some("run-child") => assert!(Command::new(env::current_exe()?).status()?.success()),
            Some(other) => return Err(format!("cannot {other}").into()),
        }
        Ok(world.barrier()?)
    });
}
