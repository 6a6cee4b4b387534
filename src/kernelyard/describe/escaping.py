"""Keeps other people's text as text, wherever it is shown."""

import re

_CONTROLS = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_BIBTEX = str.maketrans(
    {
        # BibTeX counts even escaped braces, so a lone one must go by its name.
        "{": r"\textbraceleft{}",
        "}": r"\textbraceright{}",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "@": "{@}",
        "µ": r"\textmu{}",
        "·": r"\textperiodcentered{}",
        **{character: "\\" + character for character in "&%$#_"},
    }
)


def printable(text: str) -> str:
    """One line, with terminal codes and direction overrides spelled out instead of obeyed."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def bibtex(text: str) -> str:
    return printable(text).translate(_BIBTEX)
