"""The one password of a server whose users have no names."""

import hmac
import secrets
from pathlib import Path

from werkzeug.security import check_password_hash, generate_password_hash

from mtsim_app.config import Config
from mtsim_core._utils.archive import replacing
from mtsim_core.errors import MtsimError

LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"
"""None that look like another."""


class SharedPassword:
    """MTSIM_PASSWORD, or else one that is `made` at the first start. Only its hash is kept."""

    def __init__(self, config: Config, folder: Path) -> None:
        self.made: str | None = None
        self.kept_at, key_at = folder / "password.hash", folder / "session.key"
        if not key_at.exists():
            _keep(key_at, secrets.token_hex(32))
        if config.password is not None:
            identity = config.password.get_secret_value()
            self._hash = generate_password_hash(identity)
        else:
            if not self.kept_at.exists():
                self.made = "-".join("".join(secrets.choice(LETTERS) for _ in range(4)) for _ in range(4))
                _keep(self.kept_at, generate_password_hash(self.made))
            identity = self._hash = self.kept_at.read_text()
        # A new password gives a new key, which signs everybody out.
        self.session_key = hmac.digest(key_at.read_bytes(), identity.encode(), "sha256")

    def matches(self, typed: str) -> bool:
        return check_password_hash(self._hash, typed)


def _keep(path: Path, secret: str) -> None:
    try:
        with replacing(path) as file:
            Path(file.name).chmod(0o600)
            file.write(secret.encode())
    except OSError as error:
        raise MtsimError(f"'{path}' cannot be written: {error.strerror}.") from None
