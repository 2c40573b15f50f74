"""edward.h, through ctypes."""

import ctypes as c
from enum import IntEnum
from itertools import count

import edward_runtime


class Status(IntEnum):
    OK = 0
    CANCELLED = 1
    BAD_ARGUMENT = 2
    DAMAGED = 3
    UNSUPPORTED = 4
    OUT_OF_MEMORY = 5
    FAILED = 6
    OTHER_LANGUAGE = 7


class Refused(Exception):
    def __init__(self, status, message):
        super().__init__(f"{status.name}: {message}")


def struct(**fields):
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


def sized(kind, **fields):
    return kind(c.sizeof(kind), **fields)


Pointer, Size, Call = c.c_void_p, c.c_size_t, c.CFUNCTYPE
Text = struct(data=Pointer, size=Size)
File = struct(data=Pointer, size=Size, handle=Pointer)
Ids = c.POINTER(c.c_int32)
Source = struct(ids=Ids, length=Size, direction=c.c_int32, words=Ids, word_count=Size)
Files = struct(
    struct_size=Size,
    context=Pointer,
    open=Call(c.c_int, Pointer, c.c_char_p, c.POINTER(File)),
    close=Call(None, Pointer, c.POINTER(File)),
    release=Call(None, Pointer),
    archive=c.c_char_p,
)
Backend = struct(
    struct_size=Size,
    context=Pointer,
    target=c.c_char_p,
    name=c.c_char_p,
    load=Call(Pointer, Pointer, Text, c.POINTER(Files), c.c_int),
    begin=Call(Pointer, Pointer, c.POINTER(Source), c.POINTER(Pointer)),
    step=Call(Pointer, Pointer, Pointer, c.c_int32, c.POINTER(c.c_float), Size),
    fork=Call(Pointer, Pointer, Pointer, c.POINTER(Pointer)),
    end=Call(None, Pointer, Pointer),
    release=Call(None, Pointer),
    spawn=Call(Pointer, Pointer),
)
LoadOptions = struct(
    struct_size=Size,
    threads=c.c_int,
    manifest_sha256=c.c_char_p,
    files=c.POINTER(Files),
    backend=c.POINTER(Backend),
    memory_limit=Size,
    detector=c.c_char_p,
    detector_files=c.POINTER(Files),
    no_cache=Size,
)
Bundle = struct(name=c.c_char_p, files=c.POINTER(Files), manifest_sha256=c.c_char_p)
Stretch = Size * 2
Sentence = struct(
    source=Stretch, target=Stretch, confidence=c.c_double, alternatives=c.POINTER(Text), count=Size
)
Details = struct(text=Text, sentences=c.POINTER(Sentence), count=Size)
IsCancelled, Receiver = Call(c.c_int, Pointer), Call(c.c_int, Pointer, Text)
Options = struct(
    struct_size=Size,
    direction=c.c_char_p,
    beam=c.c_int,
    raw=c.c_int,
    glossary=Pointer,
    is_cancelled=IsCancelled,
    context=Pointer,
    format=c.c_char_p,
    utf16_ranges=Size,
)


def text_of(text):
    content = text.encode() if isinstance(text, str) else text
    return Text(c.cast(c.create_string_buffer(content), Pointer), len(content))


def texts_of(texts):
    return (Text * len(texts))(*map(text_of, texts))


def read(text):
    return c.string_at(text.data, text.size).decode()


def callbacks(kind, host, **fields):
    """A struct whose callbacks are `host`'s methods of the same names."""
    named = {name: call(getattr(host, name)) for name, call in kind._fields_ if hasattr(host, name)}
    return c.pointer(sized(kind, **named, **fields))


class Assets:
    """A host's files, each `shift` bytes past an aligned address, as an app's assets may lie."""

    def __init__(self, contents, shift=4):
        self.shift = shift
        self.buffers = {
            name: c.create_string_buffer(bytes(shift) + data) for name, data in contents.items()
        }
        self.lent = self.releases = 0
        self.struct = callbacks(Files, self)

    @classmethod
    def of(cls, folder, shift):
        return cls({path.name: path.read_bytes() for path in folder.iterdir()}, shift)

    def open(self, _, name, file):
        if (buffer := self.buffers.get(name.decode())) is None:
            return 1
        file[0] = File(c.addressof(buffer) + self.shift, len(buffer) - self.shift - 1)
        self.lent += 1
        return 0

    def close(self, _, file):
        self.lent -= 1

    def release(self, _):
        self.releases += 1


