"""A `Remote` on S3. Updates are conditional writes, so nobody holds a lock."""

from __future__ import annotations

import io
import random
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import botocore.session
from botocore import exceptions
from botocore.config import Config

from wheelforge.system import http, retries
from wheelforge.system.storage import BINARY, Change, RemoteError
from wheelforge.system.workers import raise_if_stopping

_RACES = 100
_LOST_RACE = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")
_CUT_SHORT = (
    exceptions.IncompleteReadError,
    exceptions.ReadTimeoutError,
    exceptions.ResponseStreamingError,
)
_CREDENTIALS = (
    "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (or AWS_PROFILE), and that they may list "
    "the bucket and get, put and delete its objects."
)
_SERVER = "Check the network, AWS_ENDPOINT_URL and AWS_DEFAULT_REGION, then run the command again."


class Bucket:
    def __init__(self, bucket: str, prefix: str) -> None:
        self._bucket = bucket
        self._prefix = "".join(f"{part}/" for part in prefix.split("/") if part)
        self._honours_conditions = False
        config = Config(
            connect_timeout=http.TIMEOUT[0],
            read_timeout=http.TIMEOUT[1],
            retries={"mode": "standard", "total_max_attempts": retries.RETRIES + 1},
            # Many servers other than Amazon's reject its newer checksums.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        with self._doing("open", ""):
            self._client = botocore.session.get_session().create_client("s3", config=config)

    @property
    def address(self) -> str:
        return f"s3://{self._bucket}/{self._prefix}".rstrip("/")

    def read(self, name: str) -> bytes | None:
        content = io.BytesIO()
        return None if self._get(name, content) is None else content.getvalue()

    def download(self, name: str, destination: Path) -> bool:
        with destination.open("wb") as stream:
            return self._get(name, stream) is not None

    def write(self, name: str, content: bytes | Path, media_type: str = BINARY) -> None:
        with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as body:
            self._put(name, body, media_type)

    def update(self, name: str, change: Change, media_type: str = BINARY) -> None:
        for race in range(_RACES):
            stream = io.BytesIO()
            etag = self._get(name, stream)
            current = None if etag is None else stream.getvalue()
            if (changed := change(current)) is None or changed == current:
                return
            self._check_conditions()
            condition = {"IfNoneMatch": "*"} if etag is None else {"IfMatch": etag}
            if self._put(name, changed, media_type, CacheControl="no-cache", **condition):
                return
            raise_if_stopping()
            time.sleep(random.uniform(0, min(2.0, 0.05 * 2**race)))
        raise RemoteError(
            f"{self.address}/{name} changed at each of {_RACES} attempts to update it.",
            "Run the command again when fewer others write there.",
        )

    def delete(self, name: str) -> None:
        with self._doing("delete", name):
            self._client.delete_object(Bucket=self._bucket, Key=self._prefix + name)

    def _get(self, name: str, sink: IO[bytes]) -> str | None:
        """The object's ETag, or None if there is no such object."""

        def transfer() -> str | None:
            try:
                found = self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)
            except self._client.exceptions.NoSuchKey:
                return None
            sink.seek(0)
            sink.truncate()
            shutil.copyfileobj(found["Body"], sink)
            return str(found["ETag"])

        with self._doing("read", name):
            return retries.until_whole(transfer, lambda error: isinstance(error, _CUT_SHORT))

    def _put(self, name: str, body: bytes | IO[bytes], media_type: str, **more: str) -> bool:
        """Whether its condition, if it has one, held."""
        with self._doing("write", name):
            try:
                key = self._prefix + name
                self._client.put_object(
                    Bucket=self._bucket, Key=key, Body=body, ContentType=media_type, **more
                )
            except exceptions.ClientError as error:
                if more and error.response["Error"].get("Code") in _LOST_RACE:
                    return False
                raise
        return True

    def _check_conditions(self) -> None:
        """Some servers accept a condition and ignore it, which would lose updates in silence."""
        if not self._honours_conditions:
            self._put(".lock", b"-", BINARY, IfNoneMatch="*")
            impossible = ({"IfNoneMatch": "*"}, {"IfMatch": f'"{"0" * 32}"'})
            if any(self._put(".lock", b"-", BINARY, **condition) for condition in impossible):
                raise RemoteError(
                    f"The server of {self.address} ignores conditional writes, so two writers "
                    "could undo each other's work.",
                    "Upgrade it to one that honours If-Match and If-None-Match, or use a folder.",
                )
            self._honours_conditions = True

    @contextmanager
    def _doing(self, verb: str, name: str) -> Iterator[None]:
        failed = f"Cannot {verb} {self.address}/{name}"
        try:
            yield
        except exceptions.ClientError as error:
            # Only the code: the server's own words may quote the key or the signature.
            code = error.response["Error"].get("Code")
            refused = error.response["ResponseMetadata"].get("HTTPStatusCode") in (401, 403)
            remedy = _CREDENTIALS if refused else _SERVER
            if code == "NoSuchBucket":
                remedy = f"Create the bucket {self._bucket}, or correct its name."
            raise RemoteError(f"{failed}: the server says {code}.", remedy) from None
        except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError):
            raise RemoteError(f"{failed}: no credentials were found.", _CREDENTIALS) from None
        except (exceptions.BotoCoreError, ValueError) as error:
            reason = http.redact(str(error)).rstrip(".")
            if "header" in reason.lower():  # it would quote the credentials
                raise RemoteError(f"{failed}: a credential is malformed.", _CREDENTIALS) from None
            raise RemoteError(f"{failed}: {reason}.", _SERVER) from None
