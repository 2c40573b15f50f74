"""Calling a package's functions and keeping their state, whichever engine runs them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from edward_runtime.bundle.bundle import Bundle
from edward_runtime.engines.unbatched import Arrays, CachedRow
from edward_runtime.search.backend import Floats

Named = dict[str, NDArray[Any]]


class State(Protocol):
    """What we use of coremltools' `MLState`."""

    def read_state(self, name: str) -> NDArray[Any]: ...

    def write_state(self, name: str, value: NDArray[Any]) -> None: ...


class Model(Protocol):
    """What we use of coremltools' `CompiledMLModel`, which is one function of a package."""

    def make_state(self) -> State: ...

    def predict(self, data: Named, state: Any = None) -> Named: ...


class Executor(Protocol):
    """Core ML itself, or what evaluates a package where there is none."""

    name: str

    def open(self, function: str) -> Model: ...


class Functions:
    """Those of a longer bucket are opened when a sentence first needs them."""

    def __init__(self, bundle: Bundle, executor: Executor) -> None:
        self._bundle, self._executor, self._graphs = bundle, executor, bundle.manifest.graphs
        self._models: dict[str, Model] = {}
        self._lock = Lock()  # A Core ML model serves one thread at a time.
        if not bundle.manifest.limits.buckets:
            raise bundle.damaged("its manifest lists no buckets")
        for graph in ("encode", "step"):
            with self._using(graph, bundle.manifest.limits.buckets[0]):
                pass

    def __call__(
        self, graph: str, bucket: int, inputs: Arrays, state: State | None = None
    ) -> Arrays:
        ports = getattr(self._graphs, graph)
        with self._using(graph, bucket) as model:
            names = (port.name for port in ports.all_inputs)
            outputs = model.predict(dict(zip(names, inputs, strict=True)), state)
            return [np.array(outputs[port.name], np.float32) for port in ports.all_outputs]

    def make_state(self, bucket: int, pasts: Arrays) -> State:
        """One that holds `pasts`, or zeros if there are none."""
        with self._using("step", bucket) as model:
            state = model.make_state()
            for port, past in zip(self._graphs.step.states, pasts, strict=False):
                state.write_state(port.name, past)
            return state

    def read_state(self, bucket: int, state: State) -> Arrays:
        with self._using("step", bucket):
            ports = self._graphs.step.states
            return [np.array(state.read_state(port.name), np.float32) for port in ports]

    @contextmanager
    def _using(self, graph: str, bucket: int) -> Iterator[Model]:
        function = f"{getattr(self._graphs, graph).function}_{bucket}"
        try:
            with self._lock:
                if function not in self._models:
                    self._models[function] = self._executor.open(function)
                yield self._models[function]
        except MemoryError:
            raise
        except Exception as error:  # coremltools' errors share no narrower base class.
            cause = f"{type(error).__name__}: {error}"
            raise self._bundle.damaged(f"its function {function} cannot run ({cause})") from error


@dataclass
class StatefulRow(CachedRow):
    """A row whose cache Core ML keeps. `pasts` only carries it to a fork, or to a longer bucket."""

    call: Functions
    state: State | None = None

    def step(self, token: int) -> Floats:
        if self.position == self.pasts[0].shape[2]:
            self.pasts, self.state = self._cache(), None
            self._make_room()
        bucket = self.mask_1s.shape[1]
        if self.state is None:
            self.state = self.call.make_state(bucket, self.pasts if self.position else ())
        token_1, position_1 = np.array([[token], [self.position]], dtype=np.int32)
        inputs = [token_1, position_1, self.mask_1s, self.direction_1, *self.memories, *self.listed]
        [logits_1v] = self.call("step", bucket, inputs, self.state)
        self.position += 1
        return logits_1v

    def fork(self) -> "StatefulRow":
        return replace(self, pasts=self._cache(), state=None)

    def _cache(self) -> Arrays:
        if self.state is None:
            return self.pasts
        return self.call.read_state(self.mask_1s.shape[1], self.state)
