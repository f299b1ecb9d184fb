"""Transforms that hold others, and those that have no translation."""

from augkit import augmentations as A
from augkit.steps import Step
from augkit.translation.library import as_one, by_chance, in_order
from augkit.translation.reading import Transform, UntranslatableError
from augkit.translation.torchvision.adapters.untranslated import untranslated
from augkit.translation.torchvision.colors import only_changes_colors
from augkit.translation.torchvision.objects import TABLE, is_v2, library_name

FROM_PIL = ("ToTensor", "PILToTensor", "timm.MaybeToTensor", "timm.MaybePILToTensor", "timm.ToTensor")


@TABLE.translates("Compose", "nn.Sequential", "nn.ModuleList")
def _(t: Transform) -> list[Step]:
    return in_order(_members(t))


@TABLE.translates("RandomApply")
def _(t: Transform) -> list[Step]:
    return by_chance(in_order(_members(t)), t["p"])


@TABLE.translates("RandomChoice")
def _(t: Transform) -> Step:
    return A.one_of(steps=list(map(as_one, _members(t))), weights=t["p"])


@TABLE.translates("RandomOrder")
def _(t: Transform) -> Step:
    return A.random_order(steps=list(map(as_one, _members(t))))


@TABLE.translates("Identity", "nn.Identity")
def _(t: Transform) -> list[Step]:
    return []


def _members(t: Transform) -> list[list[Step]]:
    members = list(t["transforms"])
    names = set(map(library_name, members))
    if names.intersection(FROM_PIL) and "ToPILImage" not in names:
        t.notes.setdefault("form", "pil")
    t.notes["in_v2"] = t.notes.get("in_v2") or is_v2(t.description.make())
    return t.inner(members)


def fall_back(t: Transform) -> Step:
    transform = t.description.make()
    if t.name in ("MixUp", "CutMix"):
        raise UntranslatableError("a custom operator gets one sample at a time")
    if t.name == "timm.Patchify":
        raise UntranslatableError("it makes a dict of the image. Leave it out, and call it on the result")
    if t.name == "SetClampingMode":
        raise UntranslatableError("augkit always clips boxes")
    of_v2 = is_v2(transform) or bool(t.notes.get("in_v2"))
    form = t.notes.get("form", "tensor" if of_v2 else "pil")
    with_labels = of_v2 and t.name != "Lambda"  # a function of one value cannot move the others with it
    moves = not only_changes_colors(t)
    return untranslated(transform=transform, name=t.name, form=form, with_labels=with_labels, moves=moves)
