"""Tasks of HTML and of dialogues, for tests with and without a browser."""

import re

from winnow.core.types import Span

NAMES = re.compile(r"Zoë|Ann\sBerg|Ossa|Velm|R&D")
# By name: the HTML, and what models read of it.
PAGES = {
    "blocks": (
        "<h1>😀 Zoë</h1><p>Ossa</p>\n  <ul>\n    <li>Ann <b>Be</b>rg 👩‍👩‍👧<br>Velm</li>\n  </ul>",
        "😀 Zoë\nOssa\nAnn Berg 👩‍👩‍👧\nVelm",
    ),
    "entities": (
        "<p>&lt;b&gt; &#x1F600;&copy 3 < 4&nbsp;R&amp;D&#13;\n&bogus; Zo&euml;\r\n&notin;Ossa</p>",
        "<b> 😀© 3 < 4 R&D &bogus; Zoë ∉Ossa",
    ),
    "malformed": (
        "\n </i><table><tr><td>Ossa<td>😀</tr>Zoë </table><b>Ann<p>Berg</b> of</div> Velm<pre>\nR&D</br>x <a href=",
        "Zoë\nOssa\n😀\nAnn\nBerg of Velm\nR&D\nx",
    ),
    "whole": (
        '<!DOCTYPE html>\n<html><head><title>Ossa</title><noscript><img src="a.gif"></noscript>\n<style>p { top: 0 }'
        "</style></head>\n<body>\n<script>let Velm = '<p>'</script><!-- Ossa --><p>Zoë</p><style>b { top: 0 }</style>"
        '<noscript><iframe src="b"></iframe><img alt="" src="c?d&e" style="top: 0;"><b>Velm</b></noscript>'
        '<iframe>Ossa</iframe><template>Ossa</template><p style="display:none">Velm</p><p hidden>R&amp;D</p>'
        "</body>\n</html>\n",
        "Zoë\nR&D",
    ),
}
TURNS = [
    {"who": "Ossa", "said": "😀😀 Zoë <b>here</b> &amp;\nVelm", "start": 0, "end": 2},
    {"who": "Bot", "said": "", "start": 7, "end": 8},
    {"who": "Bot", "said": "👩‍👩‍👧 Ann", "start": 2, "end": 4},
    {"who": "Ossa", "said": "Berg of  R&D", "start": 4, "end": 7},
]


def names_in(text, label="A"):
    return tuple(Span(*found.span(), label) for found in NAMES.finditer(text))
