"""edward-run, and the five lines of docs/apps.md."""

import re
import subprocess
from hashlib import sha256

import msgspec
import pytest

from edward.starter import starter_sentences
from edward_bench import Benchmark
from edward_runtime import Translator
from edward_runtime.bundle.bundle import Bundle

from .conftest import ROOT, TINY


@pytest.fixture
def run(built):
    def edward_run(*arguments, stdin=b""):
        command = [built("native") / "edward-run", *arguments]
        return subprocess.run(command, input=stdin, capture_output=True)

    return edward_run


def test_one_line_comes_out_for_each_line_in(run, bundle_for):
    lines = ["Wo ist der Bahnhof?", "", "Gut.\u2028Danke 👩🏽‍🚀\0", "Ich mag Kaffee."]
    stdin = "".join(f"{line}\r\n" for line in lines).encode("utf-8-sig")
    done = run(bundle_for(), "--direction", "de-en", stdin=stdin)
    wanted = Translator.load(bundle_for()).translate_batch(lines, "de-en")
    assert (done.returncode, done.stderr, done.stdout.decode().split("\n")) == (
        0,
        b"",
        [*wanted, ""],
    )


@pytest.mark.parametrize(
    ("saved_as", "ending", "named"),
    [("utf-16", "\r\n", "koi8-r"), ("utf-8-sig", "\r", "latin1"), ("cp1252", "\n", "latin-1")],
)
def test_text_is_read_by_its_mark_or_else_its_named_encoding(saved_as, ending, named, run):
    text, command = "fünf\n\n€ 5\n" + "€\n" * 20_000, (TINY, "--direction=de-en")
    saved = text.replace("\n", ending).encode(saved_as)
    done = run(*command, "--encoding", named, stdin=saved)
    assert done.stdout == run(*command, stdin=text.encode()).stdout
    assert done.stdout.count(b"\n") == 20_003


@pytest.mark.parametrize("name", ["README.md", "manifest.json"])
def test_crlf_endings_from_git_are_named(run, own_bundle, name):
    pinned = sha256((own_bundle / "manifest.json").read_bytes()).hexdigest()
    (own_bundle / name).write_bytes((own_bundle / name).read_bytes().replace(b"\n", b"\r\n"))
    done = run(own_bundle, "--sha256", pinned)
    assert done.returncode == 2 and f"{name} was given CRLF".encode() in done.stderr


def test_a_closed_stdin_is_refused(built):
    command = ["sh", "-c", '"$@" <&-', "sh", built("native") / "edward-run", TINY]
    done = subprocess.run(command, capture_output=True)
    assert done.returncode == 2 and b"stdin is closed" in done.stderr


