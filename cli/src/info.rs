//! `weir info`: the most memory that weir adds to a rank, term by term.

use std::io::{self, Write};
use std::num::NonZeroU32;
use std::process::ExitCode;

use weir::config::{Budget, Config, Transports};

#[derive(clap::Args)]
pub struct Options {
    /// The ranks in the job, if all are on one host and every pair talks
    #[arg(short = 'n', value_name = "N", default_value = "2")]
    ranks: NonZeroU32,
    /// Unmatched messages that one rank may store
    #[arg(long, env = Budget::VARIABLE, value_name = "SIZE")]
    budget: Option<Budget>,
    /// Which transports may be used
    #[arg(long, env = Transports::VARIABLE, value_name = "LIST")]
    transports: Option<Transports>,
}

pub fn main(options: Options) -> anyhow::Result<ExitCode> {
    let mut config = Config::default();
    config.budget = options.budget.unwrap_or_default();
    config.transports = options.transports.unwrap_or_default();
    let terms = weir::raw::memory_sum(&config, options.ranks.get());
    let total = ("total", terms.iter().map(|(_, bytes)| bytes).sum());
    let mut out = io::stdout().lock();
    writeln!(out, "The most memory that weir adds to one rank of {}:", options.ranks)?;
    for (term, bytes) in terms.into_iter().chain([total]) {
        writeln!(out, "  {term:<32}{:>12} KiB", bytes.div_ceil(1024))?;
    }
    Ok(ExitCode::SUCCESS)
}
