"""Charts as matplotlib objects, whose data a test can read."""

from matplotlib.figure import Figure


def drawn(chart):
    chart.draw(figure := Figure())
    return figure.axes[0]


def lines_of(chart):
    """The points [n, 2] of each line in the legend, by its label."""
    axes = drawn(chart)
    (legend,) = axes.figure.legends

    def look(line):
        return str((line.get_color(), line.get_marker(), line._unscaled_dash_pattern))

    return {
        text.get_text(): next(each for each in axes.lines if look(each) == look(key)).get_xydata()
        for text, key in zip(legend.get_texts(), legend.legend_handles, strict=True)
    }
