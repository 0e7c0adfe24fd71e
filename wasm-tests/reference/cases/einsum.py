"""Einsum of one and two operands."""

import math
from collections.abc import Iterator

from recorder import SIGNED, Case, Entry, Tolerance, op, sample

TOLERANCES = {"Einsum": Tolerance(4, scale=4)}

SIZES = {"b": 2, "h": 3, "i": 3, "j": 4, "k": 5, "l": 2, "u": 1, "z": 0, "M": 9, "N": 17}

LABELLED = """
    -> i->i i-> ij->ji ij->i ij->j bij->jbi bij->i ii->i ii-> iji->j iij->ji i->ii ij->jii iii->i
    ,-> ,i->i i,i-> i,i->i i,j->ij i,j->ji ij,j->i i,ij->j ij,ij->i ij,ji-> ij,ij->ji
    ij,jk->ik ij,jk->ki ji,jk->ik ij,kj->ik ji,kj->ki MN,Nk->Mk ij,kl->ik ij,jk-> ij,jk->j
    bij,bjk->bik ibj,kjb->kbi bihj,bkhj->bhik bhik,bkhj->bihj ijl,jlk->ik ijl,ljk->ik bi,bj->bij
    ii,ij->j iij,jj->i ij,jk->iik iu,uk->ik uj,ju->u iz,zk->ik zj,jk->zk z-> zi->i
""".split()

ELLIPSES = [
    ("...->...", [2, 3]),
    ("...i->...", [2, 3, 4]),
    ("i...->...i", [2, 3, 4]),
    ("i...i->...", [3, 2, 3]),
    ("...ii->...i", [3, 3]),
    ("...i->i", [3]),
    ("ij->...ji", [2, 3]),
    ("...ij,...jk->...ik", [2, 3, 4], [2, 4, 2]),
    ("...ij,...jk->...ik", [2, 1, 3, 4], [3, 4, 2]),
    ("...ij,...jk->...ik", [1, 3, 4], [2, 4, 2]),
    ("...ij,...jk->...ik", [3, 4], [2, 4, 2]),
    ("...ij,...jk->...ik", [0, 3, 4], [1, 4, 2]),
    ("...j,jk->...k", [2, 3, 4], [4, 2]),
    ("...j,jk->k...", [4], [4, 2]),
    ("A...,AB->B...", [2, 3, 4], [2, 3]),
    ("i...j,j...->...", [2, 3, 1, 4], [4, 2]),
    ("...,...->...", [2, 1], [3]),
    ("...i,j->...", [2, 3], [4]),
    ("...i,i->", [3], [3]),
]


def einsum(equation: str, *shapes: list[int], dtype: str = "float32") -> Case:
    operands = [sample(shape, dtype, seed=i) for i, shape in enumerate(shapes)]
    return op("Einsum", operands, equation=equation)


def cases() -> Iterator[Entry]:
    for equation in LABELLED:
        terms = equation.split("->")[0].split(",")
        yield einsum(equation, *([SIZES[label] for label in term] for term in terms)).smooth()
    for equation, *shapes in ELLIPSES:
        yield einsum(equation, *shapes).smooth()
    for dtype in SIGNED:
        yield einsum("bij,kjb->ik", [2, 3, 4], [2, 4, 2], dtype=dtype)
        yield einsum("iij->i", [3, 3, 2], dtype=dtype)
        yield einsum("ij,ij->i", [3, 4], [3, 4], dtype=dtype)
    yield op("Einsum", [[math.inf, 1], [0, 2.0]], equation="i,j->ij")
    yield einsum("ij,jk->ik", [2, 3], [4, 2]).invalid(r"label j .*float32\[4,2\]")
    yield einsum("ij,jk->ik", [2, 1], [4, 2]).invalid("label j")
    yield einsum("ii->i", [2, 3]).invalid("label i")
    yield einsum("ij->i", [2]).invalid("2 axes")
    yield einsum("i->i", [2, 2]).invalid("1 axes")
    yield einsum("...ij->i", [2]).invalid()
    yield einsum("...i->i", [2, 3]).invalid(r'needs "\.\.\."')
    yield einsum("...,...->...", [2], [3]).invalid("broadcast")
    yield einsum("i->j", [2]).differs(
        "a label with no size is an error", error="InvalidArgument", message="label j"
    )
    yield einsum("i", [2]).invalid("->")
    yield einsum("i->i->i", [2]).invalid("->")
    yield einsum("i,i->i", [2]).invalid()
    yield einsum("i->i", [2], [2]).invalid()
    yield einsum("i,i,i->i", [2], [2], [2]).invalid("one or two")
    yield einsum("i->", [2], dtype="uint8").invalid("uint8")
