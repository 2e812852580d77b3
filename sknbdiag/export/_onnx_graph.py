"""An ONNX graph, built up an operator at a time. It knows nothing of the model."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from onnx import ModelProto, ValueInfoProto, helper, numpy_helper

from .._version import __version__

#: These date from 2021, so that a service need not have a new runtime.
_OPSETS, _IR_VERSION = {"": 15, "ai.onnx.ml": 2}, 8


@dataclass(frozen=True)
class Tensor:
    """A value in a graph. Arithmetic on it adds operators to that graph.

    ONNX converts no types, so a Python int goes with int64, and a float with double.
    """

    graph: "Graph"
    name: str

    def __add__(self, other: Any) -> "Tensor":
        return self.graph.apply("Add", self, other)

    def __sub__(self, other: Any) -> "Tensor":
        return self.graph.apply("Sub", self, other)

    def __mul__(self, other: Any) -> "Tensor":
        return self.graph.apply("Mul", self, other)

    def __mod__(self, other: int) -> "Tensor":
        return self.graph.apply("Mod", self, other)

    def __floordiv__(self, other: int) -> "Tensor":
        # Div rounds a negative integer up, so the remainder is taken off first.
        return self.graph.apply("Div", self - self % other, other)

    def astype(self, dtype: Any) -> "Tensor":
        return self.graph.apply("Cast", self, to=_element_type(dtype))

    def sum(self) -> "Tensor":
        """Sum over the first axis."""
        return self.graph.apply("ReduceSum", self, [0], keepdims=0)


class Graph:
    """Collects inputs, operators and outputs. No operator takes a ``reserved`` name."""

    def __init__(self, reserved: Iterable[str]) -> None:
        taken = set(reserved)
        self._names = (name for n in count() if (name := f"_{n}") not in taken)
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def input(self, name: str, dtype: Any, description: str) -> Tensor:
        """Add an input of the shape (rows, 1)."""
        self._inputs.append(_described(name, dtype, [1], description))
        return Tensor(self, name)

    def output(
        self, name: str, value: Tensor, dtype: Any, shape: list[int], description: str
    ) -> None:
        """Add an output of the shape (rows, *shape)."""
        self._nodes.append(helper.make_node("Identity", [value.name], [name], name))
        self._outputs.append(_described(name, dtype, shape, description))

    def apply(self, operator: str, *arguments: Any, **attributes: Any) -> Tensor:
        """Add an operator. An argument that is no `Tensor` becomes a constant."""
        names = [self._name_of(argument) for argument in arguments]
        result = next(self._names)
        # onnxruntime 1.18 fails to merge operators that have no names of their own.
        node = helper.make_node(operator, names, [result], result, **attributes)
        self._nodes.append(node)
        return Tensor(self, result)

    def take(self, table: Any, index: Any) -> Tensor:
        """Return ``table[index]``."""
        return self.apply("Gather", table, index)

    def _name_of(self, argument: Any) -> str:
        if isinstance(argument, Tensor):
            return argument.name
        array = np.asarray(argument)
        if (
            not isinstance(argument, np.ndarray | np.generic)
            and array.dtype.kind == "i"
        ):
            array = array.astype(np.int64)  # numpy 1 has 32 bits on Windows
        self._constants.append(numpy_helper.from_array(array, next(self._names)))
        return str(self._constants[-1].name)

    def model(self, name: str, metadata: dict[str, str]) -> ModelProto:
        """Return the finished model."""
        domains = {node.domain for node in self._nodes}
        model = helper.make_model(
            helper.make_graph(
                self._nodes, name, self._inputs, self._outputs, self._constants
            ),
            opset_imports=[helper.make_opsetid(d, _OPSETS[d]) for d in sorted(domains)],
            ir_version=_IR_VERSION,
            producer_name="sknbdiag",
            producer_version=__version__,
        )
        helper.set_model_props(model, metadata)
        return model


def _element_type(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def _described(
    name: str, dtype: Any, shape: list[int], description: str
) -> ValueInfoProto:
    return helper.make_tensor_value_info(
        name, _element_type(dtype), ["rows", *shape], description
    )
