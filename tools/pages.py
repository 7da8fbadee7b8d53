"""Run the manual's code, and rewrite its outputs and figures: `python -m tools.pages [PAGE...]`.

A page's `python` blocks run in order as one script. A `text` block straight after one holds what
it prints. A `py` block is shown but not run.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(
    r"^(```python\n(.*?)^```\n)(?:\n```text\n(.*?)^```\n)?", re.DOTALL | re.MULTILINE
)
# Guarded, since worker processes import the script again.
END_OF_BLOCK = 'if __name__ == "__main__":\n    print("\\f", end="")\n'


def pages():
    found = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    return [page for page in found if BLOCK.search(page.read_text("utf-8"))]


def shown(page):
    return [block[3] or "" for block in BLOCK.finditer(page.read_text("utf-8"))]


def run(page, folder):
    """What each block prints, when run in `folder` with warnings as errors."""
    code = "".join(block[2] + END_OF_BLOCK for block in BLOCK.finditer(page.read_text("utf-8")))
    (folder / "page.py").write_text(code, "utf-8")
    command = [sys.executable, "-X", "utf8", "-W", "error", "page.py"]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise RuntimeError(f"{page.name} failed:\n{done.stderr[-3000:]}")
    return [re.sub(r" +\n", "\n", output) for output in done.stdout.split("\f")[:-1]]


def refresh(page):
    with tempfile.TemporaryDirectory() as folder:
        outputs = run(page, Path(folder))
        for figure in Path(folder).glob("*.png"):
            shutil.copy(figure, ROOT / "docs" / "img")

    def with_output(block):
        output = outputs.pop(0)
        return block[1] + (f"\n```text\n{output}```\n" if output else "")

    page.write_text(BLOCK.sub(with_output, page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    for page in [Path(name) for name in sys.argv[1:]] or pages():
        print(page.name, flush=True)
        refresh(page)