def test_a_line_is_answered_before_the_next_is_written(built):
    command = [built("native") / "edward-run", TINY, "--direction", "de-en"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as runner:
        runner.stdin.write(b"eins zwei\n")
        answer = runner.stdout.readline().decode()
    assert answer == Translator.load(TINY).translate("eins zwei", "de-en") + "\n"


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        ([], b"", "give one bundle"),
        ([TINY, "--colour"], b"", "there is no option --colour"),
        ([TINY, "-x"], b"", "there is no option -x"),
        ([TINY, "--raw=1"], b"", "--raw takes no value"),
        ([TINY, "--batch-size=2"], b"", "need --profile"),
        ([TINY, "--beam"], b"", "--beam needs a value"),
        ([TINY, "--threads", "2x"], b"", "--threads takes a number above zero, not '2x'"),
        ([TINY, "--threads", "1025"], b"", "cannot run on 1025 threads"),
        ([TINY], b"", "no direction was given"),
        ([TINY / "nowhere"], b"", "nowhere is not a folder"),
        ([ROOT / "docs"], b"", "has no manifest.json"),
        ([TINY, "--sha256", "0" * 64], b"", "is not the expected bundle"),
        ([TINY, "--direction=de-en"], b"eins\nf\xfcnf\n", "line 2 of the input is not UTF-8"),
        ([TINY, "--direction=de-en"], b"eins\n\xed\xa0\xbd\n", "line 2 of the input is not"),
        ([TINY, "--direction=de-en"], b"eins\n\xc0\x80\n", "line 2 of the input is not"),
        ([TINY, "--direction=de-en"], b"a" * 3_000_000, "line 1 of the input is longer than"),
        ([TINY, "--direction=de-en"], "eins\n".encode("utf-16-le"), "line 1 .* zero byte"),
        ([TINY, "--direction=de-en"], b"a\nb\nc\0\n\0d\0\n\0", "line 4 .* zero byte"),
        ([TINY, "--direction=de-en"], "eins".encode("utf-16")[:-1], "line 1 .* not UTF-16LE"),
        ([TINY, "--direction=de-en", "--encoding=cp1252"], b"a\n\x81", "line 2 .* not cp1252"),
        ([TINY, "--direction=de-en", "--encoding=morse"], b"", "the encoding 'morse'"),
        ([TINY, "--profile"], b"12\n", "no words to translate"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_exits_2_with_a_way_out(run, arguments, stdin, message):
    done = run(*arguments, stdin=stdin)
    assert (done.returncode, done.stdout) == (2, b"")
    assert re.fullmatch(f"error: .*{message}.*\n.+\n", done.stderr.decode())


def test_the_profile_is_a_benchmark(run, bundle_for):
    stdin = "\n \n".join(starter_sentences("de-en")[:5]).encode()
    done = run(
        bundle_for(), "--profile", "--batch-size=2", "--device", 'a "b"', "--emulated", stdin=stdin
    )
    document = msgspec.json.decode(done.stdout, type=Benchmark)
    assert (document.device.name, document.device.emulated, document.batch_size) == (
        'a "b"',
        True,
        2,
    )
    [result] = document.results
    assert (result.direction, result.sentences) == ("de-en", 5)
    assert result.engine.startswith("onnxruntime 1.")
    assert result.peak_rss_bytes > result.bytes == Bundle.open(bundle_for()).bytes
    assert result.first_token_ms > 0 and result.latency_ms.p50 <= result.latency_ms.p90


def test_the_documented_c_program_runs(built, bundle_for, tmp_path):
    [lines] = re.findall(r"```c\n(.*?)```", (ROOT / "docs/apps.md").read_text(), re.DOTALL)
    lines += "edward_free(english.data);\nedward_close(translator);\n"
    source = f"#include <edward.h>\n#include <stdio.h>\nint main(void) {{\n{lines}}}\n"
    flags = ["-std=c99", "-Wall", "-Werror", "-pedantic", f"-I{ROOT}/runtimes/cpp/include"]
    flags.append("-ftrivial-auto-var-init=pattern")  # So that freeing an unset pointer crashes.
    linked = [f"-L{built('native')}", f"-Wl,-rpath,{built('native')}", "-ledward"]
    subprocess.run(
        ["cc", *flags, "-xc", "-", *linked], input=source.encode(), cwd=tmp_path, check=True
    )
    assert b"bundle is not a folder" in subprocess.check_output(["./a.out"], cwd=tmp_path)
    (tmp_path / "bundle").symlink_to(bundle_for())
    printed = subprocess.check_output(["./a.out"], cwd=tmp_path).decode()
    assert printed == Translator.load(bundle_for()).translate("Wo ist der Bahnhof?", "de-en") + "\n"


def test_a_c_project_gets_the_cpp_library_and_no_old_pcre2(tmp_path):
    """It is only configured, since compiling would take as long as `make native`."""
    (tmp_path / "app.c").touch()
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(app C)\n"
        f'add_subdirectory("{ROOT}/runtimes/cpp" edward)\n'
        "add_executable(app app.c)\ntarget_link_libraries(app edward::edward)\n"
    )
    cmake = ["cmake", "-Bout", "-DEDWARD_BACKENDS=", "-DFETCHCONTENT_FULLY_DISCONNECTED=ON"]
    subprocess.run(cmake, cwd=tmp_path, check=True)
    assert "-lstdc++" in (tmp_path / "out/CMakeFiles/app.dir/link.txt").read_text()

    (tmp_path / "pcre2.h").write_text("#define PCRE2_MINOR           39\n")
    cmake.append(f"-DEDWARD_pcre2_INCLUDE={tmp_path}")
    done = subprocess.run(cmake, cwd=tmp_path, capture_output=True, text=True)
    assert "pcre2 is not installed, or too old" in done.stdout


def test_the_library_exports_only_its_header_and_suits_16_kb_pages(built):
    library = built("native") / "libedward.so"
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", library], text=True)
    header = (ROOT / "runtimes/cpp/include/edward.h").read_text()
    assert set(symbols.split()) == set(
        re.findall(r"EDWARD_API .*?(\w+)\(", header.partition("extern")[2])
    )
    segments = subprocess.check_output(["readelf", "-lW", library], text=True)
    assert set(re.findall(r"LOAD .* (\w+)\n", segments)) == {"0x4000"}
