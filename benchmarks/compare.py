"""Run neurosim and its peers side by side, check that they agree, and print a Markdown table."""

import argparse
import sys
import tempfile
from pathlib import Path

from contest import US, Contender, ContenderError, measure
from timing import print_header, print_row
from workloads import WORKLOADS


def attempt(case, contender, details):
    """Return the outcome, or else None and why. What a failed process wrote joins `details`."""
    try:
        return measure(case, contender), ""
    except ContenderError as error:
        reason, *output = error.args
        details += [f"{contender.name} on {case.label}:\n{text[-1500:]}" for text in output]
        return None, reason


def compare(case, details):
    """Print a case's row, and return what is wrong with our side of it."""
    ours, reason = attempt(case, Contender(US, "on_neurosim"), details)
    if ours is None:
        print_row(case.label, case.precision, reason, *[""] * 4)
        return [f"{case.label}, {case.precision}: {US} {reason}"]
    cells, rivals, differences, shares, faults = [], {}, [], [], []
    for peer in case.peers:
        theirs, reason = attempt(case, peer, details)
        if theirs is None:
            cells.append(f"{peer.name} {reason}")
            continue
        length = case.length_for(peer)
        scaled = " (scaled)" if length < case.length else ""
        cells.append(f"{peer.name} {theirs.seconds:.3g} s{scaled}, {theirs.megabytes:.0f} MB")
        if peer.is_bound:
            shares.append(f"{theirs.seconds / ours.seconds:.0%} of {peer.name}")
            continue
        differences.append(case.difference(ours.results[length], theirs.results[length]))
        if differences[-1] <= case.allowed_difference:
            rivals[peer.name] = theirs.seconds
        else:
            cells[-1] += ", DISAGREES"
            faults.append(
                f"{case.label}, {case.precision}: {peer.name} differs by {differences[-1]:.1e}"
            )
    fastest = min(rivals, key=rivals.get, default=None)
    ratio = f"{rivals[fastest] / ours.seconds:.2f}× {fastest}" if rivals else "no peer"
    print_row(
        case.label,
        case.precision,
        f"{ours.seconds:.3g}",
        f"{ours.megabytes:.0f}",
        "; ".join(cells),
        "; ".join([ratio, *shares]),
        f"{max(differences):.0e}" if differences else "",
    )
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    choices = ", ".join(WORKLOADS)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=f"of {choices}; or all")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to check that it works")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.workloads if name not in WORKLOADS]:
        parser.error(f"there is no workload {unknown[0]}. Choose from {choices}.")
    print_header(
        "Workload",
        "Precision",
        "neurosim (s)",
        "Peak (MB)",
        "Peers",
        "Speed against the fastest",
        "Difference",
    )
    faults, details = [], []
    for name in arguments.workloads or WORKLOADS:
        with tempfile.TemporaryDirectory() as folder:
            for case in WORKLOADS[name](Path(folder), arguments.quick):
                faults += compare(case, details)
    for text in details:
        print(f"\n{text}", file=sys.stderr)
    assert not faults, "\n".join(faults)


if __name__ == "__main__":
    main()
