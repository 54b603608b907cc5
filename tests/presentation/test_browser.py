"""The report as headless Chromium sees it."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")

WIDTHS = (320, 1280)
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)
# A frame for each page and width, measured with every fold open.
MEASURE = """<pre></pre><script>onload = () => {
  const found = [...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
    all("details").forEach(fold => fold.open = true);
    const seen = {
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      tags: all("*").map(element => element.localName),
      attributes: all("*").flatMap(element => element.getAttributeNames()),
      addresses: all("[src], [href]").map(element => (element.src || element.href).slice(0, 5)),
      images: all("img").map(image => [image.naturalWidth, image.width, image.y]),
      title: page.title,
      text: page.body.innerText,
    };
    frame.remove();
    return seen;
  });
  document.querySelector("pre").textContent = JSON.stringify(found);
}</script>"""


@pytest.fixture(scope="module")
def seen(chart, hostile, tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    pages = {"plain": chart.report(), "hostile": hostile.fit.report()}
    keys = [(name, width) for name in pages for width in WIDTHS]
    frames = (f'<iframe width={w} srcdoc="{html.escape(pages[n])}"></iframe>' for n, w in keys)
    (folder / "frames.html").write_text("<meta charset=utf-8>" + MEASURE + "".join(frames), "utf-8")
    command = [CHROMIUM, *FLAGS.split(), f"--user-data-dir={folder / 'profile'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")  # Chromium will not start as root with it
    command.append((folder / "frames.html").as_uri())
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    found = json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom)[1]))
    return dict(zip(keys, found, strict=True))


def test_no_page_scrolls_sideways(seen):
    assert [page["overflow"] for page in seen.values()] == [0] * 4


def test_every_image_loads_from_the_page_itself(seen):
    for page in seen.values():
        assert set(page["addresses"]) == {"data:"}
        assert len(page["images"]) >= 4
        assert all(natural > 0 for natural, _, _ in page["images"])


def test_panels_sit_side_by_side_when_wide_and_stack_when_narrow(seen):
    (_, _, left), (_, _, right), *_ = seen["plain", 1280]["images"]
    (_, width, upper), (_, _, lower), *_ = seen["plain", 320]["images"]
    assert left == right
    assert lower > upper and width > 260


def test_hostile_names_and_values_stay_text(seen, hostile):
    page = seen["hostile", 1280]
    assert not {"script", "b"} & set(page["tags"])
    assert "onerror" not in page["attributes"]
    assert page["title"] == f"{hostile.y} by {hostile.x} and {hostile.by}"
    for text in (hostile.y, hostile.x, hostile.by, hostile.levels["F"]):
        assert text in page["text"]
