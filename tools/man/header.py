"""Reads the reference out of tickpool.h. CONTRIBUTING.md describes the form of its comments."""

import re
import textwrap
from dataclasses import dataclass, field

SECTIONS = ("Returns", "Errors", "Notes", "Example")

# A reference comment, and the code from there to the next one or to a "/* ----" divider.
ENTRY = re.compile(r"^/\*\* (.*?) \*/\n(.*?)(?=^/\*\* |^/\* ----|\Z)", re.M | re.S)
COMMENT = re.compile(r"^ */\* (.*?) \*/\n", re.M | re.S)
COMMENTED_LINE = re.compile(COMMENT.pattern + r"([^\n]*)", re.M | re.S)
FUNCTION = re.compile(r"^(?!typedef)(\w[\w ]*?) (tick_\w+)\(", re.M)
PUBLIC_NAME = re.compile(r"\b(?:tick|TICK)_\w+")


class HeaderError(Exception):
    """The header's comments are incomplete, or do not fit its code."""


@dataclass(frozen=True)
class Block:
    """A paragraph, or a list's item: its tag is "-" for a bullet, or else the term it defines."""

    text: str
    tag: str = ""


@dataclass
class Entry:
    """A topic of tickpool(7) if it has no names, and otherwise a page."""

    title: str
    names: list[str]
    sections: dict[str, list[Block]]
    code: str = ""
    members: dict[str, list[Block]] = field(default_factory=dict)

    def functions(self) -> dict[str, str]:
        """The result type of each function that the page declares."""
        return {name: result for result, name in FUNCTION.findall(self.code)}

    def declared(self) -> list[str]:
        """The page's names, and the constants that it declares."""
        return self.names + re.findall(r"^(?:#define| +) ?(TICK_\w+)", self.code, re.M)


def parse_blocks(comment: str) -> list[Block]:
    blocks: list[Block] = []
    continues = False
    for line in re.sub(r"^ +\* ?", "", comment, flags=re.M).splitlines():
        if item := re.fullmatch(r"(-) (.*)", line) or re.fullmatch(r"  (\S+)  +(.*)", line):
            blocks.append(Block(item[2], item[1]))
        elif line and continues:
            blocks[-1] = Block(f"{blocks[-1].text} {line.strip()}", blocks[-1].tag)
        elif line:
            blocks.append(Block(line))
        continues = bool(line)
    return blocks


def parse_sections(blocks: list[Block]) -> dict[str, list[Block]]:
    sections: dict[str, list[Block]] = {"Description": []}
    current = sections["Description"]
    for block in blocks:
        label, _, rest = block.text.partition(":")
        if label in SECTIONS and not block.tag:
            current = sections.setdefault(label, [])
            current.extend([Block(rest.strip())] if rest else [])
        else:
            current.append(block)
    return sections


def member_name(line: str) -> str:
    """The name or names that a line declares: a constant, a function pointer, or plain fields."""
    for pattern in (r"(?:#define| +) ?(TICK_\w+)", r".*?\(\*(\w+)\)", r" +\w+ \*?([\w, ]+)[;[]"):
        if match := re.match(pattern, line):
            return match[1]
    raise HeaderError(f"a comment stands before a line that is no field or constant: {line}")


def parse_entry(comment: str, code: str) -> Entry:
    heading, _, body = comment.partition("\n")
    names, dash, title = heading.rpartition(" - ")
    entry = Entry(title, names.split(", ") if dash else [], parse_sections(parse_blocks(body)))
    if entry.names:
        entry.members = {
            member_name(line): parse_blocks(text) for text, line in COMMENTED_LINE.findall(code)
        }
        code = re.sub(r"^#(if|endif|define TICKPOOL_).*\n", "", COMMENT.sub("", code), flags=re.M)
        entry.code = textwrap.dedent(re.sub(r"TICKPOOL_SCALE.*", "...", code)).strip()
    return entry


def check_page(page: Entry) -> None:
    for name in page.names:
        if name not in PUBLIC_NAME.findall(page.code):
            raise HeaderError(f"{name} is not declared below its comment")
    for name, result in page.functions().items():
        if name not in page.names:
            raise HeaderError(f"{name} has no page: no comment above it names it")
        if "Returns" not in page.sections:
            raise HeaderError(f'{name} has no "Returns:"')
        if result == "int" and name != "tick_version" and "Errors" not in page.sections:
            raise HeaderError(f'{name} has no "Errors:"')


def parse_header(text: str) -> tuple[Entry, list[Entry], list[Entry]]:
    """Returns the introduction, the topics that follow it, and the pages of section 3."""
    introduction, *entries = [parse_entry(*match) for match in ENTRY.findall(text)]
    pages = [entry for entry in entries if entry.names]
    for page in pages:
        check_page(page)
    declared = {name for page in pages for name in page.declared()}
    if unknown := set(PUBLIC_NAME.findall(text)) - declared:
        raise HeaderError(f"no page declares {', '.join(sorted(unknown))}")
    return introduction, [entry for entry in entries if not entry.names], pages
