"""The layout of a nested sample, and the keys by which its values are known once it is flat."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self

from augkit.errors import DataError

Key = str | int  # a value's name in a dict sample, its position in any other, or its path in a nested one


class PathKey(str):
    """The key of a value below the top, such as "objects/bbox". It equals that text.

    Only its class tells it from a flat sample's key with a slash in it, which is one name.
    Its `spellings` are all that name it: a named tuple's values go by their names and by their positions.
    """

    parts: tuple[Any, ...]
    spellings: tuple[Key, ...]

    def __new__(cls, parts: tuple[Any, ...], spellings: tuple[Key, ...] = ()) -> Self:
        key = super().__new__(cls, "/".join(map(str, parts)))
        key.parts, key.spellings = parts, spellings or (str(key),)
        return key

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.parts, self.spellings)


def spellings_of(key: Key) -> tuple[Key, ...]:
    return key.spellings if isinstance(key, PathKey) else (key,)


def parts_of(key: Key) -> tuple[Any, ...]:
    return key.parts if isinstance(key, PathKey) else (key,)


class Nest(list[Any]):
    """A list that is part of the nesting. A plain list inside a sample is one value."""

    __slots__ = ()


class Record(Nest):
    """A named tuple as steps get it: a list, so that they can assign into it, with the same names."""

    __slots__ = ()
    named_tuple: ClassVar[Any]
    _fields: ClassVar[tuple[str, ...]]

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=True))

    def _replace(self, **changes: Any) -> Self:
        return type(self)(self.named_tuple._make(self)._replace(**changes))


@cache
def record_class(named_tuple: Any) -> type[Record]:
    def item(position: int) -> property:
        return property(lambda self: self[position], lambda self, value: self.__setitem__(position, value))

    members = {name: item(position) for position, name in enumerate(named_tuple._fields)}
    members |= {"named_tuple": named_tuple, "_fields": named_tuple._fields, "__slots__": ()}  # type: ignore[dict-item]
    return type(named_tuple.__name__, (Record,), members)


class WholeDict(dict[Any, Any]):
    """In eager mode, a mapping that is one value of the sample and no part of its nesting."""

    def __init__(self, given: Mapping[Any, Any]) -> None:
        super().__init__(given)
        self._given = given

    def unwrapped(self) -> Mapping[Any, Any]:
        return dict(self) if type(self._given) is dict else self._given


class Several(dict[str, Any]):
    """Values that take the place of one: by their names in a dict, and side by side in a tuple."""


class Branch(NamedTuple):
    """A container. Under each name or position is another one, or the key of a value."""

    kind: Any  # its class
    children: Mapping[Any, "Branch | Key"]


class Nesting(str):
    """The form of a nested sample. Its text shows the layout, so equal layouts are equal forms."""

    root: Branch
    keys: tuple[Key, ...]

    def __new__(cls, root: Branch) -> Self:
        form = super().__new__(cls, _text(root))
        form.root, form.keys = root, tuple(_keys(root))
        if len(set(form.keys)) < len(form.keys):
            twice = next(key for key in form.keys if form.keys.count(key) > 1)
            raise DataError(f"two of its values have the path {twice!r}. Rename one of them.", position=0)
        return form

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.root,)


def _keys(branch: Branch) -> Iterator[Key]:
    for child in branch.children.values():
        yield from _keys(child) if isinstance(child, Branch) else [child]


def _text(branch: Branch) -> str:
    kind, texts = branch.kind, []
    for place, child in branch.children.items():
        name = repr(place) if kind is dict else kind._fields[place] if hasattr(kind, "_fields") else ""
        inner = _text(child) if isinstance(child, Branch) else ""
        texts.append(f"{name}: {inner}" if name and inner else name or inner or "_")
    frame = "{{{}}}" if kind is dict else "[{}]" if kind in (list, Nest) else "({})"
    return (kind.__name__ if hasattr(kind, "_fields") else "") + frame.format(", ".join(texts))


def _kind_of(container: Any) -> Any:
    if isinstance(container, Mapping):
        return dict
    if hasattr(container, "_fields") and len(container._fields) == len(container):
        return type(container)
    return Nest if isinstance(container, Nest) else list if isinstance(container, list) else tuple


def branch_of(container: Any, nests: Callable[[Key, Any], bool], above: PathKey | None = None) -> Branch:
    """The layout of a container. `nests(key, value)` tells the containers in it from the values."""
    kind, children = _kind_of(container), dict[Any, Branch | Key]()
    for place, value in container.items() if kind is dict else enumerate(container):
        name = kind._fields[place] if hasattr(kind, "_fields") else place
        own = (place,) if name is place else (name, place)
        if above is None:
            path = PathKey((name,), own)
        else:
            path = PathKey((*above.parts, name), tuple(f"{a}/{b}" for a in above.spellings for b in own))
        if nests(path, value):
            children[place] = branch_of(value, nests, path)
        else:
            children[place] = place if above is None else path
    return Branch(kind, children)


def collect(container: Any, branch: Branch, items: dict[Key, Any]) -> bool:
    """Add the container's values to `items`. It is False if they are not laid out as `branch` says."""
    is_alike = isinstance(container, Mapping if branch.kind is dict else (list, tuple))
    if not is_alike or len(container) != len(branch.children):
        return False
    if (names := getattr(branch.kind, "_fields", None)) and getattr(container, "_fields", names) != names:
        return False
    for place, child in branch.children.items():
        if branch.kind is dict and place not in container:
            return False
        if not isinstance(child, Branch):
            items[child] = container[place]
        elif not collect(container[place], child, items):
            return False
    return True


