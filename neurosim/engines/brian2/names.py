"""Names that are safe in a Brian2 script, as close to the user's own as they can be."""

from __future__ import annotations

import builtins
import keyword
import re
import unicodedata
from functools import cache
from itertools import count

_C_AND_CYTHON = """auto bint case cdef char cimport const cpdef ctypedef default delete do double
enum export extern gil goto include inline long new nogil operator private public readonly register
short signed sizeof static struct switch template this typedef union unsigned virtual void
volatile"""
# What groups and synapses have, beyond their classes' attributes.
_BRIAN2 = """codeobj_class default_event delay dt equations event_codes event_driven events i
indices j lastspike lastupdate method_choice multisynaptic_index namespace order resetter source
start state_updater stop subexpression_updater summed_updaters t t_in_timesteps target
thresholder user_equations variables when"""
_SCRIPT = """w x where maximum minimum phase phase_clock arrays learned values reduced np brian2
steps stopped power end record until kept results key by_target convolution
passed_through order resets clocks"""


@cache
def _reserved() -> frozenset[str]:
    import brian2

    words = f"{_C_AND_CYTHON} {_BRIAN2} {_SCRIPT}".split()
    inherited = [*dir(brian2.NeuronGroup), *dir(brian2.Synapses), *keyword.kwlist, *dir(builtins)]
    return frozenset([*words, *inherited]) - {"input", "open"}


def _ascii(name: str) -> str:
    def spelt(match: re.Match[str]) -> str:
        # GREEK SMALL LETTER TAU becomes tau, and an accent drops away.
        plain = unicodedata.normalize("NFKD", match[0]).encode("ascii", "ignore").decode()
        return plain or unicodedata.name(match[0], "u").split()[-1].lower()

    words = re.findall(r"[A-Za-z0-9]+", re.sub(r"[^\x00-\x7f]", spelt, name))
    joined = "_".join(words)
    return (
        joined if re.match(r"[A-Za-z]", joined) and not joined.startswith("xi_") else f"h{joined}"
    )


def _allowed(name: str) -> bool:
    import brian2

    try:
        brian2.Equations.check_identifier(name)
    except (SyntaxError, ValueError):
        return False
    return name not in _reserved() and not re.search(
        r"_(pre|post|incoming|outgoing)$|^[A-Z_]+$|^Phase$", name
    )


class Names:
    """Gives each thing one name, and no two things the same."""

    def __init__(self, taken: set[str] | None = None) -> None:
        self.given: dict[object, str] = {}
        self.taken = set(taken or ())

    def __call__(self, thing: object, *wishes: str) -> str:
        """Return the first wish that is free, or else the last with a number."""
        if thing not in self.given:
            plain = [_ascii(wish) for wish in wishes]
            numbered = (f"{plain[-1]}_{number}" for number in count(1))
            free = (
                n
                for names in (plain, numbered)
                for n in names
                if n not in self.taken and _allowed(n)
            )
            self.given[thing] = next(free)
            self.taken.add(self.given[thing])
        return self.given[thing]
