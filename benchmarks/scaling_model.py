"""A model of what the busiest rank sends in infem's solves on a box of hexahedra, and of the time that this takes.

It follows the rules of src/mesh and src/solvers for the partition and the levels. scaling.py checks it against counts.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import astuple, dataclass

Cells = tuple[int, ...]

DENSE_SIZE = 130
# A cycle smooths each level with four products. A matrix-free one updates the ghosts and then sums them.
PRODUCTS = 4
GATHERED_ENTRIES_A_RANK, MOST_GATHERED_ENTRIES = 2_500, 50_000
# What hypre made of trilinear diffusion on 8 and 64 ranks.
AMG_SHRINKAGE, AMG_ENTRIES_A_ROW = 5.7, 80
# For each new operator and each sparse level, with hypre's own calls.
SET_UP_EXCHANGES, SET_UP_COLLECTIVES = 70, 60


@dataclass(frozen=True)
class Counts:
    exchanges: float = 0
    messages: float = 0
    bytes: float = 0
    collectives: float = 0
    repeated_entries: float = 0  # products with matrix entries that every rank computes

    def __add__(self, other: Counts) -> Counts:
        return Counts(*(a + b for a, b in zip(astuple(self), astuple(other))))

    def __rmul__(self, factor: float) -> Counts:
        return Counts(*(factor * count for count in astuple(self)))


@dataclass(frozen=True)
class Machine:
    """The assumptions, in seconds."""

    name: str
    cells: int  # along a side of each rank's part
    speed: float  # in CPU cores
    latency: float  # of an exchange
    per_byte: float
    per_message: float = 0.3e-6
    per_hop: float = 2e-6  # a collective call takes log2(ranks) of these
    per_entry: float = 0.4e-9  # on one core

    def seconds(self, counts: Counts, ranks: int) -> float:
        return (
            counts.exchanges * self.latency
            + counts.messages * self.per_message
            + counts.bytes * self.per_byte
            + counts.collectives * (self.latency + self.per_hop * math.log2(ranks))
            + counts.repeated_entries * self.per_entry / self.speed
        )


def node_count(cells: Cells, order: int) -> int:
    return math.prod(order * count + 1 for count in cells)


def prime_factors(number: int) -> list[int]:
    factor = next((factor for factor in range(2, number + 1) if number % factor == 0), None)
    return [factor, *prime_factors(number // factor)] if factor else []


def halvings(cells: Cells, ranks: int) -> list[Cells]:
    """The box itself, and the halves that leave enough cells for the ranks."""
    can_halve = all(count % 2 == 0 for count in cells) and math.prod(cells) >= 8 * max(27, 16 * ranks)
    return [cells, *(halvings(tuple(count // 2 for count in cells), ranks) if can_halve else [])]


@dataclass(frozen=True)
class SparseLevel:
    rows: float
    entries: float
    is_amg: bool = False


@dataclass(frozen=True)
class Box:
    cells: Cells
    ranks: int
    # Otherwise AMG starts below the ranks' meshes, and is inverted where it lies at 12 unknowns for each rank.
    gathers: bool = True

    def meshes(self) -> list[Cells]:
        return halvings(self.cells, self.ranks)

    def parts(self) -> Cells:
        """Along each axis. The real cuts have steps unless the ranks divide the cells."""
        parts = [1, 1, 1]
        for factor in prime_factors(self.ranks):
            longest = max((2, 1, 0), key=lambda axis: self.cells[axis] / parts[axis] / (4 if axis == 0 else 1))
            parts[longest] *= factor
        return tuple(parts)

    def round_trip(self, cells: Cells, order: int, value_bytes: int) -> Counts:
        """An update of the ghosts and a sum of them. A shared node has one owner, which all others ask."""
        steps = [order * count / parts for count, parts in zip(cells, self.parts())]
        sides = [{(part > 0, part < parts - 1) for part in range(parts)} for parts in self.parts()]
        messages, values = 0, 0.0
        for place in itertools.product(*sides):
            below, above = zip(*place)
            owned = [count + 1 - has_next for count, has_next in zip(steps, above)]
            held = math.prod(count + 1 for count in steps)
            read = math.prod(count + has_last for count, has_last in zip(owned, below))
            messages = max(messages, 2 ** sum(below) + 2 ** sum(above) - 2)
            values = max(values, held + read - 2 * math.prod(owned))
        return Counts(2, messages, values * value_bytes)

    def sparse_product(self, rows: float, reaches_far: bool) -> Counts:
        """A transfer needs the ranks that touch. AMG's matrices need more as each rank's rows get fewer."""
        own = rows / self.ranks
        touching = math.prod(min(parts, 3) for parts in self.parts()) - 1
        neighbours = max(touching, min(self.ranks - 1, 150 / math.sqrt(max(own, 1)))) if reaches_far else touching
        layers = 3 if reaches_far else 1
        side = own ** (1 / 3)
        values = math.prod(side + layers * min(parts - 1, 2) for parts in self.parts()) - own
        return Counts(1, neighbours, 8 * values)

    def sparse_levels(self) -> list[SparseLevel]:
        """From the ranks' coarsest mesh down to the dense inverse."""
        root = self.meshes()[-1]
        boxes = halvings(root, 1) if self.gathers else [root]
        levels = [SparseLevel(node_count(cells, 1), node_count(cells, 3)) for cells in boxes]
        while levels[-1].rows > DENSE_SIZE:
            rows = levels[-1].rows / AMG_SHRINKAGE
            levels.append(SparseLevel(rows, rows * min(rows, AMG_ENTRIES_A_ROW), is_amg=True))
        return levels

    def is_bottom(self, level: SparseLevel) -> bool:
        if level.rows <= DENSE_SIZE:
            return True
        if self.gathers:
            return level.entries <= min(GATHERED_ENTRIES_A_RANK * self.ranks, MOST_GATHERED_ENTRIES)
        return level.is_amg and level.rows <= 12 * self.ranks

    def split_levels(self) -> tuple[list[SparseLevel], list[SparseLevel]]:
        """Those that are spread over the ranks, and the rest."""
        levels = self.sparse_levels()
        count = next(place for place, level in enumerate(levels) if self.is_bottom(level))
        return levels[:count], levels[count:]

    def below_the_meshes(self) -> Counts:
        """The part of a cycle that is the same for the PDE, the prior and each coarse level of the MAP stage."""
        spread, rest = self.split_levels()
        rows = rest[0].rows
        if self.gathers:
            entries = PRODUCTS * sum(level.entries for level in rest[:-1]) + rest[-1].rows ** 2
            counts = Counts(collectives=1, repeated_entries=entries)
        else:
            counts = Counts(1, self.ranks - 1, 4 * rows, repeated_entries=rows**2 / self.ranks)
        if spread:
            counts += PRODUCTS * self.round_trip(self.meshes()[-1], 1, 4)
        for fine, coarse in zip(spread, [*spread[1:], rest[0]]):
            counts += self.sparse_product(fine.rows, False) + self.sparse_product(coarse.rows, False)
        for level in spread[1:]:
            counts += PRODUCTS * self.sparse_product(level.rows, level.is_amg)
        return counts

    def iteration(self, order: int) -> Counts:
        """Of CG: a product in double precision and a cycle, without the reductions."""
        levels = [(self.cells, 2)] * (order == 2) + [(cells, 1) for cells in self.meshes()]
        counts = self.round_trip(self.cells, order, 8) + self.below_the_meshes()
        for fine, coarse in itertools.pairwise(levels):
            counts += PRODUCTS * self.round_trip(*fine, 4) + self.round_trip(*coarse, 4)
        return counts

    def set_up(self) -> Counts:
        """Of the levels below the meshes, for one operator."""
        counts = Counts()
        for level in self.sparse_levels()[1:]:
            counts += SET_UP_EXCHANGES * self.sparse_product(level.rows, level.is_amg)
            counts += Counts(collectives=SET_UP_COLLECTIVES)
        return counts

    def factorisation_seconds(self) -> float:
        """Of the bottom, by every rank's host: a fit to Eigen's LU of AMG's levels with 1,000 to 8,000 unknowns."""
        _, rest = self.split_levels()
        return 0.45 * math.pow(rest[-1 if self.gathers else 0].rows / 2500, 1.5)
