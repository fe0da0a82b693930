"""Writing a file so that a failure half way loses nothing."""

from pathlib import Path
from uuid import uuid4


def write_whole(path: str | Path, content: bytes) -> None:
    """Afterwards `path` holds either all of `content` or what it held before."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.part")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
