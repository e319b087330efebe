import csv
import io
from xml.etree import ElementTree

from fogran.experiments.report import Column, Document, Series, Table, lines
from fogran.experiments.report.frontier import frontier

NAMES = ["=1+1", " @SUM(A1)", "-x", r"_a$\frac$ 5% {b} & #", "[1] <script>|\x1b[2J", "東京"]


def named_table():
    rows = [{"name": name, "delay_s": {"mean": -0.01234, "ci95": 0.001}} for name in NAMES]
    return Table("t", "T", [Column("name"), Column("delay_s", "ms", 1e3, 1)], rows)


def test_csv_keeps_precision_and_disarms_formulas_but_not_negative_numbers():
    rows = list(csv.DictReader(io.StringIO(named_table().csv())))
    assert [row["name"] for row in rows] == [*(f"'{name}" for name in NAMES[:3]), *NAMES[3:]]
    assert (rows[0]["delay_s_mean"], rows[0]["delay_s_ci95"]) == ("-0.01234", "0.001")


def test_latex_and_markdown_escape_names():
    latex, markdown = named_table().latex(), named_table().markdown()
    assert r"\_a\$\textbackslash{}frac\$ 5\% \{b\} \& \# & -12.3 $\pm$ 1.0 \\" in latex
    assert r"{[}1] \textless{}script\textgreater{}\textbar{} {[}2J" in latex
    assert r"| \[1\] \<script\>\| \[2J | -12.3 ± 1.0 |" in markdown


def test_names_stay_text_in_the_page_and_in_figures(tmp_path):
    chart = lines("c", "C", [Series(name, [1, 2], [1, 2]) for name in NAMES], "x", "y", log_x=True)
    page = Document("<i>", [named_table(), chart, "<img src=x>"]).write(tmp_path).read_text()
    assert "&lt;script&gt;" in page
    assert not any(tag in page for tag in ("<script", "<i>", "<img src=x"))
    svg = (tmp_path / "figures/c.svg").read_text()
    ElementTree.fromstring(svg)
    assert NAMES[3].replace("&", "&amp;") in svg  # in the legend, with its underscore and dollars
    assert (tmp_path / "figures/c.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "figures/c.png").read_bytes().startswith(b"\x89PNG")


def test_the_frontier_holds_the_points_that_nothing_beats():
    points = [(0, 6), (10, 5), (20, 7), (20, 6.5), (90, 7), (100, 7.1)]
    assert frontier(points) == [True, False, True, False, False, True]
