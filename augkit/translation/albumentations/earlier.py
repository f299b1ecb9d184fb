"""Arguments of versions before 2.0, as files and configs still have them."""

from typing import Any

from augkit.translation.albumentations.signatures import SIGNATURES

RENAMED = {
    **dict.fromkeys(("value", "fill_value", "cval", "pad_val", "pad_cval"), "fill"),
    **dict.fromkeys(
        ("mask_value", "mask_fill_value", "cval_mask", "mask_pad_val", "pad_cval_mask"), "fill_mask"
    ),
    **dict.fromkeys(("mode", "pad_mode"), "border_mode"),
}
# Ranges whose ends were arguments of their own, with the same defaults.
JOINED = {
    **{
        f"{name}_range": (f"{name}_lower", f"{name}_upper")
        for name in ("quality", "slant", "snow_point", "fog_coef", "angle", "num_flare_circles")
    },
    "num_shadows_limit": ("num_shadows_lower", "num_shadows_upper"),
    "scale_range": ("scale_min", "scale_max"),
}
HOLES = {"num_holes_range": "holes", "hole_height_range": "height", "hole_width_range": "width"}
USUAL_HOLES = 8  # CoarseDropout's number of holes, and their side


def in_todays_names(name: str, given: dict[str, Any]) -> dict[str, Any]:
    """Only those that 2.0.8 has a counterpart of. Any other that is set stays, to be refused by name."""
    if not (signature := SIGNATURES.get(name)):
        return given
    arguments = {one: value for one, value in given.items() if one in signature or value is not None}
    unset = signature.keys() - arguments.keys()
    if arguments.pop("always_apply", None):
        arguments["p"] = 1.0
    for old, new in RENAMED.items():
        if old in arguments and old not in signature and new in unset:
            arguments[new] = arguments.pop(old)
    for new, ends in JOINED.items():
        if new in unset and arguments.keys() & ends:
            usual = zip(ends, signature[new], strict=True)
            arguments[new] = [arguments.pop(end, default) for end, default in usual]
    if "size" in unset and {"height", "width"} <= arguments.keys():
        arguments["size"] = arguments.pop("height"), arguments.pop("width")
    if name == "CoarseDropout" and HOLES.keys() <= unset:
        _join_holes(arguments)
    if name == "GaussNoise" and {"std_range", "mean_range"} <= unset:
        _scale_noise(arguments)
    if arguments.get("compression_type") in (0, 1):
        arguments["compression_type"] = "webp" if arguments["compression_type"] else "jpeg"
    return arguments


def _join_holes(arguments: dict[str, Any]) -> None:
    if any(f"max_{part}" in arguments for part in HOLES.values()):
        for new, part in HOLES.items():
            most = arguments.pop(f"max_{part}", USUAL_HOLES)
            arguments[new] = [arguments.pop(f"min_{part}", most), most]


def _scale_noise(arguments: dict[str, Any]) -> None:
    """From levels of uint8 to shares of white."""
    limit, mean = arguments.get("var_limit"), arguments.get("mean", 0)
    variances = limit if isinstance(limit, list | tuple) else (0, limit)
    if isinstance(mean, int | float) and all(isinstance(x, int | float) and x >= 0 for x in variances):
        del arguments["var_limit"]
        arguments["std_range"] = [variance**0.5 / 255 for variance in variances]
        arguments["mean_range"] = [arguments.pop("mean", 0) / 255] * 2
