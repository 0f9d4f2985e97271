"""Name each cluster for what sets it apart."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from kentron.tables.groups import Groups
from kentron.tables.profiles import CategoryProfile, NumberProfile, Profile, Trait

_NOTABLE = 0.4  # In standard deviations from the whole.
_DIVIDING = 0.6  # The share of a column's variance that lies between the clusters.
_MOST_TRAITS = 3

Traits = dict[str, Trait]  # By column, the strongest first.
AnyProfile = TypeVar("AnyProfile", bound=Profile)


class Name(NamedTuple):
    short: str  # "high income, low spending"
    full: str  # "high income ($88,200), low spending (17.1)"


def name_clusters(profiles: list[Profile], groups: Groups) -> list[Name]:
    used = [profile for profile in profiles if profile.is_used]
    chosen = [_traits(used, cluster) if size else {} for cluster, size in enumerate(groups.sizes)]
    namesakes: dict[frozenset[str], list[int]] = {}
    for cluster, traits in enumerate(chosen):
        namesakes.setdefault(frozenset(t.phrase for t in traits.values()), []).append(cluster)
    if numbers := [profile for profile in used if isinstance(profile, NumberProfile)]:
        for phrases, clusters in namesakes.items():
            if phrases and len(clusters) > 1:
                _tell_apart(clusters, chosen, numbers)
                _tell_by_spread(clusters, chosen, numbers, groups)
    return [_name(list(traits.values())) for traits in chosen]


def name_modes(profiles: list[Profile], k: int) -> list[str]:
    """Each cluster's commonest level in each category that is clustered on."""
    used = [p for p in profiles if p.is_used and isinstance(p, CategoryProfile)]
    clusters = range(k if used else 0)
    return [", ".join(p.label(int(p.shares[c].argmax())) for p in used) for c in clusters]


def most_telling(profiles: Sequence[AnyProfile], cluster: int, most: int) -> list[AnyProfile]:
    """The columns that set a cluster apart most. One that only restates another comes late.

    "Internet = no" and "streaming = no internet" hold for the same rows, so they are one fact.
    """
    ranked = sorted(profiles, key=lambda profile: -profile.salience(cluster))
    fresh: list[AnyProfile] = []
    restated: list[AnyProfile] = []
    stated = set()
    for place, profile in enumerate(ranked):
        if len(fresh) == most or profile.salience(cluster) < _NOTABLE:
            return [*fresh, *restated, *ranked[place:]][:most]
        if isinstance(profile, CategoryProfile):
            rows = (profile.codes == profile.marked_level(cluster)).tobytes()
            if rows in stated:
                restated.append(profile)
                continue
            stated.add(rows)
        fresh.append(profile)
    return [*fresh, *restated][:most]


def _traits(profiles: list[Profile], cluster: int) -> Traits:
    # One or two numbers, such as points in a plane, are told in full and in order: the centers.
    if len(profiles) > 2 or not all(isinstance(profile, NumberProfile) for profile in profiles):
        ranked = most_telling(profiles, cluster, _MOST_TRAITS)
        notable = [p for p in ranked if p.salience(cluster) >= _NOTABLE]
        # A cluster that lies between the others is named for being middling where they differ.
        dividing = [
            p for p in profiles if isinstance(p, NumberProfile) and p.separation > _DIVIDING
        ]
        dividing.sort(key=lambda profile: -profile.separation)
        by_name = {profile.name: profile for profile in (*notable, *dividing)}
        profiles = list(by_name.values())[: max(len(notable), 2)] or ranked
    return {profile.name: profile.trait(cluster) for profile in profiles}


def _tell_apart(clusters: list[int], chosen: list[Traits], numbers: list[NumberProfile]) -> None:
    """Add the column in which clusters of one name differ most, or stress it for the farthest."""
    profile = max(numbers, key=lambda profile: np.ptp(profile.effects[clusters]))
    for cluster in clusters:
        chosen[cluster][profile.name] = profile.trait(cluster)
    if len({chosen[cluster][profile.name].phrase for cluster in clusters}) == 1:
        farthest = max(clusters, key=profile.salience)
        for cluster in clusters:
            chosen[cluster][profile.name] = profile.trait(cluster, is_extreme=cluster == farthest)


def _tell_by_spread(
    clusters: list[int], chosen: list[Traits], numbers: list[NumberProfile], groups: Groups
) -> None:
    """A ring and its core have the same averages."""
    if len({frozenset(trait.phrase for trait in chosen[c].values()) for c in clusters}) > 1:
        return
    spreads = {
        cluster: sum(
            p.ruler.measure(p.column.values[groups.sample(cluster)]).var() for p in numbers
        )
        for cluster in clusters
    }
    tightest, *_, widest = sorted(clusters, key=spreads.__getitem__)
    if spreads[widest] > 1.5 * spreads[tightest]:
        chosen[tightest][""], chosen[widest][""] = Trait("compact", ""), Trait("spread out", "")


def _name(traits: list[Trait]) -> Name:
    return Name(
        ", ".join(trait.phrase for trait in traits) or "no rows",
        ", ".join(f"{t.phrase} ({t.value})" if t.value else t.phrase for t in traits) or "no rows",
    )
