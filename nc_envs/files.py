"""Writing a file so that a failure half way loses nothing."""

from pathlib import Path
from uuid import uuid4


def write_whole(path: str | Path, content: bytes) -> None:
    """Afterwards `path` holds either all of `content` or what it held before."""
    path = Path(path)
    if path.exists() and not path.is_file():
        raise FileExistsError(f"Cannot write {path}: it is a folder or a device, not a file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.part")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
