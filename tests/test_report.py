import io
import os
import runpy
import shutil
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote
from xml.etree import ElementTree

import cv2
import numpy as np
import pandas as pd
import pytest
from gazelab.analysis import analyze, gaze_map, heat_map, saliency, write_results
from gazelab.analysis.report.gallery import _Paths
from gazelab.analysis.report.standing import Standing, verdict
from gazelab.recording import read
from gazelab.recording.journal import Journal
from gazelab.recording.session import table
from helpers import edit, make_dataset, picture, store_session
from PIL import Image
from playwright.sync_api import expect, sync_playwright

ATTACK = "</script><img src=x onerror=alert(1)>"
IMAGE = "a&amp;b's #1%.png" if os.name == "nt" else '<!--<script>"&amp; #1%.png'
VIEWERS = [ATTACK, "__proto__", *"abcd"]
LABEL = f"$\\x$ {ATTACK}"
EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Twelve images. On all but the grey one, half of the gaze goes to a face in the corner."""
    folder = make_dataset(tmp_path_factory.mktemp("data"), 12, VIEWERS, per_trial=6)
    (folder / "images/000.png").rename(folder / "images" / IMAGE)
    picture(11).convert("L").save(folder / "images/011.png")
    fixations = pd.read_csv(folder / "fixations.csv").replace({"image": {"000.png": IMAGE}})
    names = fixations["image"].unique()[:-1]
    drawn = fixations["image"].isin(names) & (fixations["index"] < 3)
    fixations.loc[drawn, ["x", "y"]] = fixations[["x", "y"]] / 5 + 10
    fixations.to_csv(folder / "fixations.csv", index=False)
    boxes = pd.DataFrame({"image": names, "left": 10, "top": 10, "width": 64, "height": 48})
    boxes.to_csv(folder / "faces.csv", index=False)
    boxes.assign(left=[200, *[10] * 10]).to_csv(folder / "true.csv", index=False)
    boxes[:2].assign(left=200, label=LABEL).to_csv(folder / "areas.csv", index=False)
    files = {"faces": "faces.csv", "true_faces": "true.csv", "areas": "areas.csv"}
    options = {option: folder / name for option, name in files.items()}
    return analyze(folder, px_per_degree=12, models="itti+face,itti+areas", cache=False, **options)


@pytest.fixture(scope="module")
def out(results, tmp_path_factory):
    write_results(results, folder := tmp_path_factory.mktemp("out"))
    return folder


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@contextmanager
def opened(browser, url):
    """A page that may log nothing, open no dialogue and fetch nothing but itself."""
    page, faults, file = browser.new_page(), [], url.partition("#")[0]
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda r: r.url.startswith(("data:", file)) or faults.append(r.url))
    page.goto(url)
    yield page
    assert page.locator("[onerror]").count() == 0
    page.close()
    assert not faults


def report(folder, state=""):
    return (folder / "report.html").as_uri() + state


@pytest.fixture
def page(browser, out):
    with opened(browser, report(out)) as page:
        yield page


def cards(page):
    return page.locator(".card strong").all_text_contents()


def open_image(page, name):
    page.locator(".card").nth(cards(page).index(name)).click()
    expect(page.locator("#name")).to_have_text(name)


def shown(page, selector):
    return np.asarray(Image.open(io.BytesIO(page.locator(selector).screenshot())).convert("RGB"))


def gap(seen, expected):
    """The mean difference between two pictures, in levels of 255."""
    small = [cv2.resize(rgb, (80, 60), interpolation=cv2.INTER_AREA) for rgb in (seen, expected)]
    return cv2.absdiff(*small)[1:-1, 1:-1].mean()


def test_findings_give_the_statistics_and_say_no_more(page, results):
    said = " ".join(page.locator(".findings").all_inner_texts())
    auc = results.intervals.query("score == 'auc' and model == 'itti+face'").iloc[0]
    assert (
        f"itti+face predicts gaze best by AUC, {auc['mean']:.3f} "
        f"(95% CI {auc.low:.3f} to {auc.high:.3f})"
    ) in said
    pair = results.comparisons.query("score == 'auc' and model == 'itti' and other == 'itti+face'")
    pair = pair.iloc[0]  # stored the other way round
    assert (
        f"Difference {-pair.difference:+.3f} (95% CI {-pair.high:+.3f} to {-pair.low:+.3f}), "
        f"d = {-pair.effect_size:.2f}"
    ) in said
    assert "higher on 11 and lower on 0 of 12 images" in said
    assert "With faces added, the AUC of itti is clearly higher" in said
    assert "With areas added, the AUC of itti shows no clear difference" in said
    # Every image has its face in one place, which shuffled AUC and the control see through.
    assert "best by shuffled AUC" not in said and "has the highest mean shuffled AUC" in said
    assert "finds 10 of 11 true faces" in said and f"Areas labelled “{LABEL}”" in said
    assert f"{results.gains['gain_percent'][0]:+.1f}%" in said
    assert page.locator(".warning").count() == 0


def test_a_verdict_rests_on_the_corrected_p(results):
    assert [verdict(-1, p) for p in (0.049, 0.05, np.nan)] == [
        "clearly lower",
        "no clear difference",
        "lower in this sample",
    ]
    comparisons = results.comparisons.assign(p=0, p_holm=0.2)
    doubtful = SimpleNamespace(intervals=results.intervals, comparisons=comparisons)
    assert Standing(results).rivals("auc") == [] and len(Standing(doubtful).rivals("auc")) == 3


def test_every_chart_and_table_has_its_file(page, out):
    figures = page.locator(".chart, #overview .table")
    links = figures.locator("a").evaluate_all("links => links.map(a => a.getAttribute('href'))")
    files = {out / unquote(link) for link in links}
    assert len(links) == figures.count() > 20 and all(file.is_file() for file in files)
    assert {file for file in files if file.suffix == ".svg"} == set(out.glob("figures/[!.]*"))
    assert LABEL[:30] in "".join(ElementTree.parse(out / "figures/dwell.svg").getroot().itertext())
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 100)")


def test_the_gallery_sorts_and_filters(page, results):
    def choose(**choices):
        for name, value in choices.items():
            page.select_option(f"[name={name}]", value)

    nss = results.scores.pivot(index="image", columns="model", values="nss")
    choose(sort="score", score="nss", model="centre")
    assert cards(page) == nss["centre"].sort_values().index.tolist()
    choose(model="itti+face", less="itti", order="falling")
    gain = (nss["itti+face"] - nss["itti"]).sort_values(ascending=False)
    assert cards(page) == gain.index.tolist()
    page.fill("[name=least]", str(gain.iloc[2:4].mean()))
    assert cards(page) == gain.index[:3].tolist()
    for choices, names in (
        ({"grey": "yes"}, {"011.png"}),
        ({"faces": "no"}, {"011.png"}),
        ({"label": LABEL}, {IMAGE, "001.png"}),
        ({"faces": "yes", "grey": "yes"}, set()),
    ):
        page.click("#clear")
        choose(**choices)
        assert set(cards(page)) == names
    page.click("#clear")
    page.fill("[name=search]", "&AMP;")
    assert cards(page) == [IMAGE]


def test_the_browser_draws_the_maps_that_python_does(page, results):
    # On the grey image, as browsers and OpenCV turn colours into grey in different ways.
    rgb = np.asarray(picture(11).convert("L").convert("RGB"))
    own = results.fixations.query("image == '011.png'")
    open_image(page, "011.png")
    page.select_option("[name=regions]", "none")

    def of(rows):
        return heat_map(rgb, gaze_map(rows.x, rows.y, rgb.shape, 12, rows.duration_ms))

    everyone, one = of(own), of(own[own["participant"] == ATTACK])
    assert gap(everyone, one) > 6
    assert gap(shown(page, "#heat svg"), everyone) < 3
    page.click("#nobody")
    page.get_by_label(ATTACK, exact=True).check()
    assert gap(shown(page, "#heat svg"), one) < 3
    itti = heat_map(rgb, saliency(rgb, "itti"))
    assert gap(shown(page, "#maps figure:first-child svg"), itti) < 3
    page.fill("[name=opacity]", "0")
    page.evaluate("scrollTo(0, 0)")  # out from under the controls
    assert gap(shown(page, "#heat svg"), rgb) < 4 < gap(one, rgb)


def test_an_image_shows_its_areas_and_regions_and_saves_them(page, results):
    open_image(page, IMAGE)
    page.check("[name=errors]")
    names = page.locator("#heat .areas title").all_text_contents()
    assert sorted(names) == sorted(["face 1", f"{LABEL} 1", "miss", "false alarm"])
    face = results.areas.query("image == @IMAGE and label == 'face'").iloc[0]
    assert (
        f"{face.dwell_share:.1%}" in page.locator("#image-areas tr", has_text="face").inner_text()
    )
    assert page.locator("#maps .regions text").count() == len(
        results.regions.query("image == @IMAGE")
    )
    page.select_option("[name=regions]", "peaks")
    peaks = results.peak_regions.query("image == @IMAGE and model in ['gaze', 'itti']")
    assert page.locator("#maps figure").first.locator(".peaks g").count() == len(peaks)
    with page.expect_download() as saved:
        page.click("#heat .save")
    root = ElementTree.parse(saved.value.path()).getroot()
    assert LABEL in "".join(root.itertext()) and root.find("{*}filter") is not None


def test_replay_follows_estimated_times_and_says_so(page, results):
    own = results.fixations.query("image == '003.png'")
    onsets = own.groupby("participant")["duration_ms"].cumsum() - own["duration_ms"]
    open_image(page, "003.png")
    visible = page.locator("#paths .fixation[display=inline]")
    page.fill("#clock", "500")
    assert visible.count() == (onsets <= 500).sum() < len(own)
    assert "estimated" in page.inner_text("#timing") and page.inner_text("#time") == "≈ 0.50 s"
    page.keyboard.press("p")
    expect(visible).to_have_count(len(own))
    expect(page.locator("#play")).to_have_text("Play")


def test_a_repeated_showing_is_replayed_after_the_first(results):
    own = results.fixations.query("image == '003.png'")
    twice = own.assign(showing=own["index"] // 3, start_ms=own["index"] % 3 * 300, duration_ms=200)
    paths = list(_Paths(twice[::-1], {name: n for n, name in enumerate(VIEWERS)}, 1).of("003.png"))
    assert [path["onset"] for path in paths] == [[0, 300, 600, 800, 1100, 1400]] * len(VIEWERS)
    assert paths[0]["x"] == pytest.approx(own["x"][own["participant"] == ATTACK].tolist(), abs=0.06)


def test_keys_move_on_and_a_link_reopens_the_view(browser, page):
    page.select_option("[name=order]", "falling")
    order = cards(page)
    open_image(page, order[-2])
    for key in ("ArrowRight", "ArrowRight", "v"):
        page.keyboard.press(key)
    assert page.inner_text("#name") == order[-1]
    page.fill("[name=opacity]", "40")
    page.fill("#clock", "300")
    drawn = page.inner_html("#view")
    assert page.locator("#paths .fixation").count() == 6
    with opened(browser, page.url) as again:
        assert again.inner_html("#view") == drawn
    page.go_back()
    expect(page.locator("#name")).to_have_text(order[-2])
    page.keyboard.press("Escape")
    assert page.locator(".card:focus strong").inner_text() == order[-2] and cards(page) == order


def test_a_link_from_another_run_opens_the_gallery(browser, out):
    with opened(browser, report(out, "#image=gone.png&model=gone&viewers=[")) as page:
        assert len(cards(page)) == 12 and page.is_hidden("#view")


def test_a_narrow_window_needs_no_sideways_scrolling(page):
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    open_image(page, IMAGE)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_study_with_one_image_one_viewer_and_markup_in_an_answer(browser, study, tmp_path):
    path = store_session(study, "p&amp;1", roles=["main"], simulated=True)
    answers = table("questionnaire", [{"name": ATTACK, "question": ATTACK, "answer": ATTACK}])
    session = replace(read(path), questionnaire=answers)
    path.unlink()
    journal = Journal(path)
    journal.append(session)
    journal.close()
    write_results(analyze(study, models="centre"), tmp_path / "out")
    assert {"Simulated gaze" in f.read_text("utf-8") for f in tmp_path.rglob("*.svg")} == {True}
    with opened(browser, report(tmp_path / "out")) as page:
        said = page.inner_text("body")
        assert "no intervals and no tests" in said and "clearly" not in said.lower()
        assert "human ceiling is unavailable" in said and "a draft for your paper" in said
        open_image(page, "000.png")
        assert "p&amp;1" in page.inner_text(".warning") and "recorded" in page.inner_text("#timing")
        page.fill("#clock", "300")
        assert page.locator("#paths .fixation[display=inline]").count() == 1


def test_many_images_without_times_come_in_pages(browser, tmp_path):
    folder = make_dataset(tmp_path / "data", 26, viewers="a")
    fixations = pd.read_csv(folder / "fixations.csv").drop(columns="duration_ms")
    fixations.to_csv(folder / "fixations.csv", index=False)
    write_results(analyze(folder, px_per_degree=10, models="centre"), tmp_path / "out")
    with opened(browser, report(tmp_path / "out")) as page:
        assert "that person alone" in page.inner_text(".caution")
        assert page.locator("[name=faces]").count() == 0  # none were sought
        page.click("#page-on")
        assert cards(page) == ["024.png", "025.png"]
        open_image(page, "024.png")
        assert "Order only" in page.inner_text("#timing") and page.inner_text("#time") == "step 5"


def test_a_run_without_a_report_leaves_no_figure(results, out, tmp_path):
    shutil.copytree(out, tmp_path / "out")
    write_results(
        replace(results, options=replace(results.options, pictures=False)), tmp_path / "out"
    )
    assert not list((tmp_path / "out").rglob("*.svg"))


def test_the_examples_run(study, tmp_path, monkeypatch, capsys):
    for name in ("p1", "p2"):
        store_session(study, name)
    (study / "faces.csv").write_text("image,left,top,width,height\n000.png,70,40,50,50\n")
    edit(study, faces='"faces.csv"')
    monkeypatch.chdir(tmp_path)
    for script in sorted(EXAMPLES.glob("*.py")):
        monkeypatch.setattr(sys, "argv", [str(script), str(study)])
        runpy.run_path(str(script))
    assert "predicts worst" in capsys.readouterr().out
    # One of each viewer's two fixations, which last equally long, is on the face.
    assert pd.read_csv("face_dwell.csv")["dwell_share"].tolist() == pytest.approx(
        [0.5] * 2, abs=0.02
    )
