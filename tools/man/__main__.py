"""python3 -m tools.man HEADER FOLDER: writes the header's pages to FOLDER/man3 and FOLDER/man7."""

import re
import sys
from pathlib import Path

from tools.man import roff
from tools.man.header import PUBLIC_NAME, Block, Entry, HeaderError, parse_header

COMMON_ERRORS = "Common errors"  # The topic that defines what an item tagged "Common" lists.


def example(reference: str) -> list[str]:
    """The first C block under a heading of a Markdown page, all of which tests/docs runs."""
    match = re.fullmatch(r'"(.+)" in (\S+)\.', reference)
    if not match:
        raise HeaderError(f'an example is not given as "HEADING" in PAGE: {reference}')
    heading, text = match[1], Path(match[2]).read_text(encoding="utf-8")
    pattern = rf"^#+ {re.escape(heading)}\n(?:(?!\n#).)*?^```c\n(.*?)^```"
    block = re.search(pattern, text, re.M | re.S)
    if not block:
        raise HeaderError(f"there is no C code under {reference}")
    return roff.code(block[1])


class Manual:
    def __init__(self, header: str) -> None:
        self.introduction, self.topics, self.pages = parse_header(header)
        self.page_of = {name: page for page in self.pages for name in page.declared()}
        common = next(topic for topic in self.topics if topic.title == COMMON_ERRORS)
        self.common_errors = {block.tag: block for block in common.sections["Description"]}

    def cite_topics(self, blocks: list[Block]) -> list[Block]:
        """Adds the name of its page to each mention of a topic, such as: see "Groups"."""
        titles = [topic.title for topic in self.topics]

        def cite(match: re.Match[str]) -> str:
            if match[1] not in titles:
                raise HeaderError(f"there is no topic {match[1]}")
            return f"{match[0]} in tickpool(7)"

        return [Block(re.sub(r'[Ss]ee "(.+?)"', cite, block.text), block.tag) for block in blocks]

    def errors(self, page: Entry) -> list[Block]:
        items: list[Block] = []
        for item in page.sections.get("Errors", []):
            if item.tag == "Common":
                items += [self.common_errors[name] for name in re.findall(r"-E\w+", item.text)]
            else:
                items.append(item)
        return items

    def see_also(self, page: Entry) -> list[str]:
        """Lists the pages of the names that this one mentions."""
        parts = [*page.sections.values(), *page.members.values()]
        mentioned = PUBLIC_NAME.findall(" ".join(block.text for part in parts for block in part))
        others = [
            (3, name if name in self.page_of[name].names else self.page_of[name].names[0])
            for name in mentioned
            if self.page_of[name] is not page
        ]
        return roff.references([*others, (7, "tickpool")])

    def section_3(self, page: Entry) -> str:
        def section(name: str) -> list[str]:
            return roff.blocks(self.cite_topics(page.sections.get(name, [])))

        description = section("Description")
        for name, paragraphs in page.members.items():
            description += roff.definition(name, self.cite_topics(paragraphs))
        body = {
            "SYNOPSIS": roff.code(f"#include <tickpool.h>\n\n{page.code}"),
            "DESCRIPTION": description,
            "RETURN VALUE": section("Returns"),
            "ERRORS": roff.blocks(self.errors(page)),
            "NOTES": section("Notes"),
            "EXAMPLES": examples(page),
            "SEE ALSO": self.see_also(page),
        }
        return roff.page(page.names, 3, page.title, body)

    def overview(self) -> str:
        description = roff.blocks(self.introduction.sections["Description"])
        for topic in self.topics:
            description += [f".SS {roff.escape(topic.title)}"]
            description += roff.blocks(topic.sections["Description"])
        description += [".SS Pages in section 3"]
        description += roff.blocks(
            [Block(page.title, ", ".join(page.names)) for page in self.pages]
        )
        body = {
            "SYNOPSIS": roff.code(
                "#include <tickpool.h>\n\ncc main.c $(pkg-config --cflags --libs tickpool)"
            ),
            "DESCRIPTION": description,
            "EXAMPLES": examples(self.introduction),
            "SEE ALSO": roff.references([(1, "tickpool-scheduler"), (3, "tick_service_create")]),
        }
        return roff.page(["tickpool"], 7, self.introduction.title, body)

    def files(self) -> dict[str, str]:
        """A page has the first of its names, and each other name is a link to it."""
        files = {"man7/tickpool.7": self.overview()}
        for page in self.pages:
            path = f"man3/{page.names[0]}.3"
            files[path] = self.section_3(page)
            files |= {f"man3/{name}.3": f".so {path}\n" for name in page.names[1:]}
        return files


def examples(entry: Entry) -> list[str]:
    return [line for block in entry.sections.get("Example", []) for line in example(block.text)]


def main(header: Path, folder: Path) -> None:
    try:
        files = Manual(header.read_text(encoding="utf-8")).files()
    except HeaderError as error:
        sys.exit(f"{header}: {error}")
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
