"""The translator page, driven in Chromium as its visitors drive it."""

import json
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from edward_bench import serve, write_site
from edward_runtime import Translator

from .conftest import serving

pytestmark = pytest.mark.xdist_group("web")
expect.set_options(timeout=60_000)

MARKUP = '<img src=x onerror="document.title=1">'
SCORES = {"passed": True, "failures": [], "executed_with": "", "corpus": MARKUP, "sentences": 117}
SCORES |= dict.fromkeys(["identical_fraction", "top1_agreement", "close_logits_fraction"], 1)
SCORES |= dict.fromkeys(["chrf_delta", "bleu_delta", "cut_chrf_delta", "total_chrf_delta"], 0)
SCORES |= {"median_kl": 0, "chrf": 12.34, "bleu": 5.67}
FRENCH = "Je voudrais savoir où se trouve la gare, s'il vous plaît."


@pytest.fixture(scope="module")
def several(built, bundles, tmp_path_factory):
    """The starter, and a copy with an awkward name that claims to know French and Breton."""
    built("web")
    folder = tmp_path_factory.mktemp("several")
    shutil.copy(bundles / "starter.zip", folder)
    file = shutil.copytree(bundles / "starter", folder / "français #1 ?%41") / "manifest.json"
    claims = {"directions": ["fr-en", "br-en"], "licence": MARKUP, "validation": SCORES}
    file.write_text(json.dumps(json.loads(file.read_bytes()) | claims, separators=(",", ":")))
    return folder


@pytest.fixture(scope="module")
def url(several):
    with serve(several, port=0) as address:
        yield address


@pytest.fixture(scope="module")
def native(several):
    return Translator.load(several).translate


@pytest.fixture(autouse=True)
def no_uncaught_error(page):
    errors = []
    page.on("pageerror", errors.append)
    yield
    assert not errors


def translated(page, text=None):
    if text is not None:
        page.fill("#source", text)
    expect(page.locator("#target")).to_have_attribute("aria-busy", "false")
    return page.locator("#target").text_content()


def visit(page, url):
    page.goto(url)
    assert translated(page) == "" and page.text_content("#status") == ""


def languages(page):
    return [page.locator(f"#{side} option:checked").text_content() for side in ("from", "to")]


def test_the_keyboard_alone_translates_copies_and_swaps_and_no_text_is_sent(page, url, native):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    requests = []
    page.context.on("request", requests.append)
    visit(page, url)
    for key in ["Tab"] * 4:
        page.keyboard.press(key)
    page.keyboard.type("Wo ist der Bahnhof?")
    english = native("Wo ist der Bahnhof?", "de-en")
    assert translated(page) == english and languages(page) == ["German (auto)", "English"]

    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == english

    for key in [*["Shift+Tab"] * 3, "Enter"]:
        page.keyboard.press(key)
    assert translated(page) == native(english, "en-de") and languages(page) == ["English", "German"]
    assert page.input_value("#source") == english
    page.select_option("#to", "en")  # The source's language, which then gives way.
    assert translated(page) == native(english, "de-en") and languages(page) == ["German", "English"]

    site = page.request.get(url + "site.json").json()
    asked = {(request.method, request.url.removeprefix(url)) for request in requests}
    assert ("GET", "bundles/starter/model.bin") in asked
    assert asked <= {("GET", name) for name in ["", *site["files"]]}  # Nor the other bundle.


def test_detection_finds_the_way_and_says_when_there_is_none(page, url, native):
    visit(page, url)
    english = "I would like a cup of coffee."
    assert translated(page, english) == native(english, "en-de")
    assert languages(page) == ["English (auto)", "German"]

    assert translated(page, FRENCH) == native(FRENCH, "fr-de")
    expect(page.locator("#bundles h3")).to_have_text(
        ["français #1 ?%41: French to English", "starter: English to German"]
    )
    page.click("#swap")
    assert page.text_content("#status") == "No model here translates German into French."
    assert translated(page, "Где находится вокзал?") == ""
    assert page.text_content("#status") == "No model here translates Russian into German."

    translated(page, english)
    page.select_option("#to", "en")
    assert translated(page) == english
    assert page.text_content("#status") == "This is English already."


def test_quick_keys_neither_turn_the_target_nor_lose_a_swap(page, url, native):
    visit(page, url)
    type_on = """([first, whole]) => new Promise((resolve) => {
      const type = (text) => ((source.value = text), source.dispatchEvent(new Event("input")));
      const post = Worker.prototype.postMessage;
      Worker.prototype.postMessage = function (request) {  // The first letters are being detected.
        Worker.prototype.postMessage = post;
        this.postMessage(request);
        resolve(type(whole));
      };
      type(first);
    })"""
    page.evaluate(type_on, ["Was is", FRENCH])  # By itself, it is English.
    assert translated(page) == native(FRENCH, "fr-en")

    translated(page, "Ich möchte bitte eine Tasse Kaffee.")
    page.evaluate("() => { swap.click(); swap.click(); }")
    translated(page)
    assert languages(page) == ["German", "English"]


