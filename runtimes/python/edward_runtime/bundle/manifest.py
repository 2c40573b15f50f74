"""The content of a bundle's manifest.json."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

FORMAT_VERSION = 2
"""The newest. It adds `native`, a recurrent step, `source_vocabulary` and `target_prefixes`."""
MANIFEST_FILE = "manifest.json"
_MOST_OF_ANYTHING = 1 << 24  # Far beyond any model.

Version = Annotated[str, Meta(pattern=r"^\d{1,9}(\.\d{1,9})*$")]


class File(Struct, frozen=True):
    bytes: int
    sha256: str


class Port(Struct, frozen=True):
    """One input or output of a graph. A word in its shape names a dimension that may vary."""

    name: str
    dtype: str
    shape: tuple[int | str, ...]


class Graph(Struct, frozen=True, omit_defaults=True):
    file: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    function: str | None = None
    """Its name in a file that holds several; with buckets, there is one NAME_BUCKET for each."""
    states: tuple[Port, ...] = ()
    """What the engine keeps from one call to the next."""
    in_place: bool = False
    """Whether a host may bind one buffer as both a past input and its present output."""
    source_multiple: Annotated[int, Meta(gt=0)] = 1
    """Sources are padded to a multiple of this, or to `max_length`, even when alone."""
    word_inputs: tuple[Port, ...] = ()
    word_outputs: tuple[Port, ...] = ()
    """A shortlist's ports, which follow the others and have no batch axis. They are listed apart
    so that a runtime that predates them reads on, as far as `least_runtime_version`."""

    @classmethod
    def of(cls, file: str, inputs: Iterable[Port], outputs: Iterable[Port], **rest: Any) -> "Graph":
        """From all its ports. A shortlist's are those whose names begin with "word"."""
        plain: dict[str, tuple[Port, ...]] = {}
        for side, ports in (("inputs", tuple(inputs)), ("outputs", tuple(outputs))):
            plain[side] = tuple(port for port in ports if not port.name.startswith("word"))
            rest[f"word_{side}"] = tuple(port for port in ports if port not in plain[side])
        return cls(file, plain["inputs"], plain["outputs"], **rest)

    @property
    def cells(self) -> tuple[Port, ...]:
        """A recurrent decoder's pasts, which a step replaces. Attention has none."""
        return tuple(port for port in self.inputs if port.name.startswith("past_cell"))

    @property
    def all_inputs(self) -> tuple[Port, ...]:
        return self.inputs + self.word_inputs

    @property
    def all_outputs(self) -> tuple[Port, ...]:
        return self.outputs + self.word_outputs


class Graphs(Struct, frozen=True, omit_defaults=True):
    encode: Graph
    step: Graph
    roster: Graph | None = None
    """A step that averages over several noisy routings."""

    def check_ports(self) -> None:
        cache, step = len(self.encode.outputs), self.step
        for cell in step.cells:
            match cell.shape:
                case (_, 1, 1, int(size)) if 0 < size <= _MOST_OF_ANYTHING:
                    continue
            raise ValueError("step has a cell that is not [batch, 1, 1, size]")
        passed = 0 if step.states else len(step.cells) or cache
        fits = (len(step.inputs), len(step.outputs)) == (4 + cache + passed, 1 + passed)
        if not fits or step.word_inputs != self.encode.word_outputs:
            raise ValueError("step's inputs and outputs do not fit encode's")


class LeastEngine(Struct, frozen=True):
    """The engine that runs the graphs, and its oldest release that does."""

    name: str
    least_version: Version


class Delegation(Struct, frozen=True):
    """How much of the graphs the engine's fast backend took."""

    backend: str
    matmul_share: float
    """Of the weights that are multiplied by."""
    fallbacks: tuple[str, ...]
    """The operators left to the engine's plain kernels."""


class VariantInfo(Struct, frozen=True, omit_defaults=True):
    width: int
    routing: str
    total_parameters: int
    active_parameters: int
    active_experts: float
    decoder_layers: int | None = None
    """How many were kept; None for all."""
    max_experts: int | None = None
    """The most routed experts that a token runs; None for all that its router picks."""
    alpha: float | Literal["token"] | None = None
    """The factor on the routed experts' sum; with "token", each token's own."""
    router: Literal["threshold", "top_k"] = "threshold"
    """It decides which noise a roster takes."""


