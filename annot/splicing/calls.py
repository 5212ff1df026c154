"""Call enhancers and silencers in the exons of one strand."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from annot import dna
from annot.arrays import Array
from annot.compiled import kernel
from annot.errors import AnnotError
from annot.splicing.activity import ActivityModel, Baseline, hexamer_activities
from annot.splicing.enhancers import EnhancerModel
from annot.splicing.motifs import HEXAMER, is_rescue_ese, sr_proteins
from annot.splicing.structure import fold_contexts, unpaired_fractions
from annot.splicing.windows import Exons, windows_at

_WINDOWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class ElementOptions:
    """A threshold is a percentile among the training exons' hexamers, from 0 to 1; None is the model's."""

    rule: Literal["activity", "paper"] = "activity"
    all_hexamers: bool = False  # The activity rule always judges every hexamer.
    merge: bool = True
    structure: bool = False
    threshold: float | None = None
    ess_threshold: float | None = None

    def __post_init__(self) -> None:
        if self.rule not in ("activity", "paper"):
            raise AnnotError(f"--ese-rule is activity or paper, not {self.rule!r}.")
        for name, value in (("ese", self.threshold), ("ess", self.ess_threshold)):
            if value is not None and not 0 <= value <= 1:
                raise AnnotError(f"--{name}-threshold is a percentile from 0 to 1, such as 0.9, not {value}.")


class Values(NamedTuple):
    """A value at each of some positions, in order, and the exon that it was computed in."""

    positions: Array
    owners: Array
    values: Array

    def take(self, chosen: Array) -> "Values":
        return Values(*(column[chosen] for column in self))


class Elements(NamedTuple):
    """Runs of called hexamers. The other fields describe each run's *peak*, its best hexamer."""

    starts: Array
    ends: Array
    peaks: Array
    owners: Array
    activities: Array
    percentiles: Array

    def take(self, chosen: Array) -> "Elements":
        return Elements(*(column[chosen] for column in self))


class Profile:
    """The activity along exons that are sorted by start.

    Where exons overlap, a position is judged in the one with more splice sites, and then in the one where it
    matters most. So isoforms share their elements, and transcripts that stop short add none.
    """

    def __init__(self, model: ActivityModel, exons: Exons) -> None:
        self.exons = exons
        self._losses = model.losses(exons)
        self._lengths = exons.ends - exons.starts
        self._activities = hexamer_activities(self._losses, self._lengths)
        self._baseline = Baseline.of(self._losses, exons)

    @cached_property
    def bases(self) -> Values:
        return self._settle(self._losses)

    @cached_property
    def hexamers(self) -> Values:
        return self._settle(self._activities)

    @cached_property
    def prominences(self) -> Array:
        return self._baseline.prominences(self.hexamers.values, self.hexamers.owners)

    def called(self, prominence: float, sign: int) -> Array:
        """Indexes into `hexamers` of the enhancers (sign +1) or silencers (-1) that reach this prominence."""
        bars = self._baseline.bars(prominence, sign)
        is_called = _tightest(self._losses, self._activities, self._lengths, bars, sign)
        shifts = np.cumsum(self._lengths) - self.exons.ends
        return np.flatnonzero(is_called[self.hexamers.positions + shifts[self.hexamers.owners]])

    def _settle(self, values: Array) -> Values:
        exons = self.exons
        return Values(*_settle(values, exons.starts, exons.ends, exons.site_counts))


def call_enhancers(model: EnhancerModel, profile: Profile, options: ElementOptions) -> Elements:
    if options.rule == "paper":
        return _call_by_svm(model, profile, options)
    share, percentiles = options.threshold, model.prominence_percentiles
    called = profile.called(model.enhancer_prominence if share is None else percentiles.score_at(share), 1)
    scores = profile.prominences[called]
    return _elements(profile.hexamers.take(called), scores, percentiles.shares_below(scores), options.merge)


def call_silencers(model: EnhancerModel, profile: Profile, options: ElementOptions) -> Elements:
    share, percentiles = options.ess_threshold, model.prominence_percentiles
    called = profile.called(
        model.silencer_prominence if share is None else percentiles.score_at(1 - share), -1
    )
    scores = profile.prominences[called]
    return _elements(
        profile.hexamers.take(called), -scores, 1 - percentiles.shares_below(scores), options.merge
    )


def _call_by_svm(model: EnhancerModel, profile: Profile, options: ElementOptions) -> Elements:
    hexamers, bases, percentiles = profile.hexamers, profile.exons.bases, model.svm_percentiles
    if not options.all_hexamers:
        hexamers = hexamers.take(is_rescue_ese()[hexamer_codes(bases, hexamers.positions)])
    scores = svm_scores(model, bases, hexamers.positions)
    called = scores >= (0 if options.threshold is None else percentiles.score_at(options.threshold))
    return _elements(
        hexamers.take(called), scores[called], percentiles.shares_below(scores[called]), options.merge
    )


