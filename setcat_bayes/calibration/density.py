"""A declared model as one compiled function of a flat, unconstrained vector."""

from typing import Any

import numpy as np
import pytensor
from numpy.typing import NDArray
from pytensor.graph import graph_inputs

from setcat_bayes.calibration.compiling import compile_graph, load_graph
from setcat_bayes.calibration.declaration import Declaration

type Floats = NDArray[np.float64]

_OFF = np.zeros(1, dtype=np.int64)


class Density:
    """The log posterior with its gradient, and the model's quantities at a point."""

    def __init__(self, declaration: Declaration) -> None:
        self.declaration = declaration
        model = declaration.model
        added = {variable.name: variable for variable in declaration.additions()}
        initial = model.initial_point() if added else {}
        start = [
            declaration.starts[value]
            if value in declaration.starts
            else np.asarray(initial[value.name], dtype=float)
            for value in model.value_vars
        ]
        self.start = np.concatenate([values.ravel() for values in start])
        ends = np.cumsum([values.size for values in start])
        self._blocks = [
            (slice(end - values.size, end), values.shape)
            for end, values in zip(ends, start, strict=True)
        ]
        self._values = model.value_vars
        self._groups = {
            "kept": declaration.kept | added,
            "crowd": declaration.crowd,
            "moments": declaration.crowd_moments,
            "scales": {value.name: scale for value, (_, scale) in declaration.centred.items()},
        }
        wanted = [tensor for group in self._groups.values() for tensor in group.values()]
        outputs = [model.logp(), *model.replace_rvs_by_values(wanted)]
        self._data = [
            source
            for source in graph_inputs(outputs)
            if isinstance(source, pytensor.compile.SharedVariable)
        ]
        build = compile_graph if declaration.is_extended else load_graph
        self._function = build(outputs, self._values, self._data)
        self.refresh()

    def __len__(self) -> int:
        return len(self.start)

    def refresh(self) -> None:
        """Take up the present values of the model's shared variables."""
        self._on = [source.get_value(borrow=True) for source in self._data]
        self._off = [
            _OFF if source is self.declaration.active else value
            for source, value in zip(self._data, self._on, strict=True)
        ]

    def _call(self, point: Floats, data: list[Any]) -> tuple[Any, ...]:
        blocks = [point[place].reshape(shape) for place, shape in self._blocks]
        return self._function(*blocks, *data)

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        results = self._call(point, self._on)
        return float(results[0]), np.concatenate(results[1 : 1 + len(self._blocks)], axis=None)

    def quantities(
        self, point: Floats, *, likelihood: bool = False
    ) -> dict[str, dict[str, Floats]]:
        """Flat values by group and name. The ``moments`` are there only with the likelihood."""
        results = iter(self._call(point, self._on if likelihood else self._off))
        for _ in range(1 + len(self._blocks)):
            next(results)
        return {
            group: {name: np.array(next(results), dtype=float).ravel() for name in tensors}
            for group, tensors in self._groups.items()
        }

    @property
    def unscaled(self) -> NDArray[np.int64]:
        """The coordinates that no partial centring has brought near unit spread."""
        centred = self.declaration.centred
        return np.concatenate(
            [np.zeros(0, dtype=np.int64)]
            + [
                np.arange(place.start, place.stop)
                for value, (place, _) in zip(self._values, self._blocks, strict=True)
                if value not in centred
            ]
        )

    def recentre(self, point: Floats) -> Floats:
        """Centre the model's effects where they are at ``point``; return its new coordinates."""
        scales, point = self.quantities(point)["scales"], point.copy()
        for value, (place, _) in zip(self._values, self._blocks, strict=True):
            if value in self.declaration.centred:
                centring = self.declaration.centred[value][0]
                point[place] = centring.recentre(point[place], scales[value.name])
        self.refresh()
        return point
