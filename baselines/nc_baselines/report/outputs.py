"""The files that are made from a folder's runs."""

from pathlib import Path

from nc_baselines.bench.layout import EPISODES, PAGE, RANKING, SUMMARY
from nc_baselines.bench.results import Results
from nc_baselines.report import formats
from nc_baselines.report.contents import Contents
from nc_baselines.report.figures import rendered
from nc_baselines.report.page import page
from nc_baselines.report.verdict import headline, overall
from nc_envs.files import write_whole

TEXT, MANIFEST = "summary.md", ".summary"  # the manifest lists the files that are ours to replace
DIGITS = 4


def write_all(results: Results) -> None:
    write_whole(results.folder / EPISODES, formats.csv(results.episodes).encode())
    write_whole(results.folder / RANKING, formats.csv(results.ranking).encode())
    contents = Contents(results)
    files = _summary(contents, "svg")
    write_whole(results.folder / PAGE, page(contents, files).encode())
    _replace(results.folder / SUMMARY, files)


def publish(results: Results, folder: Path, kind: str) -> None:
    _replace(folder, _summary(Contents(results), kind))


def _summary(contents: Contents, kind: str) -> dict[str, bytes]:
    pictures = {f"{name}.{kind}": rendered(draw, kind) for name, draw in contents.drawings()}
    texts = {f"{name}.csv": formats.csv(frame, DIGITS) for name, frame in contents.frames().items()}
    texts |= {f"{name}.tex": formats.latex(table) for name, table in contents.tables.items()}
    parts = [f"# {formats.plain(headline(contents.found))}", formats.plain(overall(contents.found))]
    for name, table in contents.tables.items():
        parts += [
            f"## {formats.plain(table.title)}",
            formats.markdown(table),
            formats.plain(table.note),
        ]
        parts += [f"![{name}]({name}.svg)"] * (f"{name}.svg" in pictures)
    parts += ["## Learning curves", "![learning](learning.svg)"] * ("learning.svg" in pictures)
    texts[TEXT] = "\n\n".join(filter(None, parts)) + "\n"
    return {name: text.encode() for name, text in texts.items()} | pictures


def _replace(folder: Path, files: dict[str, bytes]) -> None:
    """Put these files in the place of an earlier summary's, and touch no other."""
    manifest = folder / MANIFEST
    earlier = set(manifest.read_text(errors="replace").split()) if manifest.is_file() else set()
    for name in files.keys() - earlier:
        if (folder / name).exists():
            raise FileExistsError(f"{folder / name} is not from a summary: choose another folder.")
    write_whole(manifest, "\n".join(sorted({*earlier, *files})).encode())
    for name, content in files.items():
        write_whole(folder / name, content)
    for path in folder.iterdir():
        if path.name in earlier - files.keys():
            path.unlink()
    write_whole(manifest, "\n".join(sorted(files)).encode())
