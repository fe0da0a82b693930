"""The files that commands write: checked before the work, and written whole."""

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

lazy from matplotlib.backend_bases import FigureCanvasBase
lazy from PIL import Image

from nc_envs.files import write_whole
from nc_envs.names import require_known


def require_writable(path: Path) -> None:
    """Refuse now, rather than lose the work when it is to be saved. Nothing is created."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.exists() and not path.is_file():
        raise FileExistsError(f"Cannot write {path}: it is a folder or a device, not a file.")
    try:
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror}.") from error


def picture_format(path: Path) -> str:
    kind = path.suffix[1:].lower()
    require_known("picture format", [kind], FigureCanvasBase.get_supported_filetypes())
    return kind


def write_figure(path: Path, figure: Any) -> None:
    figure.savefig(stream := BytesIO(), format=picture_format(path), dpi=120)
    write_whole(path, stream.getvalue())


def write_frames(path: Path, frames: list[Any]) -> None:
    """A .gif animation, or else the last frame as a .png picture."""
    last, stream = Image.fromarray(frames[-1]), BytesIO()
    if path.suffix.lower() == ".gif":
        palette = last.quantize(64)
        images = [
            Image.fromarray(f).quantize(palette=palette, dither=Image.Dither.NONE) for f in frames
        ]
        images[0].save(stream, "GIF", save_all=True, append_images=images[1:], duration=50, loop=0)
    else:
        last.save(stream, "PNG")
    write_whole(path, stream.getvalue())
