"""Names for the array types that cross function boundaries."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any  # one element of a structured array, as compiled code sees it: `row.integral`