def evidence(model: EnhancerModel, exons: Exons, elements: Elements, structure: bool) -> dict[str, Array]:
    """The fields of a record that come from the sequence alone. NaN and "" stand for a missing value."""
    bases, peaks, own = exons.bases, elements.peaks, exons.take(elements.owners)
    words = np.frombuffer(dna.LETTERS.encode(), np.uint8)[bases[peaks[:, None] + np.arange(HEXAMER)]]
    is_incomplete = (windows_at(bases, peaks) == dna.UNKNOWN).any(axis=1)
    return {
        "hexamer": words.view(f"S{HEXAMER}").ravel().astype(str).astype(object),
        "activity": elements.activities,
        "svm": svm_scores(model, bases, peaks),
        "to_acceptor": np.where(own.has_acceptor, np.maximum(elements.starts - own.starts, 0), np.nan),
        "to_donor": np.where(own.has_donor, np.maximum(own.ends - elements.ends, 0), np.nan),
        "sr_proteins": sr_proteins(bases, elements.starts, elements.ends),
        "ef": unpaired_fractions(fold_contexts(bases, peaks)) if structure else np.full(len(peaks), np.nan),
        "flank": np.array(["", "incomplete"], object)[is_incomplete.astype(int)],
    }


def hexamer_codes(bases: Array, starts: Array) -> Array:
    return dna.kmer_codes(bases, HEXAMER)[starts]


def svm_scores(model: EnhancerModel, bases: Array, starts: Array) -> Array:
    scores = np.empty(len(starts))
    for first in range(0, len(starts), _WINDOWS_AT_ONCE):
        batch = slice(first, first + _WINDOWS_AT_ONCE)
        scores[batch] = model.svm.score(windows_at(bases, starts[batch]))
    return scores


def _elements(hexamers: Values, scores: Array, percentiles: Array, merge: bool) -> Elements:
    positions = hexamers.positions
    is_first = np.diff(positions, prepend=-HEXAMER) >= (HEXAMER if merge else 1)
    firsts, lasts = np.flatnonzero(is_first), np.flatnonzero(np.roll(is_first, -1))
    peaks = np.lexsort((-scores, np.cumsum(is_first)))[firsts]
    return Elements(positions[firsts], positions[lasts] + HEXAMER, *hexamers.take(peaks), percentiles[peaks])


@kernel
def _tightest(losses: Array, activities: Array, lengths: Array, bars: Array, sign: int) -> Array:
    """Of the hexamers that clear their exon's bar, those in the union whose bases clear it by most in total.

    Calling them all would pad every strong base with five idle ones on each side.
    """
    is_called, first = np.zeros(len(losses), np.bool_), 0
    for exon, length in enumerate(lengths):
        passing = first + np.flatnonzero(sign * activities[first : first + length] > bars[exon])
        first += length
        # totals[i] is the best sum of a union that ends with hexamer i, and links[i] the hexamer before it.
        totals, links = np.empty(len(passing)), np.empty(len(passing), np.int64)
        best, best_apart, apart = -1, -1, 0
        for i, start in enumerate(passing):
            while passing[apart] + HEXAMER <= start:
                if best_apart < 0 or totals[apart] > totals[best_apart]:
                    best_apart = apart
                apart += 1
            own = HEXAMER * (sign * activities[start] - bars[exon])
            totals[i], links[i] = own + (totals[best_apart] if best_apart >= 0 else 0.0), best_apart
            for rival in range(apart, i):
                total = totals[rival]
                for position in range(passing[rival] + HEXAMER, start + HEXAMER):
                    total += sign * losses[position] - bars[exon]
                # A hexamer inside the union changes the sum only by rounding, and is kept.
                if total >= totals[i] - 1e-12:
                    totals[i], links[i] = total, rival
            if best < 0 or totals[i] > totals[best]:
                best = i
        while best >= 0:
            is_called[passing[best]] = True
            best = links[best]
    return is_called


@kernel
def _settle(values: Array, starts: Array, ends: Array, ranks: Array) -> tuple[Array, Array, Array]:
    """From the values of one exon after another, keep one for each position that has any."""
    positions, owners = np.empty(len(values), np.int64), np.full(len(values), -1, np.int64)
    kept = np.empty(len(values))
    read = covered = reach = 0  # `covered` counts the distinct positions before `reach`
    for exon in range(len(starts)):
        first = covered - max(reach - starts[exon], 0)
        for i in range(ends[exon] - starts[exon]):
            slot, value = first + i, values[read + i]
            rival = owners[slot]
            if not np.isnan(value) and (
                rival < 0 or (ranks[exon], abs(value)) > (ranks[rival], abs(kept[slot]))
            ):
                positions[slot], owners[slot], kept[slot] = starts[exon] + i, exon, value
        read += ends[exon] - starts[exon]
        covered, reach = max(covered, first + ends[exon] - starts[exon]), max(reach, ends[exon])
    count = 0
    for slot in range(covered):
        if owners[slot] >= 0:
            positions[count], owners[count], kept[count] = positions[slot], owners[slot], kept[slot]
            count += 1
    return positions[:count], owners[:count], kept[:count]
