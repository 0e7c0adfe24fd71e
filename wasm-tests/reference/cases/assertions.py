"""Assert."""

from recorder import op, sample


def cases():
    yield op("Assert", True, ["unseen", sample([2])])
    yield op("Assert", False, ["x is", 1.5, True]).invalid("x is 1.5 true")
    yield op("Assert", False, [[[1, 2], [3, 4]]]).invalid(r"\[\[1, 2\], \[3, \.\.\.\]\]")
    yield op("Assert", False, [["a", "b", "c", "d"]], summarize=-1).invalid(r'"c", "d"\]')
    yield op("Assert", [True], ["a vector"]).invalid("rank 0")
