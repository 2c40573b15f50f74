import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edward_bench.devices import host
from edward_runtime import EdwardError, Translator
from edward_runtime.profile import Job, summarise
from edward_runtime.turns import Call, Timed, alternate


def scripted(name, seconds, log):
    """A contestant whose every call takes `seconds`, and writes a token for each letter."""

    def take(turn):
        log.append((name, turn))
        taken = seconds / 10 if turn.until_first_token else seconds
        calls = [Call(taken, taken, call, [len(s) for s in call if s]) for call in turn.calls]
        return Timed(calls, name, 0.5, 1000)

    return take


@given(st.integers(1, 30), st.integers(1, 8), st.sampled_from([0.01, 0.1, 2.0]))
def test_engines_make_the_same_full_calls_on_every_sentence(count, batch_size, pace):
    sentences = [f"s{number}" for number in range(count)]
    quick, slow = alternate(
        [scripted("quick", pace, []), scripted("slow", 3 * pace, [])], sentences, batch_size, 1
    )
    calls = [call.translations for call in quick.calls]
    assert calls == [call.translations for call in slow.calls]
    assert {len(call) for call in calls} == {batch_size}
    assert [sentence for call in calls for sentence in call][:count] == sentences
    assert quick.seconds >= 1 and slow.seconds == pytest.approx(3 * quick.seconds)


def test_engines_alternate_and_neither_always_goes_first():
    log = []
    alternate([scripted("a", 0.1, log), scripted("b", 0.1, log)], ["x"] * 12, 1, 0)
    assert "".join(name for name, turn in log if len(turn.calls) == 3) == "abbaabba"


def test_a_profile_leaves_out_the_warm_up_and_the_first_token_calls():
    [record] = alternate([scripted("a", 0.25, [])], ["four", "", "sixsix"], 1, 0)
    profile = summarise(record)
    assert profile.tokens_per_second == pytest.approx(10 / 0.75)
    assert (profile.latency_ms.p90, profile.first_token_ms, profile.load_ms) == (250, 25, 500)


@pytest.mark.parametrize("beam", [1, 3])
def test_tokens_are_those_of_the_translations_whatever_the_beam(bundle_for, beam):
    sentences = ["Wo ist der Bahnhof?", "Ich habe Hunger."]
    job = Job(str(bundle_for()), sentences, "de-en", 1, 1, beam, raw=True, seconds=0)
    [record] = host.race([host.worker(job)], job)
    translator = Translator.load(bundle_for())
    expected = [translator.translate(sentence, "de-en", beam, raw=True) for sentence in sentences]
    vocabulary = translator.search.vocabulary
    assert [call.translations for call in record.calls] == [[line] for line in expected]
    assert record.tokens == sum(len(vocabulary.encode(line)) + 1 for line in expected)


def test_sentences_without_words_are_refused(bundle_for):
    with pytest.raises(EdwardError, match="no words to translate"):
        host.profile(Job(str(bundle_for()), ["123", "?"], "de-en", 1, 1))


@pytest.mark.parametrize(
    ("program", "cause"), [("raise SystemExit('no engine')", "no engine"), ("exit(7)", "status 7")]
)
def test_a_process_that_dies_is_explained(program, cause):
    worker = host.Worker("peer", ["-c", program], msgspec.Struct())
    with (
        pytest.raises(EdwardError, match=f"measuring peer failed: .*{cause}"),
        host.started(worker),
    ):
        pass
