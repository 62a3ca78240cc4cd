"""The few calls to HiGHS: a linear relaxation that is solved again and again, and one MIP."""

import highspy
import numpy as np

from setcat_bayes.cat.constraints.linear import TOLERANCE, Matrix
from setcat_bayes.cat.progress import Mask
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.jit import kernel

INTEGER_TOLERANCE = 1e-6
MIP_SECONDS = 120.0

_PRIMAL_SIMPLEX = 4
_OPTIMAL = highspy.HighsModelStatus.kOptimal


class Relaxation:
    """Maximise over ``lower <= x <= upper``; each solve starts from the last one's basis."""

    def __init__(self, matrix: Matrix, objective: Floats, lower: Floats, upper: Floats) -> None:
        self._highs = _model(matrix, objective, lower, upper, integer=False)
        self._highs.setOptionValue("presolve", "off")
        self._columns = np.arange(matrix.n_columns, dtype=np.int32)

    def expect_new_objectives(self) -> None:
        """Use the primal simplex method, whose basis stays feasible when only costs change."""
        self._highs.setOptionValue("simplex_strategy", _PRIMAL_SIMPLEX)

    def set_objective(self, objective: Floats) -> None:
        self._highs.changeColsCost(len(objective), self._columns, objective)

    def set_bounds(self, lower: Floats, upper: Floats) -> None:
        self._highs.changeColsBounds(len(lower), self._columns, lower, upper)

    def solve(self) -> Floats | None:
        self._highs.run()
        if self._highs.getModelStatus() != _OPTIMAL:
            return None
        return np.fromiter(self._highs.getSolution().col_value, np.float64, len(self._columns))

    def row_prices(self) -> Floats:
        return np.array(self._highs.getSolution().row_dual)


def rounded(matrix: Matrix, x: Floats) -> Mask | None:
    """The 0/1 point that ``x`` stands for, if it is one and keeps every constraint."""
    chosen = x > 0.5
    return chosen if _is_whole_and_holds(x, *matrix[:5]) else None


@kernel()
def _is_whole_and_holds(
    x: Floats, row: Indices, column: Indices, value: Floats, lower: Floats, upper: Floats
) -> bool:
    for share in x:
        if INTEGER_TOLERANCE < share < 1 - INTEGER_TOLERANCE:
            return False
    activity = np.zeros(len(lower))
    for entry in range(len(row)):
        if x[column[entry]] > 0.5:
            activity[row[entry]] += value[entry]
    holds = True
    for r in range(len(lower)):
        holds &= lower[r] - TOLERANCE <= activity[r] <= upper[r] + TOLERANCE
    return holds


def any_solution(matrix: Matrix, lower: Floats, upper: Floats) -> Mask | None:
    """Some 0/1 point that keeps the constraints, or None if it is proven that there is none."""
    highs = _model(matrix, np.zeros(matrix.n_columns), lower, upper, integer=True)
    highs.setOptionValue("time_limit", MIP_SECONDS)
    highs.setOptionValue("mip_feasibility_tolerance", 1e-9)
    highs.run()
    status = highs.getModelStatus()
    if status == highspy.HighsModelStatus.kInfeasible:
        return None
    if status == _OPTIMAL:
        chosen = rounded(matrix, np.array(highs.getSolution().col_value))
        if chosen is not None:
            return chosen
    raise InputError(
        f"The solver could not tell within {MIP_SECONDS:g} s whether any test keeps the "
        "blueprint. Loosen its tightest rules, such as sums that must be met exactly."
    )


def _model(
    matrix: Matrix, objective: Floats, lower: Floats, upper: Floats, *, integer: bool
) -> highspy.Highs:
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    status = highs.passModel(
        matrix.n_columns,
        len(matrix.lower),
        len(matrix.value),
        int(highspy.MatrixFormat.kColwise),
        int(highspy.ObjSense.kMaximize),
        0.0,
        objective,
        lower,
        upper,
        matrix.lower,
        matrix.upper,
        matrix.starts().astype(np.int32),
        matrix.row.astype(np.int32),
        matrix.value,
        np.full(matrix.n_columns, integer, dtype=np.int32),
    )
    if status == highspy.HighsStatus.kError:
        raise RuntimeError("HiGHS refused the shadow test's model.")
    return highs
