import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ogive as og
from ogive.drawing import Sheet, figure_bytes, plain
from ogive.plots.curves import spaced
from ogive.wording import ordinal, to_precision

POSTERIOR = og.priors.Beta(7, 7).update(successes=15, trials=50)


@pytest.mark.parametrize(
    ("name", "start"), [("a.png", b"\x89PNG"), ("a.SVG", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_the_suffix_chooses_the_format_and_the_bytes_repeat(tmp_path, name, start):
    POSTERIOR.plot(tmp_path / name)
    first = (tmp_path / name).read_bytes()
    POSTERIOR.plot(tmp_path / name)
    assert first.startswith(start)
    assert (tmp_path / name).read_bytes() == first


@pytest.mark.parametrize("name", ["a.bmp", "a", "absent/a.png"])
def test_a_bad_path_is_refused_and_leaves_nothing(tmp_path, name):
    with pytest.raises(og.FileError):
        POSTERIOR.plot(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_conjugate_plot_shows_prior_likelihood_and_posterior():
    lines = POSTERIOR.plot().axes[0].get_lines()
    modes = [line.get_xdata()[np.argmax(line.get_ydata())] for line in lines]
    assert modes == pytest.approx([0.5, 15 / 50, 21 / 62], abs=0.002)


def test_figures_show_in_a_notebook_without_pyplot():
    code = (
        "import sys, ogive; figure = ogive.priors.Beta(2, 3).plot();"
        "print(figure._repr_png_()[1:4], 'matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "b'PNG' False\n"


def test_the_users_settings_neither_apply_nor_change():
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        figure = POSTERIOR.plot()
        figure_bytes(figure, "png")
        assert (matplotlib.rcParams["text.usetex"], matplotlib.rcParams["font.size"]) == (True, 30)
    assert figure.axes[0].xaxis.label.get_size() == 10


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.text(st.sampled_from("$\\{}^_<&a \x00\n体") | st.characters(), max_size=120))
def test_any_text_reaches_an_svg_as_itself(text):
    label = plain(text, width=500)
    svg = figure_bytes(Sheet([lambda axes: axes.set_xlabel(label)]).draw(), "svg")
    assert label.strip() in "".join(ElementTree.fromstring(svg).itertext())


@settings(derandomize=True)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=20))
def test_labels_never_overlap_or_leave_the_panel(heights):
    placed = spaced(np.sort(heights), 0.04)
    assert (np.diff(placed) > 0.04 - 1e-9).all()
    assert placed[0] >= 0 and placed[-1] <= 1 + 1e-9


def test_labels_with_room_stay_at_their_curves():
    assert spaced(np.array([0.1, 0.5, 0.9]), 0.04) == pytest.approx([0.1, 0.5, 0.9])


def test_numbers_read_as_they_are_spoken():
    names = [ordinal(each) for each in (1, 2, 3, 11, 13, 50, 91, 0.1, 2.5, 99.997)]
    assert " ".join(names) == "1st 2nd 3rd 11th 13th 50th 91st 0.1th 2.5th 99.997th"
    assert to_precision(87.7091, 0.696) == "87.71"
    assert to_precision(1.23456e-9, 2e-11) == "1.235e-09"
