"""The file that holds a traced pipeline: one JSON document, with a version and a checksum."""

import hashlib
import json
import os
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from augkit.errors import AugkitError, ConfigError
from augkit.fields.nesting import Nesting
from augkit.graph.builtins.custom import Operator
from augkit.graph.encoding import UnknownKind, conforms, decode, encode
from augkit.graph.graph import Graph
from augkit.graph.serialization import UnknownOp, graph_from_json, graph_to_json
from augkit.saving.code import pack_code, unpack_code

FORMAT = "augkit pipeline"
VERSION = 2  # it adds nested samples and conventions. Others are written as 1, which earlier releases read


@dataclass(frozen=True)
class Saved:
    """`key` seeds the draws. It follows from `seed`, or was drawn when the pipeline was made without one.

    `conventions` names the library whose form the samples have, if any, and then what it needs to know.
    """

    graph: Graph
    key: int
    seed: int | None
    size: int | tuple[int, int] | None
    epochs: int | None
    conventions: tuple[str, ...] = ()


_SETTINGS = {name: Saved.__annotations__[name] for name in ("key", "seed", "size", "epochs")}


def to_bytes(saved: Saved) -> bytes:
    graph, operators = graph_to_json(saved.graph)
    body = {
        **{name: encode(getattr(saved, name)) for name in _SETTINGS},
        "operators": [operator.name for operator in operators],
        "code": pack_code(operators) if operators else None,
        "graph": graph,
        **({"conventions": saved.conventions} if saved.conventions else {}),
    }
    is_nested = any(isinstance(form, Nesting) for form in (saved.graph.input_form, saved.graph.output_form))
    document = {
        "format": FORMAT,
        "version": VERSION if is_nested or saved.conventions else 1,
        "sha256": checksum(body),
        "pipeline": body,
    }
    return json.dumps(document, separators=(",", ":")).replace('{"op":', '\n{"op":').encode() + b"\n"


def checksum(body: Any) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def from_bytes(data: bytes, name: str, *, trust_code: bool) -> Saved:
    """Code from the file runs last, once all the rest has been found in order."""
    body = _verified_body(data, name)
    try:
        operators = [Operator(str(operator), _not_loaded) for operator in body["operators"]]
        settings = {setting: decode(body[setting]) for setting in _SETTINGS}
        if (
            not all(conforms(settings[s], kind) for s, kind in _SETTINGS.items())
            or not 0 <= body["key"] < 2**63
        ):
            raise ValueError(f"the settings cannot be {settings}")
        conventions = tuple(map(str, body.get("conventions", ())))
        saved = Saved(graph_from_json(body["graph"], operators), **settings, conventions=conventions)
    except UnknownOp as error:
        raise ConfigError(
            f"{name} uses the op {error}, which this release of augkit does not have. Upgrade augkit."
        ) from None
    except UnknownKind as error:
        raise ConfigError(
            f"{name} has a field of the kind {error}. Import the module that defines it, then load the file."
        ) from None
    except Exception as error:
        raise _damaged(name, f"{type(error).__name__}: {error}") from error
    if operators:
        if not trust_code:
            names = ", ".join(repr(operator.name) for operator in operators)
            raise ConfigError(
                f"{name} holds the code of custom operators ({names}), and loading it runs that code. "
                "If you trust whoever made the file, pass trust_code=True."
            )
        unpack_code(body.get("code"), operators, name)
    return saved


def _not_loaded(*args: object, **kwargs: object) -> None:
    raise AugkitError("the code of this custom operator has not been loaded")


def _verified_body(data: bytes, name: str) -> Any:
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        if FORMAT.encode() in data[:64]:
            raise _damaged(name, "it is cut short or garbled") from error
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ConfigError(f"{name} is not a saved pipeline. ak.load reads what pipeline.save writes.")
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise ConfigError(
            f"{name} is in format {version}, and this release of augkit reads up to format {VERSION}. "
            "Upgrade augkit."
        )
    if version not in (1, VERSION) or document.get("sha256") != checksum(document.get("pipeline")):
        raise _damaged(name, "its checksum or its version is wrong")
    return document["pipeline"]


def _damaged(name: str, why: str) -> ConfigError:
    return ConfigError(f"{name} is damaged ({why[:300]}). Copy it or save it again.")


def write(path: str | os.PathLike[str], saved: Saved) -> None:
    """A reader finds the old file or the new one, never a part of one."""
    data, target = to_bytes(saved), Path(os.path.realpath(path))
    draft = target.with_name(f".augkit-{secrets.token_hex(8)}.tmp")
    try:
        try:
            with draft.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ConfigError(
            f"cannot save to {os.fspath(path)}: {error.strerror}. Name a file in a writable folder."
        ) from error


def read(path: str | os.PathLike[str], *, trust_code: bool) -> Saved:
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise ConfigError(f"cannot read {os.fspath(path)}: {error.strerror}. Check the path.") from error
    return from_bytes(data, os.fspath(path), trust_code=trust_code)
