"""The picture of a range of steps: a heat map, a chart of rates, or one above the other."""

from pathlib import Path

from jaxsim.render import style
from jaxsim.render.activity import Activity
from jaxsim.render.charts import DPI, chart
from jaxsim.render.heat import HeatMap
from jaxsim.render.rates import draw_rates, height_of_rates

_WIDTH_OF_RATES = 772  # pixels


def draw_summary(path: Path, activity: Activity, heat: HeatMap | None, rates: bool) -> None:
    width, top = heat.size if heat else (_WIDTH_OF_RATES, 0)
    height = top + rates * height_of_rates(activity)
    with chart(path, (width / DPI, height / DPI), facecolor=style.WHITE) as figure:
        if heat:
            heat.draw(figure, activity)
        if rates:
            draw_rates(figure, activity, top)
