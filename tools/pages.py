"""Run the manual's code, and rewrite its outputs and figures: `python -m tools.pages [PAGE...]`.

A page's `python` blocks run in order as one script. A `text` block straight after one holds what
it prints. A `py` block downloads a model, and runs only with `--download`.
"""

import argparse
import contextlib
import io
import re
import runpy
import shutil
import tempfile
import warnings
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Guarded, since worker processes import the script again.
END_OF_BLOCK = 'if __name__ == "__main__":\n    print("\\f", end="")\n'


def blocks(download=False):
    language = "(?:python|py)" if download else "python"
    return re.compile(
        rf"^(```{language}\n(.*?)^```\n)(?:\n```text\n(.*?)^```\n)?", re.DOTALL | re.MULTILINE
    )


def pages():
    found = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    return [page for page in found if blocks().search(page.read_text("utf-8"))]


def shown(page, download=False):
    return [block[3] or "" for block in blocks(download).finditer(page.read_text("utf-8"))]


def run(page, folder, download=False):
    """What each block prints, when run in `folder` with warnings as errors."""
    found, script = blocks(download).finditer(page.read_text("utf-8")), folder / "page.py"
    script.write_text("".join(block[2] + END_OF_BLOCK for block in found), "utf-8")
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()) as printed,
        warnings.catch_warnings(action="error"),
    ):
        runpy.run_path(str(script), run_name="__main__")
    return [re.sub(r" +\n", "\n", output) for output in printed.getvalue().split("\f")[:-1]]


def refresh(page, download):
    with tempfile.TemporaryDirectory() as folder:
        outputs = run(page, Path(folder), download)
        for figure in Path(folder).glob("*.png"):
            shutil.copy(figure, ROOT / "docs" / "img")

    def with_output(block):
        output = outputs.pop(0)
        return block[1] + (f"\n```text\n{output}```\n" if output else "")

    page.write_text(blocks(download).sub(with_output, page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path)
    parser.add_argument("--download", action="store_true")
    options = parser.parse_args()
    for page in options.pages or pages():
        print(page.name, flush=True)
        refresh(page, options.download)
