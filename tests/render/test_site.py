"""The manual's site, if `make docs` has built it."""

from pathlib import Path

import pytest

from .tabs import PHONE

HOME = Path(__file__).parents[2] / "build/site/index.html"


@pytest.mark.skipif(not HOME.exists(), reason="the site is not built")
@pytest.mark.parametrize("tab", [PHONE], indirect=True)
def test_search_works_from_files_and_gives_the_scrolling_back(tab):
    tab.goto(HOME.as_uri())
    tab.tap(".md-header__button[for=__search]")
    tab.locator(".md-search__input").press_sequentially("heat")
    tab.locator(".md-search-result__link[href*='viewing.html']").first.wait_for()
    tab.tap(".md-search__icon[for=__search]")
    tab.locator("body:not([data-md-scrolllock])").wait_for()
