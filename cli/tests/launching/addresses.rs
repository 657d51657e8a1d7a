//! Whole jobs, with no options, on hosts whose addresses mislead.

use crate::cluster::{on_nodes, shell};
use crate::support::{Ended, example, in_lab};

const LAB: &str = "cluster --hosts 3";

/// Runs `setup` on each host, with its number in `$1`, and then a job.
fn run_after(setup: &str) -> Ended {
    for node in 1..=3 {
        shell(&format!("ip netns exec node{node} sh -ec '{setup}' sh {node}"));
    }
    on_nodes(3, "--ppn 2").arg(example("launched-rank")).run()
}

#[test]
#[ignore = "second tier: needs root and iproute2"]
fn every_host_may_have_the_same_address_on_a_container_bridge() {
    let setup = "ip link add docker0 up type bridge; ip addr add 172.17.0.1/16 dev docker0";
    in_lab(LAB, || assert_eq!(run_after(setup).lines(), ["6 ranks"]));
}

#[test]
#[ignore = "second tier: needs root and iproute2"]
fn the_first_subnet_may_lead_nowhere() {
    in_lab("cluster --hosts 3 --rails 2", || {
        shell("for node in 1 2 3; do ip link set node$node-0 nomaster; done");
        assert_eq!(run_after("true").lines(), ["6 ranks"]);
    });
}

#[test]
#[ignore = "second tier: needs root and iproute2"]
fn every_name_may_resolve_to_loopback() {
    in_lab(LAB, || {
        shell("echo 127.0.1.1 node1 node2 node3 >/run/cluster/hosts");
        assert_eq!(run_after("getent hosts node$1 | grep -q 127.0.1.1").lines(), ["6 ranks"]);
    });
}

#[test]
#[ignore = "second tier: needs root and iproute2"]
fn hosts_may_have_ipv6_alone() {
    let setup =
        "ip -4 addr flush eth0; ip -4 addr flush lo; ip addr add fd77::$1/64 dev eth0 nodad";
    in_lab(LAB, || assert_eq!(run_after(setup).lines(), ["6 ranks"]));
}

#[test]
#[ignore = "second tier: needs root and iproute2"]
fn a_host_that_no_address_reaches_ends_the_job_with_what_was_tried() {
    in_lab(LAB, || {
        shell("ip link set node2-0 nomaster");
        run_after("true").assert_failed(1, &["cannot be reached", "tried 10.77.0."]);
    });
}