class Scripted:
    """A host's backend, which writes the ids that `answer(source_ids)` gives, to the last."""

    def __init__(self, answer, second_choice=0):
        self.answer, self.rows, self.numbers = answer, {}, count(1)
        self.second_choice = second_choice
        self.fault, self.releases = None, 0
        self.struct = callbacks(Backend, self, target=b"scripted", name=b"a script")

    def load(self, _, manifest, files, threads):
        self.manifest, self.threads, files, file = read(manifest), threads, files[0], File()
        self.unlisted_status = files.open(files.context, b"other.json", file)
        files.open(files.context, b"text.json", file)
        self.rules = c.string_at(file.data, file.size)
        files.close(files.context, file)

    def begin(self, _, source, row):
        row[0] = next(self.numbers)
        self.rows[row[0]] = self.answer(source[0].ids[: source[0].length])

    def step(self, _, row, token, logits, size):
        if self.fault:
            return c.cast(self.fault, Pointer).value
        c.memset(logits, 0, 4 * size)
        logits[self.second_choice] = 1
        logits[self.rows[row][0]] = 50
        self.rows[row] = self.rows[row][1:] or self.rows[row]
        return None

    def fork(self, _, row, copy):
        copy[0] = next(self.numbers)
        self.rows[copy[0]] = self.rows[row]

    def end(self, _, row):
        del self.rows[row]

    def release(self, _):
        self.releases += 1


class Library:
    def __init__(self, path):
        self.raw = c.CDLL(str(path))
        self.raw.edward_last_error.restype = self.raw.edward_version.restype = c.c_char_p

    def call(self, name, *arguments):
        if status := getattr(self.raw, f"edward_{name}")(*arguments):
            raise Refused(Status(status), self.raw.edward_last_error().decode())

    def take(self, text):
        content = read(text)
        self.raw.edward_free(Pointer(text.data))
        return content

    def open(self, bundle="assets", **options):
        handle = Pointer()
        self.call("open", str(bundle).encode(), _load_options(**options), c.byref(handle))
        return Native(self, handle, options)

    def open_several(self, assets, **options):
        handle, lent = Pointer(), [Bundle(b"assets", each.struct) for each in assets]
        bundles = (Bundle * len(lent))(*lent), Size(len(lent))
        self.call("open_several", *bundles, _load_options(**options), c.byref(handle))
        return Native(self, handle, (assets, options))

    def can_run(self, manifest, **options):
        self.call("can_run", text_of(manifest), _load_options(**options))


def _load_options(threads=0, sha256=None, **others):
    fields = {name: getattr(value, "struct", value) for name, value in others.items()}
    expected = None if sha256 is None else sha256.encode()
    return c.byref(sized(LoadOptions, threads=threads, manifest_sha256=expected, **fields))


class Native:
    """An open translator, with the methods of Python's."""

    def __init__(self, library, handle, hosts):
        self.library, self.handle, self.hosts = library, handle, hosts

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.library.raw.edward_close(self.handle)

    def translate(self, text, *options, **named):
        return self.translate_batch([text], *options, **named)[0]

    def translate_batch(self, texts, *options, **named):
        out = (Text * len(texts))()
        self._call("translate_batch", [texts_of(texts), Size(len(texts))], [out], *options, **named)
        return list(map(self.library.take, out))

    def stream(self, text, *options, receive=lambda piece: 0, **named):
        pieces = []
        receiver = Receiver(lambda _, piece: pieces.append(read(piece)) or receive(pieces[-1]) or 0)
        self._call("stream", [text_of(text)], [receiver, None], *options, **named)
        return pieces

    def translate_detailed(self, text, *options, **named):
        block = c.POINTER(Details)()
        self._call("translate_detailed", [text_of(text)], [c.byref(block)], *options, **named)
        sentences = tuple(
            edward_runtime.Sentence(
                tuple(each.source),
                tuple(each.target),
                each.confidence,
                tuple(map(read, each.alternatives[: each.count])),
            )
            for each in block[0].sentences[: block[0].count]
        )
        details = edward_runtime.Details(read(block[0].text), sentences)
        self.library.raw.edward_free(block)
        return details

    def detect(self, text, **named):
        language = Text()
        self._call("detect", [text_of(text)], [c.byref(language)], **named)
        return self.library.take(language) or None

    @property
    def problems(self):
        listed = Text()
        self.library.call("problems", self.handle, c.byref(listed))
        return tuple(filter(None, self.library.take(listed).split("\n\n")))

    def tokenize(self, text):
        ids, size = Ids(), Size()
        self.library.call("tokenize", self.handle, text_of(text), c.byref(ids), c.byref(size))
        found = ids[: size.value]
        self.library.raw.edward_free(ids)
        return found

    def _call(
        self, name, before, after, direction=None, beam=0, glossary=None, cancel=None, **more
    ):
        terms = Pointer()
        if glossary is not None:
            sides = texts_of(list(glossary)), texts_of(list(glossary.values()))
            self.library.call("glossary_new", *sides, Size(len(glossary)), c.byref(terms))
        more["format"] = more.get("format", "text").encode()
        options = sized(Options, beam=beam, glossary=terms, **more)
        options.direction = direction and direction.encode()
        if cancel:
            options.is_cancelled = IsCancelled(lambda _: cancel())
        try:
            self.library.call(name, self.handle, *before, c.byref(options), *after)
        finally:
            self.library.raw.edward_glossary_free(terms)
