"""Writes paragraphs, lists and code in the man(7) language."""

import re
import textwrap

from tools.man.header import Block

LINE_LENGTH = 78  # The length of the source's lines. The formatter fills them anew.
BOLD = re.compile(r"\b(?:tick|TICK)_\w+|(?<!\w)\\-E[A-Z]+\b")


def escape(text: str) -> str:
    return text.replace("\\", r"\e").replace("'", r"\(aq").replace("^", r"\(ha")


def guard(line: str) -> str:
    """Keeps a line that starts with a full stop from being taken for a macro."""
    return r"\&" + line if line.startswith(".") else line


def mark_up(text: str) -> str:
    """Sets public names and errors in bold, unhyphenated, and backquoted words in italics."""
    text = re.sub(r"(?<![\w)])-(?=\w)|-(?=>)|(?<=pkg)-", r"\\-", escape(text))
    return re.sub(r"`(.*?)`", r"\\fI\1\\fR", BOLD.sub(r"\\%\\fB\g<0>\\fR", text))


def prose(text: str) -> list[str]:
    """Each sentence starts a new line, as roff expects."""
    return [
        guard(line)
        for sentence in re.split(r'(?<=[.?])\s+(?=[A-Z`"t])', text)
        for line in textwrap.wrap(
            mark_up(sentence), LINE_LENGTH, break_long_words=False, break_on_hyphens=False
        )
    ]


def blocks(items: list[Block]) -> list[str]:
    """The text that follows a heading."""
    lines: list[str] = []
    for item in items:
        if item.tag == "-":
            lines.append(r".IP \(bu 3")
        elif item.tag:
            lines += [".TP", mark_up(item.tag)]
        elif lines:
            lines.append(".PP")
        lines += prose(item.text)
    return lines


def definition(term: str, paragraphs: list[Block]) -> list[str]:
    lines = [".TP", mark_up(term if term.startswith("TICK_") else f"`{term}`")]
    for index, paragraph in enumerate(paragraphs):
        lines += ([".IP"] if index else []) + prose(paragraph.text)
    return lines


def code(text: str) -> list[str]:
    return [".EX", *(guard(escape(line).replace("-", r"\-")) for line in text.splitlines()), ".EE"]


def references(pages: list[tuple[int, str]]) -> list[str]:
    lines = [rf".BR \%{name} ({section})," for section, name in sorted(set(pages))]
    return [*lines[:-1], lines[-1].rstrip(",")]


def page(names: list[str], section: int, purpose: str, body: dict[str, list[str]]) -> str:
    """A whole page, which leaves out the sections that are empty. It has no date, so that the same
    header always gives the same page."""
    lines = [
        r".\" Generated from include/tickpool.h by ./dev man. Edit the header, not this file.",
        f'.TH {names[0].upper()} {section} "" tickpool "tickpool manual"',
        ".ad l",
        ".SH NAME",
        *textwrap.wrap(f"{', '.join(names)} \\- {escape(purpose)}", LINE_LENGTH),
    ]
    for heading, text in body.items():
        lines += [f".SH {heading}", *text] if text else []
    return "\n".join(lines) + "\n"
