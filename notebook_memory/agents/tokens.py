"""Bearer tokens, one owner each. Only their hashes are kept, and never on the drive."""

import hashlib
import json
import os
import re
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

from notebook_memory.drive import Drive
from notebook_memory.errors import InvalidInput, NotFound
from notebook_memory.store.cache import private_folder, read_json
from notebook_memory.store.files import names_in, remove, replace_file, storage_errors, sync_folder

_FILE = re.compile(r"[0-9a-f]{64}\.json")


@dataclass(frozen=True)
class Token:
    id: str
    owner: str
    read_only: bool
    expires: datetime
    secret: str | None = None  # only just after `create`


class Tokens:
    """One file a token, in `NOTEBOOK_TOKENS` or the platform's data folder, so a revocation counts at once."""

    def __init__(self, drive: Drive) -> None:
        import platformdirs

        home = os.environ.get("NOTEBOOK_TOKENS") or os.path.join(
            platformdirs.user_data_dir("notebook-memory", False), "tokens"
        )
        self._drive, self._clock = drive, drive.all_owners().mount.clock
        self._folder = os.path.join(os.path.realpath(home), hashlib.sha256(os.fsencode(drive.path)).hexdigest()[:24])
        if self._folder.startswith(f"{drive.path}{os.sep}"):
            raise InvalidInput(
                f"{home} is on the drive, where an agent could add a token; set NOTEBOOK_TOKENS elsewhere"
            )

    def _file(self, secret: str) -> str:
        return hashlib.sha256(secret.encode(errors="replace")).hexdigest() + ".json"

    def _read(self, name: str) -> Token | None:
        stored = read_json(os.path.join(self._folder, name))
        try:
            return Token(name[:12], stored["owner"], stored["read_only"], datetime.fromisoformat(stored["expires"]))
        except (LookupError, TypeError, ValueError):
            return None

    def create(self, owner: str, *, days: float = 90, read_only: bool = False) -> Token:
        if not 0 < days <= 3650:
            raise InvalidInput("a token lasts for more than 0 and at most 3650 days")
        self._drive.memory(owner).mount.view(owner)  # refuses a name that is no owner
        secret, expires = f"nbm_{secrets.token_urlsafe(32)}", self._clock() + timedelta(days)
        stored = {"format": 1, "owner": owner, "read_only": read_only, "expires": expires.isoformat()}
        with storage_errors(self._folder):
            replace_file(os.path.join(private_folder(self._folder), self._file(secret)), json.dumps(stored).encode())
        return Token(self._file(secret)[:12], owner, read_only, expires, secret)

    def list(self) -> list[Token]:
        return [token for name in names_in(self._folder) if _FILE.fullmatch(name) and (token := self._read(name))]

    def revoke(self, token_id: str) -> None:
        names = [name for name in names_in(self._folder) if _FILE.fullmatch(name) and name[:12] == token_id]
        if not names:
            raise NotFound(f"there is no token {token_id[:12]!r} for this drive; `token list` shows their ids")
        with storage_errors(self._folder):
            remove(os.path.join(self._folder, names[0]))
            sync_folder(self._folder)

    def verify(self, secret: str) -> Token | None:
        token = self._read(self._file(secret))
        return token if token and token.expires > self._clock() else None