def test_a_way_through_english_has_no_bundle_that_it_does_not_need(page, url):
    page.goto(url + "site.json")
    ways = """async (bundles) => {
      const { legsOf, routesBetween } = await import("./routes.js");
      return routesBetween(legsOf(bundles), "fr", "de").map((way) => way.map((l) => l.bundle.name));
    }"""
    known = {"both": ["fr-en", "en-de"], "into": ["fr-en"], "out": ["en-de"]}
    bundles = [{"name": name, "directions": dict.fromkeys(own)} for name, own in known.items()]
    assert page.evaluate(ways, bundles) == [["both", "both"], ["into", "out"]]


def test_doubts_are_marked_and_text_stays_text(page, url, native):
    visit(page, url)
    page.select_option("#from", "de")
    doubtful = "Xqzt wrbl kkfj."
    text = f"🙂 Wo ist der Bahnhof?\n{doubtful}\n{MARKUP}"
    assert translated(page, text) == native(text, "de-en")
    assert page.locator("#target mark").all_text_contents() == [native(doubtful, "de-en")]
    assert page.is_visible("#doubts") and not page.locator("main img").count()
    translated(page, "Wo ist der Bahnhof?")
    assert not page.is_visible("#doubts")
    assert page.locator("#bundles dd").all_text_contents()[::2] == ["4.1 MB, int8", "not measured"]

    page.select_option("#from", "fr")
    translated(page)
    assert page.locator("#bundles dd").all_text_contents()[1:] == [MARKUP, "12.3", "5.7"]
    assert not page.locator("main img").count()


def test_a_long_text_does_not_hold_up_the_next(page, url, native):
    visit(page, url)
    page.select_option("#from", "de")
    translated(page)
    first_shown = """(texts) => new Promise((resolve) => {
      new MutationObserver(() => resolve(target.value)).observe(target, { childList: true });
      for (source.value of texts) source.dispatchEvent(new Event("input"));
    })"""
    long = " ".join(f"Ich habe {n} alte Bücher gelesen." for n in range(20_000))
    assert page.evaluate(first_shown, [long, "Danke."])[:100] == native("Danke.", "de-en")


def test_it_fits_a_phone_in_the_dark_and_from_right_to_left(page, url):
    page.set_viewport_size({"width": 320, "height": 640})
    visit(page, url)
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2

    page.select_option("#from", "de")
    translated(page, f"https://example.com/{'a' * 200}")
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    translated(page, "שלום עולם")
    assert page.locator("#source:dir(rtl), #target:dir(rtl)").count() == 2


def test_the_measurement_is_saved_for_the_report(page, url, bundles, edward, tmp_path):
    visit(page, url)
    page.click("#measure")
    with page.expect_download() as download:
        page.click("#save", timeout=120_000)
    download.value.save_as(tmp_path / "saved.json")
    [row] = json.loads((tmp_path / "saved.json").read_bytes())["results"]
    assert (row["bundle"], row["direction"], row["sentences"]) == ("starter", "de-en", 117)
    assert f"{row['tokens_per_second']:,.0f}" in page.text_content("#timings")

    report = edward("report", "saved.json", bundles / "starter", "--no-measure", "--json").json
    html = Path(report["path"]).read_text(encoding="utf-8")
    assert "HeadlessChrome" in html and f">{row['tokens_per_second']:,.0f}<" in html

    page.select_option("#from", "br")  # No Breton is packaged.
    translated(page)
    page.click("#measure")
    expect(page.locator("#status")).to_have_text("Type some Breton to measure with.")


def test_after_one_visit_it_works_with_the_server_gone(page, several, native):
    with serve(several, port=0) as url:
        visit(page, url)
        page.evaluate("navigator.serviceWorker.ready.then(() => {})")
    page.context.new_cdp_session(page).send("Network.clearBrowserCache")
    visit(page, url + "?from=home-screen")
    assert translated(page, FRENCH) == ""  # Its bundle was never needed.
    assert page.text_content("#status").endswith("Check the connection, or reload the page.")
    assert translated(page, "Wo ist der Bahnhof?") == native("Wo ist der Bahnhof?", "de-en")


def test_the_static_site_works_below_a_path_on_plain_http(page, several, native, tmp_path):
    write_site(several, out=tmp_path / "some/site")
    index = tmp_path / "some/site/site.json"
    os.utime(index, (1e9, 1e9))  # The older a file, the longer a browser trusts its copy.
    with serving(tmp_path) as server:
        visit(page, server.url + "some/site/")
        assert not page.evaluate("isSecureContext")
        assert translated(page, FRENCH) == native(FRENCH, "fr-en")
        page.click("#copy")
        expect(page.locator("#copy")).to_have_text("Copied")
        page.focus("#source")
        page.keyboard.press("ControlOrMeta+A")
        page.keyboard.press("ControlOrMeta+V")
        assert page.input_value("#source") == native(FRENCH, "fr-en")

        index.write_text(index.read_text(encoding="utf-8").replace("Apache-2.0", ""), "utf-8")
        page.reload()
        expect(page.locator("#bundles")).to_contain_text("not stated")
