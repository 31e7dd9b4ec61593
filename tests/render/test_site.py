"""The manual's site, if `make docs` has built it."""

from pathlib import Path

import pytest

from .tabs import PHONE

HOME = Path(__file__).parents[2] / "build/site/index.html"
pytestmark = pytest.mark.skipif(not HOME.exists(), reason="the site is not built")


@pytest.mark.parametrize("tab", [PHONE], indirect=True)
def test_search_works_from_files_and_gives_the_scrolling_back(tab):
    tab.goto(HOME.as_uri())
    tab.tap(".md-header__button[for=__search]")
    tab.locator(".md-search__input").press_sequentially("heat")
    tab.locator(".md-search-result__link[href*='viewing.html']").first.wait_for()
    tab.tap(".md-search__icon[for=__search]")
    tab.locator("body:not([data-md-scrolllock])").wait_for()


@pytest.mark.parametrize("flag", ["--record", "--heat-map", "view --cell-size"])
def test_search_finds_a_flag(tab, flag):
    tab.set_viewport_size({"width": 1280, "height": 800})
    tab.goto(HOME.as_uri())
    tab.locator(".md-search__input").press_sequentially(flag)
    tab.locator(".md-search-result__link[href*='viewing.html']").first.wait_for()