def build(branch: Branch, items: Mapping[Key, Any]) -> Any:
    values: dict[Any, Any] = {}
    for place, child in branch.children.items():
        value = build(child, items) if isinstance(child, Branch) else items[child]
        values |= value if type(value) is Several else {place: value}
    kind = branch.kind
    if kind is dict:
        return values
    kind = kind if list(values) == list(branch.children) else _unnamed(kind)
    return getattr(kind, "_make", kind)(values.values())


def _unnamed(kind: Any) -> Any:
    """What a named tuple becomes when it gains or loses a value."""
    return kind if not hasattr(kind, "_fields") else Nest if issubclass(kind, Record) else tuple


def with_kinds(
    branch: Branch, kind_at: Callable[[tuple[Any, ...], Any], Any], at: tuple[Any, ...] = ()
) -> Branch:
    """The same layout, with the class that `kind_at(places, kind)` gives for each container but dicts."""
    children = {
        place: with_kinds(child, kind_at, (*at, place)) if isinstance(child, Branch) else child
        for place, child in branch.children.items()
    }
    return Branch(dict if branch.kind is dict else kind_at(at, branch.kind), children)


def branches(branch: Branch, parts: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Branch]]:
    """Every container with its path, outer ones before those inside them."""
    yield parts, branch
    names = getattr(branch.kind, "_fields", None)
    for place, child in branch.children.items():
        if isinstance(child, Branch):
            yield from branches(child, (*parts, names[place] if names else place))


def fitted(form: Nesting, keys: Iterable[Key]) -> Nesting:
    """The form for just these keys. A new one goes where its path says, or else into the first dict."""
    wanted = dict.fromkeys(keys)
    if len(wanted) == len(form.keys) and all(key in wanted for key in form.keys):
        return form
    root = with_kinds(form.root, lambda _, kind: kind)  # a copy, which is changed in place
    dicts = {"".join(f"{part}/" for part in parts): one for parts, one in branches(root) if one.kind is dict}
    for key in wanted:
        if key not in form.keys:
            start = max((start for start in dicts if str(key).startswith(start)), key=len, default="")
            home = dicts.get(start) or next(iter(dicts.values()), root)
            place = len(home.children) if home.kind is not dict else str(key)[len(start) :] if start else key
            if (taken := home.children.get(place)) is not None and (
                isinstance(taken, Branch) or taken in wanted
            ):
                raise DataError(f"the sample has {place!r} already, so nothing can be added by that name.")
            home.children[place] = key  # type: ignore[index]
    return Nesting(_only(root, wanted))


def _only(branch: Branch, keys: Mapping[Key, None]) -> Branch:
    kept = {
        place: _only(child, keys) if isinstance(child, Branch) else child
        for place, child in branch.children.items()
        if isinstance(child, Branch) or child in keys
    }
    if branch.kind is dict:
        return Branch(dict, kept)
    is_whole = list(kept) == list(range(len(getattr(branch.kind, "_fields", kept))))
    return Branch(branch.kind if is_whole else _unnamed(branch.kind), dict(enumerate(kept.values())))
