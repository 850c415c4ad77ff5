"""Save a user's OIDC tokens in the kubeconfig that they came from."""

from __future__ import annotations

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from typing import IO

from .._documents import decode, parse_documents
from .._errors import PatchworkError
from .._text.errors import TextError
from .token_edit import TOKENS, settings_of, with_tokens

_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")


class TokenStore:
    def __init__(self, path: str, user: str) -> None:
        self._path, self._user = path, user

    @contextlib.contextmanager
    def locked(self, seconds: float) -> Iterator[None]:
        """Shuts out other tasks, and proves that the file can be written before a refresh token is spent."""
        try:
            stream = open(self._path, "r+b")  # noqa: SIM115
        except OSError as error:
            raise PatchworkError(
                f"The OIDC token has expired, and new tokens could not be saved in {self._path}: {error.strerror}. "
                "Make it writable. If the provider accepts a refresh token more than once, set persist_config: false."
            ) from None
        with stream:
            deadline = time.monotonic() + seconds
            while obstacle := self._try_lock(stream):
                if time.monotonic() >= deadline:
                    raise PatchworkError(f"The OIDC token has expired, and {self._path} is locked. {obstacle}")
                time.sleep(0.05)
            yield

    def _try_lock(self, stream: IO[bytes]) -> str | None:
        """What is in the way, if anything. We make no lock file as kubectl does, because a kill would leave it."""
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return "Another task is renewing the token. Run this one again."
        except OSError as error:
            return f"Its file system answers: {error.strerror}. Renew the token with kubectl."
        if os.path.exists(f"{self._path}.lock"):
            return f"If no kubectl is running, delete {self._path}.lock."
        return None

    def read(self) -> dict[str, str]:
        return dict(self._find(self._load()[0])[1])

    def rehearse(self) -> None:
        """Prove that the text can take new tokens, before a refresh token is spent."""
        try:
            self._edited({field: f"new-{field}" for field in TOKENS})
        except TextError as error:
            raise PatchworkError(
                f"The OIDC token has expired, and new tokens could not be saved. {self._explained(error)}"
            ) from None

    def write(self, config: dict[str, str]) -> None:
        """In place, as kubectl does, so that a link, a mount, the owner and the mode all stay."""
        try:
            data, line_break = self._edited({field: config[field] for field in TOKENS})
            with open(self._path, "r+b") as stream:
                # Padded over the old text and cut afterwards, so that a kill or a reader never meets an empty file.
                stream.write(data + line_break * ((os.path.getsize(self._path) - len(data)) // len(line_break)))
                stream.truncate(len(data))
        except TextError as error:
            raise PatchworkError(
                f"Cannot save the new OIDC tokens. {self._explained(error)} Then log in again."
            ) from None
        except OSError as error:
            raise PatchworkError(
                f"Cannot save the new OIDC tokens in {self._path}: {error.strerror}. Mend that, and log in again."
            ) from None

    def _edited(self, tokens: dict[str, str]) -> tuple[bytes, bytes]:
        """Return the file's bytes with these tokens, and a line break in its encoding."""
        text, data = self._load()
        encoding = next(name for name in _ENCODINGS if data.endswith(text.encode(name)))
        bom = data.removesuffix(text.encode(encoding))
        return bom + with_tokens(text, self._find(text)[0], tokens).encode(encoding), "\n".encode(encoding)

    def _explained(self, error: TextError) -> str:
        return f"{self._path} {error.msg.replace(', or replace the whole value', '')}"

    def _load(self) -> tuple[str, bytes]:
        try:
            with open(self._path, "rb") as stream:
                data = stream.read()
        except OSError as error:
            raise PatchworkError(
                f"Cannot read the kubeconfig {self._path}: {error.strerror}. Check the path and its permissions."
            ) from None
        return decode(data, f"the kubeconfig {self._path}"), data

    def _find(self, text: str) -> tuple[int, dict[str, str]]:
        """Return the user's position in `users`, and the provider's settings there."""
        documents = parse_documents(text, f"the kubeconfig {self._path}")
        with contextlib.suppress(LookupError, StopIteration, TypeError):
            users = documents[0]["users"]
            position = next(position for position, item in enumerate(users) if item["name"] == self._user)
            if settings := settings_of(users[position]):
                return position, settings
        raise PatchworkError(f"{self._path} has no OIDC settings for the user {self._user}. Log in again.")
