//! Which ranks share a host, in MPICH's notation.
//!
//! `(vector,(0,2,4),(2,1,1))` puts four ranks on each of two hosts from host 0, then one on host 2.
//! The pattern repeats until every rank has a place.

use std::iter::repeat_n;

/// The key under which launchers publish the mapping.
pub const KEY: &str = "PMI_process_mapping";

/// The host of each of `size` ranks, unless `mapping` is malformed.
pub fn parse(mapping: &str, size: u32) -> Option<Vec<u32>> {
    let blocks = mapping.strip_prefix("(vector,(")?.strip_suffix("))")?.split("),(");
    let blocks = blocks.map(parse_block).collect::<Option<Vec<_>>>()?;
    let pattern = blocks.iter().flat_map(|&[first_host, hosts, ranks_each]| {
        (first_host..)
            .take(hosts as usize)
            .flat_map(move |host| repeat_n(host, ranks_each as usize))
    });
    let hosts: Vec<u32> = pattern.cycle().take(size as usize).collect();
    (hosts.len() == size as usize).then_some(hosts)
}

fn parse_block(block: &str) -> Option<[u32; 3]> {
    let numbers = block.split(',').map(|number| number.parse().ok());
    numbers.collect::<Option<Vec<u32>>>()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pattern_repeats_until_every_rank_has_a_host() {
        assert_eq!(parse("(vector,(0,2,2),(2,1,1))", 7), Some(vec![0, 0, 1, 1, 2, 0, 0]));
    }

    #[test]
    fn a_malformed_mapping_says_nothing() {
        for mapping in ["", "(vector,(0,0,0))", "(vector,(0,1))", "(vector,(0,1,x))"] {
            assert_eq!(parse(mapping, 2), None, "{mapping}");
        }
    }
}
