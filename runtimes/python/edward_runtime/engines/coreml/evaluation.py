"""Evaluating a saved package's own program, where there is no Core ML.

coremltools reads it, checks its types and expands its weights. NumPy computes each operator in
fp32, and the result is rounded to the type that the program gives it. Apple's hardware may fuse
operators and sum in fp16, so its figures will be near these but not equal.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from threading import Lock
from typing import Any

import coremltools as ct
import numpy as np
from coremltools.converters.mil.frontend.milproto.load import load_mil_proto
from coremltools.converters.mil.mil import Function, Operation, Var, types
from numpy.typing import NDArray

from edward_runtime.engines.coreml.functions import Named
from edward_runtime.engines.coreml.half import as_half
from edward_runtime.engines.coreml.operators import EXACT, OPERATORS
from edward_runtime.engines.coreml.package import Package
from edward_runtime.errors import EdwardError

_EXPANSION = "constexpr_blockwise_shift_scale"
_KNOWN = {*OPERATORS, "const", _EXPANSION, "read_state", "write_state"}
_READING = Lock()  # coremltools builds a program on a global stack.

Conversion = Callable[[Any], NDArray[Any]]


class Evaluator:
    name = (
        f"a NumPy evaluation of the package's program, not Core ML (coremltools {ct.__version__})"
    )

    def __init__(self, package: Package) -> None:
        self._package = package
        used = {
            operation.type
            for function in package.model.mlProgram.functions.values()
            for block in function.block_specializations.values()
            for operation in block.operations
        }
        if unknown := sorted(used - _KNOWN):
            raise EdwardError(
                f"{package.path} uses {', '.join(unknown)}, which this release cannot evaluate.\n"
                "Upgrade EDWARD, or run it on macOS."
            )

    def open(self, function: str) -> "_Program":
        model = self._package.model
        if function not in model.mlProgram.functions:
            raise LookupError("the package has no function of that name")
        alone = ct.proto.MIL_pb2.Program(version=model.mlProgram.version)
        alone.functions[function].CopyFrom(model.mlProgram.functions[function])
        with _READING:
            program = load_mil_proto(alone, model.specificationVersion, str(self._package.weights))
        return _Program(program.functions[function])


class _State(dict[str, NDArray[Any]]):
    def read_state(self, name: str) -> NDArray[Any]:
        return self[name]

    def write_state(self, name: str, value: NDArray[Any]) -> None:
        self[name] = as_half(value).reshape(self[name].shape)


@dataclass(frozen=True)
class _Instruction:
    compute: Callable[..., Any]
    """The operator, with its constant arguments."""
    arguments: dict[str, str | list[str]]
    outputs: list[str]
    convert: Conversion | None


class _Program:
    """One function, with all that does not depend on its inputs worked out."""

    def __init__(self, function: Function) -> None:
        self._inputs, self._states = {}, {}
        for name, var in function.inputs.items():
            if types.is_state(var.sym_type):
                self._states[name] = var.sym_type.wrapped_type().get_shape()
            else:
                self._inputs[name] = (var.shape, _conversion(var))
        self._outputs = [var.name for var in function.outputs]
        self._constants: Named = {}
        self._instructions: list[_Instruction] = []
        for operation in function.operations:
            self._add(operation)

    def make_state(self) -> _State:
        return _State({name: np.zeros(shape, np.float32) for name, shape in self._states.items()})

    def predict(self, data: Named, state: _State | None = None) -> Named:
        state = _State() if state is None else state
        values = self._constants | {name: state[name] for name in self._states}
        for name, (shape, convert) in self._inputs.items():
            if data[name].shape != shape:
                raise ValueError(f"{name} has the shape {data[name].shape}, not {shape}")
            values[name] = convert(data[name])
        with np.errstate(all="ignore"):  # Infinities and NaN must reach the caller as values.
            for instruction in self._instructions:
                _execute(instruction, values)
        state.update({name: values[name] for name in self._states})
        return {name: values[name] for name in self._outputs}

    def _add(self, operation: Operation) -> None:
        kind, outputs = operation.op_type, [var.name for var in operation.outputs]
        convert = _conversion(operation.outputs[0])
        if kind == "const":
            self._constants[outputs[0]] = convert(operation.outputs[0].val)
        elif kind == _EXPANSION:
            self._constants[outputs[0]] = convert(operation.materialized_val_inference())
        elif kind == "read_state":
            self._copy(operation.input.name, outputs[0])
        elif kind == "coreml_update_state":  # How coremltools reads `write_state`.
            self._copy(operation.value.name, operation.state.name)
            self._copy(operation.value.name, outputs[0])
        else:
            fixed: dict[str, Any] = {}
            varying: dict[str, str | list[str]] = {}
            for parameter, given in operation.inputs.items():
                if not isinstance(given, Var):
                    varying[parameter] = [var.name for var in given]
                elif given.name in self._constants:
                    fixed[parameter] = self._constants[given.name]
                else:
                    varying[parameter] = given.name
            compute = partial(OPERATORS[kind], **fixed)
            rounding = None if kind in EXACT else convert
            self._instructions.append(_Instruction(compute, varying, outputs, rounding))

    def _copy(self, source: str, target: str) -> None:
        self._instructions.append(
            _Instruction(OPERATORS["identity"], {"x": source}, [target], None)
        )


def _execute(instruction: _Instruction, values: Named) -> None:
    result = instruction.compute(
        **{
            parameter: values[name] if isinstance(name, str) else [values[each] for each in name]
            for parameter, name in instruction.arguments.items()
        }
    )
    if isinstance(result, list):
        values.update(zip(instruction.outputs, result, strict=True))
    else:
        convert = instruction.convert
        values[instruction.outputs[0]] = convert(result) if convert else result


def _conversion(var: Var) -> Conversion:
    if var.dtype == types.fp16:
        return as_half
    return partial(np.asarray, dtype=types.nptype_from_builtin(var.dtype))
