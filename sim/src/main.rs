//! Long runs of the simulator, and replays.

use clap::Parser;
use indicatif::{ProgressBar, ProgressIterator, ProgressStyle};

/// Runs the simulator on a range of seeds, and stops at the first that fails.
#[derive(Parser)]
struct Options {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// How many seeds
    #[arg(long, default_value_t = 1_000_000)]
    seeds: usize,
    /// Print all that each rank does
    #[arg(long)]
    trace: bool,
}

fn main() {
    let Options { from, seeds, trace } = Options::parse();
    let style =
        ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} seeds, {eta} left");
    let bar = ProgressBar::new(seeds as u64).with_style(style.expect("the template is valid"));
    (from..).take(seeds).progress_with(bar).for_each(|seed| weir_sim::simulate(seed, trace));
    println!("{seeds} seeds from {from} pass");
}
