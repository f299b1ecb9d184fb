"""The page as a user meets it: in a browser."""

import base64
import io
import shutil

import numpy as np
import pytest
from PIL import Image

import augkit as ak
from augkit import augmentations as A

NASTY = "<img src=x onerror=alert(1)> \"é\" & 'ü' <!--"
STEP = "</script><b>step</b>"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("there is no chromium on PATH; on Debian, apt-get install chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a preview or some HTML. Any error, alert or request for another file fails the test."""
    page, complaints, path = browser.new_page(offline=True), [], tmp_path / "page.html"
    for event in ("pageerror", "console", "dialog"):
        page.on(event, complaints.append)
    page.on("request", lambda request: request.url == path.as_uri() or complaints.append(request.url))

    def open_page(shown):
        path.write_text(f'<meta charset="utf-8">{shown}', "utf-8") if isinstance(shown, str) else shown.save(
            path
        )
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert not complaints


def pixels(image):
    data = base64.b64decode(image.get_attribute("src").partition(",")[2])
    return np.asarray(Image.open(io.BytesIO(data)))


def pictures(count):
    return [{"image": one["image"]} for one in ak.sources.shapes(count, size=128, annotations=[])]


def test_a_click_shows_the_draw_step_by_step(visit):
    steps = {"flip": A.horizontal_flip(), "dark": A.brightness(), "norm": A.normalize(mean=0.1, std=2)}
    samples, pipeline = pictures(2), ak.Pipeline(steps, seed=1)
    page = visit(ak.preview(samples, pipeline, draws=3))
    assert page.locator(".draw").count() == 6 and not page.locator("dialog").is_visible()
    assert page.locator(".graph .opens").first.inner_text() == "if coin_flip(0.5):"
    assert "flip(" in page.locator(".graph .arm").first.inner_text()

    page.locator(".draw").nth(3).click()
    flips = set()
    for draw, index in enumerate([1, 3, 5]):
        assert page.locator("dialog h2").inner_text() == f"Sample 1, draw {draw + 1}"
        assert page.locator(".stage h3").all_inner_texts() == ["source", *steps]
        source, flipped, dark, last = (pixels(image) for image in page.locator(".stage img").all())
        taken = page.locator("[data-kind=branch] b").first.inner_text().strip() == "→ True"
        factor = float(page.locator(".stage").nth(2).locator("[data-kind=draw] b").inner_text().split()[1])
        np.testing.assert_array_equal(source, samples[1]["image"])
        np.testing.assert_array_equal(flipped, source[:, ::-1] if taken else source)
        np.testing.assert_allclose(dark, np.minimum(flipped * factor, 255), atol=1)
        np.testing.assert_allclose(last, (pipeline(samples[1], index=index)["image"] * 2 + 0.1) * 255, atol=1)
        flips.add(taken)
        page.keyboard.press("ArrowRight") if draw else page.get_by_text("Next").click()
    assert flips == {True, False}
    page.get_by_text("Close").click()
    assert not page.locator("dialog").is_visible()


def test_names_stay_text_and_failures_show(visit, tmp_path):
    (folder := tmp_path / "data" / NASTY).mkdir(parents=True)
    Image.fromarray(pictures(1)[0]["image"]).save(folder / f"{NASTY}.png")
    (folder / "torn.png").write_text("no picture")
    pipeline = ak.Pipeline({STEP: A.invert()})
    variants = {NASTY: pipeline, "none": ak.Pipeline([])}
    page = visit(ak.preview(ak.sources.image_folder(folder.parent), variants, draws=1))
    assert page.locator(".sample").count() == 2
    assert page.locator(".file").first.inner_text().endswith(f"{NASTY}/{NASTY}.png")
    assert page.locator(".sample .variant").first.inner_text() == NASTY
    assert "torn.png" in page.locator("p.frame").first.inner_text()
    page.locator(".draw").first.click()
    assert page.locator(".stage h3").last.inner_text() == STEP

    nested = ak.Pipeline({STEP: A.one_of(steps={NASTY: A.invert(only=[NASTY])})})
    rows = visit(nested._repr_html_()).locator("tr").all_inner_texts()
    assert [row.split("\t")[:2] for row in rows] == [[STEP, "one_of"], [NASTY, "invert"]]


def test_in_a_notebook_with_a_step_that_mixes(visit):
    source = ak.sources.shapes(4, size=48, annotations=["boxes"])
    shown = ak.preview(source, ak.Pipeline([A.mosaic(size=48, num_classes=10)], seed=0), draws=1)
    frame = visit(shown._repr_html_()).frame_locator("iframe")
    frame.locator(".draw").first.click()
    assert "96×96" in frame.locator(".stage").last.inner_text()
    assert "partner" in frame.locator(".events").inner_text()
