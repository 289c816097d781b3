"""The one way in which symlik writes a file."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

from symlik.errors import SymlikError


def write_file(path: str | os.PathLike[str], content: str | bytes) -> Path:
    """Write beside the target, then rename, so that a failure leaves an existing file whole."""
    data = content.encode() if isinstance(content, str) else content
    target = Path(os.path.realpath(os.path.expanduser(path)))
    try:
        if target.exists() and not target.is_file():
            target.write_bytes(data)  # A pipe or a device must not be replaced.
            return target
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".symlik-") as folder:
            draft = Path(folder, "draft")
            draft.write_bytes(data)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        remedy = "Choose a file in a folder that exists and that you can write to."
        raise SymlikError(f"Cannot write {os.fspath(path)}: {error.strerror}. {remedy}") from error
    return target