class Shortlist(Struct, frozen=True):
    file: str
    words: Annotated[int, Meta(gt=0)]
    """How many are scored for a sentence."""


class RosterDefaults(Struct, frozen=True):
    """How the bundle translates unless it is told otherwise."""

    routings: Annotated[int, Meta(gt=0)]
    temperatures: tuple[Annotated[float, Meta(ge=0)], ...]
    """One for each decoder layer."""
    seed: Annotated[int, Meta(ge=0)] = 0


class Limits(Struct, frozen=True, omit_defaults=True):
    max_length: Annotated[int, Meta(ge=2)]
    """Most tokens in a sentence, its end token and any prefix included."""
    buckets: tuple[Annotated[int, Meta(gt=0)], ...] = ()
    """The lengths that the graphs take, rising; none if they take any."""

    def __post_init__(self) -> None:
        if self.buckets and list(self.buckets) != sorted({*self.buckets, self.max_length}):
            raise ValueError("the buckets must rise, and hold max_length")


class Origin(Struct, frozen=True):
    """The checkpoint that the bundle was cut from."""

    name: str
    sha256: str
    location: str | None = None
    """Where it lay as seen from the bundle. Only bundles of earlier releases say so."""


class Validation(Struct, frozen=True, kw_only=True):
    """The gate's figures. Fractions run from 0 to 1, and a delta is the bundle's gain."""

    passed: bool
    failures: tuple[str, ...]
    executed_with: str
    corpus: str
    sentences: int
    identical_fraction: float
    top1_agreement: float
    close_logits_fraction: float
    median_kl: float | None
    """None if the logits were not finite."""
    chrf: float
    bleu: float
    chrf_delta: float
    bleu_delta: float
    cut_chrf_delta: float
    """The reference at this width, against the uncut model."""
    total_chrf_delta: float
    """The bundle, against the uncut model."""
    long_sentences: int | None = None
    """Those of 15 words or more."""
    collapsed: int | None = None
    """The long ones that score under 35 chrF against the reference's translation."""
    directions: dict[str, "Validation"] = {}
    """The same figures for each direction, which must pass on its own."""


class Manifest(Struct, frozen=True, kw_only=True):
    kind: Literal["bundle"] = "bundle"
    format_version: int = 1
    """The oldest that has all it needs, so that older runtimes run what they can."""
    least_runtime_version: Version
    target: str
    precision: str
    engine: LeastEngine
    variant: VariantInfo
    directions: Annotated[tuple[str, ...], Meta(min_length=1)]
    """A graph's `direction` input is an index into this list."""
    limits: Limits
    vocabulary: str
    source_vocabulary: str | None = None
    """The sources' own pieces, which leaves `vocabulary` to the targets."""
    segmenters: tuple[str, str] | None = None
    """SentencePiece models that cut a source and a target into pieces of `vocabulary`."""
    prefixes: tuple[tuple[str, ...], ...] = ()
    """For each direction, the pieces that go before a source's own; or none at all."""
    target_prefixes: tuple[tuple[str, ...], ...] = ()
    """Likewise, the pieces that the decoder is fed after its start."""
    text_rules: str
    """The file of tables for text handling."""
    graphs: Graphs
    shortlist: Shortlist | None = None
    roster: RosterDefaults | None = None
    delegation: Delegation | None = None
    checkpoint: Origin
    licence: str
    credits: tuple[str, ...]
    training_pairs: dict[str, int] = {}
    """For each direction, the pairs that the model was trained on, where that is known."""
    validation: Validation | None
    files: dict[str, File]

    def __post_init__(self) -> None:
        if not {len(self.prefixes), len(self.target_prefixes)} <= {0, len(self.directions)}:
            raise ValueError("it needs as many prefixes as directions")
        prefixes = self.prefixes + self.target_prefixes
        if any(len(prefix) + 1 >= self.limits.max_length for prefix in prefixes):
            raise ValueError("a prefix leaves no room for a sentence")
        if self.roster and not self.graphs.roster:
            raise ValueError("it has a roster's settings, but no graph for one")
        if self.target == "native":  # Its graphs are the engine's own code, and have no ports.
            if self.graphs.roster:
                raise ValueError("a native bundle has no graph for a roster")
            return
        self.graphs.check_ports()
        if len(self.graphs.encode.word_inputs) != bool(self.shortlist):
            raise ValueError("its shortlist does not fit encode's inputs")
