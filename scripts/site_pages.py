"""A MkDocs hook. The README is the site's first page, and its links set the order of the rest."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]
_OUTSIDE_DOCS = r"\[([^\]]*)\]\((?!docs/|CHANGELOG|#|\w+:)[^)]*\)"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    readme, changes = ((ROOT / name).read_text("utf-8") for name in ("README.md", "CHANGELOG.md"))
    pages = {file.src_uri for file in files.documentation_pages()}
    tabled = re.findall(r"^\|.*?\(docs/([\w/-]+\.md)\)", readme, re.MULTILINE)
    config.nav = [{"Home": "index.md"}, *dict.fromkeys([*tabled, *sorted(pages)]), "CHANGELOG.md"]
    home = re.sub(_OUTSIDE_DOCS, r"\1", readme).replace("](docs/", "](")
    files.append(File.generated(config, "index.md", content=home))
    files.append(File.generated(config, "CHANGELOG.md", content=changes.replace("](docs/", "](")))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    """GitHub needs a bar in a table's code to be escaped, and MkDocs would show the backslash."""

    def unescaped(row: re.Match[str]) -> str:
        return re.sub(r"`[^`]*`", lambda code: code[0].replace(r"\|", "|"), row[0])

    return re.sub(r"^\|.*", unescaped, markdown, flags=re.MULTILINE)
