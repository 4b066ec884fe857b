"""Formulas are shown in Unicode with the same meaning, or else as they were written."""

import random

import pytest

from tests.helpers.cli import SCALE
from tests.helpers.streams import chat, think
from thinkcli.ui.markdown.spans import text_of
from thinkcli.ui.markdown.stream import MarkdownStream
from thinkcli.ui.terminal.panel import Thought

SHOWN = {
    r"$\alpha^2 \le \frac{a+b}{c+d}$": "α² ≤ (a + b)/(c + d)",
    r"\(\boxed{\dfrac{\pi}{4}}\)": "【π/4】",
    r"so \boxed{\frac{1}{2}} or $ \sigma = 2 $": "so 【1/2】 or σ = 2",
    r"$9 \times \$2 = \$18$": "9 × $2 = $18",
    r"$\log{n+1}$, ${a+b}^2$, $\mathrm{\frac{m}{s}}^2$, $\frac{d+1}{dn}$": "log(n + 1), (a + b)², (m/s)², (d + 1)/(dn)",
    r"$\frac{(0,1]+x}{2}$, $\frac{1}{2}.5$, $\boldsymbol{\theta} \tag{1}$": "((0,1] + x)/2, (1/2).5, 𝛉  (1)",
    r"so $\begin{aligned} a &= b \\[4pt] &- c \end{aligned}$": "so a = b -c",
    "We have: \\[\nx^2\n- y^2\n\\]": "We have:\n  x² - y²",
    "> $$\n> x^2\n> $$.": "│   x².",
    r"so $$\frac12 x$$ and \[x_i^2 - y_{n+1}\]": "so (1/2)x and xᵢ² - yₙ₊₁",
    r"$\frac{1}{2\pi}$, $a/\frac{b}{c}$, $\frac{a}{b}\,c$, $\frac{a}{b}^2$": "1/(2π), a/(b/c), (a/b) c, (a/b)²",
    r"$\frac{dy}{dx}$, $\frac{1}{dx}$": "dy/dx, 1/(dx)",
    r"$\sqrt{2}x$, $\sqrt{x^2+1}$, $\sqrt[3]{8}$, $2\sqrt[n]{x}$": "(√2)x, √(x² + 1), ∛8, 2x^(1/n)",
    r"$e^{i\pi}$, $2^{2^n}$, $x_b y$, $90^\circ$": "e^(iπ), 2^(2ⁿ), x_b y, 90°",
    r"$\sum_{i=1}^{n} i$, $\sin\frac{\pi}{2}$": "∑ᵢ₌₁ⁿ i, sin(π/2)",
    r"**$a*b*c \in \mathbb{R}$**, $5\text{ cm}$": "a*b*c ∈ ℝ, 5 cm",
    r"so $\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}$": "so (1, 2; 3, 4)",
    "$$\n|x| = \\begin{cases} x & x \\ge 0 \\\\\n-x & \\text{else} \\end{cases}\n$$": (
        "  |x| = ⎧ x   x ≥ 0\n        ⎩ -x  else"
    ),
    "\\[\\begin{aligned}\ny &= 1+1 \\\\ &= 2\n\\end{aligned}\\]": "  y = 1 + 1\n    = 2",
    r"$$\begin{bmatrix} 1 & -2 \\ 30 & 4 \end{bmatrix}$$": "  ⎡  1  -2 ⎤\n  ⎣ 30   4 ⎦",
}
AS_WRITTEN = [
    r"$\cancel{x} + y$, $2\frac12$, ${x^2}^3$, $50%$, $\frac{a}$",
    "$5 or $10, $5-$10, US$5/US$ 6",
    "$HOME/$USER, ${A}${B}, $(pwd)/$(date), echo $$ and $$",
    r"\[1\], \[user_id\], sed 's/\(foo\)/x/', kill $$; x=1; echo $$",
    "Run echo $$\nand stop.",
    "$$\n\\underbrace{a*b*c}_{n}\n$$",
    "$$\nx^2",
]


def shown(pieces, width=100):
    stream = MarkdownStream(width)
    rows = []
    for piece in pieces:
        rows += stream.feed(piece)
        stream.preview()
    return "\n".join(map(text_of, rows + stream.close()))


@pytest.mark.parametrize(("written", "expected"), [*SHOWN.items(), *zip(AS_WRITTEN, AS_WRITTEN, strict=True)])
def test_what_is_shown(written, expected):
    assert shown([written]) == expected


def test_a_formula_does_not_depend_on_where_deltas_are_cut():
    for seed in range(30 * SCALE):
        chance = random.Random(seed)
        formulas = chance.choices([*SHOWN, *AS_WRITTEN], k=40)
        text = "".join(formula + chance.choice([" and ", " and ", " and ", "\n", "\n\n"]) for formula in formulas)
        cuts = sorted(chance.sample(range(len(text)), 100))
        pieces = [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        assert shown(pieces, 40) == shown([text], 40), seed


def test_a_long_paragraph_keeps_its_formulas_whole():
    assert "\\" not in shown([r"then \(x^2 + y^2 \le 1\) and $a + b \ge c$, " * 100])


def test_the_live_panel_does_not_depend_on_where_deltas_are_cut():
    thought = Thought()
    for character in "$$\n\\frac{a}{b}\n$$\n```\necho $a+b$\n```\nso $x^2$":
        thought.add(character)
        rows = thought.newest(40, 20, "", "")
    assert [text_of(row).strip("│ ") for row in rows[1:-1]] == ["a/b", "```", "echo $a+b$", "```", "so x²"]


def test_the_terminal_shows_unicode_and_a_pipe_keeps_the_tex(ask, talk, host):
    answer = "| a |\n|---|\n| $\\beta_1$ |\n\n`$x^2$` is $x^2$.\n\n```sh\necho $y^2$\n```\n"
    host.answers(chat(think("Take $\\alpha^2$."), answer))
    terminal = talk("hi", "--reasoning", "expanded")
    assert terminal.finish() == 0
    assert all(text in terminal.text for text in ("Take α².", "β₁", "$x^2$ is x².", "[1] sh", "echo $y^2$"))
    assert "$\\beta_1$" in ask("hi").out
