"""Choose among the images of one exam: each picture counts once, in its best form."""

from collections.abc import Sequence

from ..io.mammogram import ImageInfo

_RANKS = {"ffdm": 0, "film": 0, "synthetic": 1, "raw": 3, "projection": 4}
_TWINS = {"raw": "raw twin", "synthetic": "synthetic twin", "projection": "tomosynthesis"}


def redundant(infos: Sequence[ImageInfo], prefer_raw: bool) -> dict[int, str]:
    """The indices of the images that another stands for, with the reasons."""
    reasons = _captures(infos)
    left = {index: info for index, info in enumerate(infos) if index not in reasons}
    reasons |= _undisplaced(left)
    for index, better in better_twins(left, prefer_raw).items():
        twin = _TWINS.get(infos[index].kind, "processed twin")
        reasons[index] = f"is the {twin} of {infos[better].path}, which is preferred"
    return reasons


def better_twins(infos: dict[int, ImageInfo], prefer_raw: bool) -> dict[int, int]:
    """For each image that has one, the best form of the same view, known by a reference or by side and view.

    An image of unknown kind displaces none, and gives way only to the raw image that a model of raw images needs.
    """
    ranks = {index: _rank(info, prefer_raw) for index, info in infos.items()}
    best: dict[object, int] = {}
    for index in sorted(infos, key=lambda index: (ranks[index], infos[index].path)):
        for key in _exposure_keys(infos[index]) if infos[index].kind != "unknown" else ():
            best.setdefault(key, index)
    twins = {}
    for index, info in infos.items():
        if better := [best[key] for key in _exposure_keys(info) if key in best and ranks[best[key]] < ranks[index]]:
            twins[index] = min(better, key=ranks.__getitem__)
    return twins


def _rank(info: ImageInfo, prefer_raw: bool) -> int:
    if info.kind == "raw" and prefer_raw:
        return -1
    return _RANKS.get(info.kind, 0) + (info.kind == "synthetic" and bool(info.cautions))


def _exposure_keys(info: ImageInfo) -> list[object]:
    keys: list[object] = [(info.laterality, uid) for uid in (info.sop_instance_uid, *info.source_instance_uids) if uid]
    if info.laterality and info.view:
        keys.append((info.laterality, info.view, info.implant_displaced))
    return keys


def _captures(infos: Sequence[ImageInfo]) -> dict[int, str]:
    """Whole archives are saved as secondary captures, so a plain one gives way only to an original of its view."""
    unmarked = [info for info in infos if not _is_screen_save(info)]
    originals = [info for info in unmarked if not info.capture]
    return {
        index: "is a screen save or a copy; the exam's own images are used instead"
        for index, info in enumerate(infos)
        if (unmarked and _is_screen_save(info))
        or (info.capture and any(_may_show(info, original) for original in originals))
    }


def _is_screen_save(info: ImageInfo) -> bool:
    return any(reason.code == "screen_save" for reason in info.cautions)


def _may_show(capture: ImageInfo, original: ImageInfo) -> bool:
    if capture.laterality and capture.view and original.kind in ("raw", "projection"):
        return False
    return capture.laterality in (None, original.laterality) and capture.view in (None, original.view)


def _undisplaced(infos: dict[int, ImageInfo]) -> dict[int, str]:
    sides = {info.laterality for info in infos.values() if info.implant_displaced} - {None}
    return {
        index: "shows an implant; this breast's implant-displaced views are used instead"
        for index, info in infos.items()
        if info.laterality in sides and not info.implant_displaced and (info.implant or not info.implant_stated)
    }
